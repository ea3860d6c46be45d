"""Do unlabeled rows help? `maxlike` against `em`, on many draws from a known source."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priory.kernels.arrays import Floats
from priory.model.tables import Tables
from priory.parallel import serial_blas
from priory.textbook.distributions import check_count, hide
from priory.textbook.naive import classify, em, maxlike


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each repeat's error rates, as (repeats, 2): `maxlike`, then `em`."""

    training: Floats
    test: Floats


def compare(
    source: Tables,
    rows: int = 100,
    hidden: float = 0.8,
    test_rows: int = 1000,
    repeats: int = 100,
    tol: float = 1e-4,
    seed: int = 0,
    after_repeat: Callable[[], object] = lambda: None,
) -> Comparison:
    """The error rates of `maxlike` and `em` on repeated draws from a source.

    Parameters
    ----------
    source : Tables
    rows, test_rows, repeats : int, default=100, 1000 and 100
    hidden : float, default=0.8
        The chance that a label is hidden. Training error is against the true labels.
    tol : float, default=1e-4
        As in `em`.
    seed : int, default=0
        One seed gives the same rows at every hidden share, so that shares compare closely.
    after_repeat : callable, optional
        Called without arguments, as for a progress bar.

    Returns
    -------
    Comparison
        Its `training` and `test` have the shape (repeats, 2): `maxlike`, then `em`.

    Examples
    --------
    >>> compare(Tables.boolean(0.5, [0.1], [0.9]), repeats=3).test.shape
    (3, 2)
    """
    for name, count in {"rows": rows, "test_rows": test_rows, "repeats": repeats}.items():
        check_count(count, name, 1)
    rng = np.random.default_rng(seed)
    errors = np.empty((2, repeats, 2))
    with serial_blas:  # once, and not in each of thousands of tiny rounds
        for repeat in range(repeats):
            X, y = source.sample(rows + test_rows, rng)
            seen, z = X[:rows], hide(y[:rows], hidden, rng)
            for learner, parameters in enumerate((maxlike(seen, z), em(seen, z, tol))):
                wrong = classify(X, *parameters) != y
                errors[:, repeat, learner] = wrong[:rows].mean(), wrong[rows:].mean()
            after_repeat()
    return Comparison(*errors)


def mean_and_error(errors: Floats) -> tuple[Floats, Floats]:
    """The mean over repeats and its standard error, for `maxlike`, `em` and `em` less `maxlike`."""
    columns = np.column_stack([errors, errors[:, 1] - errors[:, 0]])
    return columns.mean(axis=0), columns.std(axis=0, ddof=1) / math.sqrt(len(columns))


def bayes_error_of_alike_columns(n: int, p: float, p0: float, p1: float) -> float:
    """That of `naive_source` for any n: with all columns alike, only the number of ones matters."""
    masses = np.array([[1 - p], [p]])
    ones = np.array([[p0], [p1]])
    for _ in range(n):
        masses = np.pad(masses * (1 - ones), [(0, 0), (0, 1)]) + np.pad(
            masses * ones, [(0, 0), (1, 0)]
        )
    return float(masses.min(axis=0).sum())

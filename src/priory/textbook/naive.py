"""Unsmoothed naive Bayes for two classes and boolean columns.

A model is `(p, p0, p1)`: P(y = 1), and each column's chance of a 1 in class 0 and in class 1.
"""

import sys

import numpy as np
from numpy.typing import ArrayLike

from priory.data.convert import as_table
from priory.data.labels import Labels
from priory.data.options import non_negative
from priory.data.source import MemorySource
from priory.errors import InputError
from priory.features.numeric.values import Presence
from priory.generative.counting import count
from priory.generative.em import log_prior_of, run_em
from priory.generative.expected_counts import coin_summary
from priory.kernels.arrays import Floats, Ints
from priory.likelihoods.bernoulli import Bernoulli
from priory.likelihoods.counts import Counts
from priory.likelihoods.summary import Summary
from priory.model.model import Model
from priory.model.tables import TIE, as_bits
from priory.probability import as_number, as_probabilities

Parameters = tuple[float, Floats, Floats]

_CLASSES = np.arange(2)
_FINEST_TOL = 1e-13  # below this, rounding alone could keep the parameters moving


def classify(X: ArrayLike, p: float, p0: ArrayLike, p1: ArrayLike) -> Ints:
    """The likelier class of each row; a tie gives 1. A row that both classes rule out goes by `p`.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        Of 0 and 1.
    p : float
        P(y = 1).
    p0, p1 : array-like of shape (n_columns,)
        Each column's chance of a 1 in class 0 and in class 1.

    Returns
    -------
    ndarray of shape (n_rows,)

    Examples
    --------
    >>> classify([[0, 0], [0, 1], [1, 1]], 0.5, [0.2, 0.2], [0.8, 0.8]).tolist()
    [0, 1, 1]
    """
    prior = float(as_number(p, "p"))
    ones = [as_probabilities(given, "p0 or p1").astype(float).ravel() for given in (p0, p1)]
    if len(ones[0]) != len(ones[1]):
        raise InputError("p0 and p1 must have the same length")
    table = as_table(as_bits(X, len(ones[0])))
    summary = coin_summary(np.array([1 - prior, prior]), np.column_stack(ones))
    model = Model(table.schema, _CLASSES, log_prior_of(summary, None), summary.scorers())
    logs = model.predict_log_proba(table)
    return (logs[:, 1] >= logs[:, 0] - TIE).astype(np.int64)


def maxlike(X: ArrayLike, z: ArrayLike) -> Parameters:
    """The maximum-likelihood model of the labeled rows. What no row tells about is 1/2.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        Of 0 and 1.
    z : array-like of shape (n_rows,)
        Labels 0 and 1, and -1 for a hidden one.

    Returns
    -------
    tuple of (float, ndarray, ndarray)
        `p`, `p0` and `p1`, as `classify` takes them.

    Examples
    --------
    >>> maxlike([[1], [0], [1], [1]], [0, 0, 1, -1])
    (0.3333333333333333, array([0.5]), array([1.]))
    """
    return _parameters(_counted(_source(X, z)))


def em(X: ArrayLike, z: ArrayLike, tol: float = 1e-4) -> Parameters:
    """A model that maximizes the likelihood of all rows, at least locally.

    Parameters
    ----------
    X, z : array-like
        As in `maxlike`, from whose model EM starts.
    tol : float, default=1e-4
        EM runs until no parameter moves by this much.

    Returns
    -------
    tuple of (float, ndarray, ndarray)
        `p`, `p0` and `p1`, as `classify` takes them.

    Examples
    --------
    >>> round(em([[0], [1], [1], [1]], [0, 1, -1, -1])[0], 2)
    0.75
    """
    tol, source = max(non_negative("tol", tol), _FINEST_TOL), _source(X, z)
    start = _counted(source)
    if source.n_labeled == source.n_rows:
        return _parameters(start)
    if not start.class_weights.all():
        # EM can neither raise a prior of 0 nor part two equal classes.
        _, p0, p1 = _parameters(start)
        apart = 0.0 if source.n_labeled else np.linspace(0.1, 0.2, len(p0))
        start = coin_summary(np.ones(2), np.column_stack([p0 - apart, p1 + apart]))
    source.keep(factor.view for factor in start.factors)
    found = run_em(
        source, start, unlabeled_weight=1, class_prior=None, tol=tol, max_iter=sys.maxsize
    )
    return _parameters(found.summary)


def _source(X: ArrayLike, z: ArrayLike) -> MemorySource:
    table, index = as_table(as_bits(X)), np.ravel(z)
    if len(index) != table.n_rows:
        raise InputError(f"X has {table.n_rows:,} rows, but z has {len(index):,} labels")
    if not ((index == 0) | (index == 1) | (index == -1)).all():
        raise InputError("z must hold only 0, 1, and -1 for a hidden label")
    return MemorySource(table, Labels(index.astype(np.int32), np.ones(len(index)), 2), _CLASSES)


def _counted(source: MemorySource) -> Summary:
    return count(source, [Bernoulli(Presence(np.arange(len(source.schema))), 0.0)])


def _parameters(summary: Summary) -> Parameters:
    (factor,), (counts,), weights = summary.factors, summary.statistics, summary.class_weights
    assert isinstance(factor, Bernoulli) and isinstance(counts, Counts)
    p0, p1 = factor.probabilities(counts, weights).T.copy()
    return float(weights[1] / weights.sum()) if weights.any() else 0.5, p0, p1

"""Cross-validation that allows for missing labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from priory.data.folds import FoldPlan
from priory.data.labels import read_labels
from priory.data.options import whole
from priory.errors import InputError
from priory.kernels.arrays import Ints


class LabeledKFold(BaseCrossValidator):  # type: ignore[misc]
    """Shuffled, stratified folds of the labeled rows. Unlabeled rows train in every fold.

    With `groups`, given to `split`, the labeled rows of a group are tested together.

    Parameters
    ----------
    n_splits : int, default=5
    random_state : int, default=0

    Examples
    --------
    >>> [train.tolist() for train, test in LabeledKFold(2).split(None, ["a", None, "b"])]
    [[1, 2], [0, 1]]
    """

    def __init__(self, n_splits: int = 5, random_state: int = 0) -> None:
        self.n_splits = n_splits
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        _, index = read_labels(y)
        labeled, n_folds = np.flatnonzero(index >= 0), whole("n_splits", self.n_splits, 2)
        plan = FoldPlan.of(
            index[labeled], n_folds, self.random_state, _numbered(groups, len(index), labeled)
        )
        folds = [labeled[part] for part in plan.parts]
        if len(folds) < self.n_splits:
            what = "rows" if groups is None else "groups"
            raise InputError(f"{self.n_splits} folds need as many labeled {what}, not {len(folds)}")
        for test in folds:
            yield np.delete(np.arange(len(index)), test), test


def _numbered(groups: Any, n_rows: int, labeled: Ints) -> Ints | None:
    """A row without a group is one of its own."""
    if groups is None:
        return None
    if len(index := read_labels(groups)[1]) != n_rows:
        raise InputError(f"y has {n_rows:,} labels, but there are {len(index):,} groups")
    return np.where(index < 0, -1 - np.arange(n_rows), index)[labeled]

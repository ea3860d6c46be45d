"""`Labels` for rows that have several tags."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from priory.data.labels import Labels
from priory.data.sparse import Sparse, offsets_of
from priory.kernels.arrays import Flags, Floats, Ints, Singles


def smoothed_rates(has: Any, judged: Any) -> Any:
    """From the weight of the rows that have each tag, and that were judged on it.

    Half an imagined row has the tag, among so many that each would have one or two tags.
    """
    return (has + 0.5) / (np.maximum(judged, has) + max(1, has.shape[-1] / 3))


@dataclass(frozen=True, eq=False)
class TagLabels(Labels):
    """The classes are the tags. `index` is a row's rarest tag, by which samples and folds go."""

    marks: Sparse = field(kw_only=True)  # 1 where a row has the tag, and NaN where it is not judged

    @classmethod
    def of(cls, marks: Sparse, labeled: Flags, weight: Floats) -> TagLabels:
        has = marks.values == 1
        rows, tags = marks.rows()[has], marks.indices[has]
        sizes = np.bincount(tags, minlength=marks.n_columns)
        index = np.full(len(marks), sizes.argmax() if len(sizes) else 0, np.int32)
        order = np.lexsort((sizes[tags], rows))
        tagged, first = np.unique(rows[order], return_index=True)
        index[tagged] = tags[order[first]]
        index[~labeled] = -1
        return cls(index, weight, marks.n_columns, marks=marks)

    def __getitem__(self, rows: slice | Ints) -> TagLabels:
        marks = self.marks[rows]
        return TagLabels(self.index[rows], self.weight[rows], self.n_classes, marks=marks)

    def of_tags(self, some: slice) -> TagLabels:
        marks = Sparse.from_scipy(self.marks.to_scipy()[:, some])
        return TagLabels.of(marks, self.index >= 0, self.weight)

    def members(self) -> Sparse:
        """1 where a labeled row has a tag."""
        rows = self.marks.rows()
        has = (self.marks.values == 1) & (self.index[rows] >= 0)
        starts = offsets_of(np.bincount(rows[has], minlength=len(self)))
        return Sparse(starts, self.marks.indices[has], self.marks.values[has], self.n_classes)

    @cached_property
    def _tallies(self) -> tuple[Ints, Floats]:
        has, unlabeled = self.members(), self.index < 0
        rows = np.bincount(has.indices, minlength=self.n_classes)
        weights = np.bincount(has.indices, self.weight[has.rows()], self.n_classes)
        return np.r_[unlabeled.sum(), rows], np.r_[self.weight[unlabeled].sum(), weights]

    def judged_weights(self) -> Floats:
        """The weight of the rows that each tag was judged on."""
        weight, blank = self.weight * (self.index >= 0), np.isnan(self.marks.values)
        rows, tags = self.marks.rows()[blank], self.marks.indices[blank]
        return np.asarray(weight.sum() - np.bincount(tags, weight[rows], self.n_classes)).clip(0)

    def rates(self) -> Floats:
        """The share of the rows that have each tag, never 0 or 1."""
        return np.asarray(smoothed_rates(self.class_weights(), self.judged_weights()))

    def signs(self, classes: slice = slice(None)) -> Singles:
        first, stop, _ = classes.indices(self.n_classes)
        signs = np.full((len(self), stop - first), -1, np.float32)
        some = np.flatnonzero((self.marks.indices >= first) & (self.marks.indices < stop))
        cells = self._rows[some], self.marks.indices[some] - first
        signs[cells] = self.marks.values[some] == 1
        signs[self.index < 0] = 0
        return signs

    @cached_property
    def _rows(self) -> Ints:
        return self.marks.rows()

    def truth(self) -> Singles:
        """(rows, tags): 1 where a row has a tag."""
        return self.signs().clip(0)

    def judged(self) -> Singles:
        """(rows, tags): 1 where it is known whether a row has a tag."""
        return np.abs(self.signs())

    def keys(self) -> Floats:
        """A number for each row, equal where the tags are."""
        draws = np.random.default_rng(0).random((2, self.n_classes))
        own = draws[np.isnan(self.marks.values).astype(int), self.marks.indices]
        return np.bincount(self._rows, own, len(self)).astype(np.float64)

    def without(self, rows: Ints) -> TagLabels:
        return replace(self, weight=super().without(rows).weight)

    def hiding(self, rows: Ints) -> TagLabels:
        return replace(self, index=super().hiding(rows).index)

"""Some sparse rows, and a run of their features, chosen without copying an entry."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from priory.data.sparse import Sparse, offsets_of
from priory.experts.text.svm_kernels import multiply
from priory.kernels.arrays import Codes, Floats, Ints, Singles
from priory.kernels.simd import aligned
from priory.likelihoods.linear import seen_cells


@dataclass(frozen=True, eq=False)
class Rows:
    """Row i is the entries from `starts[i]` to `stops[i]`, whose features lie within `span`."""

    whole: Sparse
    starts: Ints
    stops: Ints
    span: range

    @classmethod
    def of(cls, whole: Sparse) -> Rows:
        return cls(whole, whole.starts[:-1], whole.starts[1:], range(whole.n_columns))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | Ints) -> Rows:
        return replace(self, starts=self.starts[rows], stops=self.stops[rows])

    def split(self, feature: int) -> tuple[Rows, Rows]:
        """The features before this one, and the rest. Each row must list the former first."""
        low, high = self.starts, self.stops
        while (unsettled := low < high).any():  # one bisection for all rows
            middle = (low + high) // 2
            before = unsettled & (self.whole.indices.take(middle, mode="clip") < feature)
            low, high = np.where(before, middle + 1, low), np.where(before, high, middle)
        return (
            replace(self, stops=low, span=range(self.span.start, feature)),
            replace(self, starts=low, span=range(feature, self.span.stop)),
        )

    def by_kind(self, ends: Ints) -> list[Rows]:
        """The words, the pairs and the pieces, given where the features of each end."""
        whole_words, rest = self.split(ends[1])
        return [*whole_words.split(ends[0]), rest.split(ends[2])[0]]

    @property
    def arrays(self) -> tuple[Ints, Ints, Codes, Floats]:
        return self.starts, self.stops, self.whole.indices, self.whole.values

    def times(self, table: Singles) -> Singles:
        """The product with a table in whole lanes that has a row for every feature up to ours."""
        out = aligned(len(self), table.shape[1])
        multiply(*self.arrays, table, out)
        return out

    def to_scipy(self, n_features: int) -> Any:
        from scipy.sparse import csr_array

        starts = offsets_of(self.stops - self.starts)
        entries = np.repeat(self.starts - starts[:-1], np.diff(starts)) + np.arange(starts[-1])
        arrays = self.whole.values[entries].astype(np.float32), self.whole.indices[entries], starts
        return csr_array(arrays, (len(self), n_features))


def pruned(table: Singles, idf: Floats, most: int) -> Floats | Sparse:
    """A small table whole; of a large one, the weights that move the most evidence."""
    if table.size <= most:
        return table.astype(np.float64)
    effect = np.abs(table)
    effect *= (idf * np.exp(-idf / 2)).astype(np.float32)[:, None]  # idf times the root of df
    table *= effect > np.quantile(effect[::17], 1 - most / table.size)
    return seen_cells(table)

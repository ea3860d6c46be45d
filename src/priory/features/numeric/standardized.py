"""Dense numbers as z-scores that no wild cell can upset."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.data.sampling import sampled_rows
from priory.data.stored import stored
from priory.data.table import Table
from priory.features.categorical.levels import column_ranges
from priory.features.numeric.scaled import Scaled
from priory.features.numeric.values import Values, bounded
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.jit import kernel
from priory.symbolic import Tensor

_FARTHEST = 12.0  # spreads from the center
_SURVEY_CELLS = 2**17
_FEWEST_SURVEYED = 300  # rows
_TAMED_SHARE = 0.001  # of the values at either end, and one at least, do not count in full
_SMALLEST = 1e-150


@stored("standardized")
@dataclass(frozen=True, eq=False)
class Standardized(Scaled):
    """(x - center) / spread, clipped far out. It is not bent, so a regression can extrapolate."""

    @classmethod
    def of(cls, table: Table, columns: Ints) -> Standardized:
        """Constant columns are left out."""
        low, high, whole = column_ranges(table, columns)
        varies = low < high
        columns, low, high = columns[varies], bounded(low[varies]), bounded(high[varies])
        if table.n_rows > (enough := max(_SURVEY_CELLS // table.width, _FEWEST_SURVEYED)):
            table = table.take(sampled_rows(0, np.full(table.n_rows, -1, np.int32), enough))
        centers, spreads = _tame_moments(table.numbers(columns))
        # A rare flag is left as it is: dividing by its spread would make it drown out the rest.
        is_flag = whole[varies] & (high - low == 1)
        spreads = np.where(is_flag | (spreads == 0), high - low, spreads)
        return cls(columns, centers, np.maximum(spreads, _SMALLEST), _FARTHEST)

    def read(self, table: Table) -> Values:
        scores = np.empty((table.n_rows, len(self.columns)), np.float32)
        standardize(table.numbers(self.columns), self.center, self.spread, self.limit, scores)
        return Values(scores)

    def _bent(self, distances: Tensor) -> Tensor:
        return distances


def _tame_moments(values: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, with its extremes pulled in."""
    ordered = np.ascontiguousarray(bounded(values).T)
    ordered.sort()  # NaN goes last
    present = ~np.isnan(ordered)
    counts = np.maximum(present.sum(axis=1, keepdims=True), 1)
    tamed = np.ceil(_TAMED_SHARE * counts).astype(np.int64) * (counts >= 10)
    low, high = (np.take_along_axis(ordered, at, axis=1) for at in (tamed, counts - 1 - tamed))
    low = np.nan_to_num(low)
    above = np.where(present, ordered.clip(low, high) - low, 0)  # exactly 0 where all are equal
    means = above.sum(axis=1, keepdims=True) / counts
    spreads = np.sqrt(((above - means) ** 2 * present).sum(axis=1, keepdims=True) / counts)
    return (low + means)[:, 0], spreads[:, 0]


@kernel
def standardize(values: Floats, center: Floats, spread: Floats, limit: float, out: Singles) -> None:
    """(value - center) / spread within the limit on either side, and 0 where missing."""
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            score = (values[i, j] - center[j]) / spread[j]
            out[i, j] = min(max(score, -limit), limit) if score == score else 0.0

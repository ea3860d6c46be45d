"""Any number of numeric columns on one scale, for a linear model. Sparse columns stay sparse."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.data.schema import Schema
from priory.data.sparse import Sparse
from priory.data.stored import require, require_finite, stored
from priory.data.table import Table
from priory.features.numeric.values import ExportedValues, Values, ValueView, bounded
from priory.kernels.arrays import Floats, Ints
from priory.symbolic import Graph, Tensor

_SURVEY_ROWS = 500


@stored("scaled")
@dataclass(frozen=True, eq=False)
class Scaled(ValueView):
    """asinh((x - center) / spread): straight near the center, flat for outliers, 0 if missing."""

    columns: Ints
    center: Floats  # all zero for a sparse table
    spread: Floats
    limit: float = 4.0  # on either side

    @classmethod
    def of(cls, table: Table, columns: Ints) -> Scaled:
        """The spread is a geometric mean, which no outlier moves far."""
        if table.schema.sparse:
            return cls._of_sparse(table, columns)
        rows = np.arange(0, table.n_rows, table.n_rows // _SURVEY_ROWS + 1)
        values = np.sort(bounded(table.take(rows).numbers(columns)), axis=0)
        middle = (~np.isnan(values)).sum(axis=0) // 2
        center = np.nan_to_num(values[middle, np.arange(len(columns))])
        distances = np.abs(values - center)
        apart = distances > 0
        logs = np.log(distances, out=np.zeros_like(distances), where=apart)
        return cls(columns, center, 2 * np.exp(logs.sum(axis=0) / apart.sum(axis=0).clip(1)))

    @classmethod
    def _of_sparse(cls, table: Table, columns: Ints) -> Scaled:
        """Over only those columns that two rows have."""
        matrix = table.values(columns)
        assert isinstance(matrix, Sparse)
        distances = np.abs(bounded(matrix.values))
        apart = distances > 0
        seen, position, counts = np.unique(
            matrix.indices[apart], return_inverse=True, return_counts=True
        )
        spread = np.exp(np.bincount(position, np.log(distances[apart]), len(seen)) / counts)
        kept = counts > 1
        return cls(columns[seen[kept]], np.zeros(kept.sum()), spread[kept])

    def read(self, table: Table) -> Values:
        matrix = table.values(self.columns)
        if isinstance(matrix, Sparse) and not self.center.any():
            spread = self.spread[matrix.indices]
            return Values(matrix.with_values(_tamed(matrix.values, spread, self.limit)))
        return Values(_tamed(table.numbers(self.columns) - self.center, self.spread, self.limit))

    def export(self, graph: Graph) -> ExportedValues:
        values = graph.numbers(self.columns)
        amounts = self._bent((values - self.center) / self.spread).clip(-self.limit, self.limit)
        return ExportedValues(values.is_missing().choose(0, amounts))

    def _bent(self, distances: Tensor) -> Tensor:
        return distances.apply("asinh")

    def check(self, schema: Schema) -> None:
        super().check(schema)
        require_finite(self.center, self.columns.shape, "centers")
        require_finite(self.spread, self.columns.shape, "spreads")
        require((self.spread > 0).all() and self.limit > 0, "spreads")


def _tamed(distances: Floats, spread: Floats, limit: float) -> Floats:
    with np.errstate(over="ignore"):
        amounts = np.arcsinh((distances / spread).astype(np.float32))
    amounts[np.isnan(amounts)] = 0
    return amounts.clip(-limit, limit, out=amounts).astype(np.float64)

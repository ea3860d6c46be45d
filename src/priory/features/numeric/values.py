"""Views that give each row a vector of amounts, dense or sparse, for linear models."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.data.sparse import Sparse
from priory.data.stored import stored
from priory.data.table import Table, View
from priory.errors import CellError
from priory.kernels.arrays import Floats, Ints
from priory.symbolic import Graph, Tensor

if TYPE_CHECKING:
    import polars as pl

Matrix = NDArray[Any] | Sparse


@dataclass(frozen=True, eq=False)
class Values:
    """(rows, features) amounts. A missing cell has amount 0, and 1 in `missing`."""

    amounts: Matrix
    missing: Matrix | None = None

    def __len__(self) -> int:
        return len(self.amounts)

    def __getitem__(self, rows: slice | Ints) -> Values:
        return Values(self.amounts[rows], None if self.missing is None else self.missing[rows])


class ExportedValues(NamedTuple):
    """As `Values`."""

    amounts: Tensor
    missing: Tensor | None = None


class ValueView(View[Values]):
    """The features are the columns themselves, or in a view of text its words."""

    @property
    def n_features(self) -> int:
        return len(self.columns)

    @property
    def words(self) -> pl.Series | None:
        """The features as readable strings, where they are not columns."""
        return None

    @abstractmethod
    def read(self, table: Table) -> Values: ...

    def width(self, table: Table) -> int:
        return min(table.width, len(self.columns))


@stored("measurements")
@dataclass(frozen=True, eq=False)
class Measurements(View[Matrix]):
    """Columns as they are, dense or sparse, with NaN where missing."""

    columns: Ints

    def read(self, table: Table) -> Matrix:
        return table.values(self.columns)

    def export(self, graph: Graph) -> Tensor:
        return graph.numbers(self.columns)

    def width(self, table: Table) -> int:
        return min(table.width, len(self.columns))


@stored("amounts")
@dataclass(frozen=True, eq=False)
class Amounts(ValueView):
    """Columns of counts, or of other amounts that cannot be negative."""

    columns: Ints

    def read(self, table: Table) -> Values:
        matrix = table.values(self.columns)
        cells = entries(matrix)
        # NaN fails both comparisons, so clean data takes no further pass.
        if not cells.size or (cells.min() >= 0 and cells.max() <= _LARGEST):
            return Values(matrix)
        refuse_cells(matrix, cells < 0, self.columns, "Negative values in data cannot be counts")
        refuse_cells(matrix, np.isinf(cells), self.columns, "a count must be finite")
        missing = np.isnan(cells)
        amounts = np.minimum(np.where(missing, 0, cells), _LARGEST)
        return Values(like(matrix, amounts), like(matrix, missing) if missing.any() else None)

    def export(self, graph: Graph) -> ExportedValues:
        """An exported model cannot refuse a negative count, so the row gets no probabilities."""
        values = graph.numbers(self.columns)
        missing = values.is_missing()
        amounts = missing.choose(0, (values < 0).choose(np.nan, values))
        return ExportedValues(amounts, missing.choose(1, 0))


@stored("presence")
@dataclass(frozen=True, eq=False)
class Presence(ValueView):
    """Columns as 1 where they are above zero, and otherwise 0."""

    columns: Ints

    def read(self, table: Table) -> Values:
        matrix = table.values(self.columns)
        cells = entries(matrix)
        blanks = cells.dtype.kind == "f" and cells.size and np.isnan(cells.max())
        return Values(like(matrix, cells > 0), like(matrix, np.isnan(cells)) if blanks else None)

    def export(self, graph: Graph) -> ExportedValues:
        values = graph.numbers(self.columns)
        return ExportedValues((values > 0).choose(1, 0), values.is_missing().choose(1, 0))


_LARGEST = np.float64(1e140)  # sums and squares of larger numbers would overflow


def entries(matrix: Matrix) -> NDArray[Any]:
    return matrix.values if isinstance(matrix, Sparse) else matrix


def like(matrix: Matrix, cells: NDArray[Any]) -> Matrix:
    """Other entries in the matrix's own layout."""
    if isinstance(matrix, Sparse):
        return matrix.with_values(cells.astype(np.float64, copy=False))
    return cells


def bounded(cells: Floats) -> Floats:
    return np.clip(cells, -_LARGEST, _LARGEST)


def refuse_cells(matrix: Matrix, bad: NDArray[np.bool_], columns: Ints, reason: str) -> None:
    """Raise for the first entry that is `bad`, if there is one."""
    if not bad.any():
        return
    first = int(bad.argmax())
    if isinstance(matrix, Sparse):
        row, column = int(matrix.rows()[first]), int(matrix.indices[first])
    else:
        row, column = divmod(first, matrix.shape[1])
    raise CellError(
        row, int(columns[column]), f"{reason}, but it is {entries(matrix).flat[first]:g}"
    )

"""The user's rows behind one face, whatever container they came in."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from priory.data.schema import Schema
from priory.data.sparse import Sparse
from priory.data.stored import require, require_within
from priory.errors import CellError, InputError
from priory.kernels.arrays import Codes, Floats, Ints, Singles
from priory.kernels.bookkeeping import is_identity

if TYPE_CHECKING:
    import polars as pl

    from priory.data.string_lookup import Words

Cells = TypeVar("Cells")
Encoded = TypeVar("Encoded", covariant=True)


class View(ABC, Generic[Encoded]):
    """Turns some columns of a table into the arrays that a kernel reads.

    A view is a frozen dataclass with `eq=False`. Its cells can be indexed by rows or a slice.
    """

    columns: Ints  # positions in the schema

    @abstractmethod
    def read(self, table: Table) -> Encoded:
        """Encode the rows. Call `table.read(view)`, which does that only once."""

    def width(self, table: Table) -> int:
        """About how many cells a row becomes, which sets the size of a block."""
        return len(self.columns)

    def check(self, schema: Schema) -> None:
        """Raise unless `read` is safe. A model file may hold anything."""
        require(self.columns.ndim == 1, "columns")
        require_within(self.columns, 0, len(schema), "columns")


class Table(ABC):
    """Rows with a schema. Nothing is converted until a view asks, so ask a block at a time."""

    def __init__(self, data: Any, schema: Schema, n_rows: int) -> None:
        self.data = data
        self.schema = schema
        self.n_rows = n_rows
        self.origin: int | Ints = 0  # the first row's number in the user's data, or every row's
        self._cells: dict[View[Any], Any] = {}
        self._whole: tuple[Table, slice | Ints] | None = None

    @abstractmethod
    def matrix(self, columns: Ints) -> NDArray[Any]:
        """Number columns as a C-ordered float64, float32, int64 or uint8 array. Do not write."""

    @abstractmethod
    def _select(self, rows: slice | Ints) -> Any: ...

    def numbers(self, columns: Ints) -> Floats:
        """Number columns as a C-ordered float64 array, NaN where missing. Do not write to it."""
        return self.matrix(columns).astype(np.float64, copy=False)

    def values(self, columns: Ints) -> NDArray[Any] | Sparse:
        """Like `matrix`, but sparse data stays sparse."""
        return self.matrix(columns)

    def texts(self, column: int) -> pl.Series:
        """A string column, null where missing."""
        raise self._no_strings(column)

    def vectors(self, column: int) -> Singles:
        """A column of vectors as (rows, dimensions), NaN where missing. Do not write to it."""
        raise InputError(f"column {self.schema.name(column)!r} must hold lists of numbers")

    def distinct(self, columns: Ints) -> list[pl.Series]:
        """The strings that each of these columns holds, sorted."""
        raise self._no_strings(columns[0])

    def word_codes(self, columns: Ints, words: Sequence[Words]) -> Codes:
        """Each string's position among its column's words: -1 if not there, -2 if missing."""
        raise self._no_strings(columns[0])

    def _no_strings(self, column: int) -> InputError:
        return InputError(f"column {self.schema.name(column)!r} must hold strings, not numbers")

    def blank_columns(self) -> Ints:
        """The used columns of a frame that have no value at all. An array has none such."""
        return np.empty(0, np.int64)

    @property
    def width(self) -> int:
        """About how many cells a row takes up."""
        return len(self.schema) + self.text_bytes // 8

    @property
    def text_bytes(self) -> int:
        """About how much running text a row holds."""
        return 0

    def read(self, view: View[Cells]) -> Cells:
        """The view's cells, encoded once. Parts of this table reuse them."""
        if view not in self._cells:
            known = self._inherited(view)
            self._cells[view] = view.read(self) if known is None else known
        return cast(Cells, self._cells[view])

    def remember(self, view: View[Cells], cells: Cells) -> None:
        """Keep cells that came as a by-product, such as of finding a vocabulary."""
        self._cells[view] = cells

    def _inherited(self, view: View[Any]) -> Any:
        if self._whole is None:
            return None
        whole, rows = self._whole
        cells = whole._cells[view] if view in whole._cells else whole._inherited(view)
        return None if cells is None else cells[rows]

    def slice(self, start: int, stop: int) -> Self:
        rows = slice(start, min(stop, self.n_rows))
        origin = self.origin + start if isinstance(self.origin, int) else self.origin[rows]
        return self._part(rows, rows.stop - start, origin)

    def take(self, rows: Ints) -> Self:
        return self._part(rows, len(rows), self.row_numbers(rows))

    def _part(self, rows: Any, n_rows: int, origin: int | Ints) -> Self:
        part = object.__new__(type(self))
        Table.__init__(part, self._select(rows), self.schema, n_rows)
        part.origin, part._whole = origin, (self, rows)
        return part

    @property
    def is_taken(self) -> bool:
        """Whether `take` made this table, which then has its own copy of the cells."""
        return self._whole is not None and not isinstance(self._whole[1], slice)

    def row_numbers(self, rows: Ints) -> Ints:
        """Where these rows stand in the user's data, from 0."""
        return rows + self.origin if isinstance(self.origin, int) else self.origin[rows]

    def with_schema(self, schema: Schema) -> Self:
        """The same rows, with other kinds for the same columns."""
        table = copy.copy(self)
        table.schema, table._cells, table._whole = schema, {}, None
        return table

    def naming(self, error: CellError) -> InputError:
        """The error with its cell named as the user knows it."""
        row = self.row_numbers(np.array([error.row]))[0]
        place = f"column {self.schema.name(error.column)!r}, row {row} (counting from 0)"
        return InputError(f"{place}: {error.reason}")

    @contextmanager
    def naming_cells(self) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            raise self.naming(error) from None


_KERNEL_TYPES: dict[np.dtype[Any], type] = {
    np.dtype(np.float32): np.float32,
    np.dtype(np.uint8): np.uint8,
    **{np.dtype(kind): np.int64 for kind in ("i1", "i2", "i4", "i8", "u2", "u4")},
}


def for_kernels(array: NDArray[Any]) -> NDArray[Any]:
    """The array in one of the few forms that kernels are compiled for, copied only if need be."""
    if array.dtype == np.bool_:
        array = array.view(np.uint8)
    dtype, flags = _KERNEL_TYPES.get(array.dtype, np.float64), array.flags
    if array.dtype == dtype and flags.c_contiguous and flags.writeable and flags.aligned:
        return array
    return np.array(array, dtype, order="C")


def is_every(columns: Ints, n_columns: int) -> bool:
    return len(columns) == n_columns and is_identity(columns)


class DenseTable(Table):
    """A NumPy array of numbers."""

    def matrix(self, columns: Ints) -> NDArray[Any]:
        whole = is_every(columns, self.data.shape[1])
        return for_kernels(self.data if whole else self.data.take(columns, axis=1))

    def _select(self, rows: slice | Ints) -> Any:
        return self.data[rows]


class PandasTable(Table):
    """A pandas frame of plain numbers, which needs no visit to each column."""

    def matrix(self, columns: Ints) -> NDArray[Any]:
        part = self.data if is_every(columns, len(self.schema)) else self.data.take(columns, axis=1)
        # Left to itself, pandas makes Python objects of booleans that stand beside numbers.
        return for_kernels(part.to_numpy(np.result_type(np.bool_, *set(part.dtypes.tolist()))))

    def blank_columns(self) -> Ints:
        gaps = np.flatnonzero(np.isnan(self.data.iloc[:1].to_numpy(np.float64)))
        return gaps[np.isnan(self.numbers(gaps)).all(axis=0)] if len(gaps) else gaps

    def _select(self, rows: slice | Ints) -> Any:
        return self.data.iloc[rows]


class SparseTable(Table):
    """`Sparse` rows. Only `matrix` and `numbers` fill in the zeros."""

    def values(self, columns: Ints) -> Sparse:
        if is_every(columns, self.data.n_columns):
            return cast(Sparse, self.data)
        return Sparse.from_scipy(self.data.to_scipy()[:, columns])

    def matrix(self, columns: Ints) -> NDArray[Any]:
        return cast(Floats, self.values(columns).to_scipy().toarray())

    @property
    def width(self) -> int:
        return len(self.data.values) // max(self.n_rows, 1) + 1

    def _select(self, rows: slice | Ints) -> Any:
        return self.data[rows]

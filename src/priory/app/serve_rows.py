"""From the rows of a request to a table. A cell that cannot be read is an error, never a blank."""

import json
import math
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from priory.data.convert import as_table
from priory.data.frame import FrameTable
from priory.data.messages import quoted
from priory.data.record import Record
from priory.data.schema import Holds, Schema
from priory.data.table import Table
from priory.data.typer.frames import number_in
from priory.data.typer.notation import Notation
from priory.errors import InputError
from priory.export.scoring import missing_figures
from priory.features.vectors.views import VectorColumn
from priory.features.views import views_in
from priory.model.model import Model

WANTED = {
    Holds.FLOATS: "a number",
    Holds.INTEGERS: "a number",
    Holds.BOOLEANS: "true or false",
    Holds.STRINGS: "a string",
    Holds.DATES: "a date such as 2024-03-31 or 2024-03-31T14:30:00Z",
    Holds.TIMES: "a time such as 14:30:00",
    Holds.DURATIONS: "a number of seconds",
}
_LARGEST_SINGLE = float(np.finfo(np.float32).max)

Reader = Callable[[Any], Any]  # raises ValueError for a cell that it cannot read


class RowReader:
    """Every column that the model uses must be there, as null if it is blank. Others are ignored.

    In a sparse model, a column that is left out is 0.
    """

    def __init__(self, model: Model) -> None:
        self.schema = schema = model.schema
        vectors: list[VectorColumn] = views_in((model.scorers, model.assessment), VectorColumn)
        self.lengths = {int(view.columns[0]): len(view.center) for view in vectors}
        used = [] if schema.sparse else schema.used
        self._readers = [(column, name, self._reader(column)) for column, name, _ in used]

    def _reader(self, column: int) -> Reader:
        holds, notation = Holds(self.schema.holds[column]), self.schema.notations.get(column)
        if holds == Holds.STRINGS:
            return partial(_string, notation.digits if notation else 0)
        if holds == Holds.VECTORS:
            return partial(_vector, self.lengths.get(column))
        return partial(_number, holds, notation, missing_figures(self.schema, column))

    def wanted(self, column: int) -> str:
        if (holds := Holds(self.schema.holds[column])) == Holds.VECTORS:
            return f"a list of {self.lengths.get(column, 'some')} numbers"
        return WANTED[holds]

    def table(self, rows: list[Any], is_batch: bool = True) -> Table:
        schema = self.schema
        if schema.sparse:
            return _sparse_table(_each(self._sparse_cells, rows, is_batch), schema)
        if len(rows) == 1 and not schema.has_vectors:
            (cells,) = _each(self._cells, rows, is_batch)
            numbers = [cell if type(cell) is float else math.nan for cell in cells]
            return Record((np.array([numbers]), cells), schema, 1)
        try:
            found = {j: self._series(j, [row[n] for row in rows], r) for j, n, r in self._readers}
        except (KeyError, TypeError, ValueError, OverflowError):
            _each(self._cells, rows, is_batch)  # slower, but it names the first bad row and field
            raise
        for column in range(len(schema)):
            if column not in found:
                found[column] = self._series(column, [None] * len(rows), float)
        frame = pl.DataFrame({f"x{column}": found[column] for column in range(len(schema))})
        return FrameTable(frame, schema, len(rows))

    def _series(self, column: int, cells: list[Any], read: Reader) -> pl.Series:
        holds, types = self.schema.holds[column], set(map(type, cells)) - {type(None)}
        if holds <= Holds.INTEGERS and types <= {int, float}:
            numbers = np.array(cells, np.float64)
            if not np.isinf(numbers).any() and column not in self.schema.with_figures:
                return pl.Series(numbers)
        if holds != Holds.STRINGS or not types <= {str}:
            cells = [None if cell is None else read(cell) for cell in cells]
        if holds == Holds.VECTORS:
            blank = [math.nan] * self.lengths.get(column, 1)
            vectors = [cell if cell and column in self.lengths else blank for cell in cells]
            return pl.Series(np.array(vectors, np.float32))
        if holds == Holds.STRINGS:
            "".join(filter(None, cells)).encode()  # as in `_string`
            return pl.Series(cells, dtype=pl.String)
        return pl.Series(np.array(cells, np.float64))

    def _cells(self, row: dict[str, Any]) -> list[Any]:
        cells: list[Any] = [None] * len(self.schema)
        for column, name, read in self._readers:
            try:
                if (cell := row[name]) is not None:
                    cells[column] = read(cell)
            except KeyError:
                raise self._lacking(name, row) from None
            except (ValueError, OverflowError):
                raise self._unreadable(column, cell) from None
        return cells

    def _sparse_cells(self, row: dict[str, Any]) -> dict[int, float]:
        cells = {}
        for name, cell in row.items():
            digits = name.removeprefix("x")
            is_column = digits.isascii() and digits.isdigit() and len(digits) < 12
            if not is_column or (column := int(digits)) >= len(self.schema):
                last = len(self.schema) - 1
                raise InputError(f"there is no field {quoted(name)}; they go from x0 to x{last}")
            try:
                cells[column] = math.nan if cell is None else _number(Holds.FLOATS, None, [], cell)
            except (ValueError, OverflowError):
                raise self._unreadable(column, cell) from None
        return cells

    def _lacking(self, name: str, row: dict[str, Any]) -> InputError:
        known = {name for _, name, _ in self._readers}
        others = [key for key in list(row)[:1000] if key not in known and len(key) < 200]
        alike = [key for key in others if key.casefold() == name.casefold()]
        near = alike or get_close_matches(name, others, n=1)
        hint = f"is it {quoted(near[0])}?" if near else "send null for a blank cell"
        return InputError(f"field {name!r} is missing; {hint}")

    def _unreadable(self, column: int, cell: Any) -> InputError:
        name = self.schema.name(column)
        return InputError(f"field {name!r} must be {self.wanted(column)}, not {_shown(cell)}")


def _each(read: Callable[[dict[str, Any]], Any], rows: list[Any], is_batch: bool) -> list[Any]:
    found = []
    for at, row in enumerate(rows):
        try:
            if not isinstance(row, dict):
                raise InputError(f"a row must be an object with its columns, not {_shown(row)}")
            found.append(read(row))
        except InputError as error:
            place = f"row {at} (counting from 0): " if is_batch else ""
            raise InputError(f"{place}{error}") from None
    return found


def _shown(cell: Any) -> str:
    if isinstance(cell, list):
        return f"this list of {len(cell):,}"
    if isinstance(cell, dict | str):
        return quoted(cell) if isinstance(cell, str) else "an object"
    return json.dumps(cell)[:40]


def _number(holds: Holds, notation: Notation | None, marks: list[float], cell: Any) -> float:
    if isinstance(cell, str):
        number = number_in(_string(0, cell), holds, notation)
    elif isinstance(cell, list | dict) or holds in (Holds.DATES, Holds.TIMES):
        number = None
    else:
        number = None if holds == Holds.BOOLEANS and cell not in (0, 1) else cell
    if number is None or math.isinf(number):
        raise ValueError
    return math.nan if number in marks else float(number)


def _string(digits: int, cell: Any) -> str:
    """A code may come as a number, and then without its leading zeros."""
    if isinstance(cell, str):
        if not cell.isascii():
            cell.encode()  # JSON lets in halves of characters
        return cell
    if isinstance(cell, list | dict) or not math.isfinite(cell):
        raise ValueError
    return json.dumps(cell).removesuffix(".0").zfill(digits)


def _vector(length: int | None, cell: Any) -> list[float]:
    if isinstance(cell, str) and cell.count("[") == 1:  # as a CSV file has it
        cell = json.loads(cell)
    if not isinstance(cell, list) or length not in (None, len(cell)):
        raise ValueError
    if not set(map(type, cell)) <= {int, float} or max(map(abs, cell)) > _LARGEST_SINGLE:
        raise ValueError
    return cell


def _sparse_table(rows: list[dict[int, float]], schema: Schema) -> Table:
    from scipy.sparse import csr_array

    starts = np.cumsum([0, *map(len, rows)])
    columns = np.array([column for row in rows for column in row], np.int32)
    values = np.array([value for row in rows for value in row.values()], np.float64)
    return as_table(csr_array((values, columns, starts), (len(rows), len(schema))), schema)

"""One row given as a dict, for services: no frame is built around it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from priory.data.convert import as_table
from priory.data.schema import Holds, Schema
from priory.data.table import Table
from priory.data.typer.frames import number_in
from priory.errors import InputError
from priory.kernels.arrays import Codes, Ints

if TYPE_CHECKING:
    import polars as pl

    from priory.data.string_lookup import Words

_STRINGS = int(Holds.STRINGS)
_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_})


def as_record(row: Mapping[Any, Any], schema: Schema) -> Table:
    """The row as a table. Cells that need converting take the road that frames take."""
    if not isinstance(row, dict | Mapping):
        raise InputError(f"a row must be a dict from column to value, not a {type(row).__name__}")
    if schema.with_figures or schema.has_vectors:
        return _converted(row, schema)
    cells: list[Any] = [None] * len(schema)
    numbers = [np.nan] * len(schema)
    for column, name, holds in schema.used:
        cell = row.get(name, row)  # the row itself stands for an absent column
        if holds == _STRINGS and type(cell) is str:
            cells[column] = cell
        elif holds < _STRINGS and type(cell) in _NUMBERS:
            numbers[column] = cell
        elif type(cell) is str:
            if (number := number_in(cell, holds, schema.notations.get(column))) is None:
                return _converted(row, schema)
            numbers[column] = number
        elif cell is not None and not (type(cell) is float and cell != cell):
            return _converted(row, schema)
    return Record((np.array([numbers], np.float64), cells), schema, 1)


def _converted(row: Mapping[Any, Any], schema: Schema) -> Table:
    cells = {}
    for column, name, _ in schema.used:
        if name not in row and column not in row:
            raise InputError(f"the model needs a column {name!r}, which the row lacks")
        cells[column] = [row[name if name in row else column]]
    return as_table({schema.name(j): cells.get(j, [None]) for j in range(len(schema))}, schema)


class Record(Table):
    """A (1, columns) array of the numbers, and a list of the strings."""

    data: tuple[NDArray[np.float64], list[str | None]]

    def matrix(self, columns: Ints) -> NDArray[Any]:
        return self.data[0].take(columns, 1)

    numbers = matrix

    def texts(self, column: int) -> pl.Series:
        import polars as pl

        text, notation = self.data[1][column], self.schema.notations.get(column)
        is_missing = text is None or (notation is not None and text.strip() in notation.marks)
        return pl.Series([None if is_missing else text], dtype=pl.String)

    def word_codes(self, columns: Ints, words: Sequence[Words]) -> Codes:
        strings, pairs = self.data[1], zip(columns.tolist(), words, strict=True)
        codes = [known.codes.get(strings[j], -1) for j, known in pairs]
        if -1 in codes:
            for at, column in enumerate(columns.tolist()):
                if codes[at] == -1 and (notation := self.schema.notations.get(column)):
                    (codes[at],) = words[at].by_value([strings[column] or ""], notation)
        return np.array([codes], np.int32)

    def _select(self, rows: slice | Ints) -> Any:
        return self.data

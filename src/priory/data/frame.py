"""A table over a polars frame.

A fork leaves polars' pool of threads dead, and whatever waits for it hangs. Predicting therefore
keeps to the methods of Series that run on the caller's thread, which rules out most that take an
argument, such as `fill_null(0)` and `str.replace`. tests/safety/test_processes.py checks that.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from priory.data.enums import Enumerated
from priory.data.schema import Holds, Kind, Schema
from priory.data.series import as_text, is_missing, plain_series
from priory.data.string_lookup import FEW_ROWS, Words, numbered
from priory.data.table import Table, for_kernels
from priory.data.typer.frames import numbers_in
from priory.data.typer.notation import Notation
from priory.data.typer.numerals import Numerals
from priory.data.typer.parser import without_marks
from priory.data.typer.spellings import Spellings, are_distinct_values, commonest_first
from priory.data.vectors import as_vectors, is_list_of_numbers
from priory.errors import InputError, InputTypeError
from priory.kernels.arrays import Codes, Ints, Singles
from priory.parallel import run_all

_TICKS_A_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}
_SINGLES_A_CELL = 4  # a number of a table takes room in several encodings, and these in one

# Any mix of these numbers has a common NumPy type. That of the others may be Python objects.
_FLOATS = pl.Float64, pl.Float32
_INTEGERS = pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt32, pl.UInt16, pl.UInt8
_STRINGS = pl.String, pl.Categorical, pl.Enum
_PLAIN: dict[type, Holds] = {
    **dict.fromkeys(_FLOATS, Holds.FLOATS),
    **dict.fromkeys(_INTEGERS, Holds.INTEGERS),
    **dict.fromkeys(_STRINGS, Holds.STRINGS),
}
_READY: dict[int, frozenset[type]] = {
    **dict.fromkeys((Holds.FLOATS, Holds.INTEGERS, Holds.BOOLEANS), frozenset(_FLOATS + _INTEGERS)),
    Holds.STRINGS: frozenset(_STRINGS),
}


class FrameTable(Table):
    """The frame has the schema's columns in its order: strings as strings, the rest as numbers."""

    data: pl.DataFrame
    tidy: frozenset[int] = frozenset()  # string columns whose every cell the typer has read

    @classmethod
    def of(cls, frame: pl.DataFrame, schema: Schema) -> FrameTable:
        """From a frame whose columns already stand in the schema's order."""
        if any(name[:1] in "^*" for name in frame.columns):  # polars takes some for patterns
            frame = pl.DataFrame([each.alias(f" {each.name}") for each in frame.iter_columns()])
        types = list(map(type, frame.dtypes))
        unfit = [j for j, _, holds in schema.used if types[j] not in _READY.get(holds, ())]
        if unfit := sorted({*unfit, *schema.with_figures}):
            columns = frame.get_columns()
            for column in unfit:
                columns[column] = _conformed(plain_series(columns[column]), schema, column)
            frame = pl.DataFrame(columns)
        return cls(frame, schema, frame.height)

    def _columns(self, columns: Ints) -> list[pl.Series]:
        return [self.data.to_series(column) for column in columns.tolist()]

    def matrix(self, columns: Ints) -> NDArray[Any]:
        if not len(columns):
            return np.empty((self.n_rows, 0))
        if (strings := columns[self.schema.strings[columns]]).size:
            raise InputError(f"column {self.schema.name(strings[0])!r} holds strings, not numbers")
        return for_kernels(np.column_stack([each.to_numpy() for each in self._columns(columns)]))

    def texts(self, column: int) -> pl.Series:
        texts, notation = self._strings(column), self._notation(column)
        return texts if notation is None else without_marks(texts, notation.marks)

    def _notation(self, column: int) -> Notation | None:
        """None where strings can be taken as they stand."""
        return None if column in self.tidy else self.schema.notations.get(int(column))

    def _part(self, rows: Any, n_rows: int, origin: int | Ints) -> Self:
        part = super()._part(rows, n_rows, origin)
        part.tidy = self.tidy
        return part

    def vectors(self, column: int) -> Singles:
        return self.data.to_series(int(column)).to_numpy()

    @property
    def width(self) -> int:
        columns = self.schema.of_kind(Kind.VECTOR)
        return super().width + sum(self.vectors(j).shape[1] for j in columns) // _SINGLES_A_CELL

    def _strings(self, column: int) -> pl.Series:
        return self.data.to_series(int(column)).cast(pl.String)

    @property
    def text_bytes(self) -> int:
        sizes = (self._strings(j).estimated_size() for j in self.schema.of_kind(Kind.TEXT))
        return int(sum(sizes)) // max(self.n_rows, 1)

    def distinct(self, columns: Ints) -> list[pl.Series]:
        def of_column(column: int) -> pl.Series:
            return _levels(self.data.to_series(column), self._notation(column))

        if self.n_rows <= 4 * FEW_ROWS:
            return list(map(of_column, columns.tolist()))
        return run_all(of_column, columns.tolist())

    def word_codes(self, columns: Ints, words: Sequence[Words]) -> Codes:
        codes = np.empty((self.n_rows, len(columns)), np.int32)
        for column, (strings, known) in enumerate(zip(self._columns(columns), words, strict=True)):
            known.find(strings, column, codes)
        if (codes == -1).any():
            for at, column in enumerate(columns.tolist()):
                if (notation := self._notation(column)) is not None:
                    words[at].find_others(self.data.to_series(column), notation, codes[:, at])
        return codes

    def blank_columns(self) -> Ints:
        used = (column for column, _, _ in self.schema.used)
        return np.array([j for j in used if _is_blank(self.data.to_series(j))], np.int64)

    def _select(self, rows: slice | Ints) -> Any:
        if isinstance(rows, slice):
            return self.data.slice(rows.start, rows.stop - rows.start)
        return self.data[rows]


def _is_blank(cells: pl.Series) -> bool:
    if cells.null_count() == len(cells):
        return True
    return cells.dtype.is_float() and is_missing(cells[0]) and bool(cells.is_nan().all())


def _levels(strings: pl.Series, notation: Notation | None) -> pl.Series:
    """The values, sorted, each in its commonest spelling."""
    found = _distinct(strings)
    if notation is None or are_distinct_values(found.to_list(), notation.marks):
        return found
    cells, places = numbered(strings)
    counts = zip(cells, np.bincount(places, minlength=len(cells)).tolist(), strict=False)
    used = [cell for cell, count in commonest_first(counts).items() if count]
    values = set(Spellings((), notation.marks, used).learn(used))
    return pl.Series(sorted(value for value in values if value is not None), dtype=pl.String)


def _distinct(strings: pl.Series) -> pl.Series:
    if len(strings) <= 4 * FEW_ROWS:
        return pl.Series(sorted(set(strings.to_list()) - {None}), dtype=pl.String)
    if (cells := Enumerated.of(strings)) is not None:
        return cells.levels[cells.used()].sort()
    found = strings.unique().cast(pl.String)
    return (found.drop_nulls() if found.null_count() else found).sort()


def holds_of(series: pl.Series) -> Holds:
    dtype = series.dtype
    if type(dtype) in _PLAIN:
        return _PLAIN[type(dtype)]
    if dtype.is_float() or dtype.is_decimal() or dtype == pl.Null:
        return Holds.FLOATS
    if dtype.is_integer():
        return Holds.INTEGERS
    if dtype == pl.Boolean:
        return Holds.BOOLEANS
    if dtype in (pl.Date, pl.Datetime):
        return Holds.DATES
    if dtype in (pl.Time, pl.Duration):
        return Holds.TIMES if dtype == pl.Time else Holds.DURATIONS
    if is_list_of_numbers(dtype):
        return Holds.VECTORS
    raise InputTypeError(
        f"column {series.name!r} holds {dtype}, but each cell of the argument must be a string, "
        "a number, a boolean, a date or a list of numbers"
    )


def _conformed(series: pl.Series, schema: Schema, column: int) -> pl.Series:
    """The column as strings, numbers or vectors, whichever the schema says, whatever it is here."""
    if (holds := int(schema.holds[column])) == Holds.VECTORS:
        return as_vectors(series)
    if (found := holds_of(series)) == Holds.VECTORS:
        raise InputError(f"column {series.name!r} has lists here, but had none in training")
    if holds == Holds.STRINGS:
        return series if found == Holds.STRINGS else _as_codes(series, schema.notations.get(column))
    if found == Holds.STRINGS:
        return pl.Series(series.name, numbers_in(series, schema, column), nan_to_null=True)
    if (found >= Holds.DATES) != (holds >= Holds.DATES) and series.null_count() < len(series):
        wanted, given = Holds(holds).name.lower(), found.name.lower()
        raise InputError(f"column {series.name!r} held {wanted} in training, but has {given} here")
    dtype = series.dtype
    if dtype == pl.Date:
        return series.to_physical().cast(pl.Float64) * 86_400
    if dtype.is_temporal():
        ticks = _TICKS_A_SECOND[getattr(dtype, "time_unit", "ns")]
        return series.to_physical().cast(pl.Float64) / ticks
    if dtype == pl.Boolean:
        return series.cast(pl.UInt8)
    series = series.cast(pl.Float64)
    if column in schema.with_figures:
        numbers, notation = series.to_numpy(), schema.notations[column]
        marks = Numerals(notation.decimal or ".").values(list(notation.missing))
        return pl.Series(series.name, np.where(np.isin(numbers, marks), np.nan, numbers))
    return series


def _as_codes(series: pl.Series, notation: Notation | None) -> pl.Series:
    """A reader that takes 00123 for a number drops its zeros."""
    codes = as_text(series)
    if notation is None or not notation.digits:
        return codes
    padded = [code and code.zfill(notation.digits) for code in codes.to_list()]
    return pl.Series(series.name, padded, pl.String)

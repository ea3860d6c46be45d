"""A table over a polars frame.

A fork leaves polars' pool of threads dead, and whatever waits for it hangs. Predicting therefore
keeps to the methods of Series that run on the caller's thread, which rules out most that take an
argument, such as `fill_null(0)` and `str.replace`. tests/safety/test_processes.py checks that.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from priory.data.enums import Enumerated
from priory.data.schema import Holds, Kind, Schema
from priory.data.string_lookup import FEW_ROWS, Words
from priory.data.table import Table, for_kernels
from priory.errors import InputError, InputTypeError
from priory.kernels.arrays import Codes, Ints
from priory.parallel import run_all

_TICKS_A_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}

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

    @classmethod
    def of(cls, frame: pl.DataFrame, schema: Schema) -> FrameTable:
        """From a frame whose columns already stand in the schema's order."""
        if any(name[:1] in "^*" for name in frame.columns):  # polars takes some for patterns
            frame = pl.DataFrame([each.alias(f" {each.name}") for each in frame.iter_columns()])
        types = list(map(type, frame.dtypes))
        unfit = [j for j, _, holds in schema.used if types[j] not in _READY.get(holds, ())]
        if unfit:
            columns = frame.get_columns()
            for column in unfit:
                columns[column] = _conformed(columns[column], int(schema.holds[column]))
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
        return self.data.to_series(int(column)).cast(pl.String)

    @property
    def text_bytes(self) -> int:
        sizes = (self.texts(column).estimated_size() for column in self.schema.of_kind(Kind.TEXT))
        return int(sum(sizes)) // max(self.n_rows, 1)

    def distinct(self, columns: Ints) -> list[pl.Series]:
        if self.n_rows <= 4 * FEW_ROWS:
            found = (set(series.to_list()) - {None} for series in self._columns(columns))
            return [pl.Series(sorted(words), dtype=pl.String) for words in found]
        return run_all(_distinct, self._columns(columns))

    def word_codes(self, columns: Ints, words: Sequence[Words]) -> Codes:
        codes = np.empty((self.n_rows, len(columns)), np.int32)
        for column, (strings, known) in enumerate(zip(self._columns(columns), words, strict=True)):
            known.find(strings, column, codes)
        return codes

    def _select(self, rows: slice | Ints) -> Any:
        if isinstance(rows, slice):
            return self.data.slice(rows.start, rows.stop - rows.start)
        return self.data[rows]


def _distinct(strings: pl.Series) -> pl.Series:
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
    raise InputTypeError(
        f"column {series.name!r} holds {dtype}, but each cell of the argument must be a string, "
        "a number, a boolean or a date"
    )


def _conformed(series: pl.Series, holds: int) -> pl.Series:
    """The column as strings or as numbers, whichever the schema says, whatever it is here."""
    found = holds_of(series)
    if holds == Holds.STRINGS:
        return series if found == Holds.STRINGS else _as_strings(series)
    if found == Holds.STRINGS:
        series = _parsed(series.cast(pl.String), holds)
    elif (found >= Holds.DATES) != (holds >= Holds.DATES) and series.null_count() < len(series):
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
    return series.cast(pl.Float64)


def _as_strings(series: pl.Series) -> pl.Series:
    if not series.dtype.is_float():
        return series.cast(pl.String)
    # Whole numbers turn into floats wherever a blank joins them; they stay the same level.
    spelled = [(cell or "NaN").removesuffix(".0") for cell in series.cast(pl.String).to_list()]
    return pl.Series(series.name, [None if cell == "NaN" else cell for cell in spelled], pl.String)


def _parsed(strings: pl.Series, holds: int) -> pl.Series:
    """As numbers, which for dates and times are seconds."""
    numbers, rows = np.full(len(strings), np.nan), strings.is_not_null()
    if holds not in (Holds.DATES, Holds.TIMES):
        plain = strings.cast(pl.Float64, strict=False)
        numbers, rows = plain.to_numpy(writable=True), rows & plain.is_null()
    parse = {Holds.DATES: _seconds_since_1970, Holds.TIMES: _seconds_of_day}.get(
        Holds(holds), _number
    )
    for row, cell in zip(rows.arg_true().to_list(), strings.filter(rows).to_list(), strict=True):
        try:
            numbers[row] = parse(cell.strip()) if cell.strip() else np.nan
        except ValueError:
            raise InputError(
                f"column {strings.name!r} must hold {Holds(holds).name.lower()}, but row {row} "
                f"(counting from 0) has {cell[:80]!r}"
            ) from None
    return pl.Series(strings.name, numbers, nan_to_null=True)


def _number(cell: str) -> float:
    return float({"true": "1", "false": "0"}.get(cell.lower(), cell))


def _seconds_since_1970(cell: str) -> float:
    moment = dt.datetime.fromisoformat(cell)
    return (moment if moment.tzinfo else moment.replace(tzinfo=dt.UTC)).timestamp()


def _seconds_of_day(cell: str) -> float:
    time = dt.time.fromisoformat(cell)
    return 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6

"""A table over a polars frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from priory.data.schema import Holds, Kind, Schema
from priory.data.table import Table, for_kernels
from priory.errors import InputError, InputTypeError
from priory.kernels.arrays import Codes, Ints

if TYPE_CHECKING:
    from priory.data.levels import Words

_TICKS_A_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}


class FrameTable(Table):
    """The frame has the schema's columns in its order: strings as strings, the rest as numbers."""

    data: pl.DataFrame

    @classmethod
    def of(cls, frame: pl.DataFrame, schema: Schema) -> FrameTable:
        """From a frame whose columns already stand in the schema's order."""
        used = (schema.kinds != Kind.IGNORE).tolist()
        columns = [
            _conformed(series, holds) if is_used else series
            for series, holds, is_used in zip(frame, schema.holds.tolist(), used, strict=True)
        ]
        return cls(pl.DataFrame(columns), schema, frame.height)

    def _columns(self, columns: Ints) -> list[pl.Series]:
        return [self.data.to_series(column) for column in columns.tolist()]

    def matrix(self, columns: Ints) -> NDArray[Any]:
        if not len(columns):
            return np.empty((self.n_rows, 0))
        if (strings := columns[self.schema.strings[columns]]).size:
            raise InputError(f"column {self.schema.name(strings[0])!r} holds strings, not numbers")
        distinct, back = np.unique(columns, return_inverse=True)
        part = self.data if len(distinct) == self.data.width else self.data[:, distinct.tolist()]
        array = part.to_numpy()
        return for_kernels(array if np.array_equal(distinct, columns) else array[:, back])

    def texts(self, column: int) -> pl.Series:
        return self.data.to_series(int(column)).cast(pl.String)

    def distinct(self, columns: Ints) -> list[pl.Series]:
        found = self.data[:, columns.tolist()].select(pl.all().unique().implode())
        return [series[0].cast(pl.String).drop_nulls().sort() for series in found]

    def word_codes(self, columns: Ints, words: Sequence[Words]) -> Codes:
        codes = np.empty((len(columns), self.n_rows), np.int32)
        for row, series, known in zip(codes, self._columns(columns), words, strict=True):
            if isinstance(series.dtype, pl.Enum):  # polars would look up every row's string
                levels = series.dtype.categories.cast(known.enum, strict=False).to_physical()
                positions = levels.gather(series.to_physical())
            else:
                positions = series.cast(known.enum, strict=False).to_physical()
            if positions.null_count():
                positions = positions.cast(pl.Int32).fill_null(-1)
            row[:] = positions.to_numpy()
            if series.null_count():
                row[series.is_null().to_numpy()] = -2
        return np.ascontiguousarray(codes.T)

    def _select(self, rows: slice | Ints) -> Any:
        if isinstance(rows, slice):
            return self.data.slice(rows.start, rows.stop - rows.start)
        return self.data[rows]


def holds_of(series: pl.Series) -> Holds:
    dtype = series.dtype
    if dtype.is_float() or dtype.is_decimal() or dtype == pl.Null:
        return Holds.FLOATS
    if dtype.is_integer():
        return Holds.INTEGERS
    if dtype == pl.Boolean:
        return Holds.BOOLEANS
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return Holds.STRINGS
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
    # Polars would widen a mix of the other types to float32, or to Python objects.
    return series if dtype in (pl.Float64, pl.Int64, pl.UInt8) else series.cast(pl.Float64)


def _as_strings(series: pl.Series) -> pl.Series:
    if not series.dtype.is_float():
        return series.cast(pl.String)
    # Whole numbers turn into floats wherever a blank joins them; they stay the same level.
    return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")


def _parsed(strings: pl.Series, holds: int) -> pl.Series:
    strings = strings.str.strip_chars().replace("", None)
    if holds == Holds.DATES:
        day_only = (strings.str.len_bytes() == len("2000-01-01")).fill_null(value=False)
        stamps = (strings + "T00:00:00").zip_with(day_only, strings).str.replace(" ", "T")
        parsed = stamps.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", strict=False)
    elif holds == Holds.TIMES:
        parsed = strings.str.to_time("%H:%M:%S%.f", strict=False)
    else:
        spelled = strings.str.to_lowercase().replace({"true": "1", "false": "0"})
        parsed = spelled.cast(pl.Float64, strict=False)
    if (lost := parsed.is_null() & strings.is_not_null()).any():
        row = cast(int, lost.arg_max())
        raise InputError(
            f"column {strings.name!r} must hold {Holds(holds).name.lower()}, but row {row} "
            f"(counting from 0) has {strings[row][:80]!r}"
        )
    return parsed

"""Dates and times as people write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_ORDINAL = r"(?:st|nd|rd|th)?"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?"
    r"(?:(?P<half>[ap]m)|z|utc|gmt|(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_DAYS = {
    "ymd": r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    "either": r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d",
    "d-name-y": rf"\d\d?{_ORDINAL}\.?[- ][a-z]{{3,9}}\.?[- ]\d\d(?:\d\d)?",
    "name-d-y": rf"[a-z]{{3,9}}\.? \d\d?{_ORDINAL},? \d{{4}}",
}
_SHAPES = {order: re.compile(f"(?i){_WEEKDAY}(?:{day}){_TIME}") for order, day in _DAYS.items()}
_PARTS = (
    rf"(?i)^\s*{_WEEKDAY}(?P<a>\d{{1,4}}|[a-z]+){_ORDINAL}[-/., ]+"
    rf"(?P<b>\d\d?|[a-z]+){_ORDINAL}[-/., ]+(?P<c>\d{{1,4}}){_TIME}\s*$"
)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


@dataclass(frozen=True)
class Dates:
    """Reads any spelling. `order` settles 01/02/2024; times with a zone become UTC."""

    order: str = "dmy"
    timed: bool = False

    def read(self, cells: pl.Series) -> pl.Series:
        """
        >>> [str(day) for day in Dates("mdy").read(pl.Series(["1/2/24", "3 Feb 2024", "x"]))]
        ['2024-01-02', '2024-02-03', 'None']
        """
        if not self.timed:
            return self._read_any(cells)
        # Times seldom repeat, so the usual spelling goes ahead, ten times as fast as the others.
        usual = cells.str.replace("T", " ", literal=True).str.strip_suffix("Z")
        moments = usual.str.to_datetime(
            "%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False, cache=False
        )
        rest = ((moments.dt.year() < 1000).fill_null(True) & cells.is_not_null()).arg_true()
        return moments.scatter(rest, self._read_any(cells.gather(rest))) if len(rest) else moments

    def _read_any(self, cells: pl.Series) -> pl.Series:
        distinct = cells.drop_nulls().unique()
        moments = self._moments(distinct.str.extract_groups(_PARTS).struct.unnest())
        dtype = pl.Datetime("us") if self.timed else pl.Date()
        if distinct.is_empty():
            return cells.clear(len(cells)).cast(dtype)
        return cells.replace_strict(distinct, moments.cast(dtype), default=None, return_dtype=dtype)

    def _moments(self, parts: pl.DataFrame) -> pl.Series:
        a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
        year_first = a.str.contains(r"^\d{4}$")
        month_first = a.str.contains(r"^\D") | (b.str.contains(r"^\d") & (self.order == "mdy"))
        digits = pl.when(year_first).then(a).when(c.str.len_bytes() % 2 == 0).then(c)  # not 1.2.3
        year = digits.cast(pl.Int32, strict=False)
        year += pl.when(year < 69).then(2000).when(year < 100).then(1900).otherwise(0)
        month = pl.when(month_first & ~year_first).then(a).otherwise(b).str.to_lowercase()
        month = month.str.head(3).replace(_MONTHS, [str(number + 1) for number in range(12)])
        day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
        date = pl.format("{}-{}-{}", year, month, day).str.to_datetime("%Y-%m-%d", strict=False)

        def number(name: str) -> pl.Expr:
            return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

        half = pl.col("half").str.to_lowercase()
        hour = (number("hour") % 12 + 12 * (half == "pm")).fill_null(number("hour"))
        zone = (60 * number("hours") + number("minutes")) * (1 - 2 * pl.col("sign").eq_missing("-"))
        seconds = 60 * (60 * hour + number("minute") - zone) + number("second")
        time = pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64))
        return parts.select(date + time).to_series()


def date_shapes(cells: Sequence[str]) -> list[str]:
    """The shape of each cell that looks like a date."""
    shapes = ((name for name, shape in _SHAPES.items() if shape.fullmatch(cell)) for cell in cells)
    return [name for names in shapes for name in names]

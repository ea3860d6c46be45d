"""Parses one column's cells into values."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from priory.data.series import as_text
from priory.data.string_lookup import numbered
from priory.data.typer.dates import DAY, Dates, time_of_day
from priory.data.typer.notation import Notation
from priory.data.typer.numerals import Numerals
from priory.data.typer.spellings import TRUTHS, Spellings, value_key
from priory.data.vectors import as_vectors
from priory.kernels.arrays import Floats, Ints

_PADDING = 8  # the most spaces that are looked for around a mark
_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class ColumnParser:
    """Turns one column's cells into values. Missing ones become null without a note."""

    notation: Notation | None  # None for a column that was saved with a type
    holds: str = ""  # "numbers", "dates", "times" or "booleans", where a cell can fail to be one
    spellings: Spellings | None = None
    timed: bool = True  # whether dates keep their time of day

    @property
    def decimal(self) -> str:
        """The mark, where every plain number means itself."""
        if self.notation is None or self.holds != "numbers" or self.notation.has_figures:
            return ""
        return self.notation.decimal or "."

    def read(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The values, and the rows whose cells could not be read."""
        cells, failed = cells.alias("cell"), _NO_ROWS
        if self.notation is None:
            values = _as_saved(cells)
        elif not self.holds:
            values = self._words(as_text(cells), self.notation.marks)
        else:
            numbers, failed = self.numbers(cells)
            values = self._typed(numbers).alias("cell")
        return values, pl.Series(failed.astype(np.uint32))

    def numbers(self, cells: pl.Series) -> tuple[Floats, Ints]:
        """As `read`, with NaN for null, and with dates and times in microseconds."""
        if cells.dtype != pl.Enum:
            cells = as_text(cells)
        if self.decimal != "." or cells.dtype != pl.String:
            return self._by_distinct_cells(cells)
        plain = cells.cast(pl.Float64, strict=False)
        numbers = plain.to_numpy()
        if plain.null_count() == cells.null_count():
            return numbers, _NO_ROWS
        odd, numbers = np.flatnonzero(np.isnan(numbers)), numbers.copy()
        numbers[odd], failed = self._by_distinct_cells(cells[odd])
        return numbers, odd[failed]

    def number(self, cell: str) -> float | None:
        """As `numbers` for one cell; None if it cannot be read."""
        if cell.strip() in self._marks:
            return math.nan
        value = self._grammar.value(cell)
        return None if math.isnan(value) else value

    @cached_property
    def _marks(self) -> frozenset[str]:
        return self.notation.marks if self.notation else frozenset()

    @cached_property
    def _grammar(self) -> "Numerals | Dates | _Simple":
        assert self.notation
        if self.holds == "numbers":
            return Numerals(self.notation.decimal or ".", self.notation.unit)
        return Dates(self.notation.order) if self.holds == "dates" else _Simple(self.holds)

    def _by_distinct_cells(self, cells: pl.Series) -> tuple[Floats, Ints]:
        distinct, places = numbered(cells)
        values = np.append(self._grammar.values(distinct), np.nan)
        has_figures = self.notation is not None and self.notation.has_figures
        unread = np.zeros(len(values), bool)
        for at in range(len(distinct)) if has_figures else np.flatnonzero(np.isnan(values[:-1])):
            if distinct[at].strip() in self._marks:
                values[at] = np.nan
            else:
                unread[at] = math.isnan(values[at])
        return values[places], np.flatnonzero(unread[places]) if unread.any() else _NO_ROWS

    def _typed(self, numbers: Floats) -> pl.Series:
        if self.holds == "dates" and not self.timed:
            return pl.Series(numbers // DAY, nan_to_null=True).cast(pl.Int32).cast(pl.Date)
        values = pl.Series(numbers * 1000 if self.holds == "times" else numbers, nan_to_null=True)
        if self.holds in ("dates", "times"):
            return values.cast(pl.Int64).cast(pl.Time if self.holds == "times" else pl.Datetime)
        return values.cast(pl.Boolean) if self.holds == "booleans" else values

    def _words(self, cells: pl.Series, marks: Collection[str]) -> pl.Series:
        if self.spellings is None:
            stripped = cells.str.strip_chars()
            marked = stripped.is_in(list(marks))
            return stripped.set(marked, None) if marked.any() else stripped
        distinct = cells.drop_nulls().unique(maintain_order=True).to_list()
        pairs = zip(distinct, self.spellings.learn(distinct), strict=True)
        if not (changes := {cell: value for cell, value in pairs if value != cell}):
            return cells
        return cells.replace(pl.Series(list(changes)), pl.Series(changes.values(), dtype=pl.String))


@dataclass(frozen=True, eq=False)
class VectorParser(ColumnParser):
    """Lists of numbers, saved as such or written out. They stay lists, which any batch can join."""

    column: str = ""

    def read(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        if cells.dtype == pl.Enum:
            cells = cells.cast(pl.String)
        vectors = as_vectors(cells.alias(self.column)).alias("cell")
        lists = vectors.cast(pl.List(pl.Float32))
        if vectors.to_numpy().shape[1] == 1:  # every one is missing
            lists = lists.clear(len(lists))
        return lists, pl.Series(_NO_ROWS.astype(np.uint32))


@dataclass(frozen=True)
class _Simple:
    """Booleans or times of day, which can be read in only one way."""

    holds: str

    def value(self, cell: str) -> float:
        if self.holds == "times":
            return time_of_day(cell)
        truth = TRUTHS.get(cell.lower())
        return float(TRUTHS.get(value_key(cell).lower(), math.nan) if truth is None else truth)

    def values(self, cells: list[str]) -> Floats:
        return np.array(list(map(self.value, cells)), np.float64)


def _as_saved(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float() and cells.is_nan().any():
        return cells.fill_nan(None)
    return cells.cast(pl.Float64) if cells.dtype.is_decimal() else cells


def without_marks(texts: pl.Series, marks: Collection[str]) -> pl.Series:
    """The texts as they are, but null where they are missing."""
    longest = max(map(len, marks), default=0) + _PADDING
    if not len(short := np.flatnonzero(texts.str.len_bytes().to_numpy() <= longest)):
        return texts
    cells = texts if len(short) == len(texts) else texts[short]
    if not any(cell.strip() in marks for cell in cells.unique().drop_nulls().to_list()):
        return texts
    distinct, places = numbered(cells)
    marked = np.array([cell.strip() in marks for cell in distinct])
    return texts.clone().scatter(short[marked[places]], None)


def are_too_many(n_unread: int, n_rows: int) -> bool:
    """Whether unreadable cells are past being slips, so that the column is not what it seemed."""
    return n_unread > max(10, n_rows // 5)


STRIPPED = ColumnParser(Notation(("",)))

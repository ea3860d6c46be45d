"""Parses one column's cells into values."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import polars as pl

from priory.io.files.cells import as_text, unnamed
from priory.io.files.spellings import Spellings

DIGIT = re.compile(r"\d")


@dataclass
class ColumnParser:
    """Turns one column's cells into values. Cells in `missing` become null without a note."""

    convert: Callable[[pl.Series], pl.Series]
    missing: Collection[str]
    holds: str = ""  # "numbers", "dates" or "booleans", where a cell can fail to be one
    spellings: Spellings | None = None
    from_text: bool = True
    decimal: str = ""  # the mark, where every plain number means itself

    def read(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The values, and the rows whose cells could not be read."""
        cells = unnamed(cells)
        if self.from_text and cells.dtype != pl.String:
            cells = as_text(cells)
        if not self.holds:
            return self.convert(cells), pl.Series(dtype=pl.UInt32)
        if has_figures(self.missing):
            cells = nullify(cells, self.missing)
        values = self.convert(cells)
        if self.holds == "numbers" and values.is_nan().any():
            values = values.fill_nan(None)
        if values.null_count() == cells.null_count():
            return values, pl.Series(dtype=pl.UInt32)
        failed = (values.is_null() & cells.is_not_null()).arg_true()
        return values, failed.filter(nullify(cells.gather(failed), self.missing).is_not_null())


def has_figures(missing: Collection[str]) -> bool:
    """Whether something like -999 marks a missing cell."""
    return any(map(DIGIT.search, missing))


def nullify(cells: pl.Series, missing: Collection[str]) -> pl.Series:
    """Strip the cells, and make the missing ones null."""
    stripped = cells.str.strip_chars()
    marked = stripped.is_in(list(missing))
    return stripped.set(marked, None) if marked.any() else stripped


STRIPPED = ColumnParser(partial(nullify, missing=[""]), [""])

"""Consecutive rows of a file, which give a column's values or some rows' cells."""

from __future__ import annotations

import polars as pl

from priory.data.typer.parser import ColumnParser
from priory.io.files.cells import unnamed
from priory.kernels.arrays import Ints


class CellBlock:
    def __init__(self, cells: pl.DataFrame) -> None:
        self._cells = cells
        self.height = cells.height

    @property
    def cells(self) -> pl.DataFrame:
        """Every column, as it was typed."""
        return self._cells

    def read(self, name: str, column: ColumnParser) -> tuple[pl.Series, pl.Series]:
        """A column's values, and the rows whose cells could not be read."""
        return column.read(self.cells[name])

    def blank_rows(self) -> pl.Series:
        blank = pl.repeat(True, self.height, eager=True)
        for cells in map(unnamed, self.cells.iter_columns()):
            if cells.dtype == pl.String:
                blank &= cells.str.strip_chars().eq("").fill_null(True)
            else:
                blank &= cells.is_null()
            if not blank.any():
                break
        return blank

    def without_blank_rows(self) -> CellBlock:
        blank = self.blank_rows()
        return CellBlock(self.cells.filter(~blank)) if blank.any() else self

    def take(self, rows: Ints) -> CellBlock:
        """These rows, which keep none of the others in memory."""
        return CellBlock(
            pl.DataFrame([_copied(cells) for cells in self.cells[rows].iter_columns()])
        )


def _copied(cells: pl.Series) -> pl.Series:
    return (unnamed(cells) + "").alias(cells.name) if cells.dtype == pl.String else cells

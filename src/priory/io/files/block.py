"""A run of rows, from which a column's values or some rows' cells can be had."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from priory.io.files.columns import Column
    from priory.kernels.arrays import Ints


class Block:
    def __init__(self, cells: pl.DataFrame) -> None:
        self._cells = cells
        self.height = cells.height

    @property
    def cells(self) -> pl.DataFrame:
        """Every column, as it was typed."""
        return self._cells

    def read(self, name: str, column: Column) -> tuple[pl.Series, pl.Series]:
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

    def without_blank_rows(self) -> Block:
        blank = self.blank_rows()
        return Block(self.cells.filter(~blank)) if blank.any() else self

    def take(self, rows: Ints) -> Block:
        """These rows, which keep none of the others in memory."""
        return Block(pl.DataFrame([_copied(cells) for cells in self.cells[rows].iter_columns()]))


def unnamed(cells: pl.Series) -> pl.Series:
    """The cells under a harmless name: polars takes one like `^a$` for a pattern."""
    return cells.alias("cell")


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists, structs and the like as text, for formats that have no such cells."""
    odd = [
        pl.Series(name, [None if cell is None else str(cell) for cell in frame[name].to_list()])
        for name, dtype in frame.schema.items()
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration)
    ]
    return frame.with_columns(odd) if odd else frame


def _copied(cells: pl.Series) -> pl.Series:
    return (unnamed(cells) + "").alias(cells.name) if cells.dtype == pl.String else cells

"""Small conversions of polars columns that every format needs."""

from collections.abc import Iterator
from datetime import time
from typing import Any

import polars as pl


def unnamed(cells: pl.Series) -> pl.Series:
    """The cells under a harmless name: polars takes one like `^a$` for a pattern."""
    return cells.alias("cell")


def flattened(frame: pl.DataFrame, keep_bytes: bool = False) -> pl.DataFrame:
    """Lists, structs and the like as text, for formats that have no such cells."""
    odd = [
        pl.Series(name, [None if cell is None else str(cell) for cell in frame[name].to_list()])
        for name, dtype in frame.schema.items()
        if dtype.is_nested() or dtype == pl.Duration or (dtype == pl.Binary and not keep_bytes)
    ]
    return frame.with_columns(odd) if odd else frame


def differences(
    old: pl.DataFrame, new: pl.DataFrame, blanks: bool = False
) -> Iterator[tuple[str, list[int], list[Any]]]:
    """For each column of `new`, the rows in which it differs from `old`, and its cells there.

    The blank cells of an added column count only with `blanks`.
    """
    for name, cells in new.to_dict().items():
        cells = unnamed(cells)
        if name in old.schema:
            differs = cells.ne_missing(unnamed(old[name]).cast(cells.dtype, strict=False))
        else:
            differs = cells.is_not_null() | blanks
        yield name, differs.arg_true().to_list(), cells.filter(differs).to_list()


def narrowed(cells: pl.DataFrame) -> pl.DataFrame:
    """Whole numbers as integers and midnights as days, for formats that do not tell them apart."""
    return pl.DataFrame(
        {column.name: _narrowed(unnamed(column)) for column in cells.iter_columns()}
    )


def _narrowed(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Null:
        return column.cast(pl.String)
    if column.dtype == pl.Float64:
        whole = (column == column.round()) & (column.abs() < 2**53)
        return column.cast(pl.Int64) if whole.all() and whole.any() else column
    if column.dtype == pl.Datetime and (column.dt.time() == time()).all():
        return column.cast(pl.Date)
    return column

"""Columns whose cells are lists of numbers of one length, such as embeddings."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from priory.errors import InputError, InputTypeError

_WRITTEN = re.compile(r"\s*\[[-+\d\s.,eE]+\]\s*")  # as JSON, Python and NumPy write them
_JUDGED_CELLS = 100
_FEWEST_WHOLE = 8  # written lists of fewer whole numbers, such as [1, 2], are taken for levels


def is_list_of_numbers(dtype: Any) -> bool:
    return isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()


def are_vectors(cells: pl.Series) -> bool:
    """Whether they are, going by the first of them. Strings count if they spell such lists."""
    if cells.dtype != pl.String and not is_list_of_numbers(cells.dtype):
        return False
    some = cells.slice(0, _JUDGED_CELLS).to_list()
    if cells.has_nulls() and some.count(None) > len(some) // 2:
        some = cells.drop_nulls().slice(0, _JUDGED_CELLS).to_list()
    some, fewest = [cell for cell in some if cell and cell != "[]"], 2
    if cells.dtype == pl.String:
        if not all(map(_WRITTEN.fullmatch, some)):
            return False
        fewest = 2 if any("." in cell for cell in some) else _FEWEST_WHOLE
        some = list(map(_numerals, some))
    lengths = set(map(len, some))
    return len(lengths) == 1 and min(lengths) >= fewest


def as_vectors(cells: pl.Series) -> pl.Series:
    """As arrays of single precision. A missing vector is all NaN."""
    if isinstance(cells.dtype, pl.Array) and cells.dtype.inner.is_numeric():
        return of_rows(np.asarray(cells.cast(pl.Array(pl.Float32, cells.dtype.size))), cells.name)
    if is_list_of_numbers(cells.dtype):
        lists = cells.to_arrow()
        values = np.asarray(lists.flatten().cast("float64", safe=False), np.float32)
        return _stacked(values, np.nan_to_num(lists.value_lengths()).astype(int), cells.name)
    rows = [_numerals(cell) if isinstance(cell, str) else cell for cell in cells.to_list()]
    return of_rows(rows, cells.name)


def of_rows(rows: Sequence[Any] | np.ndarray, name: str) -> pl.Series:
    """From a matrix, or from lists among which None stands for a missing one."""
    try:
        if isinstance(rows, np.ndarray):
            return pl.Series(name, np.ascontiguousarray(rows, np.float32))
        arrays = [np.asarray(() if row is None else row, np.float32) for row in rows]
        values = np.concatenate([np.empty(0, np.float32), *arrays])
    except (TypeError, ValueError):
        raise InputTypeError(
            f"column {name!r} holds other things than lists of numbers, but each cell of the "
            "argument must be a string, a number, a boolean, a date or such a list"
        ) from None
    return _stacked(values, np.array(list(map(len, arrays)), int), name)


def _stacked(values: np.ndarray, lengths: np.ndarray, name: str) -> pl.Series:
    found = np.unique(lengths[lengths > 0])
    if len(found) > 1:
        raise InputError(
            f"column {name!r} holds lists of {found[0]:,} and of {found[-1]:,} numbers, but "
            "vectors must all be of one length"
        )
    matrix = np.full((len(lengths), found.max(initial=1)), np.nan, np.float32)
    matrix[lengths > 0] = values.reshape(-1, matrix.shape[1])
    return pl.Series(name, matrix)


def _numerals(cell: str) -> list[str]:
    return cell.strip().removeprefix("[").removesuffix("]").replace(",", " ").split()

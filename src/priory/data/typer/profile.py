"""What a sample of a column's cells looks like."""

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from priory.data.string_lookup import FEW_ROWS
from priory.data.typer.notation import MOST_DIGITS
from priory.data.typer.spellings import commonest_first
from priory.kernels.arrays import Floats

_PROBE = 40  # distinct cells that are looked at one by one, before a whole column is tried
_STRAY_SHARE = 0.05


def distinct_cells(cells: pl.Series) -> list[str]:
    if len(cells) <= FEW_ROWS:
        return list(dict.fromkeys(cells.to_list()))
    return cells.unique(maintain_order=True).to_list()


def first_distinct(cells: pl.Series) -> list[str]:
    """The first few distinct cells. With fewer than `FEW_ROWS`, the column has no others."""
    if len(cells) <= 2 * FEW_ROWS:
        return list(dict.fromkeys(cells.to_list()))[:FEW_ROWS]
    return cells.unique(maintain_order=True)[:FEW_ROWS].to_list()


def probe_of(cells: list[str], marks: Collection[str]) -> list[str]:
    return [cell for cell in dict.fromkeys(map(str.strip, cells)) if cell not in marks][:_PROBE]


def cell_counts(cells: pl.Series) -> dict[str, int]:
    """How often each cell occurs, the commonest first."""
    if len(cells) <= 4 * FEW_ROWS:
        return commonest_first(Counter(cells.to_list()).items())
    distinct, counts = cells.value_counts()
    if len(distinct) <= FEW_ROWS:
        return commonest_first(zip(distinct.to_list(), counts.to_list(), strict=True))
    order = distinct.arg_sort().to_numpy()
    order = order[np.argsort(-counts.to_numpy().astype(np.int64)[order], kind="stable")]
    return dict(zip(distinct[order].to_list(), counts[order].to_list(), strict=True))


def padded_digits(cells: Collection[str], marks: Collection[str]) -> int:
    """The length of codes such as 00123, if all have the same."""
    lengths, is_padded = set(), False
    for code in (cell.strip() for cell in cells if cell.strip() not in marks):
        if not code.isdigit():
            return 0
        lengths.add(len(code))
        is_padded |= code.startswith("0")
    return min(lengths) if is_padded and len(lengths) == 1 and min(lengths) <= MOST_DIGITS else 0


def are_texts_or_ids(counts: Mapping[str, int]) -> bool:
    n_cells, sizes = sum(counts.values()), [len(cell.encode()) for cell in list(counts)[:_PROBE]]
    ids = len(counts) > max(1_000, 0.98 * n_cells)
    return ids or (2 * len(counts) > n_cells and sum(sizes) > 30 * len(sizes))


def are_strays(strays: pl.Series, values: Floats) -> bool:
    """Whether unreadable cells are slips, rather than a level such as "5+" among few numbers."""
    numbers = values[~np.isnan(values)]
    if len(strays) == 1:
        return len(numbers) >= 3
    varied = len(np.unique(numbers)) >= 12 or strays.n_unique() == len(strays)
    return varied and len(strays) <= _STRAY_SHARE * (len(numbers) + len(strays))

"""From numbers to the codes of their levels or bins."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.kernels.arrays import Codes, Floats, Ints
from priory.kernels.jit import inline, kernel


@kernel
def extremes(values: NDArray[Any], low: Floats, high: Floats, fraction: Floats) -> None:
    """Widen each column's range, and mark with a positive `fraction` those that are not whole."""
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            x = np.float64(values[i, j])
            low[j] = x if x < low[j] else low[j]
            high[j] = x if x > high[j] else high[j]
            part = x - np.floor(x)
            fraction[j] = part if part > fraction[j] else fraction[j]


@kernel
def integer_extremes(values: NDArray[Any], low: Ints, high: Ints) -> None:
    """`extremes` for integers, which most processors are slow to turn into floats."""
    last = values.shape[0] - 1
    for i in range(0, last + 1, 4):  # four rows for each load and store of the bounds
        a, b, c, d = (
            values[i],
            values[min(i + 1, last)],
            values[min(i + 2, last)],
            values[min(i + 3, last)],
        )
        for j in range(values.shape[1]):
            low[j] = min(np.int64(min(min(a[j], b[j]), min(c[j], d[j]))), low[j])
            high[j] = max(np.int64(max(max(a[j], b[j]), max(c[j], d[j]))), high[j])


@kernel
def run_codes(values: NDArray[Any], low: Ints, sizes: Ints, codes: Codes) -> None:
    """Codes of integers whose levels are `low`, `low + 1` and so on; -1 outside them."""
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            code = np.int64(values[i, j]) - low[j]
            codes[i, j] = code if np.uint64(code) < np.uint64(sizes[j]) else -1


@inline
def _at_most(x: float, marks: Floats, start: np.uint64, size: np.uint64) -> np.uint64:
    """How many of the sorted marks are at most x, by a search without branches on x."""
    if size == 0:
        return np.uint64(0)
    base = start
    while size > 1:
        half = size >> np.uint64(1)
        base += half * np.uint64(marks[base + half] <= x)
        size -= half
    return base - start + np.uint64(marks[base] <= x)


@kernel
def search_codes(
    values: Floats, marks: Floats, offsets: Ints, exact: bool, missing: Codes, codes: Codes
) -> None:
    """Codes among each column's sorted marks: levels if `exact`, and otherwise bin edges."""
    n_rows = values.shape[0]
    for first in range(0, n_rows, 64):  # a column at a time, so that searches overlap
        for j in range(values.shape[1]):
            start, size = np.uint64(offsets[j]), np.uint64(offsets[j + 1] - offsets[j])
            for i in range(np.uint64(first), np.uint64(min(first + 64, n_rows))):
                x = values[i, j]
                rank = _at_most(x, marks, start, size)
                code = np.int32(rank)
                if exact:
                    found = rank > 0 and marks[start + rank - np.uint64(1)] == x
                    code = np.int32(code - 1 if found else -1)
                codes[i, j] = code if x == x else missing[j]

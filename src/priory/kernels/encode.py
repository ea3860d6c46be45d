"""From numbers to the codes of their levels or bins."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.kernels.arrays import Codes, Floats, Ints
from priory.kernels.jit import kernel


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


@kernel
def search_codes(
    values: Floats, marks: Floats, offsets: Ints, exact: bool, missing: Codes, codes: Codes
) -> None:
    """Codes among each column's sorted marks: levels if `exact`, and otherwise bin edges."""
    n_rows = values.shape[0]
    for first in range(0, n_rows, 64):
        rows = range(np.uint64(first), np.uint64(min(first + 64, n_rows)))
        for j in range(values.shape[1]):
            start, size = offsets[j], offsets[j + 1] - offsets[j]
            for i in rows:
                codes[i, j] = 0
            while size:  # the rows' searches go in step, so that none waits for a load or a branch
                half = max(size >> 1, 1)
                mark = start + half - (size == 1)
                for i in rows:
                    at_most = marks[np.uint64(mark + codes[i, j])] <= values[i, j]
                    codes[i, j] += half * at_most
                size -= half
            for i in rows:
                x, code = values[i, j], codes[i, j]
                if exact:
                    code = code - 1 if code > 0 and marks[start + code - 1] == x else -1
                codes[i, j] = code if x == x else missing[j]

"""The one pass that stands between a caller's sparse matrix and the other kernels."""

import numpy as np

from priory.kernels.arrays import Codes, Ints
from priory.kernels.jit import kernel


@kernel
def inspect_rows(starts: Ints, indices: Codes, first: int, stop: int) -> tuple[int, int]:
    """Of these rows: the greatest index read as unsigned, and how often one fails to rise."""
    begin, end = np.uint64(starts[first]), np.uint64(starts[stop])
    greatest, falls = np.uint32(0), 0
    for entry in range(begin, end):
        greatest = max(greatest, np.uint32(indices[entry]))
    for entry in range(begin + np.uint64(1), end):
        falls += indices[entry] <= indices[entry - np.uint64(1)]
    for i in range(first + 1, stop):  # a fall from one row to the next is in order
        if starts[first] < starts[i] < starts[i + 1]:
            falls -= indices[starts[i]] <= indices[starts[i] - 1]
    return np.int64(greatest), falls  # type: ignore[return-value]

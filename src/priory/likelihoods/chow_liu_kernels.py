"""Sums missing cells out of a tree of tables, by passing messages from the leaves up."""

import numpy as np

from priory.kernels.arrays import Codes, Flags, Floats, Ints
from priory.kernels.jit import kernel


@kernel
def sum_out(
    cells: Codes,
    order: Ints,
    parents: Ints,
    offsets: Ints,
    places: Ints,
    starts: Ints,
    table: Floats,
    messages: Floats,
    waiting: Flags,
    scores: Floats,
) -> None:
    """Add the log probability of the present cells whose parents are missing.

    `order` lists children before their parents. Column j has `places[j] - 1` levels, and
    `messages[starts[j] + b, k]` is the probability of what is present below it, given level
    b - 1 and class k. `table` holds probabilities, laid out as in a grid.
    """
    n_classes = scores.shape[1]
    for i in range(cells.shape[0]):
        for j in order:
            waiting[j] = False
        for j in order:
            parent, n = parents[j], places[j]
            if not waiting[j] and (parent < 0 or not 0 < cells[i, j] - offsets[j] < n):
                continue  # nothing present at or below j hangs on a missing cell
            within = cells[i, j] - offsets[j]
            if parent < 0 or within >= n:  # the top of a gap
                for k in range(n_classes):
                    total = 0.0
                    for b in range(1, n):
                        total += table[cells[i, j] + b, k] * messages[starts[j] + b, k]
                    scores[i, k] += np.log(total)
                continue
            for k in range(n_classes):
                largest = 0.0
                for a in range(1, places[parent]):
                    row = offsets[j] + a * n
                    total = table[row + within, k]
                    if waiting[j]:
                        total = 0.0
                        for b in range(1, n):
                            total += table[row + b, k] * messages[starts[j] + b, k]
                    if waiting[parent]:
                        total *= messages[starts[parent] + a, k]
                    messages[starts[parent] + a, k] = total
                    largest = max(largest, total)
                if 0 < largest < 1e-100:  # rescale before anything underflows
                    scores[i, k] += np.log(largest)
                    for a in range(1, places[parent]):
                        messages[starts[parent] + a, k] /= largest
            waiting[parent] = True

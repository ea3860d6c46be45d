"""Counts of pairs of columns, and the sums that mutual information is made of.

A slot numbers a level among those of all columns. Column j owns `starts[j]:starts[j + 1]`, and the
first of these collects its missing cells. A tile `(left, left_end, right, right_end)` pairs two
runs of columns; its table has a row for each slot on the left and a column for each on the right.
"""

import math

import numpy as np
from numba import uint32, uint64

from priory.kernels.arrays import Codes, Floats, Ints
from priory.kernels.jit import inline, kernel

Tile = tuple[int, int, int, int]
ABREAST = 4

# Most counts are small whole numbers, and a logarithm costs more than the counting did.
_SMALL = 512
_SMALL_TERMS = np.arange(_SMALL) * np.log2(np.maximum(np.arange(_SMALL), 1))


@inline
def _term(count: float) -> float:
    whole = int(min(count, _SMALL - 1))
    if count == whole:
        return float(_SMALL_TERMS[uint64(whole)])
    return count * math.log2(count)


@kernel
def to_slots(codes: Codes, classes: Codes, rows: Ints, starts: Ints, slots: Codes) -> None:
    """Gather `rows` into `slots`, the class first. A code out of range counts as missing."""
    for at in range(len(rows)):
        row = uint64(rows[at])
        slots[at, 0] = classes[row] + 1
        for j in range(codes.shape[1]):
            slot = starts[j + 1] + 1 + codes[row, j]
            known = (slot > starts[j + 1]) & (slot < starts[j + 2])
            slots[at, j + 1] = slot if known else starts[j + 1]


@kernel
def count_tile(slots: Codes, weights: Floats, starts: Ints, tile: Tile, table: Floats) -> None:
    """Add each row's weight to every pair of its slots in the tile."""
    left, left_end, right, right_end = tile
    top, edge = starts[left], uint32(starts[right])
    for row in range(uint64(len(weights))):
        weight = weights[row]
        if left_end - left == ABREAST:
            # Four at a time share the load of the right-hand slot, and keep stores far apart.
            a, b = uint64(slots[row, left] - top), uint64(slots[row, left + 1] - top)
            c, d = uint64(slots[row, left + 2] - top), uint64(slots[row, left + 3] - top)
            for j in range(uint64(right), uint64(right_end)):
                slot = uint32(slots[row, j]) - edge
                table[a, slot] += weight
                table[b, slot] += weight
                table[c, slot] += weight
                table[d, slot] += weight
        else:
            for i in range(left, left_end):
                a = uint64(slots[row, i] - top)
                for j in range(uint64(right), uint64(right_end)):
                    table[a, uint32(slots[row, j]) - edge] += weight


@kernel
def sum_tile(table: Floats, starts: Ints, tile: Tile, margin: Floats, sums: Floats) -> None:
    """Add weight times bits, freedom and weight to `sums[:, i, j]` for i < j.

    `margin` is zeroed scratch, as long as a row of the table, and is left zeroed.
    """
    left, left_end, right, right_end = tile
    for i in range(left, left_end):
        for j in range(max(right, i + 1), right_end):
            begin = uint64(starts[j] + 1 - starts[right])
            end = uint64(starts[j + 1] - starts[right])
            terms, total, rows_seen, columns_seen = 0.0, 0.0, 0, 0
            for a in range(starts[i] + 1 - starts[left], starts[i + 1] - starts[left]):
                across = 0.0
                for b in range(begin, end):
                    count = table[uint64(a), b]
                    terms += _term(count)
                    across += count
                    margin[b] += count
                terms -= _term(across)
                total += across
                rows_seen += across > 0
            for b in range(begin, end):
                terms -= _term(margin[b])
                columns_seen += margin[b] > 0
                margin[b] = 0.0
            sums[0, i, j] += terms + _term(total)
            sums[1, i, j] += max(rows_seen - 1, 0) * (columns_seen - 1)
            sums[2, i, j] += total

"""Sums over labeled points of (softness + squared distance) ** -4.

`points` is (features, points), sorted by class, with a multiple of four features. They are taken a
tile at a time, which stays in cache while the rows pass. `work` has room for one tile.
"""

import numpy as np

from priory.kernels.arrays import Codes, Floats, Ints, Singles
from priory.kernels.jit import kernel

TILE = 256
FEATURES_A_PASS = 4
_ZERO = np.float32(0)


@kernel
def _distances(
    row: Singles, points: Singles, first: np.uint64, size: np.uint64, base: float, work: Singles
) -> None:
    for i in range(size):
        work[i] = base
    for f in range(0, len(row), FEATURES_A_PASS):
        a, b, c, d = row[f], row[f + 1], row[f + 2], row[f + 3]
        for i in range(size):
            p, q = a - points[f, first + i], b - points[f + 1, first + i]
            r, s = c - points[f + 2, first + i], d - points[f + 3, first + i]
            work[i] += p * p + q * q + r * r + s * s


@kernel
def class_sums(
    rows: Singles,
    points: Singles,
    offsets: Ints,
    weight: Singles,
    softness: float,
    work: Singles,
    sums: Floats,
) -> None:
    """Add to the (rows, classes) sums."""
    for k in range(len(offsets) - 1):
        for start in range(offsets[k], offsets[k + 1], TILE):
            first, size = np.uint64(start), np.uint64(min(TILE, offsets[k + 1] - start))
            for row in range(len(rows)):
                _distances(rows[row], points, first, size, softness, work)
                total = _ZERO
                for i in range(size):
                    square = work[i] * work[i]
                    total += weight[first + i] / (square * square)
                sums[row, k] += total


@kernel
def class_contrasts(
    rows: Singles,
    classes: Codes,
    factors: Floats,
    typical: Singles,
    points: Singles,
    offsets: Ints,
    weight: Singles,
    softness: float,
    work: Singles,
    totals: Floats,
    parts: Floats,
) -> None:
    """For one class a row, with each point at the slope of D ** -4 from the row's `typical` D.

    `totals` gains the sum of the slopes, and `parts` (rows, features) the sums of slope times
    squared difference, both times the row's factor.
    """
    for k in range(len(offsets) - 1):
        for start in range(offsets[k], offsets[k + 1], TILE):
            first, size = np.uint64(start), np.uint64(min(TILE, offsets[k + 1] - start))
            for row in range(len(rows)):
                if classes[row] != k:
                    continue
                _distances(rows[row], points, first, size, softness, work)
                total, b = _ZERO, np.float32(1) / typical[row]
                for i in range(size):
                    a = np.float32(1) / work[i]
                    work[i] = -weight[first + i] * a * b * (a + b) * (a * a + b * b)
                    total += work[i]
                totals[row] += factors[row] * total
                for f in range(rows.shape[1]):
                    total, x = _ZERO, rows[row, f]
                    for i in range(size):
                        gap = x - points[f, first + i]
                        total += work[i] * gap * gap
                    parts[row, f] += factors[row] * total

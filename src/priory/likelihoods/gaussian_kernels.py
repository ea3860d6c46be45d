"""Centered moments by class, and Gaussian evidence."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.kernels.arrays import Codes, Floats, Ints
from priory.kernels.jit import kernel


@kernel
def sum_around(
    values: NDArray[Any],
    index: Codes,
    weight: Floats,
    center: Floats,
    present: Floats,
    first: Floats,
    second: Floats,
) -> None:
    """By (class, column), add the weight of present cells and their two moments about `center`."""
    for i in range(values.shape[0]):
        if index[i] >= 0:
            k, row_weight = np.uint32(index[i]), weight[i]
            for j in range(values.shape[1]):
                x = np.float64(values[i, j])
                w = row_weight if x == x else 0.0
                d = x - center[k, j] if x == x else 0.0
                present[k, j] += w
                first[k, j] += w * d
                second[k, j] += w * d * d


@kernel
def gaussian_evidence(
    values: NDArray[Any], mean: Floats, scale: Floats, peak: Floats, tile: Floats, scores: Floats
) -> bool:
    """Add `peak - ((x - mean) * scale)**2` over present cells; False if some sum is not finite.

    `tile` is (columns + 1, any length). Rows go through it transposed, so that the loop over
    them vectorizes however few the columns and classes are.
    """
    n_rows, n_columns = values.shape
    finite = True
    for first in range(0, n_rows, tile.shape[1]):
        size = min(tile.shape[1], n_rows - first)
        for r in range(size):
            i = np.uint64(first + r)
            for j in range(n_columns):
                tile[j, r] = values[i, j]
        sums = tile[n_columns]
        for k in range(scores.shape[1]):
            for r in range(size):
                sums[r] = 0.0
            for j in range(0, n_columns - 1, 2):
                xs, m, s, p = tile[j], mean[j, k], scale[j, k], peak[j, k]
                ys, n, t, q = tile[j + 1], mean[j + 1, k], scale[j + 1, k], peak[j + 1, k]
                for r in range(size):
                    x, y = xs[r], ys[r]
                    u, v = (x - m) * s, (y - n) * t
                    sums[r] += (p - u * u if x == x else 0.0) + (q - v * v if y == y else 0.0)
            if n_columns % 2:
                j = n_columns - 1
                xs, m, s, p = tile[j], mean[j, k], scale[j, k], peak[j, k]
                for r in range(size):
                    u = (xs[r] - m) * s
                    sums[r] += p - u * u if xs[r] == xs[r] else 0.0
            for r in range(size):
                finite &= sums[r] > -np.inf
                scores[np.uint64(first + r), k] += sums[r]
    return finite


@kernel
def sparse_gaussian_evidence(
    starts: Ints,
    indices: Codes,
    values: Floats,
    mean: Floats,
    scale: Floats,
    peak: Floats,
    scores: Floats,
) -> None:
    """Add what each stored cell changes in the evidence of a row of zeros."""
    for i in range(scores.shape[0]):
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            j, x = np.uint32(indices[entry]), values[entry]
            for k in range(scores.shape[1]):
                u, at_zero = (x - mean[j, k]) * scale[j, k], mean[j, k] * scale[j, k]
                scores[i, k] += at_zero * at_zero - (u * u if x == x else peak[j, k])


@kernel
def contrast_normals(
    values: Floats,
    mean: Floats,
    scale: Floats,
    peak: Floats,
    chosen: Codes,
    rival: Codes,
    nats: Floats,
) -> None:
    """Each cell's evidence for the chosen class over the rival, from (classes, columns) arrays."""
    for i in range(values.shape[0]):
        ours, theirs = np.uint32(chosen[i]), np.uint32(rival[i])
        for j in range(np.uint64(values.shape[1])):
            u = (values[i, j] - mean[ours, j]) * scale[ours, j]
            v = (values[i, j] - mean[theirs, j]) * scale[theirs, j]
            amount = peak[ours, j] - peak[theirs, j] + (v - u) * (v + u)
            nats[i, j] = amount if amount == amount else 0.0

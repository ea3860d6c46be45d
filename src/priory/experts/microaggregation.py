"""Means of a few close rows, which stand in for the rows so that a model holds none of them.

The groups come from Domingo-Ferrer and Mateo-Sanz's microaggregation (2002).
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.jit import kernel
from priory.likelihoods.lookup import grouped

GROUP_SIZE = 3  # at least; from the mean of two, whoever knows one row has the other
_MOST_COMPARED = 1_500  # rows; the time grows as their square, so more are halved first
_MOST_FEATURES = 32


def close_groups(rows: NDArray[Any]) -> Ints:
    """Each row's group, numbered from 0. There must be `GROUP_SIZE` rows or more."""
    spread = rows.var(axis=0)
    if len(rows) > _MOST_COMPARED:
        groups = np.empty(len(rows), np.int64)
        low, high = np.array_split(np.argsort(rows[:, spread.argmax()], kind="stable"), 2)
        groups[low] = close_groups(rows[low])
        groups[high] = close_groups(rows[high]) + groups[low].max() + 1
        return groups
    rows = rows[:, np.argsort(-spread, kind="stable")[:_MOST_FEATURES]]
    # Outliers choose first, or they would be left with each other.
    order = np.argsort(np.square(rows - rows.mean(axis=0)).sum(axis=1), kind="stable")
    groups = np.empty(len(rows), np.int64)
    _group(np.array(rows[order].T, np.float32, order="C"), order, np.empty(len(rows), "f4"), groups)
    return groups


def group_means(values: NDArray[Any], groups: Ints) -> Floats:
    """Unweighted, since a heavy row would show through."""
    sizes = np.bincount(groups)
    sums = grouped(values.astype(np.float64), groups.astype(np.int32), len(sizes))
    return np.asarray(sums / sizes[:, None])


@kernel
def _group(points: Singles, rows: Ints, distances: Singles, groups: Ints) -> None:
    """The last of the (features, rows) points takes its nearest, until too few are left."""
    left, group = len(rows), 0
    while left >= 2 * GROUP_SIZE:
        left -= 1
        groups[rows[left]] = group
        distances[:left] = 0
        for feature in range(len(points)):
            own = points[feature, left]
            for i in range(np.uint64(left)):
                distances[i] += (points[feature, i] - own) * (points[feature, i] - own)
        for _ in range(GROUP_SIZE - 1):
            nearest = np.argmin(distances[:left])
            groups[rows[nearest]] = group
            left -= 1
            rows[nearest], distances[nearest] = rows[left], distances[left]
            for feature in range(len(points)):
                points[feature, nearest] = points[feature, left]
        group += 1
    for i in range(left):
        groups[rows[i]] = group

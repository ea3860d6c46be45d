"""Distances between dense rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def squared_distances(rows: NDArray[Any], points: NDArray[Any]) -> NDArray[Any]:
    """(rows, points), by one matrix product."""
    distances = rows @ (-2 * points.T)
    distances += np.vecdot(rows, rows)[:, None]
    distances += np.vecdot(points, points)
    return np.asarray(np.maximum(distances, 0, out=distances))

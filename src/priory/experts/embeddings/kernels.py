"""Finds each row's nearest anchors."""

import numpy as np

from priory.kernels.arrays import Codes, Floats
from priory.kernels.jit import kernel


@kernel
def keep_largest(cosines: np.ndarray, places: Codes, largest: Floats) -> None:
    """Each row's few largest, in falling order. `largest` starts at minus infinity."""
    last = places.shape[1] - 1
    for row in range(len(cosines)):
        least = largest[row, last]
        for place in range(cosines.shape[1]):
            if cosines[row, place] > least:
                at = last
                while at > 0 and largest[row, at - 1] < cosines[row, place]:
                    largest[row, at], places[row, at] = largest[row, at - 1], places[row, at - 1]
                    at -= 1
                largest[row, at], places[row, at] = cosines[row, place], place
                least = largest[row, last]

"""Inverting sums of products, which rounding can leave singular or indefinite."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.kernels.arrays import Floats

_ROUNDINGS = 64  # how many units in the last place a long sum of products may be off by


def definite(matrices: NDArray[Any], summed_in: type[np.floating[Any]] = np.float64) -> Floats:
    """Symmetric matrices in double precision, with more on the diagonal than rounding can take.

    A ridge of fixed size is not enough: rounding grows with the rows, and the ridge does not.
    """
    sums = matrices.astype(np.float64)
    diagonal = np.einsum("...ii->...i", sums)
    diagonal *= 1 + _ROUNDINGS * np.sqrt(sums.shape[-1]) * np.finfo(summed_in).eps
    return sums

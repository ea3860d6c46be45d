"""From byte codes to vectors."""

import numpy as np

from priory.kernels.arrays import Bytes, Codes, Singles
from priory.kernels.jit import kernel


@kernel
def expand(codes: Bytes, starts: Codes, places: Codes, amounts: Singles, features: Singles) -> None:
    """Let each code set its feature."""
    for i in range(codes.shape[0]):
        for j in range(codes.shape[1]):
            cell = np.uint32(starts[j] + codes[i, j])
            features[i, np.uint32(places[cell])] = amounts[cell]

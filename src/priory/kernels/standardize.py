"""Z-scores in one pass."""

from priory.kernels.arrays import Floats, Singles
from priory.kernels.jit import kernel


@kernel
def standardize(values: Floats, center: Floats, spread: Floats, limit: float, out: Singles) -> None:
    """(value - center) / spread within the limit on either side, and 0 where missing."""
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            score = (values[i, j] - center[j]) / spread[j]
            out[i, j] = min(max(score, -limit), limit) if score == score else 0.0

"""Products of sparse rows with a narrow table, in which feature f has row `places[f]`, or none."""

from priory.kernels.arrays import Codes, Floats, Ints, Singles
from priory.kernels.jit import kernel


@kernel
def project(
    starts: Ints, indices: Codes, values: Floats, places: Codes, table: Singles, out: Floats
) -> None:
    """Add the rows times the table to `out`."""
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            place, value = places[indices[entry]], values[entry]
            if place >= 0:
                for k in range(out.shape[1]):
                    out[row, k] += value * table[place, k]


@kernel
def gather_rows(
    starts: Ints, indices: Codes, values: Floats, places: Codes, scores: Floats, table: Floats
) -> None:
    """Add the transposed rows times their scores to the table."""
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            place, value = places[indices[entry]], values[entry]
            if place >= 0:
                for k in range(scores.shape[1]):
                    table[place, k] += value * scores[row, k]

"""Small passes over rows that NumPy would take several, or slow, loops for."""

import numpy as np

from priory.kernels.arrays import Codes, Flags, Floats, Ints
from priory.kernels.jit import kernel


@kernel
def tally(index: Codes, weight: Floats, rows: Ints, weights: Floats) -> None:
    """The rows and the weight of each class. Entry 0 is for the unlabeled rows.

    `weight` may be empty where only the rows are wanted.
    """
    for i in range(len(index)):
        k = np.uint32(index[i] + 1)
        rows[k] += 1
        weights[k] += weight[i] if len(weight) else 0.0


@kernel
def copy_small(values: Ints, index: Codes, seen: Flags) -> bool:
    """Copy the values and mark them as seen; False if one has no place in `seen`."""
    for i in range(len(values)):
        value = np.uint64(values[i])
        if value >= np.uint64(len(seen)):
            return False
        index[i], seen[value] = value, True
    return True


@kernel
def mark_seen(places: Codes, seen: Flags) -> None:
    for i in range(len(places)):
        seen[np.uint32(places[i])] = True


@kernel
def recode(places: Codes, table: Codes, column: int, codes: Codes) -> None:
    """Fill a column of `codes` with the table's entry at each place."""
    for i in range(len(places)):
        codes[i, np.uint64(column)] = table[np.uint32(places[i])]


@kernel
def is_identity(order: Ints) -> bool:
    misplaced = 0
    for i in range(len(order)):
        misplaced |= order[i] ^ i
    return misplaced == 0


@kernel
def rank_rows(numbers: Ints, ranks: Ints) -> None:
    """A fixed shuffle of the integers into 0 to 2**63, by the mixing function of SplitMix64."""
    for i in range(len(numbers)):
        mixed = np.uint64(numbers[i] + 1) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        ranks[i] = mixed >> np.uint64(1)

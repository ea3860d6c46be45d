"""A hash table of 64-bit fingerprints. Its length is a power of two, and -1 marks a free slot."""

import numpy as np
from numpy.typing import NDArray

from priory.kernels.arrays import Codes
from priory.kernels.jit import inline, kernel

Prints = NDArray[np.uint64]


@inline
def _slot_of(wanted: np.uint64, known: Prints, slots: Codes) -> np.uint64:
    mask = np.uint64(len(slots) - 1)
    slot = wanted >> np.uint64(24) & mask
    while slots[slot] >= 0 and known[np.uint32(slots[slot])] != wanted:
        slot = slot + np.uint64(1) & mask
    return slot


@kernel
def enter(known: Prints, slots: Codes) -> None:
    for position in range(len(known)):
        slots[_slot_of(known[position], known, slots)] = position


@kernel
def look_up(wanted: Prints, known: Prints, slots: Codes, column: int, codes: Codes) -> None:
    """Fill a column with each fingerprint's position among the known ones, or -1."""
    for i in range(len(wanted)):
        codes[i, column] = slots[_slot_of(wanted[i], known, slots)]

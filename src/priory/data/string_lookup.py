"""Looks strings up among one column's levels."""

from functools import cached_property
from itertools import count, repeat
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from priory.data.enums import Enumerated
from priory.kernels.arrays import Codes
from priory.kernels.bookkeeping import recode
from priory.kernels.jit import inline, kernel

Prints = NDArray[np.uint64]  # a table of them has a power of two slots, with -1 in a free one

FEW_ROWS = 128  # up to here, Python's own sets and dicts are done before polars has started
MISSING = -2  # the code of a null; that of an unknown string is -1


class Words:
    def __init__(self, strings: pl.Series) -> None:
        self.strings = strings

    def __reduce__(self) -> tuple[Any, ...]:
        return Words, (self.strings,)  # another process may hash in another way

    @cached_property
    def codes(self) -> dict[str | None, int]:
        return {None: MISSING} | dict(zip(self.strings.to_list(), count()))

    @cached_property
    def _table(self) -> tuple[Prints, Codes]:
        known = _fingerprints(self.strings)
        slots = np.full(4 << len(known).bit_length(), -1, np.int32)
        enter(known, slots)
        return known, slots

    def find(self, strings: pl.Series, column: int, codes: Codes) -> None:
        """Fill a column of `codes` with each string's position among the words."""
        if len(strings) <= FEW_ROWS:
            codes[:, column] = list(map(self.codes.get, strings.to_list(), repeat(-1)))
            return
        if (cells := Enumerated.of(strings)) is not None:
            table = np.full((len(cells.levels) + 1, 1), MISSING, np.int32)
            self.find(cells.levels, 0, table[:-1])
            recode(cells.places, table.ravel(), column, codes)
            return
        look_up(_fingerprints(strings.cast(pl.String)), *self._table, column, codes)
        if strings.null_count():
            codes[strings.is_null().to_numpy(), column] = MISSING


def _fingerprints(strings: pl.Series) -> Prints:
    """Five times quicker than comparing strings. Two of them agree once in 2**64."""
    prints: Prints = strings.hash().to_numpy()
    prints.flags.writeable = False  # however polars made them, so that one kernel serves
    return prints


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

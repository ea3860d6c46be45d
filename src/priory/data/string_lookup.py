"""Looks strings up among one column's levels."""

from functools import cached_property
from itertools import count, repeat
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from priory.data.enums import Enumerated
from priory.data.typer.notation import Notation
from priory.data.typer.spellings import Spellings
from priory.kernels.arrays import Codes
from priory.kernels.bookkeeping import recode
from priory.kernels.jit import inline, kernel

Prints = NDArray[np.uint64]  # a table of them has a power of two slots, with -1 in a free one

FEW_ROWS = 128  # up to here, Python's own sets and dicts are done before polars has started
MISSING = -2  # the code of a null; that of an unknown string is -1


class Words:
    def __init__(self, strings: pl.Series) -> None:
        self.strings = strings
        self._spellings: dict[Notation, Spellings] = {}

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

    def by_value(self, strings: list[str], notation: Notation) -> list[int]:
        """The codes of strings that may be missing, or words in another spelling."""
        if notation not in self._spellings:
            self._spellings[notation] = Spellings(self.strings.to_list(), notation.marks)
        return list(map(self.codes.get, self._spellings[notation].match(strings), repeat(-1)))

    def find_others(self, strings: pl.Series, notation: Notation, codes: Codes) -> None:
        """Give the strings that `find` left unknown a second chance, in one column of codes."""
        if len(rows := np.flatnonzero(codes == -1)):
            distinct, places = numbered(strings[rows])
            codes[rows] = np.array(self.by_value(distinct, notation))[places]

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


def numbered(strings: pl.Series) -> tuple[list[str], Codes]:
    """The distinct strings, and each cell's place among them: one past them for a null."""
    if len(strings) <= FEW_ROWS:
        cells = strings.to_list()
        distinct = [cell for cell in dict.fromkeys(cells) if cell is not None]
        where = dict(zip([*distinct, None], count()))
        return distinct, np.array([where[cell] for cell in cells], np.int32)
    if (listed := Enumerated.of(strings)) is not None:
        return listed.levels.to_list(), listed.places
    words, places = strings.unique().drop_nulls().cast(pl.String), np.empty((len(strings), 1), "i4")
    Words(words).find(strings, 0, places)
    if strings.null_count():
        places[places == MISSING] = len(words)
    return words.to_list(), places[:, 0]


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

"""Cutting UTF-8 text into words, and numbering the distinct ones.

Words, runs of words and runs of characters are all spans of bytes, so one hash table serves them
all. It compares the bytes themselves: two different terms never share a number.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.kernels.arrays import Bytes, Codes, Floats, Ints
from priory.kernels.jit import inline, kernel

Octets = NDArray[np.uint64]  # bytes, eight at a time

# What a character does: separate words, extend one, stand alone, or cling to the one before.
SPACE, LETTER, SINGLE, MARK = range(4)

_U = np.uint64
_I: Any = np.int64
_ALL_BITS = _U(2**64 - 1)
_GOLDEN = _U(0x9E3779B97F4A7C15)


@inline
def _character(text: Bytes, at: int, stop: int) -> tuple[int, int]:
    """The code point of several bytes that starts at `at`, and where it ends."""
    lead = _I(text[_U(at)])
    width = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    end = min(at + width, stop)
    point = lead & (0x7F >> width)
    for follower in range(at + 1, end):
        point = point << 6 | _I(text[_U(follower)]) & 0x3F
    return point, end


@kernel
def split_words(
    text: Bytes, begins: Ints, ends: Ints, roles: Bytes, starts: Ints, stops: Ints, offsets: Ints
) -> None:
    """Find the words of the documents from `begins` to `ends`; there is at most one a byte."""
    found = 0
    for document in range(len(ends)):
        at, stop = begins[document], ends[document]
        before, last_point = SPACE, -1
        while at < stop:
            start = at
            point = _I(text[_U(at)])
            at += 1
            if point >= 0x80:
                point, at = _character(text, start, stop)
            role = roles[_U(point)] if point < len(roles) else SINGLE
            if role == MARK and before != SPACE:
                stops[_U(found - 1)] = at
                continue
            # Without branches, since the length of a word cannot be foreseen. A space writes past
            # the last word, where the next one will overwrite it.
            starts[_U(found)] = start
            goes_on = (role == LETTER) & (before == LETTER) | (point == last_point) & (point < 0x80)
            found += (role != SPACE) & (not goes_on)
            stops[_U(found - (role != SPACE))] = at
            before, last_point = role, point
        offsets[document + 1] = found


@inline
def _load(text: Octets, at: int, stop: int) -> np.uint64:
    """Up to eight bytes from any position; the text ends in spare octets."""
    octet, shift = _U(at) >> _U(3), (_U(at) & _U(7)) << _U(3)
    value = text[octet] >> shift | text[octet + _U(1)] << _U(1) << (_U(63) - shift)
    unused = _U(4 * max(8 - (stop - at), 0))
    return value & _ALL_BITS >> unused >> unused  # type: ignore[no-any-return]


@kernel
def number_spans(
    text: Octets,
    starts: Ints,
    stops: Ints,
    key_text: Octets,
    keys: Ints,
    slots: Codes,
    salt: int,
    grow: bool,
    numbers: Codes,
) -> int:
    """Look each span up among the keys, or get -1. With `grow`, the first of its kind is a new key.

    A key is its first eight bytes, its size and its start in `key_text`. `slots` holds a key's
    number plus one, or 0; its length is a power of two, above the number of keys.
    """
    mask = _U(len(slots) - 1)
    n_keys = 0
    for span in range(len(starts)):
        start, stop = starts[span], stops[span]
        head = _load(text, start, stop)
        mixed = (head ^ _U(salt)) * _GOLDEN
        for at in range(start + 8, stop, 8):
            mixed = (mixed ^ mixed >> _U(29) ^ _load(text, at, stop)) * _GOLDEN
        slot = (mixed ^ mixed >> _U(32)) * _GOLDEN >> _U(32) & mask
        while slots[slot]:
            key = _U(slots[slot] - 1)
            if _U(keys[key, 0]) == head and keys[key, 1] == stop - start:
                at, gap = start + 8, keys[key, 2] - start
                while at < stop and _load(text, at, stop) == _load(key_text, at + gap, stop + gap):
                    at += 8
                if at >= stop:
                    break
            slot = slot + _U(1) & mask
        if grow and not slots[slot]:
            keys[n_keys, 0], keys[n_keys, 1], keys[n_keys, 2] = _I(head), stop - start, start
            n_keys += 1
            slots[slot] = n_keys
        numbers[span] = slots[slot] - 1
    return n_keys


@kernel
def copy_spans(text: Bytes, starts: Ints, stops: Ints, targets: Ints, out: Bytes) -> None:
    for span in range(len(starts)):
        start, target = starts[span], targets[span]
        for step in range(stops[span] - start):
            out[_U(target + step)] = text[_U(start + step)]


@kernel
def count_terms(
    terms: Codes, offsets: Ints, places: Codes, starts: Ints, distinct: Codes, counts: Floats
) -> None:
    """Turn each row's run of terms into its distinct terms and their counts; -1 is skipped.

    `distinct` and `counts` are filled from position 1; what is skipped goes to 0, without a branch.
    `places` is a hash table of where a term was last counted. It comes as zeros, and its length is
    a power of two, above the number of distinct terms in any row.
    """
    used, mask = 0, len(places) - 1
    for row in range(len(offsets) - 1):
        first = used
        for at in range(offsets[row], offsets[row + 1]):
            term = terms[_U(at)]
            slot = term & mask
            place = places[_U(slot)]
            while (place > first) & (distinct[_U(place)] != term) & (term >= 0):
                slot = slot + (term >> 4 | 1) & mask
                place = places[_U(slot)]
            new = (place <= first) & (term >= 0)
            used += new
            place = used if new else place
            places[_U(slot)] = place
            place &= ~(term >> 31)
            distinct[_U(place)] = term
            counts[_U(place)] += 1.0
        starts[row + 1] = used

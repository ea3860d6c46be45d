"""One pass over strict CSV that finds the cells and reads the plain numbers among them."""

from typing import Any

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from priory.kernels.arrays import Bytes, Floats, Ints
from priory.kernels.jit import inline, kernel

SKIP, SPAN = 0, 1  # a column's role; any other is the decimal mark of a column of numbers

_U = np.uint64
_ONES, _HIGHS = _U(0x0101010101010101), _U(0x8080808080808080)
_LF, _CR, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _E = b'\n\r "+-0e'
_POWERS = np.array([float(10**power) for power in range(23)])  # all that a float holds exactly


@intrinsic  # type: ignore[untyped-decorator]
def _fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with a single rounding."""
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda context, builder, signature, values: builder.fma(*values)


@inline
def _cell_end(octets: NDArray[np.uint64], at: int, separator: int) -> int:
    """The first separator or line end from `at` on, found eight bytes at a time."""
    while True:
        marks, ends = octets[_U(at)] ^ _ONES * _U(separator), octets[_U(at)] ^ _ONES * _U(_LF)
        found = ((marks - _ONES) & ~marks | (ends - _ONES) & ~ends) & _HIGHS
        if found:
            return at + np.int64(trailing_zeros(found) >> _U(3))  # type: ignore[no-any-return]
        at += 8


@inline
def _number(text: Bytes, at: int, stop: int, point: int) -> float:
    """Digits with a sign, a point and an exponent, or NaN for any other cell."""
    at += text[_U(at)] == _SPACE
    negative = text[_U(at)] == _MINUS
    at += negative
    digits, first, power = 0, at, 0
    while at < stop and _U(text[_U(at)] - _ZERO) < _U(10) and digits < 10**17:
        digits, at = 10 * digits + (text[_U(at)] - _ZERO), at + 1
    if at == first:
        return np.nan
    if at < stop and text[_U(at)] == point:
        at += 1
        while at < stop and _U(text[_U(at)] - _ZERO) < _U(10) and digits < 10**17:
            digits, at, power = 10 * digits + (text[_U(at)] - _ZERO), at + 1, power - 1
    if at < stop:
        tens, ones = text[_U(stop - 2)] - _ZERO, text[_U(stop - 1)] - _ZERO
        if stop - at != 4 or text[_U(at)] | 32 != _E or _U(tens) > _U(9) or _U(ones) > _U(9):
            return np.nan
        if text[_U(at + 1)] != _MINUS and text[_U(at + 1)] != _PLUS:
            return np.nan
        power += (10 * tens + ones) * (1 if text[_U(at + 1)] == _PLUS else -1)
    if power < -22 or power > 0:
        return np.nan
    high, scale = float(digits), _POWERS[_U(-power)]
    value = high / scale
    if digits > 2**53:  # `high` is rounded, so add what the quotient lacks
        value += (_fma(-value, scale, high) + float(digits - int(high))) / scale
    return -value if negative else value  # type: ignore[no-any-return]


@kernel
def scan_records(
    text: Bytes,
    octets: NDArray[np.uint64],
    size: int,
    separator: int,
    roles: Bytes,
    row_starts: Ints,
    numbers: Floats,
    starts: Ints,
    stops: Ints,
    counts: Ints,
) -> int:
    """The number of records, or -1 if one may be blank or has too few or too many cells.

    `text[size - 1]` is a line end, and `octets[k]` holds the eight bytes from `text[k]`.
    `numbers`, `starts` and `stops` are (columns, at least the records). A cell that is no plain
    number gets a span; a column of numbers gets NaN there, and -inf where the cell is empty.
    `counts` is (columns, 2): cells with spans, and those that need unquoting or hold line ends.
    """
    at, row, last = 0, 0, len(roles) - 1
    while at < size:
        if row == numbers.shape[1]:
            return -1
        row_starts[_U(row)] = seen = at
        while not _SPACE < text[_U(seen)] < 127 or text[_U(seen)] in (separator, _QUOTE):
            if text[_U(seen)] == _LF:
                return -1
            seen += 1
        for column in range(last + 1):
            start, awkward = at, False
            if text[_U(at)] == _QUOTE:
                start = at = at + 1
                while at < size - 1 and (text[_U(at)] != _QUOTE or text[_U(at + 1)] == _QUOTE):
                    awkward |= text[_U(at)] == _QUOTE or text[_U(at)] == _LF
                    at += 2 if text[_U(at)] == _QUOTE else 1
                stop, at = at, _cell_end(octets, at, separator)
            else:
                stop = at = _cell_end(octets, at, separator)
                if column == last and stop > start and text[_U(stop - 1)] == _CR:
                    stop -= 1
            if (text[_U(at)] == _LF) != (column == last):
                return -1
            at += 1
            role, slot = roles[_U(column)], (_U(column), _U(row))
            if role == SKIP:
                continue
            if role != SPAN:
                value = _number(text, start, stop, role) if start < stop else -np.inf
                numbers[slot] = value
                if value == value:
                    continue
            starts[slot], stops[slot] = start, stop
            counts[_U(column), 0] += 1
            counts[_U(column), 1] += awkward
        row += 1
    row_starts[_U(row)] = size
    return row

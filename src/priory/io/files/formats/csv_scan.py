"""Finds the cells of strict CSV and reads the plain numbers among them.

Cells are found 64 bytes at a time, as in Langdale and Lemire's simdjson. Every text has `PADDING`
bytes to spare after its `size`, so that a load may run past the last cell.
"""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from priory.kernels.arrays import Bytes, Floats, Ints
from priory.kernels.jit import inline, kernel

PADDING = 72
SPAN = 0  # the role of a column of words; that of a column of numbers is its decimal mark

_U = np.uint64
_ONES, _ZEROS = _U(0x0101010101010101), _U(0x3030303030303030)
_HIGH_BITS, _HIGH_HALVES = _U(0x8080808080808080), _U(0xF0F0F0F0F0F0F0F0)
_LF, _CR, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _E = b'\n\r "+-0e'
_POWERS = np.array([float(10**power) for power in range(23)])  # all that a float holds exactly


def _load(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, values[0]).data
    place = builder.bitcast(builder.gep(start, [values[1]]), kind.as_pointer())
    return builder.load(place, align=1)


@intrinsic  # type: ignore[untyped-decorator]
def _eight(_: Any, text: Any, at: Any) -> Any:
    """The eight bytes from `at`, the first in the lowest place."""
    return types.uint64(text, types.int64), partial(_load, kind=ir.IntType(64))


@intrinsic  # type: ignore[untyped-decorator]
def _matches(_: Any, text: Any, at: Any, byte: Any) -> Any:
    """A bit for each of the 64 bytes from `at` that equals `byte`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, lanes = ir.VectorType(ir.IntType(8), 64), ir.VectorType(ir.IntType(32), 64)
        first = builder.insert_element(vector(None), values[2], ir.IntType(32)(0))
        wanted = builder.shuffle_vector(first, first, lanes([0] * 64))
        found = _load(context, builder, signature, values, vector)
        return builder.bitcast(builder.icmp_unsigned("==", found, wanted), ir.IntType(64))

    return types.uint64(text, types.int64, types.uint8), generate


@intrinsic  # type: ignore[untyped-decorator]
def _fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with a single rounding."""
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda context, builder, signature, values: builder.fma(*values)


@intrinsic  # type: ignore[untyped-decorator]
def _count(_: Any, bits: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.uint64), lambda context, builder, _, values: builder.ctpop(*values)


@intrinsic  # type: ignore[untyped-decorator]
def _leading_zeros(_: Any, bits: Any) -> Any:
    signature, zero_is_undefined = types.int64(types.uint64), ir.IntType(1)(0)
    return signature, lambda context, builder, _, values: builder.ctlz(*values, zero_is_undefined)


@intrinsic  # type: ignore[untyped-decorator]
def _trailing_zeros(_: Any, bits: Any) -> Any:
    signature, zero_is_undefined = types.int64(types.uint64), ir.IntType(1)(0)
    return signature, lambda context, builder, _, values: builder.cttz(*values, zero_is_undefined)


def padded(records: bytes) -> Bytes:
    """The text as kernels take it; they also view it as words of eight bytes."""
    text = np.empty((len(records) + PADDING + 7) // 8 * 8, np.uint8)
    text[: len(records)], text[len(records) :] = np.frombuffer(records, np.uint8), 0
    return text


@inline
def _enclosed(quotes: np.uint64, before: np.uint64) -> np.uint64:
    """A running parity: set from a quote up to its partner. `before` is the last window's."""
    if quotes:
        for step in range(6):
            quotes ^= quotes << _U(1 << step)
    return quotes ^ (_U(0) - (before >> _U(63)))


@inline
def _up_to_first(bits: np.uint64) -> np.uint64:
    return bits ^ (bits - _U(1))


@kernel
def strict_records(text: Bytes, start: int, size: int, separator: int) -> tuple[int, int]:
    """The end and the number of the whole records from `start` whose quotes all enclose cells."""
    end, n_records, enclosed, may_open = start, 0, _U(0), _U(1)
    for at in range(start, size, 64):
        quotes, line_ends = _matches(text, at, _QUOTE), _matches(text, at, _LF)
        edges = quotes | line_ends | _matches(text, at, separator)
        enclosed, loose = _enclosed(quotes, enclosed), _U(0)
        if quotes:
            may_close = _matches(text, at + 1, _CR) & _matches(text, at + 2, _LF)
            may_close |= edges >> _U(1) | _U(text[at + 64] in (_QUOTE, _LF, separator)) << _U(63)
            loose = quotes & (enclosed & ~(edges << _U(1) | may_open) | ~enclosed & ~may_close)
        line_ends &= ~enclosed & _up_to_first(loose)
        n_records += _count(line_ends)
        end = at + 64 - _leading_zeros(line_ends) if line_ends else end
        if loose:
            break
        may_open = edges >> _U(63)
    return end, n_records


@inline
def _short_number(word: np.uint64, size: np.uint64, point: int) -> float:
    """Up to eight digits and a point, without a branch or a table, so that it vectorizes."""
    bits = (size << _U(3)) - _U(1) & _U(63)
    word = word << _U(63) - bits | _ZEROS >> bits >> _U(1)
    marked = word ^ _ONES * _U(point)
    found = ((marked - _ONES) & ~marked & _HIGH_BITS) >> _U(7)
    found &= _U(0) - found
    before, after = found - _U(1), ~((found << _U(8)) - _U(1))
    word = (word & before) << _U(8) | word & after | _U(_ZERO) if found else word
    places = found * _U(0x0706050403020100) >> _U(56)
    digits = word & _HIGH_HALVES | ((word + _U(6) * _ONES) & _HIGH_HALVES) >> _U(4)
    is_plain = (digits == _U(0x33) * _ONES) & (size <= _U(8)) & (size > _U(found != 0))
    word = (word & ~_HIGH_HALVES) * _U(10 << 8 | 1) >> _U(8)
    word = (word & _U(0x00FF00FF00FF00FF)) * _U(100 << 16 | 1) >> _U(16)
    word = (word & _U(0x0000FFFF0000FFFF)) * _U(10_000 << 32 | 1) >> _U(32)
    scale = (10.0 if places & _U(1) else 1.0) * (100.0 if places & _U(2) else 1.0)
    scale *= 10_000.0 if places & _U(4) else 1.0
    return float(np.int32(word)) / scale if is_plain else np.nan


@inline
def _long_number(text: Bytes, at: int, stop: int, point: int) -> float:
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
    return value  # type: ignore[no-any-return]


@inline
def _unsigned(text: Bytes, at: int) -> tuple[int, int]:
    """Where a number's digits start, and 1 if it is negative."""
    at += text[_U(at)] == _SPACE
    negative = np.int64(text[_U(at)] == _MINUS)
    return at + negative, negative  # type: ignore[return-value]


@kernel
def _read_numbers(text: Bytes, spans: Ints, point: int, scratch: Ints, numbers: Floats) -> int:
    """Fill `numbers` from (rows, 2) spans. Gives how many are no plain number, and so NaN."""
    n_rows, n_left = _U(len(numbers)), 0
    for row in range(n_rows):
        at, negative = _unsigned(text, spans[row, 0])
        scratch[0, row], scratch[1, row] = _eight(text, at), (spans[row, 1] - at) << 1 | negative
    for row in range(n_rows):
        value = _short_number(_U(scratch[0, row]), _U(scratch[1, row]) >> _U(1), point)
        numbers[row] = -value if scratch[1, row] & 1 else value
        n_left += value != value
    for row in range(n_rows if n_left else _U(0)):
        if numbers[row] != numbers[row]:
            at, negative = _unsigned(text, spans[row, 0])
            numbers[row] = value = _long_number(text, at, spans[row, 1], point) * (1 - 2 * negative)
            n_left -= value == value
    return n_left


@kernel
def _find_cells(
    text: Bytes, separator: int, width: int, columns: Ints, row_starts: Ints, spans: Ints
) -> bool:
    """The (columns, rows, 2) spans of the records from `row_starts[0]`, within their quotes."""
    next_cell = row_starts[0]
    for row in range(len(row_starts) - 1):
        at = next_cell
        while not _SPACE < text[_U(at)] < 127 or text[_U(at)] in (separator, _QUOTE):
            if text[_U(at)] == _LF:
                return False
            at += 1
        at, column, slot, enclosed, line_end = next_cell - 64, 0, 0, _U(0), _U(0)
        while not line_end:
            at += 64
            enclosed = _enclosed(_matches(text, at, _QUOTE), enclosed)
            line_end = _matches(text, at, _LF) & ~enclosed
            ends = (_matches(text, at, separator) & ~enclosed | line_end) & _up_to_first(line_end)
            if column + _count(ends) > width:
                return False
            if ends and column + _count(ends) <= columns[_U(slot)]:  # none of these is wanted
                column += _count(ends)
                next_cell = at + 64 - _leading_zeros(ends)
                continue
            while ends:
                start, stop = next_cell, at + _trailing_zeros(ends)
                next_cell, column, ends = stop + 1, column + 1, ends & (ends - _U(1))
                if column <= columns[_U(slot)]:
                    continue
                if column == width and stop > start and text[_U(stop - 1)] == _CR:
                    stop -= 1
                if text[_U(start)] == _QUOTE:
                    start, stop = start + 1, stop - 1
                spans[_U(slot), _U(row), 0], spans[_U(slot), _U(row), 1] = start, stop
                slot += 1
        if column != width:
            return False
        row_starts[row + 1] = next_cell
    return True


@kernel
def read_cells(
    text: Bytes,
    separator: int,
    width: int,
    columns: Ints,
    roles: Bytes,
    tile: Ints,
    scratch: Ints,
    row_starts: Ints,
    numbers: Floats,
    starts: Ints,
    stops: Ints,
    others: Ints,
) -> bool:
    """Read what `strict_records` counted. False if a record may be blank or is not `width` wide.

    `columns` ascend, and end with one past them all. `numbers`, `starts` and `stops` are (columns,
    records). A cell that is no plain number gets a span. A column of numbers gets NaN there, and
    counts it in `others`. Records go through `tile`, (columns, a few, 2), and `scratch`, (2, as
    many), so that each column is read and written in runs.
    """
    row_starts[0], n_rows, step = 0, numbers.shape[1], tile.shape[1]
    for first in range(0, n_rows, step):
        last = min(first + step, n_rows)
        if not _find_cells(text, separator, width, columns, row_starts[first : last + 1], tile):
            return False
        for slot in range(len(roles)):
            n_others, spans = last - first, tile[slot]
            if roles[slot] != SPAN:
                n_others = _read_numbers(
                    text, spans, roles[slot], scratch, numbers[slot][first:last]
                )
            others[slot] += n_others
            for row in range(_U(last - first if n_others else 0)):
                starts[slot, _U(first) + row] = spans[row, 0]
                stops[slot, _U(first) + row] = spans[row, 1]
    return True

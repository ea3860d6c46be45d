"""Sixteen single-precision numbers as one value, for kernels that work on many classes at once.

A loop over a few classes spends more on starting and ending than on its sums. Lanes stay in
registers and take `+ - * /`, with each other or with numbers; LLVM maps them to whatever vectors
the processor has. They extend numba as its own types do, so an edit here needs its cache cleared.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from priory.kernels.arrays import Singles
from priory.kernels.jit import Function

LANES = 16
Lanes = Any

_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


def whole_lanes(n_columns: int) -> int:
    return -(-n_columns // LANES) * LANES


def aligned(n_rows: int, n_columns: int = LANES) -> Singles:
    """Zeros in whole lanes, each set of which fills one cache line."""
    size = n_rows * whole_lanes(n_columns)
    room = np.zeros(size + LANES, np.float32)
    skip = -room.ctypes.data // room.itemsize % LANES
    return room[skip : skip + size].reshape(n_rows, whole_lanes(n_columns))


def padded(table: Any) -> Singles:
    """A copy in whole lanes, with zeros in the spare ones."""
    out = aligned(*table.shape)
    out[:, : table.shape[1]] = table
    return out


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_TYPE = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


_TABLE = types.float32[:, ::1]


def _vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Lanes as they are; a number in every lane."""
    if kind == _TYPE:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _on_lanes(generate: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return generate(builder, *map(partial(_vector, context, builder), values, signature.args))

    return lower


def _binary(generate: Callable[[Any, Any, Any], Any]) -> Callable[[Function], Function]:
    """Kernels compile `generate` in place of the decorated function, which says what it does."""

    def define(function: Function) -> Function:
        type_callable(function)(lambda _: lambda a, b: _TYPE if _TYPE in (a, b) else None)
        for kinds in ((_TYPE, _TYPE), (_TYPE, types.Number), (types.Number, _TYPE)):
            lower_builtin(function, *kinds)(_on_lanes(generate))
        return function

    return define


def _unary(generate: Callable[..., Any], result: Any = _TYPE) -> Callable[[Function], Function]:
    def define(function: Function) -> Function:
        type_callable(function)(lambda _: lambda a: result)
        lower_builtin(function, types.Any)(_on_lanes(generate))
        return function

    return define


_binary(ir.IRBuilder.fadd)(operator.add)
_binary(ir.IRBuilder.fsub)(operator.sub)
_binary(ir.IRBuilder.fmul)(operator.mul)
_binary(ir.IRBuilder.fdiv)(operator.truediv)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_binary(_larger)
def larger(a: Lanes, b: Lanes) -> Lanes:
    return np.maximum(a, b, dtype=np.float32)


@_binary(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _FLOATS))
def above(a: Lanes, b: Lanes) -> Lanes:
    """1 where `a > b`, and 0 elsewhere."""
    return np.greater(a, b).astype(np.float32)


@_unary(lambda builder, a: a)
def filled(number: float) -> Lanes:
    return np.full(LANES, number, np.float32)


def _across(combine: Callable[[Any, Any, Any], Any], builder: Any, lanes: Any) -> Any:
    for step in (8, 4, 2, 1):
        swapped = builder.shuffle_vector(lanes, lanes, _INTS([i ^ step for i in range(LANES)]))
        lanes = combine(builder, lanes, swapped)
    return builder.extract_element(lanes, ir.IntType(32)(0))


@_unary(partial(_across, ir.IRBuilder.fadd), types.float32)
def total(lanes: Lanes) -> float:
    return float(lanes.sum())


@_unary(partial(_across, _larger), types.float32)
def largest(lanes: Lanes) -> float:
    return float(lanes.max())


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    result = _FLOATS([coefficients[0]] * LANES)
    for coefficient in coefficients[1:]:
        result = builder.fadd(builder.fmul(result, x), _FLOATS([coefficient] * LANES))
    return result


def _log(builder: Any, x: Any) -> Any:
    """A float's bits, read as an integer, rise by 2**23 with each doubling, linearly between."""
    bits = builder.sub(builder.bitcast(x, _INTS), _INTS([127 << 23] * LANES))
    fraction = builder.sitofp(builder.and_(bits, _INTS([2**23 - 1] * LANES)), _FLOATS)
    bow = _polynomial(builder, fraction, [0.1100 / 2**69, -0.4033 / 2**46, 0.2933 / 2**23])
    line = builder.fmul(builder.sitofp(bits, _FLOATS), _FLOATS([np.log(2) / 2**23] * LANES))
    return builder.fadd(line, builder.fmul(bow, fraction))


@_unary(_log)
def log(lanes: Lanes) -> Lanes:
    """Of positive numbers, to within 0.001, and exact at 1."""
    return np.log(lanes)


def _exp(builder: Any, x: Any) -> Any:
    """The same line backward; the bow is taken out through the fraction."""
    x = _larger(builder, x, _FLOATS([-60.0] * LANES))
    line = _polynomial(builder, x, [2**23 / np.log(2), 127.0 * 2**23])
    bits = builder.fptosi(line, _INTS)
    fraction = builder.and_(bits, _INTS([2**23 - 1] * LANES))
    power = builder.bitcast(builder.sub(bits, fraction), _FLOATS)
    rise = [0.0780 / 2**69, 0.2262 / 2**46, 0.6958 / 2**23, 1.0]
    return builder.fmul(power, _polynomial(builder, builder.sitofp(fraction, _FLOATS), rise))


@_unary(_exp)
def exp(lanes: Lanes) -> Lanes:
    """Of numbers up to 0, to within 0.02%. Those below -60 count as -60."""
    return np.exp(np.maximum(lanes, -60))


def load(table: Singles, row: Any, lane: int) -> Lanes:
    """The lanes of a row, from this column on."""
    return table[row, lane : lane + LANES].copy()


def store(table: Singles, row: Any, lane: int, lanes: Lanes) -> None:
    table[row, lane : lane + LANES] = lanes


def _place(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The address is found from the last lane, so that a bounds check covers them all."""
    row, lane = (context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2))
    table = context.make_array(_TABLE)(context, builder, values[0])
    last, checked = builder.add(lane, lane.type(LANES - 1)), context.enable_boundscheck
    end = cgutils.get_item_pointer(context, builder, _TABLE, table, [row, last], False, checked)
    return builder.bitcast(builder.gep(end, [lane.type(1 - LANES)]), _FLOATS.as_pointer())


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_place(context, builder, signature, values), align=4)


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[3], _place(context, builder, signature, values), align=4)
    return context.get_dummy_value()


type_callable(load)(lambda _: lambda table, row, lane: _TYPE if table == _TABLE else None)
type_callable(store)(lambda _: lambda table, row, lane, x: types.none if table == _TABLE else None)
lower_builtin(load, types.Array, types.Integer, types.Integer)(_load)
lower_builtin(store, types.Array, types.Integer, types.Integer, _TYPE)(_store)

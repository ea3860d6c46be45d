"""SIMD vectors of single-precision numbers, as values in kernels.

Numba turns off the pass that would merge scalar operations, and writes an array back after each
addition. Vectors stay in registers and take `+ - * /`, with each other or with numbers; LLVM maps
them to whatever the processor has. `accessors` gives any width; the other functions take `LANES`.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from priory.kernels.arrays import Singles
from priory.kernels.jit import Function, inline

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


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__(f"Vector{width}")
        self.width = width


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.width))


_TYPE = _VectorType(LANES)


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _VectorType)), None)


def _broadcast(builder: Any, width: int, value: Any, kind: Any) -> Any:
    """A vector as it is; a number in every lane."""
    if isinstance(kind, _VectorType):
        return value
    from_integer = builder.sitofp if getattr(kind, "signed", False) else builder.uitofp
    convert = builder.fptrunc if isinstance(kind, types.Float) else from_integer
    empty = ir.VectorType(ir.FloatType(), width)(None)
    first = builder.insert_element(empty, convert(value, ir.FloatType()), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), width)(None))


def _on_lanes(generate: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        width = _vector_among(*signature.args, _TYPE).width
        return generate(builder, *map(partial(_broadcast, builder, width), values, signature.args))

    return lower


def _binary(generate: Callable[[Any, Any, Any], Any]) -> Callable[[Function], Function]:
    """Kernels compile `generate` in place of the decorated function, which says what it does."""

    def define(function: Function) -> Function:
        type_callable(function)(lambda _: lambda a, b: _vector_among(a, b))
        for kinds in ((_VectorType,) * 2, (_VectorType, types.Number), (types.Number, _VectorType)):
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


def accessors(width: int, whole_rows: bool = False) -> tuple[Callable[..., Lanes], ...]:
    """`load(table, row, column)` and `store(table, row, column, vector)` for vectors of a width.

    `whole_rows` promises that the tables are just that wide, which saves a multiplication.
    """

    def load(table: Singles, row: Any, column: int) -> Lanes:
        return table[row, column : column + width].copy()

    def store(table: Singles, row: Any, column: int, vector: Lanes) -> None:
        table[row, column : column + width] = vector

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        table = cgutils.create_struct_proxy(signature.args[0])(context, builder, values[0])
        stride = builder.extract_value(table.shape, 1)
        row, column = (
            (builder.sext if kind.signed else builder.zext)(value, stride.type)
            for kind, value in zip(signature.args[1:3], values[1:3], strict=True)
        )
        cell = builder.add(builder.mul(row, stride.type(width) if whole_rows else stride), column)
        pointer = ir.VectorType(ir.FloatType(), width).as_pointer()
        address = builder.bitcast(builder.gep(table.data, [cell]), pointer)
        if len(values) == 3:
            return builder.load(address, align=4)
        builder.store(values[3], address, align=4)
        return None

    kind, matrix = _VectorType(width), types.float32[:, ::1]
    type_callable(load)(lambda _: lambda t, row, column: kind if t == matrix else None)
    type_callable(store)(lambda _: lambda t, row, column, v: types.none if t == matrix else None)
    lower_builtin(load, matrix, types.Integer, types.Integer)(lower)
    lower_builtin(store, matrix, types.Integer, types.Integer, kind)(lower)
    if not config.BOUNDSCHECK:
        return load, store

    def checked_load(table: Singles, row: Any, column: int) -> Lanes:
        table[np.uint64(row), np.uint64(column + width - 1)]
        return load(table, row, column)

    def checked_store(table: Singles, row: Any, column: int, vector: Lanes) -> None:
        table[np.uint64(row), np.uint64(column + width - 1)]
        store(table, row, column, vector)

    return inline(checked_load), inline(checked_store)


load, store = accessors(LANES)

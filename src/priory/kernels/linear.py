"""Sums and products of rows of amounts."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from priory.kernels.arrays import Codes, Floats, Ints
from priory.kernels.jit import kernel

_AHEAD = 24  # entries; about as many cache misses as a core keeps in flight


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(context: Any, table: Any, cell: Any) -> Any:
    """Ask for the cache line of a table's cell. It is only a hint, so any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = cgutils.create_struct_proxy(signature.args[0])(context, builder, arguments[0]).data
        address, word = builder.gep(data, [arguments[1]]), ir.IntType(32)
        hint = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], hint)
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.void(table, types.int64), emit


if config.DISABLE_JIT:
    _prefetch = lambda table, cell: None  # noqa: E731


@kernel
def sum_dense_by_class(amounts: NDArray[Any], index: Codes, weight: Floats, sums: Floats) -> None:
    """Add each labeled row to its class in the (classes, features) sums."""
    for i in range(len(index)):
        if index[i] >= 0:
            k, w = np.uint32(index[i]), weight[i]
            for j in range(amounts.shape[1]):
                sums[k, j] += w * amounts[i, j]


@kernel
def sum_by_class(
    starts: Ints, indices: Codes, values: Floats, index: Codes, weight: Floats, sums: Floats
) -> None:
    """Add each labeled row to its class in the (features, classes) sums."""
    for i in range(len(index)):
        if i + 1 < len(index):
            for entry in range(np.uint64(starts[i + 1]), np.uint64(starts[i + 2])):
                _prefetch(sums, indices[entry] * sums.shape[1] + index[i + 1])
        if index[i] >= 0:
            k, w = np.uint32(index[i]), weight[i]
            for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                sums[np.uint32(indices[entry]), k] += w * values[entry]


@kernel
def sum_by_responsibility(
    starts: Ints, indices: Codes, values: Floats, responsibilities: Floats, sums: Floats
) -> None:
    """Add each row to every class in the (features, classes) sums, by its share."""
    for i in range(responsibilities.shape[0]):
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            feature, value = np.uint32(indices[entry]), values[entry]
            for k in range(responsibilities.shape[1]):
                sums[feature, k] += value * responsibilities[i, k]


@kernel
def times_dense(starts: Ints, indices: Codes, values: Floats, weights: Floats, out: Floats) -> None:
    """Add the rows times the (features, classes) weights."""
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    ahead, n_classes = np.uint64(_AHEAD), out.shape[1]
    for i in range(out.shape[0]):
        entry, stop = np.uint64(starts[i]), np.uint64(starts[i + 1])
        while entry + four <= stop:  # four for each load and store of the sums
            for later in range(entry + ahead, min(entry + ahead + four, np.uint64(len(indices)))):
                first = indices[later] * n_classes
                _prefetch(weights, first)
                _prefetch(weights, first + min(n_classes // 2, 8))
                _prefetch(weights, first + min(n_classes - 1, 19))
            a, b = np.uint32(indices[entry]), np.uint32(indices[entry + one])
            c, d = np.uint32(indices[entry + two]), np.uint32(indices[entry + three])
            u, v = values[entry], values[entry + one]
            w, x = values[entry + two], values[entry + three]
            for k in range(out.shape[1]):
                out[i, k] += (
                    u * weights[a, k] + v * weights[b, k] + w * weights[c, k] + x * weights[d, k]
                )
            entry += four
        for rest in range(entry, stop):
            a, u = np.uint32(indices[rest]), values[rest]
            for k in range(out.shape[1]):
                out[i, k] += u * weights[a, k]


@kernel
def times_narrow(
    starts: Ints, indices: Codes, values: Floats, weights: Floats, out: Floats
) -> None:
    """`times_dense` for up to four classes, with their sums in registers. The last may repeat."""
    last = out.shape[1] - 1
    b, c, d = np.uint64(min(1, last)), np.uint64(min(2, last)), np.uint64(last)
    for i in range(out.shape[0]):
        sum_a, sum_b, sum_c, sum_d = out[i, 0], out[i, b], out[i, c], out[i, d]
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            feature, value = np.uint32(indices[entry]), values[entry]
            sum_a += value * weights[feature, 0]
            sum_b += value * weights[feature, b]
            sum_c += value * weights[feature, c]
            sum_d += value * weights[feature, d]
        out[i, d], out[i, c], out[i, b], out[i, 0] = sum_d, sum_c, sum_b, sum_a


@kernel
def times_sparse(
    starts: Ints,
    indices: Codes,
    values: Floats,
    weight_starts: Ints,
    weight_classes: Codes,
    weights: Floats,
    out: Floats,
) -> None:
    """Add the rows times sparse (features, classes) weights."""
    for i in range(out.shape[0]):
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            feature, value = indices[entry], values[entry]
            first, stop = np.uint64(weight_starts[feature]), np.uint64(weight_starts[feature + 1])
            for cell in range(first, stop):
                out[i, np.uint32(weight_classes[cell])] += value * weights[cell]


@kernel
def look_up_sparse(
    starts: Ints, classes: Codes, weights: Floats, features: Codes, wanted: Codes, out: Floats
) -> None:
    """The sparse (features, classes) weight at each pair of a feature and a wanted class."""
    for pair in range(len(out)):
        found = 0.0
        for cell in range(np.uint64(starts[features[pair]]), np.uint64(starts[features[pair] + 1])):
            found += weights[cell] if classes[cell] == wanted[pair] else 0.0
        out[pair] = found

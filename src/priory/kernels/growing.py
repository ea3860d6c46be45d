"""Growing one small tree over byte codes, from histograms of residuals."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from priory.kernels.arrays import Bytes, Codes, Flags, Floats, Singles
from priory.kernels.jit import kernel

COLUMN, LOW, WIDTH, CHILD = range(4)
MOST_DEPTH = 7  # so that a byte can number the nodes
LANES = 4  # a row's mass, then three contrasts between classes: one vector addition
_ZERO, _EMPTY, _LEAST_MASS = np.float32(0), np.float32(1e-6), np.float32(0.05)


def _add_lanes(target: Singles, at: Any, source: Singles, row: Any) -> None:
    target[at] += source[row]


@intrinsic  # type: ignore[untyped-decorator]
def _add_vector(context: Any, target: Any, at: Any, source: Any, row: Any) -> Any:
    """Numba turns off the pass that would merge four scalar additions, so this spells it out."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)
        to, of = (
            builder.gep(
                builder.bitcast(
                    context.make_array(signature.args[i])(context, builder, values[i]).data,
                    vector.as_pointer(),
                ),
                [values[i + 1]],
            )
            for i in (0, 2)
        )
        total = builder.fadd(builder.load(to, align=4), builder.load(of, align=4))
        builder.store(total, to, align=4)

    return types.void(target, types.uint64, source, types.uint64), generate


@overload(_add_lanes, inline="always")
def _add_lanes_compiled(target, at, source, row):  # type: ignore[no-untyped-def]
    return lambda target, at, source, row: _add_vector(target, at, source, row)


@kernel
def _best_range(
    counts: Singles,
    first: int,
    n_codes: int,
    ordered: bool,
    sums: tuple[np.float32, np.float32, np.float32, np.float32],
    ridge: np.float32,
    best: np.float32,
    at: float,
) -> tuple[np.float32, int, int]:
    """The worth, lowest and highest code of one column's best range, if it is above `best`.

    `sums` are the node's. With `at` in [0, 1), only the cut at that share of its codes is tried.
    """
    mass, a, b, c = sums
    lowest, highest = 0, n_codes - 1
    while lowest < highest and counts[np.uint64(first + lowest), 0] <= _EMPTY:
        lowest += 1
    while lowest < highest and counts[np.uint64(first + highest), 0] <= _EMPTY:
        highest -= 1
    best_low, best_high = 0, -1
    only = lowest + int(at * (highest - lowest)) if at >= 0 and ordered else -1
    for start in range(2 if ordered and lowest == 0 else 1):
        in_mass = in_a = in_b = in_c = _ZERO
        for code in range(max(start, lowest), 1 + (highest if only < 0 else only)):
            cell = np.uint64(first + code)
            if not ordered:
                in_mass = in_a = in_b = in_c = _ZERO
            in_mass += counts[cell, 0]
            in_a += counts[cell, 1]
            in_b += counts[cell, 2]
            in_c += counts[cell, 3]
            if code < only:
                continue
            inside = in_a * in_a + in_b * in_b + in_c * in_c
            out_a, out_b, out_c = a - in_a, b - in_b, c - in_c
            left, right = in_mass + ridge, mass - in_mass + ridge
            both = inside * right + (out_a * out_a + out_b * out_b + out_c * out_c) * left
            if both > best * left * right and min(in_mass, mass - in_mass) >= _LEAST_MASS:
                best, best_low, best_high = both / (left * right), start, code
    if not ordered:
        best_low = best_high
    elif only < 0 and best_high > 0:
        # The cut goes halfway across the codes that no row has.
        following = best_high + 1
        while following < highest and counts[first + following, 0] <= _EMPTY:
            following += 1
        while best_high > best_low and counts[first + best_high, 0] <= _EMPTY:
            best_high -= 1
        best_high = (best_high + following - 1) // 2 if best_high else 0
    return best, best_low, best_high


@kernel
def _count(
    codes: Bytes,
    starts: Codes,
    rows: Codes,
    begin: np.int64,
    end: np.int64,
    lanes: Singles,
    counts: Singles,
    first: np.int64,
) -> None:
    for cell in range(np.uint64(first), np.uint64(first + starts[-1])):
        for lane in range(LANES):
            counts[cell, lane] = 0
    for i in range(np.uint64(begin), np.uint64(end)):
        row = np.uint64(rows[i])
        for column in range(np.uint64(codes.shape[1])):
            _add_lanes(counts, np.uint64(first + starts[column] + codes[row, column]), lanes, row)


@kernel
def grow(
    codes: Bytes,
    starts: Codes,
    ordered: Flags,
    rows: Codes,
    lanes: Singles,
    max_depth: int,
    ridge: float,
    least_gain: float,
    column_share: float,
    random_cuts: bool,
    dice: Floats,
    counts: Singles,
    stack: Codes,
    nodes: Bytes,
) -> int:
    """Grow one tree depth first on `rows`, which are reordered. Returns the number of nodes.

    `starts` is each column's first cell, `dice` holds uniform numbers, and `counts`
    (max_depth + 1 histograms) and `stack` (max_depth + 1 by 4) are work space.
    """
    n_cells = starts[-1]
    n_nodes, top, throw = 1, np.int64(0), 0
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, len(rows), 0
    _count(codes, starts, rows, top, np.int64(len(rows)), lanes, counts, top)
    while top >= 0:
        node, begin, end, depth = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
        first = top * n_cells
        column, low, high = -1, 0, 0
        if depth < max_depth and end - begin > 1:
            mass = a = b = c = _ZERO
            for cell in range(np.uint64(first), np.uint64(first + starts[1])):
                mass, a = mass + counts[cell, 0], a + counts[cell, 1]
                b, c = b + counts[cell, 2], c + counts[cell, 3]
            sums, damping = (mass, a, b, c), np.float32(ridge)
            best = np.float32((a * a + b * b + c * c) / (mass + ridge) + least_gain)
            for j in range(codes.shape[1]):
                throw = throw + 1 if throw + 1 < len(dice) else 0
                if dice[throw] < column_share:
                    at = dice[throw] / column_share if random_cuts else -1.0
                    size = starts[j + 1] - starts[j]
                    best, lowest, highest = _best_range(
                        counts, first + starts[j], size, ordered[j], sums, damping, best, at
                    )
                    if highest >= 0:
                        column, low, high = j, lowest, highest
        nodes[node, COLUMN], nodes[node, LOW] = max(column, 0), low
        nodes[node, WIDTH], nodes[node, CHILD] = high - low, 0
        if column < 0:
            top -= 1
            continue
        nodes[node, CHILD] = n_nodes
        middle = np.int64(begin)
        for i in range(begin, end):
            row = rows[i]
            rows[i] = rows[middle]
            rows[middle] = row
            middle += np.uint64(codes[np.uint32(row), np.uint64(column)] - low) <= np.uint64(
                high - low
            )
        # The smaller side is counted; the larger is what remains of the parent.
        small = top + 1 if middle - begin <= end - middle else top
        large = 2 * top + 1 - small
        stack[small, 0], stack[small, 1], stack[small, 2] = n_nodes, begin, middle
        stack[large, 0], stack[large, 1], stack[large, 2] = n_nodes + 1, middle, end
        stack[small, 3] = stack[large, 3] = depth + 1
        n_nodes += 2
        top += 1
        if depth + 1 < max_depth:
            begin_at, end_at = np.int64(stack[top, 1]), np.int64(stack[top, 2])
            _count(codes, starts, rows, begin_at, end_at, lanes, counts, first + n_cells)
            for cell in range(np.uint64(first), np.uint64(first + n_cells)):
                for lane in range(LANES):
                    counts[cell, lane] -= counts[cell + np.uint64(n_cells), lane]
    return n_nodes

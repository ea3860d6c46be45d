"""Linear support vector machines over sparse rows, by dual coordinate descent.

Row i is the entries from `starts[i]` to `stops[i]`. A table has a row for each feature. A weight's
freedom is its prior variance, the inverse of its L2 penalty; `squares` is the Gram diagonal.
"""

import numpy as np

from priory.kernels.arrays import Codes, Floats, Ints, Singles
from priory.kernels.jit import inline, kernel
from priory.kernels.simd import LANES, Lanes, above, filled, larger, largest, load, log, store

_U = np.uint64


@inline
def _product(
    start: int, stop: int, features: Codes, values: Floats, table: Singles, lane: int
) -> Lanes:
    """The dot product of a sparse row with one vector of the table's columns."""
    score = filled(0)
    for at in range(_U(start), _U(stop)):
        score = score + load(table, features[at], lane) * values[at]
    return score


@kernel
def multiply(
    starts: Ints, stops: Ints, features: Codes, values: Floats, table: Singles, out: Singles
) -> None:
    """The sparse-dense product `out = rows @ table`."""
    for row in range(len(starts)):
        for lane in range(0, table.shape[1], LANES):
            store(out, row, lane, _product(starts[row], stops[row], features, values, table, lane))


@kernel
def find_freedom(
    starts: Ints,
    stops: Ints,
    features: Codes,
    values: Floats,
    signs: Singles,
    odds: Singles,
    emphasis: Singles,
    spare: Singles,
    freedom: Singles,
    squares: Singles,
) -> None:
    """Prior variances from naive Bayes log-count ratios, after NBSVM (Wang and Manning, 2012).

    Each is a feature's emphasis times the size of its ratio, less the `odds` that all features
    share. `freedom` and `spare` come as zeros, and `spare` is left so.
    """
    for row in range(len(starts)):
        sign = load(signs, row, 0)
        plus, minus = above(sign, 0), above(0, sign)
        for at in range(_U(starts[row]), _U(stops[row])):
            store(freedom, features[at], 0, load(freedom, features[at], 0) + minus)
        for at in range(_U(starts[row]), _U(stops[row] if largest(plus) else 0)):
            store(spare, features[at], 0, load(spare, features[at], 0) + plus)
    for feature in range(len(emphasis)):
        plus, minus = load(spare, feature, 0), load(freedom, feature, 0)
        ratio = log((plus + 1) / (minus + 1)) - load(odds, 0, 0)
        store(freedom, feature, 0, larger(ratio, 0 - ratio) * emphasis[feature])
        store(spare, feature, 0, filled(0))
    for row in range(len(starts)):
        square = filled(0)
        for at in range(_U(starts[row]), _U(stops[row])):
            square = square + load(freedom, features[at], 0) * (values[at] * values[at])
        store(squares, row, 0, square)


@kernel
def binary_dual_step(
    starts: Ints,
    stops: Ints,
    features: Codes,
    values: Floats,
    order: Ints,
    signs: Singles,
    slacks: Singles,
    squares: Singles,
    freedom: Singles,
    duals: Singles,
    table: Singles,
) -> None:
    """One-vs-rest dual steps on the squared hinge (Hsieh and others, 2008), a machine a lane.

    A row's sign is 1 or -1, or 0 for a machine that must not see it.
    """
    for row in order:
        score = _product(starts[row], stops[row], features, values, table, 0)
        sign, slack, dual = load(signs, row, 0), load(slacks, row, 0), load(duals, row, 0)
        shortfall = 1 - sign * score - slack * dual
        step = sign * larger(shortfall / (load(squares, row, 0) + slack), 0 - dual)
        store(duals, row, 0, dual + sign * step)
        for at in range(_U(starts[row]), _U(stops[row] if largest(step * step) else 0)):
            move = load(freedom, features[at], 0) * (step * values[at])
            store(table, features[at], 0, load(table, features[at], 0) + move)


@kernel
def sum_squares(
    starts: Ints, stops: Ints, features: Codes, values: Floats, freedom: Singles, squares: Floats
) -> None:
    """The diagonal of the Gram matrix, with each feature weighted by its freedom."""
    for row in range(len(starts)):
        for at in range(_U(starts[row]), _U(stops[row])):
            squares[row] += values[at] * values[at] * freedom[_U(features[at])]


@kernel
def multiclass_dual_step(
    starts: Ints,
    stops: Ints,
    features: Codes,
    values: Floats,
    index: Codes,
    slacks: Floats,
    squares: Floats,
    freedom: Singles,
    order: Ints,
    duals: Singles,
    table: Singles,
    scratch: Singles,
) -> None:
    """Steps on the multi-class squared hinge of Weston and Watkins (1999), with a lane a class.

    A row's duals, one for each rival class, are solved together.
    """
    n_classes, scores = duals.shape[1], scratch[0]
    for row in order:
        start, stop, own, square = starts[row], stops[row], index[row], squares[row]
        for lane in range(0, n_classes, LANES):
            store(scratch, 0, lane, _product(start, stop, features, values, table, lane))
        before = 0.0
        for k in range(n_classes):
            before += duals[row, k]
        needed = 1 - scores[own] + square * before
        for k in range(n_classes):
            scores[k] += needed + square * duals[row, k]  # the shortfall without this row
        scores[own] = -1
        pull, last = 0.0, -1
        for _ in range(n_classes):  # the rivals that fall short only get fewer
            rivals, shortfall = 0, 0.0
            for k in range(n_classes):
                if scores[k] > square * pull:
                    rivals += 1
                    shortfall += scores[k]
            if rivals == last:
                break
            pull, last = shortfall / (slacks[row] + (rivals + 1) * square), rivals
        for k in range(n_classes):
            dual = np.float32(max(scores[k] - square * pull, 0) / (square + slacks[row]))
            scores[k], duals[row, k] = duals[row, k] - dual, dual
        scores[own] = pull - before
        for lane in range(0, n_classes, LANES):
            step = load(scratch, 0, lane)
            for at in range(_U(start), _U(stop if largest(step * step) else 0)):
                move = step * (values[at] * freedom[_U(features[at])])
                store(table, features[at], lane, load(table, features[at], lane) + move)

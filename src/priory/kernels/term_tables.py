"""Fitting (features, classes) tables to sparse rows, in single precision to spare the cache.

Row i is the entries from `starts[i]` to `stops[i]`, so any rows, or any run of features within
them, are chosen without a copy. A table's first row is for the feature `first`.
"""

import numpy as np

from priory.kernels.arrays import Codes, Floats, Ints, Singles
from priory.kernels.jit import inline, kernel

_U, _F = np.uint64, np.float32


@inline
def _add_product(
    start: int, stop: int, features: Codes, values: Floats, first: int, table: Singles, out: Singles
) -> None:
    whole = stop - (stop - start) % 4
    for at in range(start, whole, 4):  # four at a time, so that their cache misses overlap
        a, b = _U(features[_U(at)] - first), _U(features[_U(at + 1)] - first)
        c, d = _U(features[_U(at + 2)] - first), _U(features[_U(at + 3)] - first)
        u, v = _F(values[_U(at)]), _F(values[_U(at + 1)])
        w, x = _F(values[_U(at + 2)]), _F(values[_U(at + 3)])
        for k in range(len(out)):
            out[k] += u * table[a, k] + v * table[b, k] + w * table[c, k] + x * table[d, k]
    for at in range(whole, stop):
        a, u = _U(features[_U(at)] - first), _F(values[_U(at)])
        for k in range(len(out)):
            out[k] += u * table[a, k]


@kernel
def multiply(
    starts: Ints,
    stops: Ints,
    features: Codes,
    values: Floats,
    first: int,
    table: Singles,
    out: Singles,
) -> None:
    for row in range(len(starts)):
        _add_product(starts[row], stops[row], features, values, first, table, out[row])


@kernel
def add_shares(
    starts: Ints,
    stops: Ints,
    features: Codes,
    values: Floats,
    first: int,
    scale: Floats,
    shares: Singles,
    table: Singles,
) -> None:
    """Add each row, times the features' scale, to the few classes in which it has a share."""
    for row in range(len(starts)):
        for k in range(shares.shape[1]):
            share = shares[row, k]
            if share > 0:
                for at in range(_U(starts[row]), _U(stops[row])):
                    feature = _U(features[at] - first)
                    table[feature, k] += share * values[at] * scale[feature]


@inline
def _log(x: np.float32) -> np.float32:
    """The logarithm of x >= 1 to within 1e-5, in a form that vectorizes."""
    bits = _F(x).view(np.int32)
    fraction = np.int32(bits & 0x7FFFFF | 0x3F800000).view(_F)
    z = (fraction - _F(1)) / (fraction + _F(1))
    series = _F(2) + z * z * (_F(2 / 3) + z * z * (_F(2 / 5) + z * z * _F(0.31)))
    return _F(np.int32((bits >> 23) - 127)) * _F(0.6931472) + z * series


@kernel
def leave_out(
    starts: Ints,
    stops: Ints,
    features: Codes,
    values: Floats,
    first: int,
    scale: Floats,
    shares: Singles,
    sizes: Floats,
    table: Singles,
    out: Singles,
) -> None:
    """Score each row by the log of the table that `add_shares` would have made from ones without
    it, in the classes where it has a share. The shares times the rows' sizes add up to 1."""
    for row in range(len(starts)):
        for k in range(shares.shape[1]):
            share = shares[row, k]
            if share > 0:
                rest = 1 - share * sizes[row]
                regain, total = _F(1 / rest if rest > 1e-4 else 0), _F(0)
                for at in range(_U(starts[row]), _U(stops[row])):
                    feature, value = _U(features[at] - first), _F(values[at])
                    others = table[feature, k] - _F(1) - share * value * _F(scale[feature])
                    total += value * _log(_F(1) + max(others, _F(0)) * regain)
                out[row, k] = total


@kernel
def count_information(
    starts: Ints,
    stops: Ints,
    features: Codes,
    index: Codes,
    shares: Floats,
    table: Singles,
    rows: Floats,
    nats: Floats,
) -> None:
    """How far each feature moves the class shares: their divergence among the rows that have it,
    with two rows of smoothing. `table` is all zeros, before and after."""
    for row in range(len(starts)):
        for at in range(_U(starts[row]), _U(stops[row])):
            table[_U(features[at]), _U(index[row])] += 1
            rows[_U(features[at])] += 1
    for feature in range(len(rows)):
        if rows[feature] > 0:
            total = rows[feature] + 2
            nats[feature] = -_log(_F(total / 2))
            for k in range(len(shares)):
                count = table[feature, k]
                if count > 0:
                    gain = _log(_F(1 + count / (2 * shares[k])))
                    nats[feature] += (count + 2 * shares[k]) / total * gain
                    table[feature, k] = 0


@kernel
def widen_margins(
    starts: Ints,
    stops: Ints,
    features: Codes,
    values: Floats,
    index: Codes,
    order: Ints,
    emphasis: Singles,
    squares: Floats,
    slack: Floats,
    duals: Singles,
    table: Singles,
    scores: Singles,
    movers: Ints,
) -> None:
    """Steps of dual coordinate descent on the multi-class squared hinge of Weston and Watkins.

    Each row's duals, one for each rival class, are solved together. A feature's weights are
    penalized by the inverse of its `emphasis`; `squares` are the rows' lengths under it.
    """
    n_classes = len(scores)
    for row in order:
        own, square = index[row], squares[row]
        before = 0.0
        for k in range(n_classes):
            scores[k] = 0
            before += duals[row, k]
        _add_product(starts[row], stops[row], features, values, 0, table, scores)
        needed = 1 - scores[own] + square * before
        for k in range(n_classes):
            scores[k] += needed + square * duals[row, k]  # the shortfall without this row
        scores[own] = -1
        total, last = 0.0, -1
        for _ in range(n_classes):  # the rivals that fall short only get fewer
            rivals, shortfall = 0, 0.0
            for k in range(n_classes):
                if scores[k] > square * total:
                    rivals += 1
                    shortfall += scores[k]
            if rivals == last:
                break
            total, last = shortfall / (slack[row] + (rivals + 1) * square), rivals
        moved = 0
        for k in range(n_classes):
            dual = _F(max(scores[k] - square * total, 0) / (square + slack[row]))
            scores[k] = total - before if k == own else duals[row, k] - dual
            duals[row, k] = dual
            movers[moved] = k
            moved += scores[k] != 0
        for at in range(_U(starts[row]), _U(stops[row] if moved else 0)):
            feature = _U(features[at])
            step = _F(values[at]) * emphasis[feature]
            if 5 * moved < n_classes:
                for mover in range(moved):
                    table[feature, _U(movers[mover])] += step * scores[_U(movers[mover])]
            else:
                for k in range(n_classes):
                    table[feature, k] += step * scores[k]


@kernel
def sum_squares(
    starts: Ints, stops: Ints, features: Codes, values: Floats, emphasis: Singles, out: Floats
) -> None:
    """The squared length of each row, with each feature's square times its emphasis."""
    for row in range(len(starts)):
        total = 0.0
        for at in range(_U(starts[row]), _U(stops[row])):
            total += values[at] ** 2 * emphasis[_U(features[at])]
        out[row] = total

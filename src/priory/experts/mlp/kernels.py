"""Minibatch training of a ReLU multilayer perceptron of fixed width, many steps to a call.

A network this small spends more time in the interpreter than in arithmetic when each step goes
through `backprop`, and holds the lock that the other experts' thread needs.

All parameters are rows of one matrix: a row for each feature and a bias, then for each further
layer a row for each unit and a bias, then a row for each class.
"""

import numpy as np

from priory.kernels.arrays import Bytes, Codes, Singles
from priory.kernels.jit import kernel
from priory.kernels.simd import accessors

WIDTH = 64
_ZERO, _ONE = np.float32(0), np.float32(1)
_NEGLIGIBLE = np.float32(1e-12)  # smaller numbers would turn subnormal, which is slow
_load, _store = accessors(WIDTH, whole_rows=True)  # a row stays in registers: three times faster


@kernel
def _add_product(left: Singles, turned: bool, right: Singles, out: Singles) -> None:
    """`out += left @ right`, or with `left` transposed. Two rows at a time hide the latency."""
    flat, last = left.flat, len(out) - 1
    down, across = (1, left.shape[1]) if turned else (left.shape[1], 1)
    for upper in range(0, last + 1, 2):
        lower = min(upper + 1, last)
        a, b = _load(out, upper, 0), _load(out, lower, 0)
        for k in range(len(right)):
            row = _load(right, k, 0)
            a = a + flat[np.uint64(upper * down + k * across)] * row
            b = b + flat[np.uint64(lower * down + k * across)] * row
        _store(out, upper, 0, a)
        _store(out, lower, 0, b)


@kernel
def _forward(
    codes: Bytes,
    starts: Codes,
    places: Codes,
    amounts: Singles,
    rows: Codes,
    first: int,
    parameters: Singles,
    units: Singles,
) -> None:
    """The forward pass into `units`, (layers, rows, WIDTH). Row `first` is the first bias."""
    for layer in range(len(units)):
        here, bias = units[layer], first + layer * (WIDTH + 1)
        for i in range(len(rows)):
            total, row = _load(parameters, bias, 0), np.uint32(rows[i])
            for j in range(0 if layer else codes.shape[1]):
                cell = np.uint32(starts[j] + codes[row, j])
                total = total + amounts[cell] * _load(parameters, places[cell], 0)
            _store(here, i, 0, total)
        if layer:
            _add_product(units[layer - 1], layer < 0, parameters[bias - WIDTH : bias], here)
        for i in range(len(rows)):
            for unit in range(WIDTH):
                here[i, unit] = max(here[i, unit], _ZERO)


@kernel
def _residuals(
    top: Singles,
    outputs: Singles,
    log_shares: Singles,
    rows: Codes,
    index: Codes,
    signs: Singles,
    weight: Singles,
    slopes: Singles,
) -> None:
    """The gradient of each row's log loss with respect to its scores. Only tags have `signs`."""
    for i in range(len(rows)):
        peak, total, row = np.float32(-np.inf), _ZERO, np.uint32(rows[i])
        for k in range(len(outputs)):
            score = log_shares[k]
            for unit in range(WIDTH):
                score += top[i, unit] * outputs[k, unit]
            slopes[i, k], peak = score, max(peak, score)
        if len(signs):
            for k in range(len(outputs)):
                share = _ONE / (_ONE + np.exp(min(-slopes[i, k], np.float32(20))))
                slopes[i, k] = weight[row] * (
                    abs(signs[row, k]) * share - max(signs[row, k], _ZERO)
                )
            continue
        for k in range(len(outputs)):
            slopes[i, k] = np.exp(max(slopes[i, k] - peak, np.float32(-20)))
            total += slopes[i, k]
        for k in range(len(outputs)):
            slopes[i, k] *= weight[row] / total
        slopes[i, np.uint32(index[row])] -= weight[row]


@kernel
def _backward(
    parameters: Singles,
    units: Singles,
    slopes: Singles,
    errors: Singles,
    turned: Singles,
    gradient: Singles,
) -> None:
    """Backpropagate into `errors`, and add the gradients of all but the input weights."""
    top, begin = len(units) - 1, len(parameters) - slopes.shape[1]
    for layer in range(top, -1, -1):
        here, error = units[layer], errors[layer]
        for i in range(len(error)):
            for unit in range(WIDTH):
                error[i, unit] = 0
        if layer == top:
            _add_product(slopes, layer >= 0, here, gradient[begin:])
            _add_product(slopes, layer < 0, parameters[begin:], error)
        else:
            begin -= WIDTH + 1
            for unit in range(WIDTH):
                for other in range(WIDTH):
                    turned[other, unit] = parameters[np.uint64(begin + unit), other]
            _add_product(here, layer >= 0, errors[layer + 1], gradient[begin : begin + WIDTH])
            _add_product(errors[layer + 1], layer < 0, turned, error)
        total = _load(gradient, begin - 1, 0)
        for i in range(len(error)):
            for unit in range(WIDTH):
                error[i, unit] = error[i, unit] if here[i, unit] > 0 else _ZERO
            total = total + _load(error, i, 0)
        _store(gradient, begin - 1, 0, total)


@kernel
def _adam(
    parameters: Singles, moments: Singles, decays: Singles, rate: np.float32, memory: np.float32
) -> None:
    """Loshchilov and Hutter's AdamW. `moments` holds the gradient, its mean and its mean square."""
    gradient, means, squares = moments[0], moments[1], moments[2]
    for i in range(len(parameters)):
        kept = _ONE - rate * decays[i]
        for unit in range(WIDTH):
            slope = gradient[i, unit]
            mean = means[i, unit] + np.float32(0.1) * (slope - means[i, unit])
            means[i, unit] = mean if abs(mean) > _NEGLIGIBLE else _ZERO
            square = squares[i, unit] + memory * (slope * slope - squares[i, unit])
            squares[i, unit] = max(square, _NEGLIGIBLE)
            gradient[i, unit] = 0
        for unit in range(WIDTH):
            move = means[i, unit] / (np.sqrt(squares[i, unit]) + np.float32(0.01))
            moved = kept * parameters[i, unit] - rate * move
            parameters[i, unit] = moved if abs(moved) > _NEGLIGIBLE else _ZERO


@kernel
def descend(
    codes: Bytes,
    starts: Codes,
    places: Codes,
    amounts: Singles,
    index: Codes,
    signs: Singles,
    weight: Singles,
    log_shares: Singles,
    batches: Codes,
    rates: Singles,
    decays: Singles,
    parameters: Singles,
    moments: Singles,
    units: Singles,
    errors: Singles,
    slopes: Singles,
    turned: Singles,
) -> None:
    """An AdamW step for each row of `batches`, on features as `binned_table` lays them out.

    `moments` is three arrays like `parameters`, at first zero. The rest is work space: `units` and
    `errors` (layers, batch, WIDTH), `slopes` (batch, classes) and `turned` (WIDTH, WIDTH).
    """
    outputs, gradient = parameters[len(parameters) - len(log_shares) :], moments[0]
    first = len(parameters) - len(outputs) - 1 - (len(units) - 1) * (WIDTH + 1)
    for step in range(len(batches)):
        rows, error = batches[step], errors[0]
        _forward(codes, starts, places, amounts, rows, first, parameters, units)
        _residuals(units[len(units) - 1], outputs, log_shares, rows, index, signs, weight, slopes)
        _backward(parameters, units, slopes, errors, turned, gradient)
        for i in range(len(rows)):
            row, vector = np.uint32(rows[i]), _load(error, i, 0)
            for j in range(codes.shape[1]):
                cell = np.uint32(starts[j] + codes[row, j])
                place = places[cell]
                _store(gradient, place, 0, _load(gradient, place, 0) + amounts[cell] * vector)
        _adam(parameters, moments, decays, rates[step], np.float32(max(0.03, 1 / (step + 1))))

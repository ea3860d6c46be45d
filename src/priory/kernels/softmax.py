"""From scores to probabilities, with an exponential that vectorizes."""

import numpy as np

from priory.kernels.arrays import Codes, Floats, Ints
from priory.kernels.jit import inline, kernel

_LOG2_E = 1.4426950408889634
_LN_2 = 0.6931471805599453


@inline
def _exp(x: float) -> float:
    """e**x for x <= 0, as 2**n times a Taylor series in the remainder; relative error < 1e-13."""
    n = np.floor(max(x, -708.0) * _LOG2_E + 0.5)
    r = x - n * _LN_2
    series = 1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800)))
    series = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * series)))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * series)))
    power = np.int64((np.int64(np.int32(n)) + 1023) << 52).view(np.float64)
    return float(series * power) if x >= -708.0 else 0.0


@kernel
def _softmax(scores: Floats, flat: Floats, fallback: Floats, peaks: Floats, totals: Floats) -> None:
    n_rows, n_classes = scores.shape
    step = max(1, 2048 // n_classes)  # the three passes share the first-level cache
    for first in range(0, n_rows, step):
        start, stop = np.uint64(first), np.uint64(min(first + step, n_rows))
        for i in range(start, stop):
            peak = -np.inf
            for k in range(n_classes):
                peak = scores[i, k] if scores[i, k] > peak else peak
            peaks[i] = peak
            if peak == -np.inf:
                for k in range(n_classes):
                    scores[i, k] = fallback[k]
                    peak = max(peak, fallback[k])
            for k in range(n_classes):
                scores[i, k] -= peak
        for cell in range(start * np.uint64(n_classes), stop * np.uint64(n_classes)):
            flat[cell] = _exp(flat[cell])
        for i in range(start, stop):
            total = 0.0
            for k in range(n_classes):
                total += scores[i, k]
            totals[i] = total
            scale = 1 / total
            for k in range(n_classes):
                scores[i, k] *= scale


def softmax(scores: Floats, fallback: Floats | None = None) -> tuple[Floats, Floats]:
    """Turn C-ordered (rows, classes) scores into probabilities, in place.

    A row that is impossible in every class takes the scores `fallback` instead, or equal ones.
    Returns each row's peak and total: the log of the sum of its exponentials was
    `peak + log(total)`.
    """
    n_rows, n_classes = scores.shape
    fallback = np.zeros(n_classes) if fallback is None else fallback
    peaks, totals = np.empty(n_rows), np.empty(n_rows)
    flat = np.frombuffer(scores)  # a view or an error, where reshape might copy
    _softmax(scores, flat, fallback, peaks, totals)
    return peaks, totals


@kernel
def _clear_winners(scores: Floats, winners: Ints) -> bool:
    all_clear = True
    for i in range(scores.shape[0]):
        winner, peak, second = 0, -np.inf, -np.inf
        for k in range(scores.shape[1]):
            score = scores[i, k]
            winner = k if score > peak else winner
            second = max(second, min(score, peak))
            peak = max(peak, score)
        is_clear = peak - second > 1e-15
        winners[i] = winner if is_clear else -1
        all_clear &= is_clear
    return all_clear


def most_probable(scores: Floats, fallback: Floats, winners: Ints) -> None:
    """The first class of greatest `softmax` in each row. Only near ties need the exponentials."""
    if not _clear_winners(scores, winners):
        tied = np.flatnonzero(winners < 0)
        softmax(probabilities := scores[tied], fallback)
        winners[tied] = probabilities.argmax(axis=1)


@kernel
def fill_rows(row: Floats, scores: Floats) -> None:
    """`scores[:] = row`, which NumPy is slow at when rows are short."""
    for i in range(scores.shape[0]):
        for k in range(scores.shape[1]):
            scores[i, k] = row[k]


@kernel
def add_to_rows(row: Floats, scores: Floats) -> None:
    """`scores += row`, likewise."""
    for i in range(scores.shape[0]):
        for k in range(scores.shape[1]):
            scores[i, k] += row[k]


@kernel
def add_multiples(factors: Floats, row: Floats, scores: Floats) -> None:
    """`scores += np.outer(factors, row)`, likewise."""
    for i in range(scores.shape[0]):
        for k in range(scores.shape[1]):
            scores[i, k] += factors[i] * row[k]


@kernel
def _settle_labeled(scores: Floats, index: Codes, rows: Ints) -> None:
    for i in range(scores.shape[0]):
        if index[i] >= 0:
            rows[index[i]] += 1
            score = scores[i, index[i]]
            for k in range(scores.shape[1]):
                scores[i, k] = -np.inf
            scores[i, index[i]] = max(score, -1e300)


@kernel
def _weigh(
    shares: Floats,
    index: Codes,
    weight: Floats,
    unlabeled_weight: float,
    peaks: Floats,
    totals: Floats,
    class_weights: Floats,
) -> float:
    # Totals lie between 1 and the number of classes, so a run of rows of one weight can
    # multiply them and take a single logarithm.
    log_likelihood, product, product_weight = 0.0, 1.0, 0.0
    for i in range(shares.shape[0]):
        w = weight[i] * (1.0 if index[i] >= 0 else unlabeled_weight)
        for k in range(shares.shape[1]):
            shares[i, k] *= w
            class_weights[k] += shares[i, k]
        if w > 0 and peaks[i] > -1e300:
            if w != product_weight or product > 1e250:
                log_likelihood += product_weight * np.log(product)
                product, product_weight = 1.0, w
            product *= totals[i]
            log_likelihood += w * peaks[i]
        elif w > 0:
            log_likelihood = -np.inf
    return float(log_likelihood + product_weight * np.log(product))


def e_step_in_place(
    scores: Floats, fallback: Floats, index: Codes, weight: Floats, unlabeled_weight: float
) -> tuple[Floats, Ints, float]:
    """The E step, in place: scores become each row's weight, shared among the classes.

    Returns each class's weight and labeled rows, and the weighted log likelihood.
    """
    weights, rows = np.zeros(scores.shape[1]), np.zeros(scores.shape[1], np.int64)
    _settle_labeled(scores, index, rows)
    peaks, totals = softmax(scores, fallback)
    return weights, rows, _weigh(scores, index, weight, unlabeled_weight, peaks, totals, weights)

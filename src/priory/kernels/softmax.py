"""From scores to probabilities, with an exponential that vectorizes."""

import numpy as np

from priory.kernels.arrays import Floats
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
            for k in range(n_classes):
                scores[i, k] = scores[i, k] - peak if peak > -np.inf else fallback[k]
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
    fallback = np.zeros(n_classes) if fallback is None else fallback - fallback.max()
    peaks, totals = np.empty(n_rows), np.empty(n_rows)
    _softmax(scores, scores.reshape(-1, copy=False), fallback, peaks, totals)
    return peaks, totals

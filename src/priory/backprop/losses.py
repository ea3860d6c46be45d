"""Losses summed over weighted rows. Each overwrites its scores with their gradient."""

import numpy as np

from priory.errors import InputError
from priory.kernels import losses
from priory.kernels.arrays import Codes, Floats
from priory.kernels.softmax import softmax


def softmax_cross_entropy(scores: np.ndarray, classes: Codes, weights: Floats) -> float:
    """The sum of -weight * ln softmax(scores)[class], in nats. Class -1 counts for nothing.

    `scores` is (rows, classes), in single or double precision.
    """
    if not len(scores) == len(classes) == len(weights):
        raise InputError("scores need a class and a weight for each row")
    doubles, own = np.ascontiguousarray(scores, np.float64), np.empty(len(scores))
    losses.pick_scores(doubles, classes, own)
    peaks, totals = softmax(doubles)
    value = losses.to_gradient(doubles, classes, weights, peaks - own + np.log(totals))
    if doubles is not scores:
        scores[:] = doubles
    return value


def squared_error(outputs: np.ndarray, targets: np.ndarray, weights: Floats) -> float:
    """The sum of weight * (output - target)^2 / 2, whose gradient is weight * (output - target)."""
    misses = outputs - targets
    np.multiply(misses, weights[:, None], out=outputs)
    return 0.5 * float(np.vdot(misses, outputs))

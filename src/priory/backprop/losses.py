"""Losses summed over weighted rows. Each overwrites its scores with their gradient."""

import numpy as np

from priory.errors import InputError
from priory.kernels.arrays import Codes, Floats
from priory.kernels.jit import kernel
from priory.kernels.softmax import softmax


def softmax_cross_entropy(scores: np.ndarray, classes: Codes, weights: Floats) -> float:
    """The weighted log loss of the softmax of the scores.

    Parameters
    ----------
    scores : ndarray of shape (n_rows, n_classes)
        In single or double precision. Overwritten with the gradient.
    classes : ndarray of int32, shape (n_rows,)
        Class -1 counts for nothing.
    weights : ndarray of shape (n_rows,)

    Returns
    -------
    float
        The sum of -weight * ln softmax(scores)[class], in nats.
    """
    if not len(scores) == len(classes) == len(weights):
        raise InputError("scores need a class and a weight for each row")
    doubles, own = np.ascontiguousarray(scores, np.float64), np.empty(len(scores))
    pick_scores(doubles, classes, own)
    peaks, totals = softmax(doubles)
    value = to_gradient(doubles, classes, weights, peaks - own + np.log(totals))
    if doubles is not scores:
        scores[:] = doubles
    return value


def squared_error(outputs: np.ndarray, targets: np.ndarray, weights: Floats) -> float:
    """Half the weighted squared error.

    Parameters
    ----------
    outputs : ndarray of shape (n_rows, n_outputs)
        Overwritten with the gradient, weight * (output - target).
    targets : ndarray of shape (n_rows, n_outputs)
    weights : ndarray of shape (n_rows,)

    Returns
    -------
    float
        The sum of weight * (output - target)^2 / 2.
    """
    misses = outputs - targets
    np.multiply(misses, weights[:, None], out=outputs)
    return 0.5 * float(np.vdot(misses, outputs))


@kernel
def pick_scores(scores: Floats, classes: Codes, picked: Floats) -> None:
    """Each row's score of its own class."""
    for i in range(len(scores)):
        picked[i] = scores[i, classes[i]] if 0 <= classes[i] < scores.shape[1] else 0.0


@kernel
def to_gradient(shares: Floats, classes: Codes, weights: Floats, log_losses: Floats) -> float:
    """Make probabilities weight * (probability - truth), and return the weighted log loss."""
    total = 0.0
    for i in range(len(shares)):
        weight = 0.0
        if 0 <= classes[i] < shares.shape[1] and weights[i] != 0:
            weight = weights[i]
            total += weight * log_losses[i]
            shares[i, classes[i]] -= 1.0
        for k in range(shares.shape[1]):
            shares[i, k] *= weight
    return total

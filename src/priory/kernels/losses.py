"""The passes around the softmax that make it a loss. A row of class -1 counts for nothing."""

from priory.kernels.arrays import Codes, Floats
from priory.kernels.jit import kernel


@kernel
def pick_scores(scores: Floats, classes: Codes, picked: Floats) -> None:
    """Each row's score of its own class."""
    for i in range(len(scores)):
        picked[i] = scores[i, classes[i]] if 0 <= classes[i] < scores.shape[1] else 0.0


@kernel
def to_gradient(shares: Floats, classes: Codes, weights: Floats, surprises: Floats) -> float:
    """Make probabilities weight * (probability - truth), and return the weighted surprise."""
    total = 0.0
    for i in range(len(shares)):
        weight = 0.0
        if 0 <= classes[i] < shares.shape[1] and weights[i] != 0:
            weight = weights[i]
            total += weight * surprises[i]
            shares[i, classes[i]] -= 1.0
        for k in range(shares.shape[1]):
            shares[i, k] *= weight
    return total

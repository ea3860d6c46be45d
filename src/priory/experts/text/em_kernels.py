"""The E-step, from scores to responsibilities. Tables are (rows, classes) in whole lanes."""

import numpy as np

from priory.kernels.arrays import Singles
from priory.kernels.jit import kernel
from priory.kernels.simd import LANES, above, exp, filled, larger, largest, load, store, total


@kernel
def center(scores: Singles, real: Singles, n_classes: int) -> float:
    """Center each row on the `real` classes, and give the sum of squares."""
    square = 0.0
    for row in range(len(scores)):
        sums = squares = filled(0)
        for lane in range(0, n_classes, LANES):
            sums = sums + load(scores, row, lane)
        mean = total(sums) / np.float32(n_classes)
        for lane in range(0, n_classes, LANES):
            score = (load(scores, row, lane) - mean) * load(real, 0, lane)
            store(scores, row, lane, score)
            squares = squares + score * score
        square += total(squares)
    return square


@kernel
def exponentiate(scores: Singles, weight: float) -> None:
    """Replace centered scores by their unnormalized softmax at inverse temperature `weight`."""
    for row in range(len(scores)):
        peaks = filled(0)
        for lane in range(0, scores.shape[1], LANES):
            peaks = larger(peaks, load(scores, row, lane))
        peak = largest(peaks)
        for lane in range(0, scores.shape[1], LANES):
            store(scores, row, lane, exp(weight * (load(scores, row, lane) - peak)))


@kernel
def sum_pulls(odds: Singles, factors: Singles, pulls: Singles) -> None:
    """A Sinkhorn step's column sums: each class's total probability over its own factor."""
    for row in range(len(odds)):
        sums = filled(0)
        for lane in range(0, odds.shape[1], LANES):
            sums = sums + load(odds, row, lane) * load(factors, 0, lane)
        scale = np.float32(1) / total(sums)
        for lane in range(0, odds.shape[1], LANES):
            store(pulls, 0, lane, load(pulls, 0, lane) + load(odds, row, lane) * scale)


@kernel
def share_out(odds: Singles, factors: Singles, weight: float, least: float) -> None:
    """Replace odds by responsibilities times `weight`; zero those below `least` of the top."""
    for row in range(len(odds)):
        sums = peaks = filled(0)
        for lane in range(0, odds.shape[1], LANES):
            share = load(odds, row, lane) * load(factors, 0, lane)
            sums, peaks = sums + share, larger(peaks, share)
        scale, floor = weight / total(sums), least * largest(peaks)
        for lane in range(0, odds.shape[1], LANES):
            share = load(odds, row, lane) * load(factors, 0, lane)
            store(odds, row, lane, share * above(share, floor) * scale)

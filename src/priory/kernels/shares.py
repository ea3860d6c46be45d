"""From scores to the class shares of EM. All tables are (rows, classes) in whole lanes."""

import numpy as np

from priory.kernels.arrays import Singles
from priory.kernels.jit import kernel
from priory.kernels.lanes import LANES, above, exp, filled, larger, largest, load, store, total


@kernel
def center(scores: Singles, real: Singles, n_classes: int, other: Singles) -> tuple[float, float]:
    """Center each row on the `real` classes. Gives the products with itself and with `other`."""
    square = product = 0.0
    for row in range(len(scores)):
        sums = squares = products = filled(0)
        for lane in range(0, n_classes, LANES):
            sums = sums + load(scores, row, lane)
        mean = total(sums) / np.float32(n_classes)
        for lane in range(0, n_classes, LANES):
            score = (load(scores, row, lane) - mean) * load(real, 0, lane)
            store(scores, row, lane, score)
            squares, products = squares + score * score, products + score * load(other, row, lane)
        square, product = square + total(squares), product + total(products)
    return square, product


@kernel
def exponentiate(scores: Singles, weight: float, other: Singles, other_weight: float) -> None:
    """Replace the scores by the exponentials of a weighted sum, with each row's largest at 1."""
    for row in range(len(scores)):
        peaks = filled(0)
        for lane in range(0, scores.shape[1], LANES):
            score = weight * load(scores, row, lane) + other_weight * load(other, row, lane)
            store(scores, row, lane, score)
            peaks = larger(peaks, score)
        peak = largest(peaks)
        for lane in range(0, scores.shape[1], LANES):
            store(scores, row, lane, exp(load(scores, row, lane) - peak))


@kernel
def sum_pulls(odds: Singles, factors: Singles, pulls: Singles) -> None:
    """Sum each class's probability over the rows, but for its own factor."""
    for row in range(len(odds)):
        sums = filled(0)
        for lane in range(0, odds.shape[1], LANES):
            sums = sums + load(odds, row, lane) * load(factors, 0, lane)
        scale = np.float32(1) / total(sums)
        for lane in range(0, odds.shape[1], LANES):
            store(pulls, 0, lane, load(pulls, 0, lane) + load(odds, row, lane) * scale)


@kernel
def share_out(odds: Singles, factors: Singles, weight: float, least: float) -> None:
    """Replace the odds by shares of `weight`, dropping those below `least` of a row's largest."""
    for row in range(len(odds)):
        sums = peaks = filled(0)
        for lane in range(0, odds.shape[1], LANES):
            share = load(odds, row, lane) * load(factors, 0, lane)
            sums, peaks = sums + share, larger(peaks, share)
        scale, floor = weight / total(sums), least * largest(peaks)
        for lane in range(0, odds.shape[1], LANES):
            share = load(odds, row, lane) * load(factors, 0, lane)
            store(odds, row, lane, share * above(share, floor) * scale)

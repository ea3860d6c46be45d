"""Kernel logistic regression on landmarks: the expert for smooth boundaries and few labels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from priory.factors.landmarks import Landmarks, as_probes, likeness
from priory.kernels.arrays import Ints, Singles
from priory.learn.experts.trial import Trial, evidence_of
from priory.learn.logistic import Design, fit_logistic
from priory.learn.weights import Candidate

_STEPS = 10
_ROWS_A_LANDMARK = 16
_MOST_LANDMARKS = 1_000
_TYPICAL_CURVATURE = 0.1


class Shape(NamedTuple):
    """How a surface looks before it sees labels."""

    power: float  # how strongly distance favors the relevant features
    floor: float  # what an irrelevant feature keeps, where the mean has 1
    reach: float  # the distance at which likeness halves, where two random rows are 1 apart
    variance: float  # of the scores, in squared nats
    prior: float  # the weight to expect


BROAD = Shape(power=0.5, floor=0.1, reach=1.0, variance=100.0, prior=0.14)
SHARP = Shape(power=3.0, floor=0.01, reach=0.55, variance=15.0, prior=0.2)


class _Likenesses(Design):
    def __init__(self, centered: Singles, penalty: Singles) -> None:
        self.matrix, self.penalty = centered, penalty
        hessian = _TYPICAL_CURVATURE * (centered.T @ centered) + penalty
        # Equal landmarks make it singular, and single precision may make it indefinite.
        hessian[np.diag_indices_from(hessian)] += 2e-5 * hessian.diagonal().mean()
        self.inverse = np.linalg.inv(hessian)

    def forward(self, weights: Singles) -> Singles:
        return weights @ self.matrix.T

    def backward(self, slopes: Singles) -> Singles:
        return slopes @ self.matrix

    def penalize(self, weights: Singles) -> Singles:
        return weights @ self.penalty

    def precondition(self, gradient: Singles) -> Singles:
        return np.asarray(gradient @ self.inverse)


def surface(trial: Trial, rng: np.random.Generator, shape: Shape) -> Candidate:
    n_classes = trial.labels.n_classes
    n_points = min(int(200 * np.sqrt(n_classes)), _MOST_LANDMARKS)
    rows = _balanced_order(trial, rng)[: _ROWS_A_LANDMARK * n_points]
    features, index = trial.features[rows], trial.labels.index[rows]
    stands_for = (trial.labels.class_rows()[index] / np.bincount(index)[index]).astype(np.float32)
    stands_for /= stands_for.mean()
    points = features[:n_points]
    scorers = []
    for fits, relevance in trial.groups:
        scale = trial.scale(relevance, shape.power, shape.floor) / shape.reach
        single = scale.astype(np.float32)
        matrix = likeness(features, as_probes(points, single), single).astype(
            np.float32, copy=False
        )
        penalty, typical = matrix[:n_points] / shape.variance, stands_for @ matrix / len(rows)
        matrix -= typical
        design = _Likenesses(matrix, penalty)
        row_weights = trial.weights[fits][:, rows] * stands_for
        weights = fit_logistic(design, index, row_weights, n_classes, _STEPS)
        scorers += [
            Landmarks(trial.view, scale, points, typical.astype(float), fit.T.astype(float, "C"))
            for fit in weights
        ]
    final = scorers[-1]
    return Candidate(
        evidence_of(trial, scorers),
        shape.prior,
        25.0,
        lambda weight, _: [replace(final, weights=final.weights * weight[0])],
    )


def _balanced_order(trial: Trial, rng: np.random.Generator) -> Ints:
    """The rows in random order, but so that any first few hold more than their share of the rare."""
    index = trial.labels.index
    order = rng.permutation(len(index))
    order = order[np.argsort(index[order], kind="stable")]
    sizes = np.bincount(index)
    place = np.arange(len(index)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return order[np.argsort(place / np.sqrt(sizes[index[order]]), kind="stable")]

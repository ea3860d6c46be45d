"""Stacking (Wolpert, 1992): each term's weight is learned from its out-of-fold evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from priory.backprop.losses import softmax_cross_entropy
from priory.experts.base import OutOfFold
from priory.kernels.arrays import Codes, Floats, Singles
from priory.kernels.linalg import definite
from priory.model.tagging import Tagging

_SCALE_PENALTY = 5.0  # against scaling all weights at once, which a few labels can judge
_BIAS_PENALTY = 4.0
_IMAGINED_ROWS = 4.0  # of each class, in the shares that the biases are pulled toward
_MOST_BIASES = 128  # with more classes, each has too few rows to move its bias
_MAX_CELLS = 1 << 22
_MAX_STEPS = 30
_TOLERANCE = 0.02  # nats, over all rows


@dataclass(frozen=True)
class Weights:
    """`terms` has an array for each fit. `held_out` is (rows, classes): each row's scores
    under the weights that the other rows would have chosen."""

    terms: list[Floats]
    bias: Floats
    held_out: Floats
    tagging: Tagging | None = None  # for tags, whose `terms` are (terms, tags)


def learn_weights(
    fits: Sequence[OutOfFold], classes: Codes, row_weight: Floats, class_weight: Floats
) -> Weights:
    """Non-negative weights and class biases that maximize the penalized conditional likelihood.

    `class_weight` is each class's total over all labeled rows, of which these may be a part.
    """
    n_rows, n_classes = len(classes), len(class_weight)
    sizes = [fit.evidence.shape[1] for fit in fits]
    n_terms = sum(sizes)
    evidence = np.empty((n_terms, n_rows, n_classes), np.float32)
    prior, penalty = np.empty(n_terms), np.empty(n_terms)
    ends = np.cumsum(sizes, dtype=int)
    for fit, size, end in zip(fits, sizes, ends, strict=True):
        evidence[end - size : end] = fit.evidence.transpose(1, 0, 2)
        prior[end - size : end], penalty[end - size : end] = fit.prior, fit.penalty
    # An offset that a row's classes share changes nothing, but would cost precision.
    evidence -= evidence @ np.full((n_classes, 1), 1 / n_classes, np.float32)

    log_prior = np.log(np.maximum(class_weight / class_weight.sum(), 1e-12))
    if n_terms == 0:
        return Weights([], log_prior, np.tile(log_prior, (n_rows, 1)))
    bias = np.log(class_weight + _IMAGINED_ROWS)
    n_biases = n_classes if n_classes <= _MOST_BIASES else 0
    precision = _BIAS_PENALTY * np.eye(n_terms + n_biases)
    # The inverse of diag(1 / penalty) + outer(prior, prior) / _SCALE_PENALTY, in closed form.
    pull = penalty * prior
    shared = np.outer(pull, pull) / (_SCALE_PENALTY + prior @ pull)
    precision[:n_terms, :n_terms] = np.diag(penalty) - shared
    center = np.concatenate([prior, np.zeros(n_biases)])

    # Nothing can predict a class's only row, so it says nothing about whom to trust.
    alone = class_weight[classes] <= row_weight * (1 + 1e-9)
    weight = np.where(alone, 0.0, row_weight)
    step = -(-evidence.size // _MAX_CELLS)
    weight[np.arange(n_rows) % step > 0] = 0
    some = np.ascontiguousarray(evidence[:, ::step])
    best, spread = minimize(
        _Problem(some, bias, classes[::step], weight[::step]), center, precision
    )
    held_out = _Problem(evidence, bias, classes, weight).held_out_scores(best, spread)
    terms = np.split(best[:n_terms], ends[:-1])
    bias[:n_biases] += best[n_terms:]
    for fit, own in zip(fits, terms, strict=True):
        if fit.intercepts is not None:
            bias = bias + own @ fit.intercepts
    return Weights(terms, bias, held_out)


class _Problem:
    """Log loss as a function of one vector: the terms' weights, then any changes to `bias`."""

    def __init__(self, evidence: Singles, bias: Floats, classes: Codes, weight: Floats) -> None:
        self.evidence, self.bias = evidence, bias
        self.n_biases = len(bias) if len(bias) <= _MOST_BIASES else 0
        self.classes, self.weight = np.ascontiguousarray(classes), np.ascontiguousarray(weight)
        self.n_terms = len(evidence)
        self.flat = evidence.reshape(self.n_terms, -1)

    def scores(self, point: Floats) -> Floats:
        summed = point[: self.n_terms].astype(np.float32) @ self.flat
        bias = self.bias.copy()
        bias[: self.n_biases] += point[self.n_terms :]
        return summed.reshape(self.evidence.shape[1:]) + bias

    def loss(self, point: Floats) -> tuple[float, Floats]:
        """The loss, and its gradient with respect to the scores."""
        slopes = self.scores(point)
        return softmax_cross_entropy(slopes, self.classes, self.weight), slopes

    def derivatives(self, slopes: Floats) -> tuple[Floats, Floats]:
        ones, learned = np.ones(len(slopes), np.float32), slice(self.n_biases)
        mass = slopes.astype(np.float32)
        gradient = np.concatenate([self.flat @ mass.ravel(), ones @ mass[:, learned]])
        mass[np.arange(len(mass)), self.classes] += self.weight
        probabilities = mass / np.maximum(self.weight, 1e-30)[:, None].astype(np.float32)
        centered = self.evidence - np.einsum("trc,rc->tr", self.evidence, probabilities)[:, :, None]
        weighted = centered * mass
        terms = weighted.reshape(self.n_terms, -1) @ centered.reshape(self.n_terms, -1).T
        across = ones @ weighted[:, :, learned]
        biases = np.diag(ones @ mass[:, learned]) - mass[:, learned].T @ probabilities[:, learned]
        return gradient.astype(np.float64), np.block([[terms, across], [across.T, biases]])

    def held_out_scores(self, point: Floats, spread: Floats) -> Floats:
        """One Newton step takes each row back out of the weights."""
        slopes, scores = self.loss(point)[1].astype(np.float32), self.scores(point)
        pulls = np.einsum("trc,rc->rt", self.evidence, slopes)
        moves = (np.hstack([pulls, slopes[:, : self.n_biases]]) @ spread).astype(np.float32)
        scores += np.einsum("trc,rt->rc", self.evidence, moves[:, : self.n_terms])
        scores[:, : self.n_biases] += moves[:, self.n_terms :]
        return scores


class Objective(Protocol):
    """A convex loss of a vector whose first `n_terms` entries cannot be negative."""

    @property
    def n_terms(self) -> int: ...

    def loss(self, point: Floats, /) -> tuple[float, Floats]:
        """The loss, and what `derivatives` needs."""

    def derivatives(self, slopes: Floats, /) -> tuple[Floats, Floats]:
        """The gradient and the Hessian."""


def minimize(problem: Objective, center: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """Projected Newton steps. Gives the minimum and the inverse Hessian of its free entries."""

    def penalized(point: Floats) -> tuple[float, Floats]:
        loss, slopes = problem.loss(point)
        return loss + 0.5 * float((point - center) @ precision @ (point - center)), slopes

    floor = np.where(np.arange(len(center)) < problem.n_terms, 0.0, -np.inf)
    point = center
    loss, slopes = penalized(point)
    for _ in range(_MAX_STEPS):
        gradient, hessian = problem.derivatives(slopes)
        gradient += precision @ (point - center)
        movable = (point > floor) | (gradient < 0)
        free = np.ix_(movable, movable)
        spread = np.zeros_like(hessian)
        spread[free] = np.linalg.inv((definite(hessian, np.float32) + precision)[free])
        direction = spread @ gradient
        if gradient @ direction < _TOLERANCE:
            break
        for length in 0.5 ** np.arange(20):
            trial = np.maximum(point - length * direction, floor)
            trial_loss, trial_slopes = penalized(trial)
            if trial_loss < loss:
                point, loss, slopes = trial, trial_loss, trial_slopes
                break
        else:
            break
    return point, spread

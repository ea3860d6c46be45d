"""Penalized logistic regression by conjugate gradients, for several row weightings at once."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.data.labels import Labels
from priory.data.tag_labels import TagLabels
from priory.kernels.arrays import Codes, Floats, Singles
from priory.kernels.linalg import definite
from priory.kernels.sigmoid import sigmoid

_LONGEST_MOVE = 6.0  # nats in one step; beyond that the curvature is no guide
_TYPICAL_CURVATURE = 0.1


class Design(ABC):
    """A design matrix and a quadratic penalty. Each array has one row for each fit and class."""

    @abstractmethod
    def forward(self, weights: Singles) -> Singles:
        """The rows' scores."""

    @abstractmethod
    def backward(self, slopes: Singles) -> Singles:
        """The transpose of `forward`."""

    @abstractmethod
    def penalize(self, weights: Singles) -> Singles:
        """The penalty's gradient."""

    @abstractmethod
    def precondition(self, gradient: Singles) -> Singles:
        """Roughly the inverse Hessian, times the gradient."""


class Dense(Design):
    """A matrix narrow enough for the Hessian to be inverted."""

    def __init__(self, centered: Singles, penalty: Singles) -> None:
        self.matrix, self.penalty = centered, penalty
        hessian = _TYPICAL_CURVATURE * (centered.T @ centered) + penalty
        self.inverse = np.linalg.inv(definite(hessian, np.float32)).astype(np.float32)

    def forward(self, weights: Singles) -> Singles:
        return weights @ self.matrix.T

    def backward(self, slopes: Singles) -> Singles:
        return slopes @ self.matrix

    def penalize(self, weights: Singles) -> Singles:
        return weights @ self.penalty

    def precondition(self, gradient: Singles) -> Singles:
        return np.asarray(gradient @ self.inverse)


class Wide(Design):
    """A dense or sparse matrix, centered only in effect. Scores have this `variance` a priori."""

    def __init__(self, matrix: Any, means: Singles, variances: Singles, variance: float) -> None:
        self.matrix, self.means = matrix, means
        self.ridge = np.float32(max(variances.sum(), 1e-9) / variance)
        # Halfway to the diagonal: all the way would make rare columns race ahead and overfit.
        self.steps = 1 / np.sqrt(0.1 * matrix.shape[0] * variances + self.ridge)

    def forward(self, weights: Singles) -> Singles:
        return np.asarray((self.matrix @ weights.T).T - (weights @ self.means)[:, None])

    def backward(self, slopes: Singles) -> Singles:
        return np.asarray(slopes @ self.matrix - slopes.sum(axis=1, keepdims=True) * self.means)

    def penalize(self, weights: Singles) -> Singles:
        return self.ridge * weights

    def precondition(self, gradient: Singles) -> Singles:
        return np.asarray(gradient * self.steps)


def fit_logistic(
    design: Design, index: Codes | Singles, row_weights: Floats, n_classes: int, n_steps: int
) -> Singles:
    """The weights, (fits, classes, features).

    Each row of `row_weights` is one fit. The fits share every pass over the design. Scores add to
    the log class shares, so the design should be centered. For tags, `index` is their (rows, tags)
    signs; each is then a regression of its own, under the sigmoid.
    """
    n_fits, flat = len(row_weights), (len(row_weights) * n_classes, -1)
    weight = row_weights.astype(np.float32)[:, None]
    link = _Sigmoid(index, weight) if index.ndim == 2 else _Softmax(index, weight, n_classes)
    truth, weight, scores = link.truth, link.weight, link.start()
    shape = (*scores.shape[:2], -1)
    weights: NDArray[Any] = np.zeros((len(scores), 1, 1), np.float32)
    pull = direction = last_gradient = weights
    last_size = weights + np.float32(np.inf)
    for _ in range(n_steps):
        shares = link.shares(scores)
        gradient = design.backward(((truth - shares) * weight).reshape(flat)).reshape(shape) - pull
        steepest = design.precondition(gradient.reshape(flat)).reshape(shape)
        momentum = np.maximum(_dot(gradient - last_gradient, steepest) / last_size, 0)
        direction = steepest + momentum * direction
        last_gradient, last_size = gradient, _dot(gradient, steepest) + np.float32(1e-20)

        move = design.forward(direction.reshape(flat)).reshape(shape)
        pull_move = design.penalize(direction.reshape(flat)).reshape(shape)
        curvature = link.curvature(shares, move) + _dot(direction, pull_move)
        longest = _LONGEST_MOVE / (np.abs(move).max(axis=(1, 2), keepdims=True) + 1e-9)
        length = np.clip(_dot(gradient, direction) / (curvature + 1e-20), 0, longest)
        scores += length * move
        weights, pull = weights + length * direction, pull + length * pull_move
    return np.asarray(weights, np.float32).reshape(n_fits, n_classes, -1)


class _Softmax:
    """Arrays are (fits, classes, rows)."""

    def __init__(self, index: NDArray[Any], weight: Singles, n_classes: int) -> None:
        self.truth, self.weight = (
            (index == np.arange(n_classes)[:, None]).astype(np.float32),
            weight,
        )

    def start(self) -> Singles:
        logs = np.log(self.weight @ self.truth.T + 0.5).swapaxes(1, 2)
        return np.repeat(logs, self.truth.shape[1], axis=2)

    def shares(self, scores: Singles) -> Singles:
        shares = scores - scores.max(axis=1, keepdims=True)
        np.exp(np.maximum(shares, -40, out=shares), out=shares)
        shares /= shares.sum(axis=1, keepdims=True)
        return np.asarray(shares)

    def curvature(self, shares: Singles, move: Singles) -> Singles:
        centered = move - (shares * move).sum(axis=1, keepdims=True)
        return _dot(centered * shares, centered * self.weight)


class _Sigmoid:
    """Arrays are (fits times tags, 1, rows), so that each tag takes steps of its own length."""

    def __init__(self, signs: NDArray[Any], weight: Singles) -> None:
        self.weight = (weight * np.abs(signs.T)).reshape(-1, 1, len(signs))
        self.truth = np.tile(signs.T.clip(0), (len(weight), 1))[:, None]

    def start(self) -> Singles:
        has = _dot(self.truth, self.weight)
        lacks = _dot(1 - self.truth, self.weight)
        return np.repeat(np.log((has + 0.5) / (lacks + 0.5)), self.truth.shape[2], axis=2)

    def shares(self, scores: Singles) -> Singles:
        return np.asarray(sigmoid(scores))

    def curvature(self, shares: Singles, move: Singles) -> Singles:
        return _dot(move * shares * (1 - shares), move * self.weight)


def targets_of(labels: Labels) -> Codes | Singles:
    """What `fit_logistic` takes for these labels."""
    return labels.signs() if isinstance(labels, TagLabels) else labels.index


def _dot(a: Singles, b: Singles) -> Singles:
    return np.asarray(np.vecdot(a.reshape(len(a), -1), b.reshape(len(b), -1))[:, None, None])

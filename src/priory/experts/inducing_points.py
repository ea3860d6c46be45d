"""A kernel expansion over a few inducing points, which gives each class a smooth surface."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.data.blocks import blocks_of
from priory.data.schema import Schema
from priory.data.stored import require, require_finite, stored
from priory.features.binned_table import Features
from priory.kernels.arrays import Codes, Floats, Singles
from priory.likelihoods.base import ByColumn, Scorer, Terms
from priory.symbolic import Tensor

Array = NDArray[np.floating[Any]]


def as_probes(points: Array, scale: Array) -> Array:
    """(features + 2, points), which `cauchy_kernel` multiplies rows by."""
    squared = scale * scale
    constant = 1 + (points * points) @ squared
    return np.vstack([-2 * (points * squared).T, constant, np.ones_like(constant)])


def cauchy_kernel(rows: Array, probes: Array, scale: Array) -> Array:
    """(rows, points): the Cauchy kernel 1 / (1 + squared distance), by one matrix product."""
    extended = np.empty((len(rows), len(probes)), probes.dtype)
    extended[:, :-2], extended[:, -2] = rows, 1
    extended[:, -1] = np.square(extended[:, :-2]) @ (scale * scale)
    distances = extended @ probes
    return np.divide(1, distances, out=distances)


@stored("landmarks")
@dataclass(frozen=True, eq=False)
class InducingPoints(Scorer[Singles]):
    """Evidence is (kernel - typical) @ weights: a Gaussian process on inducing points."""

    view: Features
    scale: Floats  # of each feature in the distance
    points: Singles  # (points, features)
    typical: Floats  # each point's mean kernel with the training rows
    weights: Floats  # (points, classes)

    @cached_property
    def _probes(self) -> Array:
        return as_probes(self.points.astype(np.float64), self.scale)

    @cached_property
    def _baseline(self) -> Floats:
        return self.typical @ self.weights

    def _blocks(self, n_rows: int) -> list[slice]:
        return [slice(*span) for span in blocks_of(n_rows, 8 * len(self.points), least=64)]

    def evidence(self, cells: Singles, scores: Floats) -> None:
        for rows in self._blocks(len(cells)):
            scores[rows] += cauchy_kernel(cells[rows], self._probes, self.scale) @ self.weights
        scores -= self._baseline

    def export(self, cells: Tensor) -> Tensor:
        distances = (cells * self.scale).squared_distances(self.points * self.scale)
        return (1 / (distances + 1)) @ self.weights - self._baseline

    @cached_property
    def _expansion(self) -> Floats:
        """(points, 2 * features + 1): a squared distance in parts, less its typical share."""
        points = self.points * self.scale
        spread = points.var(axis=0) + (points - points.mean(axis=0)) ** 2 + 1e-12
        shares = spread * ((1 / self.typical - 1) / spread.sum(axis=1))[:, None]
        return np.hstack([points * points - shares, points, np.ones((len(points), 1))])

    def terms(self, cells: Singles, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        """With k = 1 / (1 + D), k - k0 is -k * k0 * (D - D0), and D is a sum over features."""
        nats, width = np.empty(cells.shape), cells.shape[1]
        pulls = -self.weights.T * self.typical
        for rows in self._blocks(len(cells)):
            slopes = cauchy_kernel(cells[rows], self._probes, self.scale)
            slopes *= pulls[chosen[rows]] - pulls[rival[rows]]
            sums, x = slopes @ self._expansion, cells[rows] * self.scale
            nats[rows] = sums[:, :width] + x * (x * sums[:, -1:] - 2 * sums[:, width:-1])
        return [ByColumn(self.view.columns, nats)]

    def check(self, schema: Schema, n_classes: int) -> None:
        self.view.check(schema)
        n_points, width = self.typical.size, self.view.n_features
        require_finite(self.scale, (width,), "feature scales")
        require_finite(self.points, (n_points, width), "landmarks")
        require_finite(self.typical, (n_points,), "landmarks")
        require_finite(self.weights, (n_points, n_classes), "landmark weights")
        require(n_points and (self.typical > 0).all(), "landmarks")

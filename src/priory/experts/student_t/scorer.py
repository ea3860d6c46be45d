"""A joint Student-t density for each class, with a covariance of its own."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from priory.data.blocks import blocks_of
from priory.data.labels import Labels
from priory.data.schema import Schema
from priory.data.stored import require, require_finite, require_within, stored
from priory.experts.attribution import log_slope
from priory.features.binned_table import Features
from priory.kernels.arrays import Codes, Floats, Ints, Singles
from priory.likelihoods.base import ByColumn, Factor, Scorer, Terms
from priory.likelihoods.counts import Counts

_FREEDOM = 8.0
_SHARED_ROWS = 10.0  # how many rows' worth of the classes' pooled covariance each class gets
_RIDGE = 0.15


@dataclass(frozen=True, eq=False)
class Student(Factor[Singles, Counts]):
    """The statistics are each class's sums of products of the chosen features and a constant 1.

    Features are bounded and near zero, so these raw sums lose far less than the ridge adds.
    """

    source: Features
    features: Ints
    scale: Floats  # each feature's relevance: the ridge all but hides those with a small one

    @property
    def n_keys(self) -> int:
        return (len(self.features) + 1) ** 2

    def summarize(self, cells: Singles, labels: Labels) -> Counts:
        n_classes, width = labels.n_classes, len(self.features)
        order = np.argsort(labels.index.astype(np.int16), kind="stable")  # a radix sort
        rows = np.ones((len(cells), width + 1), np.float32)
        rows[:, :-1] = cells.take(self.features, axis=1)
        rows = rows.take(order, axis=0)
        rows *= np.sqrt(labels.weight[order, None], dtype=np.float32)
        sums = np.empty((n_classes, self.n_keys))
        ends = np.searchsorted(labels.index[order], np.arange(n_classes + 1))
        for own, (start, stop) in zip(sums, pairwise(ends), strict=True):
            own[:] = (rows[start:stop].T @ rows[start:stop]).ravel()
        return Counts(sums.T)

    def estimate(self, statistics: Counts, class_weights: Floats) -> StudentDensities:
        width = len(self.features)
        scale = np.append(self.scale, 1)
        sums = statistics.dense.T.reshape(-1, width + 1, width + 1) * scale * scale[:, None]
        # Each class starts with one row at the center of all.
        center = sums[:, -1].sum(axis=0) / max(sums[:, -1, -1].sum(), 1e-300)
        sums += np.outer(center, center)
        rows = np.maximum(sums[:, -1:, -1:], 1)
        means = sums[:, :-1, -1:] / rows
        scatter = sums[:, :-1, :-1] - rows * means * means.transpose(0, 2, 1)
        pooled = scatter.sum(axis=0) / rows.sum() + _RIDGE / (2 * width) * np.eye(width)
        roots = np.linalg.cholesky((scatter + _SHARED_ROWS * pooled) / (rows + _SHARED_ROWS))
        whiten = np.tril(np.linalg.inv(roots))
        maps = np.concatenate([whiten * self.scale, -whiten @ means], axis=2)
        logs = -np.log(roots.diagonal(axis1=1, axis2=2))
        return StudentDensities(self.source, self.features, maps, logs, _FREEDOM, 3 / width**0.5)


@stored("student")
@dataclass(frozen=True, eq=False)
class StudentDensities(Scorer[Singles]):
    """`maps` turns a row into each feature's surprise, given the class and the earlier features."""

    view: Features
    features: Ints
    maps: Floats  # (classes, features, features + 1), the last for a constant 1
    log_precisions: Floats  # (classes, features)
    freedom: float  # its degrees
    weight: float

    @cached_property
    def _flat(self) -> tuple[Floats, Floats, Floats]:
        flat = self.maps.reshape(-1, self.maps.shape[2])
        return flat[:, :-1].T.copy(), flat[:, -1].copy(), self.log_precisions.sum(axis=1)

    @cached_property
    def _power(self) -> float:
        return (self.freedom + len(self.features)) / 2

    def _surprises(self, cells: Singles) -> Floats:
        slopes, intercepts, _ = self._flat
        surprises = cells.take(self.features, axis=1).astype(np.float64) @ slopes
        surprises += intercepts
        return surprises.reshape(-1, *self.log_precisions.shape)

    def _blocks(self, n_rows: int) -> list[slice]:
        return [slice(*span) for span in blocks_of(n_rows, 8 * self.log_precisions.size, least=64)]

    def evidence(self, cells: Singles, scores: Floats) -> None:
        for rows in self._blocks(len(cells)):
            surprises = self._surprises(cells[rows])
            distances = np.log1p(np.vecdot(surprises, surprises) / self.freedom)
            scores[rows] += self.weight * (self._flat[2] - self._power * distances)

    def terms(self, cells: Singles, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        """Both classes' squared surprises count at the slope of the logarithm between them."""
        nats = self.log_precisions[chosen] - self.log_precisions[rival]
        for rows in self._blocks(len(cells)):
            surprises = self._surprises(cells[rows])
            each = np.arange(len(surprises))
            ours, theirs = surprises[each, chosen[rows]] ** 2, surprises[each, rival[rows]] ** 2
            base = self.freedom + theirs.sum(axis=1)
            slope = log_slope(base, (ours - theirs).sum(axis=1))
            nats[rows] -= self._power * slope[:, None] * (ours - theirs)
        return [ByColumn(self.view.columns[self.features], self.weight * nats)]

    def check(self, schema: Schema, n_classes: int) -> None:
        self.view.check(schema)
        width = self.features.size
        require(self.features.shape == (width,) and width and np.isfinite(self.weight), "features")
        require(1 <= self.freedom <= 1e6, "degrees of freedom")
        require_within(self.features, 0, self.view.n_features, "features")
        require_finite(self.maps, (n_classes, width, width + 1), "densities")
        require_finite(self.log_precisions, (n_classes, width), "densities")

"""A joint Student-t density for each class, with a covariance of its own."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priory.data.blocks import blocks_of
from priory.data.schema import Schema
from priory.data.stored import require, require_finite, require_within, stored
from priory.experts.attribution import log_slope
from priory.features.binned_table import Features
from priory.kernels.arrays import Codes, Floats, Ints, Singles
from priory.likelihoods.base import ByColumn, Scorer, Terms
from priory.symbolic import Tensor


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

    def export(self, cells: Tensor) -> Tensor:
        slopes, intercepts, peaks = self._flat
        surprises = cells.take(self.features) @ slopes + intercepts
        distances = surprises.square().reshape(*self.log_precisions.shape).sum(1) / self.freedom
        return ((distances + 1).log() * -self._power + peaks) * self.weight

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

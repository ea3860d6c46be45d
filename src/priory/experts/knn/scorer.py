"""A density for each class that peaks sharply near its labeled rows: Parzen's windows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priory.data.schema import Schema
from priory.data.stored import require, require_finite, require_offsets, require_within, stored
from priory.experts.attribution import log_slope, summing_to
from priory.experts.knn.kernels import FEATURES_A_PASS, TILE, class_contrasts, class_sums
from priory.features.binned_table import Features
from priory.kernels.arrays import Codes, Floats, Ints, Singles
from priory.likelihoods.base import ByColumn, Scorer, Terms, margin
from priory.symbolic import Tensor


@stored("neighbors")
@dataclass(frozen=True, eq=False)
class Neighbors(Scorer[Singles]):
    """Each point votes with (softness + squared distance) ** -4.

    The evidence for a class is log((its share of the votes + floor) / (its share overall + floor)).
    """

    view: Features
    features: Ints
    scale: Singles  # of each of those features in the distance
    points: Singles  # (points, features), before scaling
    offsets: Ints  # class k has the points from offsets[k] to offsets[k + 1]
    votes: Singles  # each point's weight
    softness: float
    floor: float
    weight: float

    def _placed(self, rows: Singles) -> Singles:
        width = len(self.features)
        placed = np.zeros((len(rows), width + -width % FEATURES_A_PASS), np.float32)
        np.multiply(rows, self.scale, out=placed[:, :width])
        return placed

    @cached_property
    def _voters(self) -> tuple[Singles, Ints, Singles, float]:
        return self._placed(self.points).T.copy(), self.offsets, self.votes, self.softness

    @cached_property
    def _overall(self) -> Floats:
        reached = np.concatenate([[0], np.cumsum(self.votes, dtype=np.float64)])
        return np.asarray(np.diff(reached[self.offsets]) / reached[-1])

    def _tally(self, rows: Singles) -> tuple[Floats, Floats]:
        """Each class's share of the votes, and their number."""
        sums = np.zeros((len(rows), len(self._overall)))
        class_sums(rows, *self._voters, np.empty(TILE, np.float32), sums)
        total = sums.sum(axis=1, keepdims=True) + 1e-100
        return sums / total, total[:, 0]

    def _lifts(self, shares: Floats) -> Floats:
        return self.weight * np.log((shares + self.floor) / (self._overall + self.floor))

    def evidence(self, cells: Singles, scores: Floats) -> None:
        rows = self._placed(cells.take(self.features, axis=1))
        scores += self._lifts(self._tally(rows)[0])

    def export(self, cells: Tensor) -> Tensor:
        rows = cells.take(self.features) * self.scale
        distances = rows.squared_distances(self.points * self.scale) + self.softness
        members = np.repeat(np.eye(len(self._overall)), np.diff(self.offsets), axis=0)
        sums = (1 / distances.square().square()) @ (members * self.votes[:, None])
        shares = sums / (sums.sum().reshape(1) + 1e-100)
        return ((shares + self.floor) / (self._overall + self.floor)).log() * self.weight

    def terms(self, cells: Singles, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        """Were all points at one typical distance, there would be no evidence. Each point's
        distance departs from that by a sum over features."""
        rows, each = self._placed(cells.take(self.features, axis=1)), np.arange(len(cells))
        shares, total = self._tally(rows)
        typical = ((total / self.votes.sum(dtype=np.float64)) ** -0.25).astype(np.float32)
        slopes, nats, work = np.zeros(len(rows)), np.zeros(rows.shape), np.empty(TILE, np.float32)
        for sign, classes in ((self.weight, chosen), (-self.weight, rival)):
            start = self._overall[classes]
            factors = sign * log_slope(start + self.floor, shares[each, classes] - start) / total
            class_contrasts(rows, classes, factors, typical, *self._voters, work, slopes, nats)
        points = self._voters[0]
        usual = (rows - points.mean(axis=1)) ** 2 + points.var(axis=1)
        nats -= usual * (slopes * (typical - self.softness) / (usual.sum(axis=1) + 1e-30))[:, None]
        nats = summing_to(nats[:, : len(self.features)], margin(self._lifts(shares), chosen, rival))
        return [ByColumn(self.view.columns[self.features], nats)]

    def check(self, schema: Schema, n_classes: int) -> None:
        self.view.check(schema)
        width, n_points = self.features.size, self.votes.size
        require(self.features.shape == (width,) and width and n_points, "neighbors")
        require_within(self.features, 0, self.view.n_features, "features")
        require_finite(self.scale, (width,), "feature scales")
        require_finite(self.points, (n_points, width), "neighbors")
        require_offsets(self.offsets, n_classes, n_points, "neighbors")
        require_finite(self.votes, (n_points,), "votes")
        require((self.votes >= 0).all() and self.votes.any(), "votes")
        require(1e-5 <= self.softness <= 1 and 0 < self.floor <= 1, "smoothing of neighbors")
        require(np.isfinite(self.weight), "weight of neighbors")

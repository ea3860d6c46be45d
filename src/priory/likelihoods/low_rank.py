"""What two categories mean only together, as products of a few numbers for each of their levels.

This is logistic matrix factorization, fitted to the table of counts by alternating Newton steps.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.data.labels import Labels
from priory.features.categorical.grid import Grid
from priory.kernels.arrays import Codes, Floats
from priory.kernels.sigmoid import sigmoid
from priory.likelihoods.base import Factor
from priory.likelihoods.counts import Counts
from priory.likelihoods.lookup import Lookup, count_cells


@dataclass(frozen=True, eq=False)
class LowRank(Factor[Codes, Counts]):
    """`source` has one term, of two members. Each level's own effect is left to other factors."""

    source: Grid
    max_rank: int
    min_signal: float  # of a direction, over the strongest that noise would give
    ridge: float
    n_rounds: int

    @property
    def n_keys(self) -> int:
        return self.source.n_cells

    def summarize(self, cells: Codes, labels: Labels) -> Counts:
        return Counts(count_cells(cells, self.n_keys, labels))

    def estimate(self, statistics: Counts, class_weights: Floats) -> Lookup:
        counts = statistics.dense.reshape(*self.source.shapes[0, ::-1], -1)
        rows, table = counts.sum(axis=2), np.zeros(counts.shape)
        for k in range(counts.shape[2] == 2, counts.shape[2]):  # of two classes, one tells all
            table[..., k] = self._interaction(counts[..., k], rows)
        return Lookup(self.source, table.reshape(self.n_keys, -1))

    def _interaction(self, hits: Floats, rows: Floats) -> Floats:
        share = (hits.sum() + 0.5) / (rows.sum() + 1)
        base = np.log(share / (1 - share))
        shares = [(hits.sum(axis) + 4 * share) / (rows.sum(axis) + 4) for axis in (1, 0)]
        own, other = (np.log(each / (1 - each)) - base for each in shares)
        expected = sigmoid(base + own[:, None] + other)
        start = self._directions(hits - rows * expected, rows * expected * (1 - expected))
        if not start.size:
            return np.zeros(hits.shape)
        # The first number of a level is its own effect.
        left = np.c_[own, np.zeros((len(own), start.shape[1]))]
        right = np.c_[other, start]
        for _ in range(self.n_rounds):
            left += self._step(hits, rows, base, left, right)
            right += self._step(hits.T, rows.T, base, right, left)
        return np.asarray(left[:, 1:] @ right[:, 1:].T)

    def _directions(self, residuals: Floats, variances: Floats) -> Floats:
        """The singular vectors that stand out from noise (Bandeira and van Handel, 2016)."""
        down, across = (variances.sum(axis) for axis in (1, 0))
        down, across = down + 1, across + 1
        scaled = residuals / np.sqrt(down)[:, None] / np.sqrt(across)
        noise = variances / down[:, None] / across
        edge = np.sqrt(noise.sum(axis=0).max()) + np.sqrt(noise.sum(axis=1).max())
        axes = np.random.default_rng(0).standard_normal((len(across), self.max_rank))
        for _ in range(4):
            axes = np.linalg.qr(scaled.T @ (scaled @ axes))[0]
        _, strengths, turn = np.linalg.svd(scaled @ axes, full_matrices=False)
        kept = (axes @ turn.T)[:, strengths > self.min_signal * edge]
        return np.asarray(kept * np.sqrt(across.mean() * len(across) / across)[:, None] / 2)

    def _step(
        self, hits: Floats, rows: Floats, base: float, ours: Floats, theirs: Floats
    ) -> Floats:
        inputs, size = np.c_[np.ones(len(theirs)), theirs[:, 1:]], ours.shape[1]
        chance = sigmoid(base + theirs[:, 0] + ours @ inputs.T)
        slope = (hits - rows * chance) @ inputs - self.ridge * ours
        products = (inputs[:, :, None] * inputs[:, None]).reshape(len(inputs), -1)
        curvature = ((rows * chance * (1 - chance)) @ products).reshape(-1, size, size)
        step = np.linalg.solve(curvature + self.ridge * np.eye(size), slope[..., None])[..., 0]
        return np.asarray(step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1))

"""Scores a class by how badly all the other classes explain the counts (Rennie et al., 2003)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.data.labels import Labels
from priory.data.sparse import Sparse
from priory.data.stored import stored
from priory.features.numeric.values import Values, ValueView
from priory.kernels.arrays import Floats
from priory.likelihoods.base import Factor, Step
from priory.likelihoods.counts import Counts
from priory.likelihoods.linear import Linear, sum_by_class

_LEAST_ALPHA = 1e-10  # a feature that only one class has would otherwise be infinite evidence


@stored("complement")
@dataclass(frozen=True, eq=False)
class Complement(Factor[Values, Counts]):
    """The weight is -log P(feature | any other class)."""

    source: ValueView
    alpha: float

    @property
    def n_keys(self) -> int:
        return self.source.n_features

    def summarize(self, cells: Values, labels: Labels) -> Counts:
        return Counts(sum_by_class(cells.amounts, labels, may_be_sparse=True))

    def estimate(self, statistics: Counts, class_weights: Floats) -> Linear:
        counts, alpha = statistics.totals, max(self.alpha, _LEAST_ALPHA)
        if not isinstance(counts, Sparse):
            return Linear(self.source, -np.log(self._probabilities(counts)))
        # Each feature's weights are shifted alike in every class, to zero where it was not seen.
        features = counts.rows()
        overall = np.bincount(features, counts.values, self.n_keys)[features]
        gains = np.log((overall + alpha) / (np.maximum(overall - counts.values, 0) + alpha))
        own = np.bincount(counts.indices, counts.values, counts.n_columns)
        shared = np.log(own.sum() - own + alpha * self.n_keys)
        return Linear(self.source, counts.with_values(gains), shared=shared)

    def _probabilities(self, counts: Floats) -> Floats:
        others = counts.sum(axis=1, keepdims=True) - counts + max(self.alpha, _LEAST_ALPHA)
        return np.asarray(others / others.sum(axis=0))

    def step(self, statistics: Counts, class_weights: Floats) -> Step:
        probabilities = self._probabilities(statistics.dense)
        return Step(Linear(self.source, -np.log(probabilities)), probabilities, 0.0)

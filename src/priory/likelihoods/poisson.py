"""Counts of events, at one rate for each column and class."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from priory.data.labels import Labels
from priory.data.schema import Schema
from priory.data.stored import require_finite, stored
from priory.features.numeric.values import Values, ValueView
from priory.kernels.arrays import Codes, Floats
from priory.likelihoods.base import Factor, Step, ratio
from priory.likelihoods.counts import Counts
from priory.likelihoods.linear import (
    Linear,
    barrier_at_zeros,
    finite_log,
    present_weight,
    sum_present,
)


@stored("poisson")
@dataclass(frozen=True, eq=False)
class Poisson(Factor[Values, Counts]):
    """Each class's rate is its mean, shrunk by `alpha` pseudo-rows toward the column's own."""

    source: ValueView
    alpha: float
    target: Floats | None = None  # (columns, 1), fixed during EM

    @property
    def n_keys(self) -> int:
        return self.source.n_features

    def summarize(self, cells: Values, labels: Labels) -> Counts:
        return sum_present(cells, labels)

    def _target(self, statistics: Counts, class_weights: Floats) -> Floats:
        if self.target is not None:
            return self.target
        present = present_weight(statistics, class_weights).sum(axis=-1, keepdims=True)
        return ratio(statistics.dense.sum(axis=1, keepdims=True), present, 0)

    def rates(self, statistics: Counts, class_weights: Floats) -> Floats:
        """(columns, classes)."""
        target = self._target(statistics, class_weights)
        present = present_weight(statistics, class_weights)
        return ratio(statistics.dense + self.alpha * target, present + self.alpha, target)

    def estimate(self, statistics: Counts, class_weights: Floats) -> Linear:
        rates = self.rates(statistics, class_weights)
        # A column that was always zero says nothing, instead of ruling out every class.
        barrier = barrier_at_zeros(self.source, rates + ~rates.any(axis=1, keepdims=True))
        return Linear(self.source, finite_log(rates), at_zero=-rates, barrier=barrier)

    def step(self, statistics: Counts, class_weights: Floats) -> Step:
        target, rates = (
            self._target(statistics, class_weights),
            self.rates(statistics, class_weights),
        )
        log_prior = self.alpha * (target * finite_log(rates) - rates).sum()
        return Step(self.estimate(statistics, class_weights), ratio(rates, target, 0), log_prior)

    def held(self, labeled: Counts, pooled: Counts, pooled_weight: Floats) -> Poisson:
        return replace(self, target=self._target(pooled, pooled_weight))

    def sample(
        self, statistics: Counts, class_weights: Floats, index: Codes, rng: np.random.Generator
    ) -> Floats:
        return rng.poisson(self.rates(statistics, class_weights).T[index]).astype(np.float64)

    def check(self, schema: Schema, n_classes: int) -> None:
        super().check(schema, n_classes)
        if self.target is not None:
            require_finite(self.target, (self.n_keys, 1), "target rates")

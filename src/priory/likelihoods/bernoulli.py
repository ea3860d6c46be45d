"""One coin for each column and class."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.data.labels import Labels
from priory.data.stored import stored
from priory.features.numeric.values import Values, ValueView
from priory.kernels.arrays import Codes, Floats
from priory.likelihoods.base import Factor, Node, Step, ratio
from priory.likelihoods.counts import ROUNDING, Counts
from priory.likelihoods.linear import Linear, finite_log, present_weight, sum_present


@stored("bernoulli")
@dataclass(frozen=True, eq=False)
class Bernoulli(Factor[Values, Counts]):
    """P(1 | class) = (ones + alpha) / (present cells + 2 alpha)."""

    source: ValueView
    alpha: float

    @property
    def n_keys(self) -> int:
        return self.source.n_features

    def summarize(self, cells: Values, labels: Labels) -> Counts:
        return sum_present(cells, labels)

    def probabilities(self, statistics: Counts, class_weights: Floats) -> Floats:
        """(columns, classes): the chance of a 1, and 1/2 for a class that never had the column."""
        present = present_weight(statistics, class_weights)
        ones = np.where(statistics.dense < present * (1 - ROUNDING), statistics.dense, present)
        return ratio(ones + self.alpha, present + 2 * self.alpha, 0.5)

    def estimate(self, statistics: Counts, class_weights: Floats) -> Linear:
        return self._linear(self.probabilities(statistics, class_weights))

    def _linear(self, ones: Floats) -> Linear:
        zeros, barrier = 1 - ones, None
        if not (ones * zeros).all():
            never, always = (ones == 0).astype(np.float64), (zeros == 0).astype(np.float64)
            barrier = Linear(self.source, never - always, at_zero=always)
        at_zero = finite_log(zeros)
        return Linear(self.source, finite_log(ones) - at_zero, at_zero=at_zero, barrier=barrier)

    def step(self, statistics: Counts, class_weights: Floats) -> Step:
        ones = self.probabilities(statistics, class_weights)
        log_prior = self.alpha and self.alpha * finite_log(ones * (1 - ones)).sum()
        return Step(self._linear(ones), ones, log_prior)

    def allows(self, statistics: Counts, class_weights: Floats) -> bool:
        present = class_weights - (0 if statistics.missing is None else statistics.missing)
        return bool((statistics.dense <= present + 1e-9 * class_weights).all())

    def nodes(self, statistics: Counts, class_weights: Floats) -> list[Node]:
        ones = self.probabilities(statistics, class_weights)
        columns = zip(self.source.columns.tolist(), np.stack([1 - ones, ones], 1), strict=True)
        return [Node(column, ["0", "1"], [], table) for column, table in columns]

    def sample(
        self, statistics: Counts, class_weights: Floats, index: Codes, rng: np.random.Generator
    ) -> Floats:
        ones = self.probabilities(statistics, class_weights).T[index]
        return (rng.random(ones.shape) < ones).astype(np.float64)

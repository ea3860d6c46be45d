"""Each class draws its words, or other counted things, from one distribution."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.data.labels import Labels
from priory.data.sparse import Sparse
from priory.data.stored import stored
from priory.features.numeric.values import Matrix, Values, ValueView
from priory.features.views import Keyed
from priory.kernels.arrays import Codes, Floats
from priory.kernels.softmax import add_to_rows
from priory.likelihoods.base import Factor, Step, ratio
from priory.likelihoods.counts import Counts
from priory.likelihoods.linear import Linear, barrier_at_zeros, finite_log, sum_by_class
from priory.likelihoods.lookup import draw_codes


@stored("multinomial")
@dataclass(frozen=True, eq=False)
class Multinomial(Factor[Values, Counts]):
    """P(feature | class) = (count + alpha) / (the class's total + alpha * features)."""

    source: ValueView
    alpha: float

    @property
    def n_keys(self) -> int:
        return self.source.n_features

    def summarize(self, cells: Values, labels: Labels) -> Counts:
        amounts, rows = cells.amounts, None
        if isinstance(self.source, Keyed) and labels.responsibilities is None:
            assert isinstance(amounts, Sparse)
            ones = amounts.with_values(np.ones(len(amounts.values)))
            rows = Counts(sum_by_class(ones, labels.as_one_class())).dense[:, 0].astype(np.int64)
        return Counts(sum_by_class(amounts, labels, may_be_sparse=True), rows)

    def probabilities(self, statistics: Counts) -> Floats:
        """(features, classes). A class without any count takes every feature as equal."""
        smoothed = statistics.dense + self.alpha
        return ratio(smoothed, np.ones(self.n_keys) @ smoothed, 1 / max(self.n_keys, 1))

    def estimate(self, statistics: Counts, class_weights: Floats) -> Linear:
        counts = statistics.totals
        if isinstance(counts, Sparse) and self.alpha > 0 and self.n_keys:
            totals = np.bincount(counts.indices, counts.values, counts.n_columns)
            unseen = -np.log(totals / self.alpha + self.n_keys)
            gains = counts.with_values(np.log1p(counts.values / self.alpha))
            return Linear(self.source, gains, shared=unseen)
        if self.alpha > 0 and self.n_keys:  # the common case, in place
            weights = statistics.dense + self.alpha
            log_totals = np.log(np.ones(self.n_keys) @ weights)
            add_to_rows(-log_totals, np.log(weights, out=weights))
            return Linear(self.source, weights)
        return self._linear(self.probabilities(statistics))

    def _linear(self, probabilities: Floats) -> Linear:
        barrier = barrier_at_zeros(self.source, probabilities)
        return Linear(self.source, finite_log(probabilities), barrier=barrier)

    def step(self, statistics: Counts, class_weights: Floats) -> Step:
        probabilities = self.probabilities(statistics)
        scorer = self._linear(probabilities)
        return Step(scorer, probabilities, self.alpha * scorer.dense_weights().sum())

    def sample(
        self, statistics: Counts, class_weights: Floats, index: Codes, rng: np.random.Generator
    ) -> Matrix:
        """The likelihood says nothing of a row's total, so that is Poisson at the class's mean."""
        from scipy.sparse import coo_array

        lengths = rng.poisson(ratio(statistics.dense.sum(axis=0), class_weights, 0)[index])
        rows = np.repeat(np.arange(len(index)), lengths)
        features = draw_codes(self.probabilities(statistics), index[rows], rng)
        drawn = coo_array((np.ones(len(rows)), (rows, features)), (len(index), self.n_keys))
        return Sparse.from_scipy(drawn.tocsr())

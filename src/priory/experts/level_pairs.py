"""The expert for two categories of many levels that matter together, such as user and item."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from priory.experts.base import Expert, OutOfFold, TrainingData
from priory.experts.target_encoding import many_leveled, weighted_lookup
from priory.features.binned_table import common_levels
from priory.features.categorical.grid import Grid
from priory.features.views import Joined
from priory.likelihoods.low_rank import LowRank


@dataclass(frozen=True)
class LevelPairs(Expert):
    """Its table of counts is filled from every row, so it gains from rows beyond the sample."""

    penalty: float = 4.0
    max_rank: int = 8
    min_signal: float = 1.1
    ridge: float = 2.0
    n_rounds: int = 6
    max_columns: int = 4  # each pair of them is tried
    max_counts: int = 2**20  # pairs of levels times classes
    rows_a_level: int = 60  # on average; fewer cannot place a level
    max_classes: int = 12  # each is factored on its own

    def suits(self, data: TrainingData) -> bool:
        has_rows = data.plan.is_holdout and data.labels.n_classes <= self.max_classes
        return data.tags is None and has_rows and len(data.shared(many_leveled)) > 1

    def fit(self, data: TrainingData, rng: np.random.Generator) -> list[OutOfFold]:
        (table, labels), held = data.labeled, data.plan.validation
        most = min((self.max_counts / labels.n_classes) ** 0.5, len(labels) / self.rows_a_level)
        views = [common_levels(table, np.array([j]), int(most)) for j in data.shared(many_leveled)]
        # Those whose common levels cover the most rows.
        views.sort(key=lambda view: np.mean(table.read(view) < 0))
        known, fits = labels.without(held), []
        for pair in combinations(views[: self.max_columns], 2):
            grid = Grid(Joined(pair), np.array([[0, 1]]))
            factor = LowRank(grid, self.max_rank, self.min_signal, self.ridge, self.n_rounds)
            cells = table.read(grid)
            lookup = factor.estimate(factor.summarize(cells, known), known.class_weights())
            if lookup.table.any():
                evidence = lookup.table[cells[held]].astype(np.float32)
                fits.append(OutOfFold(evidence, 0.0, weighted_lookup, (factor,), self.penalty))
        return fits

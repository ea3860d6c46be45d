"""Count tables for columns of many levels, shrunk toward the class shares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.data.labels import Labels
from priory.features.categorical.grid import Grid
from priory.kernels.arrays import Codes, Floats
from priory.likelihoods.base import Factor
from priory.likelihoods.counts import Counts
from priory.likelihoods.lookup import Lookup, count_cells


def log_lifts(counts: Floats, shares: Floats, strength: float | Floats) -> Floats:
    """log P(level | class) / P(level) from (levels, classes) counts, with imagined rows added."""
    rows = counts.sum(axis=1, keepdims=True)
    return np.asarray(np.log((counts / shares + strength) / (rows + strength)))


@dataclass(frozen=True, eq=False)
class Shrunk(Factor[Codes, Counts]):
    source: Grid
    strengths: Floats  # for each term

    @property
    def n_keys(self) -> int:
        return self.source.n_cells

    def summarize(self, cells: Codes, labels: Labels) -> Counts:
        return Counts(count_cells(cells, self.n_keys, labels))

    def estimate(self, statistics: Counts, class_weights: Floats) -> Lookup:
        shares = (class_weights / class_weights.sum()).clip(1e-12)
        strengths = self.strengths[self.source.term_of_cell, None]
        return Lookup(self.source, log_lifts(statistics.dense, shares, strengths))

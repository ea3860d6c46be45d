"""Naive Bayes whose bins share their counts with the bins nearby."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from priory.data.labels import Labels
from priory.experts.shrinkage import log_lifts
from priory.features.binned_table import Features
from priory.features.categorical.grid import Grid
from priory.kernels.arrays import Codes, Floats
from priory.likelihoods.base import Factor
from priory.likelihoods.counts import Counts
from priory.likelihoods.lookup import Lookup, count_cells

STRENGTH = 4.0  # rows imagined in each cell, in the class shares
_BANDWIDTH = 0.6  # standard deviations


@dataclass(frozen=True, eq=False)
class Smoothed(Factor[Codes, Counts]):
    source: Grid
    features: Features  # over the same cells; it says where each bin lies

    @property
    def n_keys(self) -> int:
        return self.source.n_cells

    def summarize(self, cells: Codes, labels: Labels) -> Counts:
        return Counts(count_cells(cells, self.n_keys, labels))

    def spread(self, statistics: Counts) -> Floats:
        """(cells, classes). A row counts in full in its own cell. Missing cells stand alone."""
        counts, codes = statistics.dense.copy(), self.features.codes
        for (first, stop), ordered in zip(pairwise(codes.starts), codes.ordered, strict=True):
            if ordered:
                bins = slice(first + 1, stop)
                places = self.features.amounts[bins] / np.float32(_BANDWIDTH * np.sqrt(2))
                squares = np.minimum(np.square(places[:, None] - places), 40)
                counts[bins] = np.exp(-squares) @ counts[bins]
        return counts

    def estimate(self, statistics: Counts, class_weights: Floats) -> Lookup:
        shares = (class_weights / class_weights.sum()).clip(1e-12)
        return Lookup(self.source, log_lifts(self.spread(statistics), shares, STRENGTH))

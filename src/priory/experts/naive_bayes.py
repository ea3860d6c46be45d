"""Naive Bayes whose bins share their counts with the bins nearby: many weak, separate signs."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from priory.data.labels import Labels
from priory.experts.base import OutOfFold, Scorers
from priory.experts.tabular import TabularData, TabularExpert
from priory.features.binned_table import Features
from priory.kernels.arrays import Floats, Ints
from priory.likelihoods.counts import Counts
from priory.likelihoods.lookup import Lookup
from priory.likelihoods.shrunk import Shrunk


@dataclass(frozen=True)
class SmoothedNaiveBayes(TabularExpert):
    prior: float = 0.06
    strength: float = 4.0  # rows imagined in each cell, in the class shares
    bandwidth: float = 0.6  # standard deviations over which a number's count is spread
    damping: float = 2.5  # over the root of the number of columns, since they echo each other
    max_counts: int = 2**22  # cells times classes, which bounds the memory

    def suits_table(self, table: TabularData) -> bool:
        n_counts = table.view.grid.n_cells * table.labels.n_classes
        return not table.has_tags and n_counts <= self.max_counts

    def fit_table(self, table: TabularData, rng: np.random.Generator) -> OutOfFold:
        view, cells = table.view, table.codes + table.view.codes.starts[:-1]
        strengths = np.full(cells.shape[1], self.strength)
        factor = _Smoothed(view.grid, strengths, view, self.bandwidth)
        damping = self.damping / np.sqrt(cells.shape[1])

        def left_out(labels: Labels, rows: Ints) -> Floats:
            counts = factor.counts(factor.summarize(cells, labels))
            return factor.left_out(counts, labels, cells[rows], rows)

        def finish(weight: Floats, counted: Scorers) -> list[Lookup]:
            (lookup,) = counted
            assert isinstance(lookup, Lookup)
            return [Lookup(lookup.view, lookup.table * (damping * weight[0]))]

        evidence = damping * table.plan.leave_one_out(table.labels, left_out)
        return OutOfFold(evidence[:, None], self.prior, finish, (factor,))


@dataclass(frozen=True, eq=False)
class _Smoothed(Shrunk):
    features: Features  # over the same cells; it says where each bin lies
    bandwidth: float

    def counts(self, statistics: Counts) -> Floats:
        """A row counts in full in its own cell. Missing cells stand alone."""
        counts, codes = statistics.dense.copy(), self.features.codes
        for (first, stop), ordered in zip(pairwise(codes.starts), codes.ordered, strict=True):
            if ordered:
                bins = slice(first + 1, stop)
                places = self.features.amounts[bins] / np.float32(self.bandwidth * np.sqrt(2))
                squares = np.minimum(np.square(places[:, None] - places), 40)
                counts[bins] = np.exp(-squares) @ counts[bins]
        return counts

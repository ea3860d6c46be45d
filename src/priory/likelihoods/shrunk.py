"""Count tables that are shrunk toward the class shares: the m-estimate of Cestnik (1990)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.data.labels import Labels
from priory.features.categorical.grid import Grid
from priory.kernels import tables
from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.base import Factor, ratio
from priory.likelihoods.counts import Counts
from priory.likelihoods.lookup import Lookup, count_cells


@dataclass(frozen=True, eq=False)
class Shrunk(Factor[Codes, Counts]):
    """The evidence of a cell is log P(cell | class) / P(cell), with imagined rows in both."""

    source: Grid
    strengths: Floats  # the imagined rows, for each term

    @property
    def n_keys(self) -> int:
        return self.source.n_cells

    def summarize(self, cells: Codes, labels: Labels) -> Counts:
        return Counts(count_cells(cells, self.n_keys, labels))

    def counts(self, statistics: Counts) -> Floats:
        """(cells, classes)."""
        return statistics.dense

    def estimate(self, statistics: Counts, class_weights: Floats) -> Lookup:
        return Lookup(self.source, self._log_lifts(self.counts(statistics), class_weights))

    def _log_lifts(self, counts: Floats, totals: Floats) -> Floats:
        strengths = self.strengths[self.source.term_of_cell, None]
        rows = counts.sum(axis=1, keepdims=True)
        expected = counts * ratio(totals.sum(), totals, 0)
        return np.asarray(np.log((expected + strengths) / (rows + strengths)))

    def left_out(self, counts: Floats, labels: Labels, cells: Codes, rows: Ints) -> Floats:
        """(rows, classes): the evidence of these rows' cells, each without the row's own count."""
        totals, own = labels.class_weights(), labels[rows]
        evidence = np.zeros((len(rows), labels.n_classes))
        tables.gather(cells, self._log_lifts(counts, totals), evidence)
        # Only the side of the row's own class changes; the other side is the same for all classes.
        counts, total = counts[cells, own.index[:, None]], totals[own.index, None]
        weight = own.weight[:, None]
        rest = np.where(total - weight > 1e-9 * total, total - weight, 0)
        seen = counts * ratio(totals.sum(), total, 0)
        unseen = np.maximum(counts - weight, 0) * ratio(totals.sum(), rest, 0)
        change = np.log((unseen + self.strengths) / (seen + self.strengths)).sum(axis=1)
        evidence[np.arange(len(rows)), own.index] += change
        return evidence

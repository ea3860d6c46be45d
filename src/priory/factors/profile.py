"""Multinomials over weighted terms, each class's shrunk toward one background distribution.

    P(term | class) = (its share of the class's mass + strength * background) / (1 + strength)

Small and large classes are shrunk alike, so neither is favored by terms that it never saw. The
background goes by the square root of a term's mass in all documents, which trusts rare terms less.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.data.labels import Labels
from priory.data.rows import Rows
from priory.data.terms import TextTerms
from priory.data.values import Values
from priory.factors.base import Factor, ratio
from priory.factors.counts import Counts
from priory.factors.linear import Linear, seen_cells, sum_by_class
from priory.kernels.arrays import Floats, Singles
from priory.kernels.term_tables import add_shares, leave_out


def inverse_background(rows: Rows) -> Floats:
    """One over each term's probability in the background."""
    mass, ones = np.zeros((len(rows.span), 1), np.float32), np.ones((len(rows), 1), np.float32)
    add_shares(*rows.arrays, rows.span.start, np.ones(len(mass)), ones, mass)
    roots = np.sqrt(mass[:, 0], dtype=np.float64)
    return ratio(roots.sum(), roots, 0)


def fit_profiles(rows: Rows, scale: Floats, shares: Singles) -> tuple[Singles, Singles]:
    """The log-ratios to the background, and each row's scores with itself left out.

    `scale` is the inverse background over the strength. This is quick where each row has a share
    in few classes.
    """
    mass = rows.sizes.astype(np.float32) @ shares
    shares = shares * ratio(1, mass, 0).astype(np.float32)
    table = np.ones((len(rows.span), shares.shape[1]), np.float32)
    add_shares(*rows.arrays, rows.span.start, scale, shares, table)
    gains = np.log(table)
    scores = rows.times(gains)
    leave_out(*rows.arrays, rows.span.start, scale, shares, rows.sizes, table, scores)
    return gains, scores


@dataclass(frozen=True, eq=False)
class Profiles(Factor[Values, Counts]):
    """The same log-ratios for each kind of term, from sums over any number of labeled rows."""

    source: TextTerms
    scale: Floats

    @property
    def n_keys(self) -> int:
        return self.source.n_features

    def summarize(self, cells: Values, labels: Labels) -> Counts:
        return Counts(sum_by_class(cells.amounts, labels, may_be_sparse=True))

    def estimate(self, statistics: Counts, class_weights: Floats) -> Linear:
        sums = seen_cells(statistics.totals)
        terms = sums.rows()
        groups = self.source.by_feature(np.arange(4))[terms] * sums.n_columns + sums.indices
        shares = ratio(sums.values, np.bincount(groups, sums.values)[groups], 0)
        return Linear(self.source, sums.with_values(np.log1p(shares * self.scale[terms])))

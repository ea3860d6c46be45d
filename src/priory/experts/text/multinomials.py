"""Multinomials over weighted terms, each class's shrunk toward one background distribution.

    P(term | class) = (its share of the class's mass + strength * background) / (1 + strength)

Small and large classes are shrunk alike, so neither is favored by terms that it never saw. The
background goes by the square root of a term's mass in all documents, which trusts rare terms less.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from priory.data.labels import Labels
from priory.experts.text.multinomial_kernels import add_rows, score_without
from priory.experts.text.sparse_rows import Rows
from priory.features.numeric.values import Values
from priory.features.text.tfidf import TextTerms
from priory.kernels.arrays import Floats, Singles
from priory.kernels.simd import LANES, aligned
from priory.likelihoods.base import Factor, ratio
from priory.likelihoods.counts import Counts
from priory.likelihoods.linear import Linear, seen_cells, sum_by_class
from priory.parallel import run_all


def inverse_background(rows: Rows) -> Singles:
    """One over each term's probability in the background."""
    everyone = aligned(len(rows))
    everyone[:, 0] = 1
    roots = np.sqrt(_Sums.of(rows, everyone, 0).table[:, 0])
    return ratio(roots.sum(), roots, 0).astype(np.float32)


class _Sums(NamedTuple):
    """Of one set of lanes."""

    table: Singles
    mass: Singles
    sizes: Floats

    @classmethod
    def of(cls, rows: Rows, shares: Singles, lane: int) -> _Sums:
        sums = cls(aligned(len(rows.span)), aligned(1), np.empty(len(rows)))
        add_rows(*rows.arrays, rows.span.start, shares, lane, *sums)
        return sums


def add_left_out(
    rows: Rows, scale: Singles, shares: Singles, weight: float, scores: Singles
) -> None:
    """Add the first rows' log-ratios to the background, each from a fit without that row.

    `scale` is the inverse background over the strength. Shares and scores are in whole lanes.
    """
    scored = *rows[: len(scores)].arrays, rows.span.start

    def add(lane: int) -> None:
        sums, gains = _Sums.of(rows, shares, lane), aligned(len(scale))
        score_without(*scored, shares, lane, *sums, scale, gains, weight, scores)

    run_all(add, range(0, shares.shape[1], LANES))


def log_ratios(rows: Rows, scale: Singles, shares: Singles, out: Singles) -> None:
    """Fill (terms, classes) with the log-ratios that all the rows give."""

    def fill(lane: int) -> None:
        table, mass, _ = _Sums.of(rows, shares, lane)
        table *= ratio(1, mass, 0)
        table *= scale[:, None]
        table += 1
        part = out[:, lane : lane + LANES]
        part[:] = np.log(table, out=table)[:, : part.shape[1]]

    run_all(fill, range(0, shares.shape[1], LANES))


@dataclass(frozen=True, eq=False)
class Multinomials(Factor[Values, Counts]):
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

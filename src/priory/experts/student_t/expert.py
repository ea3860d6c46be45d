"""Quadratic discriminant analysis with heavy tails: the expert for columns that move together."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from priory.data.labels import Labels
from priory.experts.base import OutOfFold, Scorers
from priory.experts.student_t.scorer import StudentDensities
from priory.experts.tabular import TabularData, TabularExpert
from priory.features.binned_table import Features
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.linalg import definite
from priory.likelihoods.base import Factor
from priory.likelihoods.counts import Counts


@dataclass(frozen=True)
class StudentT(TabularExpert):
    prior: float = 0.05
    max_features: int = 96  # the time grows as their square
    max_parameters: int = 2**19  # over all classes, which bounds the model's size
    degrees_of_freedom: float = 8.0  # tails heavy enough that one wild cell decides nothing
    pooled_rows: float = 10.0  # how many rows' worth of the pooled covariance each class gets
    ridge: float = 0.15  # of a feature's mean variance; it all but hides irrelevant features
    damping: float = 3.0  # over the root of the number of features, as the misfit grows
    relevance_power: float = 1.0
    relevance_floor: float = 0.1

    def suits_table(self, table: TabularData) -> bool:
        return not table.has_tags

    def fit_table(self, table: TabularData, rng: np.random.Generator) -> OutOfFold:
        width = min(self.max_features, int(np.sqrt(self.max_parameters / table.labels.n_classes)))

        def factor_of(fit: int) -> _Moments:
            scale = table.scale(fit, self.relevance_power, self.relevance_floor)
            # The most telling features come first, so explanations credit them before their echoes.
            chosen = table.strongest(scale, width)
            return _Moments(table.view, chosen, scale[chosen], self)

        scorers = []
        for fit, weight in enumerate(table.weights[:-1]):
            factor, labels = factor_of(fit), replace(table.labels, weight=weight)
            statistics = factor.summarize(table.features, labels)
            scorers.append(factor.estimate(statistics, labels.class_weights()))

        def finish(weight: Floats, counted: Scorers) -> Scorers:
            (final,) = counted
            assert isinstance(final, StudentDensities)
            return [replace(final, weight=float(final.weight * weight[0]))]

        return OutOfFold(table.evidence_of(scorers), self.prior, finish, (factor_of(-1),))


@dataclass(frozen=True, eq=False)
class _Moments(Factor[Singles, Counts]):
    """The statistics are each class's sums of products of the chosen features and a constant 1.

    They are in double precision: where columns are collinear, only the ridge keeps a covariance
    definite, and a class's share of it shrinks as its rows grow.
    """

    source: Features
    features: Ints
    scale: Floats  # each feature's relevance
    settings: StudentT

    @property
    def n_keys(self) -> int:
        return (len(self.features) + 1) ** 2

    def summarize(self, cells: Singles, labels: Labels) -> Counts:
        order = np.argsort(labels.index.astype(np.int16), kind="stable")  # a radix sort
        roots = np.sqrt(labels.weight[order, None])
        rows = np.empty((len(cells), len(self.features) + 1))
        np.multiply(cells.take(self.features, axis=1).take(order, axis=0), roots, out=rows[:, :-1])
        rows[:, -1:] = roots
        sums = np.empty((labels.n_classes, self.n_keys))
        ends = np.searchsorted(labels.index[order], np.arange(labels.n_classes + 1))
        for own, (start, stop) in zip(sums, pairwise(ends), strict=True):
            own[:] = (rows[start:stop].T @ rows[start:stop]).ravel()
        return Counts(sums.T)

    def estimate(self, statistics: Counts, class_weights: Floats) -> StudentDensities:
        settings, width, scale = self.settings, len(self.features), np.append(self.scale, 1)
        sums = statistics.dense.T.reshape(-1, width + 1, width + 1) * scale * scale[:, None]
        # Each class starts with one row at the center of all.
        center = sums[:, -1].sum(axis=0) / max(sums[:, -1, -1].sum(), 1e-300)
        sums += np.outer(center, center)
        rows = np.maximum(sums[:, -1:, -1:], 1)
        means = sums[:, :-1, -1:] / rows
        scatter = definite(sums[:, :-1, :-1]) - rows * means * means.mT
        pooled = scatter.sum(axis=0) / rows.sum() + settings.ridge / (2 * width) * np.eye(width)
        shrunk = (scatter + settings.pooled_rows * pooled) / (rows + settings.pooled_rows)
        roots = np.linalg.cholesky(shrunk)
        whiten = np.tril(np.linalg.inv(roots))
        maps = np.concatenate([whiten * self.scale, -whiten @ means], axis=2)
        logs = -np.log(roots.diagonal(axis1=1, axis2=2))
        freedom, weight = settings.degrees_of_freedom, settings.damping / width**0.5
        return StudentDensities(self.source, self.features, maps, logs, freedom, weight)

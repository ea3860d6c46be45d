"""Kernel logistic regression on inducing points: smooth borders from few labels."""

from dataclasses import dataclass, replace

import numpy as np

from priory.experts.base import OutOfFold, weighted
from priory.experts.inducing_points import InducingPoints, as_probes, cauchy_kernel
from priory.experts.logistic_solver import Dense, fit_logistic, targets_of
from priory.experts.microaggregation import GROUP_SIZE, group_means
from priory.experts.tabular import FEW_LABELS, TabularData, TabularExpert
from priory.kernels.arrays import Singles


@dataclass(frozen=True)
class KernelLogistic(TabularExpert):
    prior: float = 0.17
    max_points: int = 160  # each fold inverts a matrix of this size
    scatter: float = 0.7  # of the points around the means, as a share of that of the rows
    length_scale: float = 0.55  # the kernel halves here; two random rows lie 1 apart
    variance: float = 15.0  # of the scores before any label is seen, in squared nats
    relevance_power: float = 3.0  # few labels can place a border along few features only
    relevance_floor: float = 0.01
    n_steps: int = 6  # further ones move the scores less than their noise

    def suits_table(self, table: TabularData) -> bool:
        return len(table.labels) <= FEW_LABELS and len(table.all_features) >= GROUP_SIZE

    def fit_table(self, table: TabularData, rng: np.random.Generator) -> OutOfFold:
        features, labels = table.features, table.labels
        points, scorers, targets = self._points(table, rng), [], targets_of(labels)
        for fit, weight in enumerate(table.weights):
            scale = table.scale(fit, self.relevance_power, self.relevance_floor) / self.length_scale
            single = scale.astype(np.float32)
            probes = as_probes(points, single)
            matrix = cauchy_kernel(features, probes, single).astype(np.float32)
            among = cauchy_kernel(points, probes, single).astype(np.float32)
            typical = matrix.mean(axis=0)
            design = Dense(matrix - typical, among / self.variance)
            found = fit_logistic(design, targets, weight[None], labels.n_classes, self.n_steps)
            weights = found[0].T.astype(float, "C")
            scorers.append(
                InducingPoints(table.view, scale, points, typical.astype(float), weights)
            )
        final = scorers[-1]
        return OutOfFold(
            table.evidence_of(scorers),
            self.prior,
            lambda weight, _: [replace(final, weights=weighted(final.weights, weight[0]))],
        )

    def _points(self, table: TabularData, rng: np.random.Generator) -> Singles:
        """For each of some labeled rows, a random point around the mean of its group.

        Means alone would be too few, and too near the center.
        """
        rows, groups = table.plan.subsample(self.max_points, rng)[0], table.close_rows
        means = group_means(table.all_features, groups)
        spread = (table.all_features - means[groups]).std(axis=0)
        noise = rng.standard_normal((len(rows), len(spread)))
        return np.asarray(means[groups[rows]] + self.scatter * spread * noise, np.float32)

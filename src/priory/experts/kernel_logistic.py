"""Kernel logistic regression on inducing points: smooth borders from few labels."""

from dataclasses import dataclass, replace

import numpy as np

from priory.experts.base import OutOfFold
from priory.experts.inducing_points import InducingPoints, as_probes, cauchy_kernel
from priory.experts.logistic_solver import Dense, fit_logistic
from priory.experts.tabular import FEW_LABELS, TabularData, TabularExpert


@dataclass(frozen=True)
class KernelLogistic(TabularExpert):
    prior: float = 0.17
    max_points: int = 160  # each fold inverts a matrix of this size
    length_scale: float = 0.55  # the kernel halves here; two random rows lie 1 apart
    variance: float = 15.0  # of the scores before any label is seen, in squared nats
    relevance_power: float = 3.0  # few labels can place a border along few features only
    relevance_floor: float = 0.01
    n_steps: int = 6  # further ones move the scores less than their noise

    def suits_table(self, table: TabularData) -> bool:
        return len(table.labels) <= FEW_LABELS

    def fit_table(self, table: TabularData, rng: np.random.Generator) -> OutOfFold:
        features, labels = table.features, table.labels
        rows, _ = table.plan.subsample(self.max_points, rng)
        points, scorers = features[rows], []
        for fit, weight in enumerate(table.weights):
            scale = table.scale(fit, self.relevance_power, self.relevance_floor) / self.length_scale
            single = scale.astype(np.float32)
            matrix = cauchy_kernel(features, as_probes(points, single), single).astype(np.float32)
            typical = matrix.mean(axis=0)
            design = Dense(matrix - typical, matrix[rows] / self.variance)
            found = fit_logistic(design, labels.index, weight[None], labels.n_classes, self.n_steps)
            weights = found[0].T.astype(float, "C")
            scorers.append(
                InducingPoints(table.view, scale, points, typical.astype(float), weights)
            )
        final = scorers[-1]
        return OutOfFold(
            table.evidence_of(scorers),
            self.prior,
            lambda weight, _: [replace(final, weights=final.weights * weight)],
        )

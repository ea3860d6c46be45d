"""Multinomial logistic regression: on the encoded features, and on all numbers of a wide table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from priory.experts.base import Expert, OutOfFold, TrainingData, weighted
from priory.experts.logistic_solver import Dense, Wide, fit_logistic, targets_of
from priory.experts.screening import WideTable, wide_table
from priory.experts.tabular import TabularData, TabularExpert
from priory.kernels.arrays import Floats
from priory.likelihoods.linear import Linear
from priory.likelihoods.lookup import Lookup


@dataclass(frozen=True)
class Logistic(TabularExpert):
    """A strong ridge and a weak one are two terms, so that the weights choose between them."""

    priors: tuple[float, ...] = (0.08, 0.01)
    variances: tuple[float, ...] = (5.0, 200.0)  # of a row's scores a priori, in squared nats
    max_rows: int = 4_000  # a line has few parameters, and more rows hardly move them
    max_classes: int = 100  # beyond that it takes longer than all other experts
    n_steps: int = 8  # preconditioned, these come within the noise of the minimum

    def suits_table(self, table: TabularData) -> bool:
        return table.labels.n_classes <= self.max_classes

    def fit_table(self, table: TabularData, rng: np.random.Generator) -> OutOfFold:
        labels, view = table.labels, table.view
        rows, stands_for = table.plan.subsample(self.max_rows, rng)
        center = stands_for @ table.features[rows] / len(rows)
        matrix = table.features[rows] - center
        ridge = np.eye(len(center), dtype=np.float32) * np.float32(table.variance.sum())
        problem = targets_of(labels[rows]), table.weights[:, rows] * stands_for, labels.n_classes
        fits = np.stack(
            [
                fit_logistic(Dense(matrix, ridge / v), *problem, self.n_steps)
                for v in self.variances
            ],
            axis=1,
        )
        evidence = [
            np.tensordot(table.features[part] - center, fit, (1, 2))
            for part, fit in zip(table.plan.parts, fits, strict=False)
        ]

        def finish(weight: Floats, _: object) -> list[Lookup]:
            slopes: Any = sum(map(weighted, fits[-1].swapaxes(1, 2).astype(float), weight))
            means = np.zeros((len(view.codes.kept), slopes.shape[1]))
            np.add.at(means, view.owners, center[:, None] * slopes)
            values = view.amounts[:, None] * slopes[view.places] - means[view.grid.term_of_cell]
            return [Lookup(view.grid, values)]

        return OutOfFold(np.concatenate(evidence), np.array(self.priors), finish)


@dataclass(frozen=True)
class WideLogistic(Expert):
    """The one expert that sees every column of a wide table, so it is trusted most."""

    prior: float = 0.4
    penalty: float = 4.0
    variance: float = 60.0  # of a row's scores a priori, in squared nats
    n_steps: int = 15  # more than on a narrow table, since the preconditioner is only diagonal

    def suits(self, data: TrainingData) -> bool:
        wide = data.shared(wide_table)
        return wide is not None and wide.view.n_features > 0

    def fit(self, data: TrainingData, rng: np.random.Generator) -> list[OutOfFold]:
        wide, labels = data.shared(wide_table), data.labels
        assert isinstance(wide, WideTable)
        design, parts = (
            Wide(wide.matrix, wide.means, wide.variances, self.variance),
            wide.plan.parts,
        )
        row_weights = wide.plan.training_weights(labels.weight)
        fits = fit_logistic(design, targets_of(labels), row_weights, labels.n_classes, self.n_steps)
        # The scorer has no intercept, so its mean goes to the class biases.
        offsets = fits @ design.means
        evidence = [wide.matrix[part] @ fits[k].T - offsets[k] for k, part in enumerate(parts)]

        def finish(weight: Floats, _: object) -> list[Linear]:
            return [Linear(wide.view, weighted(fits[-1].T.astype(float), weight[0]))]

        terms = np.concatenate(evidence)[:, None]
        return [OutOfFold(terms, self.prior, finish, (), self.penalty, intercepts=-offsets[-1:])]

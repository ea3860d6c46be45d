"""The terms on vectors under the sigmoid link: ridge regression, and nearness to the tag's name."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.experts.base import OutOfFold, Scorers, TrainingData, weighted
from priory.experts.embeddings.linear import fit_ridge
from priory.experts.embeddings.scorer import VectorScorer
from priory.features.vectors.geometry import Space, center_of, directions
from priory.features.vectors.views import EncodedText, Projection, VectorView
from priory.kernels.arrays import Floats, Singles


@dataclass(frozen=True)
class TagPlanes:
    """The priors are nats for a standard deviation of a tag's scores."""

    ridge_prior: float = 0.5
    name_prior: float = 1.0
    penalty: float = 4.0
    ridge: float = 1.0

    def fit(
        self, data: TrainingData, view: VectorView, poolings: Singles, trust: float
    ) -> OutOfFold:
        """`poolings` are of the labeled rows, and then of some unlabeled ones."""
        labels, plan, space = data.labels, data.plan, Space.of(poolings[:, 0])
        points, present = (
            directions(poolings[:, 0], space.center),
            np.asarray(poolings[:, 0].any(axis=1)),
        )
        planes, priors = [], []
        if len(labels):
            penalties = np.full(space.axes.shape[1], self.ridge)
            ridge = fit_ridge(points[: len(labels)] @ space.axes, labels, plan, penalties)
            planes.append((space.axes @ ridge.weights, ridge.held_out - ridge.bias))
            priors.append(self.ridge_prior)
        if isinstance(view, EncodedText) and data.known.names is not None:
            names = view.reference.encoder(list(data.known.names))[:, 0]
            slopes = directions(names, center_of(names) if len(names) > 4 else space.center).T
            planes.append((slopes, points[plan.validation] @ slopes))
            priors.append(self.name_prior)

        mean, scatter = points[present].mean(axis=0), np.cov(points[present].T, bias=True)
        evidence = np.empty((len(plan.validation), len(planes), labels.n_classes), np.float32)
        tables = np.empty((len(planes), len(mean), labels.n_classes), np.float32)
        for term, (slopes, held_out) in enumerate(planes):
            variances = np.einsum("dt,dt->t", scatter @ slopes, slopes)
            unit = (variances + 0.1 * np.median(variances) + 1e-9) ** -0.5
            evidence[:, term], tables[term] = (held_out - mean @ slopes) * unit, slopes * unit
        evidence[~present[plan.validation]] = 0

        def finish(weights: Floats, _: Scorers) -> Scorers:
            table = np.zeros((*view.shape, labels.n_classes + 1), np.float32)
            table[0] = sum(map(weighted, tables, weights))
            centers = np.stack([center_of(pooling) for pooling in poolings.swapaxes(0, 1)])
            bias = -(mean @ table[0]).astype(np.float64)
            return [VectorScorer(Projection.of(view, space), centers, table, bias, None)]

        return OutOfFold(evidence, trust * np.array(priors), finish, penalty=self.penalty)

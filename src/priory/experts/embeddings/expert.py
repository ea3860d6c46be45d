"""The expert for a column of vectors, and for texts where there is an encoder."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from priory.data.schema import Kind
from priory.experts.base import Expert, OutOfFold, Scorers, TrainingData, some_unlabeled
from priory.experts.embeddings.anchors import AnchorGraph
from priory.experts.embeddings.linear import Discriminant, Plane, fit_ridge
from priory.experts.embeddings.scorer import Neighbors, VectorScorer
from priory.experts.embeddings.tags import TagPlanes
from priory.experts.microaggregation import GROUP_SIZE
from priory.experts.text.expert import unit_spread
from priory.features.vectors.geometry import Space, center_of, directions
from priory.features.vectors.views import Projection, VectorView, vector_views
from priory.kernels.arrays import Floats, Ints, Singles
from priory.parallel import run_all


@dataclass(frozen=True)
class Embeddings(Expert):
    threaded: ClassVar[bool] = True

    # The weights to expect of each term at unit spread, shared among a table's columns.
    ridge_prior: float = 0.5
    discriminant_prior: float = 0.7
    neighbors_prior: float = 0.5
    further_prior: float = 0.1  # of the ridge on each further pooling
    penalty: float = 2.0
    ridge: float = 3.0
    further_ridge: float = 0.3
    steepness: float = 1.0  # an axis's penalty goes by its variance to minus this power
    n_anchors: tuple[int, int] = (1_000, 1_500)  # the most with few classes, and with many
    anchors_a_class: int = 20
    rows_an_anchor: int = 6
    onward: float = 0.8
    balance: float = 0.5
    min_unlabeled: float = 0.25  # for each labeled row; with fewer, EM adds nothing
    discriminant: Discriminant = field(default_factory=Discriminant)
    tags: TagPlanes = field(default_factory=TagPlanes)

    def suits(self, data: TrainingData) -> bool:
        return data.known.encoder is not None or bool(len(data.schema.of_kind(Kind.VECTOR)))

    def fit(self, data: TrainingData, rng: np.random.Generator) -> list[OutOfFold]:
        views, every = vector_views(data.sample.table, data.known.encoder), data.sample.labels
        unlabeled = some_unlabeled(every)
        if len(unlabeled) <= self.min_unlabeled * len(data.labels):
            unlabeled = unlabeled[:0]
        table = data.sample.table.take(np.r_[every.labeled, unlabeled])
        columns = [_Column(view, table.read(view).poolings) for view in views]
        return [
            self._fit_column(data, column, 1 / len(views), rng)
            if data.tags is None
            else self.tags.fit(data, column.view, column.poolings, 1 / len(views))
            for column in columns
            if len(column.present) >= GROUP_SIZE
        ]

    def _fit_column(
        self, data: TrainingData, column: _Column, trust: float, rng: np.random.Generator
    ) -> OutOfFold:
        labels, plan, space, n_labeled = data.labels, data.plan, column.space, len(data.labels)
        points, near = column.main @ space.axes, space.near(column.main)
        n_anchors = max(len(column.present) // self.rows_an_anchor, 1)
        most = int(np.clip(self.anchors_a_class * labels.n_classes, *self.n_anchors))
        seeds = near[rng.permutation(column.present)[: min(n_anchors, most)]]

        def neighbors() -> tuple[AnchorGraph, Floats]:
            onward = self.onward * (1 - n_labeled / len(near))  # labels need no detour
            graph = AnchorGraph.of(near, seeds, n_labeled, onward, self.balance)
            return graph, plan.leave_one_out(labels, graph.left_out)

        def planes() -> list[Plane]:
            penalties = self.ridge * (space.variances / space.variances.mean()) ** -self.steepness
            found = [
                fit_ridge(points[:n_labeled], labels, plan, penalties),
                self.discriminant.fit(points, near, space.variances, labels, plan),
            ]
            found = [plane._replace(weights=space.axes @ plane.weights) for plane in found]
            for at, center in enumerate(column.centers[1:], 1):
                further = directions(column.poolings[:n_labeled, at], center)
                penalties = np.full(len(center), self.further_ridge)
                found.append(fit_ridge(further, labels, plan, penalties))
            return found

        jobs: list[Any] = run_all(lambda job: job(), [neighbors, planes])
        (graph, by_neighbors), linear = jobs
        terms = np.stack([by_neighbors, *(plane.held_out for plane in linear)], 1, dtype=np.float32)
        terms[~column.poolings[plan.validation, 0].any(axis=1)] = 0
        units = np.array([unit_spread(terms[:, term]) for term in range(terms.shape[1])])
        priors = [self.neighbors_prior, self.ridge_prior, self.discriminant_prior]
        priors += [self.further_prior] * (len(column.centers) - 1)

        def finish(weights: Floats, _: Scorers) -> Scorers:
            table = np.zeros((*column.view.shape, labels.n_classes), np.float32)
            bias = np.zeros(labels.n_classes)
            for term, (plane, weight) in enumerate(zip(linear, weights[1:], strict=True)):
                table[max(term - 1, 0)] += weight * plane.weights
                bias += weight * plane.bias
            votes = Neighbors(graph.anchors, graph.votes(labels), float(weights[0]))
            parts = Projection.of(column.view, space), column.centers, table, bias
            return [VectorScorer(*parts, votes if weights[0] else None)]

        penalty = self.penalty / units.clip(1e-9) ** 2
        return OutOfFold(terms, trust * units * priors, finish, penalty=penalty)


@dataclass(frozen=True, eq=False)
class _Column:
    view: VectorView
    poolings: Singles  # of the labeled rows, then of some unlabeled ones

    @cached_property
    def present(self) -> Ints:
        return np.flatnonzero(self.main.any(axis=1))

    @cached_property
    def main(self) -> Singles:
        return directions(self.poolings[:, 0], self.space.center)

    @cached_property
    def space(self) -> Space:
        return Space.of(self.poolings[:, 0])

    @cached_property
    def centers(self) -> Singles:
        return np.stack([center_of(pooling) for pooling in self.poolings.swapaxes(0, 1)])

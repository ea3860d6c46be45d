"""Tables of very many columns: a linear expert over all numbers, and the best few for the rest."""

from functools import cached_property
from typing import Any

import numpy as np

from priory.data.schema import Kind
from priory.data.source import Sample
from priory.data.sparse import Sparse
from priory.ensemble.stacking import Candidate
from priory.experts.logistic_solver import Design, fit_logistic
from priory.experts.tabular import weights_without
from priory.features.binned_table import MOST_INDICATORS, common_levels
from priory.features.numeric.scaled import Scaled
from priory.information.dependence import class_information
from priory.kernels.arrays import Floats, Ints, Singles
from priory.likelihoods.linear import Linear

_MOST_WEIGHTS = 2**22  # columns times classes, in the linear expert
_VARIANCE = 60.0  # of a row's scores, before any label is seen
_STEPS = 15
_MOST_ANCHORS = 4  # the best columns, beside which the others are tried
_PAIRED_CLASSES = 32  # anchors times classes, at most
_PAIR_TOLL = 1.0  # nats, for the several tries


class _Columns(Design):
    """A dense or sparse matrix, centered only in effect, with a ridge."""

    def __init__(self, matrix: Any, means: Singles, variances: Singles) -> None:
        self.matrix, self.means = matrix, means
        self.ridge = np.float32(max(variances.sum(), 1e-9) / _VARIANCE)
        # Halfway to the diagonal: all the way would make rare columns race ahead and overfit.
        self.steps = 1 / np.sqrt(0.1 * matrix.shape[0] * variances + self.ridge)

    def forward(self, weights: Singles) -> Singles:
        return np.asarray((self.matrix @ weights.T).T - (weights @ self.means)[:, None])

    def backward(self, slopes: Singles) -> Singles:
        return np.asarray(slopes @ self.matrix - slopes.sum(axis=1, keepdims=True) * self.means)

    def penalize(self, weights: Singles) -> Singles:
        return self.ridge * weights

    def precondition(self, gradient: Singles) -> Singles:
        return np.asarray(gradient * self.steps)


class Wide:
    """The labeled rows of a wide table, with the numbers read once."""

    def __init__(self, sample: Sample, columns: Ints) -> None:
        table, self.labels = sample
        is_category = table.schema.kinds[columns] == Kind.CATEGORY
        self.view = Scaled.of(table, columns[~is_category])
        amounts = self.view.read(table).amounts
        self.matrix = (amounts.to_scipy() if isinstance(amounts, Sparse) else amounts).astype("f4")
        self.means = np.asarray(self.matrix.mean(axis=0))
        self.variances = np.maximum((self.matrix**2).mean(axis=0) - self.means**2, 0)
        if len(self.means) > (most := _MOST_WEIGHTS // self.labels.n_classes):
            kept, view = np.sort(np.argsort(-self.variances, kind="stable")[:most]), self.view
            self.view = Scaled(view.columns[kept], view.center[kept], view.spread[kept])
            self.matrix, self.means = self.matrix[:, kept], self.means[kept]
            self.variances = self.variances[kept]
        self.categories = columns[is_category]
        if len(self.categories):
            levels = common_levels(table, self.categories, MOST_INDICATORS)
            self.codes, self.n_codes = table.read(levels) + 1, levels.sizes + 1

    def best_columns(self, part: Ints, most: int) -> Ints:
        """The columns that say most about the class, judged without these rows."""
        weight = weights_without(self.labels, [part])[0]
        columns, nats = self.view.columns, self._information(weight)
        if len(self.categories):
            found = class_information(self.codes, self.n_codes, self.labels.index, weight)
            columns = np.concatenate([columns, self.categories])
            nats = np.concatenate([nats, found.corrected * np.log(2)])
        return np.sort(columns[np.argsort(-nats, kind="stable")[:most]])

    def _information(self, weight: Floats) -> Floats:
        """For each number, about the nats that its class means explain beyond chance.

        Dense numbers are also tried by their distance from the center, which finds a class at both
        ends, and on either side of the best few columns, which finds those that work in pairs.
        """
        nats = self._between_classes(self.matrix, self.variances, weight[None])[0]
        if isinstance(self.matrix, np.ndarray):
            nats = np.maximum(nats, self._between_classes(*self._distances, weight[None])[0])
            n_anchors = min(_MOST_ANCHORS, _PAIRED_CLASSES // self.labels.n_classes)
            if len(anchors := np.argsort(-nats, kind="stable")[:n_anchors]):
                nats = np.maximum(nats, self._beside(anchors, weight))
        return np.asarray(nats / weight.sum())

    def _beside(self, anchors: Ints, weight: Floats) -> Floats:
        """Each column's nats within the two sides of the anchor that suits it best."""
        above = (self.matrix[:, anchors] > self.means[anchors]).T
        sides = np.concatenate([above, ~above]) * weight
        within = self._between_classes(self.matrix, self.variances, sides)
        return np.asarray(np.add(*np.split(within, 2)).max(axis=0) - _PAIR_TOLL)

    @cached_property
    def _distances(self) -> tuple[Singles, Singles]:
        distances = np.abs(self.matrix - self.means)
        return distances, np.maximum(self.variances - distances.mean(axis=0) ** 2, 0)

    def _between_classes(self, matrix: Any, variances: Singles, weights: Floats) -> Floats:
        """(weightings, columns) nats, summed over the rows."""
        index, n_classes, totals = self.labels.index, self.labels.n_classes, weights.sum(axis=1)
        between = np.zeros((len(weights), len(variances)))
        centers = weights.astype(np.float32) @ matrix / totals.clip(1e-30)[:, None]
        for start in range(0, n_classes, 16):
            classes = np.arange(start, min(start + 16, n_classes))
            members = ((index == classes[:, None]) * weights[:, None]).astype(np.float32)
            rows = members.sum(axis=2, keepdims=True, dtype=np.float64)
            sums = (members.reshape(-1, len(index)) @ matrix).reshape(*members.shape[:2], -1)
            between += (np.square(sums - rows * centers[:, None]) / (rows + 1)).sum(axis=1)
        return np.asarray((between / (variances + 1 / len(index)) - (n_classes - 1)) / 2)

    def linear(self, parts: list[Ints]) -> list[Candidate]:
        labels, view, matrix = self.labels, self.view, self.matrix
        if not view.n_features:
            return []
        design = _Columns(matrix, self.means, self.variances)
        row_weights = weights_without(labels, parts)
        fits = fit_logistic(design, labels.index, row_weights, labels.n_classes, _STEPS)
        evidence = np.concatenate([matrix[p] @ fit.T for p, fit in zip(parts, fits, strict=False)])
        # The scorer has no intercept, so its mean goes to the class biases.
        offsets = fits @ design.means
        evidence -= np.repeat(offsets[:-1], [len(part) for part in parts], axis=0)

        def finish(weight: Floats, _: object) -> list[Linear]:
            return [Linear(view, np.ascontiguousarray(fits[-1].T * weight[0], np.float64))]

        return [Candidate(evidence[:, None], 0.4, 4.0, finish, intercepts=-offsets[-1:])]

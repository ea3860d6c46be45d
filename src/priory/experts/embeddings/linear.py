"""Two linear classifiers in closed form: ridge regression, and a discriminant after EM."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from priory.data.folds import FoldPlan
from priory.data.labels import Labels
from priory.data.tag_labels import TagLabels
from priory.experts.text.em import Balancer, EMSettings, expected_shares
from priory.features.vectors.geometry import unit_length
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.linalg import definite
from priory.kernels.simd import padded
from priory.parallel import run_all


class Plane(NamedTuple):
    weights: Floats  # (features, classes)
    bias: Floats
    held_out: Singles  # (validation rows, classes)


def one_hot(labels: Labels) -> Singles:
    """(rows, classes), with each row's weight at its class."""
    if isinstance(labels, TagLabels):  # a tag that was not judged counts at its usual rate
        shares = np.where((signs := labels.signs()) == 0, labels.rates(), signs > 0)
        return (shares * labels.weight[:, None]).astype(np.float32)
    table = np.zeros((len(labels), labels.n_classes), np.float32)
    table[np.arange(len(labels)), labels.index] = labels.weight
    return table


def fit_ridge(points: Singles, labels: Labels, plan: FoldPlan, penalties: Floats) -> Plane:
    """Least squares on the classes' indicators, whose leave-one-out scores need no refit."""
    from scipy.linalg import cholesky, lapack

    points = np.c_[points, np.ones(len(points), np.float32)]
    ridge, solutions = np.diag(np.append(penalties, 1)), []

    def products(labels: Labels, rows: slice | Ints) -> Floats:
        scaled = points[rows] * np.sqrt(labels.weight[rows], dtype=np.float32)[:, None]
        return np.asarray(scaled.T @ scaled, np.float64)

    whole = definite(products(labels, slice(None)), np.float32) + ridge

    def left_out(known: Labels, rows: Ints) -> Singles:
        gone = np.flatnonzero(known.weight != labels.weight)
        upper = cholesky(whole - products(labels, gone) if len(gone) else whole)
        whitening = lapack.dtrtri(upper)[0].astype(np.float32)
        targets = whitening.T @ (points.T @ one_hot(known))
        solutions.append(whitening @ targets)
        whitened = points[rows] @ whitening
        squares = np.vecdot(whitened, whitened)[:, None]
        leverage = np.minimum(squares * known.weight[rows, None], 0.999).astype(np.float32)
        return np.asarray((whitened @ targets - squares * one_hot(known[rows])) / (1 - leverage))

    held_out = plan.leave_one_out(labels, left_out)
    return Plane(solutions[0][:-1], solutions[0][-1], held_out)


@dataclass(frozen=True)
class Discriminant:
    """Gaussian classes with one covariance, whose means EM moves toward the unlabeled rows."""

    n_folds: int = 4  # each is a whole run
    n_rounds: int = 6
    shrinkage: float = 0.5  # of the covariance toward a sphere, in mean variances
    em: EMSettings = EMSettings(spread=4.5, label_weight=3.0, min_responsibility=0.0)  # noqa: RUF009

    def fit(
        self, points: Singles, near: Singles, variances: Singles, labels: Labels, plan: FoldPlan
    ) -> Plane:
        """`points` lie on the principal axes, the labeled first. EM runs on `near`."""
        folds, n_folds = plan.fold_of_rows(self.n_folds)
        n_labeled, pinned = len(labels), self.em.label_weight * one_hot(labels)
        held_out = np.zeros(pinned.shape, np.float32)

        def without(fold: int) -> Singles:
            known, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            shares = self._spread(near, labels, known, pinned[known])
            shares[unseen] = 0
            weights, bias = self._plane(points, variances, shares)
            held_out[unseen] = points[unseen] @ weights + bias
            return shares

        shares = np.asarray(sum(run_all(without, range(n_folds)))) / np.float32(n_folds)
        shares[:n_labeled] = pinned
        return Plane(*self._plane(points, variances, shares), held_out[plan.validation])

    def _spread(self, near: Singles, labels: Labels, known: Ints, pinned: Singles) -> Singles:
        """Each row's weight in each class, by spherical EM that is held as that of texts is."""
        shares = np.zeros((len(near), labels.n_classes), np.float32)
        shares[known] = pinned
        if len(near) == len(labels) or not len(known):
            return shares
        balancer = Balancer(self.em, expected_shares(labels[known].class_weights()))
        for step in range(self.n_rounds):
            weight = min(len(labels) / len(near) * self.em.growth**step, 1)
            scores = near @ padded(unit_length(shares.T @ near).T)
            shares = balancer.responsibilities(scores, weight)[:, : labels.n_classes]
            shares[known] = pinned
        return shares

    def _plane(self, points: Singles, variances: Singles, shares: Singles) -> tuple[Floats, Floats]:
        """The variance within classes is that of all rows, less most of that between classes.

        The former is diagonal here, so Woodbury's identity leaves a system of the classes' size.
        """
        sizes = shares.sum(axis=0, dtype=np.float64) + 1e-3
        means = (shares.T @ points) / sizes[:, None]
        scales = (variances + self.shrinkage * variances.mean()) ** -0.5
        means *= scales
        between = means * np.sqrt(sizes / sizes.sum())[:, None]
        _, singular, axes = np.linalg.svd(between, full_matrices=False)
        gains = 1 / (1 - np.minimum(singular**2, 0.8)) - 1
        weights = means + (means @ axes.T * gains) @ axes
        return (weights * scales).T, -np.vecdot(means, weights) / 2

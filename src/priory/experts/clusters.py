"""What unlabeled rows teach: rows that they join into one cluster tend to share a class.

Clusters are found without labels, so they cannot drift away from them as EM does, and leaving a
label out is exact.
"""

from dataclasses import dataclass

import numpy as np

from priory.data.labels import Labels
from priory.experts.base import OutOfFold
from priory.experts.inducing_points import InducingPoints, as_probes, cauchy_kernel
from priory.experts.microaggregation import group_means
from priory.experts.tabular import FEW_LABELS, TabularData, TabularExpert
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.linalg import definite
from priory.kernels.neighbors import squared_distances


@dataclass(frozen=True)
class Clusters(TabularExpert):
    """Two terms: a cluster kernel from mixtures (Chapelle et al., 2002), and one from walks."""

    priors: tuple[float, float] = (0.12, 0.08)
    min_unlabeled: int = 50  # fewer show no shape that the labeled rows do not
    max_clusters: int = 48
    em_rounds: int = 6  # the kernel averages six mixtures, so none has to converge
    degrees_of_freedom: float = 8.0  # so that outliers get no cluster of their own
    pooled_rows: float = 20.0  # how many rows' worth of the pooled covariance each cluster gets
    ridge: float = 0.03  # of a feature's mean variance
    n_neighbors: int = 7  # of the random walk; more would bridge the gaps between classes
    n_steps: int = 20
    n_regions: int = 64  # in which a walk's stays are counted
    label_noise: float = 0.15  # beside a variance of 1 among clusters
    length_scale: float = 0.7  # of that surface; two random rows lie 1 apart
    smoothing: float = 0.02  # of that surface

    def suits_table(self, table: TabularData) -> bool:
        is_scarce = len(table.labels) <= FEW_LABELS and len(table.unlabeled) >= self.min_unlabeled
        return is_scarce and not table.has_tags

    def fit_table(self, table: TabularData, rng: np.random.Generator) -> OutOfFold:
        labels, n_classes = table.labels, table.labels.n_classes
        order = np.r_[: len(labels), len(labels) + rng.permutation(len(table.unlabeled))]
        rows = table.all_features[order]
        scale = np.full(rows.shape[1], (2 * table.variance.sum()) ** -0.5, np.float32)
        placed = (rows - rows.mean(axis=0)) * scale
        axes = np.linalg.eigh(placed.T @ placed)[1]
        coarse, fine = placed @ axes[:, -6:], placed @ axes[:, -14:]
        ridge = self.ridge / (2 * rows.shape[1])
        mixtures = np.hstack(
            _mixtures(self, coarse, (n_classes, 4, 16), ridge, 2.5, rng)
            + _mixtures(self, fine, (2 * n_classes, 8, 24), ridge, 3.5, rng)
        )
        fits = [
            _Process(each, labels, self.label_noise) for each in (mixtures, _walks(self, placed))
        ]

        def finish(weight: Floats, _: object) -> list[InducingPoints]:
            """A smooth surface through the means of close rows carries the scores to new rows."""
            groups, near = table.close_rows, scale / np.float32(self.length_scale)
            points = group_means(table.all_features, groups).astype(np.float32)
            scores = np.tensordot(weight, [fit.scores() for fit in fits], 1)
            scores = group_means(scores[np.argsort(order)], groups)
            matrix = cauchy_kernel(points, as_probes(points, near), near).astype(np.float64)
            smoothed = definite(matrix, np.float32) + self.smoothing * np.eye(len(points))
            weights = np.linalg.solve(smoothed, scores - scores.mean(axis=0))
            typical = matrix.mean(axis=0)
            return [InducingPoints(table.view, near.astype(np.float64), points, typical, weights)]

        evidence = [table.plan.leave_one_out(labels, fit.left_out) for fit in fits]
        return OutOfFold(np.stack(evidence, axis=1), np.array(self.priors), finish)


class _Process:
    """A Gaussian process on the overlap of memberships, fitted to the classes' indicators."""

    def __init__(self, memberships: Singles, labels: Labels, noise: float) -> None:
        roots = np.sqrt(memberships / (memberships.sum(axis=1, keepdims=True) + 1e-30))
        self.overlap = (roots @ roots[: len(labels)].T).astype(np.float64) + 1
        self.labels, self.noise = labels, noise
        self.truth = np.eye(labels.n_classes)[labels.index]
        self.nats = 3 + 1.5 * np.log(labels.n_classes)  # for a whole unit of probability
        self.inverse = self._inverse(labels)

    def _inverse(self, labels: Labels) -> Floats:
        noise = np.diag(self.noise / labels.weight.clip(1e-9))
        return np.asarray(np.linalg.inv(definite(self.overlap[: len(labels)], np.float32) + noise))

    def scores(self) -> Floats:
        pulls = self.inverse @ (self.truth - 1 / self.labels.n_classes)
        return np.asarray(self.nats * (self.overlap @ pulls))

    def left_out(self, labels: Labels, rows: Ints) -> Floats:
        inverse = self.inverse if labels is self.labels else self._inverse(labels)
        misses = inverse[rows] @ (self.truth - 1 / labels.n_classes) / inverse[rows, rows, None]
        truth, weight = self.truth[rows], labels.weight[rows, None]
        others = (labels.class_weights() - weight * truth) / (labels.weight.sum() - weight + 1e-9)
        return np.asarray(self.nats * (truth - misses - others))


def _nearest(rows: Singles, points: Singles) -> Singles:
    """(rows, points), with a 1 at each row's nearest point."""
    nearest = squared_distances(rows, points).argmin(axis=1)
    return np.asarray(np.eye(len(points), dtype=np.float32)[nearest])


def _mixtures(
    settings: Clusters,
    rows: Singles,
    sizes: tuple[int, ...],
    ridge: float,
    blur: float,
    rng: np.random.Generator,
) -> list[Singles]:
    """For each size, the responsibilities of a Student-t mixture, softened by `blur`."""
    extended = np.column_stack([rows, np.ones(len(rows), np.float32)])
    products = (extended[:, :, None] * extended[:, None]).reshape(len(rows), -1)
    found = []
    for size in sizes:
        centers = rng.permutation(rows)[: min(size, settings.max_clusters)]
        for _ in range(3):
            responsibilities = _nearest(rows, centers).T
            centers = responsibilities @ rows / (responsibilities.sum(axis=1, keepdims=True) + 1e-6)
        for _ in range(settings.em_rounds):
            logs = _log_densities(settings, responsibilities @ products, products, ridge)
            logs -= logs.max(axis=0)
            responsibilities = _normalized(logs)
        found.append(_normalized(logs / blur).T)
    return found


def _normalized(logs: Singles) -> Singles:
    responsibilities = np.exp(np.maximum(logs, -30))
    return np.asarray(responsibilities / responsibilities.sum(axis=0))


def _log_densities(settings: Clusters, sums: Singles, products: Singles, ridge: float) -> Singles:
    """(clusters, rows), from each cluster's sums of products of features and a 1."""
    width = round(sums.shape[1] ** 0.5) - 1
    freedom, pooled_rows = settings.degrees_of_freedom, settings.pooled_rows
    moments = sums.reshape(-1, width + 1, width + 1).astype(np.float64)
    mass = moments[:, -1:, -1:] + 1e-3
    means = moments[:, :-1, -1:] / mass
    scatter = definite(moments[:, :-1, :-1], np.float32) - mass * means * means.mT
    pooled = scatter.sum(axis=0) / len(products)
    covariances = (scatter + pooled_rows * pooled) / (mass + pooled_rows) + ridge * np.eye(width)
    shift = np.concatenate([np.broadcast_to(np.eye(width), covariances.shape), -means], axis=2)
    forms = (shift.mT @ np.linalg.solve(covariances, shift)).astype(np.float32)
    squares = np.maximum(forms.reshape(len(forms), -1) @ products.T, 0)
    peaks = np.log(mass[:, 0]) - np.linalg.slogdet(covariances)[1][:, None] / 2
    return np.asarray(peaks.astype("f4") - (freedom + width) / 2 * np.log(freedom + squares))


def _walks(settings: Clusters, rows: Singles) -> Singles:
    """How long a random walk between near neighbors stays in each region, from each row."""
    distances = squared_distances(rows, rows)
    np.fill_diagonal(distances, np.inf)
    each = np.arange(len(rows))
    shape = settings.n_neighbors, len(rows)
    nearest, gaps = np.empty(shape, np.int64), np.empty(shape)
    for neighbor, gap in zip(nearest, gaps, strict=True):
        neighbor[:] = distances.argmin(axis=1)
        gap[:], distances[each, neighbor] = distances[each, neighbor], np.inf
    chances = _normalized((-2 * gaps / (gaps.mean(axis=0) + 1e-9)).astype(np.float32)).T[:, None]
    place = _nearest(rows, rows[-settings.n_regions :])
    stays = np.zeros_like(place)
    for _ in range(settings.n_steps):
        place = (chances @ place.take(nearest.T, axis=0))[:, 0]
        stays += place
    return stays

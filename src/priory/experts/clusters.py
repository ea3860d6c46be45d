"""What unlabeled rows teach: rows that they join into one cluster tend to share a class.

Clusters are found without labels, so they cannot drift away from them as EM does, and leaving a
label out is exact.
"""

import numpy as np

from priory.ensemble.stacking import Candidate
from priory.experts.inducing_points import Landmarks, as_probes, likeness
from priory.experts.tabular import Trial
from priory.kernels.arrays import Floats, Singles

LEAST_UNLABELED = 50
_MOST_CLUSTERS = 48
_EM_ROUNDS = 6
_FREEDOM = 8.0
_SHARED_ROWS = 20.0  # how many rows' worth of the pooled covariance each cluster gets
_RIDGE = 0.03
_NEIGHBORS, _STEPS, _REGIONS = 7, 20, 64  # of the random walk
_NOISE = 0.15  # of a label, beside a variance of 1 among clusters
_LANDMARKS = 600
_REACH = 0.7


def clusters(trial: Trial, rng: np.random.Generator) -> Candidate:
    n_classes = trial.labels.n_classes
    rows = np.concatenate([trial.features, rng.permutation(trial.unlabeled)])
    scale = np.full(rows.shape[1], (2 * trial.variance.sum()) ** -0.5, np.float32)
    placed = (rows - rows.mean(axis=0)) * scale
    axes = np.linalg.eigh(placed.T @ placed)[1]
    coarse, fine = placed @ axes[:, -6:], placed @ axes[:, -14:]
    ridge = _RIDGE / (2 * rows.shape[1])
    mixtures = np.hstack(
        _mixtures(coarse, (n_classes, 4, 16), ridge, 2.5, rng)
        + _mixtures(fine, (2 * n_classes, 8, 24), ridge, 3.5, rng)
    )
    fits = [_regress(trial, memberships) for memberships in (mixtures, _walks(placed))]

    def finish(weight: Floats, _: object) -> list[Landmarks]:
        """A smooth surface through the rows' scores carries them over to new rows."""
        points, near = rows[:_LANDMARKS], scale / np.float32(_REACH)
        scores = sum(w * every[:_LANDMARKS] for w, (_, every) in zip(weight, fits, strict=True))
        matrix = likeness(points, as_probes(points, near), near).astype(np.float64)
        typical = matrix.mean(axis=0)
        weights = np.linalg.solve(matrix + 0.02 * np.eye(len(points)), scores - np.mean(scores, 0))
        return [Landmarks(trial.view, near.astype(np.float64), points, typical, weights)]

    evidence = np.stack([left_out[trial.held] for left_out, _ in fits], axis=1)
    return trial.candidate(evidence, np.array([0.12, 0.08]), finish)


def _regress(trial: Trial, memberships: Singles) -> tuple[Floats, Floats]:
    """A Gaussian process on the overlap of memberships, fitted to the classes' indicators.

    Gives the scores of each labeled row without its label, and those of all rows.
    """
    labels = trial.labels
    roots = np.sqrt(memberships / (memberships.sum(axis=1, keepdims=True) + 1e-30))
    overlap = (roots @ roots[: len(labels)].T).astype(np.float64) + 1
    truth, weight = np.eye(labels.n_classes)[labels.index], labels.weight[:, None]
    inverse = np.linalg.inv(overlap[: len(labels)] + np.diag(_NOISE / labels.weight.clip(1e-9)))
    pulls = inverse @ (truth - 1 / labels.n_classes)
    totals, total = labels.class_weights(), labels.weight.sum()
    others = (totals - weight * truth) / np.maximum(total - weight, 1e-9)
    nats = 3 + 1.5 * np.log(labels.n_classes)  # for a whole unit of probability
    left_out = truth - pulls / inverse.diagonal()[:, None] - others
    return nats * left_out, nats * (overlap @ pulls)


def _squared_distances(rows: Singles, points: Singles) -> Singles:
    distances = rows @ (-2 * points.T)
    distances += np.vecdot(rows, rows)[:, None]
    distances += np.vecdot(points, points)
    return np.asarray(np.maximum(distances, 0, out=distances))


def _nearest(rows: Singles, points: Singles) -> Singles:
    """(rows, points), with a 1 at each row's nearest point."""
    nearest = _squared_distances(rows, points).argmin(axis=1)
    return np.asarray(np.eye(len(points), dtype=np.float32)[nearest])


def _mixtures(
    rows: Singles, sizes: tuple[int, ...], ridge: float, blur: float, rng: np.random.Generator
) -> list[Singles]:
    """For each size, the rows' shares in a mixture of Student-t densities, softened by `blur`."""
    extended = np.column_stack([rows, np.ones(len(rows), np.float32)])
    products = (extended[:, :, None] * extended[:, None]).reshape(len(rows), -1)
    found = []
    for size in sizes:
        centers = rng.permutation(rows)[: min(size, _MOST_CLUSTERS)]
        for _ in range(3):
            shares = _nearest(rows, centers).T
            centers = shares @ rows / (shares.sum(axis=1, keepdims=True) + 1e-6)
        for _ in range(_EM_ROUNDS):
            logs = _log_densities(shares @ products, products, ridge)
            logs -= logs.max(axis=0)
            shares = _normalized(logs)
        found.append(_normalized(logs / blur).T)
    return found


def _normalized(logs: Singles) -> Singles:
    shares = np.exp(np.maximum(logs, -30))
    return np.asarray(shares / shares.sum(axis=0))


def _log_densities(sums: Singles, products: Singles, ridge: float) -> Singles:
    """(clusters, rows), from each cluster's sums of products of the features and a constant 1."""
    width = round(sums.shape[1] ** 0.5) - 1
    moments = sums.reshape(-1, width + 1, width + 1).astype(np.float64)
    mass = moments[:, -1:, -1:] + 1e-3
    means = moments[:, :-1, -1:] / mass
    scatter = moments[:, :-1, :-1] - mass * means * means.mT
    pooled = scatter.sum(axis=0) / len(products)
    covariances = (scatter + _SHARED_ROWS * pooled) / (mass + _SHARED_ROWS) + ridge * np.eye(width)
    shift = np.concatenate([np.broadcast_to(np.eye(width), covariances.shape), -means], axis=2)
    forms = (shift.mT @ np.linalg.solve(covariances, shift)).astype(np.float32)
    squares = np.maximum(forms.reshape(len(forms), -1) @ products.T, 0)
    peaks = np.log(mass[:, 0]) - np.linalg.slogdet(covariances)[1][:, None] / 2
    return np.asarray(peaks.astype("f4") - (_FREEDOM + width) / 2 * np.log(_FREEDOM + squares))


def _walks(rows: Singles) -> Singles:
    """How long a random walk between near neighbors stays in each region, from each row."""
    distances = _squared_distances(rows, rows)
    np.fill_diagonal(distances, np.inf)
    each = np.arange(len(rows))
    nearest, gaps = np.empty((_NEIGHBORS, len(rows)), np.int64), np.empty((_NEIGHBORS, len(rows)))
    for neighbor, gap in zip(nearest, gaps, strict=True):
        neighbor[:] = distances.argmin(axis=1)
        gap[:], distances[each, neighbor] = distances[each, neighbor], np.inf
    chances = _normalized((-2 * gaps / (gaps.mean(axis=0) + 1e-9)).astype(np.float32)).T[:, None]
    place = _nearest(rows, rows[-_REGIONS:])
    stays = np.zeros_like(place)
    for _ in range(_STEPS):
        place = (chances @ place.take(nearest.T, axis=0))[:, 0]
        stays += place
    return stays

"""Fits `Novelty`: how strange a labeled row looks without its label is the measure for the rest.

The unlabeled rows then show how many are stranger than that, as in the two-groups model of false
discoveries (Efron et al., 2001; Storey, 2002).
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from priory.data.folds import FoldPlan
from priory.data.source import Sample
from priory.features.embedding import Embedding
from priory.features.views import DenseView
from priory.kernels import tables
from priory.kernels.arrays import Flags, Floats, Ints, Singles
from priory.kernels.neighbors import squared_distances
from priory.model.novelty import Novelty, nearness, signs
from priory.validation.copies import ENOUGH_UNLABELED


@dataclass(frozen=True)
class NoveltySettings:
    n_neighbors: int = 10  # of the random walk
    n_steps: int = 12  # enough to cross a class, and too few to fill the next
    max_prototypes: int = 600  # every row is compared with them all
    min_members: int = 3  # of a prototype, so that it gives no row away
    # Of the signs, each in its spread among the labeled rows or in this floor.
    weights: tuple[float, ...] = (1.0, 2.0, 1.0)
    floors: tuple[float, ...] = (0.7, 0.35, 0.1)
    separation: tuple[float, float] = (2.0, 4.0)  # spreads between a new class and the known ones
    easier: float = 0.35  # spreads by which the unlabeled rows are surer, if labels were chosen
    most_shift: float = 1.5  # spreads, of all classes alike; past that, most rows are new
    base_rate: float = 0.01  # of new classes, where nothing shows any
    significance: float = 3.0  # standard errors; high, since neighbors' signs are not independent


SETTINGS = NoveltySettings()


def fit_novelty(
    views: tuple[DenseView, ...],
    sample: Sample,
    probabilities: Floats,
    honest: Floats,
    plan: FoldPlan,
    is_shifted: bool,
) -> tuple[Novelty, float, Floats] | None:
    """The detector, the share of unlabeled rows in new classes, and the labeled rows' novelty.

    `probabilities` are the model's for all rows, and `honest` the held-out ones of the labeled.
    Rows that are known to be of other groups or times are strange anyway, and so show nothing.
    """
    (table, labels), settings = sample, SETTINGS
    labeled, unlabeled = labels.labeled, labels.unlabeled
    if len(labeled) < 2 * settings.min_members or table.n_rows < 3 * settings.n_neighbors:
        return None
    # Its own label would pull a row toward the other labeled ones.
    seen = probabilities.copy()
    seen[labeled] = honest
    embedding = Embedding.of(views, table, seen, labels.index)
    points = embedding.points(table, seen)
    prototypes, members = _prototypes(points, settings)
    sizes, each = np.bincount(members), np.arange(table.n_rows)

    # Each fold's labels spread on their own, so that a labeled row can do without its fold's.
    folds = np.zeros((table.n_rows, len(plan.parts)), np.float32)
    for fold, part in enumerate(plan.parts):
        folds[labeled[part], fold] = 1
    can_tell = len(unlabeled) >= ENOUGH_UNLABELED and not is_shifted
    spread: Any = (
        _walked(points, folds, settings) if can_tell else np.ones_like(folds) / len(plan.parts)
    )
    support, counts = _sums(spread, members) / sizes[:, None], _sums(folds, members)

    distances = squared_distances(points, prototypes)
    distances[each, members] *= np.square(sizes / (sizes - 1))[members]  # as if it were no member
    has_label = (1 - folds) @ counts.T > 0
    nearest = np.where(has_label, distances, np.inf).min(axis=1)
    others = 1 - folds
    reached = np.vecdot(nearness(distances) @ support, others) / others.mean(axis=1).clip(1e-9)
    found = signs(seen.max(axis=1), reached, nearest)

    # People label rare classes more often than they occur, so the mix is that of the unlabeled.
    guesses, weight = seen.argmax(axis=1), np.ones(len(labeled))
    if can_tell:
        theirs, ours = (
            np.bincount(guesses[r], minlength=seen.shape[1]) for r in (unlabeled, labeled)
        )
        weight = ((theirs / len(unlabeled) * len(labeled) + 10) / (ours + 10))[guesses[labeled]]
    weights = settings.weights / np.maximum(found[labeled].std(axis=0), settings.floors)
    mean = np.average(found[labeled] @ weights, weights=weight)
    unit = max(np.sqrt(np.average((found[labeled] @ weights - mean) ** 2, weights=weight)), 0.5)
    scores = (found @ weights - mean) / unit
    share, apart = 0.0, settings.separation[0]
    offset = min(_common_shift(scores, guesses, labeled, unlabeled), settings.most_shift)
    scores[unlabeled] -= offset
    mean += offset * unit
    if can_tell:
        excess = partial(_excess, labeled, unlabeled, weight, plan.n_groups)
        # Easy rows far from any label are no new class, and nor are hard rows near some.
        (clear, sure), (_, unsupported) = excess(scores, 0.9), excess(found[:, 1], 0.9)
        belief = 0.5 + 0.5 * np.tanh(1.5 * (min(sure, unsupported + 1) - settings.significance))
        # Labels that were chosen for being hard leave rows that are far from them but easier.
        harder = found[unlabeled, 0].mean() - found[labeled, 0].mean()
        belief *= 0.5 + 0.5 * np.tanh(6 * (harder * weights[0] + settings.easier))
        # Some new rows look usual too, and fewer do so by a lower bar.
        share = float(belief * np.clip(1.1 * excess(scores, 0.7)[0], clear, min(2 * clear, 1)))
        share = share if share > settings.base_rate else 0.0
        apart = float(np.clip(scores[unlabeled].mean() / max(share, 0.1), *settings.separation))
        apart = apart if share > 0.1 else settings.separation[0]
    rate = min(share + settings.base_rate, 0.95)
    bias = float(np.log(rate / (1 - rate)) - apart**2 / 2 - apart * mean / unit)
    total, marked = support.sum(axis=1).astype(np.float32), counts.sum(axis=1) > 0
    detector = Novelty(embedding, prototypes, total, marked, apart * weights / unit, bias)
    return detector, share, detector.from_signs(found[labeled])


def _common_shift(scores: Floats, guesses: Ints, labeled: Ints, unlabeled: Ints) -> float:
    """How much stranger the unlabeled rows of nearly every class are.

    New classes pass for a few of the known ones. What touches them all is another source of rows.
    """
    shifts = []
    for guess in np.flatnonzero(np.bincount(guesses[unlabeled]) >= 10):
        ours, theirs = (scores[rows[guesses[rows] == guess]] for rows in (labeled, unlabeled))
        shifts.append(np.median(theirs) - ours.sum() / (len(ours) + 2))
    return max(float(np.quantile(shifts, 0.3, method="lower")), 0) if shifts else 0.0


def _excess(
    labeled: Ints, unlabeled: Ints, weight: Floats, n_groups: int, scores: Floats, usual: float
) -> tuple[float, float]:
    """By what share fewer unlabeled rows score as this share of the labeled ones does, and by
    how many standard errors."""
    known, others = scores[labeled], scores[unlabeled]
    order = np.argsort(known)
    limit = known[order][np.searchsorted(np.cumsum(weight[order]), usual * weight.sum())]
    ours, theirs = np.average(known <= limit, weights=weight), np.mean(others <= limit)
    n_known = min(weight.sum() ** 2 / (weight @ weight), n_groups)
    # Cohen's h, whose spread does not depend on the shares; a limit favors the rows that set it.
    h = 2 * (np.arcsin(np.sqrt(ours * n_known / (n_known + 1))) - np.arcsin(np.sqrt(theirs)))
    return float(1 - theirs / ours), float(h / np.sqrt(1 / n_known + 1 / len(others)))


def _prototypes(points: Singles, settings: NoveltySettings) -> tuple[Singles, Ints]:
    """A few rounds of k-means, in which small clusters give their rows to the others."""
    n_clusters = min(settings.max_prototypes, len(points) // (settings.min_members + 1))
    centers = np.random.default_rng(0).permutation(points)[:n_clusters]
    for least in (2, 2, settings.min_members, 1):
        _, members, sizes = np.unique(
            squared_distances(points, centers).argmin(1), False, True, True
        )
        centers = (_sums(points, members) / sizes[:, None]).astype(np.float32)
        kept: Flags = sizes >= least
        if least > 1:
            centers = centers[kept]
    if sizes.min() < settings.min_members:  # the last means have moved, and left some short
        kept = sizes >= settings.min_members
        nearest = np.flatnonzero(kept)[squared_distances(points, centers[kept]).argmin(axis=1)]
        _, members, sizes = np.unique(np.where(kept[members], members, nearest), False, True, True)
        centers = (_sums(points, members) / sizes[:, None]).astype(np.float32)
    return centers, members


def _sums(rows: Singles, members: Ints) -> Singles:
    order = np.argsort(members, kind="stable")
    return np.add.reduceat(rows[order], np.flatnonzero(np.diff(members[order], prepend=-1)))


def _walked(points: Singles, marks: Singles, settings: NoveltySettings) -> Singles:
    """How often a random walk between neighbors meets each kind of mark, over the usual rate."""
    n_rows, k = len(points), settings.n_neighbors
    nearest = np.empty((n_rows, k), np.int32)
    for start in range(0, n_rows, 256):
        distances = squared_distances(points[start : start + 256], points)
        np.fill_diagonal(distances[:, start:], np.inf)
        nearest[start : start + 256] = np.argpartition(distances, k, axis=1)[:, :k]
    degrees = k + np.bincount(nearest.ravel(), minlength=n_rows)[:, None]
    met, at = np.zeros(marks.shape), marks.astype(np.float64)
    rate = marks.sum() / n_rows
    for _ in range(settings.n_steps):
        sums = np.zeros(at.shape)
        tables.gather(nearest, at, sums)  # along each link, and back
        tables.scatter(nearest, at, sums)
        met += (at := sums / degrees)
    return np.asarray(met / (settings.n_steps * rate), np.float32)

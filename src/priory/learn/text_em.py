"""EM that holds on to its labels.

Textbook EM on text is sure of its first guesses and lets one class swallow others. Here each
document is scored without its own mass, the scores are brought to a fixed spread, the classes are
held near their expected shares, and the unlabeled documents gain weight a round at a time.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from priory.data.labels import Labels
from priory.data.rows import Rows
from priory.factors.profile import add_left_out, log_ratios
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.lanes import aligned, padded
from priory.kernels.shares import center, exponentiate, share_out, sum_pulls
from priory.kernels.threads import in_order
from priory.learn.margins import Fitted

_FOLDS = 4
_ROUNDS = 5
_LAST_ROUNDS = 1
_GROWTH = 4.0
_SPREAD = 3.0
_LABEL_WEIGHT = 8.0
_FIRMNESS = 0.75  # 1 would force the expected class shares, 0 would only weigh by them
_BALANCINGS = 2
_LEAST_SHARE = 0.2  # of a row's largest; smaller ones are noise, and are dropped
_ANCHOR = 0.2  # of the labels' own scores, against 1 for those of EM
_LAST_ANCHOR = 0.2
_ANCHOR_STRENGTH = 0.2
_STRENGTH = 1.0
_EARLY = (1.0, 0.25, 0.0)  # the weight of words, pairs and pieces while the rounds run
_LAST = (1.0, 0.5, 1.0)
_MOST_PAIRS = 2**20


def fit_em(kinds: Sequence[Rows], scales: Sequence[Singles], labels: Labels, turns: Ints) -> Fitted:
    """Run EM without each fold's labels, then once more from the mean of those runs.

    A label spreads to its neighbors, so only a run that never had it can judge it. The rows of
    `kinds` are the labeled ones, then the unlabeled.
    """
    n_labeled, n_rows, folds = len(labels), len(kinds[0]), turns % _FOLDS
    early = _EARLY if (kinds[1].stops - kinds[1].starts).sum() <= _MOST_PAIRS else (1.0, 0.0, 0.0)
    held_out = np.empty((n_labeled, labels.n_classes), np.float32)

    def without(fold: int) -> Singles:
        run = _Run(kinds, scales, labels, np.flatnonzero(folds != fold), early, _ANCHOR)
        for weight in np.minimum(n_labeled / n_rows * _GROWTH ** np.arange(_ROUNDS), 1):
            run.step(early, weight)
        scores = run.scores(_LAST, _STRENGTH, n_labeled)
        held_out[folds == fold] = scores[folds == fold, : labels.n_classes]
        run.shares /= weight * _FOLDS
        return run.shares

    run = _Run(kinds, scales, labels, np.arange(n_labeled), _LAST, _LAST_ANCHOR)
    for shares in in_order(without, range(_FOLDS)):
        run.shares += shares
    run.pin()
    for _ in range(_LAST_ROUNDS):
        run.step(_LAST, 1.0)
    weights = np.empty((kinds[-1].span.stop, labels.n_classes), np.float32)
    for rows, scale, weight in zip(kinds, scales, _LAST, strict=True):
        part = weights[rows.span.start : rows.span.stop]
        log_ratios(rows, scale / _STRENGTH, run.shares, part)
        part *= weight
    return Fitted(weights, held_out)


def standardized(scores: Singles) -> tuple[Singles, float]:
    """The scores centered in each row and at unit spread, and the factor that scaled them."""
    n_classes = scores.shape[1]
    centered = scores - (scores @ np.full(n_classes, 1 / n_classes, np.float32))[:, None]
    spread = np.sqrt(np.vdot(centered, centered) / max(centered.size, 1))
    factor = float(1 / spread) if spread > 1e-5 else 0.0
    centered *= factor
    return centered, factor


def expected_shares(counts: Floats) -> Floats:
    """Class shares, drawn toward equal ones as far as chance could explain their differences."""
    present = counts > 0
    mean = counts.sum() / max(present.sum(), 1)
    excess = np.sum((counts[present] - mean) ** 2 / mean)
    pull = min(1.5 * (present.sum() - 1) / max(excess, 1e-9), 1)
    shares = np.where(present, pull * mean + (1 - pull) * counts, 0) + 1e-6
    return np.asarray(shares / shares.sum())


class _Run:
    """The state of EM that knows some of the labels. Its tables are in whole lanes."""

    def __init__(
        self,
        kinds: Sequence[Rows],
        scales: Sequence[Singles],
        labels: Labels,
        known: Ints,
        weights: Sequence[float],
        hold: float,
    ) -> None:
        self.kinds, self.scales, self.known, self.labels = kinds, scales, known, labels[known]
        self.expected = padded(expected_shares(labels.class_weights())[None])
        self.real = np.sign(self.expected)
        self.factors = self.real.copy()  # on each class's odds, to keep its share near the mark
        self.shares, self.hold = aligned(len(kinds[0]), labels.n_classes), hold
        self.pin()
        self.anchor = self.scores(weights, _ANCHOR_STRENGTH, len(self.shares))
        self.anchor *= hold * self._unit(self.anchor)[0]

    def pin(self) -> None:
        self.shares[self.known] = 0
        self.shares[self.known, self.labels.index] = _LABEL_WEIGHT * self.labels.weight

    def scores(self, weights: Sequence[float], strength: float, n_rows: int) -> Singles:
        """The first rows' scores under the present shares, with a weight for each kind of term."""
        scores = aligned(n_rows, self.labels.n_classes)
        for rows, scale, weight in zip(self.kinds, self.scales, weights, strict=True):
            if weight:
                add_left_out(rows, scale / strength, self.shares, weight, scores)
        return scores

    def step(self, weights: Sequence[float], unlabeled_weight: float) -> None:
        odds = self.scores(weights, _STRENGTH, len(self.shares))
        unit, agreement = self._unit(odds)
        spread = _SPREAD / np.sqrt(1 + 2 * agreement + self.hold**2)
        exponentiate(odds, spread * unit, self.anchor, spread)
        for _ in range(_BALANCINGS):
            pulls = np.zeros_like(self.factors)
            sum_pulls(odds, self.factors, pulls)
            pulls *= self.real
            self.factors = self.expected / (pulls / pulls.max()).clip(1e-9) ** _FIRMNESS
            self.factors /= self.factors.max()
        share_out(odds, self.factors, unlabeled_weight, _LEAST_SHARE)
        self.shares = odds
        self.pin()

    def _unit(self, scores: Singles) -> tuple[float, float]:
        """Center the scores. Gives what brings them to unit spread, and their mean product with
        the anchor at that spread."""
        size = len(scores) * self.labels.n_classes
        square, product = center(scores, self.real, self.labels.n_classes, self.anchor)
        unit = (square / size) ** -0.5 if square > 1e-10 * size else 0.0
        return unit, unit * product / size

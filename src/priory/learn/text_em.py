"""EM that holds on to its labels.

Textbook EM on text is sure of its first guesses and lets one class swallow others. Here each
document is scored without its own mass, the scores are brought to a fixed spread, the classes are
held near their expected shares, and the unlabeled documents gain weight a round at a time.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from priory.data.labels import Labels
from priory.data.rows import Rows
from priory.factors.profile import fit_profiles
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.softmax import softmax
from priory.kernels.threads import run_all

_ROUNDS = 9
_LAST_ROUNDS = 1
_GROWTH = 2.0
_SPREAD = 3.0
_LABEL_WEIGHT = 8.0
_ANCHOR = 0.2  # of the supervised scores, against 1 for EM's own
_FIRMNESS = 0.75  # 1 would force the expected class shares, 0 would only weigh by them
_LEAST_SHARE = 0.1  # of a row's largest; smaller ones are dropped, which keeps the tables sparse
_KINDS = (1.0, 0.25, 0.0)  # the weight of words, pairs and pieces while the rounds run
_LAST_KINDS = (1.0, 0.25, 1.0)
_STRENGTH = 1.0
_MOST_PAIRS = 2**20


class Fitted(NamedTuple):
    weights: Singles  # (features, classes); the last is for any text
    held_out: Singles  # (labeled rows, classes)


def fit_em(
    kinds: Sequence[Rows],
    scales: Sequence[Floats],
    labels: Labels,
    folds: Ints,
    anchors: Sequence[Singles],
) -> Fitted:
    """Run EM without each fold's labels, then once more from the mean of those runs.

    A label spreads to its neighbors, so only a run that never had it can judge it. The rows of
    `kinds` are the labeled ones, then the unlabeled; `anchors` has each fold's scores for all.
    """
    problem = _Problem(kinds, [scale / _STRENGTH for scale in scales], labels)
    n_labeled = len(labels)
    early = _KINDS if (kinds[1].stops - kinds[1].starts).sum() <= _MOST_PAIRS else (1.0, 0.0, 0.0)

    def run(fold: int) -> tuple[Floats, Singles]:
        known, anchor = np.flatnonzero(folds != fold), _ANCHOR * standardized(anchors[fold])[0]
        shares: Floats = np.zeros(anchor.shape)
        factors = np.ones(labels.n_classes)
        for weight in np.minimum(n_labeled / len(anchor) * _GROWTH ** np.arange(_ROUNDS), 1):
            scores = problem.scores(shares, known, early)[0]
            shares, factors = problem.balanced(standardized(scores)[0] + anchor, known, factors)
            shares *= weight
        scores = problem.calibrated(shares, known, factors)[0]
        return shares / weight, scores[:n_labeled][folds == fold]

    runs = run_all(run, range(len(anchors)))
    held_out = np.empty((n_labeled, labels.n_classes), np.float32)
    for fold, (_, unseen) in enumerate(runs):
        held_out[folds == fold] = unseen
    shares: Floats = np.mean([shares for shares, _ in runs], axis=0)
    everyone = np.arange(n_labeled)
    factors = np.ones(labels.n_classes)
    for _ in range(_LAST_ROUNDS):
        scores = standardized(problem.scores(shares, everyone, _LAST_KINDS)[0])[0]
        anchor = _ANCHOR * standardized(np.mean(anchors, axis=0))[0]
        shares, factors = problem.balanced(scores + anchor, everyone, factors)
    return Fitted(np.vstack(problem.calibrated(shares, everyone, factors)[1]), held_out)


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


class _Problem:
    def __init__(self, kinds: Sequence[Rows], scales: Sequence[Floats], labels: Labels) -> None:
        self.kinds, self.scales, self.labels = kinds, scales, labels
        self.expected = expected_shares(labels.class_weights())
        self.has_text = np.any([rows.sizes for rows in kinds], axis=0)

    def scores(
        self, shares: Floats, known: Ints, weights: Sequence[float]
    ) -> tuple[Singles, list[Singles]]:
        """An M step and an E step: each row's scores, and each kind's log-ratios."""
        kept = shares.astype(np.float32)
        kept *= kept >= _LEAST_SHARE * kept.max(axis=1, keepdims=True)
        kept[known] = 0
        kept[known, self.labels.index[known]] = _LABEL_WEIGHT * self.labels.weight[known]
        total, tables = np.zeros_like(kept), []
        for rows, scale, weight in zip(self.kinds, self.scales, weights, strict=True):
            if weight:
                gains, scores = fit_profiles(rows, scale, kept)
                total += weight * scores
                tables.append(gains)
        return total, tables

    def balanced(self, scores: Singles, known: Ints, factors: Floats) -> tuple[Floats, Floats]:
        """Class probabilities, and the factors for each class that keep its share near the mark."""
        shares = np.multiply(standardized(scores)[0], _SPREAD, dtype=np.float64)
        softmax(shares)
        for _ in range(5):
            pull = (self.has_text / (shares @ factors)) @ shares
            factors = self.expected / (pull / max(pull.max(), 1e-300)).clip(1e-12) ** _FIRMNESS
            factors /= factors.max()
        shares *= factors
        shares /= (shares @ np.ones(len(factors)))[:, None]
        return shares, factors

    def calibrated(
        self, shares: Floats, known: Ints, factors: Floats
    ) -> tuple[Singles, list[Singles]]:
        """Scores from every kind of term at unit spread, and the tables that give them."""
        scores, tables = self.scores(shares, known, _LAST_KINDS)
        scores, factor = standardized(scores)
        factors = self.balanced(scores, known, factors)[1]
        offsets = (np.log(factors / self.expected) / _SPREAD).astype(np.float32)
        offsets -= offsets.mean()
        for table, weight in zip(tables, _LAST_KINDS, strict=True):
            table *= factor * weight
        return scores + self.has_text[:, None] * offsets, [*tables, offsets[None]]

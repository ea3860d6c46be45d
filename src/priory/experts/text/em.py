"""EM that holds on to its labels.

Textbook EM on text is sure of its first guesses and lets one class swallow others. Here each
document is scored without its own mass, the scores are brought to a fixed spread, the classes are
held near their expected shares, and the unlabeled documents gain weight a round at a time.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from priory.data.labels import Labels
from priory.experts.text.em_kernels import center, exponentiate, share_out, sum_pulls
from priory.experts.text.linear_svm import Fitted
from priory.experts.text.multinomials import add_left_out, log_ratios
from priory.experts.text.sparse_rows import Rows
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.simd import aligned, padded, whole_lanes
from priory.parallel import in_order

_FOLDS = 4
_ROUNDS = 5, 14  # the fewest and the most
_GROWTH = 2.5  # of the unlabeled weight in a round
_SPREAD = 3.0
_LABEL_WEIGHT = 6.0
_FIRMNESS = 0.75  # 1 would force the expected class shares, 0 would only weigh by them
_BALANCINGS = 2
_LEAST_SHARE = 0.1  # of a row's largest; smaller ones are noise, and are dropped
_EARLY = 1.0, 0.25, 0.0  # the weight of words, pairs and pieces while the rounds run
_LAST = 1.0, 0.4, 1.0
_MOST_PAIRS = 2**22  # times classes; past that, the early rounds make do with words


def fit_em(kinds: Sequence[Rows], scales: Sequence[Singles], labels: Labels, turns: Ints) -> Fitted:
    """Run EM without each fold's labels, then one more round from the mean of those runs.

    A label spreads to its neighbors, so only a run that never had it can judge it. The rows of
    `kinds` are the labeled ones, then the unlabeled.
    """
    n_labeled, n_rows, folds = len(labels), len(kinds[0]), turns % _FOLDS
    n_words, n_pairs = (int((rows.stops - rows.starts).sum()) for rows in kinds[:2])
    early = _EARLY if n_pairs * whole_lanes(labels.n_classes) <= _MOST_PAIRS else (1.0, 0.0, 0.0)
    # Long documents go on gaining from further rounds, and short ones do not.
    n_rounds = int(np.clip(2 + np.sqrt(n_words / n_rows), *_ROUNDS))
    weights = np.minimum(n_labeled / n_rows * _GROWTH ** np.arange(n_rounds), 1)
    held_out = np.empty((n_labeled, labels.n_classes), np.float32)

    def without(fold: int) -> Singles:
        run = _Run(kinds, scales, labels, np.flatnonzero(folds != fold))
        for weight in weights:
            run.step(early, weight)
        scores = run.scores(_LAST, n_labeled)
        held_out[folds == fold] = scores[folds == fold, : labels.n_classes]
        return run.shares

    run = _Run(kinds, scales, labels, np.arange(n_labeled))
    for shares in in_order(without, range(_FOLDS)):
        run.shares += shares
    run.shares /= _FOLDS * weights[-1]
    run.pin()
    run.step(_LAST, 1.0)
    table = np.empty((kinds[-1].span.stop, labels.n_classes), np.float32)
    for rows, scale, weight in zip(kinds, scales, _LAST, strict=True):
        part = table[rows.span.start : rows.span.stop]
        log_ratios(rows, scale, run.shares, part)
        part *= weight
    return Fitted(table, held_out)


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
        self, kinds: Sequence[Rows], scales: Sequence[Singles], labels: Labels, known: Ints
    ) -> None:
        self.kinds, self.scales, self.known, self.labels = kinds, scales, known, labels[known]
        self.expected = padded(expected_shares(labels.class_weights())[None])
        self.real = np.sign(self.expected)
        self.factors = self.real.copy()  # on each class's odds, to keep its share near the mark
        self.shares = aligned(len(kinds[0]), labels.n_classes)
        self.pin()

    def pin(self) -> None:
        self.shares[self.known] = 0
        self.shares[self.known, self.labels.index] = _LABEL_WEIGHT * self.labels.weight

    def scores(self, weights: Sequence[float], n_rows: int) -> Singles:
        """The first rows' scores under the present shares, with a weight for each kind of term."""
        scores = aligned(n_rows, self.labels.n_classes)
        for rows, scale, weight in zip(self.kinds, self.scales, weights, strict=True):
            if weight:
                add_left_out(rows, scale, self.shares, weight, scores)
        return scores

    def step(self, weights: Sequence[float], unlabeled_weight: float) -> None:
        odds, n_classes = self.scores(weights, len(self.shares)), self.labels.n_classes
        spread = np.sqrt(center(odds, self.real, n_classes) / (len(odds) * n_classes))
        exponentiate(odds, _SPREAD / max(spread, 1e-3))
        for _ in range(_BALANCINGS):
            pulls = np.zeros_like(self.factors)
            sum_pulls(odds, self.factors, pulls)
            pulls *= self.real
            self.factors = self.expected / (pulls / pulls.max()).clip(1e-9) ** _FIRMNESS
            self.factors /= self.factors.max()
        share_out(odds, self.factors, unlabeled_weight, _LEAST_SHARE)
        self.shares = odds
        self.pin()

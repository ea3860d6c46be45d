"""One-vs-rest ROC and precision-recall curves, from histograms that add up over batches."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import expit, ndtr

from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.base import ratio

CUTOFFS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)

_MOST_BINS, _LEAST_BINS, _MOST_CELLS = 2**15, 2**8, 2**20
_BLOCK = 2**21  # scores binned at once
_LEAST_ROWS = 5  # of a class, for the normal approximation to judge it alone


@cache
def _edges(n_bins: int) -> Floats:
    """Each bin's least probability. Those of fewer bins are among them, and so is each cut-off."""
    # Even in log-odds near the middle, and wider in the tails, where naive models reach 1e-300.
    log_odds = 4 * np.sinh(np.linspace(np.arcsinh(-700 / 4), np.arcsinh(36 / 4), _MOST_BINS))
    hundredths = np.arange(101) / 100 if n_bins > _LEAST_BINS else [0, 1]
    return np.unique(np.r_[expit(log_odds[:: _MOST_BINS // n_bins]), CUTOFFS, hundredths])


def _edges_for(n_classes: int) -> Floats:
    return _edges(int(np.clip(2 ** int(np.log2(_MOST_CELLS / n_classes)), _LEAST_BINS, _MOST_BINS)))


@dataclass(frozen=True, eq=False)
class ScoreHistograms:
    """For each class, the weight of its own rows and of the others, by its probability."""

    positives: Floats  # (classes, bins)
    negatives: Floats

    @classmethod
    def of(cls, truth: Codes, probabilities: Floats, weights: Floats) -> ScoreHistograms:
        n_rows, n_classes = probabilities.shape
        edges, step = _edges_for(n_classes), max(_BLOCK // n_classes, 1)
        counts = np.zeros((2, n_classes, len(edges)))
        for start in range(0, n_rows, step):
            rows = slice(start, start + step)
            cells = np.searchsorted(edges[1:], probabilities[rows], side="right")
            cells += np.arange(n_classes) * len(edges)
            cells[np.arange(len(cells)), truth[rows]] += counts[0].size
            np.add.at(counts.reshape(-1), cells.ravel(), weights[rows].repeat(n_classes))
        return cls(positives=counts[1], negatives=counts[0])

    def among(self, places: Codes | Ints, n_classes: int) -> ScoreHistograms:
        """At these places among more classes. Each new one has probability 0 in every row."""
        if n_classes == len(places) and (np.diff(places) > 0).all():
            return self
        starts = np.searchsorted(self.edges, _edges_for(n_classes))
        positives, negatives = np.zeros((2, n_classes, len(starts)))
        negatives[:, 0] = self.positives.sum()
        positives[places] = np.add.reduceat(self.positives, starts, axis=1)
        negatives[places] = np.add.reduceat(self.negatives, starts, axis=1)
        return ScoreHistograms(positives, negatives)

    def __add__(self, other: ScoreHistograms) -> ScoreHistograms:
        return ScoreHistograms(self.positives + other.positives, self.negatives + other.negatives)

    @property
    def edges(self) -> Floats:
        return _edges_for(len(self.positives))

    @cached_property
    def roc_auc(self) -> Floats:
        """Of each class; NaN where no row or every row has it. A shared bin counts as a tie."""
        below = self.negatives.cumsum(axis=1) - self.negatives / 2
        pairs = self.positives.sum(axis=1) * self.negatives.sum(axis=1)
        return ratio((self.positives * below).sum(axis=1), pairs, np.nan)

    @cached_property
    def average_precision(self) -> Floats:
        """Of each class, without interpolation; NaN where `roc_auc` is."""
        found, wrong = from_the_top(self.positives), from_the_top(self.negatives)
        total = (self.positives * ratio(found, found + wrong, 0.0)).sum(axis=1)
        return ratio(total, found[:, 0] * (wrong[:, 0] > 0), np.nan)

    def at_cutoffs(self, k: int, cutoffs: Floats) -> tuple[Floats, Floats]:
        """The weight of class k's rows, and of the others, whose probability reaches each."""
        both = np.pad(np.stack([self.positives[k], self.negatives[k]]), ((0, 0), (0, 1)))
        found, wrong = from_the_top(both)[:, np.searchsorted(self.edges, cutoffs)]
        return found, wrong


def from_the_top(counts: Floats) -> Floats:
    """The sum of each bin and those after it."""
    return counts[:, ::-1].cumsum(axis=1)[:, ::-1]


def chance_p_value(roc_auc: Floats, n_own: Floats, n_others: Floats, shares: Floats) -> float:
    """How often shuffled labels would be ranked this well: a one-sided Mann-Whitney test.

    With more than two classes, it is the better of the classes' pooled test and their best single
    one, with Bonferroni's correction. So many weak classes count, and so does one strong one.
    """
    z = (roc_auc - 0.5) / np.sqrt((1 / n_own + 1 / n_others + 1 / (n_own * n_others)) / 12)
    # With these weights, the permutation variance is at most K - 1 however the scores correlate.
    pooled = float(ndtr(-((1 - shares) @ z) / np.sqrt(len(z) - 1)))
    if len(z) == 2 or not len(large := z[n_own >= _LEAST_ROWS]):
        return pooled
    return min(2 * pooled, 2 * len(large) * float(ndtr(-large.max())), 1.0)

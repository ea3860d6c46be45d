"""EM that holds on to its labels.

Textbook EM on text is sure of its first guesses and lets one class swallow others. Here each
document is scored without its own mass, the scores are brought to a fixed spread, the classes are
held near their expected shares, and the unlabeled documents gain weight a round at a time.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from priory.data.folds import FoldPlan
from priory.data.labels import Labels
from priory.experts.text.em_kernels import center, exponentiate, share_out, sum_pulls
from priory.experts.text.linear_svm import Fitted
from priory.experts.text.multinomials import add_left_out, log_ratios
from priory.experts.text.sparse_rows import Rows
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.simd import aligned, padded, whole_lanes
from priory.parallel import in_order

ECHO_ROWS = 300  # unlabeled ones, on which is measured what a row owes to its own counts


@dataclass(frozen=True)
class EMSettings:
    n_folds: int = 4  # each is a whole run
    rounds: tuple[int, int] = (5, 14)  # the fewest and the most; long documents gain for longer
    growth: float = 2.5  # of the unlabeled weight in a round, so that the labels lead
    spread: float = 3.0  # of the scores in nats, whatever the length of the documents
    label_weight: float = 6.0  # in unlabeled rows
    firmness: float = 0.75  # 1 would force the expected class shares, 0 would only weigh by them
    n_balancings: int = 2  # the factors carry over from round to round, so few are needed
    min_responsibility: float = 0.1  # of a row's largest; smaller ones are noise, and are dropped
    early: tuple[float, ...] = (1.0, 0.25, 0.0)  # of words, pairs and pieces while rounds run
    last: tuple[float, ...] = (1.0, 0.4, 1.0)  # pieces are the costliest, and join only at the end
    max_pairs: int = 2**22  # times classes; past that, the early rounds make do with words


def fit_em(
    settings: EMSettings,
    kinds: Sequence[Rows],
    scales: Sequence[Singles],
    labels: Labels,
    plan: FoldPlan,
) -> Fitted:
    """Run EM without each fold's labels, then one more round from the mean of those runs.

    A label spreads to its neighbors, so only a run that never had it can judge it. The rows of
    `kinds` are the labeled ones, then the unlabeled.
    """
    n_labeled, n_rows = len(labels), len(kinds[0])
    folds, n_folds = plan.fold_of_rows(settings.n_folds)
    n_words, n_pairs = (int((rows.stops - rows.starts).sum()) for rows in kinds[:2])
    early = (
        settings.early
        if n_pairs * whole_lanes(labels.n_classes) <= settings.max_pairs
        else (1.0, 0.0, 0.0)
    )
    n_rounds = int(np.clip(2 + np.sqrt(n_words / n_rows), *settings.rounds))
    weights = np.minimum(n_labeled / n_rows * settings.growth ** np.arange(n_rounds), 1)
    held_out = np.empty((n_labeled, labels.n_classes), np.float32)

    def without(fold: int) -> Singles:
        run = _Run(settings, kinds, scales, labels, np.flatnonzero(folds != fold))
        for weight in weights:
            run.step(early, weight)
        scores = run.scores(settings.last, n_labeled)
        held_out[folds == fold] = scores[folds == fold, : labels.n_classes]
        return run.responsibilities

    run = _Run(settings, kinds, scales, labels, np.arange(n_labeled))
    for shares in in_order(without, range(n_folds)):
        run.responsibilities += shares
    run.responsibilities /= n_folds * weights[-1]
    run.pin()
    run.step(settings.last, 1.0)
    table = np.empty((kinds[-1].span.stop, labels.n_classes), np.float32)
    for rows, scale, weight in zip(kinds, scales, settings.last, strict=True):
        part = table[rows.span.start : rows.span.stop]
        log_ratios(rows, scale, run.responsibilities, part)
        part *= weight
    first = slice(n_labeled, n_labeled + ECHO_ROWS)
    echo = -run.scores(settings.last, min(first.stop, n_rows))[first]
    echo = echo[:, : labels.n_classes]
    whole = replace(kinds[0], stops=kinds[-1].stops)[first]
    return Fitted(table, held_out, echo + whole.to_scipy(len(table)) @ table)


def expected_shares(counts: Floats) -> Floats:
    """Class shares, drawn toward equal ones as far as chance could explain their differences."""
    present = counts > 0
    mean = counts.sum() / max(present.sum(), 1)
    excess = np.sum((counts[present] - mean) ** 2 / mean)
    pull = min(1.5 * (present.sum() - 1) / max(excess, 1e-9), 1)
    shares = np.where(present, pull * mean + (1 - pull) * counts, 0) + 1e-6
    return np.asarray(shares / shares.sum())


class Balancer:
    """The E-step: scores at a fixed spread, with the classes held near their expected shares."""

    def __init__(self, settings: EMSettings, expected: Floats) -> None:
        self.settings, self.n_classes = settings, len(expected)
        self.expected = padded(expected[None])
        self.real = np.sign(self.expected)
        self.factors = self.real.copy()  # on each class's odds, to keep its share near the mark

    def responsibilities(self, odds: Singles, weight: float) -> Singles:
        """Overwrites the scores, which are in whole lanes. Each row's add up to `weight`."""
        settings, n_classes = self.settings, self.n_classes
        spread = np.sqrt(center(odds, self.real, n_classes) / (len(odds) * n_classes))
        exponentiate(odds, settings.spread / max(spread, 1e-3))
        for _ in range(settings.n_balancings):
            pulls = np.zeros_like(self.factors)
            sum_pulls(odds, self.factors, pulls)
            pulls *= self.real
            self.factors = self.expected / (pulls / pulls.max()).clip(1e-9) ** settings.firmness
            self.factors /= self.factors.max()
        share_out(odds, self.factors, weight, settings.min_responsibility)
        return odds


class _Run:
    """The state of EM that knows some of the labels. Its tables are in whole lanes."""

    def __init__(
        self,
        settings: EMSettings,
        kinds: Sequence[Rows],
        scales: Sequence[Singles],
        labels: Labels,
        known: Ints,
    ) -> None:
        self.kinds, self.scales, self.known, self.labels = kinds, scales, known, labels[known]
        self.settings = settings
        self.balancer = Balancer(settings, expected_shares(self.labels.class_weights()))
        self.responsibilities = aligned(len(kinds[0]), labels.n_classes)
        self.pin()

    def pin(self) -> None:
        self.responsibilities[self.known] = 0
        self.responsibilities[self.known, self.labels.index] = (
            self.settings.label_weight * self.labels.weight
        )

    def scores(self, weights: Sequence[float], n_rows: int) -> Singles:
        """The first rows' scores at present, with a weight for each kind of term."""
        scores = aligned(n_rows, self.labels.n_classes)
        for rows, scale, weight in zip(self.kinds, self.scales, weights, strict=True):
            if weight:
                add_left_out(rows, scale, self.responsibilities, weight, scores)
        return scores

    def step(self, weights: Sequence[float], unlabeled_weight: float) -> None:
        scores = self.scores(weights, len(self.responsibilities))
        self.responsibilities = self.balancer.responsibilities(scores, unlabeled_weight)
        self.pin()

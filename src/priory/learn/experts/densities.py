"""A Student-t density for each class: the generative expert, which unlabeled rows also teach."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from priory.data.labels import Labels
from priory.factors.base import Scorer
from priory.factors.counts import Counts
from priory.factors.student import Student, StudentDensities
from priory.kernels.arrays import Floats
from priory.kernels.softmax import softmax
from priory.learn.experts.trial import FEW_LABELS, Trial, evidence_of
from priory.learn.weights import Candidate

_MOST_FEATURES = 96
_MOST_PARAMETERS = 2**19
_EM_ROUNDS = 2
_UNLABELED_ROWS = 60.0  # what all unlabeled rows weigh together


def densities(trial: Trial, rng: np.random.Generator) -> Candidate:
    width = min(_MOST_FEATURES, int(np.sqrt(_MOST_PARAMETERS / trial.labels.n_classes)))
    scorers = []
    for fits, relevance in trial.groups:
        scale = trial.scale(relevance, power=1, floor=0.1)
        # The most telling features come first, so explanations credit them before their echoes.
        chosen = trial.strongest(scale, width)
        for fit in fits:
            factor = Student(trial.view, chosen, scale[chosen])
            guides = len(trial.unlabeled) and len(trial.labels) <= FEW_LABELS
            if fit < len(trial.parts) or guides:
                labels = replace(trial.labels, weight=trial.weights[fit])
                statistics, totals = (
                    factor.summarize(trial.features, labels),
                    labels.class_weights(),
                )
                if guides:
                    factor = _with_guesses(factor, statistics, totals, trial)
                scorers.append(factor.estimate(statistics, totals))

    def finish(weight: Floats, counted: Sequence[Scorer[Any]]) -> list[Scorer[Any]]:
        (final,) = counted
        assert isinstance(final, StudentDensities)
        return [replace(final, weight=float(final.weight * weight[0]))]

    return trial.candidate(evidence_of(trial, scorers), 0.05, finish, (factor,))


def _with_guesses(factor: Student, statistics: Counts, totals: Floats, trial: Trial) -> Student:
    """A little EM. The guessed classes keep the labeled proportions, so that none can drift."""
    rows, wanted = trial.unlabeled, (totals + 0.5) / (totals + 0.5).sum()
    weight = min(_UNLABELED_ROWS / len(rows), 0.5)
    for _ in range(_EM_ROUNDS):
        shares = np.zeros((len(rows), len(totals)))
        factor.estimate(statistics, totals).evidence(rows, shares)
        softmax(shares)
        for _ in range(5):
            shares *= wanted / (shares.mean(axis=0) + 1e-12)
            shares /= shares.sum(axis=1, keepdims=True)
        guesses = Labels(np.full(len(rows), -1, np.int32), np.ones(len(rows)), len(totals))
        guessed = factor.summarize(rows, replace(guesses, shares=weight * shares))
        factor = replace(factor, guessed=guessed)
    return factor

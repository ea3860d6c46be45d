"""A Student-t density for each class: the expert for columns that move together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from priory.ensemble.stacking import Candidate
from priory.experts.student_t.scorer import Student, StudentDensities
from priory.experts.tabular import Trial, evidence_of
from priory.kernels.arrays import Floats
from priory.likelihoods.base import Scorer

_MOST_FEATURES = 96
_MOST_PARAMETERS = 2**19


def densities(trial: Trial, rng: np.random.Generator) -> Candidate:
    width = min(_MOST_FEATURES, int(np.sqrt(_MOST_PARAMETERS / trial.labels.n_classes)))
    scorers = []
    for fits, relevance in trial.groups:
        scale = trial.scale(relevance, power=1, floor=0.1)
        # The most telling features come first, so explanations credit them before their echoes.
        chosen = trial.strongest(scale, width)
        factor = Student(trial.view, chosen, scale[chosen])
        for fit in fits:
            if fit < len(trial.parts):
                labels = replace(trial.labels, weight=trial.weights[fit])
                statistics = factor.summarize(trial.features, labels)
                scorers.append(factor.estimate(statistics, labels.class_weights()))

    def finish(weight: Floats, counted: Sequence[Scorer[Any]]) -> list[Scorer[Any]]:
        (final,) = counted
        assert isinstance(final, StudentDensities)
        return [replace(final, weight=float(final.weight * weight[0]))]

    return trial.candidate(evidence_of(trial, scorers), 0.05, finish, (factor,))

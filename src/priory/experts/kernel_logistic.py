"""Kernel logistic regression on the most telling features: an expert for few labels."""

from dataclasses import replace

import numpy as np

from priory.ensemble.stacking import Candidate
from priory.experts.inducing_points import Landmarks, as_probes, likeness
from priory.experts.logistic_solver import Dense, fit_logistic
from priory.experts.tabular import Trial, evidence_of

_STEPS = 6
_MOST_LANDMARKS = 160
_REACH = 0.55  # the distance at which likeness halves, where two random rows are 1 apart
_VARIANCE = 15.0  # of the scores before any label is seen, in squared nats


def surface(trial: Trial, rng: np.random.Generator) -> Candidate:
    features, labels = trial.features, trial.labels
    rows, _ = trial.subset(_MOST_LANDMARKS, rng)
    points, scorers = features[rows], []
    for fits, relevance in trial.groups:
        scale = trial.scale(relevance, power=3, floor=0.01) / _REACH
        single = scale.astype(np.float32)
        matrix = likeness(features, as_probes(points, single), single).astype(np.float32)
        typical = matrix.mean(axis=0)
        design = Dense(matrix - typical, matrix[rows] / _VARIANCE)
        scorers += [
            Landmarks(trial.view, scale, points, typical.astype(float), fit.T.astype(float, "C"))
            for fit in fit_logistic(
                design, labels.index, trial.weights[fits], labels.n_classes, _STEPS
            )
        ]
    final = scorers[-1]
    return trial.candidate(
        evidence_of(trial, scorers), 0.17, lambda w, _: [replace(final, weights=final.weights * w)]
    )

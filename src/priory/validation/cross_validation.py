"""Honest scores: each labeled row is predicted by a model that did not see its label."""

from collections.abc import Callable
from typing import Any

import numpy as np

from priory.data.folds import FoldPlan
from priory.data.labels import Classes, Labels
from priory.data.source import MemorySource, Sample, Source
from priory.kernels.arrays import Floats
from priory.model.model import Model

Learner = Callable[[Source], Model]

MOST_SCORES = 2**23  # held-out rows times classes


def plan_folds(sample: Sample, n_folds: int = 5, seed: Any = 0) -> FoldPlan:
    """The plan for the labeled rows of this sample."""
    return FoldPlan.of(sample.labels.index[sample.labels.labeled], n_folds, seed)


def held_out_probabilities(
    sample: Sample, classes: Classes, learner: Learner, plan: FoldPlan
) -> Floats:
    """(labeled rows, classes). A fold's rows stay in training, as unlabeled ones."""
    table, labels = sample
    labeled = labels.labeled
    probabilities = np.empty((len(labeled), len(classes)))
    for part in plan.parts:
        model = learner(MemorySource(table, labels.hiding(labeled[part]), classes))
        probabilities[part] = model.predict_proba(table.take(labeled[part]))
    return probabilities


def hits(probabilities: Floats, labels: Labels) -> Floats:
    """1 for each labeled row that these held-out probabilities get right, and otherwise 0."""
    return np.asarray(probabilities.argmax(axis=1) == labels.index[labels.labeled], np.float64)


def accuracy_and_interval(right: Floats, weight: Floats) -> tuple[float, tuple[float, float]]:
    """The weighted accuracy, and Wilson's 95% interval at the effective number of rows."""
    accuracy = min(float(right @ weight / weight.sum()), 1.0)
    return accuracy, wilson_interval(accuracy, weight.sum() ** 2 / (weight @ weight))


def wilson_interval(accuracy: float, n: float) -> tuple[float, float]:
    z = 1.96
    middle = (accuracy + z**2 / (2 * n)) / (1 + z**2 / n)
    reach = z * np.sqrt(accuracy * (1 - accuracy) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    return float(max(middle - reach, 0)), float(min(middle + reach, 1))

"""Honest scores: each labeled row is predicted by a model that did not see its label."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from priory.data.folds import FoldPlan
from priory.data.labels import Classes, Labels
from priory.data.source import MemorySource, Sample, Source
from priory.kernels.arrays import Floats, Ints
from priory.model.echo import Echo
from priory.model.model import Model
from priory.validation.structure import Structure

MOST_SCORES = 2**23  # held-out rows times classes


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What a model that had not seen them made of some labeled rows."""

    rows: Ints  # among the labeled rows of the sample
    labels: Labels
    probabilities: Floats  # (rows, classes)
    groups: Ints  # equal for rows that are no independent witnesses
    echo: Echo | None = None  # how much surer it is of the unlabeled rows that it learned from

    @classmethod
    def of(cls, sample: Sample, plan: FoldPlan, probabilities: Floats) -> "HeldOut":
        """From the probabilities of the plan's validation rows."""
        rows = plan.validation
        return cls(
            rows, sample.labels[sample.labels.labeled[rows]], probabilities, plan.turns[rows]
        )

    @cached_property
    def right(self) -> Floats:
        return np.asarray(self.probabilities.argmax(axis=1) == self.labels.index, np.float64)

    @cached_property
    def confidence(self) -> Floats:
        return np.asarray(self.probabilities.max(axis=1))

    @property
    def accuracy(self) -> float:
        return float(np.average(self.right, weights=self.labels.weight))

    def among(self, some: Ints) -> "HeldOut":
        parts = self.rows[some], self.labels[some], self.probabilities[some], self.groups[some]
        return HeldOut(*parts, self.echo)


class Drift(NamedTuple):
    loss: float  # of accuracy, between held-out rows of the same period and the rows to come
    error: float  # its standard error
    sharpness: float  # the factor on the evidence that calibrates it for those rows
    later: HeldOut  # the rows about as far ahead, at that sharpness


class Judged(NamedTuple):
    """What a fit's held-out rows showed."""

    sample: Sample  # that it learned from
    structure: Structure
    held_out: HeldOut
    drift: Drift | None = None

    def bounded(self, n_labeled: int, n_unlabeled: int) -> "Judged":
        """With a copy of only so many rows, held-out ones first. The structure keeps its arrays."""
        held, labels = self.held_out, self.sample.labels
        held = held.among(np.arange(0, len(held.rows), len(held.rows) // n_labeled + 1))
        others = np.delete(labels.labeled, held.rows)
        others = others[:: len(others) // max(n_labeled - len(held.rows), 1) + 1]
        unlabeled = labels.unlabeled[:: len(labels.unlabeled) // n_unlabeled + 1]
        labeled = np.sort(np.r_[labels.labeled[held.rows], others])
        held = replace(held, rows=np.searchsorted(labeled, labels.labeled[held.rows]))
        sample = self.sample.take(np.sort(np.r_[labeled, unlabeled])).copy()
        return self._replace(sample=sample, held_out=held)


Learner = Callable[[Source], Model]
Judge = Callable[[Source, Structure], tuple[Model, HeldOut]]


def plan_folds(sample: Sample, n_folds: int = 5, seed: Any = 0) -> FoldPlan:
    """The plan for the labeled rows of this sample."""
    return Structure.of(sample).plan(n_folds, seed)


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


def wilson_interval(accuracy: float, n: float, z: float = 1.96) -> tuple[float, float]:
    middle = (accuracy + z**2 / (2 * n)) / (1 + z**2 / n)
    reach = z * np.sqrt(accuracy * (1 - accuracy) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    return float(max(middle - reach, 0)), float(min(middle + reach, 1))

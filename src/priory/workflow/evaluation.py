"""Scores of predictions against labels, as counts that add up over batches."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from priory.data.labels import (
    Classes,
    class_series,
    encode_labels,
    positions,
    renumbered,
    require_one_label_a_row,
    united,
)
from priory.data.options import whole
from priory.data.source import LabeledRows, Source
from priory.data.table import Table
from priory.errors import InputError
from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.base import ratio
from priory.model.cross_validation import (
    MOST_SCORES,
    Learner,
    held_out_probabilities,
    wilson_interval,
)
from priory.model.model import Model
from priory.workflow.training import Recipe

_STEPS = 10_000  # of confidence, which `fill` and `predict` round to four digits
_BANDS = 10
_LEAST_PROBABILITY = 2.0**-52  # so that one impossible label leaves the log loss finite
_THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How well some labeled rows were predicted. Two of them add up with `+`."""

    classes: Classes  # the model's, and any others among the labels
    confusion: Ints  # (true class, predicted class)
    nats: float  # the log loss, summed
    by_confidence: Ints  # (2, steps + 1): the rows at each confidence, and the right ones
    unknown: frozenset[Any] = frozenset()  # labels that the model has no class for

    @classmethod
    def of(cls, classes: Classes, truth: Codes, probabilities: Floats) -> Evaluation:
        """From each row's class, and its (rows, classes) probabilities."""
        rows, best = np.arange(len(truth)), probabilities.argmax(axis=1)
        confusion = np.zeros((len(classes), len(classes)), np.int64)
        np.add.at(confusion, (truth, best), 1)
        nats = -np.log(np.maximum(probabilities[rows, truth], _LEAST_PROBABILITY)).sum()
        steps = np.rint(probabilities[rows, best] * _STEPS).astype(np.int64)
        counts = [np.bincount(part, minlength=_STEPS + 1) for part in (steps, steps[best == truth])]
        return cls(classes, confusion, float(nats), np.stack(counts))

    def __add__(self, other: Evaluation) -> Evaluation:
        classes = united(self.classes, other.classes)
        confusion = np.zeros((len(classes), len(classes)), np.int64)
        for part in (self, other):
            places = positions(part.classes, classes)
            confusion[np.ix_(places, places)] += part.confusion
        counts, unknown = self.by_confidence + other.by_confidence, self.unknown | other.unknown
        return Evaluation(classes, confusion, self.nats + other.nats, counts, unknown)

    @property
    def n_rows(self) -> int:
        return int(self.by_confidence[0].sum())

    @property
    def accuracy(self) -> float:
        return int(self.confusion.trace()) / self.n_rows

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        """95%."""
        return wilson_interval(self.accuracy, self.n_rows)

    @property
    def baseline(self) -> float:
        """The accuracy of always naming the commonest class."""
        return int(self.confusion.sum(axis=1).max()) / self.n_rows

    @property
    def log_loss(self) -> float:
        """In nats a row."""
        return self.nats / self.n_rows + 0.0

    @property
    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy, over ten equal bands of confidence."""
        rows, confidence, accuracy = self.reliability.to_numpy().T
        return float(rows @ np.abs(confidence - accuracy) / self.n_rows)

    @property
    def reliability(self) -> pl.DataFrame:
        """Rows, mean confidence and accuracy in each band of confidence that has rows."""
        confidence = np.arange(_STEPS + 1) / _STEPS
        sums = np.vstack([self.by_confidence, self.by_confidence[0] * confidence])
        banded = np.add.reduceat(sums, np.arange(_BANDS) * _STEPS // _BANDS, axis=1)
        rows, right, sure = banded[:, banded[0] > 0]
        return pl.DataFrame(
            {"rows": rows.astype(np.int64), "confidence": sure / rows, "accuracy": right / rows}
        )

    def coverage(self, thresholds: Any = _THRESHOLDS) -> pl.DataFrame:
        """For each least confidence, the share of rows that reach it, and their accuracy."""
        least = np.asarray(thresholds, np.float64)
        at_least = np.pad(self.by_confidence[:, ::-1].cumsum(axis=1)[:, ::-1], ((0, 0), (0, 1)))
        rows, right = at_least[:, np.searchsorted(np.arange(_STEPS + 1) / _STEPS, least)]
        shares = {"coverage": rows / self.n_rows, "accuracy": ratio(right, rows, np.nan)}
        return pl.DataFrame({"min_confidence": least, "rows": rows, **shares}, nan_to_null=True)

    @property
    def by_class(self) -> pl.DataFrame:
        """Precision is null for a class never predicted, and recall for one without rows."""
        right = self.confusion.diagonal()
        rows, predicted = self.confusion.sum(axis=1), self.confusion.sum(axis=0)
        scores = {
            "precision": ratio(right, predicted, np.nan),
            "recall": ratio(right, rows, np.nan),
            "f1": ratio(2 * right, rows + predicted, np.nan),
        }
        names = class_series(self.classes)
        return pl.DataFrame({"class": names, "rows": rows, **scores}, nan_to_null=True)

    def mistakes(self, n: int) -> list[tuple[Any, Any, int]]:
        """The n commonest: the true class, the predicted one, and the number of rows."""
        pairs, names = np.argwhere(self.confusion), self.classes.tolist()
        found = [(names[a], names[b], int(self.confusion[a, b])) for a, b in pairs if a != b]
        return sorted(found, key=lambda mistake: -mistake[2])[:n]

    def to_dict(self) -> dict[str, Any]:
        """Every figure, in plain lists and numbers."""
        headline = ("accuracy", "accuracy_interval", "baseline", "log_loss", "calibration_error")
        return {
            "rows": self.n_rows,
            **{name: getattr(self, name) for name in headline},
            "classes": self.classes.tolist(),
            "by_class": self.by_class.to_dicts(),
            "confusion": self.confusion.tolist(),
            "coverage": self.coverage().to_dicts(),
            "reliability": self.reliability.to_dicts(),
        }

    def __repr__(self) -> str:
        return (
            f"Evaluation(n_rows={self.n_rows}, accuracy={self.accuracy:.4f}, "
            f"log_loss={self.log_loss:.4f}, calibration_error={self.calibration_error:.4f})"
        )


def evaluate(model: Model, table: Table, y: Any) -> Evaluation | None:
    """The model's scores on the labeled rows, if there are any. An unknown label is a miss."""
    found, index = encode_labels(y)
    require_one_label_a_row(table.n_rows, len(index))
    if len(labeled := np.flatnonzero(index >= 0)) < table.n_rows:
        table, index = table.take(labeled), index[labeled]
    unknown = found[positions(found, model.classes) < 0]
    if len(unknown) > max(len(model.classes), 100) or 0 < len(unknown) == len(found) > 1:
        raise InputError(
            f"these are not the labels that the model learned: {unknown.tolist()[0]!r} and "
            f"{len(unknown) - 1:,} more are not among its classes"
        )
    classes = united(model.classes, unknown)
    truth, places = renumbered(index, found, classes), positions(model.classes, classes)
    total = None
    for rows, probabilities in model.in_parts(table):
        if len(unknown):
            known, probabilities = probabilities, np.zeros((len(probabilities), len(classes)))
            probabilities[:, places] = known
        part = Evaluation.of(classes, truth[rows], probabilities)
        total = part if total is None else total + part
    return total and replace(total, unknown=frozenset(unknown.tolist()))


def cross_validate(source: Source, recipe: Recipe, n_folds: int = 5) -> Evaluation:
    """Scores on held-out labels of the source's sample. Every fit keeps the unlabeled rows."""
    return Evaluation.of(source.classes, *_held_out(source, recipe, n_folds))


class Contribution(NamedTuple):
    """The same folds with and without the unlabeled rows."""

    using: Evaluation
    without: Evaluation
    fixed: int  # held-out labels that are right only with the unlabeled rows
    broken: int  # and those that are right only without them

    @property
    def is_clear(self) -> bool:
        """Whether the difference is past two standard errors of a sign test."""
        return (self.fixed - self.broken) ** 2 > 4 * (self.fixed + self.broken)


def contribution(source: Source, recipe: Recipe, n_folds: int) -> Contribution:
    """What the unlabeled rows do for held-out labels."""

    def supervised(fold: Source) -> Model:
        return recipe(LabeledRows(fold))

    truth, using = _held_out(source, recipe, n_folds)
    _, without = _held_out(source, recipe, n_folds, supervised)
    gains = (using.argmax(axis=1) == truth).astype(int) - (without.argmax(axis=1) == truth)
    both = (Evaluation.of(source.classes, truth, shares) for shares in (using, without))
    return Contribution(next(both), next(both), int(np.sum(gains > 0)), int(np.sum(gains < 0)))


def _held_out(
    source: Source, recipe: Recipe, n_folds: int, learner: Learner | None = None
) -> tuple[Codes, Floats]:
    if source.n_labeled < 2:
        raise InputError(f"cross-validation needs at least 2 labeled rows, not {source.n_labeled}")
    sample, n_folds = source.sample(MOST_SCORES // len(source.classes)), whole("folds", n_folds, 2)
    probabilities = held_out_probabilities(
        sample, source.classes, learner or recipe, recipe.folds(sample, n_folds)
    )
    return sample.labels.index[sample.labels.labeled], probabilities


def seen_before(model: Model, scores: Evaluation) -> str | None:
    """A warning, where the rows may well be those of training."""
    if scores.n_rows != model.training.n_labeled:
        return None
    return (
        f"The model too learned from {scores.n_rows:,} labels. If these are the same rows, the "
        "scores are too high; cross-validate on them instead."
    )

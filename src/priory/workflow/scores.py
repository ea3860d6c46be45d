"""Scores of predictions against labels, as counts that add up over batches."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from priory.data.labels import Classes, class_series, positions, united
from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.base import ratio
from priory.validation.cross_validation import wilson_interval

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

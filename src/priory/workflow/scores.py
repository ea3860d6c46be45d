"""Scores of predictions against labels, as counts that add up over batches."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import coo_array, csr_array

from priory.data.labels import Classes, class_series, positions, united
from priory.errors import InputError
from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.base import ratio
from priory.validation.cross_validation import wilson_interval
from priory.workflow.roc import CUTOFFS, ScoreHistograms, chance_p_value, from_the_top

_STEPS = 10_000  # of confidence, which `fill` and `predict` round to four digits
_BANDS = 10
_LEAST_PROBABILITY = 2.0**-52  # so that one impossible label leaves the log loss finite
_THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_DOMINANT = 0.75  # of the rows
_SIGNIFICANCE = 0.01  # not 0.05, since folds share training rows, which widens the spread
_HEADLINE = (
    *("accuracy", "accuracy_interval", "baseline", "balanced_accuracy", "roc_auc"),
    *("average_precision", "log_loss", "calibration_error", "chance_p_value", "beats_guessing"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How well some labeled rows were predicted. Two of them add up with `+`.

    Where rows have weights, every share and the confusion matrix are by weight, and whatever is
    called `rows` is still a count. Scores that compare classes are None with only one among the
    labels.
    """

    classes: Classes  # the model's, and any others among the labels
    pairs: csr_array  # the confusion matrix; with thousands of classes it is nearly all zeros
    nats: float  # the log loss, summed
    by_confidence: Floats  # (3, steps + 1): all weight, that of the right rows, and the rows
    sizes: Floats  # (classes, 3): the rows, their weight, and their squared weights
    histograms: ScoreHistograms
    unknown: frozenset[Any] = frozenset()  # labels that the model has no class for
    n_learned: int = 0  # about how many of the rows the model learned from

    @classmethod
    def of(
        cls,
        classes: Classes,
        truth: Codes,
        probabilities: Floats,
        weights: Floats | None = None,
        decisions: Codes | Ints | None = None,
        confidences: Floats | None = None,
    ) -> Evaluation:
        """Score some predictions.

        Parameters
        ----------
        classes : ndarray of shape (n_classes,)
        truth : ndarray of shape (n_rows,)
            Each row's label, as a position among the classes.
        probabilities : ndarray of shape (n_rows, n_classes)
        weights : ndarray of shape (n_rows,), optional
        decisions : ndarray of shape (n_rows,), optional
            The position of the class given to each row. By default, the most probable.
        confidences : ndarray of shape (n_rows,), optional
            What `coverage` and `reliability` go by. By default, the decision's probability.

        Returns
        -------
        Evaluation
        """
        rows, n_classes = np.arange(len(truth)), len(classes)
        ones = np.ones(len(truth), np.int64)
        weight: Any = ones if weights is None or (weights == 1).all() else weights.astype(float)
        said = probabilities.argmax(axis=1) if decisions is None else decisions
        sure = probabilities[rows, said] if confidences is None else confidences
        steps = np.rint(sure * _STEPS).astype(np.int64)
        amounts = (weight, weight * (said == truth), ones)
        return cls(
            classes,
            coo_array((weight, (truth, said)), shape=(n_classes, n_classes)).tocsr(),
            -float(weight @ np.log(np.maximum(probabilities[rows, truth], _LEAST_PROBABILITY))),
            np.stack([np.bincount(steps, amount, _STEPS + 1) for amount in amounts]),
            np.column_stack([np.bincount(truth, weight**power, n_classes) for power in range(3)]),
            ScoreHistograms.of(truth, probabilities, weight.astype(np.float64)),
        )

    def __add__(self, other: Evaluation) -> Evaluation:
        classes = united(self.classes, other.classes)
        n_classes, pairs, histograms = len(classes), [], []
        sizes = np.zeros((n_classes, 3))
        for part in (self, other):
            places, own = positions(part.classes, classes), part.pairs.tocoo()
            cells = (own.data, (places[own.row], places[own.col]))
            pairs.append(csr_array(cells, shape=(n_classes, n_classes)))
            histograms.append(part.histograms.among(places, n_classes))
            sizes[places] += part.sizes
        return Evaluation(
            classes,
            pairs[0] + pairs[1],
            self.nats + other.nats,
            self.by_confidence + other.by_confidence,
            sizes,
            histograms[0] + histograms[1],
            self.unknown | other.unknown,
            self.n_learned + other.n_learned,
        )

    @property
    def n_rows(self) -> int:
        """The number of rows scored."""
        return int(self.sizes[:, 0].sum())

    @cached_property
    def confusion(self) -> Ints:
        """(true class, predicted class): rows, or their weight as floats."""
        return np.asarray(self.pairs.toarray())

    @property
    def shares(self) -> Floats:
        """Each class's share of the labels."""
        return np.asarray(self.sizes[:, 1] / self._weight)

    @property
    def _weight(self) -> float:
        return float(self.sizes[:, 1].sum())

    @property
    def _present(self) -> Ints:
        return np.flatnonzero(self.sizes[:, 1])

    @property
    def accuracy(self) -> float:
        """The share of rows that got their own label."""
        return min(float(self.pairs.trace()) / self._weight, 1.0)

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, at the effective number of rows."""
        return wilson_interval(self.accuracy, self._weight**2 / self.sizes[:, 2].sum())

    @property
    def baseline(self) -> float:
        """The accuracy of always naming the commonest class."""
        return float(self.shares.max())

    @property
    def is_imbalanced(self) -> bool:
        """Whether one class is so common that accuracy says little about the others."""
        return self.baseline >= _DOMINANT and len(self._present) > 1

    @property
    def rarest(self) -> int:
        """The position of the rarest class among the labels; of equals, the last."""
        present = self._present[::-1]
        return int(present[self.sizes[present, 1].argmin()])

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes among the labels."""
        return float((self.pairs.diagonal()[self._present] / self.sizes[self._present, 1]).mean())

    @property
    def roc_auc(self) -> float | None:
        """The area under the ROC curve: with more than two classes, the one-vs-rest mean."""
        return self._overall(self.histograms.roc_auc)

    @property
    def average_precision(self) -> float | None:
        """That of the rarer of two classes, or the one-vs-rest mean of more."""
        return self._overall(self.histograms.average_precision)

    def _overall(self, each: Floats) -> float | None:
        if len(self._present) < 2:
            return None
        return float(each[self.rarest] if len(self._present) == 2 else each[self._present].mean())

    @property
    def chance_p_value(self) -> float | None:
        """How often probabilities that have nothing to do with the labels would rank as well."""
        if len(present := self._present) < 2:
            return None
        own = self.sizes[present]
        rest = np.maximum(own.sum(axis=0) - own, own.min(axis=0))  # rounding may leave nothing
        n_own, n_others = (size[:, 1] ** 2 / size[:, 2] for size in (own, rest))
        areas = self.histograms.roc_auc[present]
        return chance_p_value(areas, n_own, n_others, self.shares[present])

    @property
    def beats_guessing(self) -> bool | None:
        """Whether the probabilities clearly tell something, even if no decision shows it."""
        return None if (p_value := self.chance_p_value) is None else p_value < _SIGNIFICANCE

    @property
    def log_loss(self) -> float:
        """In nats a row."""
        return self.nats / self._weight + 0.0

    @property
    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy, over ten equal bands of confidence."""
        _, right, _, sure = self._bands
        return float(np.abs(sure - right).sum() / self._weight)

    @property
    def _bands(self) -> Floats:
        confidence = np.arange(_STEPS + 1) / _STEPS
        sums = np.vstack([self.by_confidence, self.by_confidence[0] * confidence])
        banded = np.add.reduceat(sums, np.arange(_BANDS) * _STEPS // _BANDS, axis=1)
        return np.asarray(banded[:, banded[0] > 0])

    @property
    def reliability(self) -> pl.DataFrame:
        """Rows, mean confidence and accuracy in each band of confidence that has rows."""
        weight, right, rows, sure = self._bands
        return pl.DataFrame(
            {"rows": rows.astype(np.int64), "confidence": sure / weight, "accuracy": right / weight}
        )

    def coverage(self, thresholds: Any = _THRESHOLDS) -> pl.DataFrame:
        """What is answered, and how well, when rows of low confidence stay blank.

        Parameters
        ----------
        thresholds : array-like of float, optional

        Returns
        -------
        polars.DataFrame
            The columns are min_confidence, rows (that reach it), coverage and accuracy.
        """
        least = np.asarray(thresholds, np.float64)
        sums = from_the_top(np.pad(self.by_confidence, ((0, 0), (0, 1))))
        weight, right, rows = sums[:, np.searchsorted(np.arange(_STEPS + 1) / _STEPS, least)]
        shares = {"coverage": weight / sums[0, 0], "accuracy": ratio(right, weight, np.nan)}
        return pl.DataFrame(
            {"min_confidence": least, "rows": rows.astype(np.int64), **shares}, nan_to_null=True
        )

    def cutoffs(self, of: Any = None, thresholds: Any = CUTOFFS) -> pl.DataFrame:
        """What is found by flagging each row whose probability of one class reaches a cut-off.

        Parameters
        ----------
        of : label, optional
            By default, the rarest class.
        thresholds : array-like of float, optional
            The defaults are exact, as are hundredths with up to 2,048 classes. Any other is
            rounded up to the next edge of a histogram of the probabilities.

        Returns
        -------
        polars.DataFrame
            The columns are class, cutoff, flagged (a share of all rows), precision and recall.
        """
        names, least = self.classes.tolist(), np.asarray(thresholds, np.float64)
        if of is not None and of not in names:
            raise InputError(f"there is no class {of!r}")
        k = self.rarest if of is None else names.index(of)
        found, wrong = self.histograms.at_cutoffs(k, least)
        columns = {
            "class": class_series(self.classes).gather([k] * len(least)),
            "cutoff": least,
            "flagged": (found + wrong) / self._weight,
            "precision": ratio(found, found + wrong, np.nan),
            "recall": ratio(found, np.full(len(least), self.sizes[k, 1]), np.nan),
        }
        return pl.DataFrame(columns, nan_to_null=True)

    @property
    def by_class(self) -> pl.DataFrame:
        """Precision is null for a class never predicted, and recall for one without rows."""
        right, weight, predicted = self.pairs.diagonal(), self.sizes[:, 1], self.pairs.sum(axis=0)
        columns = {
            "class": class_series(self.classes),
            "rows": self.sizes[:, 0].astype(np.int64),
            "precision": ratio(right, predicted, np.nan),
            "recall": ratio(right, weight, np.nan),
            "f1": ratio(2 * right, weight + predicted, np.nan),
            "roc_auc": self.histograms.roc_auc,
            "average_precision": self.histograms.average_precision,
        }
        return pl.DataFrame(columns, nan_to_null=True)

    def mistakes(self, n: int | None = None) -> list[tuple[Any, Any, float]]:
        """The commonest mistakes.

        Parameters
        ----------
        n : int, optional
            How many. By default, all.

        Returns
        -------
        list of tuple
            The true class, the predicted one, and the number of rows or their weight.
        """
        cells, names = self.pairs.tocoo(), self.classes.tolist()
        wrong = np.flatnonzero((cells.row != cells.col) & (cells.data > 0))
        wrong = wrong[np.argsort(-cells.data[wrong], kind="stable")][:n]
        return [(names[cells.row[at]], names[cells.col[at]], cells.data[at].item()) for at in wrong]

    def to_dict(self) -> dict[str, Any]:
        """Every figure, in plain lists and numbers."""
        return {
            "rows": self.n_rows,
            **{name: getattr(self, name) for name in _HEADLINE},
            "classes": self.classes.tolist(),
            "by_class": self.by_class.to_dicts(),
            "confusion": self.confusion.tolist(),
            "cutoffs": self.cutoffs().to_dicts(),
            "coverage": self.coverage().to_dicts(),
            "reliability": self.reliability.to_dicts(),
        }

    def __repr__(self) -> str:
        names = ["accuracy", "log_loss", "calibration_error"]
        if self.is_imbalanced:
            names = ["roc_auc", "average_precision", "balanced_accuracy", *names]
        figures = "".join(f", {name}={getattr(self, name):.4f}" for name in names)
        guessing = ", beats_guessing=False" * (self.beats_guessing is False)
        return f"Evaluation(n_rows={self.n_rows}{figures}{guessing})"

"""Scores of predicted tags against given ones, as counts that add up over batches."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from priory.data.labels import Classes, class_series, positions, united
from priory.data.tag_labels import TagLabels
from priory.kernels.arrays import Flags, Floats
from priory.likelihoods.base import ratio

_STEPS, _REACH = 4_000, 16.0  # a histogram of the log-odds, from minus this reach to plus
_BANDS = 10
_HEADLINE = (
    *("f1", "f1_interval", "precision", "recall", "macro_f1", "exact_match"),
    *("average_precision", "log_loss", "calibration_error", "baseline"),
)


@dataclass(frozen=True, eq=False, repr=False)
class TagEvaluation:
    """How well the tags of some labeled rows were predicted. Two of them add up with `+`.

    Scores are micro averages, over every pair of a row and a tag that was judged.
    """

    classes: Classes  # the model's tags, and any others among the labels
    counts: Floats  # (3, tags): the weight of the hits, of the predictions, and of the labels
    by_score: Floats  # (3, steps): the weight of all pairs, of the true ones, and the expected
    moments: Floats  # (2, 2): of each group's hits, and of its predictions plus labels
    sums: Floats  # the rows, their weight, that of the exactly right ones, and the log loss
    unknown: frozenset[Any] = frozenset()  # tags that the model does not have
    n_learned: int = 0  # about how many of the rows the model learned from

    @classmethod
    def of(
        cls,
        classes: Classes,
        labels: TagLabels,
        probabilities: Floats,
        chosen: Flags,
        groups: Any = None,
    ) -> TagEvaluation:
        """Score some predictions.

        Parameters
        ----------
        classes : ndarray of shape (n_tags,)
        labels : TagLabels
        probabilities, chosen : ndarray of shape (n_rows, n_tags)
        groups : ndarray of shape (n_rows,), optional
            Equal for rows that are no independent witnesses.

        Returns
        -------
        TagEvaluation
        """
        signs = labels.signs()
        weight = np.abs(signs) * labels.weight[:, None]
        has, said = weight * (signs > 0), weight * chosen
        hits = has * chosen
        shares = probabilities.clip(1e-12, 1 - 1e-12)
        places = (np.log(shares / (1 - shares)) + _REACH) * (_STEPS / 2 / _REACH)
        steps = places.clip(0, _STEPS - 1).astype(np.int64).ravel()
        amounts = weight, has, weight * shares
        groups = np.arange(len(signs)) if groups is None else groups
        each = [np.bincount(groups, part.sum(axis=1)) for part in (hits, has + said)]
        nats = -np.vdot(weight, np.log(np.where(signs > 0, shares, 1 - shares)))
        exact = labels.weight @ (has == said).all(axis=1)
        return cls(
            classes,
            np.stack([part.sum(axis=0) for part in (hits, said, has)]),
            np.stack([np.bincount(steps, amount.ravel(), _STEPS) for amount in amounts]),
            np.inner(each, each),
            np.array([len(signs), labels.weight.sum(), exact, nats]),
        )

    def __add__(self, other: TagEvaluation) -> TagEvaluation:
        classes = united(self.classes, other.classes)
        counts = np.zeros((3, len(classes)))
        for part in (self, other):
            counts[:, positions(part.classes, classes)] += part.counts
        return replace(
            self,
            classes=classes,
            counts=counts,
            by_score=self.by_score + other.by_score,
            moments=self.moments + other.moments,
            sums=self.sums + other.sums,
            unknown=self.unknown | other.unknown,
            n_learned=self.n_learned + other.n_learned,
        )

    @property
    def n_rows(self) -> int:
        """The number of rows scored."""
        return int(self.sums[0])

    @property
    def precision(self) -> float:
        """The share of the predicted tags that are right."""
        return float(ratio(self.counts[0].sum(), self.counts[1].sum(), 0.0))

    @property
    def recall(self) -> float:
        """The share of the given tags that were predicted."""
        return float(ratio(self.counts[0].sum(), self.counts[2].sum(), 0.0))

    @property
    def f1(self) -> float:
        """The harmonic mean of `precision` and `recall`; 1 if neither side has any tag."""
        return float(ratio(2 * self.counts[0].sum(), self.counts[1:].sum(), 1.0))

    @property
    def f1_interval(self) -> tuple[float, float]:
        """A 95% interval by the delta method, widened by a few imagined tags."""
        unit, slopes = self.sums[1] / self.sums[0], np.array([2, -self.f1])
        size = self.counts[1:].sum() + 4 * unit
        middle = (2 * self.counts[0].sum() + 2 * unit) / size
        reach = 1.96 * np.sqrt(max(slopes @ self.moments @ slopes, 0) + 2 * unit**2) / size
        return float(max(middle - reach, 0)), float(min(middle + reach, 1))

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the tags that some row has."""
        own = self.by_tag.filter(pl.col("rows") > 0)["f1"]
        return float(own.to_numpy().mean()) if len(own) else self.f1

    @property
    def exact_match(self) -> float:
        """The share of the rows whose set of tags is exactly right."""
        return float(self.sums[2] / self.sums[1])

    @property
    def baseline(self) -> float:
        """The best F1 that giving every row the same tags would reach."""
        hits = np.sort(self.counts[2])[::-1].cumsum()
        return float((2 * hits / (hits[-1] + self.sums[1] * np.arange(1, len(hits) + 1))).max())

    @property
    def average_precision(self) -> float:
        """The area under the curve of precision and recall, over all thresholds."""
        pairs, true = self.by_score[:2, ::-1]
        return float(ratio(true @ ratio(true.cumsum(), pairs.cumsum(), 0.0), true.sum(), 0.0))

    @property
    def log_loss(self) -> float:
        """In nats a row, summed over the tags."""
        return float(self.sums[3] / self.sums[1])

    @cached_property
    def reliability(self) -> pl.DataFrame:
        """For each tenth of probability: the pairs, their mean probability, and the share true."""
        middles = (np.arange(_STEPS) + 0.5) * (2 * _REACH / _STEPS) - _REACH
        bands = (_BANDS / (1 + np.exp(-middles))).astype(np.int64)
        pairs, true, expected = (np.bincount(bands, each, _BANDS) for each in self.by_score)
        shares = {"probability": ratio(expected, pairs, 0.0), "share": ratio(true, pairs, 0.0)}
        return pl.DataFrame({"pairs": pairs, **shares}).filter(pl.col("pairs") > 0)

    @property
    def calibration_error(self) -> float:
        """The mean gap between probability and share. Each pair counts by its probability, since
        most are near 0."""
        pairs, probability, share = self.reliability.to_numpy().T
        return float(np.average(np.abs(probability - share), weights=pairs * probability))

    @cached_property
    def by_tag(self) -> pl.DataFrame:
        """The rows, precision, recall and F1 of each tag, the commonest first."""
        hits, said, has = self.counts
        columns = {
            "tag": class_series(self.classes),
            "rows": has,
            "precision": ratio(hits, said, np.nan),
            "recall": ratio(hits, has, np.nan),
            "f1": ratio(2 * hits, said + has, np.nan),
        }
        frame = pl.DataFrame(columns, nan_to_null=True)
        return frame.sort("rows", descending=True, maintain_order=True)

    def to_dict(self) -> dict[str, Any]:
        """The scores as plain values, ready for JSON.

        Returns
        -------
        dict
        """
        tables = {name: getattr(self, name).to_dicts() for name in ("by_tag", "reliability")}
        return {"rows": self.n_rows, **{name: getattr(self, name) for name in _HEADLINE}, **tables}

    def __repr__(self) -> str:
        names = "f1", "precision", "recall", "average_precision", "exact_match"
        scores = ", ".join(f"{name}={getattr(self, name):.3f}" for name in names)
        return f"TagEvaluation(n_rows={self.n_rows}, {scores})"

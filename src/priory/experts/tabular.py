"""What every expert learns from, and on which rows it is judged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.data.labels import Labels
from priory.data.source import Sample
from priory.ensemble.stacking import Candidate
from priory.features.binned_table import Features
from priory.kernels.arrays import Bytes, Floats, Ints, Singles
from priory.likelihoods.base import Factor, Scorer
from priory.likelihoods.lookup import grouped
from priory.model.cross_validation import folds_of

ENOUGH_FOR_NETWORKS = 120
FEW_LABELS = 400  # up to here, even the choice of feature scales must not see held-out labels
MANY_LABELS = 3_000  # from here on, one held-out part judges well enough
_MOST_HELD_OUT = 8_000
_MOST_HELD_SCORES = 2**19  # rows times classes
_LEAST_HELD_OUT = 800
_FEW_COLUMNS = 32  # these can afford the finest bins
_SURVEYED_ROWS = 20_000
_UNLABELED_ROWS = 1_000
_PENALTY = 20.0  # on an expert's weight; see `Candidate`


def held_out_parts(labels: Labels, rng: np.random.Generator, every_row: bool = False) -> list[Ints]:
    """Sets of rows to hold out in turn, each with the classes in proportion."""
    n_rows = len(labels)
    seed = int(rng.integers(2**32))
    plenty = n_rows >= MANY_LABELS and n_rows - labels.class_rows().max() >= MANY_LABELS / 8
    if plenty and not every_row:
        wanted = min(n_rows // 8, _MOST_HELD_OUT, _MOST_HELD_SCORES // labels.n_classes)
        n_parts = max(n_rows // max(wanted, _LEAST_HELD_OUT), 5)
        return [folds_of(labels.index, n_parts, seed)[n_parts // 2]]
    # Each part's network also predicts, so there more parts pay for their time.
    n_parts = 10 if ENOUGH_FOR_NETWORKS <= n_rows <= FEW_LABELS else 5
    n_parts = n_parts if n_rows < MANY_LABELS else 3
    return folds_of(labels.index, n_parts, seed)


def evenly(n_rows: int, n_chosen: int) -> Ints:
    return np.arange(n_chosen) * n_rows // max(n_chosen, 1)


def weights_without(labels: Labels, parts: list[Ints]) -> Floats:
    """(parts + 1, rows): the rows' weights without each part, and then with all."""
    weights = np.tile(labels.weight, (len(parts) + 1, 1))
    for row, part in zip(weights, parts, strict=False):
        row[part] = 0
    return weights


@dataclass(frozen=True, eq=False)
class Trial:
    """The labeled rows, encoded. Evidence is given for the rows of `parts`, one after another."""

    view: Features
    codes: Bytes
    features: Singles
    labels: Labels  # with weights of mean 1
    parts: list[Ints]
    unlabeled: Singles  # the features of a few unlabeled rows
    variance: Floats  # of each feature, over labeled and unlabeled rows

    @classmethod
    def of(cls, sample: Sample, columns: Ints, parts: list[Ints]) -> Trial | None:
        """None if no column varies."""
        labeled, unlabeled = sample.labels.labeled, sample.labels.unlabeled
        is_tall = len(labeled) >= MANY_LABELS and len(columns) <= _FEW_COLUMNS
        n_bins = 64 if len(labeled) <= FEW_LABELS else 250 if is_tall else 128
        view = Features.of(sample.table, columns, n_bins)
        if view.n_features == 0:
            return None
        table, labels = sample.take(labeled) if len(unlabeled) else sample
        codes, features = table.read(view.codes), table.read(view)
        n_others = min(len(unlabeled), _UNLABELED_ROWS)
        others = sample.table.take(unlabeled[evenly(len(unlabeled), n_others)]).read(view)
        seen = np.concatenate([features[:: len(features) // 2_000 + 1], others])
        variance = seen.var(axis=0, dtype=np.float64) + 1e-6
        return cls(view, codes, features, labels, parts, others, variance)

    @cached_property
    def held(self) -> Ints:
        return np.concatenate(self.parts)

    @cached_property
    def center(self) -> Singles:
        return np.asarray(self.features[:: len(self.features) // 2_000 + 1].mean(axis=0))

    @cached_property
    def weights(self) -> Floats:
        return weights_without(self.labels, self.parts)

    @cached_property
    def groups(self) -> list[tuple[list[int], Floats]]:
        """The rows of `weights` that share a choice of feature scales, with its relevances."""
        fits = list(range(len(self.weights)))
        if len(self.labels) <= FEW_LABELS:
            return [([fit], self._relevance(self.weights[fit])) for fit in fits]
        return [(fits, self._relevance(self.weights[0 if len(self.parts) == 1 else -1]))]

    def _relevance(self, weight: Floats) -> Floats:
        """The share of each feature's variance that lies between the classes."""
        n_classes = self.labels.n_classes
        some, stands_for = self.subset(_SURVEYED_ROWS, np.random.default_rng(0))
        features, index, weight = (
            self.features[some],
            self.labels.index[some],
            weight[some] * stands_for,
        )
        weighted = features * weight[:, None]
        rows, sums = np.bincount(index, weight, n_classes), grouped(weighted, index, n_classes)
        total = max(rows.sum(), 1e-30)
        mean = sums.sum(axis=0) / total
        spread = np.einsum("rf,rf->f", weighted, features) / total
        spread = np.maximum(spread - mean * mean, 0) + 0.1 * self.variance + 0.02
        between = 1 / (rows * (1 - rows / total) + 1) @ (sums - np.outer(rows, mean)) ** 2
        own = np.minimum(between / (total * spread), 0.95) + 1e-9
        # The indicators of one column lend each other half of their evidence.
        owners = self.view.owners
        column = np.bincount(owners, own * self.variance) / np.bincount(owners, self.variance)
        return np.asarray((own + column[owners]) / 2)

    def scale(self, relevance: Floats, power: float, floor: float) -> Floats:
        """Feature scales under which two random rows lie a distance of about 1 apart."""
        squares = relevance**power
        squares = squares * (self.variance.sum() / (squares @ self.variance)) + floor
        return np.asarray(np.sqrt(squares / (2 * squares @ self.variance)))

    def strongest(self, scale: Floats, most: int) -> Ints:
        """The features that count most under these scales, the strongest first."""
        return np.argsort(-scale * scale * self.variance, kind="stable")[:most]

    def subset(self, most: int, rng: np.random.Generator) -> tuple[Ints, Singles]:
        """Random rows that favor rare classes, and how many each stands for, with a mean of 1."""
        index, sizes = self.labels.index, self.labels.class_rows()
        if len(index) <= most:
            return np.arange(len(index)), np.ones(len(index), np.float32)
        draws = rng.random(len(index)) * np.sqrt(sizes)[index]
        rows = np.sort(np.argpartition(draws, most)[:most])
        stands_for = sizes[index[rows]] / np.bincount(index[rows])[index[rows]]
        return rows, (stands_for / stands_for.mean()).astype(np.float32)

    def candidate(
        self,
        evidence: NDArray[Any],
        prior: float | Floats,
        finish: Callable[[Floats, Sequence[Scorer[Any]]], Sequence[Scorer[Any]]],
        factors: tuple[Factor[Any, Any], ...] = (),
    ) -> Candidate:
        return Candidate(evidence.astype(np.float32, copy=False), prior, _PENALTY, finish, factors)


def evidence_of(trial: Trial, scorers: Sequence[Scorer[Singles]]) -> Singles:
    """(held-out rows, 1, classes): each part as scored by the fit that went without it."""
    pieces = [np.zeros((len(part), trial.labels.n_classes)) for part in trial.parts]
    for scorer, part, scores in zip(scorers, trial.parts, pieces, strict=False):
        scorer.evidence(trial.features[part], scores)
    return np.concatenate(pieces, dtype=np.float32)[:, None]

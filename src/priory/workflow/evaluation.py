"""Scoring a model on labeled rows, and cross-validating a recipe."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from priory.data.labels import (
    positions,
    read_labels,
    renumbered,
    require_one_label_a_row,
    united,
)
from priory.data.options import whole
from priory.data.source import LabeledRows, Source
from priory.data.table import Table
from priory.errors import InputError
from priory.kernels.arrays import Codes, Floats
from priory.model.model import Model
from priory.validation.cross_validation import (
    MOST_SCORES,
    Learner,
    held_out_probabilities,
)
from priory.workflow.scores import Evaluation
from priory.workflow.training import Recipe

_MANY_LABELS = 500  # too many for a choice among four weights to flatter the scores


def evaluate(model: Model, table: Table, y: Any) -> Evaluation | None:
    """The model's scores on the labeled rows, if there are any. An unknown label is a miss."""
    found, index = read_labels(y, model.classes)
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
        sample, source.classes, learner or _settled(source, recipe), recipe.folds(sample, n_folds)
    )
    return sample.labels.index[sample.labels.labeled], probabilities


def _settled(source: Source, recipe: Recipe) -> Recipe:
    """With its unlabeled weight fixed, where that is fair. Each fold's choice takes 20 fits."""
    if recipe.kind not in ("naive", "augmented"):
        return recipe
    if source.n_labeled == source.n_rows:
        weight = 0.0  # the model being judged runs no EM, so nor do its folds on their hidden rows
    elif source.n_labeled >= _MANY_LABELS:
        weight = recipe(source).training.unlabeled_weight
    else:
        return recipe
    return replace(recipe, options=recipe.options | {"unlabeled_weight": weight})


def seen_before(model: Model, scores: Evaluation) -> str | None:
    """A warning, where the rows may well be those of training."""
    if scores.n_rows != model.training.n_labeled:
        return None
    return (
        f"The model too learned from {scores.n_rows:,} labels. If these are the same rows, the "
        "scores are too high; cross-validate on them instead."
    )

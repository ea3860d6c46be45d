"""Scoring a model on labeled rows, and cross-validating a recipe."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from priory.data.labels import (
    Labels,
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
from priory.kernels.arrays import Floats
from priory.model.answers import answers
from priory.model.assessment import LIKE_THE_LABELED
from priory.model.model import Model
from priory.model.prints import share_found
from priory.validation.cross_validation import (
    MOST_SCORES,
    Learner,
    held_out_probabilities,
)
from priory.workflow.recipe import Recipe
from priory.workflow.scores import Evaluation
from priory.workflow.tag_scores import TagEvaluation

_LEARNED = 0.3  # of the scored rows; fewer may equal a training row by chance

_MANY_LABELS = 500  # too many for a choice among four weights to flatter the scores


def evaluate(model: Model, table: Table, y: Any, costs: Floats | None = None) -> Evaluation | None:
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
    step = max(MOST_SCORES // len(classes), 1)
    for start in range(0, table.n_rows, step):
        said = answers(model, table.slice(start, start + step), costs, probabilities=True)
        probabilities = np.zeros((len(said.chosen), len(classes)))
        probabilities[:, places] = said.probabilities
        own = truth[start : start + step]
        part = Evaluation.of(
            classes, own, probabilities, None, places[said.chosen], said.confidence
        )
        total = part if total is None else total + part
    learned = share_found(model.assessment.prints, table) if model.assessment else 0.0
    n_learned = round(learned * model.training.n_labeled)
    return total and replace(total, unknown=frozenset(unknown.tolist()), n_learned=n_learned)


def cross_validate(
    source: Source, recipe: Recipe, n_folds: int = 5, costs: Floats | None = None
) -> Evaluation:
    """Scores on held-out labels of the source's sample. Every fit keeps the unlabeled rows."""
    labels, shares = _held_out(source, recipe, n_folds)
    decisions = None if costs is None else (shares * costs).argmax(axis=1)
    return Evaluation.of(source.classes, labels.index, shares, labels.weight, decisions)


def expectation_of(model: Model | None) -> dict[str, Any]:
    """What to expect of the rows that it is for, where that differs from held-out labels."""
    if model is None or model.assessment is None or model.assessment.scope == LIKE_THE_LABELED:
        return {}
    if (tagging := model.tagging) is not None:
        figures = {"expected_f1": tagging.expected_f1, "expected_f1_interval": tagging.f1_interval}
        return figures | {"expected_on": model.assessment.scope}
    return {
        "expected_accuracy": model.training.expected_accuracy,
        "expected_accuracy_interval": model.training.accuracy_interval,
        "expected_on": model.assessment.scope,
    }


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

    labels, using = _held_out(source, recipe, n_folds)
    truth = labels.index
    _, without = _held_out(source, recipe, n_folds, supervised)
    gains = (using.argmax(axis=1) == truth).astype(int) - (without.argmax(axis=1) == truth)
    both = (
        Evaluation.of(source.classes, truth, shares, labels.weight) for shares in (using, without)
    )
    return Contribution(next(both), next(both), int(np.sum(gains > 0)), int(np.sum(gains < 0)))


def _held_out(
    source: Source, recipe: Recipe, n_folds: int, learner: Learner | None = None
) -> tuple[Labels, Floats]:
    if source.n_labeled < 2:
        raise InputError(f"cross-validation needs at least 2 labeled rows, not {source.n_labeled}")
    sample, n_folds = source.sample(MOST_SCORES // len(source.classes)), whole("folds", n_folds, 2)
    # Copies count once. The columns of groups stay, since each fit is told of them by name.
    sample, found = replace(recipe.structure(sample), unused=()).distinct(sample)
    plan = found.plan(n_folds, recipe.seed or 0)
    probabilities = held_out_probabilities(
        sample, source.classes, learner or _settled(source, recipe), plan
    )
    return sample.labels[sample.labels.labeled], probabilities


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


def seen_before(model: Model, scores: Evaluation | TagEvaluation) -> str | None:
    """A warning, where the model learned from these rows."""
    remedy = "so the scores are too high; score it on other rows, or cross-validate on these."
    if model.assessment is not None and len(model.assessment.prints):
        share = min(scores.n_learned / scores.n_rows, 1)
        some = "these rows" if share > 0.9 else f"about {round(share, 1):.0%} of these rows"
        return f"The model learned from {some}, {remedy}" if share >= _LEARNED else None
    if scores.n_rows == model.training.n_labeled:
        return (
            f"The model too learned from {scores.n_rows:,} labels. These may be the same, {remedy}"
        )
    return None

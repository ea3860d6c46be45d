"""What follows a fit with tags: its expected F1, and its scores on given or held-out rows."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from priory.data.labels import Classes, Labels, positions, require_one_label_a_row, united
from priory.data.options import whole
from priory.data.source import MemorySource, Sample, Source
from priory.data.table import Table
from priory.data.tag_labels import TagLabels
from priory.data.tags import Tags, read_tags
from priory.ensemble.recipe import sample_of
from priory.errors import InputError
from priory.kernels.arrays import Floats, Ints
from priory.model.assessment import LIKE_THE_LABELED, Assessment
from priory.model.familiarity import Familiarity
from priory.model.model import Model
from priory.model.prints import prints_of, share_found
from priory.validation.cross_validation import HeldOut, Judged
from priory.validation.estimate import promises
from priory.workflow.recipe import Recipe
from priory.workflow.tag_scores import TagEvaluation

_LATER, _FEWEST_LATER = (
    0.25,
    10,
)  # the share of the rows that stand for later ones, and their number


def assess_tags(model: Model, judged: Judged, recipe: Recipe) -> Model:
    """As `assess`. A tag that only one row has counts as missed, and so stands for unseen tags."""
    (table, labels), found, tagging = judged.sample, judged.structure, model.tagging
    assert tagging is not None and model.ranking is not None
    held, scope, notes = judged.held_out, LIKE_THE_LABELED, []
    if found.group is not None:
        scope = f"rows with a new {model.schema.name(found.group)!r}"
    scores = _of_held_out(model, held)
    if found.times is not None and (later := _later(model, judged, recipe)) is not None:
        scope = "later rows" if found.group is None else f"later {scope}"
        if (theirs := _of_held_out(model, later)).f1 < scores.f1:
            held, scores = later, theirs
    if scores.f1_interval[0] <= scores.baseline:
        notes.append("On held-out labels, the model is not yet clearly better than guessing.")

    right = (tagging.decide(held.probabilities) * 2 - 1) * held.labels.signs() >= 0
    verdicts = Labels(np.asarray(right.all(axis=1), np.int32), held.labels.weight, 2)
    witnesses = HeldOut(held.rows, verdicts, np.tile([0.0, 1.0], (len(right), 1)), held.groups)
    cutoffs, bounds = promises(witnesses, tagging.confidence(held.probabilities), *np.empty((2, 0)))
    labeled = table.take(labels.labeled)
    familiarity = Familiarity.of(labeled, dict(model.ranking.terms))
    assessment = Assessment(
        scope,
        tuple(notes),
        (),
        tagging.rates,
        cutoffs,
        bounds,
        familiarity,
        None,
        prints_of(labeled),
        None,
    )
    tagging = replace(tagging, expected_f1=scores.f1, f1_interval=scores.f1_interval)
    return replace(model, tagging=tagging, assessment=assessment)


def _of_held_out(model: Model, held: HeldOut) -> TagEvaluation:
    assert model.tagging is not None and isinstance(held.labels, TagLabels)
    chosen = model.tagging.decide(held.probabilities)
    return TagEvaluation.of(model.classes, held.labels, held.probabilities, chosen, held.groups)


def _later(model: Model, judged: Judged, recipe: Recipe) -> HeldOut | None:
    """The latest rows, as a fit on the earlier ones sees them."""
    sample, column = judged.sample.take(judged.sample.labels.labeled), judged.structure.time
    times = np.arange(sample.table.n_rows, dtype=float)
    if column is not None:
        times = np.nan_to_num(sample.table.numbers(np.array([column]))[:, 0], nan=-np.inf)
    is_late = times > np.quantile(times, 1 - _LATER, method="lower")
    if len(late := np.flatnonzero(is_late)) < _FEWEST_LATER:
        return None
    early = MemorySource(*sample.take(np.flatnonzero(~is_late)), model.classes)
    table, labels = sample.take(late)
    probabilities = replace(recipe, group=None, time=None)(early).predict_proba(table)
    return HeldOut(late, labels, probabilities, np.arange(len(late)))


def tags_for(model: Model, y: Any) -> tuple[Classes, TagLabels]:
    """Labels among the model's tags, which come first, and any others."""
    tags = y if isinstance(y, Tags) else read_tags(y, model.classes)
    unknown = tags.classes[positions(tags.classes, model.classes) < 0]
    if 1 < len(unknown) == len(tags.classes):
        raise InputError(
            f"these are not the tags that the model learned: {unknown.tolist()[0]!r} and "
            f"{len(unknown) - 1:,} more are not among them"
        )
    classes = model.classes
    if len(unknown):
        classes = np.concatenate([classes, unknown], dtype=united(classes, unknown).dtype)
    tags = tags.among(classes)
    return classes, TagLabels.of(tags.marks, tags.labeled, np.ones(len(tags.labeled)))


def evaluate_tags(model: Model, table: Table, y: Any, weight: Any = None) -> TagEvaluation | None:
    """The model's scores on the labeled rows, if there are any. An unknown tag is a miss."""
    classes, labels = tags_for(model, y)
    require_one_label_a_row(table.n_rows, len(labels))
    if not len(labels.labeled):
        return None
    labels = labels if weight is None else replace(labels, weight=weight)
    scores = _scored(model, classes, sample := Sample(table, labels).take(labels.labeled))
    learned = share_found(model.assessment.prints, sample.table) if model.assessment else 0.0
    unknown = frozenset(classes[len(model.classes) :].tolist())
    return replace(scores, unknown=unknown, n_learned=round(learned * model.training.n_labeled))


def _scored(model: Model, classes: Classes, sample: Sample) -> TagEvaluation:
    def of_part(rows: slice, probabilities: Floats) -> TagEvaluation:
        labels = sample.labels[rows]
        assert model.tagging is not None and isinstance(labels, TagLabels)
        unknown = (0, 0), (0, len(classes) - len(model.classes))
        chosen = np.pad(model.tagging.decide(probabilities), unknown)
        return TagEvaluation.of(classes, labels, np.pad(probabilities, unknown), chosen)

    return reduce(operator.add, (of_part(*part) for part in model.in_parts(sample.table)))


def fold_models(
    source: Source, sample: Sample, recipe: Recipe, parts: list[Ints]
) -> Iterator[tuple[Model, Sample]]:
    """For each part of the labeled rows, a model without their labels, and those rows."""
    for part in parts:
        rows = sample.labels.labeled[part]
        rest = MemorySource(sample.table, sample.labels.hiding(rows), source.classes, source.form)
        yield recipe(rest), sample.take(rows)


def cross_validate_tags(source: Source, recipe: Recipe, n_folds: int = 5) -> TagEvaluation:
    """Scores on held-out labels of the source's sample. Every fit keeps the unlabeled rows."""
    if source.n_labeled < 2:
        raise InputError(f"cross-validation needs at least 2 labeled rows, not {source.n_labeled}")
    sample, n_folds = sample_of(source := recipe.widened(source)), whole("folds", n_folds, 2)
    sample, found = replace(recipe.structure(sample), unused=()).distinct(sample)
    folds = fold_models(source, sample, recipe, found.plan(n_folds, recipe.seed or 0).parts)
    return reduce(operator.add, (_scored(model, source.classes, rows) for model, rows in folds))

"""Changes to a fitted naive Bayes model: more rows, another model's rows, or fewer rows."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

import numpy as np

from priory.data.folds import FoldPlan
from priory.data.labels import Classes, positions, united, within_limit
from priory.data.options import non_negative, prior_for
from priory.data.source import MemorySource, Sample, Source
from priory.errors import InputError
from priory.features.numeric.bins import Bins
from priory.generative.counting import count, count_pooled
from priory.generative.em import EStep, Expected, log_prior_of
from priory.kernels.arrays import Floats
from priory.likelihoods.base import NeverLearned
from priory.likelihoods.summary import AnyFactor, Summary
from priory.model.model import Model, Training
from priory.parallel import serial_blas


def with_rows(model: Model, source: MemorySource) -> Model:
    """Count the labeled rows. Unlabeled ones get one E step, at the weight that the model has."""
    factors, training = _summary(model).factors, model.training
    weight = model.options.get("unlabeled_weight", "auto")
    if isinstance(weight, str) and weight == "auto":
        weight = training.unlabeled_weight
    weight = non_negative("unlabeled_weight", weight)
    counted = Training(
        training.n_rows + source.n_rows,
        training.n_labeled + source.n_labeled,
        training.unlabeled_weight,
    )
    labeled = _added(model, source.classes, count(source, factors, survey=True), counted)
    if weight == 0 or source.n_labeled == source.n_rows:
        return labeled
    e_step = EStep(labeled.bias, labeled.scorers, count_pooled(source, factors).factors, weight)
    shared = source.with_classes(labeled.classes).reduce(e_step, Expected.plus).summary
    return _added(model, labeled.classes, shared, replace(counted, unlabeled_weight=weight))


def with_classes(model: Model, classes: Classes) -> Model:
    """The model with these classes too. Until rows of one arrive, its prior is zero."""
    classes = within_limit(united(model.classes, classes))
    return _estimated(
        model, classes, _over(classes, _summary(model), model.classes), model.training
    )


def merged(model: Model, other: Model) -> Model:
    ours, theirs = _summary(model), _summary(other)
    if model.schema.names != other.schema.names or len(model.schema) != len(other.schema):
        raise InputError("cannot merge models of different columns, or of another column order")
    same = len(ours.factors) == len(theirs.factors) and all(
        map(_alike, ours.factors, theirs.factors)
    )
    if not same or (model.schema.strings != other.schema.strings).any():
        raise InputError("cannot merge models whose likelihoods, alpha or bins differ")
    a, b = model.training, other.training
    weight = max(a.unlabeled_weight, b.unlabeled_weight)
    training = Training(a.n_rows + b.n_rows, a.n_labeled + b.n_labeled, weight)
    return _added(model, other.classes, theirs, training)


def without_rows(model: Model, source: Source) -> Model:
    summary, training = _summary(model), model.training
    if training.unlabeled_weight > 0:
        raise InputError("cannot forget after EM: each row has shaped the others' shares; fit anew")
    if (positions(source.classes, model.classes) < 0).any():
        raise NeverLearned
    rest = summary - _over(
        model.classes, count(source, summary.factors, survey=True), source.classes
    )
    if not rest.class_rows.any():
        raise InputError("cannot forget every labeled row: no model would be left")
    classes = model.classes[rest.class_rows > 0]
    n_labeled = int(rest.class_rows.sum())
    left = Training(max(training.n_rows - source.n_rows, n_labeled), n_labeled)
    return _estimated(model, classes, _over(classes, rest, model.classes), left)


def can_forget(model: Model) -> bool:
    return model.summary is not None and model.training.unlabeled_weight == 0


def left_out_logs(model: Model, sample: Sample, plan: FoldPlan) -> Floats:
    """(labeled rows, classes) log probabilities of learned rows, each with its fold subtracted."""
    whole, labeled = _summary(model), sample.labels.labeled
    logs = np.empty((len(labeled), len(model.classes)))
    for part in plan.parts:
        fold = MemorySource(*sample.take(labeled[part]), model.classes)
        rest = _estimated(model, model.classes, whole - count(fold, whole.factors), model.training)
        logs[part] = rest.predict_log_proba(fold.table)
    return logs


def _summary(model: Model) -> Summary:
    if model.summary is None:
        raise InputError("this model keeps no statistics, so it cannot be updated")
    return model.summary


def _over(classes: Classes, summary: Summary, own: Classes) -> Summary:
    return summary.with_classes(positions(classes, own).astype(np.int64))


def _added(model: Model, classes: Classes, summary: Summary, training: Training) -> Model:
    both = within_limit(united(model.classes, classes))
    total = _over(both, _summary(model), model.classes) + _over(both, summary, classes)
    return _estimated(model, both, total, training)


def _estimated(model: Model, classes: Classes, summary: Summary, training: Training) -> Model:
    bias = log_prior_of(summary, prior_for(classes, model.options.get("class_prior")))
    with serial_blas:
        scorers = summary.scorers()
    return replace(
        model,
        classes=classes,
        bias=bias,
        scorers=scorers,
        summary=summary,
        training=training,
        assessment=None,
    )


def _alike(ours: AnyFactor, theirs: AnyFactor) -> bool:
    def settings(factor: Any) -> list[object]:
        parts = [getattr(owner, f.name) for owner in (factor, factor.source) for f in fields(owner)]
        view = factor.source
        bins = [view.offsets.tolist(), view.edges.tolist()] if isinstance(view, Bins) else []
        scalars = [part for part in parts if isinstance(part, int | float | str)]
        return [type(factor), type(view), view.columns.tolist(), *scalars, *bins]

    return settings(ours) == settings(theirs)

"""Fits factors by counting, then by EM as far as the unlabeled rows help."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from priory.data.labels import Labels
from priory.data.options import non_negative, prior_for, whole
from priory.data.source import LabeledRows, Sample, Source
from priory.errors import LimitError
from priory.generative import em
from priory.generative.counting import count
from priory.kernels.arrays import Floats
from priory.likelihoods.summary import AnyFactor, Summary
from priory.model.model import Model, Training
from priory.validation.cross_validation import held_out_probabilities, hits, plan_folds

_WEIGHTS_TO_TRY = (0.01, 0.1, 1.0)
_PILOT_ROWS = 5_000
_PILOT_ROUNDS = 30
_PILOT_TOL = 1e-3

Chooser = Callable[[Source], Sequence[AnyFactor]]


def fit_generative(
    source: Source,
    choose: Chooser,
    *,
    class_prior: Any = None,
    unlabeled_weight: float | str = "auto",
    tol: float = 1e-4,
    max_iter: int = 200,
) -> Model:
    prior = prior_for(source.classes, class_prior)
    tol, max_iter = non_negative("tol", tol), whole("max_iter", max_iter, 1)
    has_unlabeled = source.n_labeled < source.n_rows
    if unlabeled_weight != "auto":
        weight = non_negative('unlabeled_weight, unless "auto",', unlabeled_weight) * has_unlabeled
    else:
        try:
            weight = _helpful_weight(source, choose, prior, max_iter) if has_unlabeled else 0.0
        except LimitError:  # EM needs dense tables, where counting alone may keep them sparse
            weight = 0.0
    return _fit(source, choose, prior, weight, tol, max_iter)


def _fit(
    source: Source, choose: Chooser, prior: Floats | None, weight: float, tol: float, max_iter: int
) -> Model:
    if weight == 0:
        labeled = LabeledRows(source) if source.n_labeled < source.n_rows else source
        result = em.EMResult(count(source, choose(labeled), survey=True), (), True)
    else:
        start = em.start(source, choose(source))
        result = em.run_em(
            source, start, unlabeled_weight=weight, class_prior=prior, tol=tol, max_iter=max_iter
        )
    training = Training(source.n_rows, source.n_labeled, weight, result.objective, result.converged)
    return model_of(source, result.summary, prior, training)


def model_of(source: Source, summary: Summary, prior: Floats | None, training: Training) -> Model:
    bias = em.log_prior_of(summary, prior)
    scorers = summary.scorers()
    return Model(source.schema, source.classes, bias, scorers, training=training, summary=summary)


def _helpful_weight(source: Source, choose: Chooser, prior: Floats | None, max_iter: int) -> float:
    """The weight that gets most held-out labels right, or 0 unless it clearly beats 0."""
    if source.n_labeled < 2:
        return 0.0
    sample = _in_proportion(source, source.sample(_PILOT_ROWS))
    weights = sample.labels.weight[sample.labels.labeled]

    plan = plan_folds(sample)

    def right(weight: float) -> Floats:
        rounds = min(max_iter, _PILOT_ROUNDS)
        learner = partial(
            _fit, choose=choose, prior=prior, weight=weight, tol=_PILOT_TOL, max_iter=rounds
        )
        return (
            hits(held_out_probabilities(sample, source.classes, learner, plan), sample.labels)
            * weights
        )

    without, best, best_gain = right(0.0), 0.0, 0.0
    for weight in _WEIGHTS_TO_TRY:
        changes = right(weight) - without
        # Less the standard error: with few labels, a row or two more is a tie.
        gain = changes.sum() - np.sqrt(changes @ changes)
        if gain > best_gain:
            best, best_gain = weight, gain
    return best


def _in_proportion(source: Source, sample: Sample) -> Sample:
    """The sample with its unlabeled rows weighted up to their share of the whole."""
    table, labels = sample
    n_labeled = len(labels.labeled)
    in_whole = (source.n_rows - source.n_labeled) / source.n_labeled
    scale = in_whole / ((table.n_rows - n_labeled) / n_labeled)
    weight = np.where(labels.index < 0, labels.weight * scale, labels.weight)
    return Sample(table, Labels(labels.index, weight, labels.n_classes))

"""The default recipe: several experts, each trusted as far as labels it never saw bear it out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from priory.backprop.losses import softmax_cross_entropy
from priory.data.folds import FoldPlan
from priory.data.labels import Labels
from priory.data.options import whole
from priory.data.schema import Kind
from priory.data.source import Sample, Source
from priory.data.table import Table
from priory.ensemble import registry
from priory.ensemble.class_weights import log_class_weights
from priory.ensemble.stacking import Weights, learn_weights
from priory.experts.base import OutOfFold, TrainingData
from priory.experts.strings import with_telling_codes
from priory.experts.tabular import FEW_LABELS, MANY_LABELS, SOME_LABELS
from priory.experts.text.any_text import keeping_prior
from priory.generative.counting import count
from priory.kernels.arrays import Floats, Ints
from priory.kernels.softmax import softmax
from priory.model.model import Model, Training
from priory.parallel import run_all
from priory.validation.cross_validation import MOST_SCORES, accuracy_and_interval, plan_folds

Result = TypeVar("Result")

_HOLDOUT_SHARE = 8  # one part in this many
_HOLDOUT_ROWS, _HOLDOUT_SCORES = (800, 8_000), 2**19  # enough to judge a dozen weights
_MANY_TEXTS, _FEW_CLASSES = 6_000, 4  # short of these, the folds of text fit into spare lanes


class Stack(NamedTuple):
    """The experts that were kept, and their weights."""

    plan: FoldPlan
    fits: list[OutOfFold]
    weights: Weights


def fit_default(source: Source, class_weight: Any = None, random_state: int | None = 0) -> Model:
    sample = source.sample(MOST_SCORES // len(source.classes))
    emphasis = log_class_weights(class_weight, source.classes, sample.labels.class_weights())
    sample, unit = _in_rows(sample)
    plan, fits, weights = _stack(sample, random_state, every_row=False)

    used = [pair for pair in zip(fits, weights.terms, strict=True) if pair[1].any()]
    factors = [factor for fit, _ in used for factor in fit.factors]
    counted = iter(count(_Rescaled(source, unit), factors).scorers() if factors else ())
    tasks = [(fit, terms, list(islice(counted, len(fit.factors)))) for fit, terms in used]
    finished = run_all(lambda task: task[0].finish(*task[1:]), tasks)
    scorers = [scorer for some in finished for scorer in some]

    training = Training(source.n_rows, source.n_labeled)
    if source.n_labeled > 1:
        labels = sample.labels[sample.labels.labeled[plan.validation]]
        guesses = (weights.held_out + emphasis).argmax(axis=1)
        accuracy, interval = _expected_accuracy(guesses, labels)
        training = replace(training, expected_accuracy=accuracy, accuracy_interval=interval)
    bias = weights.bias
    if _is_text_alone(sample):
        bias, scorers = keeping_prior(bias, scorers, sample.labels.class_weights())
    schema = with_telling_codes(source.schema, scorers)
    return Model(schema, source.classes, bias + emphasis, tuple(scorers), training=training)


def held_out_probabilities(sample: Sample, random_state: int | None = 0) -> Floats:
    """(labeled rows, classes): what the recipe makes of each row without knowing its label."""
    plan, _, weights = _stack(_in_rows(sample)[0], random_state, every_row=True)
    scores = weights.held_out[np.argsort(plan.validation)]
    softmax(scores)
    return scores


def _expected_accuracy(guesses: Ints, labels: Labels) -> tuple[float, tuple[float, float]]:
    """Never below chance: where nothing is learned, leaving a row out tips a tie against it."""
    right, shares = guesses == labels.index, labels.class_weights() / labels.weight.sum()
    better = max(right, shares[guesses], key=lambda hits: float(hits @ labels.weight))
    return accuracy_and_interval(better.astype(np.float64), labels.weight)


def _is_text_alone(sample: Sample) -> bool:
    return not len(sample.table.schema.of_kind(Kind.NUMBER, Kind.CATEGORY, Kind.DATE))


def _sized(plan: FoldPlan, sample: Sample, every_row: bool) -> FoldPlan:
    """As many folds as pay for their time; with plenty of labels, a single holdout."""
    n_rows, n_classes = len(plan.turns), sample.labels.n_classes
    if _is_text_alone(sample):
        if every_row or n_rows < _MANY_TEXTS or n_classes <= _FEW_CLASSES:
            return plan
        return plan.holdout(min(1 / 4, _MANY_TEXTS / n_rows))
    minority = n_rows - sample.labels.class_rows().max()
    if n_rows >= MANY_LABELS and minority >= MANY_LABELS / _HOLDOUT_SHARE and not every_row:
        wanted = np.clip(
            min(n_rows // _HOLDOUT_SHARE, _HOLDOUT_SCORES // n_classes), *_HOLDOUT_ROWS
        )
        return plan.holdout(min(wanted / n_rows, 1 / 5))
    # Each fold's network also predicts, so with some labels more folds are worth it.
    return plan.split(
        10 if SOME_LABELS <= n_rows <= FEW_LABELS else 5 if n_rows < MANY_LABELS else 3
    )


def _stack(sample: Sample, random_state: int | None, every_row: bool) -> Stack:
    seed = None if random_state is None else whole("random_state", random_state, 0)
    rng = np.random.default_rng(seed)
    data = TrainingData(sample, _sized(plan_folds(sample, 5, rng), sample, every_row))
    fits = registry.fit_experts(registry.EXPERTS, data, rng) if data.labels.n_classes > 1 else []
    held, totals = data.labels[data.plan.validation], data.labels.class_weights()

    def weigh(fits: list[OutOfFold]) -> tuple[float, Stack]:
        weights = learn_weights(fits, held.index, held.weight, totals)
        loss = softmax_cross_entropy(weights.held_out.copy(), held.index, held.weight)
        return loss, Stack(data.plan, fits, weights)

    least, stack = weigh(fits)
    if data.plan.is_holdout:
        # With this many labels, an expert that adds nothing shows, and predicting skips it.
        useful = [fit for fit, terms in zip(fits, stack.weights.terms, strict=True) if terms.any()]
        if len(useful) < len(fits):
            least, stack = weigh(useful)
        for fit in reversed(useful):
            loss, without = weigh([each for each in stack.fits if each is not fit])
            if loss <= least * (1 + fit.min_gain):
                least, stack = loss, without
    return stack


def _in_rows(sample: Sample) -> tuple[Sample, float]:
    """With the mean labeled weight as the unit, so that priors count in rows on any scale."""
    unit = float(sample.labels.weight[sample.labels.labeled].mean())
    return _rescaled(Sample, unit, *sample), unit


class _Rescaled(Source):
    """Another source, with its weights in that unit."""

    def __init__(self, source: Source, unit: float) -> None:
        self.source, self.unit = source, unit

    def sample(self, limit: int | None = None) -> Sample:
        return _rescaled(Sample, self.unit, *self.source.sample(limit))

    def reduce(
        self, work: Callable[[Table, Labels], Result], add: Callable[[Result, Result], Result]
    ) -> Result:
        return self.source.reduce(partial(_rescaled, work, self.unit), add)


def _rescaled(
    work: Callable[[Table, Labels], Result], unit: float, table: Table, labels: Labels
) -> Result:
    return work(table, replace(labels, weight=labels.weight / unit))

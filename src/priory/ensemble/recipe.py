"""The default recipe: several experts, each trusted as far as labels it never saw bear it out."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from priory.backprop.losses import softmax_cross_entropy
from priory.data.labels import Classes, Labels
from priory.data.options import non_negative, whole
from priory.data.schema import Kind
from priory.data.source import Sample, Source
from priory.data.table import Table
from priory.ensemble.stacking import Candidate, Weights, learn_weights
from priory.errors import InputError
from priory.generative.counting import count
from priory.kernels.arrays import Floats, Ints
from priory.kernels.softmax import softmax
from priory.model.cross_validation import accuracy_and_interval
from priory.model.model import Model, Training
from priory.parallel import run_all

Result = TypeVar("Result")

_MOST_SCORES = 2**23  # sample rows times classes


def fit_default(source: Source, class_weight: Any = None, random_state: int | None = 0) -> Model:
    sample = source.sample(_MOST_SCORES // len(source.classes))
    emphasis = _log_class_weights(class_weight, source.classes, sample.labels.class_weights())
    sample, unit = _in_rows(sample)
    held, candidates, weights = _judge(sample, random_state, every_row=False)

    used = [pair for pair in zip(candidates, weights.terms, strict=True) if pair[1].any()]
    factors = [factor for candidate, _ in used for factor in candidate.factors]
    counted = iter(count(_Rescaled(source, unit), factors).scorers() if factors else ())
    tasks = [(each, terms, list(islice(counted, len(each.factors)))) for each, terms in used]
    finished = run_all(lambda task: task[0].finish(*task[1:]), tasks)
    scorers = [scorer for some in finished for scorer in some]

    training = Training(source.n_rows, source.n_labeled)
    if source.n_labeled > 1:
        labels = sample.labels[sample.labels.labeled[held]]
        accuracy, interval = _expected_accuracy(
            (weights.held_out + emphasis).argmax(axis=1), labels
        )
        training = replace(training, expected_accuracy=accuracy, accuracy_interval=interval)
    bias = weights.bias
    if not len(source.schema.of_kind(Kind.NUMBER, Kind.CATEGORY, Kind.DATE)):
        from priory.experts.text.expert import keeping_prior

        bias, scorers = keeping_prior(bias, scorers, sample.labels.class_weights())
    return Model(source.schema, source.classes, bias + emphasis, tuple(scorers), training=training)


def held_out_probabilities(sample: Sample, random_state: int | None = 0) -> Floats:
    """(labeled rows, classes): what the recipe makes of each row without knowing its label."""
    held, _, weights = _judge(_in_rows(sample)[0], random_state, every_row=True)
    scores = weights.held_out[np.argsort(held)]
    softmax(scores)
    return scores


def _expected_accuracy(guesses: Ints, labels: Labels) -> tuple[float, tuple[float, float]]:
    """Never below chance: where nothing is learned, leaving a row out tips a tie against it."""
    right, shares = guesses == labels.index, labels.class_weights() / labels.weight.sum()
    better = max(right, shares[guesses], key=lambda hits: float(hits @ labels.weight))
    return accuracy_and_interval(better.astype(np.float64), labels.weight)


class _Verdict(NamedTuple):
    held: Ints  # among the labeled rows, those that the weights were learned on
    candidates: list[Candidate]
    weights: Weights


def _judge(sample: Sample, random_state: int | None, every_row: bool) -> _Verdict:
    seed = None if random_state is None else whole("random_state", random_state, 0)
    table_rng, text_rng = np.random.default_rng(seed).spawn(2)
    schema, labels = sample.table.schema, sample.labels[sample.labels.labeled]
    held, candidates = np.arange(len(labels)), []
    if labels.n_classes > 1:
        if len(columns := schema.of_kind(Kind.NUMBER, Kind.CATEGORY, Kind.DATE)):
            from priory.ensemble.registry import table_candidates
            from priory.experts.tabular import held_out_parts

            parts = held_out_parts(labels, table_rng, every_row)
            held = np.concatenate(parts)
            candidates += table_candidates(sample, columns, parts, table_rng)
        if len(columns := schema.of_kind(Kind.TEXT)):
            from priory.experts.text.expert import judges_of, text_candidates

            if not candidates and not every_row:
                held = judges_of(labels, text_rng)
            candidates += text_candidates(sample, columns, held, text_rng)
    judges = labels[held]

    def weigh(candidates: list[Candidate]) -> tuple[float, _Verdict]:
        weights = learn_weights(candidates, judges.index, judges.weight, labels.class_weights())
        loss = softmax_cross_entropy(weights.held_out.copy(), judges.index, judges.weight)
        return loss, _Verdict(held, candidates, weights)

    least, verdict = weigh(candidates)
    if len(held) < len(labels):
        # With this many labels, a candidate that adds nothing shows, and predicting skips it.
        pairs = zip(candidates, verdict.weights.terms, strict=True)
        useful = [candidate for candidate, terms in pairs if terms.any()]
        if len(useful) < len(candidates):
            least, verdict = weigh(useful)
        for candidate in reversed(useful):
            loss, without = weigh([each for each in verdict.candidates if each is not candidate])
            if loss <= least * (1 + candidate.least_gain):
                least, verdict = loss, without
    return verdict


def _log_class_weights(class_weight: Any, classes: Classes, totals: Floats) -> Floats:
    """Weighing a class's rows by w multiplies its odds by w, and changes nothing else."""
    if class_weight is None:
        return np.zeros(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.asarray(-np.log((totals / totals.sum()).clip(1e-12)))
    if not isinstance(class_weight, Mapping):
        raise InputError(f'class_weight must be "balanced" or a dict, not {class_weight!r}')
    known = classes.tolist()
    # A fold of a cross-validation may lack a class, so an extra key is a typo only beside a gap.
    unknown = [label for label in class_weight if label not in known]
    if unknown and any(label not in class_weight for label in known):
        raise InputError(f"class_weight names {unknown[0]!r}, which is not among the classes")
    weights = [non_negative("each class_weight", class_weight.get(label, 1)) for label in known]
    if not any(weights):
        raise InputError("class_weight must be above 0 for some class")
    return np.asarray(np.log(np.clip(weights, 1e-300, None)))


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

"""The default recipe: several experts, each trusted as far as labels it never saw bear it out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from priory.backprop.losses import softmax_cross_entropy
from priory.data.folds import FoldPlan
from priory.data.labels import Labels
from priory.data.options import whole
from priory.data.schema import Kind
from priory.data.source import Mapped, MemorySource, Sample, Source
from priory.data.tag_labels import TagLabels
from priory.ensemble import registry
from priory.ensemble.class_weights import log_class_weights
from priory.ensemble.stacking import Weights, learn_weights
from priory.ensemble.structure import structure_of
from priory.ensemble.tag_stacking import TagStacking
from priory.experts.base import Known, OutOfFold, TrainingData
from priory.experts.names.expert import Prior
from priory.experts.strings import with_telling_codes
from priory.experts.tabular import FEW_LABELS, MANY_LABELS, SOME_LABELS
from priory.experts.text.any_text import keeping_prior
from priory.generative.counting import count
from priory.kernels.arrays import Floats
from priory.kernels.sigmoid import sigmoid
from priory.kernels.softmax import softmax
from priory.model.echo import Echo
from priory.model.model import Model, Training
from priory.parallel import run_all
from priory.validation.cross_validation import (
    MOST_SCORES,
    HeldOut,
    Judged,
)
from priory.validation.drift import forward_check
from priory.validation.structure import Structure

_HOLDOUT_SHARE = 8  # one part in this many
_HOLDOUT_ROWS, _HOLDOUT_SCORES = (800, 8_000), 2**19  # enough to judge a dozen weights
_HOLDOUT_CELLS = 2**20  # rows times tags
_FEWEST_GROUPS = 40  # for a holdout; with fewer, each has to take its turn
_MANY_TEXTS, _FEW_CLASSES = 6_000, 4  # short of these, the folds of text fit into spare lanes


class Stack(NamedTuple):
    """The experts that were kept, and their weights."""

    plan: FoldPlan  # of the real labels
    fits: list[OutOfFold]
    weights: Weights
    prior: Prior | None = None


def fit_default(
    source: Source,
    class_weight: Any = None,
    random_state: int | None = 0,
    group: Any = None,
    time: Any = None,
    classes: Any = None,
    encoder: Any = None,
) -> tuple[Model, Judged]:
    sample = sample_of(source)
    known = Known.of(source, classes, encoder)
    found, drift = structure_of(sample, group, time), None
    if sample.table.n_rows == source.n_rows:
        sample, found = found.distinct(sample)
        whole: Source = MemorySource(*sample, source.classes, source.form)
    else:  # copies are still held out together, but their counts stay
        sample, found = replace(found, sources=np.arange(len(found.sources))).distinct(sample)
        whole = source

    def judge(source: Source, found: Structure) -> tuple[Model, HeldOut]:
        return _fit(source, source.sample(), found, known, random_state)

    if found.times is not None and len(source.classes) > 1 and source.form is None:
        drift = forward_check(sample, source.classes, found, judge)
    emphasis = log_class_weights(class_weight, source.classes, _totals(sample, known))
    sharpness = drift.sharpness if drift else 1.0
    model, held_out = _fit(whole, sample, found, known, random_state, sharpness, emphasis)
    training = Training(source.n_rows, source.n_labeled)
    return replace(model, training=training), Judged(sample, found, held_out, drift)


def sample_of(source: Source) -> Sample:
    """The rows that the experts learn from. Tags get more, since none are counted beyond them."""
    return source.sample(MOST_SCORES * (8 if source.form else 1) // len(source.classes))


def _fit(
    source: Source,
    sample: Sample,
    found: Structure,
    known: Known,
    random_state: int | None,
    sharpness: float = 1.0,
    emphasis: Floats | float = 0.0,
) -> tuple[Model, HeldOut]:
    sample = (in_rows := _in_rows(sample))(sample)
    plan, fits, weights, prior = _stack(sample, found, known, random_state, every_row=False)
    source = source if prior is None else Mapped(source, prior.imagine)
    used = [pair for pair in zip(fits, weights.terms, strict=True) if pair[1].any()]
    factors = [factor for fit, _ in used for factor in fit.factors]
    is_plain = prior is None and weights.tagging is None
    is_sampled = is_plain and source.n_labeled > len(sample.labels.labeled)
    summary = count(Mapped(source, in_rows), factors) if factors or is_sampled else None
    counted = iter(summary.scorers() if summary else ())
    tasks = [
        (fit, sharpness * terms, list(islice(counted, len(fit.factors)))) for fit, terms in used
    ]
    finished = run_all(lambda task: task[0].finish(*task[1:]), tasks)
    scorers = [scorer for some in finished for scorer in some]

    if (tagging := weights.tagging) is None:
        totals = _totals(sample, known)
        bias = sharpness * weights.bias + (1 - sharpness) * np.log(totals.clip(1e-12))
        if summary and is_sampled:  # a sample holds more than its share of the rarest classes
            stands_for = (summary.class_weights + 1e-9) / (totals + 1e-9)
            bias, totals = bias + np.log(stands_for / stands_for.max()), summary.class_weights
        blank = np.log((totals / totals.sum()).clip(1e-12))
    else:
        bias, emphasis, tagging = (
            weights.bias,
            0.0,
            replace(tagging, form=source.form or tagging.form),
        )
        blank = np.append(np.log(tagging.rates / (1 - tagging.rates)), 0)
    if _is_text_alone(sample) and not len(sample.table.schema.of_kind(Kind.VECTOR)):
        bias, scorers = keeping_prior(bias, scorers, blank)
    probabilities = _linked(weights.held_out + emphasis, weights)
    schema = with_telling_codes(sample.table.schema, scorers)
    model = Model(schema, source.classes, bias + emphasis, tuple(scorers), tagging=tagging)
    return model, replace(HeldOut.of(sample, plan, probabilities), echo=_echo(model, sample, tasks))


def _linked(scores: Floats, weights: Weights) -> Floats:
    """The probabilities of held-out scores, which may be overwritten."""
    if weights.tagging is not None:
        return np.asarray(sigmoid(scores))
    softmax(scores)
    return scores


def _echo(model: Model, sample: Sample, tasks: list[tuple[OutOfFold, Floats, Any]]) -> Echo | None:
    echoes = [(fit.echo[0], terms[-1] * fit.echo[1]) for fit, terms, _ in tasks if fit.echo]
    if not echoes:
        return None
    logs = model.predict_log_proba(sample.table.take(echoes[0][0]))
    return Echo.of(
        sample.table.take(sample.labels.unlabeled), logs, np.sum([own for _, own in echoes], axis=0)
    )


def held_out_probabilities(
    sample: Sample, found: Structure, known: Known, random_state: int | None = 0
) -> Floats:
    """(labeled rows, classes): what the recipe makes of each row without knowing its label."""
    distinct, among = found.distinct(sample)
    plan, _, weights, _ = _stack(_in_rows(distinct)(distinct), among, known, random_state, True)
    return _linked(weights.held_out[np.argsort(plan.validation)], weights)[found.originals]


def _totals(sample: Sample, known: Known) -> Floats:
    """Each class's weight. One that is only named is taken to be of the usual size."""
    totals = sample.labels.class_weights()
    return totals if known.names is None else np.where(totals > 0, totals, totals.mean() or 1)


def _is_text_alone(sample: Sample) -> bool:
    return not len(sample.table.schema.of_kind(Kind.NUMBER, Kind.CATEGORY, Kind.DATE))


def _sized(plan: FoldPlan, sample: Sample, every_row: bool) -> FoldPlan:
    """As many folds as pay for their time; with plenty of labels, a single holdout."""
    n_rows, n_classes = len(plan.turns), sample.labels.n_classes
    every_row |= plan.n_groups < _FEWEST_GROUPS
    if isinstance(sample.labels, TagLabels):
        if every_row or (n_rows < MANY_LABELS and n_rows * n_classes <= _HOLDOUT_CELLS):
            return plan
        return plan.holdout(min(1 / 5, max(_HOLDOUT_CELLS / n_classes, 500) / n_rows))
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


def _stack(
    sample: Sample, found: Structure, known: Known, random_state: int | None, every_row: bool
) -> Stack:
    seed = None if random_state is None else whole("random_state", random_state, 0)
    rng = np.random.default_rng(seed)
    if (prior := registry.NAMES.fit(sample, known)) is not None:
        return _with_prior(sample, found, known, prior, rng, every_row)
    if len(found.classes):
        plan = _sized(found.plan(5, rng), sample, every_row)
    else:  # tags that are only named
        plan = FoldPlan(found.groups, found.classes, [found.groups])
    data = TrainingData(sample, plan, known)
    is_open = data.labels.n_classes > 1 or data.tags is not None
    fits = registry.fit_experts(registry.EXPERTS, data, rng) if is_open else []
    if data.tags is not None:
        return Stack(
            data.plan, fits, TagStacking().learn(fits, data.tags, data.plan, known.is_closed)
        )
    return _weighed(data, fits, data.labels)


def _with_prior(
    sample: Sample,
    found: Structure,
    known: Known,
    prior: Prior,
    rng: np.random.Generator,
    every_row: bool,
) -> Stack:
    """The experts learn from imagined labels too, but the held-out scores are of real ones."""
    if not prior.trust:
        none = np.empty(0, np.int64)
        weights = Weights([np.ones(1)], prior.guess.bias, prior.scores)
        return Stack(FoldPlan(none, found.classes, [none]), [prior.term(none)], weights, prior)
    labels = (taught := prior.imagine(sample)).labels
    is_real = sample.labels.index[labels.labeled] >= 0
    groups = found.groups.max() + 1 + np.arange(len(is_real))
    groups[is_real] = found.groups
    plan = _sized(FoldPlan.of(labels.index[labels.labeled], 5, rng, groups), taught, every_row)
    data = TrainingData(taught, plan, known)
    fits = registry.fit_experts(registry.EXPERTS, data, rng)
    fits = [replace(fit, prior=fit.prior * prior.trust) for fit in fits]
    judges = replace(data.labels, weight=prior.say)
    _, fits, weights, _ = _weighed(data, [*fits, prior.term(plan.validation)], judges)
    weights = replace(weights, held_out=weights.held_out[is_real[plan.validation]])
    return Stack(plan.among(is_real), fits, weights, prior)


def _weighed(data: TrainingData, fits: list[OutOfFold], judges: Labels) -> Stack:
    plan, held, totals = data.plan, judges[data.plan.validation], data.labels.class_weights()

    def weigh(fits: list[OutOfFold]) -> tuple[float, Stack]:
        weights = learn_weights(fits, held.index, held.weight, totals)
        loss = softmax_cross_entropy(weights.held_out.copy(), held.index, held.weight)
        return loss, Stack(plan, fits, weights)

    least, stack = weigh(fits)
    if plan.is_holdout:
        # With this many labels, an expert that adds nothing shows, and predicting skips it.
        useful = [fit for fit, terms in zip(fits, stack.weights.terms, strict=True) if terms.any()]
        if len(useful) < len(fits):
            least, stack = weigh(useful)
        for fit in reversed(useful):
            loss, without = weigh([each for each in stack.fits if each is not fit])
            if loss <= least * (1 + fit.min_gain):
                least, stack = loss, without
    return stack


def _in_rows(sample: Sample) -> Callable[[Sample], Sample]:
    """Makes the mean labeled weight the unit, so that priors count in rows on any scale."""
    weight = sample.labels.weight[sample.labels.labeled]
    return partial(_divided, float(weight.mean()) if len(weight) else 1.0)


def _divided(unit: float, sample: Sample) -> Sample:
    return Sample(sample.table, replace(sample.labels, weight=sample.labels.weight / unit))

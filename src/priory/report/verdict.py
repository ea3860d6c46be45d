"""The sentences that open the report: how far to trust the model, and what it misses."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from priory.io.files.messages import counted
from priory.model.assessment import LIKE_THE_LABELED
from priory.model.model import Model
from priory.report.evidence_bars import percent
from priory.report.wording import caution
from priory.validation.cross_validation import wilson_interval
from priory.workflow.scores import Evaluation

_ENOUGH_ROWS = 10  # of a class, to name it as the weakest before a smaller one
_LEAST_ANSWERED = 0.2
_HONEST_GAP = 0.05  # between confidence and accuracy

Namer = Callable[[object], str]


class Finding(NamedTuple):
    topic: str
    text: str


def verdict(scores: Evaluation, name: Namer, model: Model | None = None) -> Finding:
    """A headline, and the sentence under it. `model` is the one that is for the rows to fill."""
    low, high = scores.accuracy_interval
    commonest = name(scores.classes[scores.shares.argmax()])
    always = f"Always answering “{commonest}” would get {scores.baseline:.0%}."
    if scores.beats_guessing is False:
        head, _, advice = (caution(scores) or "").partition(". ")
        return Finding(f"{head}.", f"Its accuracy is {scores.accuracy:.0%}. {always} {advice}")
    if not scores.is_imbalanced or scores.unknown:
        expected = model.training.expected_accuracy if model and outlook(model) else None
        if expected is not None and not low <= expected <= high:
            return Finding(
                f"The model should be right on about {_about(expected)} of the rows to fill.",
                f"The labeled rows are {'harder' if expected > high else 'easier'}. It is right on "
                f"{_about(scores.accuracy)} of those, which the scores below are about. {always}",
            )
        return Finding(
            f"The model is right on {_about(scores.accuracy)} of rows.",
            f"On more rows like these, expect {_about(low)} to {_about(high)}. {always}",
        )
    accuracy = f"Its accuracy of {scores.accuracy:.1%} says little. {always}"
    if (scores.shares > 0).sum() > 2:
        found = _about(scores.balanced_accuracy)
        return Finding(f"The model finds {found} of the rows of an average class.", accuracy)
    rare, _, precision, recall, *_ = scores.by_class.row(scores.rarest)
    if not recall:
        head = f"The model can tell which rows are likelier to be “{name(rare)}”, but finds none."
        return Finding(head, f"To find them, flag rows at a lower cut-off. {accuracy}")
    return Finding(
        f"The model finds {_about(recall)} of the “{name(rare)}” rows, and is right "
        f"{_about(precision)} of the times it says so.",
        accuracy,
    )


def findings(scores: Evaluation, name: Namer) -> list[Finding]:
    if scores.beats_guessing is False:
        return []
    return [
        Finding("What it misses", _weakest(scores, name)),
        _finding_more(scores, name) or Finding("When it is sure", _when_sure(scores)),
        Finding("Its confidence", _honesty(scores)),
    ]


def outlook(model: Model) -> list[Finding]:
    """What to expect on the rows to fill, which may be unlike the labeled ones."""
    training, assessment = model.training, model.assessment
    if assessment is None or assessment.scope == LIKE_THE_LABELED or not training.accuracy_interval:
        return []
    best, low, high = map(_about, (training.expected_accuracy or 0, *training.accuracy_interval))
    expect = f"On {assessment.scope}, expect {best} ({low} to {high})."
    return [Finding("The rows to fill", " ".join([expect, *assessment.notes]))]


def _about(share: float) -> str:
    """A whole percent, unless that would round to all or none."""
    if share in (0, 1) or 0.01 <= share <= 0.99:
        return f"{share:.0%}"
    return percent(share)


def _weakest(scores: Evaluation, name: Namer) -> str:
    missed = scores.by_class.filter(pl.col("recall") < 1)
    if missed.is_empty():
        return f"Nothing, in these {counted(scores.n_rows, 'row')}."
    order = [pl.col("rows") < _ENOUGH_ROWS, "recall", -pl.col("rows")]
    label, n_rows, _, recall, *_ = missed.sort(order).row(0)
    taken_for = next(said for true, said, _ in scores.mistakes() if true == label)
    text = (
        f"It misses {_about(1 - recall)} of the {counted(n_rows, 'row')} of “{name(label)}”, "
        f"most often by answering “{name(taken_for)}”."
    )
    if (never := int((missed["recall"] == 0).sum())) > 1:
        text += f" In all, {never:,} classes are never found."
    return text


def _finding_more(scores: Evaluation, name: Namer) -> Finding | None:
    """Where one class dominates, the sure rows are all of that class, and tell nothing."""
    if not scores.is_imbalanced:
        return None
    label, _, _, found, *_ = scores.by_class.row(scores.rarest)
    wanted = pl.col("recall") >= (1 + found) / 2, pl.col("flagged") < 1 / 2
    if found == 1 or (steps := scores.cutoffs().filter(*wanted)).is_empty():
        return None
    _, least, flagged, precision, recall = steps.row(-1)
    return Finding(
        "To find more",
        f"A cut-off of {least:g} flags {_about(flagged)} of rows. It finds {_about(recall)} of "
        f"“{name(label)}”, and {_about(precision)} of the flags are right.",
    )


def _when_sure(scores: Evaluation) -> str:
    """At the threshold with the best lower bound, so that a lucky handful is not picked."""
    steps = scores.coverage().filter(pl.col("coverage") >= _LEAST_ANSWERED).rows()
    least, _, coverage, accuracy = max(steps, key=lambda s: wilson_interval(s[3], s[1])[0])
    if not least:
        return "Leaving its least sure rows blank brings no clear gain."
    return (
        f"On {_about(coverage)} of rows its confidence is {least:g} or more, and there it is "
        f"right on {_about(accuracy)}."
    )


def _honesty(scores: Evaluation) -> str:
    rows, sure, right = scores.reliability.to_numpy().T
    sure, right = rows @ sure / rows.sum(), rows @ right / rows.sum()
    both = f"On average it is {_about(sure)} sure, and right on {_about(right)}."
    if scores.calibration_error <= _HONEST_GAP:
        return f"It can be taken at its word. {both}"
    if abs(sure - right) <= _HONEST_GAP:
        return f"Take it as a rough guide. {both}"
    return f"It is too {'sure of itself' if sure > right else 'modest'}. {both}"

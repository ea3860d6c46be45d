"""Which labels are probably wrong: each is judged by a model that did not learn from it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from priory.data.labels import Classes, Labels, class_series, read_labels, renumbered
from priory.data.source import MemorySource, Source
from priory.data.table import Table
from priory.ensemble import recipe as default
from priory.errors import InputError
from priory.generative.updates import can_forget, left_out_logs
from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.base import log
from priory.model.model import Model
from priory.parallel import serial_blas
from priory.validation.cross_validation import MOST_SCORES, held_out_probabilities
from priory.workflow.recipe import Recipe
from priory.workflow.scores import Evaluation
from priory.workflow.tag_audit import audit_tags, tag_verdicts

_ODDS, _EVIDENCE = 3, 2  # for the other class over the label: in all, and beyond their shares
_ENOUGH_TO_TELL = 30  # labels, for a test against guessing to have any power
_REFITS = 10
_MOST_SUBTRACTIONS = 200
_SUBTRACTED_CELLS = 2**24  # over all of them


def audit(
    source: Source,
    recipe: Recipe,
    every_row: bool = False,
    also: Callable[[Codes, Floats], None] = lambda truth, logs: None,
    model: Model | None = None,
) -> pl.DataFrame:
    """The frame of `verdicts` for all labeled rows.

    `also` is shown the sample's labels and their held-out log probabilities. `model` spares a fit,
    if it is the recipe's model of that sample.
    """
    if source.form is not None:
        return audit_tags(source, recipe, every_row)
    if len(source.classes) < 2 or source.n_labeled == 0:
        found = "no row has a label" if source.n_labeled == 0 else "every label is the same"
        raise InputError(f"{found}, so there is nothing to audit")
    sample = source.sample(MOST_SCORES // len(source.classes))
    sampled, labeled = MemorySource(*sample, source.classes), sample.labels.labeled
    if recipe.kind == "auto":
        with serial_blas:
            structure, known = recipe.structure(sample), recipe.known(source)
            logs = log(default.held_out_probabilities(sample, structure, known, recipe.seed))
    else:
        logs = _held_out(model := model or recipe(sampled), sampled, recipe)
    also(sample.labels.index[labeled], logs)
    seen = sample.table.row_numbers(labeled)
    frame = _judged(
        source.classes, seen, sample.labels.index[labeled], logs, _shares(sample.labels), every_row
    )
    if not every_row and _is_guessing(source.classes, sample.labels[labeled], logs):
        return _in_order(frame.clear())
    if len(labeled) < source.n_labeled:
        rest = partial(_beyond_sample, model or recipe(sampled), seen, every_row)
        frame = frame.vstack(source.reduce(rest, pl.DataFrame.vstack))
    return _in_order(frame)


def verdicts(model: Model, table: Table, y: Any) -> pl.DataFrame:
    """The rows whose label the model finds probably wrong, least probable label first.

    The columns are row, label, probability (of the label), likelier and confidence (in that).
    """
    if model.tagging is not None:
        return tag_verdicts(model, table, y)
    found, index = read_labels(y, model.classes)
    index = renumbered(index, found, model.classes)
    return _in_order(_judged_by(model, table, index, every_row=False))


def _held_out(model: Model, source: MemorySource, recipe: Recipe) -> Floats:
    """(labeled rows, classes) log probabilities."""
    sample = source.sample()
    if can_forget(model):
        # Rows leave the statistics one at a time; where that costs too much, a few at a time.
        assert model.summary is not None
        cells = sum(factor.n_keys for factor in model.summary.factors) * len(model.classes)
        n_folds = int(np.clip(_SUBTRACTED_CELLS // (cells + 1), _REFITS, _MOST_SUBTRACTIONS))
        return left_out_logs(model, sample, recipe.folds(sample, n_folds))
    # EM spreads a label to its neighbors, from whom only a new fit can take it back.
    plan = recipe.folds(sample, _REFITS)
    return log(held_out_probabilities(sample, source.classes, recipe.settled(model), plan))


def _beyond_sample(
    model: Model, seen: Ints, every_row: bool, table: Table, labels: Labels
) -> pl.DataFrame:
    learned = np.isin(table.row_numbers(np.arange(table.n_rows)), seen)
    return _judged_by(model, table, labels.hiding(np.flatnonzero(learned)).index, every_row)


def _judged_by(model: Model, table: Table, index: Codes, every_row: bool) -> pl.DataFrame:
    labeled, frames = np.flatnonzero(index >= 0), []
    shares = model.assessment.shares if model.assessment else np.ones(len(model.classes))
    for rows in np.array_split(labeled, 1 + len(labeled) * len(model.classes) // MOST_SCORES):
        logs = model.predict_log_proba(table.take(rows))
        numbers = table.row_numbers(rows)
        frames.append(_judged(model.classes, numbers, index[rows], logs, shares, every_row))
    return pl.concat(frames)


def _judged(
    classes: Classes, rows: Ints, index: Codes, logs: Floats, shares: Floats, every_row: bool
) -> pl.DataFrame:
    """The label's probability stays a logarithm, since naive models round many to zero."""
    names, each, best = class_series(classes), np.arange(len(rows)), logs.argmax(axis=1)
    own, highest = logs[each, index], logs[each, best]
    frame = pl.DataFrame({"row": rows, "label": names.gather(index), "probability": own})
    rival = pl.DataFrame({"likelier": names.gather(best), "confidence": np.exp(highest)})
    frame = frame.hstack(rival.select(pl.when(pl.Series(highest > own)).then(pl.all()).name.keep()))
    # A hard row is not a wrong one, nor is a row of a rare class that looks like any other.
    with np.errstate(invalid="ignore"):
        odds = highest - own
        evidence = odds - log(shares[best]) + log(shares[index])
    doubted = (highest >= np.log(0.5)) & (odds >= np.log(_ODDS)) & (evidence >= np.log(_EVIDENCE))
    return frame if every_row else frame.filter(doubted)


def _shares(labels: Labels) -> Floats:
    """Where many classes have one row, those get 0: they are new classes, not slips."""
    alone = labels.class_rows() == 1
    are_many = alone.sum() > 2 + labels.class_rows().sum() / 50
    return np.where(alone & are_many, 0.0, labels.class_weights())


def _is_guessing(classes: Classes, labels: Labels, logs: Floats) -> bool:
    if len(labels) < _ENOUGH_TO_TELL:
        return False
    return Evaluation.of(classes, labels.index, np.exp(logs)).beats_guessing is False


def _in_order(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.sort("probability", "row").with_columns(pl.col("probability").exp())

"""Which rows probably lack a tag, or have one too many."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from priory.data.labels import Classes
from priory.data.source import Sample, Source
from priory.data.table import Table
from priory.data.tags import as_lists
from priory.ensemble.recipe import held_out_probabilities, sample_of
from priory.errors import InputError
from priory.kernels.arrays import Flags, Floats
from priory.likelihoods.linear import seen_cells
from priory.model.model import Model
from priory.parallel import serial_blas
from priory.validation.cross_validation import MOST_SCORES
from priory.workflow.recipe import Recipe
from priory.workflow.tag_evaluation import fold_models, tags_for

_SURE = 0.9  # that a row has a tag which it was not given
_UNLIKELY, _RARER = 0.05, 0.5  # for a given tag: its probability, and that over the tag's rate
_USUALLY = 0.5
_FEWEST_ROWS = 8  # of a tag, before the model knows what it is not


def audit_tags(source: Source, recipe: Recipe, every_row: bool = False) -> pl.DataFrame:
    """The frame of `tag_verdicts`, with each row judged by a model that did not learn from it."""
    if source.n_labeled < 2 or not len(source.classes):
        raise InputError("fewer than two rows have tags, so there is nothing to audit")
    sample = sample_of(source := recipe.widened(source))
    rows, labeled = sample.labels.class_rows(), sample.labels.labeled

    def parts() -> Iterator[tuple[Sample, Floats]]:
        if len(labeled) * len(rows) <= MOST_SCORES:
            found, known = recipe.structure(sample), recipe.known(source)
            yield sample.take(labeled), held_out_probabilities(sample, found, known, recipe.seed)
            return
        for model, held in fold_models(source, sample, recipe, recipe.folds(sample).parts):
            yield from _predicted(model, held)

    def beyond_sample(table: Table, labels: Any) -> pl.DataFrame:
        is_new = ~np.isin(table.row_numbers(np.arange(table.n_rows)), seen) & (labels.index >= 0)
        rest = _predicted(model, Sample(table, labels).take(np.flatnonzero(is_new)))
        return pl.concat([frame.clear(), *(judge(*part) for part in rest)])

    def judge(part: Sample, probabilities: Floats) -> pl.DataFrame:
        return _judged(source.classes, part, probabilities, rows, rows / len(labeled), every_row)

    with serial_blas:
        frame = pl.concat(judge(*part) for part in parts())
    if len(labeled) < source.n_labeled:
        model, seen = recipe(source), sample.table.row_numbers(labeled)
        frame = frame.vstack(source.reduce(beyond_sample, pl.DataFrame.vstack))
    return frame.sort("probability", "row")


def tag_verdicts(model: Model, table: Table, y: Any) -> pl.DataFrame:
    """The rows whose tags the model finds probably wrong, the least probable first.

    The columns are row, label (the tags given), probability (of the least likely judgment in
    those), likelier (the tags, corrected), confidence (in that correction), missing and extra.
    """
    tagging = model.tagging
    assert tagging is not None
    labels = tags_for(model, y)[1].of_tags(slice(len(model.classes)))
    sample = Sample(table, labels).take(labels.labeled)
    parts = list(_predicted(model, sample)) or [(sample, np.empty((0, labels.n_classes)))]
    frames = [_judged(model.classes, *part, tagging.totals, tagging.rates, False) for part in parts]
    return pl.concat(frames).sort("probability", "row")


def _predicted(model: Model, sample: Sample) -> Iterator[tuple[Sample, Floats]]:
    for rows, probabilities in model.in_parts(sample.table):
        yield sample.take(np.arange(sample.table.n_rows)[rows]), probabilities


def _judged(
    classes: Classes, sample: Sample, shares: Floats, totals: Any, rates: Floats, every_row: bool
) -> pl.DataFrame:
    """A hard row is not a wrong one: the evidence must go against the judgment."""
    signs, is_known = sample.labels.signs(), totals >= _FEWEST_ROWS
    has = signs > 0
    missing = (signs < 0) & (shares >= _SURE) & (1 - shares < _RARER * (1 - rates))
    # Where a tag is often missed anyway, one more miss says nothing about the label.
    is_found = (has & (shares >= 0.5)).sum(axis=0) >= _USUALLY * has.sum(axis=0)
    extra = has & is_known & is_found & (shares <= _UNLIKELY) & (shares < _RARER * rates)
    doubted = missing | extra
    is_doubted = doubted.any(axis=1)
    counted = np.where(is_doubted[:, None], doubted, (signs < 0) | (has & is_known))
    least = np.where(counted, np.where(has, shares, 1 - shares), 1).min(axis=1)
    kept = np.flatnonzero(is_doubted | every_row)

    def lists(flags: Flags) -> pl.Series:
        return as_lists(classes, seen_cells(flags[kept].astype(np.float64)))

    frame = pl.DataFrame(
        {
            "row": sample.table.row_numbers(kept),
            "label": lists(has),
            "probability": least[kept],
            "likelier": lists(has ^ doubted),
            "confidence": 1 - least[kept],
            "missing": lists(missing),
            "extra": lists(extra),
        }
    )
    rival = pl.when(pl.Series(is_doubted[kept])).then(pl.col("likelier", "confidence"))
    return frame.with_columns(rival.name.keep())

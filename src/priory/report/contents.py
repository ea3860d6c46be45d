"""What the page tells, gathered from a model and its rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from priory.data.labels import Labels
from priory.data.source import MemorySource, Source
from priory.data.table import Table
from priory.errors import InputError
from priory.kernels.arrays import Codes, Floats, Ints
from priory.model.curves import Curve, curves
from priory.model.explanation import spelled
from priory.model.model import Model
from priory.report.overview import Overview
from priory.validation.cross_validation import MOST_SCORES
from priory.workflow.audit import audit
from priory.workflow.evaluation import (
    Contribution,
    contribution,
    cross_validate,
    seen_before,
)
from priory.workflow.leaks import leak_warning
from priory.workflow.recipe import Recipe
from priory.workflow.scores import Evaluation
from priory.workflow.training import train

ROWS_TO_CHECK, MOST_CELLS = 20, 6

_MOST_CURVES = 6
_USUAL_FOLDS = 5
_MANY_SCORES = 2**20  # labels times classes, past which a dozen fits take minutes
_LEAST_SHARE = 0.01  # of the strongest term's bits, for a column to get a curve


@dataclass(frozen=True)
class Contents:
    model: Model
    scores: Evaluation
    overview: Overview
    curves: list[Curve]
    doubted: pl.DataFrame  # as `workflow.audit.verdicts` gives it
    n_labeled: int | None = None  # in the rows that were cross-validated; None for a tested model
    unlabeled: Contribution | None = None
    warning: str | None = None

    @classmethod
    def cross_validated(cls, source: Source, recipe: Recipe, n_folds: int) -> Contents:
        """Of a model that is fitted here, with scores from held-out labels."""
        if len(source.classes) == 1:
            raise InputError("every label is the same, so there is nothing to report")
        unlabeled = None
        if source.n_labeled * len(source.classes) > _MANY_SCORES and n_folds == _USUAL_FOLDS:
            model, scores, doubted = _from_audit(source, recipe)
        else:
            if source.n_labeled < source.n_rows:
                unlabeled = contribution(source, recipe, n_folds)
            scores = unlabeled.using if unlabeled else cross_validate(source, recipe, n_folds)
            model, doubted = train(source, recipe).assessed, audit(source, recipe)
        relied_on = _relied_on(model, source.sample().table)
        warning = leak_warning(source, recipe.group)
        return cls(model, scores, *relied_on, doubted, source.n_labeled, unlabeled, warning)

    @classmethod
    def tested(
        cls, model: Model, scores: Evaluation, rows: Table, doubted: pl.DataFrame
    ) -> Contents:
        """Of a fitted model on other rows."""
        return cls(
            model, scores, *_relied_on(model, rows), doubted, warning=seen_before(model, scores)
        )

    def cells_in(self, source: Source) -> pl.DataFrame:
        """The most telling cells of the rows to check."""
        schema, wanted = source.schema, self.doubted["row"][:ROWS_TO_CHECK].to_numpy()
        places = {schema.name(column): column for column in range(len(schema))}
        columns = [places[term] for term in self.overview.columns["term"] if term in places]
        found = source.reduce(partial(_cells, wanted, columns[:MOST_CELLS]), pl.DataFrame.vstack)
        # They come in the order of the rows.
        return found[np.argsort(np.argsort(wanted))] if columns else found


def _from_audit(source: Source, recipe: Recipe) -> tuple[Model, Evaluation, pl.DataFrame]:
    """The audit's model and held-out probabilities serve the rest of the report too."""
    sample = source.sample(MOST_SCORES // len(source.classes))
    model = recipe(MemorySource(*sample, source.classes))
    found: list[Evaluation] = []

    def score(truth: Codes, logs: Floats) -> None:
        found.append(Evaluation.of(source.classes, truth, np.exp(logs)))

    doubted = audit(source, recipe, also=score, model=model)
    return model, found[0], doubted


def _cells(wanted: Ints, columns: list[int], table: Table, _: Labels) -> pl.DataFrame:
    rows = table.take(np.flatnonzero(np.isin(table.row_numbers(np.arange(table.n_rows)), wanted)))
    return pl.DataFrame({table.schema.name(column): spelled(rows, column) for column in columns})


def _relied_on(model: Model, rows: Table) -> tuple[Overview, list[Curve]]:
    overview = Overview.of(model, rows)
    telling = overview.columns.filter(pl.col("bits") > _LEAST_SHARE * pl.max("bits"))
    return overview, curves(model, rows, telling["term"].to_list(), _MOST_CURVES)

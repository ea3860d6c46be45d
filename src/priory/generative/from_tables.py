"""From a model's tables to a fitted model, and back.

Tables become the statistics that rows from them have on average. Unsmoothed estimates then give
the same tables again, so such a model can do all that a counted one can.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from priory.data.options import non_negative
from priory.data.schema import Holds, Kind, Schema
from priory.data.sparse import offsets_of
from priory.errors import InputError
from priory.features.categorical.grid import Grid
from priory.features.categorical.levels import Levels
from priory.generative.em import log_prior_of
from priory.generative.expected_counts import coin_summary, expected_summary
from priory.generative.structure import members_of
from priory.kernels.arrays import Floats
from priory.likelihoods.bernoulli import Bernoulli
from priory.likelihoods.categorical import Categorical
from priory.likelihoods.chow_liu import Tree
from priory.likelihoods.summary import Summary
from priory.model.model import Model
from priory.model.tables import Tables


def naive_model(tables: Tables, n_rows: float) -> Model:
    if any(table.ndim == 3 for table in tables.columns):
        raise InputError("these tables are a chain; use AugmentedNaiveBayes, or tables.project()")
    if not non_negative("n_rows", n_rows):
        raise InputError("n_rows must be above 0")
    weights = tables.prior.astype(float) * n_rows
    chances = np.concatenate(tables.columns, axis=1).astype(float).T.copy()
    if all(table.shape[-1] == 2 for table in tables.columns):
        return _model(tables, coin_summary(weights, chances[1::2]), "naive", likelihood="bernoulli")
    summary = expected_summary(Categorical(_levels(tables), 0.0), chances * weights, weights)
    return _model(tables, summary, "naive", likelihood="categorical")


def chain_model(tables: Tables) -> Model:
    parents = [[j - 1] if table.ndim == 3 else [] for j, table in enumerate(tables.columns)]
    factor = Tree(Grid(_levels(tables), members_of(parents)), 0.0)
    weights = tables.prior.astype(float)
    counts = np.zeros((factor.n_keys, len(weights)))
    marginals = tables.project().columns
    for j, table in enumerate(tables.columns):
        chances = marginals[j - 1][:, :, None] * table if parents[j] else table
        factor.table(counts, j)[:] = np.moveaxis(chances.astype(float), 0, -1) * weights
    edges = [(j - 1, j) for j, linked in enumerate(parents) if linked]
    structure = "chain" if len(edges) == len(parents) - 1 else edges
    return _model(
        tables, expected_summary(factor, counts, weights), "augmented", structure=structure
    )


def tables_of(model: Model) -> Tables:
    """Classes and levels are numbered in their sorted order, and ignored columns are skipped."""
    summary, found = model.summary, dict[int, Floats]()
    assert summary is not None
    statistics: Any
    for factor, statistics in zip(summary.factors, summary.statistics, strict=True):
        columns = factor.source.columns.tolist()
        if isinstance(factor, Bernoulli):
            ones = factor.probabilities(statistics, summary.class_weights)
            parts = list(np.stack([1 - ones, ones], axis=1))
        elif isinstance(factor, Categorical):
            parts = np.split(factor.probabilities(statistics), np.cumsum(factor.source.sizes)[:-1])
        elif isinstance(factor, Tree):
            chances = factor.probabilities(statistics)
            parts = [factor.table(chances, term) for term in range(len(columns))]
        else:
            name = model.schema.name(columns[0])
            raise InputError(f"column {name!r} has no table of a naive or chain model")
        found.update(zip(columns, parts, strict=True))
    order = sorted(found)
    if not set(model.edges()) <= set(pairwise(order)):
        raise InputError("only a naive or chain model can be written as tables")
    return Tables(np.exp(model.bias), [np.moveaxis(found[column], -1, 0) for column in order])


def _levels(tables: Tables) -> Levels:
    sizes = [table.shape[-1] for table in tables.columns]
    numbers = np.concatenate([np.arange(size, dtype=np.float64) for size in sizes])
    strings = pl.repeat(None, len(numbers), dtype=pl.String, eager=True)
    return Levels(np.arange(len(sizes)), offsets_of(sizes), numbers, strings)


def _model(tables: Tables, summary: Summary, kind: str, **options: Any) -> Model:
    width = len(tables.columns)
    kinds, holds = (np.full(width, code, np.uint8) for code in (Kind.CATEGORY, Holds.INTEGERS))
    return Model(
        Schema(None, kinds, holds),
        np.arange(len(tables.prior)),
        log_prior_of(summary, None),
        summary.scorers(),
        kind,
        {**options, "alpha": 0.0, "types": dict.fromkeys(range(width), "category")},
        summary=summary,
    )

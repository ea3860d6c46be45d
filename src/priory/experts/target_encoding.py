"""Count tables, scored leave-one-out: the expert for categories of very many levels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from priory.data.labels import Labels
from priory.data.schema import Kind
from priory.data.source import Sample
from priory.data.table import Table
from priory.ensemble.stacking import Candidate
from priory.experts.shrinkage import Shrunk, log_lifts
from priory.features.binned_table import MOST_INDICATORS, common_levels
from priory.features.categorical.grid import Grid
from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.base import Scorer
from priory.likelihoods.lookup import Lookup, count_cells

_STRENGTHS = (1.0, 4.0, 16.0, 64.0)
_MOST_COLUMNS = 16
_MOST_CELLS = 2**20  # levels times classes, for one column
_GLANCE_ROWS = 1_000
_MANY_CODES = 100  # whole numbers with fewer values get about a bin each anyway


def level_tables(sample: Sample, columns: Ints, held: Ints) -> list[Candidate]:
    """`sample` has only labeled rows. Whole numbers may be codes, so they are tried too."""
    table, labels = sample
    columns = _with_many_levels(table, columns)
    if not len(columns):
        return []
    levels = common_levels(table, columns, _MOST_CELLS // labels.n_classes)
    codes = table.read(levels).T
    tried = [_best_strength(column, labels, held) for column in codes]
    gains, strengths = np.array(tried).T
    best = np.sort(np.argsort(-gains, kind="stable")[: min(_MOST_COLUMNS, (gains > 1).sum())])
    if not len(best):
        return []
    keys = levels.keys.filter(pl.col("column").is_in(best.tolist()))
    keys = keys.with_columns(column=np.searchsorted(best, keys["column"].to_numpy()))
    grid = Grid.plain(replace(levels, columns=columns[best]).with_keys(keys))

    def finish(weights: Floats, counted: Sequence[Scorer[Any]]) -> list[Scorer[Any]]:
        (lookup,) = counted
        assert isinstance(lookup, Lookup)
        return [Lookup(grid, lookup.table * weights[grid.term_of_cell, None])]

    factor = Shrunk(grid, strengths[best])
    left_out = [_left_out(codes[j], labels, held, strengths[j]) for j in best]
    evidence = np.stack(left_out, axis=1, dtype=np.float32)
    return [Candidate(evidence, 0.0, 4.0, finish, (factor,))]


def _with_many_levels(table: Table, columns: Ints) -> Ints:
    glance = table.take(np.arange(0, table.n_rows, table.n_rows // _GLANCE_ROWS + 1))
    schema = table.schema
    words = columns[schema.strings[columns]]
    n_words = np.array([len(found) for found in glance.distinct(words)] if len(words) else [])
    others = columns[~schema.strings[columns] & (schema.kinds[columns] != Kind.DATE)]
    values = np.sort(np.nan_to_num(glance.numbers(others)), axis=0)
    n_values = (values[1:] != values[:-1]).sum(axis=0) + 1
    codes = (np.floor(values) == values).all(axis=0) & (n_values > _MANY_CODES)
    categories = (schema.kinds[others] == Kind.CATEGORY) & (n_values > MOST_INDICATORS)
    usable = (codes | categories) & (np.abs(values).max(axis=0) < 2**52)
    return np.sort(np.concatenate([words[n_words > MOST_INDICATORS], others[usable]]))


def _counts(codes: Codes, labels: Labels) -> tuple[Floats, Floats]:
    """The (levels + 1, classes) counts, and the class shares."""
    counts = count_cells(codes[:, None] + 1, int(codes.max()) + 2, labels)
    return counts, (labels.class_weights() / labels.weight.sum()).clip(1e-12)


def _best_strength(codes: Codes, labels: Labels, held: Ints) -> tuple[float, float]:
    """The most nats that the held-out rows gain, and the strength at which they do."""
    counts, shares = _counts(codes, labels)
    cells, index, weight = codes[held] + 1, labels.index[held], labels.weight[held]
    own = np.maximum(counts[cells, index] - weight, 0) / shares[index]
    rows = np.maximum(counts.sum(axis=1)[cells] - weight, 0)
    return max((float(weight @ np.log((own + s) / (rows + s))), s) for s in _STRENGTHS)


def _left_out(codes: Codes, labels: Labels, held: Ints, strength: float) -> Floats:
    counts, shares = _counts(codes, labels)
    counts, own = counts[codes[held] + 1], (np.arange(len(held)), labels.index[held])
    counts[own] = np.maximum(counts[own] - labels.weight[held], 0)
    return log_lifts(counts, shares, strength)

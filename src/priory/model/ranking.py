"""Which columns and words carry a model's evidence."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from priory.data.convert import as_table
from priory.data.table import Table
from priory.errors import InputError
from priory.likelihoods.complement import Complement
from priory.likelihoods.multinomial import Multinomial
from priory.model.evidence import BITS_A_NAT, Evidence, evidence_of
from priory.model.generation import draw
from priory.model.model import Model, Ranking
from priory.parallel import serial_blas

_MOST_TERMS = 1_000
_WORDS_A_CLASS = 12
_DISTINCT = 2  # times as common in a class as elsewhere, which keeps out words such as "the"
MOST_BITS = 50.0  # of one term in one row, so that a certainty or an outlier does not rule a mean
_MOST_CELLS = 2**20
_ROWS_A_CLASS = 30


def ranking_of(model: Model) -> Ranking:
    if model.ranking is not None:
        return model.ranking
    if model.summary is None:
        raise InputError("this model keeps no summary of its own; give it some rows to summarize")
    # The complement likelihood generates nothing, but it keeps the counts of a multinomial.
    factors = tuple(
        Multinomial(factor.source, factor.alpha) if isinstance(factor, Complement) else factor
        for factor in model.summary.factors
    )
    generative = replace(model, summary=replace(model.summary, factors=factors))
    n_rows = _enough_rows(model, 1 if model.schema.sparse else len(model.schema))
    return rank(
        model, as_table(draw(generative, n_rows, np.random.default_rng(0))[0], model.schema)
    )


def _enough_rows(model: Model, width: int) -> int:
    return max(
        min(max(1_000, _ROWS_A_CLASS * len(model.classes)), _MOST_CELLS // width, 5_000), 100
    )


def typical_rows(model: Model, table: Table) -> Table:
    """Enough of the rows to show what the model relies on."""
    n_rows = _enough_rows(model, table.width)
    if table.n_rows <= n_rows:
        return table
    return table.take(np.sort(np.random.default_rng(0).choice(table.n_rows, n_rows, replace=False)))


def rank(model: Model, table: Table) -> Ranking:
    """By the evidence for each row's predicted class against its runner-up."""
    if table.n_rows == 0:
        raise InputError("there are no rows to summarize")
    brief = replace(model, scorers=tuple(scorer.in_brief() for scorer in model.scorers))
    with serial_blas:
        evidence = evidence_of(brief, typical_rows(model, table))
    return Ranking(_terms(evidence, model), _words(evidence, model))


def _terms(evidence: Evidence, model: Model) -> tuple[tuple[str, float], ...]:
    n_rows, name = len(evidence.chosen), model.schema.name
    names = [*map(name, evidence.columns.tolist()), *evidence.joints]
    totals = list(zip(names, _size(evidence.nats[:, 1:]).sum(axis=0), strict=True))
    for column, rows, _, nats in evidence.words:
        totals.append((name(column), _size(np.bincount(rows, nats)).sum()))
    if evidence.cells is not None:
        columns, back = np.unique(evidence.cells.columns, return_inverse=True)
        sums = np.bincount(back, _size(evidence.cells.nats))
        totals += zip(map(name, columns.tolist()), sums, strict=True)
    summed = Counter[str]()
    for term, total in totals:
        summed[term] += total
    return tuple((term, float(total / n_rows)) for term, total in summed.most_common(_MOST_TERMS))


def _size(nats: np.ndarray) -> np.ndarray:
    return np.asarray(np.minimum(np.abs(nats) * BITS_A_NAT, MOST_BITS))


def _words(evidence: Evidence, model: Model) -> tuple[tuple[int, str, str, float], ...]:
    """For each class, the words that give it most, over the rows that it wins."""
    found = []
    wins = np.bincount(evidence.chosen)
    size = pl.lit(pl.Series(wins)).gather(pl.col("class"))
    elsewhere = pl.col("rows").sum().over("word") - pl.col("rows")
    for column, rows, words, nats in evidence.words:
        winner = evidence.chosen[rows]
        share = np.sign(nats) * _size(nats) / wins[winner]
        best = (
            pl.LazyFrame({"class": winner, "word": words, "bits": share})
            .group_by("class", "word")
            .agg(pl.col("bits").sum(), rows=pl.len())
            .filter(
                pl.col("rows") / size
                > _DISTINCT * elsewhere / (len(evidence.chosen) - size).clip(1)
            )
            .filter(pl.col("bits") > 0, pl.col("rows") > 1)  # no word of a single text is kept
            .sort("class", "bits", "word", descending=[False, True, False])
            .filter(pl.int_range(pl.len()).over("class") < _WORDS_A_CLASS)
            .collect()
        )
        found += [(k, model.schema.name(column), word, bits) for k, word, bits, _ in best.rows()]
    return tuple(sorted(found, key=lambda word: (word[0], -word[3])))

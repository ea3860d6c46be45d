"""Evidence as a frame, with one line for each term of each row."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from priory.data.forks import require_threads
from priory.data.schema import Holds, Schema
from priory.data.table import Table
from priory.kernels.arrays import Codes, Ints
from priory.model.evidence import (
    BITS_A_NAT,
    PRIOR,
    Evidence,
    class_named,
    evidence_for_tags,
    evidence_of,
)
from priory.model.generation import typed
from priory.model.model import Model

_LARGER = 2  # blocks than predicting takes: the system hands out large arrays several times faster


def explain(model: Model, table: Table, against: Any = None) -> pl.DataFrame:
    """A frame of row, term, value, bits, predicted and against, in order of rows."""
    rival = None if against is None else class_named(model, against)
    names = [str(name) for name in model.classes.tolist()]
    classes = pl.Series(names, dtype=pl.Enum(names))

    def work(block: Table, _: slice) -> pl.DataFrame:
        return _lines(evidence_of(model, block, rival), block, classes)

    frames: list[pl.DataFrame] = model.each_block(table, work, _LARGER)
    if frames:
        return pl.concat(frames, rechunk=False)
    types: dict[str, Any] = {
        "row": pl.UInt32,
        "term": pl.Categorical,
        "value": _value_type(model.schema),
    }
    sides = dict.fromkeys(("predicted", "against"), classes.dtype)
    return pl.DataFrame(schema={**types, "bits": pl.Float64, **sides})


def explain_tags(model: Model, table: Table, tag: Any = None) -> pl.DataFrame:
    """A frame of row, tag, term, value and bits: for this tag, or for those that each row gets."""
    tagging = model.tagging
    assert tagging is not None
    wanted = None if tag is None else class_named(model, tag)
    names = [str(name) for name in model.classes.tolist()]
    classes = pl.Series([*names, None], dtype=pl.Enum(names))

    def work(block: Table, _: slice) -> pl.DataFrame:
        rows, tags = np.arange(block.n_rows), np.full(block.n_rows, wanted or 0)
        if wanted is None:
            probabilities = tagging.probabilities(model.block_scores(block))
            chosen = replace(tagging, at_least_one=True).chosen(probabilities)
            rows, tags = chosen.rows(), chosen.indices.astype(np.int64)
        return _lines(evidence_for_tags(model, block := block.take(rows), tags), block, classes)

    frames: list[pl.DataFrame] = model.each_block(table, work) or [explain(model, table)]
    return pl.concat(frames).select(
        "row", pl.col("predicted").alias("tag"), "term", "value", "bits"
    )


def _value_type(schema: Schema) -> pl.DataType:
    """Numbers stay numbers where the table holds nothing else."""
    return pl.Float64() if (schema.holds < Holds.STRINGS).all() else pl.String()


def _lines(evidence: Evidence, block: Table, classes: pl.Series) -> pl.DataFrame:
    schema, (n_rows, n_terms) = block.schema, evidence.nats.shape
    names = [PRIOR, *map(schema.name, evidence.columns.tolist()), *evidence.joints]
    terms = pl.Series(names, dtype=pl.Categorical)
    lines = {
        "term": _runs(terms, n_terms, np.zeros(n_rows, np.int32)),
        "value": _values(block, evidence.columns, n_terms),
        "bits": np.multiply(evidence.nats, BITS_A_NAT, out=evidence.nats).ravel(),
    }
    frame, numbers = pl.DataFrame(lines), block.row_numbers(np.arange(n_rows)).astype(np.uint32)
    sides = {"predicted": evidence.chosen, "against": evidence.rival}
    if scattered := _scattered(evidence, block):
        rows = np.concatenate([np.arange(n_rows).repeat(n_terms), *(rows for rows, _ in scattered)])
        frame = pl.concat([frame, *(part for _, part in scattered)], rechunk=True)
        frame, sizes = frame[np.argsort(rows, kind="stable")], np.bincount(rows)
        named = {side: classes.gather(index.repeat(sizes)) for side, index in sides.items()}
        numbers = numbers.repeat(sizes)
    else:
        repeated = classes.gather(np.arange(len(classes)).repeat(n_terms))
        named = {side: _runs(repeated, n_terms, index) for side, index in sides.items()}
        numbers = numbers.repeat(n_terms)
    return pl.DataFrame({"row": numbers, **frame.to_dict(), **named})


def _runs(values: pl.Series, length: int, which: Codes) -> pl.Series:
    """Runs of the values, end to end. Copying whole runs is five times as fast as single values."""
    return values.reshape((-1, length)).gather(which).reshape((-1,))


def _scattered(evidence: Evidence, block: Table) -> list[tuple[Ints, pl.DataFrame]]:
    """The terms that only some rows have, each part with its rows."""
    parts, schema = [], block.schema
    for column, rows, words, nats in evidence.words:
        term = pl.repeat(schema.name(column), len(rows), dtype=pl.Categorical, eager=True)
        parts.append((rows, term, words, nats))
    if evidence.cells is not None and len(evidence.cells.rows):
        rows, columns, nats = evidence.cells
        distinct, back = np.unique(columns, return_inverse=True)
        names = pl.Series(list(map(schema.name, distinct.tolist())), dtype=pl.Categorical)
        values = pl.Series(block.data.to_scipy()[rows, columns], nan_to_null=True)
        parts.append((rows, names.gather(back), values.cast(_value_type(schema)), nats))
    return [
        (rows, pl.DataFrame({"term": term, "value": value, "bits": nats * BITS_A_NAT}))
        for rows, term, value, nats in parts
    ]


def _values(block: Table, columns: Ints, n_terms: int) -> pl.Series:
    """The cell behind each of the terms that every row has: null for the prior and joint ones."""
    within = slice(1, 1 + len(columns))
    if _value_type(block.schema) == pl.Float64:
        numbers = np.empty((block.n_rows, n_terms))
        numbers[:, 0] = numbers[:, within.stop :] = np.nan
        numbers[:, within] = block.matrix(columns)
        return pl.Series(numbers.ravel(), nan_to_null=True)
    blank = pl.Series([None], dtype=pl.String)
    cells = pl.concat([blank, *(spelled(block, j) for j in columns.tolist())], rechunk=True)
    places = np.zeros((block.n_rows, n_terms), np.uint32)
    places[:, within] = np.arange(1, len(cells), dtype=np.uint32).reshape(-1, block.n_rows).T
    return cells[places.ravel()]


def spelled(table: Table, column: int) -> pl.Series:
    """A column as strings, null where missing."""
    require_threads("explaining a frame")
    schema = table.schema
    if schema.strings[column]:
        return table.texts(column)
    numbers = pl.Series(table.matrix(np.array([column]))[:, 0], nan_to_null=True)
    if schema.holds[column] in (Holds.FLOATS, Holds.INTEGERS):
        strings = numbers.cast(pl.String)
        return strings.str.strip_suffix(".0") if numbers.dtype.is_float() else strings
    values = typed(numbers.cast(pl.Float64), schema, column)
    if schema.holds[column] == Holds.DURATIONS:
        return values.dt.to_string("polars")
    return values.cast(pl.String).str.strip_suffix(".000000").str.strip_suffix(" 00:00:00")

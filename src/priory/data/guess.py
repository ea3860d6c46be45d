"""Tells the string columns that hold categories from those that hold text or ids."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from priory.data.schema import Kind, Schema
from priory.data.table import Table

_ENOUGH_FOR_IDS = 30  # fewer values may all differ by chance


def guess_kinds(sample: Table, types: Mapping[Any, str] | None = None) -> Schema:
    """The sample's schema, with a kind for each string column that `types` leaves open."""
    schema = sample.schema
    given = {schema.position(column) for column in types or {}}
    alone = len(schema.of_kind(Kind.IGNORE)) == len(schema) - 1
    columns = [j for j in schema.of_kind(Kind.CATEGORY) if schema.strings[j] and j not in given]
    kinds = schema.kinds.copy()
    if columns:
        strings = pl.DataFrame([sample.texts(column) for column in columns])
        distinct = strings.select(pl.all().n_unique()).row(0)
        for column, values, n_distinct in zip(columns, strings, distinct, strict=True):
            kinds[column] = _kind(values, n_distinct - values.has_nulls(), alone)
    return replace(schema, kinds=kinds)


def _kind(values: pl.Series, n_distinct: int, alone: bool) -> Kind:
    n_values = len(values) - values.null_count()
    variety = n_distinct / max(n_values, 1)
    if n_distinct <= 20 and variety < 0.3:
        return Kind.CATEGORY
    values = values.drop_nulls().unique()
    # Scripts without spaces take three bytes a character, and about two characters a word.
    unspaced = (values.str.len_bytes() - values.str.len_chars()) / 4
    spaced = values.str.count_matches(r"\S+")
    words = max(spaced.to_numpy().mean(), unspaced.to_numpy().mean())
    all_differ = variety > 0.98 and n_values >= _ENOUGH_FOR_IDS
    if words >= 6 or (words >= 2.5 and variety > 0.5) or (all_differ and (words >= 1.5 or alone)):
        return Kind.TEXT
    return Kind.IGNORE if all_differ else Kind.CATEGORY

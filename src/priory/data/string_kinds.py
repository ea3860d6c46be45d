"""Tells the string columns that hold categories from those that hold text or ids."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from priory.data.schema import Kind, Schema
from priory.data.table import Table

_ENOUGH_FOR_IDS = 30  # fewer values may all differ by chance
_READ_VALUES = 300


def guess_kinds(sample: Table, types: Mapping[Any, str] | None = None) -> Schema:
    """The sample's schema, with a kind for each string column that `types` leaves open."""
    schema = sample.schema
    given = {schema.position(column) for column in types or {}}
    alone = len(schema.of_kind(Kind.IGNORE)) == len(schema) - 1
    columns = [j for j in schema.of_kind(Kind.CATEGORY) if schema.strings[j] and j not in given]
    kinds = schema.kinds.copy()
    for column in columns:
        kinds[column] = _kind(sample.texts(column), alone)
    return replace(schema, kinds=kinds)


def _kind(values: pl.Series, alone: bool) -> Kind:
    n_values, n_distinct = len(values) - values.null_count(), values.n_unique() - values.has_nulls()
    variety = n_distinct / max(n_values, 1)
    if n_distinct <= 20 and variety < 0.3:
        return Kind.CATEGORY
    distinct = [value for value in dict.fromkeys(values.to_list()) if value is not None]
    read = distinct[:: len(distinct) // _READ_VALUES + 1]
    # Scripts without spaces take three bytes a character, and about two characters a word.
    joined = " ".join(read)
    words = max(len(joined.split()), (len(joined.encode()) - len(joined)) / 4) / len(read)
    all_differ = variety > 0.98 and n_values >= _ENOUGH_FOR_IDS
    if words >= 6 or (words >= 2.5 and variety > 0.5) or (all_differ and (words >= 1.5 or alone)):
        return Kind.TEXT
    return Kind.IGNORE if all_differ else Kind.CATEGORY

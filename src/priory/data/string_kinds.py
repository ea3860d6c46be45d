"""Tells the string columns that hold categories from those that hold text or ids.

That guess gives a column one kind. The default classifier may read it in the other way as well.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from priory.data.schema import Kind, Schema
from priory.data.table import Table

_ENOUGH_FOR_IDS = 30  # fewer values may all differ by chance
_ALL_DIFFER = 0.98
_READ_VALUES = 300
_FEW_LEVELS, _MANY_LEVELS = 20, 62  # the trees tell no more than the latter apart
_OPEN_SHARE = 0.05  # of the rows
_WORD = re.compile(r"[^\W_]+")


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
    if n_distinct <= _FEW_LEVELS and variety < 0.3:
        return Kind.CATEGORY
    read = _some([value for value in dict.fromkeys(values.to_list()) if value is not None])
    # Scripts without spaces take three bytes a character, and about two characters a word.
    joined = " ".join(read)
    words = max(len(joined.split()), (len(joined.encode()) - len(joined)) / 4) / len(read)
    all_differ = variety > _ALL_DIFFER and n_values >= _ENOUGH_FOR_IDS
    if words >= 6 or (words >= 2.5 and variety > 0.5) or (all_differ and (words >= 1.5 or alone)):
        return Kind.TEXT
    return Kind.IGNORE if all_differ else Kind.CATEGORY


def has_telling_pieces(values: pl.Series) -> bool:
    """Whether the parts of these strings could say what their levels do not.

    They cannot in a short, closed list, nor in abbreviations such as those of states.
    """
    counts = values.drop_nulls().rename("value").value_counts()
    if len(counts) < 3:
        return False
    # Good and Turing: a new row has a new value about as often as a row here is alone in its own.
    is_open = (counts["count"] == 1).sum() > max(_OPEN_SHARE * values.count(), 2)
    if len(counts) <= _FEW_LEVELS and not is_open:
        return False
    read = _some(counts["value"].sort().to_list())
    if sum(map(len, read)) <= 3 * len(read):
        return False
    if is_open or len(counts) > _MANY_LEVELS:
        return True
    words = [set(_WORD.findall(value.casefold())) for value in read]
    uses = Counter(word for own in words for word in own)
    return 2 * sum(any(uses[word] > 1 for word in own) for own in words) > len(words)


def is_code(values: pl.Series) -> bool:
    """Whether nearly every row has a value of its own, so that its digits may count the rows."""
    return _variety(values) > _ALL_DIFFER


def repeats(values: pl.Series) -> bool:
    """Whether enough rows share their whole value with another for levels to be learned."""
    return _variety(values) < 1 - 3 * _OPEN_SHARE


def _variety(values: pl.Series) -> float:
    return (values.n_unique() - values.has_nulls()) / max(len(values) - values.null_count(), 1)


def _some(distinct: list[str]) -> list[str]:
    return distinct[:: len(distinct) // _READ_VALUES + 1]

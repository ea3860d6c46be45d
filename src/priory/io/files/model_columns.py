"""The column types and levels that a fitted model expects of a file."""

from dataclasses import replace

import polars as pl

from priory.data.schema import Holds, Kind, Schema
from priory.data.typer.inference import ColumnSpec
from priory.features.categorical.levels import Levels
from priory.features.views import views_in


def wants_of(schema: Schema, scorers: object) -> dict[str, ColumnSpec]:
    """Each column's kind, and for categories the levels that the scorers know."""
    if schema.sparse:
        return {}
    known: dict[int, list[pl.Series]] = {}
    for view in views_in(scorers, Levels):
        for column, start, stop in zip(view.columns, view.offsets, view.offsets[1:], strict=False):
            known.setdefault(int(column), []).append(view.strings[int(start) : int(stop)])
    return {
        schema.name(at): replace(_want(schema, at, known.get(at, [])), notation=notation)
        for at, notation in enumerate(map(schema.notations.get, range(len(schema))))
    }


def _want(schema: Schema, column: int, levels: list[pl.Series]) -> ColumnSpec:
    kind, holds = Kind(schema.kinds[column]), schema.holds[column]
    if kind in (Kind.IGNORE, Kind.TEXT, Kind.VECTOR):
        return ColumnSpec(kind.name.lower())
    if holds == Holds.STRINGS:
        strings = pl.concat([pl.Series(dtype=pl.String), *levels])
        return ColumnSpec("category", strings.unique(maintain_order=True))
    if holds == Holds.BOOLEANS:
        return ColumnSpec("category", pl.Series([False, True]))
    if holds == Holds.TIMES:
        return ColumnSpec("time")
    return ColumnSpec("date" if holds == Holds.DATES else "number")

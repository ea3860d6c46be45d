"""New rows from a generative model."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from priory.data.schema import Holds, Kind, Schema
from priory.data.sparse import Sparse
from priory.errors import InputError
from priory.features.categorical.grid import Grid
from priory.kernels.arrays import Codes, Ints
from priory.model.model import Model


def draw(model: Model, n_rows: int, rng: np.random.Generator) -> tuple[Any, Codes]:
    """Rows like those of training (an array, a sparse matrix or a frame), and their classes."""
    schema, summary = model.schema, model.summary
    if summary is None:
        raise InputError("only naive and augmented models can draw samples")
    prior = np.exp(model.bias)
    index = rng.choice(len(prior), n_rows, p=prior / prior.sum()).astype(np.int32)
    pieces: list[tuple[Ints, Any]] = []
    for factor, statistics in zip(summary.factors, summary.statistics, strict=True):
        view = factor.source.codes if isinstance(factor.source, Grid) else factor.source
        pieces.append((view.columns, factor.sample(statistics, summary.class_weights, index, rng)))
    if schema.sparse:
        return _sparse(pieces, (n_rows, len(schema))), index
    columns = [pl.repeat(None, n_rows, dtype=pl.Float64, eager=True)] * len(schema)
    for positions, piece in pieces:
        drawn = piece if isinstance(piece, list) else map(pl.Series, _dense(piece).T)
        for column, values in zip(positions.tolist(), drawn, strict=True):
            columns[column] = values
    if schema.names is None and not schema.strings.any():
        return _dense(columns), index
    named = {schema.name(j): typed(values, schema, j) for j, values in enumerate(columns)}
    return pl.DataFrame(named), index


def _dense(piece: Any) -> Any:
    if isinstance(piece, list):
        return np.column_stack([values.to_numpy() for values in piece])
    return piece.to_scipy().toarray() if isinstance(piece, Sparse) else piece


def _sparse(pieces: list[tuple[Ints, Any]], shape: tuple[int, int]) -> Any:
    from scipy.sparse import coo_array, csr_array

    rows = csr_array(shape)
    for columns, piece in pieces:
        part = coo_array(piece.to_scipy() if isinstance(piece, Sparse) else _dense(piece))
        rows += coo_array((part.data, (part.row, columns[part.col])), shape)
    return rows


def typed(values: pl.Series, schema: Schema, column: int) -> pl.Series:
    """A column of strings or floats as the type that the user gave."""
    holds = schema.holds[column]
    if holds == Holds.STRINGS:
        return values.cast(pl.String)
    values = values.fill_nan(None)
    if holds == Holds.BOOLEANS:
        return values > 0.5
    if holds == Holds.INTEGERS and schema.kinds[column] == Kind.CATEGORY:
        return values.round().cast(pl.Int64)
    if holds == Holds.TIMES:
        return (values % 86_400 * 1e9).cast(pl.Int64).cast(pl.Time)
    if holds in (Holds.DATES, Holds.DURATIONS):
        return (
            (values * 1e6).cast(pl.Int64).cast(pl.Datetime if holds == Holds.DATES else pl.Duration)
        )
    return values

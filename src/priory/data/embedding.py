"""Rows as points, so that rows that are alike lie close. No label is used."""

from typing import Any

import numpy as np

from priory.data.features import Features
from priory.data.scaled import Scaled
from priory.data.schema import Kind
from priory.data.sparse import Sparse
from priory.data.table import Table
from priory.data.terms import TextTerms
from priory.kernels.arrays import Singles

_MOST_COLUMNS = 200  # more numbers than this are projected, as terms are
_DIMENSIONS = 64


def embed(table: Table, rng: np.random.Generator) -> Singles:
    """(rows, dimensions). Each text column spreads the points as much as all others together."""
    schema, parts = table.schema, [np.zeros((table.n_rows, 1), np.float32)]
    columns, numbers = (
        schema.of_kind(Kind.NUMBER, Kind.CATEGORY, Kind.DATE),
        schema.of_kind(Kind.NUMBER),
    )
    if len(numbers) > _MOST_COLUMNS:
        parts.append(_projected(table.read(Scaled.of(table, numbers)).amounts, rng))
        columns = np.setdiff1d(columns, numbers)
    if len(columns):
        parts.append(table.read(Features.of(table, columns[:_MOST_COLUMNS], 32)))
    for column in schema.of_kind(Kind.TEXT).tolist():
        terms = TextTerms.of(table, column, 1)
        parts.append(_projected(table.read(terms).amounts, rng))
    centered = [part - part.mean(axis=0) for part in parts]
    return np.hstack([part / np.sqrt(part.var(axis=0).sum() + 1e-12) for part in centered])


def _projected(amounts: Any, rng: np.random.Generator) -> Singles:
    """Each row's direction among the main ones, by a randomized SVD (Halko et al., 2011)."""
    matrix = (amounts.to_scipy() if isinstance(amounts, Sparse) else amounts).astype(np.float32)
    mean_free = rng.standard_normal((matrix.shape[0], _DIMENSIONS), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(mean_free - mean_free.mean(axis=0))[0]
        mean_free = matrix @ (matrix.T @ basis)
    strengths, turn = np.linalg.eigh(basis.T @ mean_free)
    points = basis @ turn * np.sqrt(strengths.clip(0))
    return np.asarray(points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-12), np.float32)

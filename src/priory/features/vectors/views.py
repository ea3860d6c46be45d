"""The views that give each row a vector."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from priory.data.schema import Kind, Schema
from priory.data.stored import require, require_finite, stored
from priory.data.table import Table, View
from priory.errors import InputError
from priory.features.vectors.encoders import Reference
from priory.features.vectors.geometry import Space, directions, unit_length
from priory.features.views import DenseView
from priory.kernels.arrays import Ints, Singles

_ROWS = 2_000  # that a column's center and radius are taken from


@dataclass(frozen=True, eq=False)
class Vectors:
    poolings: Singles  # (rows, poolings, dimensions), of unit length; zeros where missing
    name: str  # of the column
    texts: pl.Series | None = None  # that they came from

    @property
    def main(self) -> Singles:
        return self.poolings[:, 0]

    def __getitem__(self, rows: slice | Ints) -> Vectors:
        texts = None if self.texts is None else self.texts[rows]
        return Vectors(self.poolings[rows], self.name, texts)


class VectorView(View[Vectors]):
    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """A row's poolings and dimensions."""

    def width(self, table: Table) -> int:
        return self.shape[0] * self.shape[1]

    def check(self, schema: Schema) -> None:
        super().check(schema)
        require(len(self.columns) == 1, "column of vectors")


@stored("encoded text")
@dataclass(frozen=True, eq=False)
class EncodedText(VectorView):
    columns: Ints
    reference: Reference

    @property
    def shape(self) -> tuple[int, int]:
        return self.reference.probe.shape[0], self.reference.probe.shape[1]

    def read(self, table: Table) -> Vectors:
        column = int(self.columns[0])
        texts = table.texts(column)
        return Vectors(self.reference.encoder(texts.to_list()), table.schema.name(column), texts)

    def check(self, schema: Schema) -> None:
        super().check(schema)
        self.reference.check()
        require(schema.strings[self.columns].all(), "text column")


@stored("vector column")
@dataclass(frozen=True, eq=False)
class VectorColumn(VectorView):
    """Vectors from anywhere, laid on a sphere by the inverse of the stereographic projection.

    Cosines then suit them all. Dividing by the length would lose it, and it may be what counts.
    """

    columns: Ints
    center: Singles
    radius: float

    @classmethod
    def of(cls, table: Table, column: int) -> VectorColumn:
        some = table.vectors(column)[:: table.n_rows // _ROWS + 1].astype(np.float64)
        known = np.isfinite(some)
        center = np.where(known, some, 0).sum(axis=0) / known.sum(axis=0).clip(1)
        distances = np.linalg.norm(np.where(known, some - center, 0), axis=1)
        radius = np.median(distances[distances > 0]) if distances.any() else 1
        return cls(np.array([column]), center.astype(np.float32), float(radius))

    @property
    def shape(self) -> tuple[int, int]:
        return 1, len(self.center) + 1

    def read(self, table: Table) -> Vectors:
        given, name = table.vectors(self.columns[0]), table.schema.name(self.columns[0])
        known, points = np.isfinite(given), np.zeros((len(given), *self.shape), np.float32)
        if not known.any():
            return Vectors(points, name)
        if given.shape[1] != len(self.center):
            raise InputError(
                f"column {name!r} held vectors of {len(self.center):,} numbers in training, but "
                f"of {given.shape[1]:,} here"
            )
        with np.errstate(over="ignore", invalid="ignore"):
            moved = np.where(known, (given - self.center) / self.radius, 0).clip(-1e6, 1e6)
        squares = np.vecdot(moved, moved)
        points[:, 0, :-1], points[:, 0, -1] = 2 * moved, squares - 1
        points *= (known.any(axis=1) / (squares + 1))[:, None, None]
        return Vectors(points, name)

    def check(self, schema: Schema) -> None:
        super().check(schema)
        require(schema.kinds[self.columns[0]] == Kind.VECTOR, "column of vectors")
        require_finite(self.center, (self.center.size,), "center")
        require(self.radius > 1e-44, "radius")


@stored("projected vectors")
@dataclass(frozen=True, eq=False)
class Projection(DenseView):
    """The main pooling on a few principal axes, where rows are compared."""

    is_direction: ClassVar[bool] = True

    source: VectorView
    center: Singles
    axes: Singles  # (dimensions, axes)

    @classmethod
    def of(cls, source: VectorView, space: Space) -> Projection:
        return cls(source, space.center, space.near_axes)

    @property
    def columns(self) -> Ints:  # type: ignore[override]
        return self.source.columns

    @property
    def n_features(self) -> int:
        return int(self.axes.shape[1])

    def read(self, table: Table) -> Singles:
        return unit_length(directions(table.read(self.source).main, self.center) @ self.axes)

    def check(self, schema: Schema) -> None:
        self.source.check(schema)
        require(self.axes.ndim == 2 and self.axes.size, "axes")
        require_finite(self.center, self.source.shape[1:], "center")
        require_finite(self.axes, (len(self.center), self.n_features), "axes")


def text_columns(schema: Schema) -> Ints:
    """Those that names and encoders read. Texts that repeat much are taken for categories."""
    if len(texts := schema.of_kind(Kind.TEXT)):
        return texts
    return np.flatnonzero(schema.strings & (schema.kinds == Kind.CATEGORY) & ~schema.declared)


def vector_views(table: Table, reference: Reference | None) -> list[VectorView]:
    """One for each column of vectors, and with an encoder for each text column."""
    views: list[VectorView] = [VectorColumn.of(table, j) for j in table.schema.of_kind(Kind.VECTOR)]
    if reference is not None:
        views += [EncodedText(np.array([j]), reference) for j in text_columns(table.schema)]
    return views

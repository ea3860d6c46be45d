"""Columns of every kind as one vector a row, for a neural network."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priory.data.schema import Kind, Schema
from priory.data.sparse import Sparse, offsets_of
from priory.data.stored import require, require_within, stored
from priory.data.table import Table, View
from priory.features.binned_table import common_levels
from priory.features.numeric.calendar import Calendar
from priory.features.numeric.scaled import Scaled
from priory.features.numeric.standardized import Standardized
from priory.features.text.tfidf import TextTerms
from priory.features.views import CodeView, Joined
from priory.kernels.arrays import Ints
from priory.symbolic import Graph, Tensor

_MOST_LEVELS = 2_000  # of a column
_MOST_DENSE_INDICATORS = 512  # past this, a sparse product is faster and far smaller
_MOST_SPARSE_COLUMNS = 2**16
_CELLS_A_TERM = 1024  # a term's weights and the optimizer's state for them, about


@stored("network inputs")
@dataclass(frozen=True, eq=False)
class Inputs(View[Any]):
    """Scaled numbers, flags for missing ones, an indicator for each level, and tf-idf of texts.

    Reading gives single precision: a SciPy CSR array where most is zero, else a dense one.
    """

    numbers: Scaled
    flagged: Ints  # the columns of numbers that training saw missing
    levels: CodeView | None
    texts: tuple[TextTerms, ...]

    @classmethod
    def of(cls, table: Table) -> Inputs:
        schema = table.schema
        columns = schema.of_kind(Kind.NUMBER, Kind.DATE)
        if schema.sparse:
            numbers, flagged = Scaled.of(table, _fullest(table, columns)), columns[:0]
        else:
            numbers = Standardized.of(table, columns)
            flagged = numbers.columns[np.isnan(table.matrix(numbers.columns).max(axis=0))]
        parts: list[CodeView] = []
        if len(categories := schema.of_kind(Kind.CATEGORY)):
            parts.append(common_levels(table, categories, _MOST_LEVELS))
        if len(dates := schema.of_kind(Kind.DATE)):
            parts.append(Calendar(dates))
        texts = tuple(
            TextTerms.of(table, column, _CELLS_A_TERM)
            for column in schema.of_kind(Kind.TEXT).tolist()
        )
        return cls(numbers, flagged, Joined(tuple(parts)) if parts else None, texts)

    @cached_property
    def _parts(self) -> list[View[Any]]:
        return [self.numbers, *([self.levels] if self.levels else []), *self.texts]

    @cached_property
    def columns(self) -> Ints:  # type: ignore[override]
        return np.concatenate([part.columns for part in self._parts])

    @cached_property
    def _starts(self) -> Ints:
        """Where each coded column's indicators start, and where the last end."""
        return offsets_of(self.levels.sizes if self.levels else [])

    @property
    def n_features(self) -> int:
        n_terms = sum(text.n_features for text in self.texts)
        return self.numbers.n_features + len(self.flagged) + int(self._starts[-1]) + n_terms

    @property
    def _is_sparse(self) -> bool:
        wide = self._starts[-1] > _MOST_DENSE_INDICATORS
        return bool(wide or self.texts or not isinstance(self.numbers, Standardized))

    def width(self, table: Table) -> int:
        return sum(p.width(table) for p in self._parts) if self._is_sparse else self.n_features

    def read(self, table: Table) -> Any:
        pieces: list[Any] = [table.read(self.numbers).amounts]
        if len(self.flagged):
            pieces.append(np.isnan(table.numbers(self.flagged)))
        if self.levels:
            pieces.append(self._indicators(table.read(self.levels)))
        pieces += [table.read(text).amounts for text in self.texts]
        if not self._is_sparse:
            return np.concatenate(pieces, axis=1, dtype=np.float32)
        from scipy.sparse import csr_array, hstack

        parts = [p.to_scipy() if isinstance(p, Sparse) else csr_array(p) for p in pieces]
        return hstack(parts, format="csr", dtype=np.float32)

    def _indicators(self, codes: Any) -> Any:
        known, places, width = codes >= 0, codes + self._starts[:-1], int(self._starts[-1])
        if self._is_sparse:
            indices = places[known].astype(np.int32)
            return Sparse(offsets_of(known.sum(axis=1)), indices, np.ones(len(indices)), width)
        indicators = np.zeros((len(codes), width + 1), np.uint8)
        np.put_along_axis(indicators, np.where(known, places, width), 1, axis=1)
        return indicators[:, :width]

    def export(self, graph: Graph) -> Tensor:
        pieces = [graph.read(self.numbers).amounts] if self.numbers.n_features else []
        if len(self.flagged):
            pieces.append(graph.numbers(self.flagged).is_missing().choose(1, 0))
        if self.levels:
            owners = np.repeat(np.arange(len(self.levels.sizes)), self.levels.sizes)
            levels = np.arange(len(owners)) - self._starts[owners]
            pieces.append(graph.read(self.levels).take(owners).equals(levels).choose(1, 0))
        return graph.join(pieces)

    def check(self, schema: Schema) -> None:
        for part in self._parts:
            part.check(schema)
        require(self.flagged.ndim == 1, "flags of missing numbers")
        require_within(self.flagged, 0, len(schema), "flags of missing numbers")


def _fullest(table: Table, columns: Ints) -> Ints:
    """Each step of training touches every weight, so a wide table keeps its fullest columns."""
    counts = np.bincount(table.data.indices, minlength=len(table.schema))[columns]
    return np.sort(columns[np.argsort(-counts, kind="stable")[:_MOST_SPARSE_COLUMNS]])

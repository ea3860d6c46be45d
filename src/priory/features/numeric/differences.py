"""Codes for the gap between close columns, such as a start and an end, which bins would lose."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priory.data.schema import Schema
from priory.data.stored import require, require_finite, require_offsets, require_within, stored
from priory.data.table import Table
from priory.features.views import CodeView
from priory.kernels.arrays import Codes, Floats, Ints
from priory.kernels.encode import search_codes
from priory.symbolic import Graph, Tensor

_PROBES = 256  # rows
_CLOSE = 0.05  # the variance of a difference, as a share of that of either column
_MOST_PAIRS = 4
_LARGEST = 1e100


@stored("differences")
@dataclass(frozen=True, eq=False)
class Differences(CodeView):
    """The bin of each pair's second column less its first. Its evidence counts for the second."""

    pairs: Ints  # (pairs, 2)
    offsets: Ints
    edges: Floats

    @cached_property
    def columns(self) -> Ints:  # type: ignore[override]
        return self.pairs[:, 1].copy()

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.offsets) + 1

    def read(self, table: Table) -> Codes:
        values = gaps(table, self.pairs)
        codes, missing = np.empty(values.shape, np.int32), np.full(len(self.pairs), -1, np.int32)
        search_codes(values, self.edges, self.offsets, False, missing, codes)
        return codes

    def export(self, graph: Graph) -> Tensor:
        values = graph.numbers(self.pairs[:, 1]) - graph.numbers(self.pairs[:, 0])
        return values.is_missing().choose(-1, graph.search(values, self.edges, self.offsets))

    def check(self, schema: Schema) -> None:
        require(self.pairs.ndim == 2 and self.pairs.shape[1] == 2, "pairs of columns")
        require_within(self.pairs, 0, len(schema), "pairs of columns")
        require_finite(self.edges, (self.edges.size,), "bin edges")
        require_offsets(self.offsets, len(self.pairs), len(self.edges), "bin edges")


def gaps(table: Table, pairs: Ints) -> Floats:
    first, second = (table.numbers(np.ascontiguousarray(side)) for side in pairs.T)
    with np.errstate(invalid="ignore", over="ignore"):
        return second - first


def close_pairs(values: Floats) -> Ints:
    """(pairs, 2) among these columns, the closest first. No column is the second of two."""
    values = values[:: len(values) // _PROBES + 1]
    known = 1.0 * (np.abs(values) < _LARGEST)
    values = np.where(known, values, 0)
    values = known * (values - values.sum(axis=0) / known.sum(axis=0).clip(1))
    squares = np.square(values).T @ known  # of each column, in the rows that have the other
    least = np.minimum(squares, squares.T)
    shares = (squares + squares.T - 2 * values.T @ values) / np.where(least > 0, least, np.nan)
    is_close = (shares > 1e-14) & (shares < _CLOSE) & (known.T @ known > len(values) / 4)
    pairs = np.argwhere(np.triu(is_close, 1))
    pairs = pairs[np.argsort(shares[tuple(pairs.T)], kind="stable")]
    return pairs[np.sort(np.unique(pairs[:, 1], return_index=True)[1])][:_MOST_PAIRS]

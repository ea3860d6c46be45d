"""Codes for the ranges that numbers fall in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from priory.data.blocks import blocks_of
from priory.data.schema import Schema
from priory.data.sparse import offsets_of
from priory.data.stored import require, require_offsets, require_shape, stored
from priory.data.table import Table
from priory.features.views import CodeView
from priory.kernels.arrays import Codes, Floats, Ints
from priory.kernels.encode import search_codes
from priory.parallel import run_all
from priory.symbolic import Graph, Tensor


@stored("bins")
@dataclass(frozen=True, eq=False)
class Bins(CodeView):
    """A value's code is the number of its column's edges that it reaches. Columns may repeat."""

    columns: Ints
    offsets: Ints  # column j has the edges from offsets[j] to offsets[j + 1]
    edges: Floats
    missing_level: bool = False  # whether a missing cell takes a last code of its own
    typical: Floats | None = None  # a value from each bin, for drawing samples

    @classmethod
    def of(cls, columns: Ints, edges: Sequence[Floats], missing_level: bool = False) -> Bins:
        offsets = offsets_of([len(column) for column in edges])
        return cls(columns, offsets, np.concatenate([np.empty(0), *edges]), missing_level)

    @classmethod
    def quantiles(cls, table: Table, columns: Ints, weight: Floats, n_bins: int) -> Bins:
        """At most `n_bins` bins a column, of about equal weight."""
        weights = None if (weight == 1).all() else weight

        def of_group(span: tuple[int, int]) -> list[tuple[Floats, Floats]]:
            group = table.numbers(columns[slice(*span)]).T
            return [_bins(*weighted_values(column, weights), n_bins) for column in group]

        groups = run_all(of_group, blocks_of(len(columns), table.n_rows, least=1))
        found = [column for group in groups for column in group]
        bins = cls.of(columns, [edges for edges, _ in found])
        typical = np.concatenate([np.empty(0), *(values for _, values in found)])
        return cls(columns, bins.offsets, bins.edges, typical=typical)

    @cached_property
    def sizes(self) -> Ints:
        return np.asarray(np.diff(self.offsets) + 1 + self.missing_level)

    @cached_property
    def _missing(self) -> Codes:
        return np.where(self.missing_level, self.sizes - 1, -1).astype(np.int32)

    def read(self, table: Table) -> Codes:
        values = table.numbers(self.columns)
        codes = np.empty(values.shape, np.int32)
        search_codes(values, self.edges, self.offsets, False, self._missing, codes)
        return codes

    def export(self, graph: Graph) -> Tensor:
        values = graph.numbers(self.columns)
        codes = graph.search(values, self.edges, self.offsets)
        return values.is_missing().choose(self._missing, codes)

    def code_names(self) -> list[list[str]]:
        def of_column(edges: Floats) -> list[str]:
            ends = [repr(edge).removesuffix(".0") for edge in edges.tolist()]
            names = [f"below {ends[0]}", *(f"from {end}" for end in ends)] if ends else ["any"]
            return names + ["missing"] * self.missing_level

        return list(map(of_column, np.split(self.edges, self.offsets[1:-1])))

    def decode(self, codes: Codes, rng: np.random.Generator) -> list[pl.Series]:
        assert self.typical is not None
        values = self.typical[codes + offsets_of(self.sizes)[:-1]]
        return [pl.Series(column, nan_to_null=True) for column in values.T]

    def check(self, schema: Schema) -> None:
        super().check(schema)
        require(self.edges.ndim == 1 and not np.isnan(self.edges).any(), "bin edges")
        require_offsets(self.offsets, len(self.columns), len(self.edges), "bin edges")
        if self.typical is not None:
            require_shape(self.typical, (int(self.sizes.sum()),), "typical values")


def weighted_values(column: Floats, weight: Floats | None = None) -> tuple[Floats, Floats]:
    """A column's distinct values, sorted, and the weight of each."""
    present = ~np.isnan(column)
    if weight is None:
        values = np.sort(column[present])  # np.unique takes twice as long on a short column
        is_border = np.ones(len(values) + 1, bool)
        is_border[1:-1] = values[1:] != values[:-1]
        (borders,) = is_border.nonzero()
        return values[borders[:-1]], (borders[1:] - borders[:-1]).astype(np.float64)
    values, position = np.unique(column[present], return_inverse=True)
    return values, np.bincount(position, weight[present], len(values)).astype(np.float64)


def quantile_cuts(mass: Floats, n_bins: int) -> Ints:
    """The positions, among distinct values of this mass, at which a new bin starts."""
    if len(mass) <= n_bins:
        return np.arange(1, len(mass))
    # A value that fills many bins' worth takes one, and leaves the other bins to the rest.
    heaviest = np.sort(np.partition(mass, -n_bins)[-n_bins:])[::-1]
    rest = mass.sum() - np.cumsum(heaviest) + heaviest
    mass = np.minimum(mass, (rest / np.arange(n_bins, 0, -1)).min())
    middle = np.cumsum(mass) - mass / 2
    # The nudge settles a value that sits exactly on a border, whatever the rounding.
    return np.flatnonzero(np.diff(np.floor(middle * (n_bins / mass.sum()) + 1e-9))) + 1


def edges_at(values: Floats, cuts: Ints) -> Floats:
    """Edges halfway between the sorted values on either side of each cut."""
    below, above = values[cuts - 1], values[cuts]
    with np.errstate(invalid="ignore"):
        halfway = below / 2 + above / 2
    return np.where(halfway > below, halfway, above)


def _bins(values: Floats, mass: Floats, n_bins: int) -> tuple[Floats, Floats]:
    if not len(values):
        return np.empty(0), np.array([np.nan])
    cuts = quantile_cuts(mass, n_bins)
    reached = np.concatenate([[0], np.cumsum(mass)])
    borders = reached[np.concatenate([[0], cuts, [len(values)]])]
    medians = np.searchsorted(reached[1:], (borders[:-1] + borders[1:]) / 2)
    return edges_at(values, cuts), values[medians]

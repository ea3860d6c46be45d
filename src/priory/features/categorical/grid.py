"""The layout of many count tables in one array."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priory.data.limits import MAX_TABLE_CELLS
from priory.data.schema import Schema
from priory.data.sparse import offsets_of
from priory.data.stored import require, require_within, stored
from priory.data.table import Table, View
from priory.features.views import CodeView
from priory.kernels.arrays import Codes, Ints
from priory.kernels.tables import locate, shift
from priory.symbolic import Graph, Tensor


@stored("grid")
@dataclass(frozen=True, eq=False)
class Grid(View[Codes]):
    """One table for each term, over a few code columns. Reading gives (rows, terms) cells.

    `members` is (terms, depth): first the column that the term models, then its parents, then -1
    to fill up. Along each member, place 0 is for code -1 and place c + 1 for code c. The first
    member varies fastest.
    """

    codes: CodeView
    members: Ints

    @classmethod
    def plain(cls, codes: CodeView) -> Grid:
        """One term for each column, without parents."""
        return cls(codes, np.arange(len(codes.columns))[:, None])

    @cached_property
    def columns(self) -> Ints:  # type: ignore[override]
        """The table's column that each term models."""
        return self.codes.columns[self.members[:, 0]]

    @cached_property
    def shapes(self) -> Ints:
        """(terms, depth): the places along each member."""
        return np.where(self.members >= 0, self.codes.sizes[self.members] + 1, 1)

    @cached_property
    def strides(self) -> Ints:
        """(terms, depth): the cells between neighboring places along each member."""
        return np.cumprod(self.shapes, axis=1) // self.shapes

    @cached_property
    def offsets(self) -> Ints:
        """Term `t` has the cells from `offsets[t]` to `offsets[t + 1]`."""
        return offsets_of(self.shapes.prod(axis=1))

    @cached_property
    def n_cells(self) -> int:
        return int(self.shapes.prod(axis=1, dtype=np.float64).sum())

    @cached_property
    def term_of_cell(self) -> Ints:
        return np.repeat(np.arange(len(self.members)), np.diff(self.offsets))

    def places(self, member: int) -> Ints:
        """Each cell's place along that member of its term."""
        term = self.term_of_cell
        within = np.arange(self.n_cells) - self.offsets[term]
        return np.asarray(within // self.strides[term, member] % self.shapes[term, member])

    @cached_property
    def _steps(self) -> tuple[Ints, Ints, Codes]:
        strides = self.strides * (self.members >= 0)
        firsts = (self.offsets[:-1] + strides.sum(axis=1)).astype(np.int32)
        return np.maximum(self.members, 0).T.copy(), strides.T.copy(), firsts

    @cached_property
    def _is_plain(self) -> bool:
        return np.array_equal(self.members, np.arange(len(self.codes.columns))[:, None])

    def read(self, table: Table) -> Codes:
        return self.locate(table.read(self.codes))

    def locate(self, codes: Codes) -> Codes:
        members, strides, firsts = self._steps
        cells = np.empty((len(codes), len(firsts)), np.int32)
        if self._is_plain:
            shift(codes, firsts, cells)
        else:
            locate(codes, members, strides, firsts, cells)
        return cells

    def export(self, graph: Graph) -> Tensor:
        members, strides, firsts = self._steps
        codes: Tensor = graph.read(self.codes)
        steps: list[Tensor] = [
            codes.take(each) * stride for each, stride in zip(members, strides, strict=True)
        ]
        return sum(steps[1:], steps[0] + firsts)

    def width(self, table: Table) -> int:
        return max(len(self.members), len(self.codes.columns))

    def check(self, schema: Schema) -> None:
        self.codes.check(schema)
        deepest = len(self.codes.columns) + 1
        require(self.members.ndim == 2 and 0 < self.members.shape[1] <= deepest, "terms")
        require_within(self.members, -1, len(self.codes.columns), "terms")
        require((self.members[:, 0] >= 0).all() and self.n_cells <= MAX_TABLE_CELLS, "terms")

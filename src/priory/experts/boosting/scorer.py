"""Small tables over a few cuts, each stored as a tree with a value for every class."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.data.schema import Schema
from priory.data.stored import require, require_finite, require_offsets, require_within, stored
from priory.experts.boosting.kernels import (
    BITS,
    BY_SET,
    CHILD,
    COLUMN,
    LOW,
    NODE_BYTES,
    WIDTH,
    add_trees,
    trace_trees,
)
from priory.features.binned_table import ByteCodes
from priory.kernels.arrays import Bytes, Codes, Flags, Floats, Ints, Singles
from priory.likelihoods.base import ByColumn, Scorer, Terms
from priory.parallel import spans
from priory.symbolic import Tensor

_MOST_EDGES = 20
_CELLS_AT_ONCE = 2**16  # their terms stay in cache


@stored("trees")
@dataclass(frozen=True, eq=False)
class Trees(Scorer[Bytes]):
    """Each tree adds the values of the leaf that a row reaches; `kernels.trees` has the layout."""

    view: ByteCodes
    nodes: Bytes  # (nodes, NODE_BYTES)
    offsets: Ints  # tree t has the nodes from offsets[t] to offsets[t + 1]
    values: Singles  # (nodes, classes); those of inner nodes serve explanations

    def evidence(self, cells: Bytes, scores: Floats) -> None:
        columns, leaves = np.ascontiguousarray(cells.T), np.empty(len(cells), np.uint8)
        add_trees(columns, self.nodes, self.offsets, self.values, leaves, scores)

    def export(self, cells: Tensor) -> Tensor:
        """All trees take a step at a time, for as long as the deepest needs. A leaf stays put."""
        graph, child = cells.graph, self.nodes[:, CHILD]
        roots = np.repeat(self.offsets[:-1], np.diff(self.offsets))
        first = np.where(child > 0, roots + child, np.arange(len(child)))
        tests, test_of = self._tests()
        nodes, inner = graph.constant(self.offsets[:-1].astype(np.float64)), self.offsets[:-1]
        while len(inner := inner[child[inner] > 0]):
            codes = graph.pick(cells, graph.look_up(self.nodes[:, COLUMN], nodes))
            beyond = graph.look_up(tests.ravel(), graph.look_up(256 * test_of, nodes) + codes)
            nodes = graph.look_up(first, nodes) + beyond
            inner = np.unique([first[inner], first[inner] + 1])
        return graph.look_up(self.values, nodes).sum()

    def _tests(self) -> tuple[Flags, Ints]:
        """For each distinct test, the codes that go to the second child; and each node's test."""
        rules = self.nodes.copy()
        rules[:, COLUMN], rules[:, CHILD] = 0, rules[:, CHILD] > 0
        rules, test_of = np.unique(rules, axis=0, return_inverse=True)
        low, codes = rules[:, LOW, None], np.arange(256, dtype=np.uint8)
        in_set = np.unpackbits(rules[:, BITS:], axis=1, bitorder="little")[:, codes % 64]
        beyond = np.where(low == BY_SET, in_set == 0, codes - low > rules[:, WIDTH, None])
        return beyond & (rules[:, CHILD, None] > 0), test_of.ravel()

    def terms(self, cells: Bytes, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        nats, width = np.empty(cells.shape), cells.shape[1] + -cells.shape[1] % 8  # whole vectors
        order, trees = np.lexsort((rival, chosen)), (self.nodes, self.offsets, self.values)
        for start, stop in spans(len(cells), max(_CELLS_AT_ONCE // width, 1_024)):
            rows, sums = order[start:stop], np.zeros((stop - start, width))
            work = np.empty(len(rows), np.uint8), np.empty((256, width)), np.empty(256, np.int64)
            trace_trees(cells[rows].T.copy(), *trees, chosen[rows], rival[rows], *work, sums)
            nats[rows] = sums[:, : cells.shape[1]]
        return [ByColumn(self.view.columns, nats)]

    def edges(self) -> list[tuple[int, int]]:
        """The pairs where a cut on one column, right below a cut on the other, matters most."""
        roots = np.repeat(self.offsets[:-1], np.diff(self.offsets))
        first, columns = roots + self.nodes[:, CHILD], self.view.columns[self.nodes[:, COLUMN]]
        inner = np.flatnonzero(first > roots)
        strength = np.zeros(len(roots))
        strength[inner] = (self.values[first[inner]] - self.values[first[inner] + 1]).var(axis=1)
        children = np.concatenate([first[inner], first[inner] + 1])
        pairs = np.sort([np.tile(columns[inner], 2), columns[children]], axis=0).T
        useful = (pairs[:, 0] != pairs[:, 1]) & (strength[children] > 0)
        distinct, which = np.unique(pairs[useful], axis=0, return_inverse=True)
        totals = np.bincount(which.ravel(), strength[children[useful]], len(distinct))
        most = min(_MOST_EDGES, len(self.view.columns) - 1)
        return [(a, b) for a, b in distinct[np.argsort(-totals, kind="stable")[:most]].tolist()]

    def check(self, schema: Schema, n_classes: int) -> None:
        self.view.check(schema)
        require(self.nodes.ndim == 2 and self.nodes.shape[1] == NODE_BYTES, "tree nodes")
        require_offsets(self.offsets, self.offsets.size - 1, len(self.nodes), "trees")
        require_finite(self.values, (len(self.nodes), n_classes), "tree values")
        require_within(self.nodes[:, COLUMN], 0, len(self.view.kept), "tree columns")
        sizes = np.diff(self.offsets)
        require_within(sizes, 2, 257, "tree sizes")
        place = np.arange(len(self.nodes)) - np.repeat(self.offsets[:-1], sizes)
        child = self.nodes[:, CHILD].astype(np.int64)
        within = (place < child) & (child + 1 < np.repeat(sizes, sizes))
        require((within | (child == 0)).all(), "tree branches")

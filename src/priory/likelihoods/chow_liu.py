"""Chains, trees and forests: at most one parent a column, so gaps can be summed out exactly."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np

from priory.data.schema import Schema
from priory.data.sparse import offsets_of
from priory.data.stored import require, require_finite, stored
from priory.features.categorical.grid import Grid
from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.base import Joint, Scorer, Terms, log, margin
from priory.likelihoods.chow_liu_kernels import sum_out
from priory.likelihoods.conditional import Conditional
from priory.likelihoods.lookup import Lookup
from priory.symbolic import IMPOSSIBLE, Tensor, finite


@stored("tree tables")
@dataclass(frozen=True, eq=False)
class TreeTables(Scorer[Codes]):
    """Term j of the grid is column j given its parent."""

    view: Grid
    probabilities: Floats  # (cells, classes)

    @cached_property
    def _present(self) -> Lookup:
        """The terms whose parents are present. `sum_out` supplies the others."""
        grid = self.view
        orphaned = (grid.places(1) == 0) & (grid.members[grid.term_of_cell, 1] >= 0)
        return Lookup(grid, np.where(orphaned[:, None], 0, log(self.probabilities)))

    @cached_property
    def _layout(self) -> tuple[Ints, Ints, Ints, Ints, Ints]:
        parents, places = self.view.members[:, 1].copy(), self.view.shapes[:, 0].copy()
        graph = {child: [parent][: parent >= 0] for child, parent in enumerate(parents.tolist())}
        order = np.array(list(TopologicalSorter(graph).static_order())[::-1], np.int64)
        return order, parents, self.view.offsets, places, offsets_of(places)

    @cached_property
    def _first_with_parent(self) -> Codes:
        """For each term, the first cell in which its parent, if any, is present."""
        grid = self.view
        return (grid.offsets[:-1] + grid.shapes[:, 0] * (grid.members[:, 1] >= 0)).astype(np.int32)

    def _add_gaps(self, cells: Codes, scores: Floats) -> bool:
        if not (cells < self._first_with_parent).any():
            return False
        *_, starts = self._layout
        messages, waiting = np.empty((starts[-1], scores.shape[1])), np.empty(len(starts), bool)
        sum_out(cells, *self._layout, self.probabilities, messages, waiting, scores)
        return True

    def evidence(self, cells: Codes, scores: Floats) -> None:
        self._present.evidence(cells, scores)
        self._add_gaps(cells, scores)

    def export(self, cells: Tensor) -> Tensor:
        """Every row passes messages from the leaves up, since a program cannot skip any."""
        graph, grid, n_classes = cells.graph, self.view, self.probabilities.shape[1]
        order, parents, offsets, places, _ = self._layout
        codes: Tensor = graph.read(grid.codes)
        below: dict[int, list[Tensor]] = {}  # (classes, levels) logs of what lies under a column
        scores = graph.constant(np.zeros(n_classes))
        for j in order[places[order] > 1].tolist():
            table = self.probabilities[offsets[j] : offsets[j + 1]]
            table = table.reshape(-1, places[j], n_classes)  # (parent's places, places, classes)
            has_parent = len(table) > 1
            table, code = table[has_parent:].transpose(1, 2, 0), codes.take([j])
            if j in below:
                levels = np.arange(places[j] - 1)
                allowed = (code < 0).choose(0, code.equals(levels).choose(0, IMPOSSIBLE))
                logs = sum(below[j], allowed.reshape(1, -1))
                scores += (peak := logs.max(1))
                message = ((logs - peak.reshape(-1, 1)).exp() @ table[1:].swapaxes(0, 1)).log()
            else:
                message = graph.look_up(finite(log(table)), code + 1).reshape(n_classes, -1)
            if has_parent:
                below.setdefault(int(parents[j]), []).append(message)
            else:
                scores += message.reshape(-1)
        return scores

    def terms(self, cells: Codes, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        terms = self._present.terms(cells, chosen, rival, n_classes)
        if self._add_gaps(cells, gaps := np.zeros((len(cells), n_classes))):
            terms.append(Joint("neighbors of missing cells", margin(gaps, chosen, rival)))
        return terms

    def edges(self) -> list[tuple[int, int]]:
        return self._present.edges()

    def check(self, schema: Schema, n_classes: int) -> None:
        self.view.check(schema)
        members, n_columns = self.view.members, len(self.view.codes.columns)
        require(members.shape == (n_columns, 2), "tree")
        require((members[:, 0] == np.arange(n_columns)).all() and self._layout, "tree")
        require_finite(self.probabilities, (self.view.n_cells, n_classes), "a tree's tables")
        require((self.probabilities >= 0).all(), "numbers in a tree's tables")


@stored("tree")
@dataclass(frozen=True, eq=False)
class Tree(Conditional):
    def _scorer(self, probabilities: Floats) -> Scorer[Codes]:
        return TreeTables(self.source, probabilities)

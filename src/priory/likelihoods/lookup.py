"""Counting into a grid's tables, and scoring by looking values up in them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.data.labels import Labels
from priory.data.schema import Schema
from priory.data.stored import require_logs, stored
from priory.features.categorical.grid import Grid
from priory.kernels import tables
from priory.kernels.arrays import Codes, Floats
from priory.likelihoods.base import ByColumn, Scorer, Terms
from priory.likelihoods.counts import zeros
from priory.symbolic import Tensor, finite


def count_cells(cells: Codes, n_cells: int, labels: Labels) -> Floats:
    """(cells, classes): the weight of the rows that fall in each cell."""
    counts = zeros(n_cells, labels.n_classes)
    if labels.responsibilities is None:
        tables.count(cells, labels.index, labels.weight, counts)
    else:
        tables.scatter(cells, labels.responsibilities, counts)
    return counts


def grouped(values: Floats, groups: Codes, n_groups: int) -> Floats:
    """(groups, classes): the sum of the rows of `values` in each group."""
    sums = np.zeros((n_groups, values.shape[1]))
    tables.scatter(groups.reshape(-1, 1), np.ascontiguousarray(values), sums)
    return sums


def draw_codes(
    probabilities: Floats, index: Codes, rng: np.random.Generator, given: Codes | None = None
) -> Codes:
    """A code for each row from ([contexts,] codes, classes) probabilities; -1 without codes."""
    if given is None:
        probabilities, given = probabilities[None], np.zeros(len(index), np.int32)
    _, n_codes, n_classes = probabilities.shape
    if n_codes == 0:
        return np.full(len(index), -1, np.int32)
    # Every distribution sums to 1, so one search of their running total serves all rows.
    reached = np.cumsum(probabilities.transpose(0, 2, 1))
    start = (given.astype(np.int64) * n_classes + index) * n_codes
    low, high = np.where(start > 0, reached[start - 1], 0), reached[start + n_codes - 1]
    found = np.searchsorted(reached, rng.uniform(low, high), side="right")
    return np.asarray(np.minimum(found - start, n_codes - 1), np.int32)


@stored("lookup")
@dataclass(frozen=True, eq=False)
class Lookup(Scorer[Codes]):
    """Each term adds the row of `table` that its cell names."""

    view: Grid
    table: Floats  # (cells, classes)

    def evidence(self, cells: Codes, scores: Floats) -> None:
        tables.gather(cells, self.table, scores)

    def export(self, cells: Tensor) -> Tensor:
        return self._exported_terms(cells).sum()

    def _exported_terms(self, cells: Tensor) -> Tensor:
        """(terms, classes)."""
        return cells.graph.look_up(finite(self.table), cells, self.view.offsets)

    def terms(self, cells: Codes, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        nats = np.empty(cells.shape)
        tables.contrast(cells, self.table, chosen, rival, nats)
        return [ByColumn(self.view.columns, nats)]

    def edges(self) -> list[tuple[int, int]]:
        columns = self.view.codes.columns.tolist()
        pairs = {
            (columns[parent], columns[child]): None
            for child, *parents in self.view.members.tolist()
            for parent in parents
            if parent >= 0 and columns[parent] != columns[child]
        }
        return list(pairs)

    def check(self, schema: Schema, n_classes: int) -> None:
        self.view.check(schema)
        require_logs(self.table, (self.view.n_cells, n_classes), "a lookup table")

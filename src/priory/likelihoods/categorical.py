"""One table of level probabilities for each column and class."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from priory.data.labels import Labels
from priory.data.sparse import offsets_of
from priory.data.stored import stored
from priory.features.categorical.grid import Grid
from priory.features.views import CodeView
from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.base import Factor, Node, Step, log, ratio
from priory.likelihoods.counts import Counts
from priory.likelihoods.lookup import Lookup, count_cells, draw_codes, grouped


@stored("categorical")
@dataclass(frozen=True, eq=False)
class Categorical(Factor[Codes, Counts]):
    """P(level | class) = (count + alpha) / (the class's present cells + alpha * levels)."""

    source: CodeView
    alpha: float

    @cached_property
    def view(self) -> Grid:
        return Grid.plain(self.source)

    @property
    def n_keys(self) -> int:
        return int(self.source.sizes.sum())

    @cached_property
    def _column_of_key(self) -> Codes:
        return np.repeat(np.arange(len(self.source.sizes), dtype=np.int32), self.source.sizes)

    @cached_property
    def _cell_of_key(self) -> Ints:
        return np.arange(self.n_keys) + self._column_of_key + 1

    def summarize(self, cells: Codes, labels: Labels) -> Counts:
        counts = count_cells(cells, self.view.n_cells, labels)[self._cell_of_key]
        if labels.responsibilities is not None:
            return Counts(counts)
        rows = counts
        if (labels.weight != 1).any():
            rows = count_cells(cells, self.view.n_cells, labels.as_one_class())[self._cell_of_key]
        return Counts(counts, rows.sum(axis=1).astype(np.int64))

    def probabilities(self, statistics: Counts) -> Floats:
        """(levels, classes). A class that never had the column takes every level as equal."""
        smoothed, column = statistics.dense + self.alpha, self._column_of_key
        totals = grouped(smoothed, column, len(self.source.sizes))[column]
        return ratio(smoothed, totals, 1 / self.source.sizes[column, None])

    def estimate(self, statistics: Counts, class_weights: Floats) -> Lookup:
        return self._lookup(log(self.probabilities(statistics)))

    def _lookup(self, logs: Floats) -> Lookup:
        table = np.zeros((self.view.n_cells, logs.shape[1]))
        table[self._cell_of_key] = logs
        return Lookup(self.view, table)

    def step(self, statistics: Counts, class_weights: Floats) -> Step:
        probabilities = self.probabilities(statistics)
        logs = log(probabilities)
        return Step(self._lookup(logs), probabilities, self.alpha and self.alpha * logs.sum())

    def nodes(self, statistics: Counts, class_weights: Floats) -> list[Node]:
        tables = np.split(self.probabilities(statistics), offsets_of(self.source.sizes)[1:-1])
        columns = zip(self.source.columns.tolist(), self.source.code_names(), tables, strict=True)
        return [Node(column, states, [], table) for column, states, table in columns]

    def sample(
        self, statistics: Counts, class_weights: Floats, index: Codes, rng: np.random.Generator
    ) -> list[pl.Series]:
        tables = np.split(self.probabilities(statistics), offsets_of(self.source.sizes)[1:-1])
        codes = np.column_stack([draw_codes(table, index, rng) for table in tables])
        return self.source.decode(codes, rng)

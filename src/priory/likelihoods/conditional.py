"""Tables of each column given the class and its parents, backing off to fewer parents."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from priory.data.labels import Labels
from priory.data.schema import Schema
from priory.data.stored import require, require_finite, stored
from priory.features.categorical.grid import Grid
from priory.kernels.arrays import Codes, Flags, Floats, Ints
from priory.likelihoods.base import Factor, Node, Scorer, Step, log, ratio
from priory.likelihoods.counts import Counts
from priory.likelihoods.lookup import Lookup, count_cells, draw_codes, grouped

BACK_OFF_ROWS = 4  # for each unit of alpha: the pseudo-rows that a table takes from the smaller one


class _Layer(NamedTuple):
    """The tables with at most some number of parents. Each array has one entry a cell."""

    lower: Codes  # the same cell without the last parent
    context: Codes  # cells that differ only in the modeled column share one
    is_level: Flags  # the modeled column is present
    is_own: Flags  # so are all the parents, and there are as many as this layer allows


@stored("conditional")
@dataclass(frozen=True, eq=False)
class Conditional(Factor[Codes, Counts]):
    """Without parents a table is smoothed as in naive Bayes. Each further parent then gives

    P(x | parents) = (count + s P(x | earlier parents)) / (the context's count + s),

    with s = 4 alpha. From a missing parent on, the table of the earlier parents stands in.
    """

    source: Grid
    alpha: float
    targets: tuple[Floats, ...] | None = None  # each layer's probabilities, fixed during EM

    @property
    def n_keys(self) -> int:
        return self.source.n_cells

    def summarize(self, cells: Codes, labels: Labels) -> Counts:
        return Counts(count_cells(cells, self.n_keys, labels))

    @cached_property
    def _grids(self) -> list[Grid]:
        codes, members = self.source.codes, self.source.members
        return [Grid(codes, members[:, :depth]) for depth in range(1, members.shape[1] + 1)]

    @cached_property
    def _layers(self) -> list[_Layer]:
        layers = []
        for depth, grid in enumerate(self._grids):
            term, first = grid.term_of_cell, grid.places(0)
            within = np.arange(grid.n_cells) - grid.offsets[term]
            lower = self._grids[depth - 1].offsets[term] + within % grid.strides[term, depth]
            present = [grid.places(member) > 0 for member in range(depth + 1)]
            context = np.cumsum(first == 0, dtype=np.int32) - 1
            layers.append(_Layer(lower.astype(np.int32), context, first > 0, np.all(present, 0)))
        return layers

    def _smoothed(self, statistics: Counts) -> Iterator[tuple[Floats, Floats]]:
        """For each layer, the probabilities and the pseudo-counts that went into them."""
        counts = [statistics.dense]
        for layer, below in zip(self._layers[:0:-1], self._layers[-2::-1], strict=True):
            counts.insert(0, grouped(counts[0], layer.lower, len(below.lower)))
        roots = self._grids[0]
        n_levels = np.maximum(roots.shapes[roots.term_of_cell] - 1, 1)
        target = inherited = np.ones_like(counts[0]) / n_levels
        pseudo, strength = np.zeros_like(target), self.alpha * n_levels
        for depth, (layer, count) in enumerate(zip(self._layers, counts, strict=True)):
            if depth:
                inherited, pseudo = inherited[layer.lower], pseudo[layer.lower]
                target = inherited if self.targets is None else self.targets[depth - 1][layer.lower]
                strength = np.array(BACK_OFF_ROWS * self.alpha)
            own, count = layer.is_own[:, None], count * layer.is_level[:, None]
            totals = grouped(count, layer.context, layer.context[-1] + 1)[layer.context]
            smoothed = ratio(count + strength * target, totals + strength, inherited)
            inherited = np.where(own, smoothed, np.where(layer.is_level[:, None], inherited, 1))
            grid = self._grids[depth]
            unchanged = grid.members[grid.term_of_cell, depth, None] < 0
            pseudo = np.where(own, strength * target, pseudo * unchanged)
            yield inherited, pseudo

    def probabilities(self, statistics: Counts) -> Floats:
        """(cells, classes), with 1 where the modeled column is missing."""
        *_, (probabilities, _) = self._smoothed(statistics)
        return probabilities

    def table(self, probabilities: Floats, term: int) -> Floats:
        """One term's part of the probabilities: (last parent, ..., first parent, level, class)."""
        grid = self.source
        shape = grid.shapes[term][grid.members[term] >= 0][::-1]
        table = probabilities[grid.offsets[term] : grid.offsets[term + 1]].reshape(*shape, -1)
        return table[(slice(1, None),) * len(shape)]

    def _scorer(self, probabilities: Floats) -> Scorer[Codes]:
        return Lookup(self.source, log(probabilities))

    def estimate(self, statistics: Counts, class_weights: Floats) -> Scorer[Codes]:
        return self._scorer(self.probabilities(statistics))

    def step(self, statistics: Counts, class_weights: Floats) -> Step:
        *_, (probabilities, pseudo) = self._smoothed(statistics)
        log_prior = pseudo[pseudo > 0] @ log(probabilities[pseudo > 0])
        return Step(self._scorer(probabilities), probabilities, float(log_prior))

    def held(self, labeled: Counts, pooled: Counts, pooled_weight: Floats) -> Self:
        return replace(self, targets=tuple(table for table, _ in self._smoothed(labeled))[:-1])

    def nodes(self, statistics: Counts, class_weights: Floats) -> list[Node] | None:
        probabilities, codes = self.probabilities(statistics), self.source.codes
        columns, states = codes.columns.tolist(), codes.code_names()
        return [
            Node(
                columns[child],
                states[child],
                [columns[parent] for parent in reversed(parents) if parent >= 0],
                self.table(probabilities, term),
            )
            for term, (child, *parents) in enumerate(self.source.members.tolist())
        ]

    def sample(
        self, statistics: Counts, class_weights: Floats, index: Codes, rng: np.random.Generator
    ) -> list[pl.Series]:
        terms = np.arange(len(self.source.members))
        return self.source.codes.decode(
            self._draw(self.probabilities(statistics), terms, index, rng), rng
        )

    def _draw(
        self, probabilities: Floats, terms: Ints, index: Codes, rng: np.random.Generator
    ) -> Codes:
        """Codes from these terms, which model each column once; parents come first."""
        members = self.source.members[terms].tolist()
        parents = {child: [p for p in others if p >= 0] for child, *others in members}
        term_of = {child: term for term, (child, *_) in zip(terms.tolist(), members, strict=True)}
        codes = np.empty((len(index), len(parents)), np.int32)
        for child in TopologicalSorter(parents).static_order():
            table = self.table(probabilities, term_of[child])
            *context_shape, n_levels, n_classes = table.shape
            given = np.ravel_multi_index(
                (0 * index, *codes[:, parents[child][::-1]].T), (1, *context_shape)
            )
            tables = table.reshape(np.prod(context_shape, dtype=int), n_levels, n_classes)
            codes[:, child] = draw_codes(tables, index, rng, given.astype(np.int32))
        return codes

    def check(self, schema: Schema, n_classes: int) -> None:
        super().check(schema, n_classes)
        if self.targets is not None:
            require(len(self.targets) == len(self._grids) - 1, "back-off tables")
            for target, grid in zip(self.targets, self._grids, strict=False):
                require_finite(target, (grid.n_cells, n_classes), "back-off tables")

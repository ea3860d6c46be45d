"""Which columns the tabular experts get: no row numbers, and of a wide table only the best."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from priory.data.folds import FoldPlan
from priory.data.schema import Kind
from priory.data.sparse import Sparse
from priory.experts.base import TrainingData
from priory.experts.strings import repeated_texts
from priory.features.binned_table import MOST_INDICATORS, common_levels
from priory.features.numeric.scaled import Scaled
from priory.features.row_ids import without_row_ids
from priory.information.dependence import class_information
from priory.kernels.arrays import Floats, Ints, Singles

_MOST_COLUMNS, _PICKED_COLUMNS = 200, 160  # a tree's node names its column in one byte
_MOST_PICKS = 5  # each is encoded anew
_MOST_WEIGHTS = 2**22  # columns times classes, in the linear expert
_MOST_ANCHORS = 4  # the best columns, beside which the others are tried
_PAIRED_CLASSES = 32  # anchors times classes, at most
_PAIR_TOLL = 1.0  # nats, for the several tries


def screened_columns(data: TrainingData) -> list[tuple[Ints, FoldPlan]]:
    """Choices of columns, each with the parts that it must be judged on."""
    if (wide := data.shared(wide_table)) is None:
        columns = data.shared(_candidates)
        if not len(columns):
            return []
        texts = data.shared(repeated_texts)[: _MOST_COLUMNS - len(columns)]
        return [(np.union1d(columns, texts), data.plan)]
    # Picking from thousands of columns finds chance patterns, so each part gets its own pick.
    return [
        (wide.best_columns(part, _PICKED_COLUMNS), replace(wide.plan, parts=[part]))
        for part in wide.plan.parts
    ]


def wide_table(data: TrainingData) -> "WideTable | None":
    columns = data.shared(_candidates)
    return WideTable(data, columns) if len(columns) > _MOST_COLUMNS else None


def _candidates(data: TrainingData) -> Ints:
    table, schema = data.sample.table, data.schema
    columns = schema.of_kind(Kind.NUMBER, Kind.CATEGORY, Kind.DATE)
    if data.tags is not None and data.plan.n_groups < 2:  # there is nothing to compare
        return columns[:0]
    return without_row_ids(table, columns)


class WideTable:
    """The labeled rows of a wide table, with the numbers read once."""

    def __init__(self, data: TrainingData, columns: Ints) -> None:
        (table, self.labels), parts = data.labeled, data.plan.parts
        step = -(-len(parts) // _MOST_PICKS)
        merged = [np.concatenate(parts[k : k + step]) for k in range(0, len(parts), step)]
        self.plan = replace(data.plan, parts=merged)
        is_category = table.schema.kinds[columns] == Kind.CATEGORY
        self.view = Scaled.of(table, columns[~is_category])
        amounts = self.view.read(table).amounts
        self.matrix = (amounts.to_scipy() if isinstance(amounts, Sparse) else amounts).astype("f4")
        self.means = np.asarray(self.matrix.mean(axis=0))
        self.variances = np.maximum((self.matrix**2).mean(axis=0) - self.means**2, 0)
        if len(self.means) > (most := _MOST_WEIGHTS // self.labels.n_classes):
            kept, view = np.sort(np.argsort(-self.variances, kind="stable")[:most]), self.view
            self.view = Scaled(view.columns[kept], view.center[kept], view.spread[kept])
            self.matrix, self.means = self.matrix[:, kept], self.means[kept]
            self.variances = self.variances[kept]
        self.categories = columns[is_category]
        if len(self.categories):
            levels = common_levels(table, self.categories, MOST_INDICATORS)
            self.codes, self.n_codes = table.read(levels) + 1, levels.sizes + 1

    def best_columns(self, part: Ints, most: int) -> Ints:
        """The columns that say most about the class, judged without these rows."""
        weight = self.labels.without(part).weight
        columns, nats = self.view.columns, self._information(weight)
        if len(self.categories):
            found = class_information(self.codes, self.n_codes, self.labels.index, weight)
            columns = np.concatenate([columns, self.categories])
            nats = np.concatenate([nats, found.corrected * np.log(2)])
        return np.sort(columns[np.argsort(-nats, kind="stable")[:most]])

    def _information(self, weight: Floats) -> Floats:
        """For each number, about the nats that its class means explain beyond chance.

        Dense numbers are also tried by their distance from the center, which finds a class at both
        ends, and on either side of the best few columns, which finds those that work in pairs.
        """
        nats = self._between_classes(self.matrix, self.variances, weight[None])[0]
        if isinstance(self.matrix, np.ndarray):
            nats = np.maximum(nats, self._between_classes(*self._distances, weight[None])[0])
            n_anchors = min(_MOST_ANCHORS, _PAIRED_CLASSES // self.labels.n_classes)
            if len(anchors := np.argsort(-nats, kind="stable")[:n_anchors]):
                nats = np.maximum(nats, self._beside(anchors, weight))
        return np.asarray(nats / weight.sum())

    def _beside(self, anchors: Ints, weight: Floats) -> Floats:
        """Each column's nats within the two sides of the anchor that suits it best."""
        above = (self.matrix[:, anchors] > self.means[anchors]).T
        sides = np.concatenate([above, ~above]) * weight
        within = self._between_classes(self.matrix, self.variances, sides)
        return np.asarray(np.add(*np.split(within, 2)).max(axis=0) - _PAIR_TOLL)

    @cached_property
    def _distances(self) -> tuple[Singles, Singles]:
        distances = np.abs(self.matrix - self.means)
        return distances, np.maximum(self.variances - distances.mean(axis=0) ** 2, 0)

    def _between_classes(self, matrix: Any, variances: Singles, weights: Floats) -> Floats:
        """(weightings, columns) nats, summed over the rows."""
        index, n_classes, totals = self.labels.index, self.labels.n_classes, weights.sum(axis=1)
        between = np.zeros((len(weights), len(variances)))
        centers = weights.astype(np.float32) @ matrix / totals.clip(1e-30)[:, None]
        for start in range(0, n_classes, 16):
            classes = slice(start, start + 16)
            members = ((self.labels.signs(classes).T > 0) * weights[:, None]).astype(
                np.float32, order="C"
            )
            rows = members.sum(axis=2, keepdims=True, dtype=np.float64)
            sums = (members.reshape(-1, len(index)) @ matrix).reshape(*members.shape[:2], -1)
            between += (np.square(sums - rows * centers[:, None]) / (rows + 1)).sum(axis=1)
        return np.asarray((between / (variances + 1 / len(index)) - (n_classes - 1)) / 2)

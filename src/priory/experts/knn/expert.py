"""The labels of the nearest rows: the expert for classes that lie in many small patches."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from priory.data.labels import Labels
from priory.data.sparse import offsets_of
from priory.experts.base import OutOfFold
from priory.experts.knn.scorer import Neighbors
from priory.experts.tabular import SOME_LABELS, TabularData, TabularExpert
from priory.kernels.arrays import Floats, Ints


@dataclass(frozen=True)
class NearestNeighbors(TabularExpert):
    prior: float = 0.1
    max_rows: int = 20_000  # every prediction visits them all
    max_features: int = 32  # in more dimensions, all rows are about equally far
    relevance_power: float = 0.5  # mild: a feature may tell in one patch and not on average
    relevance_floor: float = 0.1
    softness: float = 1e-3  # the squared distance within which rows count as equal
    floor: float = 0.02  # under each class's share of the votes, which bounds the evidence
    min_gain: float = 0.01  # higher than the others', since it is the slowest to predict

    def suits_table(self, table: TabularData) -> bool:
        return SOME_LABELS <= len(table.labels) <= self.max_rows

    def fit_table(self, table: TabularData, rng: np.random.Generator) -> OutOfFold:
        order = np.argsort(table.labels.index, kind="stable")
        places = np.argsort(order)

        def left_out(scorer: Neighbors, labels: Labels, rows: Ints) -> Floats:
            votes = labels.weight[order].astype(np.float32)
            return replace(scorer, votes=votes).left_out(places[rows])

        evidence = [
            replace(table.plan, parts=[part]).leave_one_out(
                table.labels, partial(left_out, self._scorer(table, fit, order))
            )
            for fit, part in enumerate(table.plan.parts)
        ]
        return OutOfFold(
            np.concatenate(evidence, dtype=np.float32)[:, None],
            self.prior,
            lambda weight, _: [replace(self._scorer(table, -1, order), weight=float(weight[0]))],
            min_gain=self.min_gain,
        )

    def _scorer(self, table: TabularData, fit: int, order: Ints) -> Neighbors:
        scale = table.scale(fit, self.relevance_power, self.relevance_floor)
        chosen = table.strongest(scale, self.max_features)
        return Neighbors(
            table.view,
            chosen,
            scale[chosen].astype(np.float32),
            table.features.take(chosen, axis=1)[order],
            offsets_of(table.labels.class_rows()),
            table.labels.weight[order].astype(np.float32),
            softness=self.softness,
            floor=self.floor,
            weight=1.0,
        )

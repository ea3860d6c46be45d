"""The labels of the nearest rows: the expert for classes that lie in many small patches."""

from dataclasses import dataclass, replace

import numpy as np

from priory.data.sparse import offsets_of
from priory.experts.base import OutOfFold
from priory.experts.knn.scorer import Neighbors
from priory.experts.microaggregation import GROUP_SIZE, close_groups, group_means
from priory.experts.tabular import SOME_LABELS, TabularData, TabularExpert
from priory.kernels.arrays import Floats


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
        if table.has_tags or not SOME_LABELS <= len(table.labels) <= self.max_rows:
            return False
        # Each fit needs some class with enough rows for a mean.
        index = table.labels.index
        return all(np.bincount(index, weight > 0).max() >= GROUP_SIZE for weight in table.weights)

    def fit_table(self, table: TabularData, rng: np.random.Generator) -> OutOfFold:
        scorers = [self._scorer(table, fit) for fit in range(len(table.plan.parts))]

        def finish(weight: Floats, _: object) -> list[Neighbors]:
            return [replace(self._scorer(table, -1), weight=float(weight[0]))]

        return OutOfFold(table.evidence_of(scorers), self.prior, finish, min_gain=self.min_gain)

    def _scorer(self, table: TabularData, fit: int) -> Neighbors:
        """Its points are means of close rows of one class. A class of fewer rows has none."""
        scale = table.scale(fit, self.relevance_power, self.relevance_floor)
        chosen = table.strongest(scale, self.max_features)
        features, weight = table.features.take(chosen, axis=1), table.weights[fit]
        known, scale = np.flatnonzero(weight), scale[chosen]
        index, points, votes = table.labels.index[known], [], []
        ends = np.cumsum(np.bincount(index, minlength=table.labels.n_classes))
        for rows in np.split(known[np.argsort(index, kind="stable")], ends[:-1]):
            rows = rows if len(rows) >= GROUP_SIZE else rows[:0]
            groups = close_groups(features[rows] * scale) if len(rows) else rows
            points.append(group_means(features[rows], groups))
            votes.append(np.bincount(groups, weight[rows]))
        return Neighbors(
            table.view,
            chosen,
            scale.astype(np.float32),
            np.concatenate(points, dtype=np.float32),
            offsets_of(list(map(len, votes))),
            np.concatenate(votes, dtype=np.float32),
            softness=self.softness,
            floor=self.floor,
            weight=1.0,
        )

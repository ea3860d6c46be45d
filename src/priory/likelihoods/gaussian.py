"""One normal distribution for each column and class."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priory.data.labels import Labels
from priory.data.schema import Schema
from priory.data.sparse import Sparse
from priory.data.stored import require, require_finite, stored
from priory.errors import InputError
from priory.features.numeric.values import (
    Matrix,
    Measurements,
    bounded,
    entries,
    like,
    refuse_cells,
)
from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.base import ByCell, ByColumn, Factor, Joint, Scorer, Step, Terms, ratio
from priory.likelihoods.gaussian_kernels import (
    contrast_normals,
    gaussian_evidence,
    sparse_gaussian_evidence,
)
from priory.likelihoods.linear import row_sums
from priory.likelihoods.moments import Moments
from priory.symbolic import Tensor

_LEAST_VARIANCE = 1e-18  # as a share of the column's own; it matters only at alpha=0
_TILE_ROWS = 120  # not a power of two, whose multiples would compete for the same cache lines


def _usable(values: Matrix, columns: Ints) -> Matrix:
    """For the rare block whose sums overflowed: refuse infinity and rein in what is merely huge."""
    cells = entries(values)
    refuse_cells(values, np.isinf(cells), columns, "a Gaussian needs finite numbers")
    return like(values, bounded(cells.astype(np.float64)))


@stored("normals")
@dataclass(frozen=True, eq=False)
class Normals(Scorer[Matrix]):
    """A present cell adds `peak - ((x - mean) * scale)**2`. Each array is (columns, classes)."""

    view: Measurements
    mean: Floats
    scale: Floats  # 1 / sqrt(2 variance), or 0 for a column that gives no evidence

    @cached_property
    def peak(self) -> Floats:
        return np.log(np.where(self.scale > 0, self.scale / np.sqrt(np.pi), 1))

    @cached_property
    def _of_zeros(self) -> Floats:
        return np.asarray((self.peak - (self.mean * self.scale) ** 2).sum(axis=0))

    def evidence(self, cells: Matrix, scores: Floats) -> None:
        if isinstance(cells, Sparse):
            values = entries(_usable(cells, self.view.columns))
            scores += self._of_zeros
            parameters = self.mean, self.scale, self.peak
            sparse_gaussian_evidence(cells.starts, cells.indices, values, *parameters, scores)
            return
        tile = np.empty((cells.shape[1] + 1, min(len(cells), _TILE_ROWS)))
        if not gaussian_evidence(cells, self.mean, self.scale, self.peak, tile, scores):
            _usable(cells, self.view.columns)

    def export(self, cells: Tensor) -> Tensor:
        values = cells.reshape(-1, 1)
        distances = ((values - self.mean) * self.scale).square()
        return values.is_missing().choose(0, distances * -1 + self.peak).sum()

    def terms(self, cells: Matrix, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        if not isinstance(cells, Sparse):
            mean, scale, peak = (each.T.copy() for each in (self.mean, self.scale, self.peak))
            values, nats = cells.astype(np.float64, copy=False), np.empty(cells.shape)
            contrast_normals(values, mean, scale, peak, chosen, rival, nats)
            return [ByColumn(self.view.columns, nats)]

        def contrast(x: Floats | float, rows: Ints, columns: Ints) -> Floats:
            ours, theirs = (
                self.peak.T[at] - ((x - self.mean.T[at]) * self.scale.T[at]) ** 2
                for at in ((chosen[rows], columns), (rival[rows], columns))
            )
            nats = ours - theirs
            return np.where(np.isnan(nats), 0, nats)

        with np.errstate(over="ignore", invalid="ignore"):
            rows, columns = cells.rows(), cells.indices.astype(np.int64)
            replaced = row_sums(cells.with_values(contrast(0.0, rows, columns)))
            return [
                ByCell(rows, self.view.columns[columns], contrast(cells.values, rows, columns)),
                Joint("zero cells", self._of_zeros[chosen] - self._of_zeros[rival] - replaced),
            ]

    def check(self, schema: Schema, n_classes: int) -> None:
        self.view.check(schema)
        for each in (self.mean, self.scale):
            require_finite(each, (len(self.view.columns), n_classes), "Gaussian parameters")
        require((self.scale >= 0).all(), "Gaussian parameters")


@stored("gaussian")
@dataclass(frozen=True, eq=False)
class Gaussian(Factor[Matrix, Moments]):
    """Each class's variance is shrunk by `alpha` pseudo-rows toward the column's own."""

    source: Measurements
    alpha: float
    target: Moments | None = None  # the columns' own moments, fixed during EM

    reads_once = True

    @property
    def n_keys(self) -> int:
        return len(self.source.columns)

    def summarize(self, cells: Matrix, labels: Labels) -> Moments:
        with np.errstate(over="ignore", invalid="ignore"):
            moments = _moments(cells, labels)
            if (moments.squares + moments.mean**2 < 1e280).all():
                return moments
            moments = _moments(_usable(cells, self.source.columns), labels)
            if not (moments.squares + moments.weight * moments.mean**2 < 1e300).all():
                raise InputError("the values are too large for weights this large; scale either")
        return moments

    def _parameters(self, statistics: Moments) -> tuple[Floats, Floats, Floats]:
        """Each class's mean and variance, and each column's own variance: 0 if it is constant."""
        own = self.target or statistics.pooled()
        spread = ratio(own.squares, own.weight, 0)
        spread *= spread > np.maximum((2e-16 * own.mean) ** 2, 1e-280)
        variance = ratio(
            statistics.squares + self.alpha * spread, statistics.weight + self.alpha, spread
        )
        mean = np.where(statistics.weight > 0, statistics.mean, own.mean)
        return mean, np.maximum(variance, _LEAST_VARIANCE * spread) * (spread > 0), spread

    def estimate(self, statistics: Moments, class_weights: Floats) -> Normals:
        mean, variance, _ = self._parameters(statistics)
        return Normals(self.source, mean, ratio(1, np.sqrt(2 * variance), 0))

    def step(self, statistics: Moments, class_weights: Floats) -> Step:
        mean, variance, spread = self._parameters(statistics)
        relative = ratio(variance, spread, 1)
        standardized = ratio(mean - (self.target or statistics.pooled()).mean, np.sqrt(spread), 0)
        return Step(
            self.estimate(statistics, class_weights),
            np.stack([standardized, np.sqrt(relative)]),
            -self.alpha / 2 * (np.log(relative) + 1 / relative).sum(),
        )

    def held(self, labeled: Moments, pooled: Moments, pooled_weight: Floats) -> Gaussian:
        return replace(self, target=pooled)

    def sample(
        self, statistics: Moments, class_weights: Floats, index: Codes, rng: np.random.Generator
    ) -> Floats:
        mean, variance, _ = self._parameters(statistics)
        drawn = rng.normal(mean.T[index], np.sqrt(variance).T[index])
        return np.where(statistics.weight.any(axis=1), drawn, np.nan)

    def check(self, schema: Schema, n_classes: int) -> None:
        super().check(schema, n_classes)
        if self.target is not None:
            self.target.check(self.n_keys, 1)


def _moments(cells: Matrix, labels: Labels) -> Moments:
    if labels.responsibilities is None:
        return Moments.of(cells, labels.index, labels.weight, labels.n_classes)
    # Rows of no share are skipped, which spares most of the work once EM is sure.
    each = [
        Moments.of(cells, (share > 0).astype(np.int32) - 1, share, 1)
        for share in np.ascontiguousarray(labels.responsibilities.T)
    ]
    return Moments(
        *map(np.hstack, zip(*((m.weight, m.mean, m.squares) for m in each), strict=True))
    )

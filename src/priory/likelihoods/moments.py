"""Weight, mean and squared deviations: centered, so that timestamps keep their precision."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.data.sparse import Sparse
from priory.data.stored import require, require_finite, stored
from priory.features.numeric.values import Matrix
from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.base import NeverLearned, Statistics, ratio
from priory.likelihoods.counts import ROUNDING, less, placed, zeros
from priory.likelihoods.gaussian_kernels import sum_around

_PILOT_ROWS = 64
_DIGITS_TO_SPARE = 1e3


@stored("moments")
@dataclass(frozen=True, eq=False)
class Moments(Statistics):
    """Each array is (columns, classes). Where the weight is zero, so are the others."""

    weight: Floats
    mean: Floats
    squares: Floats

    @classmethod
    def of(cls, values: Matrix, index: Codes, weight: Floats, n_classes: int) -> Moments:
        if isinstance(values, Sparse):
            return _of_sparse(values, index, weight, n_classes)
        center = zeros(n_classes, values.shape[1])
        if len(index) > 4 * (n_pilots := _PILOT_ROWS * n_classes):
            pilot = values[:n_pilots], index[:n_pilots], weight[:n_pilots]
            center = _around(center, *pilot).mean.T.copy()
        moments = _around(center, values, index, weight)
        # One pass will do unless the center was so far from the mean that digits were lost.
        lost = moments.weight * (moments.mean - center.T) ** 2 > _DIGITS_TO_SPARE * moments.squares
        return _around(moments.mean.T.copy(), values, index, weight) if lost.any() else moments

    def __add__(self, other: Moments) -> Moments:
        """Chan, Golub and LeVeque's update."""
        weight = self.weight + other.weight
        share, gap = ratio(other.weight, weight, 0), other.mean - self.mean
        squares = self.squares + other.squares + self.weight * share * gap**2
        return Moments(weight, self.mean + share * gap, squares)

    def __sub__(self, other: Moments) -> Moments:
        weight = less(self.weight, other.weight)
        mean = (self.mean + ratio(other.weight, weight, 0) * (self.mean - other.mean)) * (
            weight > 0
        )
        between = weight * ratio(other.weight, self.weight, 0) * (mean - other.mean) ** 2
        squares = self.squares - other.squares - between
        # Means are rounded at their own size, which may be far above the spread.
        blur = np.abs(self.mean) * np.sqrt(self.weight * self.squares)
        noise = ROUNDING * self.squares + 1e-14 * blur
        moved = self.weight * (self.mean - other.mean) ** 2 > noise + 1e-28 * self.mean**2
        if (squares < -noise).any() or (moved & (weight == 0)).any():
            raise NeverLearned
        rest = Moments(weight, mean, np.where((squares > noise) & (weight > 0), squares, 0))
        # A column that is constant again must be exactly so, or rounding would pass for evidence.
        before, after = self.pooled(), rest.pooled()
        constant = after.squares <= ROUNDING * before.squares
        constant &= ~rest.squares.any(axis=1, keepdims=True)
        return Moments(weight, np.where(constant & (weight > 0), after.mean, mean), rest.squares)

    def pooled(self) -> Moments:
        """All classes as one."""
        weight = self.weight.sum(axis=1, keepdims=True)
        anchor = np.take_along_axis(self.mean, self.weight.argmax(axis=1, keepdims=True), axis=1)
        gaps = self.mean - anchor
        shift = ratio((self.weight * gaps).sum(axis=1, keepdims=True), weight, 0)
        squares = (self.squares + self.weight * (gaps - shift) ** 2).sum(axis=1, keepdims=True)
        return Moments(weight, anchor + shift, squares)

    def moved(self, keys: Ints | None, classes: Ints) -> Moments:
        return Moments(
            *(placed(each, classes, 1) for each in (self.weight, self.mean, self.squares))
        )

    def check(self, n_keys: int, n_classes: int) -> None:
        for each in (self.weight, self.mean, self.squares):
            require_finite(each, (n_keys, n_classes), "moments")
        require((self.weight >= 0).all() and (self.squares >= 0).all(), "moments")


def _around(center: Floats, values: NDArray[Any], index: Codes, weight: Floats) -> Moments:
    present, first, second = np.zeros((3, *center.shape))
    sum_around(values, index, weight, center, present, first, second)
    shift = ratio(first, present, 0)
    parts = present, (center + shift) * (present > 0), np.maximum(second - first * shift, 0)
    return Moments(*(np.ascontiguousarray(part.T) for part in parts))


def _of_sparse(values: Sparse, index: Codes, weight: Floats, n_classes: int) -> Moments:
    """The stored cells, as one column whose classes are (column, class) pairs, plus the zeros."""
    rows, shape = values.rows(), zeros(values.n_columns, n_classes).shape
    pairs = np.where(index[rows] >= 0, values.indices * n_classes + index[rows], -1).astype(
        np.int32
    )
    cells = Moments.of(values.values[:, None], pairs, weight[rows], shape[0] * n_classes)
    filled = np.bincount(pairs + 1, weight[rows], shape[0] * n_classes + 1)[1:].reshape(shape)
    in_class = np.bincount(index + 1, weight, n_classes + 1)[1:]
    empty = np.where(filled < in_class * (1 - ROUNDING), in_class - filled, 0)
    parts = (part.reshape(shape) for part in (cells.weight, cells.mean, cells.squares))
    return Moments(*parts) + Moments(empty, np.zeros(shape), np.zeros(shape))

"""How much coded columns tell about the class, and about each other given the class."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from priory.errors import InputError
from priory.information import pair_counts as pairs
from priory.kernels.arrays import Codes, Floats, Ints
from priory.parallel import run_all, spans

_ROUNDING = 1e-12  # bits; less than this is what rounding leaves of exact independence
_CELLS_A_TASK = 1_000_000
_CELLS_A_TABLE = 1 << 19
_CELLS_A_SORTED_ROW = 20  # sorting one row takes about as long as summing this many cells


@dataclass(frozen=True)
class Dependence:
    """Mutual information, with what it takes to judge it. The arrays have one shape.

    `weight` is that of the rows on which both variables are present. `freedom` counts the
    parameters that the dependence adds, over the levels that occur in each class.
    """

    bits: Floats
    freedom: Floats
    weight: Floats

    @property
    def corrected(self) -> Floats:
        """The bits less those that independent variables show on average; may be negative."""
        return self.bits - _per_weight(self.freedom / (2 * math.log(2)), self.weight)


def class_information(
    codes: Codes, n_levels: ArrayLike, classes: Codes, weights: Floats
) -> Dependence:
    """I(column; class) for each column.

    `codes` is (rows, columns) with -1 for a missing cell. Rows of class -1 or weight 0 are skipped.
    """
    rows = _Rows(codes, n_levels, classes, weights)
    width = codes.shape[1] + 1
    sums = np.zeros((3, 1, width))
    rows.relate((0, 1, 1, width), [slice(None)], sums)
    return _dependence(sums[:, 0, 1:])


def pair_information(
    codes: Codes, n_levels: ArrayLike, classes: Codes, weights: Floats
) -> Dependence:
    """I(column i; column j | class) as symmetric matrices with a zero diagonal.

    Takes what `class_information` takes. Each pair uses the rows on which both are present.
    """
    rows = _Rows(codes, n_levels, classes, weights)
    width = codes.shape[1] + 1
    sums = np.zeros((3, width, width))

    def relate(span: tuple[int, int]) -> None:
        for left in range(span[0] + 1, span[1] + 1, pairs.ABREAST):
            tile = left, min(left + pairs.ABREAST, width - 1), left + 1, width
            rows.relate(tile, rows.by_class, sums)

    step = pairs.ABREAST * max(1, _CELLS_A_TASK // max(1, rows.slots.size))
    run_all(relate, spans(width - 2, step))
    return _dependence((sums + sums.transpose(0, 2, 1))[:, 1:, 1:])


class _Rows:
    """The rows that count, sorted by class, as slots; the class is column 0."""

    def __init__(self, codes: Codes, n_levels: ArrayLike, classes: Codes, weights: Floats) -> None:
        n_levels = np.asarray(n_levels, np.int64)
        classes = np.require(classes, np.int32, ["C", "W"])
        if codes.shape != (len(classes), len(n_levels)) or len(weights) != len(classes):
            raise InputError("codes need a class and a weight for each row, levels for each column")
        rows = np.flatnonzero((classes >= 0) & (weights > 0))
        kept = classes[rows]
        sizes = np.bincount(kept)
        ends = np.cumsum(sizes)
        self.by_class = [slice(e - n, e) for e, n in zip(ends, sizes, strict=True) if n]
        self.starts = np.append(0, np.cumsum(np.append(len(sizes), n_levels) + 1))
        if (n_levels < 0).any() or self.starts[-1] >= 2**31:
            raise InputError("level counts must be at least 0 and add up to less than 2**31")
        # NumPy sorts 16-bit keys by radix, in linear time.
        rows = rows[np.argsort(kept.astype(np.min_scalar_type(len(sizes))), kind="stable")]
        self.weights = np.asarray(weights[rows], np.float64)
        self.slots = np.empty((len(rows), len(n_levels) + 1), np.int32)
        pairs.to_slots(
            np.require(codes, np.int32, ["C", "W"]), classes, rows, self.starts, self.slots
        )

    def relate(self, tile: pairs.Tile, groups: list[slice], sums: Floats) -> None:
        """Fill the tile's part of `sums`, conditioning on the groups of rows."""
        left, left_end, right, right_end = tile
        height = self.starts[left_end] - self.starts[left]
        length = self.starts[right_end] - self.starts[right]
        n_pairs = (left_end - left) * (right_end - right)
        sorting_cost = n_pairs * _CELLS_A_SORTED_ROW * (len(self.weights) + 1000)
        if height * length <= min(_CELLS_A_TABLE, sorting_cost // max(1, len(groups))):
            table, margin = np.empty((height, length)), np.zeros(length)
            for group in groups:
                table.fill(0.0)
                pairs.count_tile(self.slots[group], self.weights[group], self.starts, tile, table)
                pairs.sum_tile(table, self.starts, tile, margin, sums)
        elif right_end - right > 1:
            middle = (right + right_end) // 2
            self.relate((left, left_end, right, middle), groups, sums)
            self.relate((left, left_end, middle, right_end), groups, sums)
        elif left_end - left > 1:
            for column in range(left, min(left_end, right)):
                self.relate((column, column + 1, right, right_end), groups, sums)
        elif n_pairs and left < right:
            sums[:, left, right] = self._by_sorting(left, right, len(groups) > 1)

    def _by_sorting(self, left: int, right: int, given_class: bool) -> tuple[float, float, float]:
        """The sums of one pair whose table would be huge or all but empty."""
        a, b = self.slots[:, left], self.slots[:, right]
        present = (a != self.starts[left]) & (b != self.starts[right])
        weights = self.weights[present]
        group = self.slots[present, 0].astype(np.int64) * given_class

        def refine(cells: Ints, slots: Codes) -> tuple[Ints, Ints, float]:
            """Split cells by slot: each row's new cell, each new cell's old one, sum n log n."""
            keys, index = np.unique(cells << 31 | slots[present], return_inverse=True)
            counts = np.bincount(index, weights)
            return index, keys >> 31, float((counts * np.log2(counts)).sum())

        with_a, group_of_a, terms_a = refine(group, a)
        _, group_of_b, terms_b = refine(group, b)
        terms = refine(with_a, b)[2] + refine(group, np.zeros_like(a))[2] - terms_a - terms_b
        free_a, free_b = (np.maximum(np.bincount(g) - 1, 0) for g in (group_of_a, group_of_b))
        return terms, float(free_a @ free_b), float(weights.sum())


def _dependence(sums: Floats) -> Dependence:
    weighted_bits, freedom, weight = sums
    bits = _per_weight(weighted_bits, weight)
    bits[bits < _ROUNDING] = 0.0
    return Dependence(bits, freedom, weight)


def _per_weight(total: Floats, weight: Floats) -> Floats:
    return total / np.where(weight > 0, weight, 1.0)

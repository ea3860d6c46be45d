"""Weighted counts by key and class: the statistics of every factor but the Gaussian."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from priory.data.limits import MAX_TABLE_CELLS
from priory.data.sparse import Sparse
from priory.data.stored import require, require_finite, require_shape, stored
from priory.errors import LimitError
from priory.kernels.arrays import Flags, Floats, Ints
from priory.likelihoods.base import NeverLearned, Statistics

ROUNDING = 1e-11  # what is left of a sum, relative to it, that counts as nothing


@stored("counts")
@dataclass(frozen=True, eq=False)
class Counts(Statistics):
    totals: Floats | Sparse  # (keys, classes)
    rows: Ints | None = None  # how many rows had each key; exact, so that a key can vanish again
    missing: Floats | None = None  # (keys, classes): the weight of rows that lacked the cell

    @property
    def dense(self) -> Floats:
        totals = self.totals
        if isinstance(totals, Sparse):
            return cast(Floats, totals.to_scipy().toarray(out=zeros(*totals.shape)))
        return totals

    def __add__(self, other: Counts) -> Counts:
        totals: Floats | Sparse
        if isinstance(self.totals, Sparse) and isinstance(other.totals, Sparse):
            totals = Sparse.from_scipy(self.totals.to_scipy() + other.totals.to_scipy())
        else:
            totals = self.dense + other.dense
        rows = None if self.rows is None or other.rows is None else self.rows + other.rows
        blanks = [counts.missing for counts in (self, other) if counts.missing is not None]
        return Counts(totals, rows, sum(blanks[1:], blanks[0]) if blanks else None)

    def __sub__(self, other: Counts) -> Counts:
        totals: Floats | Sparse
        if isinstance(self.totals, Sparse):
            totals = _sparse_less(self.totals, other.totals)
        else:
            totals = less(self.totals, other.dense)
        rows = None if self.rows is None or other.rows is None else less(self.rows, other.rows)
        missing = self.missing
        if other.missing is not None:
            missing = less(0 * other.missing if missing is None else missing, other.missing)
        return Counts(totals, rows, missing)

    def moved(self, keys: Ints | None, classes: Ints) -> Counts:
        totals: Floats | Sparse
        if isinstance(self.totals, Sparse):
            totals = _sparse_moved(self.totals, keys, classes)
        else:
            totals = placed(placed(self.totals, keys), classes, axis=1)
        return Counts(
            totals,
            None if self.rows is None else placed(self.rows, keys),
            None if self.missing is None else placed(placed(self.missing, keys), classes, axis=1),
        )

    def seen(self) -> Flags | None:
        return None if self.rows is None else self.rows > 0

    def check(self, n_keys: int, n_classes: int) -> None:
        for table in (self.totals, self.missing):
            if isinstance(table, Sparse):
                table.check((n_keys, n_classes))
                require((table.values >= 0).all(), "counts")
            elif table is not None:
                require_finite(table, (n_keys, n_classes), "counts")
                require((table >= 0).all(), "counts")
        if self.rows is not None:
            require_shape(self.rows, (n_keys,), "row counts")


def zeros(n_keys: int, n_classes: int) -> Floats:
    """An empty dense table, or a refusal where it would not fit."""
    if n_keys * n_classes > MAX_TABLE_CELLS:
        raise LimitError(
            f"the model would need {n_keys:,} counts for each of {n_classes:,} classes, and the "
            f"limit is {MAX_TABLE_CELLS:,} in all; ignore the columns with the most levels"
        )
    return np.zeros((n_keys, n_classes))


def less(whole: NDArray[Any], part: NDArray[Any]) -> NDArray[Any]:
    """`whole - part`, exactly zero where only rounding is left, and never negative."""
    rest = whole - part
    rest[np.abs(rest) <= ROUNDING * whole] = 0
    if (rest < 0).any():
        raise NeverLearned
    return rest  # type: ignore[no-any-return]


def placed(array: NDArray[Any], sources: Ints | None, axis: int = 0) -> NDArray[Any]:
    """The array's slices in a new order along an axis, with zeros where the source is -1."""
    if sources is None or np.array_equal(sources, np.arange(array.shape[axis])):
        return array
    padding = [(0, int(each == axis)) for each in range(array.ndim)]
    return np.pad(array, padding).take(sources, axis=axis)


def _sparse_less(whole: Sparse, part: Floats | Sparse) -> Sparse:
    from scipy.sparse import csr_array

    ours = whole.to_scipy()
    rest = ours - (part.to_scipy() if isinstance(part, Sparse) else csr_array(part))
    rest = rest.multiply(abs(rest) > ROUNDING * ours).tocsr()
    rest.eliminate_zeros()
    if (rest.data < 0).any():
        raise NeverLearned
    return Sparse.from_scipy(rest)


def _sparse_moved(table: Sparse, keys: Ints | None, classes: Ints) -> Sparse:
    if keys is not None:
        padded = np.append(table.starts, table.starts[-1])
        table = Sparse(padded, table.indices, table.values, table.n_columns)[keys % len(padded[1:])]
    if np.array_equal(classes, np.arange(table.n_columns)):
        return table
    wider = Sparse(table.starts, table.indices, table.values, table.n_columns + 1).to_scipy()
    return Sparse.from_scipy(wider[:, classes % wider.shape[1]].sorted_indices())

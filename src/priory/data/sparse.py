"""Compressed sparse rows that slice without copying and cost no SciPy import."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from priory.data.stored import require, require_offsets, require_shape, require_within, stored
from priory.kernels.arrays import Codes, Floats, Ints
from priory.kernels.jit import kernel


@stored("sparse")
@dataclass(frozen=True, eq=False)
class Sparse:
    """Row `i` has `values[starts[i]:starts[i + 1]]` at the same run of `indices`."""

    starts: Ints
    indices: Codes
    values: Floats
    n_columns: int

    @classmethod
    def from_scipy(cls, matrix: Any) -> Sparse:
        """From a valid CSR matrix, sharing what arrays already have the kernels' types."""
        stop = matrix.indptr[-1]
        return cls(
            np.require(matrix.indptr, np.int64, ["C", "W", "A"]),
            np.require(matrix.indices[:stop], np.int32, ["C", "W", "A"]),
            np.require(matrix.data[:stop], np.float64, ["C", "W", "A"]),
            int(matrix.shape[1]),
        )

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        starts = self.starts.astype(np.int32) if self.starts[-1] < 2**31 else self.starts
        return csr_array((self.values, self.indices, starts), shape=self.shape)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.n_columns

    def rows(self) -> Ints:
        """The row of each stored value."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def with_values(self, values: Floats) -> Sparse:
        return Sparse(self.starts, self.indices, values, self.n_columns)

    def __getitem__(self, rows: slice | Ints) -> Sparse:
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            entries = slice(self.starts[start], self.starts[stop])
            starts = self.starts[start : stop + 1] - self.starts[start]
            return Sparse(starts, self.indices[entries], self.values[entries], self.n_columns)
        firsts = self.starts[rows]
        starts = offsets_of(self.starts[rows + 1] - firsts)
        indices, values = (_runs(each, firsts, starts) for each in (self.indices, self.values))
        return Sparse(starts, indices, values, self.n_columns)

    def check(self, shape: tuple[int, int]) -> None:
        require(self.n_columns == shape[1], "shape of a sparse table")
        require_shape(self.indices, (self.values.size,), "sparse indices")
        require_shape(self.values, self.indices.shape, "sparse values")
        require_offsets(self.starts, shape[0], len(self.values), "sparse rows")
        require_within(self.indices, 0, self.n_columns, "sparse indices")
        require(np.isfinite(self.values).all(), "numbers in a sparse table")


def offsets_of(lengths: Any) -> Ints:
    """Where each of these runs starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def _runs(source: Any, firsts: Ints, starts: Ints) -> Any:
    out = np.empty(starts[-1], source.dtype)
    _copy_runs(source, firsts, starts, out)
    return out


@kernel
def _copy_runs(source: Any, firsts: Ints, starts: Ints, out: Any) -> None:
    for run in range(len(firsts)):
        first, start = np.uint64(firsts[run]), np.uint64(starts[run])
        for at in range(np.uint64(starts[run + 1] - starts[run])):
            out[start + at] = source[first + at]

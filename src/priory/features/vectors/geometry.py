"""Directions, and the axes along which they vary. A vector of zeros stands for a missing one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.kernels.arrays import Singles

_MOST_AXES = 384
_ROWS = 4_000  # that the axes are taken from
_NEAR_AXES, _WHITENING = 96, 0.15  # where rows are compared; 0.5 would give every axis one variance


def unit_length(vectors: NDArray[Any]) -> NDArray[Any]:
    """Along the last axis."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def center_of(vectors: Singles) -> Singles:
    some = vectors[:: len(vectors) // _ROWS + 1]
    return np.asarray(some.sum(axis=0) / max(np.count_nonzero(some.any(axis=-1)), 1), np.float32)


def directions(vectors: NDArray[Any], center: Singles) -> NDArray[Any]:
    """Of unit length, as seen from the center. What all rows share would swamp their cosines."""
    moved = vectors - center
    squares = np.vecdot(moved, moved)
    is_clear = (np.vecdot(vectors, vectors) > 0) & (squares > 1e-10)
    moved *= (is_clear / np.sqrt(np.where(is_clear, squares, 1)))[..., None]
    return np.asarray(moved)


@dataclass(frozen=True, eq=False)
class Space:
    """The principal axes of some vectors' directions, the widest first."""

    center: Singles
    axes: Singles  # (dimensions, axes)
    variances: Singles

    @classmethod
    def of(cls, vectors: Singles) -> Space:
        center = center_of(vectors)
        some = directions(vectors[:: len(vectors) // _ROWS + 1], center)
        basis = None
        if some.shape[1] > _MOST_AXES:  # a randomized range finder (Halko and others, 2011)
            noise = np.random.default_rng(0).standard_normal((some.shape[1], _MOST_AXES), "f")
            basis = np.linalg.qr(some.T @ (some @ noise))[0]
            some = some @ basis
        variances, axes = np.linalg.eigh(some.T @ some / np.float32(len(some)))
        axes = np.ascontiguousarray(axes[:, ::-1])
        return cls(center, axes if basis is None else basis @ axes, variances[::-1].clip(1e-9))

    @cached_property
    def near_axes(self) -> Singles:
        """Fewer, and scaled so that the first few do not decide alone which rows are alike."""
        variances = self.variances[:_NEAR_AXES]
        scales = (variances + 0.3 * variances.mean()) ** -_WHITENING
        return np.asarray(self.axes[:, :_NEAR_AXES] * scales)

    def near(self, directions: Singles) -> Singles:
        """Short vectors of unit length, whose cosines tell how alike rows are."""
        return unit_length(directions @ self.near_axes)

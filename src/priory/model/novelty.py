"""The chance that a row is of no known class."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.data.schema import Schema
from priory.data.stored import require, require_finite, stored
from priory.data.table import Table
from priory.features.embedding import Embedding
from priory.kernels.arrays import Flags, Floats, Singles
from priory.kernels.neighbors import squared_distances
from priory.kernels.sigmoid import sigmoid

_NEARNESS = 6  # the power of the squared distance by which a prototype's say falls
_LEAST_SUPPORT, _LEAST_DOUBT, _LEAST_DISTANCE = 0.02, 2e-3, 0.01  # past these, a sign is clear


@stored("novelty")
@dataclass(frozen=True, eq=False)
class Novelty:
    """Logistic in three `signs`. A prototype is the mean of several similar training rows."""

    embedding: Embedding
    prototypes: Singles  # (prototypes, dimensions)
    support: Singles  # how much of a random walk from each ends at a label; 1 is usual
    labeled: Flags  # whether any of its rows has a label
    weights: Floats  # of the signs
    bias: float

    def chance(self, block: Table, probabilities: Floats) -> Floats:
        distances = squared_distances(self.embedding.points(block, probabilities), self.prototypes)
        nearest = distances[:, self.labeled].min(axis=1)
        support = nearness(distances) @ self.support
        return self.from_signs(signs(probabilities.max(axis=1), support, nearest))

    def from_signs(self, found: Floats) -> Floats:
        return np.asarray(sigmoid(found @ self.weights + self.bias))

    def check(self, schema: Schema, n_classes: int) -> None:
        self.embedding.check(schema, n_classes)
        n_prototypes = self.labeled.size
        require(self.labeled.shape == (n_prototypes,) and self.labeled.any(), "prototypes")
        require_finite(self.prototypes, (n_prototypes, self.embedding.n_dimensions), "prototypes")
        require_finite(self.support, (n_prototypes,), "prototypes")
        require((self.support >= 0).all(), "prototypes")
        require_finite(self.weights, (3,), "weights of novelty")


def nearness(distances: Singles) -> Singles:
    """Each row's shares of the prototypes. It overwrites the squared distances."""
    distances += np.float32(1e-4)
    np.divide(distances.min(axis=1, keepdims=True), distances, out=distances)
    np.maximum(distances, np.float32(1e-3), out=distances)  # smaller powers would be subnormal
    shares = distances ** np.float32(_NEARNESS)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def signs(top: Floats, support: np.ndarray, nearest: np.ndarray) -> Floats:
    """(rows, 3), higher for strange rows: doubt, few labels nearby, and the nearest one far."""
    doubt = np.log((1 - top + _LEAST_DOUBT) / top)
    far = np.log(nearest.clip(max=1e6) + _LEAST_DISTANCE) / 2
    return np.column_stack([doubt, -np.log(support + _LEAST_SUPPORT), far])

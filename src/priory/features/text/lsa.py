"""A text as a short vector, by latent semantic analysis (Deerwester et al., 1990)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priory.data.schema import Schema
from priory.data.sparse import Sparse
from priory.data.stored import require, require_finite, require_shape, require_within, stored
from priory.data.table import Table
from priory.features.text.tfidf import TextTerms
from priory.features.views import DenseView
from priory.kernels.arrays import Codes, Floats, Ints, Singles
from priory.kernels.jit import kernel

_SPARE, _ROUNDS = 6, 2  # directions and power iterations of the randomized SVD


@stored("latent axes")
@dataclass(frozen=True, eq=False)
class LatentAxes(DenseView):
    """A text's place along the principal axes of its tf-idf; 0 without any common term."""

    terms: TextTerms
    used: Ints  # the features that have loadings
    loadings: Singles  # (used, axes)
    center: Singles

    is_direction = True

    @classmethod
    def of(
        cls, table: Table, terms: TextTerms, n_axes: int, most_terms: int, most_entries: int
    ) -> LatentAxes | None:
        """From the commonest terms of some rows, by Halko et al.'s randomized SVD (2011).

        None if all texts are alike.
        """
        amounts = terms.rows(table)
        amounts = amounts[np.arange(0, len(amounts), len(amounts.values) // most_entries + 1)]
        documents = np.bincount(amounts.indices, minlength=terms.n_features)[:-1]
        used = np.argsort(-documents, kind="stable")[:most_terms]
        used = np.sort(used[documents[used] > 1])
        places = _places(used, terms.n_features)
        rows = amounts.starts, amounts.indices, amounts.values, places
        width = n_axes + _SPARE
        scores = np.random.default_rng(0).standard_normal((len(amounts), width), np.float32)
        for _ in range(_ROUNDS + 1):
            axes = np.zeros((len(used), width), np.float32)
            _gather(*rows, _orthonormal(scores - scores.mean(axis=0)), axes)
            scores = _projected(amounts, places, axes)
        axes = _orthonormal(axes)[:, ::-1][:, :n_axes]
        if not (axes := np.ascontiguousarray(axes[:, axes.any(axis=0)])).size:
            return None
        return cls(terms, used, axes, _projected(amounts, places, axes).mean(axis=0))

    @property
    def n_features(self) -> int:
        return len(self.center)

    @cached_property
    def columns(self) -> Ints:  # type: ignore[override]
        return np.repeat(self.terms.columns, self.n_features)

    @cached_property
    def _places(self) -> Codes:
        return _places(self.used, self.terms.n_features)

    def read(self, table: Table) -> Singles:
        scores = _projected(self.terms.rows(table), self._places, self.loadings)
        return np.asarray(scores - self.center * scores.any(axis=1, keepdims=True))

    def width(self, table: Table) -> int:
        return self.terms.width(table)

    def check(self, schema: Schema) -> None:
        self.terms.check(schema)
        require(self.center.ndim == 1 and self.center.size, "latent axes")
        require_finite(self.center, self.center.shape, "latent axes")
        require_shape(self.used, (self.used.size,), "terms of latent axes")
        require_within(self.used, 0, self.terms.n_features, "terms of latent axes")
        require_finite(self.loadings, (len(self.used), self.n_features), "latent axes")


def _places(used: Ints, n_features: int) -> Codes:
    places = np.full(n_features, -1, np.int32)
    places[used] = np.arange(len(used))
    return places


def _projected(amounts: Sparse, places: Codes, loadings: Singles) -> Singles:
    scores = np.zeros((len(amounts), loadings.shape[1]), np.float32)
    _project(amounts.starts, amounts.indices, amounts.values, places, loadings, scores)
    return scores


def _orthonormal(columns: Singles) -> Singles:
    """With the same span, the weakest direction first; those that it does not need are zero."""
    doubles = columns.astype(np.float64)
    variances, turn = np.linalg.eigh(doubles.T @ doubles)
    is_real = variances > 1e-9 * max(variances[-1], 1)
    return np.asarray(doubles @ (turn * is_real / np.sqrt(np.where(is_real, variances, 1))), "f4")


@kernel
def _project(
    starts: Ints, indices: Codes, values: Floats, places: Codes, table: Singles, out: Singles
) -> None:
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            place, value = places[indices[entry]], np.float32(values[entry])
            for k in range(np.uint64(out.shape[1] if place >= 0 else 0)):
                out[row, k] += value * table[np.uint32(place), k]


@kernel
def _gather(
    starts: Ints, indices: Codes, values: Floats, places: Codes, scores: Singles, table: Singles
) -> None:
    """The transpose of `_project`."""
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            place, value = places[indices[entry]], np.float32(values[entry])
            for k in range(np.uint64(scores.shape[1] if place >= 0 else 0)):
                table[np.uint32(place), k] += value * scores[row, k]

"""A text as a few numbers, such as those of latent semantic analysis (Deerwester et al., 1990)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priory.data.schema import Schema
from priory.data.sparse import Sparse
from priory.data.stored import require, require_finite, require_shape, require_within, stored
from priory.data.table import Table
from priory.features.text.component_kernels import gather_rows, project
from priory.features.text.tfidf import TextTerms
from priory.features.views import CodeView
from priory.kernels.arrays import Codes, Floats, Ints, Singles
from priory.kernels.encode import search_codes

_MOST_TERMS = 4_096  # the commonest; rare ones hardly move the first components
_MOST_ENTRIES = 2**18  # of the rows that the components are found on
_SPARE, _ROUNDS = 6, 2  # directions and power iterations of the randomized SVD
_MOST_LOADINGS = 2**19  # bounds the model's size
_BINS = 48


@stored("text components")
@dataclass(frozen=True, eq=False)
class TextComponents(CodeView):
    """The bin of a text along each of some axes in its tf-idf; -1 without any term of theirs."""

    terms: TextTerms
    used: Ints  # the features that have loadings
    loadings: Singles  # (used, components)
    edges: Floats  # (components, bins - 1)

    @classmethod
    def of(cls, table: Table, terms: TextTerms, n_components: int) -> TextComponents | None:
        """The principal axes, found without labels. None if all texts are alike."""
        amounts = terms.rows(table)
        amounts = amounts[np.arange(0, len(amounts), len(amounts.values) // _MOST_ENTRIES + 1)]
        documents = np.bincount(amounts.indices, minlength=terms.n_features)[:-1]
        used = np.argsort(-documents, kind="stable")[:_MOST_TERMS]
        used = np.sort(used[documents[used] > 1])
        loadings = _principal_axes(amounts, _places(used, terms.n_features), n_components)
        if not loadings.size:
            return None
        scores = _scores(amounts, _places(used, terms.n_features), loadings)
        return cls(terms, used, loadings, _edges(scores))

    @classmethod
    def along(cls, terms: TextTerms, axes: Singles, scores: Floats) -> TextComponents:
        """Given (features, components) axes, with bins that suit these scores along them."""
        effect = np.abs(axes).sum(axis=1) * terms.idf * np.exp(-terms.idf / 2)
        used = np.sort(np.argsort(-effect, kind="stable")[: _MOST_LOADINGS // axes.shape[1]])
        return cls(terms, used, axes[used], _edges(scores))

    @cached_property
    def columns(self) -> Ints:  # type: ignore[override]
        return np.repeat(self.terms.columns, len(self.edges))

    @cached_property
    def sizes(self) -> Ints:
        return np.full(len(self.edges), self.edges.shape[1] + 1)

    @cached_property
    def _places(self) -> Codes:
        return _places(self.used, self.terms.n_features)

    def bin_scores(self) -> list[Floats]:
        """For each component, about where its bins lie, in its standard deviations."""
        padded = np.pad(self.edges, ((0, 0), (1, 1)), "edge")
        middles = (padded[:, 1:] + padded[:, :-1]) / 2
        middles -= middles.mean(axis=1, keepdims=True)
        return list(middles / (middles.std(axis=1, keepdims=True) + 1e-9))

    def read(self, table: Table) -> Codes:
        return self.binned(_scores(self.terms.rows(table), self._places, self.loadings))

    def binned(self, scores: Floats) -> Codes:
        scores = np.where(scores.any(axis=1, keepdims=True), scores, np.nan)
        codes, (width, n_edges) = np.empty(scores.shape, np.int32), self.edges.shape
        offsets, missing = np.arange(width + 1) * n_edges, np.full(width, -1, np.int32)
        search_codes(scores, self.edges.ravel(), offsets, False, missing, codes)
        return codes

    def width(self, table: Table) -> int:
        return self.terms.width(table)

    def check(self, schema: Schema) -> None:
        self.terms.check(schema)
        require(self.edges.ndim == 2 and self.edges.size, "bins of text components")
        require_finite(self.edges, self.edges.shape, "bins of text components")
        require_shape(self.used, (self.used.size,), "terms of text components")
        require_within(self.used, 0, self.terms.n_features, "terms of text components")
        require_finite(self.loadings, (len(self.used), len(self.edges)), "text components")


def _edges(scores: Floats) -> Floats:
    present = scores.any(axis=1)
    ranked = np.sort(scores[present] if present.any() else scores, axis=0)
    # Just under a value, so that rounding cannot move the many rows that have it.
    return np.ascontiguousarray(ranked[np.arange(1, _BINS) * len(ranked) // _BINS].T - 1e-6)


def _places(used: Ints, n_features: int) -> Codes:
    places = np.full(n_features, -1, np.int32)
    places[used] = np.arange(len(used))
    return places


def _scores(amounts: Sparse, places: Codes, loadings: Singles) -> Floats:
    scores = np.zeros((len(amounts), loadings.shape[1]))
    project(amounts.starts, amounts.indices, amounts.values, places, loadings, scores)
    return scores


def _principal_axes(amounts: Sparse, places: Codes, most: int) -> Singles:
    """(terms, axes), by Halko et al.'s randomized SVD (2011) of the centered rows."""
    axes = np.random.default_rng(0).standard_normal((places.max() + 1, most + _SPARE))
    for _ in range(_ROUNDS + 1):
        scores = _scores(amounts, places, np.ascontiguousarray(axes, np.float32))
        scores -= scores.mean(axis=0)
        axes = np.zeros(axes.shape)
        gather_rows(
            amounts.starts, amounts.indices, amounts.values, places, _orthonormal(scores), axes
        )
    variances, turn = np.linalg.eigh(axes.T @ axes)
    kept = np.flatnonzero(variances > 1e-6)[::-1][:most]
    return np.ascontiguousarray(axes @ turn[:, kept] / np.sqrt(variances[kept]), np.float32)


def _orthonormal(scores: Floats) -> Floats:
    """Columns with the same span; those that it does not need are zero."""
    variances, turn = np.linalg.eigh(scores.T @ scores)
    is_real = variances > 1e-10 * max(variances[-1], 1)
    return np.asarray(scores @ (turn * is_real / np.sqrt(np.where(is_real, variances, 1))))

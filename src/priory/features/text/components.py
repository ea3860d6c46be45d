"""A text as a few binned numbers, for trees and networks."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priory.data.schema import Schema
from priory.data.stored import require, require_finite, stored
from priory.data.table import Table
from priory.features.text.lsa import LatentAxes
from priory.features.text.tfidf import TextTerms
from priory.features.views import CodeView
from priory.kernels.arrays import Codes, Floats, Ints, Singles
from priory.kernels.encode import search_codes

_MOST_TERMS = 4_096  # the commonest; rare ones hardly move the first components
_MOST_ENTRIES = 2**18  # of the rows that the components are found on
_MOST_LOADINGS = 2**19  # bounds the model's size
_BINS = 48


@stored("text components")
@dataclass(frozen=True, eq=False)
class TextComponents(CodeView):
    """The bin of a text along each of some axes in its tf-idf; -1 without any term of theirs."""

    axes: LatentAxes
    edges: Floats  # (components, bins - 1)

    @classmethod
    def of(cls, table: Table, terms: TextTerms, n_components: int) -> TextComponents | None:
        """The principal axes, found without labels. None if all texts are alike."""
        axes = LatentAxes.of(table, terms, n_components, _MOST_TERMS, _MOST_ENTRIES)
        return cls(axes, _edges(axes.read(table))) if axes else None

    @classmethod
    def along(cls, terms: TextTerms, axes: Singles, scores: Floats) -> TextComponents:
        """Given (features, components) axes, with bins that suit these scores along them."""
        effect = np.abs(axes).sum(axis=1) * terms.idf * np.exp(-terms.idf / 2)
        used = np.sort(np.argsort(-effect, kind="stable")[: _MOST_LOADINGS // axes.shape[1]])
        return cls(LatentAxes(terms, used, axes[used], np.zeros_like(axes[0])), _edges(scores))

    @cached_property
    def columns(self) -> Ints:  # type: ignore[override]
        return self.axes.columns

    @cached_property
    def sizes(self) -> Ints:
        return np.full(len(self.edges), self.edges.shape[1] + 1)

    def bin_scores(self) -> list[Floats]:
        """For each component, about where its bins lie, in its standard deviations."""
        padded = np.pad(self.edges, ((0, 0), (1, 1)), "edge")
        middles = (padded[:, 1:] + padded[:, :-1]) / 2
        middles -= middles.mean(axis=1, keepdims=True)
        return list(middles / (middles.std(axis=1, keepdims=True) + 1e-9))

    def read(self, table: Table) -> Codes:
        return self.binned(self.axes.read(table).astype(np.float64))

    def binned(self, scores: Floats) -> Codes:
        scores = np.where(scores.any(axis=1, keepdims=True), scores, np.nan)
        codes, (width, n_edges) = np.empty(scores.shape, np.int32), self.edges.shape
        offsets, missing = np.arange(width + 1) * n_edges, np.full(width, -1, np.int32)
        search_codes(scores, self.edges.ravel(), offsets, False, missing, codes)
        return codes

    def width(self, table: Table) -> int:
        return self.axes.width(table)

    def check(self, schema: Schema) -> None:
        self.axes.check(schema)
        require(self.edges.ndim == 2 and self.edges.size, "bins of text components")
        shape = self.axes.n_features, self.edges.shape[1]
        require_finite(self.edges, shape, "bins of text components")


def _edges(scores: Floats | Singles) -> Floats:
    present = scores.any(axis=1)
    ranked = np.sort(scores[present] if present.any() else scores, axis=0)
    # Just under a value, so that rounding cannot move the many rows that have it.
    edges = ranked[np.arange(1, _BINS) * len(ranked) // _BINS].T
    return np.ascontiguousarray(edges, np.float64) - 1e-6

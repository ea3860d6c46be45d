"""Evidence from a row's vector. A missing vector gives none."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.data.schema import Schema
from priory.data.stored import require, require_finite, stored
from priory.experts.attribution import summing_to
from priory.experts.embeddings.anchors import links, log_shares
from priory.features.text.corpus import Corpus
from priory.features.vectors.geometry import directions, unit_length
from priory.features.vectors.views import EncodedText, Projection, Vectors, VectorView
from priory.kernels.arrays import Codes, Floats, Singles
from priory.likelihoods.base import ByWord, Joint, Scorer, Terms, margin

_MOST_WORDS = 40  # a longer text's evidence is one term: its words would take too long to encode


@stored("anchor votes")
@dataclass(frozen=True, eq=False)
class Neighbors:
    anchors: Singles  # (anchors, axes)
    votes: Singles  # (anchors, classes)
    weight: float

    def check(self, n_axes: int, n_classes: int) -> None:
        require(self.anchors.ndim == 2 and self.anchors.size, "anchors")
        require_finite(self.anchors, (len(self.anchors), n_axes), "anchors")
        require_finite(self.votes, (len(self.anchors), n_classes), "votes")
        require((self.votes >= 0).all() and np.abs(self.anchors).max() < 2, "anchors")


@stored("vector scorer")
@dataclass(frozen=True, eq=False)
class VectorScorer(Scorer[Vectors]):
    """Linear in the direction of each pooling, plus the votes of the nearest anchors."""

    projection: Projection
    centers: Singles  # (poolings, dimensions)
    weights: Singles  # (poolings, dimensions, classes)
    bias: Floats
    neighbors: Neighbors | None

    @property
    def view(self) -> VectorView:  # type: ignore[override]
        return self.projection.source

    def scores(self, poolings: Singles) -> Floats:
        """In double precision, so that a row's scores do not depend on its block."""
        found = directions(poolings.astype(np.float64), self.centers)
        scores = np.tensordot(found, self.weights) + np.outer(poolings[:, 0].any(axis=1), self.bias)
        if (near := self.neighbors) is not None:
            points = unit_length(found[:, 0] @ self.projection.axes)
            scores += near.weight * log_shares(links(points, near.anchors) @ near.votes)
        return np.asarray(scores)

    def evidence(self, cells: Vectors, scores: Floats) -> None:
        scores += self.scores(cells.poolings)

    def terms(self, cells: Vectors, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        """A short text's evidence is shared among its words, by what each would give alone."""
        nats = margin(self.scores(cells.poolings), chosen, rival)
        if not isinstance(self.view, EncodedText) or cells.texts is None:
            return [Joint(cells.name, nats)]
        corpus = Corpus.of(cells.texts)
        sizes, rows = np.diff(corpus.offsets), corpus.rows()
        is_short = (sizes > 0) & (sizes <= _MOST_WORDS)
        kept = np.flatnonzero(is_short[rows])
        used, which = np.unique(corpus.tokens[kept], return_inverse=True)
        rows, places = rows[kept], kept - corpus.offsets[rows[kept]]
        words = corpus.words.strings().gather(used)
        alone = self.scores(self.view.reference.encoder(words.to_list()))
        shares = np.zeros((len(sizes), _MOST_WORDS))
        shares[rows, places] = alone[which, chosen[rows]] - alone[which, rival[rows]]
        shares = summing_to(shares / sizes.clip(1)[:, None], nats)[rows, places]
        by_word = ByWord(int(self.view.columns[0]), rows, words.gather(which), shares)
        rest = nats - np.bincount(rows, shares, len(nats))
        if np.abs(rest).max(initial=0) < 1e-9:
            return [by_word]
        return [by_word, Joint(f"meaning of {cells.name}", rest)]

    def in_brief(self) -> Scorer[Vectors]:
        return _Whole(self.projection, self.centers, self.weights, self.bias, self.neighbors)

    def check(self, schema: Schema, n_classes: int) -> None:
        self.projection.check(schema)
        require_finite(self.centers, self.view.shape, "centers")
        require_finite(self.weights, (*self.view.shape, n_classes), "weights")
        require_finite(self.bias, (n_classes,), "bias")
        if self.neighbors is not None:
            self.neighbors.check(self.projection.n_features, n_classes)


class _Whole(VectorScorer):
    """Encodes no single words."""

    def terms(self, cells: Vectors, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        return [Joint(cells.name, margin(self.scores(cells.poolings), chosen, rival))]

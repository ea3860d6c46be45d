"""What the names say about a text column: by its words, and by its vectors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import polars as pl

from priory.data.convert import as_table
from priory.data.sparse import Sparse
from priory.data.table import Table
from priory.experts.embeddings.scorer import VectorScorer
from priory.experts.text.expert import unit_spread
from priory.experts.text.multinomials import add_left_out, inverse_background, log_ratios
from priory.experts.text.sparse_rows import Rows, pruned
from priory.features.text.tfidf import TextTerms
from priory.features.vectors.geometry import Space, directions, unit_length
from priory.features.vectors.views import EncodedText, Projection
from priory.kernels.arrays import Singles
from priory.kernels.simd import aligned, padded
from priory.kernels.softmax import softmax
from priory.likelihoods.bag_of_words import TextLinear
from priory.likelihoods.base import Scorer

# Of words, pairs and pieces. Pieces are the costliest, and sit out the middle rounds.
_MATCHING, _MIDDLE, _LAST = (1.0, 0.5, 1.0), (1.0, 0.25, 0.0), (1.0, 0.4, 1.0)
_FIRST = 1.0, 0.5, 0.5
_BACKGROUND = 0.2
_NAME_WEIGHT = 6.0  # in rows
_HOLD_BY_WORDS = 4.0  # times the share of rows with a word of a name, over the words in a row
_HOLD_BY_VECTORS = 0.3
_CLEAR_MATCH = 0.4  # of a name with its best row, in cosines summed over the kinds of term
_MOST_WEIGHTS = 1_200_000


class Column(Protocol):
    """Scores are (rows, classes), at about unit spread."""

    hits: Singles  # how well each row matches each name, from 0 up

    def scores(self, shares: Singles | None, is_last: bool) -> Singles:
        """From the names and, after the first round, from the rows' weights in each class."""

    def scorer(self, weight: float) -> Scorer[Any]:
        """That gives the last scores, times this weight."""


class Words:
    """Multinomials in which each name is one labeled row, beside the plain match with the name."""

    def __init__(self, table: Table, column: int, names: Sequence[str], hold: float) -> None:
        n_rows, n_classes = table.n_rows, len(names)
        # Twice, so that the names' terms recur, and stay in the vocabulary even if no row has them.
        texts = pl.concat([table.texts(column), pl.Series([*names, *names], dtype=pl.String)])
        together = as_table(texts.to_frame("text"), types={"text": "text"})
        view = TextTerms.shareable(together, 0, n_classes, np.arange(n_classes) + n_rows)
        amounts = together.read(view).amounts
        assert isinstance(amounts, Sparse)
        self.view, self.shape = replace(view, columns=np.array([column])), (n_rows, n_classes)
        rows = Rows.of(amounts)[: n_rows + n_classes]
        self.kinds = rows.by_kind(view.kind_ends)
        self.scales = [inverse_background(kind) / np.float32(_BACKGROUND) for kind in self.kinds]

        named = amounts[n_rows : n_rows + n_classes].to_scipy() * view.by_feature([*_MATCHING, 0])
        self.named = padded(named.T.astype(np.float32).toarray())
        self.matches = rows[:n_rows].times(self.named)[:, :n_classes]
        self.hits, words = self.matches**2, self.kinds[0][:n_rows]
        n_words = max(float(np.mean(words.stops - words.starts)), 1)
        covered = words.times(self.named).any(axis=1).mean()
        # Matches of a few stray letters must not be blown up to the spread of real ones.
        self.clarity = min(float(self.matches.max(axis=0).mean()) / _CLEAR_MATCH, 1) ** 2
        self.hold = (_HOLD_BY_WORDS * covered / n_words + hold) * self.clarity
        self.hold, self.trust = self.hold * unit_spread(self.matches), 1 / (1 + hold)

    def scores(self, shares: Singles | None, is_last: bool) -> Singles:
        n_rows, n_classes = self.shape
        self.shares, scores = aligned(n_rows + n_classes, n_classes), aligned(*self.shape)
        self.shares[:n_rows, :n_classes] = 0 if shares is None else shares
        np.fill_diagonal(self.shares[n_rows:], _NAME_WEIGHT)
        weights = _FIRST if shares is None else _LAST if is_last else _MIDDLE
        for rows, scale, weight in zip(self.kinds, self.scales, weights, strict=True):
            if weight:
                add_left_out(rows, scale, self.shares, weight, scores)
        trust = self.clarity if shares is None else self.trust
        self.unit = trust * unit_spread(scores := scores[:, :n_classes])
        return np.asarray(np.float32(self.unit) * scores + np.float32(self.hold) * self.matches)

    def scorer(self, weight: float) -> Scorer[Any]:
        table = np.zeros((self.view.n_features, self.shape[1]), np.float32)
        for rows, scale, share in zip(self.kinds, self.scales, _LAST, strict=True):
            log_ratios(rows, scale, self.shares, part := table[rows.span.start : rows.span.stop])
            part *= weight * self.unit * share
        table += weight * self.hold * self.named[:, : self.shape[1]]
        return TextLinear(self.view, pruned(table, self.view.idf, _MOST_WEIGHTS))


class Meanings:
    """The cosine with each class's mean vector, beside that with its name's."""

    def __init__(self, table: Table, view: EncodedText, names: Sequence[str], hold: float) -> None:
        vectors, named = table.read(view).main, view.reference.encoder(names)[:, 0]
        self.view, self.space = view, Space.of(vectors)
        main = directions(vectors, self.space.center)
        # Names are alike in being names, which would favor those that read most like a text.
        self.named = directions(named, named.mean(axis=0)).T
        self.near, self.matches = main @ self.space.near_axes, main @ self.named
        unit = unit_spread(self.matches)
        self.first, self.hold = np.float32(2 * unit), np.float32((_HOLD_BY_VECTORS + hold) * unit)
        softmax(hits := 3 * unit * self.matches.astype(np.float64))
        self.hits = hits.astype(np.float32)
        # Taking out the center takes out the largest class, so it is put back for this count.
        nearest = (self.matches + self.space.center @ self.named).argmax(axis=1)
        self.sizes = np.bincount(nearest[main.any(axis=1)], minlength=len(names))

    def scores(self, shares: Singles | None, is_last: bool) -> Singles:
        if shares is None:
            return np.asarray(self.first * self.matches)
        means = unit_length(shares.T @ self.near).T
        scores = self.near @ means
        self.means = means * (unit := np.float32(unit_spread(scores)))
        return np.asarray(unit * scores + self.hold * self.matches)

    def scorer(self, weight: float) -> Scorer[Any]:
        space, bias = self.space, np.zeros(self.named.shape[1])
        centers = np.zeros(self.view.shape, np.float32)
        table = np.zeros((*self.view.shape, len(bias)), np.float32)
        centers[0] = space.center
        table[0] = weight * (space.near_axes @ self.means + self.hold * self.named)
        return VectorScorer(Projection.of(self.view, space), centers, table, bias, None)

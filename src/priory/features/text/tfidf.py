"""The view that the default classifier takes of a text: words, word pairs and pieces of words."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from priory.data.blocks import blocks_of
from priory.data.schema import Schema
from priory.data.sparse import Sparse
from priory.data.stored import require, require_finite, require_shape, require_within, stored
from priory.data.table import Table
from priory.features.text.corpus import Corpus
from priory.features.text.spans import Index, Spans
from priory.features.text.terms import (
    Finder,
    Occurrences,
    TextValues,
    TextView,
    corpus_of,
    require_strings,
    stacked,
)
from priory.features.text.tfidf_kernels import (
    count_uses,
    cut_pieces,
    keep_terms,
    list_terms,
    pair_up,
    weigh_terms,
)
from priory.kernels.arrays import Codes, Flags, Floats, Ints
from priory.parallel import run_all

_START = -2  # pairs with a text's first word
_DAMPING = 1 + np.log(np.arange(1024).clip(1))
_PIECE_SIZES = 3, 5
_CODE_PIECE_SIZES = 2, 5  # a prefix may be a single letter
_PLAIN_WORD = r"^[\p{L}\p{M}]{1,20}$"
_MOST_PIECES = 1_200  # of a document; its later ones tell little that its words do not
_PIECES_A_WORD = 12
_ALL_PIECES = 2**24
_MOST_CELLS = 2**25  # terms times classes, while fitting
_MOST_TERMS = 2**19


@stored("text pieces")
@dataclass(frozen=True)
class Cutter:
    """A piece is a run of characters within a word and the spaces around it.

    A document has at most `most_pieces`, all from its first `most_words`.
    """

    shortest: int
    longest: int
    most_words: int
    most_pieces: int

    def cut(self, corpus: Corpus) -> tuple[Spans, Ints, Ints]:
        """The pieces of the words, where each word's start among them, and each word's uses."""
        words, uses = corpus.words, np.zeros(len(corpus.words), np.int64)
        count_uses(corpus.tokens, corpus.offsets, self.most_words, uses)
        room = min(len(words.text) + len(words), self.most_pieces * len(words))
        starts, stops = np.empty((2, room * (self.longest - self.shortest + 1)), np.int64)
        offsets = np.zeros(len(words) + 1, np.int64)
        rules = self.shortest, self.longest, self.most_pieces
        cut_pieces(words.text, words.starts, words.stops, uses, *rules, starts, stops, offsets)
        return Spans(words.text, starts[: offsets[-1]], stops[: offsets[-1]]), offsets, uses

    def check(self) -> None:
        require(2 <= self.shortest <= self.longest <= 16, "sizes of pieces")
        require(0 < self.most_words <= self.most_pieces <= 2**20, "number of pieces")


@stored("text terms", idf="rarity")
@dataclass(frozen=True, eq=False)
class TextTerms(TextView):
    """Sublinear tf-idf, at unit length for each kind of term.

    The features are the words, the pairs, the pieces, and last a 1 for any text with a known term,
    which serves as an intercept that an empty text does not get.
    """

    columns: Ints
    vocabulary: pl.Series
    pairs: Codes  # (pairs, 2): positions in the vocabulary
    pieces: pl.Series
    cutter: Cutter
    idf: Floats  # of each feature

    @classmethod
    def of(cls, table: Table, column: int, n_classes: int) -> TextTerms:
        """Every word, and the pairs and pieces that recur; the commonest, if there are too many."""
        return cls._fitted(table, column, n_classes, _PIECE_SIZES, None)

    @classmethod
    def shareable(
        cls, table: Table, column: int, n_classes: int, labeled: Ints, as_code: bool = False
    ) -> TextTerms:
        """Without the terms that only one row holds, except the plain words of labeled rows.

        A code also goes without its pieces that have digits, which may only count the rows.
        """
        sizes = _CODE_PIECE_SIZES if as_code else _PIECE_SIZES
        return cls._fitted(table, column, n_classes, sizes, partial(_shareable, labeled, as_code))

    @classmethod
    def _fitted(
        cls,
        table: Table,
        column: int,
        n_classes: int,
        sizes: tuple[int, int],
        choose: Callable[[TextTerms, Sparse, Ints], Flags] | None,
    ) -> TextTerms:
        corpus = corpus_of(table, column)
        view = cls._unweighted(corpus, column, min(_MOST_CELLS // n_classes, _MOST_TERMS), sizes)
        find, size = view.finder(corpus), view.n_features
        blocks = run_all(lambda block: find(block).counted(size), corpus.blocks())
        amounts = stacked(blocks)
        del blocks
        documents = np.zeros(size, np.int64)
        count_uses(amounts.indices, amounts.starts, size, documents)
        if choose and not (kept := choose(view, amounts, documents)).all():
            view, amounts, documents = view._only(kept), _only(amounts, kept), documents[kept]
        view.idf[:] = 1 + np.log(max(len(corpus), 1) / documents.clip(1))
        parts = blocks_of(len(amounts), len(amounts.values) // max(len(amounts), 1))
        run_all(lambda rows: view.amounts(amounts[slice(*rows)]), parts)
        table.remember(view, TextValues(amounts, corpus=corpus))
        return view

    @classmethod
    def _unweighted(
        cls, corpus: Corpus, column: int, limit: int, sizes: tuple[int, int]
    ) -> TextTerms:
        most_pieces = int(np.clip(_ALL_PIECES // max(len(corpus), 1), 200, _MOST_PIECES))
        cutter = Cutter(*sizes, most_pieces // _PIECES_A_WORD, most_pieces)

        def repeated_pairs() -> tuple[Codes, Ints]:
            keys = _pairs(corpus.tokens, corpus.offsets).view(np.int64).ravel()
            keys.sort()
            keys, repeats = np.unique(keys[1:][keys[1:] == keys[:-1]], return_counts=True)
            return keys.view(np.int32).reshape(-1, 2), repeats + 1

        def counted_pieces() -> tuple[Spans, NDArray[Any]]:
            spans, offsets, uses = cutter.cut(corpus)
            index = Index(spans)
            return index.distinct(), np.bincount(index.numbers, uses.repeat(np.diff(offsets)))

        found: list[Any] = run_all(lambda find: find(), [repeated_pairs, counted_pieces])
        (pairs, pair_counts), (pieces, piece_counts) = found
        # With one more than its count, a word is kept if it occurs at all, and before its pairs.
        word_counts = 1 + np.bincount(corpus.tokens, minlength=len(corpus.words))
        kept = _commonest(np.concatenate([word_counts, pair_counts, piece_counts]), limit)
        words, of_pairs, of_pieces = np.split(kept, np.cumsum([len(word_counts), len(pairs)]))
        pairs = _renumbered(pairs[of_pairs], words)
        terms = corpus.words[words].strings(), pairs, pieces[of_pieces].strings()
        return cls(np.array([column]), *terms, cutter, np.ones(kept.sum() + 1))

    def _only(self, kept: Flags) -> TextTerms:
        """The strings are copied, since a filtered series keeps the bytes of all the others."""
        words, pairs, pieces, _ = np.split(kept, self.kind_ends[:-1])
        return replace(
            self,
            vocabulary=pl.Series(self.vocabulary.filter(words).to_list(), dtype=pl.String),
            pairs=_renumbered(self.pairs[pairs], words),
            pieces=self.pieces.filter(pieces),
            idf=self.idf[kept],
        )

    @cached_property
    def kind_ends(self) -> Ints:
        return np.cumsum([len(self.vocabulary), len(self.pairs), len(self.pieces), 1])

    def by_feature(self, by_kind: Any) -> NDArray[Any]:
        """A value for each kind, repeated for each of its features."""
        return np.repeat(by_kind, np.diff(self.kind_ends, prepend=0))

    @property
    def n_features(self) -> int:
        return int(self.kind_ends[-1])

    @cached_property
    def straddles(self) -> Flags:
        return self.by_feature([False, True, False, False])

    @cached_property
    def _indexes(self) -> tuple[Index, Index, Index]:
        return Index.of(self.vocabulary), Index(_as_spans(self.pairs)), Index.of(self.pieces)

    def finder(self, corpus: Corpus) -> Finder:
        word_index, pair_index, piece_index = self._indexes
        spans, piece_starts, _ = self.cutter.cut(corpus)
        numbers, pieces = word_index.find(corpus.words), piece_index.find(spans)
        sizes = piece_starts[1:] - piece_starts[:-1]
        limits = self.cutter.most_words, self.cutter.most_pieces

        def find(part: Corpus) -> Occurrences:
            words = numbers.take(part.tokens)
            pairs = pair_index.find(_as_spans(_pairs(words, part.offsets)))
            n_pieces = min(sizes.take(part.tokens).sum(), len(part) * self.cutter.most_pieces)
            terms, owners = np.empty((2, 2 * len(words) + n_pieces + len(part)), np.int32)
            starts = np.zeros(len(part) + 1, np.int64)
            known = words, pairs, piece_starts, pieces, self.kind_ends
            list_terms(part.tokens, part.offsets, *known, *limits, terms, starts, owners)
            return Occurrences(terms[: starts[-1]], starts, owners[: starts[-1]])

        return find

    def amounts(self, counts: Sparse) -> Floats:
        rows = counts.starts, counts.indices, counts.values
        weigh_terms(*rows, self.idf, self.kind_ends, _DAMPING)
        return counts.values

    def check(self, schema: Schema) -> None:
        super().check(schema)
        self.cutter.check()
        require_strings(self.vocabulary, "vocabulary")
        require_strings(self.pieces, "pieces of words")
        require_shape(self.pairs, (self.pairs.size // 2, 2), "word pairs")
        require_within(self.pairs, _START, len(self.vocabulary), "word pairs")
        sizes = [index.size for index in self._indexes]
        require(np.array_equal(np.cumsum(sizes), self.kind_ends[:-1]), "terms: one is repeated")
        require_finite(self.idf, (self.n_features,), "weights of terms")


def _shareable(
    labeled: Ints, as_code: bool, view: TextTerms, counts: Sparse, documents: Ints
) -> Flags:
    kept, (n_words, first_piece, last, _) = documents > 1, view.kind_ends
    if as_code:
        kept[first_piece:last] &= ~view.pieces.str.contains(r"\d").to_numpy()
    else:
        seen = documents if len(labeled) == len(counts) else np.zeros_like(documents)
        if seen is not documents:
            seen[counts[labeled].indices] = 1
        is_plain = view.vocabulary.str.contains(_PLAIN_WORD).to_numpy()
        kept[:n_words] |= is_plain & (seen[:n_words] > 0)
    kept[last] = True
    return kept


def _only(counts: Sparse, kept: Flags) -> Sparse:
    """The kept features, in the same arrays."""
    numbers = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
    keep_terms(counts.starts, counts.indices, counts.values, numbers)
    entries = slice(counts.starts[-1])
    return Sparse(counts.starts, counts.indices[entries], counts.values[entries], int(kept.sum()))


def _renumbered(pairs: Codes, words: Flags) -> Codes:
    """The pairs, as positions among the kept words."""
    return np.append(np.cumsum(words) - 1, [_START, -1]).astype(np.int32)[pairs]


def _commonest(counts: NDArray[Any], limit: int) -> Flags:
    """Which counts are the largest among those of two or more. The earlier wins a tie."""
    kept = counts >= 2
    if np.count_nonzero(kept) > limit:
        least = np.partition(counts, -limit)[-limit]
        kept = counts > least
        kept[np.flatnonzero(counts == least)[: limit - np.count_nonzero(kept)]] = True
    return kept


def _pairs(words: Codes, offsets: Ints) -> Codes:
    pairs = np.empty((len(words), 2), np.int32)
    pair_up(words, offsets, _START, pairs)
    return pairs


def _as_spans(pairs: Codes) -> Spans:
    offsets = np.arange(0, pairs.nbytes + 1, 8)
    return Spans.over(pairs.ravel(), offsets[:-1], offsets[1:])

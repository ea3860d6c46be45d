"""The view that the default classifier takes of a text: words, word pairs and pieces of words."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from priory.data.corpus import Corpus
from priory.data.schema import Schema
from priory.data.spans import Index, Spans
from priory.data.sparse import Sparse, offsets_of
from priory.data.stored import require, require_finite, require_shape, stored
from priory.data.table import Table
from priory.data.tokens import (
    Finder,
    Occurrences,
    TextValues,
    TextView,
    corpus_of,
    require_strings,
    stacked,
)
from priory.kernels.arrays import Codes, Flags, Floats, Ints
from priory.kernels.terms import list_terms, weigh_terms
from priory.kernels.threads import run_all

WORDS, PAIRS, PIECES, ANY_TEXT = range(4)  # the kinds of term, in the order of the features

_START = -2  # pairs with a text's first word
_PIECE_SIZES = np.arange(3, 6)
_MOST_PIECES = 1_200  # of a document; its later ones tell little that its words do not
_PIECES_A_WORD = 12
_ALL_PIECES = 2**24
_MOST_CELLS = 2**25  # terms times classes, while fitting
_MOST_TERMS = 2**19
_DAMPING = 1 + np.log(np.arange(1024).clip(1))


@stored("text terms")
@dataclass(frozen=True, eq=False)
class TextTerms(TextView):
    """Sublinear tf-idf, at unit length for each kind of term.

    A piece is a run of characters within a word and the spaces around it. The last feature is 1
    for any text with a known term: it serves as an intercept that an empty text does not get.
    """

    columns: Ints
    vocabulary: pl.Series
    pairs: Codes  # (pairs, 2): positions in the vocabulary
    pieces: pl.Series
    rarity: Floats  # the idf of each feature
    most_pieces: int

    @classmethod
    def of(cls, table: Table, column: int, n_classes: int) -> TextTerms:
        """The terms that are in two documents or more; the commonest, if there are too many."""
        corpus = corpus_of(table, column)
        limit = min(_MOST_CELLS // n_classes, _MOST_TERMS)
        counts = np.bincount(corpus.tokens, minlength=len(corpus.words))
        words = _commonest(counts, limit)
        most_pieces = int(np.clip(_ALL_PIECES // max(len(corpus), 1), 200, _MOST_PIECES))

        def repeated_pairs() -> Codes:
            numbers = np.full(len(counts), -1, np.int32)
            numbers[words] = np.arange(len(words))
            pairs = _pairs(numbers[corpus.tokens], corpus.offsets)
            index = Index(_as_spans(pairs[(pairs[:, 0] != -1) & (pairs[:, 1] != -1)]))
            chosen = index.distinct()[_commonest(np.bincount(index.numbers), limit)]
            return chosen.text.view(np.int32).reshape(-1, 2)[chosen.starts // 8]

        def repeated_pieces() -> pl.Series:
            uses = _early_uses(corpus, most_pieces)
            spans, offsets = _pieces(corpus.words[uses > 0], most_pieces)
            index = Index(spans)
            counts = np.bincount(index.numbers, uses[uses > 0].repeat(np.diff(offsets)))
            return index.distinct()[_commonest(counts, limit)].strings()

        found: list[Any] = run_all(lambda find: find(), [repeated_pairs, repeated_pieces])
        pairs, pieces = found
        ones = np.ones(len(words) + len(pairs) + len(pieces) + 1)
        vocabulary = corpus.words[words].strings()
        view = cls(np.array([column]), vocabulary, pairs, pieces, ones, most_pieces)
        find = view.finder(corpus)
        blocks = run_all(lambda block: find(block).counted(len(ones)), corpus.blocks())
        view, kept = view._weighted(blocks, limit)
        numbers = np.cumsum(kept, dtype=np.int32) - 1

        def encode(block: int) -> None:
            counts = blocks[block]
            entries = np.flatnonzero(kept.take(counts.indices))
            starts, terms = np.searchsorted(entries, counts.starts), counts.indices.take(entries)
            counts = Sparse(
                starts, numbers.take(terms), counts.values.take(entries), view.n_features
            )
            blocks[block] = counts.with_values(view.amounts(counts))

        run_all(encode, range(len(blocks)))
        table.remember(view, TextValues(stacked(blocks), corpus=corpus))
        return view

    def _weighted(self, blocks: list[Sparse], limit: int) -> tuple[TextTerms, Flags]:
        """The view that these counts call for, and which of the present terms it keeps."""
        size, n_documents = self.n_features, max(sum(map(len, blocks)), 1)
        documents = np.zeros(size, np.int64)
        for block in blocks:
            np.add.at(documents, block.indices, 1)
        kept = np.zeros(size, bool)
        kept[_commonest(documents, limit)] = kept[-1] = True
        words, pairs, pieces, _ = np.split(kept, self.kind_ends[:-1])
        # A word is in every document that holds one of its pairs, and wins a tie, so it is kept.
        renumbered = np.append(np.cumsum(words) - 1, [_START, -1]).astype(np.int32)
        view = replace(
            self,
            vocabulary=self.vocabulary.filter(words),
            pairs=renumbered[self.pairs[pairs]],
            pieces=self.pieces.filter(pieces),
            rarity=1 + np.log(n_documents / documents[kept].clip(1)),
        )
        return view, kept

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
        return self.by_feature(np.arange(4) == PAIRS)

    @cached_property
    def _indexes(self) -> tuple[Index, Index, Index]:
        return Index.of(self.vocabulary), Index(_as_spans(self.pairs)), Index.of(self.pieces)

    def finder(self, corpus: Corpus) -> Finder:
        word_index, pair_index, piece_index = self._indexes
        numbers = word_index.find(corpus.words)
        early = _early_uses(corpus, self.most_pieces) > 0
        spans, offsets = _pieces(corpus.words[early], self.most_pieces)
        piece_starts = offsets[offsets_of(early)]
        pieces, sizes = (
            _shifted(piece_index.find(spans), self.kind_ends[PAIRS]),
            np.diff(piece_starts),
        )

        def find(part: Corpus) -> Occurrences:
            words = numbers.take(part.tokens)
            pairs = pair_index.find(_as_spans(_pairs(words, part.offsets)))
            n_pieces = np.diff(offsets_of(sizes.take(part.tokens))[part.offsets])
            size = 2 * len(words) + len(part) + n_pieces.clip(max=self.most_pieces).sum()
            terms, owners = np.empty((2, size), np.int32)
            starts = np.zeros(len(part) + 1, np.int64)
            by_token = part.tokens, part.offsets, words, _shifted(pairs, self.kind_ends[WORDS])
            limits = self.most_pieces // _PIECES_A_WORD, self.most_pieces, self.n_features - 1
            list_terms(*by_token, piece_starts, pieces, *limits, terms, starts, owners)
            return Occurrences(terms[: starts[-1]], starts, owners[: starts[-1]])

        return find

    def amounts(self, counts: Sparse) -> Floats:
        rows = counts.starts, counts.indices, counts.values
        weigh_terms(*rows, self.rarity, self.kind_ends, _DAMPING)
        return counts.values

    def check(self, schema: Schema) -> None:
        super().check(schema)
        require_strings(self.vocabulary, "vocabulary")
        require_strings(self.pieces, "pieces of words")
        require_shape(self.pairs, (self.pairs.size // 2, 2), "word pairs")
        require_finite(self.rarity, (self.n_features,), "weights of terms")
        require(0 < self.most_pieces <= _MOST_PIECES, "number of pieces")


def _commonest(counts: NDArray[Any], limit: int) -> Ints:
    """The positions, in order, of the largest counts among those of two or more."""
    repeated = np.flatnonzero(counts >= 2)
    if len(repeated) <= limit:
        return repeated
    return np.sort(repeated[np.argsort(-counts[repeated], kind="stable")[:limit]])


def _shifted(numbers: Codes, by: int) -> Codes:
    return np.where(numbers >= 0, numbers + np.int32(by), numbers)


def _pairs(words: Codes, offsets: Ints) -> Codes:
    """(tokens, 2): each word with the one before it."""
    pairs = np.empty((len(words), 2), np.int32)
    pairs[1:, 0], pairs[:, 1] = words[:-1], words
    pairs[offsets[offsets < len(words)], 0] = _START
    return pairs


def _as_spans(pairs: Codes) -> Spans:
    offsets = np.arange(0, pairs.nbytes + 1, 8)
    return Spans.over(pairs.ravel(), offsets[:-1], offsets[1:])


def _early_uses(corpus: Corpus, most_pieces: int) -> Ints:
    """How often each word comes early enough in a document for its pieces to count."""
    sizes = np.diff(corpus.offsets).clip(max=most_pieces // _PIECES_A_WORD)
    early = np.repeat(corpus.offsets[:-1] - offsets_of(sizes)[:-1], sizes) + np.arange(sizes.sum())
    return np.bincount(corpus.tokens[early], minlength=len(corpus.words))


def _pieces(words: Spans, most: int) -> tuple[Spans, Ints]:
    """The pieces of each word, from left to right, and where each word's start among them."""
    line = words.packed(" ")
    cuts = line.character_starts()
    spaces = np.flatnonzero(line.text[cuts] == ord(" "))
    sizes = np.diff(spaces)
    first = np.arange(spaces[-1])
    wanted = first - spaces[:-1].repeat(sizes) <= most // len(_PIECE_SIZES)
    room = np.where(wanted, spaces[1:].repeat(sizes) + 1 - first, 0)
    counts = (room - _PIECE_SIZES[0] + 1).clip(0, len(_PIECE_SIZES))
    offsets = offsets_of(counts)
    stops = np.repeat(first + _PIECE_SIZES[0] - offsets[:-1], counts) + np.arange(offsets[-1])
    return Spans(line.text, cuts[first].repeat(counts), cuts[stops]), offsets[spaces]

"""Text as a bag of words, and how the evidence of any term is traced back to words."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from priory.data.sparse import Sparse
from priory.data.stored import stored
from priory.features.numeric.values import Values
from priory.features.text.corpus import Corpus
from priory.features.text.terms import TextValues, TextView, WordCounts
from priory.features.text.tfidf_kernels import share_out
from priory.kernels.arrays import Codes, Floats
from priory.likelihoods.base import ByWord, Joint, Terms
from priory.likelihoods.counts import Counts
from priory.likelihoods.linear import Linear
from priory.likelihoods.multinomial import Multinomial

ANY_TEXT = "any text"  # the name of evidence that no single word accounts for


def text(column: int, alpha: float) -> BagOfWords:
    """Word counts. The vocabulary is filled in from each batch."""
    return BagOfWords(WordCounts(np.array([column]), pl.Series(dtype=pl.String)), alpha)


@stored("bag of words")
@dataclass(frozen=True, eq=False)
class BagOfWords(Multinomial):
    source: WordCounts

    def sample(  # type: ignore[override]
        self, statistics: Counts, class_weights: Floats, index: Codes, rng: np.random.Generator
    ) -> list[pl.Series]:
        counts = super().sample(statistics, class_weights, index, rng)
        assert isinstance(counts, Sparse)
        drawn = np.repeat(np.arange(len(counts.values)), counts.values.astype(np.int64))
        rows = counts.rows()[drawn]
        words = self.source.terms.gather(
            counts.indices[drawn[np.argsort(rows + rng.random(len(rows)))]]
        )
        ends = np.searchsorted(rows, np.arange(len(index) + 1))
        listed = words.to_list()
        return [pl.Series([" ".join(listed[a:b]) for a, b in pairwise(ends)], dtype=pl.String)]


@stored("text linear")
@dataclass(frozen=True, eq=False)
class TextLinear(Linear):
    """A term's evidence goes in equal parts to its occurrences, and from each to its word.

    An occurrence that straddles two words gives half to each.
    """

    view: TextView

    def terms(self, cells: Values, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        assert isinstance(cells, TextValues)
        corpus, find, straddles = cells.corpus, self.view.finder(cells.corpus), self.view.straddles
        by_token, whole = np.zeros(len(corpus.tokens)), np.zeros(len(corpus))
        row = token = 0
        for block in corpus.blocks():
            rows, found = slice(row, row + len(block)), find(block)
            assert found.tokens is not None
            counts = found.counted(self.view.n_features)
            amounts, of_row = cells.amounts[rows], counts.rows() + row
            ours, theirs = (self.weights_at(counts.indices, k[of_row]) for k in (chosen, rival))
            each = amounts.values / counts.values * (ours - theirs)
            share_out(
                *(found.terms, found.offsets, found.tokens, block.offsets, straddles),
                *(counts.starts, counts.indices, each, np.empty(len(straddles))),
                *(by_token[token:], whole[rows]),
            )
            row, token = rows.stop, token + len(block.tokens)
        words = _by_word(int(self.view.columns[0]), corpus, by_token)
        return [words, Joint(ANY_TEXT, whole)] if whole.any() else [words]


def among_words(column: int, corpus: Corpus, nats: Floats) -> list[Terms]:
    """Evidence from each text as a whole, shared equally among its words."""
    sizes = np.diff(corpus.offsets)
    words = _by_word(column, corpus, np.repeat(nats / sizes.clip(1), sizes))
    return [words, Joint(ANY_TEXT, np.where(sizes, 0.0, nats))]


def _by_word(column: int, corpus: Corpus, nats: Floats) -> ByWord:
    telling = np.flatnonzero(nats)
    words = corpus.words.strings().gather(corpus.tokens[telling])
    return ByWord(column, corpus.rows()[telling], words, nats[telling])

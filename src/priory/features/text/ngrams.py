"""The runs of characters, or of words, that end at each position of a text."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from priory.data.limits import MAX_CHAIN_BYTES
from priory.data.schema import Schema
from priory.data.sparse import offsets_of
from priory.data.stored import require, stored
from priory.data.table import Table
from priory.errors import LimitError
from priory.features.text.corpus import Corpus
from priory.features.text.spans import Index, Spans, unite
from priory.features.text.terms import Finder, Occurrences, Vocabulary, corpus_of
from priory.kernels.arrays import Codes, Flags, Ints
from priory.parallel import run_all

EDGE = "\t"  # stands before and after each text; no word holds it
_LONGEST = 16


@stored("ngrams")
@dataclass(frozen=True, eq=False)
class Ngrams(Vocabulary):
    """Every run of 0 to `order` symbols, in the text's words with one space between them.

    The empty run counts the symbols that are known.
    """

    order: int
    by_word: bool

    def _runs(self, corpus: Corpus) -> tuple[Spans, Ints, Ints]:
        """`order + 1` spans for each symbol, each document's first symbol, each symbol's token.

        A run that would reach back past the start of its text is a zero byte, which no term is.
        """
        spelled = corpus.words[corpus.tokens]
        longest = np.diff(offsets_of(spelled.stops - spelled.starts)[corpus.offsets]).max(initial=0)
        if longest > MAX_CHAIN_BYTES:
            raise LimitError(
                f"a text has {longest:,} bytes, and the limit for an n-gram likelihood is "
                f"{MAX_CHAIN_BYTES:,}; cut it up, or use the text likelihood"
            )
        words = Spans.join([Spans.of(pl.Series([EDGE])), spelled.packed()])
        sizes = np.diff(corpus.offsets)
        edges = np.append(0, corpus.offsets[1:][sizes > 0])
        line = words[np.insert(np.arange(1, len(words)), edges, 0)].packed()
        edges += np.arange(len(edges))
        if self.by_word:
            starts, stops, word = line.starts, line.stops, np.arange(len(line))
        else:
            cuts = line.character_starts()[1:-1]
            starts, stops = cuts[:-1], cuts[1:]
            edges = np.searchsorted(starts, line.starts[edges])
            word = np.cumsum(np.append(0, line.text[starts[:-1]] == ord(" ")))
        lengths = np.diff(edges)
        document = np.repeat(np.arange(len(lengths)), lengths)
        first = np.arange(1, len(starts))[:, None] + 1 - np.arange(self.order + 1)
        inside = first >= edges[document, None]
        zero = len(line.text) - 9  # past the words, and still followed by a spare octet
        run_stops = np.where(inside, stops[1:, None], zero + 1)
        run_starts = np.where(inside, starts.take(first, mode="clip"), zero)
        run_starts[:, 0] = run_stops[:, 0]
        last_token = corpus.offsets[1:][sizes > 0] - 1
        tokens = np.minimum(word[1:] - document - 1, last_token[document])
        sizes[sizes > 0] = lengths
        spans = Spans(line.text, run_starts.ravel(), run_stops.ravel())
        return (
            spans,
            offsets_of(sizes),
            np.maximum(tokens, corpus.offsets[:-1][sizes > 0][document]),
        )

    def finder(self, corpus: Corpus) -> Finder:
        index, width = self.index, self.order + 1
        layout = index.find(Spans.of(pl.Series([EDGE, " "])))

        def find(part: Corpus) -> Occurrences:
            spans, offsets, tokens = self._runs(part)
            terms = index.find(spans).reshape(-1, width)
            known = terms[:, 1] >= 0
            terms[~known, 0] = -1
            telling = offsets_of(known & ~np.isin(terms[:, 1], layout))[offsets]
            terms[np.repeat(np.diff(telling) == 0, np.diff(offsets))] = -1
            return Occurrences(terms.ravel(), offsets * width, tokens.astype("i4").repeat(width))

        return find

    def survey(self, table: Table) -> Self:
        def distinct(block: Corpus) -> Spans:
            return Index(self._runs(block)[0]).distinct().packed()

        runs = unite(run_all(distinct, corpus_of(table, self.columns[0]).blocks()))[0]
        return replace(self, terms=runs[runs.text[runs.starts] != 0].strings())

    @cached_property
    def straddles(self) -> Flags:
        return self.terms.str.contains(r"\S \S").to_numpy()

    @cached_property
    def lineage(self) -> tuple[Ints, Codes, Codes]:
        """Each run's length, and the terms that it is without its last and its first symbol."""
        terms = self.terms.str
        if self.by_word:
            lengths = terms.count_matches(" ", literal=True) + (self.terms != "").cast(pl.UInt32)
            parts = terms.replace(r" ?[^ ]+$", ""), terms.replace(r"^[^ ]+ ?", "")
        else:
            lengths, parts = terms.len_chars(), (terms.head(-1), terms.slice(1))
        context, shorter = (self.index.find(Spans.of(part)) for part in parts)
        return lengths.to_numpy().astype(np.int64), context, shorter

    def check(self, schema: Schema) -> None:
        super().check(schema)
        require(1 <= self.order <= _LONGEST, "order of n-grams")

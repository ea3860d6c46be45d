"""Views that count the terms of a text column. They all start from one cached `Corpus`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np
import polars as pl

from priory.data.schema import Schema
from priory.data.sparse import Sparse, offsets_of
from priory.data.stored import require, stored
from priory.data.table import Table, View
from priory.features.numeric.values import Values, ValueView
from priory.features.text.corpus import Corpus, width_of
from priory.features.text.spans import Index
from priory.features.text.token_kernels import count_terms
from priory.features.views import Keyed
from priory.kernels.arrays import Codes, Flags, Floats, Ints
from priory.parallel import run_all


@dataclass(frozen=True)
class _Tokens(View[Corpus]):
    """Equal for equal columns, so that a table cuts each text into words only once."""

    column: int

    def read(self, table: Table) -> Corpus:
        return Corpus.of(table.texts(self.column))


def corpus_of(table: Table, column: int) -> Corpus:
    return table.read(_Tokens(int(column)))


@dataclass(frozen=True, eq=False)
class TextValues(Values):
    """Amounts that remember their documents, so that evidence can be traced to words."""

    amounts: Sparse
    corpus: Corpus = field(kw_only=True)

    def __getitem__(self, rows: slice | Ints) -> TextValues:
        return TextValues(self.amounts[rows], corpus=self.corpus[rows])


class Occurrences(NamedTuple):
    """Document i holds `terms[offsets[i] : offsets[i + 1]]`, with -1 for an unknown term."""

    terms: Codes
    offsets: Ints
    tokens: Codes | None = None  # the token that each ends in; -1 for the text as a whole

    def counted(self, n_terms: int) -> Sparse:
        """Each document's distinct terms, in order of first appearance, and their counts."""
        places = np.zeros(1 << min(n_terms, 8 * len(self.terms)).bit_length(), np.int32)
        starts = np.zeros(len(self.offsets), np.int64)
        terms, counts = np.empty(len(self.terms) + 1, np.int32), np.zeros(len(self.terms) + 1)
        count_terms(self.terms, self.offsets, places, starts, terms, counts)
        return Sparse(starts, terms[1 : starts[-1] + 1], counts[1 : starts[-1] + 1], n_terms)


Finder = Callable[[Corpus], Occurrences]


class TextView(ValueView):
    """The features are terms that occur in the text of one column."""

    @abstractmethod
    def finder(self, corpus: Corpus) -> Finder:
        """A function that finds the terms in any part of this corpus."""

    def amounts(self, counts: Sparse) -> Floats:
        """What each count is worth. This may overwrite the counts."""
        return counts.values

    @property
    def straddles(self) -> Flags:
        """Which terms begin in the word before the one they end in."""
        return np.zeros(self.n_features, bool)

    def read(self, table: Table) -> TextValues:
        return self.values(corpus_of(table, self.columns[0]))

    def rows(self, table: Table) -> Sparse:
        """The table's amounts, encoded once."""
        return cast(TextValues, table.read(self)).amounts

    def values(self, corpus: Corpus) -> TextValues:
        find = self.finder(corpus)

        def encode(block: Corpus) -> Sparse:
            counts = find(block).counted(self.n_features)
            return counts.with_values(self.amounts(counts))

        return TextValues(stacked(run_all(encode, corpus.blocks())), corpus=corpus)

    def width(self, table: Table) -> int:
        return width_of(table.texts(self.columns[0]))

    def check(self, schema: Schema) -> None:
        super().check(schema)
        require(len(self.columns) == 1, "text column")


def stacked(parts: Sequence[Sparse]) -> Sparse:
    if len(parts) == 1:
        return parts[0]
    return Sparse(
        offsets_of(np.concatenate([np.diff(part.starts) for part in parts])),
        np.concatenate([part.indices for part in parts]),
        np.concatenate([part.values for part in parts]),
        parts[0].n_columns,
    )


def require_strings(strings: pl.Series, what: str) -> None:
    require(not strings.has_nulls(), what)


@dataclass(frozen=True, eq=False)
class Vocabulary(TextView, Keyed):
    """A view whose terms are a list of strings that grows with the data."""

    columns: Ints
    terms: pl.Series

    @cached_property
    def index(self) -> Index:
        return Index.of(self.terms)

    @property
    def n_features(self) -> int:
        return len(self.terms)

    @property
    def words(self) -> pl.Series:
        return self.terms

    @property
    def keys(self) -> pl.DataFrame:
        return self.terms.to_frame("term")

    def with_keys(self, keys: pl.DataFrame) -> Self:
        return replace(self, terms=keys.to_series())

    def check(self, schema: Schema) -> None:
        super().check(schema)
        require_strings(self.terms, "vocabulary")
        require(self.index.size == len(self.terms), "vocabulary: a term is repeated")


@stored("word counts")
@dataclass(frozen=True, eq=False)
class WordCounts(Vocabulary):
    """How often each word occurs. Punctuation is left out; symbols such as $ and emoji count."""

    def finder(self, corpus: Corpus) -> Finder:
        if self not in corpus.numbers:
            corpus.numbers[self] = self.index.find(corpus.words)
        return lambda part: Occurrences(corpus.numbers[self].take(part.tokens), part.offsets)

    def survey(self, table: Table) -> Self:
        corpus = corpus_of(table, self.columns[0])
        words = corpus.words.strings()
        is_mark = words.str.contains(r"^\p{P}").to_numpy()
        view = replace(self, terms=words.filter(~is_mark))
        corpus.numbers[view] = np.where(is_mark, -1, np.cumsum(~is_mark, dtype=np.int32) - 1)
        return view

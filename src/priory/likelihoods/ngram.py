"""A smoothed n-gram language model for each class: chain-augmented naive Bayes for sequences.

After Peng, Schuurmans and Wang (2004), with Witten-Bell smoothing. With N for a class's counts and
T(h) for the number of distinct symbols that it has seen after the context h,

    P(x | h) = (N(hx) + s T(h) P(x | h')) / (N(h) + s T(h)),

where h' is h without its first symbol. Dividing by P(x | h') leaves one factor that depends on h
alone, and one that is 1 unless the class has seen hx. The log likelihood is therefore linear in
the counts of runs, with weights only where a class has seen the run.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from priory.data.sparse import Sparse
from priory.data.stored import require, stored
from priory.errors import InputError
from priory.features.text.ngrams import EDGE, Ngrams
from priory.features.text.spans import Spans
from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.bag_of_words import TextLinear
from priory.likelihoods.base import Step, ratio
from priory.likelihoods.counts import Counts
from priory.likelihoods.linear import Linear, seen_cells
from priory.likelihoods.multinomial import Multinomial

# The longest run, and s at alpha=1: classifying wants more smoothing than compressing does.
_CHARACTERS, _WORDS = (4, 8.0), (2, 3.0)
_LONGEST_SAMPLE = 2_000  # symbols


def ngram(column: int, alpha: float, by_word: bool = False) -> Chain:
    """The chain over characters, or over words. Its runs are filled in from each batch."""
    if alpha <= 0:
        raise InputError("an n-gram likelihood needs alpha above 0: most new texts hold a new run")
    order, strength = _WORDS if by_word else _CHARACTERS
    runs = Ngrams(np.array([column]), pl.Series(dtype=pl.String), order, by_word)
    return Chain(runs, strength * alpha)


class _Cells(NamedTuple):
    """Each pair of a run and a class that has seen it. Cell -1 is a spare that always escapes."""

    counts: Sparse
    length: Ints
    context: Ints  # the cell of the run without its last symbol
    shorter: Ints  # and without its first
    followers: Floats  # the count, but 0 for the empty run
    reserve: Floats  # s T(h), with the run as the context
    escape: Floats  # the chance to fall back on the shorter context


@stored("chain")
@dataclass(frozen=True, eq=False)
class Chain(Multinomial):
    """The multinomial's counts, of runs, with another estimate. Its `alpha` is the s above."""

    source: Ngrams

    def _cells(self, statistics: Counts) -> _Cells:
        counts = seen_cells(statistics.totals)
        lengths, contexts, shorters = self.source.lineage
        terms, n_cells = counts.rows(), len(counts.values)
        require(not n_cells or min(contexts.min(), shorters.min()) >= 0, "runs of an n-gram model")
        # A class that saw a run saw its parts, unless rounding lost one.
        context, shorter = (
            self._find(counts, part[terms], counts.indices) for part in (contexts, shorters)
        )
        followers = np.where(lengths[terms] > 0, counts.values, 0)
        total = np.bincount(context + 1, followers, n_cells + 1)[1:]
        reserve = self.alpha * np.bincount(context + 1, np.minimum(followers, 1), n_cells + 1)[1:]
        spared = np.append(reserve, 0), np.append(ratio(reserve, total + reserve, 1), 1)
        return _Cells(counts, lengths[terms], context, shorter, followers, *spared)

    def _find(self, counts: Sparse, terms: Codes, classes: Codes) -> Ints:
        positions = Linear(self.source, counts.with_values(np.arange(1.0, len(counts.values) + 1)))
        return positions.weights_at(terms, classes).astype(np.int64) - 1

    def estimate(self, statistics: Counts, class_weights: Floats) -> Linear:
        counts, length, context, shorter, followers, reserve, escape = self._cells(statistics)
        probability = np.full(len(escape), 1 / max(int(np.sum(self.source.lineage[0] == 1)), 1))
        weights = np.log(escape[:-1])
        for size in range(1, self.source.order + 1):
            cells = np.flatnonzero(length == size)
            lower, given = probability[shorter[cells]], context[cells]
            gain = ratio(followers[cells], reserve[given] * lower, 0)
            probability[cells] = escape[given] * lower * (1 + gain)
            weights[cells] += np.log1p(gain)
        return TextLinear(self.source, counts.with_values(weights))

    def step(self, statistics: Counts, class_weights: Floats) -> Step:
        return Step(self.estimate(statistics, class_weights), self.probabilities(statistics), 0.0)

    def sample(  # type: ignore[override]
        self, statistics: Counts, class_weights: Floats, index: Codes, rng: np.random.Generator
    ) -> list[pl.Series]:
        """Write all texts a symbol at a time, until each draws its edge."""
        source, cells = self.source, self._cells(statistics)
        (edge,) = source.index.find(Spans.of(pl.Series([EDGE])))
        drawn: list[list[str]] = [[] for _ in index]
        if edge >= 0:
            walk, spellings = _Walk(source, cells, rng), source.terms.to_numpy()
            states = self._find(cells.counts, np.full(len(index), edge, np.int32), index)
            rows, states = np.flatnonzero(states >= 0), states[states >= 0]
            for _ in range(_LONGEST_SAMPLE):
                symbols = walk.draw(states)
                rows, states, symbols = (each[symbols != edge] for each in (rows, states, symbols))
                if not len(rows):
                    break
                states = walk.advance(states, symbols)
                for row, symbol in zip(rows.tolist(), spellings[symbols], strict=True):
                    drawn[row].append(symbol)
        return [pl.Series([(" " * source.by_word).join(d).strip() for d in drawn], dtype=pl.String)]


class _Walk:
    """A state is the cell of the longest run that ends the text so far and that its class saw."""

    def __init__(self, source: Ngrams, cells: _Cells, rng: np.random.Generator) -> None:
        self.cells, self.rng, self.order, self.n_terms = cells, rng, source.order, source.n_features
        lengths, _, shorters = source.lineage
        self.alphabet, last = np.flatnonzero(lengths == 1), cells.counts.rows()
        for _ in range(source.order - 1):
            last = np.where(lengths[last] > 1, shorters[last], last)
        keys = np.where(cells.length > 0, cells.context * self.n_terms + last, -1)
        self.children = np.argsort(keys)
        self.keys = keys[self.children]
        self.reached = np.append(0, np.cumsum(cells.followers[self.children]))

    def draw(self, states: Ints) -> Ints:
        symbols = self.rng.choice(self.alphabet, len(states))
        left = np.arange(len(states))
        for _ in range(self.order + 1):
            stays = self.rng.random(len(left)) >= self.cells.escape[states]
            ends = np.searchsorted(self.keys, np.add.outer([0, 1], states[stays]) * self.n_terms)
            found = np.searchsorted(self.reached, self.rng.uniform(*self.reached[ends]), "right")
            symbols[left[stays]] = self.keys.take(found - 1, mode="clip") % self.n_terms
            goes_on = ~stays & (self.cells.length[states] > 0)
            left, states = left[goes_on], self.cells.shorter[states[goes_on]]
        return symbols

    def advance(self, states: Ints, symbols: Ints) -> Ints:
        found = np.full(len(states), -1)
        for _ in range(self.order + 1):
            wanted = states * self.n_terms + symbols
            at = np.searchsorted(self.keys, wanted).clip(max=len(self.keys) - 1)
            found = np.where((found < 0) & (self.keys[at] == wanted), self.children[at], found)
            states = self.cells.shorter[states]
        return np.where(found < 0, states, found)

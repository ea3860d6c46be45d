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

import numpy as np
import polars as pl

from priory.data.ngrams import Ngrams
from priory.data.stored import require, stored
from priory.data.values import Matrix
from priory.errors import InputError
from priory.factors.base import Factor, Step, ratio
from priory.factors.counts import Counts
from priory.factors.linear import Linear, seen_cells
from priory.factors.multinomial import Multinomial
from priory.factors.text import TextLinear
from priory.kernels.arrays import Codes, Floats

_CHARACTERS, _WORDS = 5, 2  # the longest runs
_STRENGTH = 3.0  # s at alpha=1; classifying wants more smoothing than compressing does


def ngram(column: int, alpha: float, by_word: bool = False) -> Chain:
    """The chain over characters, or over words. Its runs are filled in from each batch."""
    if alpha <= 0:
        raise InputError("an n-gram likelihood needs alpha above 0: most new texts hold a new run")
    order = _WORDS if by_word else _CHARACTERS
    return Chain(Ngrams(np.array([column]), pl.Series(dtype=pl.String), order, by_word), alpha)


@stored("chain")
@dataclass(frozen=True, eq=False)
class Chain(Multinomial):
    """The multinomial's counts, of runs, with another estimate."""

    source: Ngrams

    def estimate(self, statistics: Counts, class_weights: Floats) -> Linear:
        counts = seen_cells(statistics.totals)
        lengths, contexts, shorters = self.source.lineage
        terms, classes, n_cells = counts.rows(), counts.indices, len(counts.values)
        positions = Linear(self.source, counts.with_values(np.arange(1.0, n_cells + 1)))
        require(not n_cells or min(contexts.min(), shorters.min()) >= 0, "runs of an n-gram model")
        # A class that saw a run saw its parts. Should rounding lose one, -1 is a spare cell.
        context, shorter = (
            positions.weights_at(part[terms], classes).astype(np.int64) - 1
            for part in (contexts, shorters)
        )
        length = lengths[terms]
        followers = np.where(length > 0, counts.values, 0)
        total = np.bincount(context + 1, followers, n_cells + 1)[1:]
        kinds = np.bincount(context + 1, np.minimum(followers, 1), n_cells + 1)[1:]
        reserve = np.append(_STRENGTH * self.alpha * kinds, 0)
        escape = np.append(ratio(reserve[:-1], total + reserve[:-1], 1), 1)

        probability = np.full(n_cells + 1, 1 / max(int(np.sum(lengths == 1)), 1))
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

    def sample(
        self, statistics: Counts, class_weights: Floats, index: Codes, rng: np.random.Generator
    ) -> Matrix:
        return Factor.sample(self, statistics, class_weights, index, rng)  # type: ignore[return-value]

"""The link for several tags a row: a sigmoid for each tag, where one label a row has a softmax.

The scorers then have one class more than there are tags. Its score is always 0, so a tag's evidence
against it is the tag's log-odds.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priory.data.sparse import Sparse, offsets_of
from priory.data.stored import require, require_finite, stored
from priory.data.tags import TagForm
from priory.kernels.arrays import Flags, Floats
from priory.kernels.sigmoid import sigmoid

# Saved models depend on these.
IMAGINED_ROWS = 2.0  # beside a tag's own, which have each other tag at its usual rate
_IMAGINED_TAGS, _LEAST_TAGS = 0.1, 0.05
_MOST_NATS = 30.0


def company(own: Any, foretold: Any, unexplained: Any, rates: Any) -> tuple[Any, Any]:
    """What a row's other tags say of each: how many there are, and how often it goes with those.

    `own` has the probabilities of the tags, each alone. `foretold` sums, over the other tags, their
    probability times the share of their rows that have this tag. `unexplained` is the part of each
    probability that goes to imagined rows instead.
    """
    others = (own.sum(axis=1, keepdims=True) - own).clip(0)
    usual = (unexplained.sum(axis=1, keepdims=True) - unexplained).clip(0) + _IMAGINED_TAGS
    lift = (foretold.clip(0) / rates + usual) / (others + _IMAGINED_TAGS)
    return np.log(others + _LEAST_TAGS), np.log(lift)


@stored("tagging")
@dataclass(frozen=True, eq=False)
class Tagging:
    """From the tags' scores to their probabilities, and from those to a set of tags."""

    together: Sparse  # (tags, tags): the weight of the rows that have both; no diagonal
    totals: Floats  # the weight of the rows that have each tag
    rates: Floats  # their share
    weights: Floats  # (4, tags): of the tag's own score, the two terms of `company`, and 1
    threshold: float = 0.5
    at_least_one: bool = False  # whether a row below the threshold still gets its likeliest tag
    sureness: tuple[float, float] = (1.0, 0.0)  # the slope and shift that calibrate `confidence`
    form: TagForm = TagForm()  # noqa: RUF009
    expected_f1: float | None = None
    f1_interval: tuple[float, float] | None = None  # 95%

    @cached_property
    def _together(self) -> Any:
        return self.together.to_scipy()

    def log_odds(self, scores: Floats) -> Floats:
        """(rows, tags), once each tag has heard from the others."""
        scores = scores[:, : len(self.totals)]
        out = scores * self.weights[0] + self.weights[3]
        if self.weights[1:3].any():
            each = (own := sigmoid(scores)) / (self.totals + IMAGINED_ROWS)
            terms = company(own, each @ self._together, IMAGINED_ROWS * each, self.rates)
            out += terms[0] * self.weights[1] + terms[1] * self.weights[2]
        return np.asarray(out)

    def probabilities(self, scores: Floats) -> Floats:
        return np.asarray(sigmoid(self.log_odds(scores)))

    def decide(self, probabilities: Any) -> Flags:
        chosen: Flags = probabilities >= self.threshold
        if self.at_least_one:
            chosen[np.arange(len(chosen)), probabilities.argmax(axis=1)] = True
        return chosen

    def confidence(self, probabilities: Floats) -> Floats:
        """The chance that each row's set of tags is exactly right."""
        slope, shift = self.sureness
        return np.asarray(sigmoid(slope * self.odds_of_sets(probabilities) + shift))

    def odds_of_sets(self, probabilities: Any) -> Floats:
        """The log-odds of that, if the tags were independent."""
        right = np.where(self.decide(probabilities), probabilities, 1 - probabilities)
        logs = np.log(right.clip(1e-12)).sum(axis=1, dtype=np.float64).clip(-_MOST_NATS, -1e-12)
        return np.asarray(logs - np.log(-np.expm1(logs)))

    def chosen(self, probabilities: Floats) -> Sparse:
        """Each row's tags with their probabilities, the likeliest first."""
        rows, tags = np.nonzero(self.decide(probabilities))
        order = np.lexsort((-(own := probabilities[rows, tags]), rows))
        starts = offsets_of(np.bincount(rows, minlength=len(probabilities)))
        return Sparse(starts, tags[order].astype(np.int32), own[order], len(self.totals))

    def check(self, n_tags: int) -> None:
        self.together.check((n_tags, n_tags))
        self.form.check()
        require_finite(self.totals, (n_tags,), "rows of the tags")
        require_finite(self.rates, (n_tags,), "rates of the tags")
        require_finite(self.weights, (4, n_tags), "weights among the tags")
        require((self.totals >= 0).all() and (self.rates > 0).all(), "rates of the tags")
        require(0 < self.threshold < 1, "threshold")

"""EM from the classes' names alone (McCallum and Nigam, 1999). No label is read.

Left alone, EM finds good clusters under the wrong names, and cuts a large class up to feed the
small ones. So the clusters are matched with the names anew in each later round, and a class is
expected to be as large as the clusters in which its name is at home.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from priory.data.table import Table
from priory.experts.names.columns import Column, Meanings, Words
from priory.experts.text.em import Balancer, EMSettings
from priory.experts.text.expert import unit_spread
from priory.features.vectors.encoders import Reference
from priory.features.vectors.views import EncodedText, text_columns
from priory.kernels.arrays import Floats, Singles
from priory.kernels.simd import padded
from priory.kernels.softmax import softmax
from priory.likelihoods.base import Scorer
from priory.model.model import fill_scores

_TEMPERATURES = np.geomspace(0.01, 2, 30)
_JUDGED_ROWS = 500


class Guess(NamedTuple):
    """What the names make of some rows."""

    evidence: Floats  # (rows, classes) log-odds, without `bias`
    bias: Floats
    columns: list[tuple[Column, float]]

    def scorers(self, weight: float) -> list[Scorer[Any]]:
        return [column.scorer(weight * share) for column, share in self.columns]


@dataclass(frozen=True)
class NamesEM:
    n_rounds: int = 12
    first_matching: int = 4  # the round; before it, the clusters have no shape of their own
    vector_weight: float = 0.5  # against 1 for the words
    few_rows: float = 5.0  # a class; with fewer, the names count for more than the clusters
    loyalty: float = 2.0  # the power by which a cluster goes to the name most at home in it
    few_classes: int = 6
    own_sizes: float = 0.3  # the power of the clusters' sizes, beside the vectors' counts
    stray: float = 0.05  # the share of a name's matches that fall anywhere
    modesty: float = 0.62  # the mean confidence, from that of a blind guess (0) to certainty (1)
    em: EMSettings = field(default_factory=lambda: EMSettings(growth=5.0))

    def fit(self, table: Table, names: Sequence[str], encoder: Reference | None) -> Guess | None:
        """None if no text has anything in common with any name."""
        n_rows, n_classes, texts = table.n_rows, len(names), text_columns(table.schema)
        hold = min(self.few_rows * n_classes / n_rows, 4)
        words = [Words(table, column, names, hold) for column in texts.tolist()]
        columns: list[tuple[Column, float]] = [(column, 1.0) for column in words]
        if encoder is not None:
            views = [EncodedText(np.array([column]), encoder) for column in texts]
            columns += [(Meanings(table, v, names, hold), self.vector_weight) for v in views]
        if not any(unit_spread(column.hits) for column, _ in columns):
            return None
        # A column in which the names hardly occur is likely about something else.
        sizes = np.array([column.hits.sum() for column in words]) ** 0.5 + 1e-9
        trust = np.resize(sizes / sizes.max(), len(columns))
        columns = [(c, float(w * t)) for (c, w), t in zip(columns, trust, strict=True)]
        hits = sum(c.hits / (c.hits.sum(axis=0) + 0.1) * w for c, w in columns)
        hits = hits + np.float32(self.stray / n_rows)
        scores, bias = self._run(columns, (hits / hits.sum(axis=0)).astype(np.float32))

        unit = self.em.spread * unit_spread(scores)
        # On rows that it learned from, as those being filled are, it is surest.
        some = table.take(np.arange(0, n_rows, n_rows // _JUDGED_ROWS + 1))
        scorers = [column.scorer(weight * unit) for column, weight in columns]
        heat = self._temperature(
            fill_scores(bias, scorers, some, np.empty((some.n_rows, n_classes)))
        )
        columns = [(column, weight * unit * heat) for column, weight in columns]
        return Guess(heat * unit * scores.astype(np.float64), heat * bias, columns)

    def _run(self, columns: list[tuple[Column, float]], hits: Singles) -> tuple[Singles, Floats]:
        """The last scores, and the bias that keeps the classes near their sizes."""
        from scipy.optimize import linear_sum_assignment

        (n_rows, n_classes), shares = hits.shape, None
        # Vectors place every row, so among few classes they count each better than EM does. Among
        # many, their counts mostly tell which names are vague.
        counts = [weight * each.sizes for each, weight in columns if isinstance(each, Meanings)]
        belief = min(self.few_classes / n_classes, 1) ** 1.5 if counts else 0
        prior = sum(counts, np.full(n_classes, self.few_rows / 2)) ** belief
        balancer = Balancer(self.em, prior / prior.sum())
        for step in range(self.n_rounds):
            is_last = step == self.n_rounds - 1
            scores: Any = sum(weight * each.scores(shares, is_last) for each, weight in columns)
            shares = balancer.responsibilities(padded(scores), 1.0)[:, :n_classes]
            if is_last:
                break
            found, sizes = shares.T @ hits, shares.sum(axis=0)  # (clusters, names)
            if step >= self.first_matching:
                order = linear_sum_assignment(found.T / np.sqrt(sizes + 1), maximize=True)[1]
                shares, found, sizes = shares[:, order], found[order], sizes[order]
                balancer.factors[0, :n_classes] = balancer.factors[0, order]
            if step:
                homes = found**self.loyalty + 1e-12
                expected = sizes / homes.sum(axis=1) @ homes + 1
                expected **= 1 - (1 - self.own_sizes) * belief
                balancer.expected[0, :n_classes] = expected * prior / prior.sum()
            shares *= min(n_classes / n_rows * self.em.growth**step, 1)
        return scores, np.log(balancer.factors[0, :n_classes].clip(1e-6), dtype=np.float64)

    def _temperature(self, scores: Floats) -> float:
        """EM is sure of itself whether or not it is right, and no label tells."""
        chance = 1 / scores.shape[1]
        confidences = []
        for heat in _TEMPERATURES:
            softmax(probabilities := np.ascontiguousarray(heat * scores, np.float64))
            confidences.append(probabilities.max(axis=1).mean())
        return float(np.interp(chance + self.modesty * (1 - chance), confidences, _TEMPERATURES))

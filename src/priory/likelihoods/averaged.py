"""Averaged one-dependence estimators (Webb, Boughton and Wang, 2005).

Each of some hub columns in turn is the parent of all the others, and the joint probabilities
are averaged over the hubs that a row has.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from priory.data.schema import Schema
from priory.data.stored import require, stored
from priory.features.categorical.grid import Grid
from priory.features.views import CodeView
from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.base import ByColumn, Joint, Scorer, Step, Terms, log, margin
from priory.likelihoods.conditional import Conditional
from priory.likelihoods.counts import Counts
from priory.likelihoods.lookup import Lookup
from priory.symbolic import IMPOSSIBLE, Tensor


def hub_grid(codes: CodeView, hubs: Ints) -> Grid:
    """For each hub, one term for each column: given the hub, or for the hub itself alone."""
    columns, parents = np.meshgrid(np.arange(len(codes.columns)), hubs)
    members = np.stack([columns, np.where(columns == parents, -1, parents)], axis=-1)
    return Grid(codes, members.reshape(-1, 2))


@stored("average")
@dataclass(frozen=True, eq=False)
class Average(Lookup):
    def evidence(self, cells: Codes, scores: Floats) -> None:
        n_columns, (n_rows, n_classes) = len(self.view.codes.columns), scores.shape
        by_hub: Floats = np.zeros((cells.size // n_columns, n_classes))
        super().evidence(cells.reshape(-1, n_columns), by_hub)
        by_hub = by_hub.reshape(n_rows, -1, n_classes)
        hub_terms = np.flatnonzero(self.view.members[:, 1] < 0)
        used = cells[:, hub_terms] > self.view.offsets[hub_terms]
        used |= ~used.any(axis=1, keepdims=True)  # without its hub, a model is plain naive Bayes
        by_hub[~used] = -np.inf
        peak = np.nan_to_num(by_hub.max(axis=1), neginf=0)
        scores += peak + log(np.exp(by_hub - peak[:, None]).sum(axis=1) / used.sum(axis=1)[:, None])

    def export(self, cells: Tensor) -> Tensor:
        hub_terms = np.flatnonzero(self.view.members[:, 1] < 0)
        by_hub = self._exported_terms(cells).reshape(len(hub_terms), -1, self.table.shape[1]).sum(1)
        used = (cells.take(hub_terms) > self.view.offsets[hub_terms]).choose(1, 0)
        used = (used.sum().reshape(1) > 0).choose(used, 1).reshape(-1, 1)
        by_hub = (used > 0).choose(by_hub, IMPOSSIBLE)
        peak = by_hub.max()
        return peak + ((by_hub - peak.reshape(1, -1)).exp().sum() / used.sum()).log()

    def terms(self, cells: Codes, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        """The mean over hubs splits by column; how far their mixture is from it does not."""
        n_hubs = len(self.view.members) // len(self.view.codes.columns)
        ((_, nats),) = super().terms(cells, chosen, rival, n_classes)  # type: ignore[misc]
        nats = np.nan_to_num(nats, posinf=0, neginf=0).reshape(len(cells), n_hubs, -1).mean(axis=1)
        self.evidence(cells, scores := np.zeros((len(cells), n_classes)))
        rest = margin(scores, chosen, rival) - nats.sum(axis=1)
        return [ByColumn(self.view.codes.columns, nats), Joint("averaging over parents", rest)]

    def check(self, schema: Schema, n_classes: int) -> None:
        super().check(schema, n_classes)
        members = self.view.members
        hubs = members[members[:, -1] < 0, 0]
        require(
            len(hubs) and np.array_equal(members, hub_grid(self.view.codes, hubs).members), "hubs"
        )


@stored("averaged")
@dataclass(frozen=True, eq=False)
class Averaged(Conditional):
    @property
    def _n_hubs(self) -> int:
        return len(self.source.members) // len(self.source.codes.columns)

    def estimate(self, statistics: Counts, class_weights: Floats) -> Scorer[Codes]:
        return Average(self.source, log(self.probabilities(statistics)))

    def step(self, statistics: Counts, class_weights: Floats) -> Step:
        """Counting maximizes the hubs' mean log likelihood, so that is what EM must climb."""
        scorer, parameters, log_prior = super().step(statistics, class_weights)
        assert isinstance(scorer, Lookup)
        mean = Lookup(self.source, scorer.table / self._n_hubs)
        return Step(mean, parameters, log_prior / self._n_hubs)

    def nodes(self, statistics: Counts, class_weights: Floats) -> None:
        """A mixture of networks is not one network."""

    def sample(
        self, statistics: Counts, class_weights: Floats, index: Codes, rng: np.random.Generator
    ) -> list[pl.Series]:
        probabilities, view = self.probabilities(statistics), self.source.codes
        hub_of_row = rng.integers(self._n_hubs, size=len(index))
        codes = np.empty((len(index), len(view.columns)), np.int32)
        for hub, terms in enumerate(np.arange(len(self.source.members)).reshape(self._n_hubs, -1)):
            codes[hub_of_row == hub] = self._draw(
                probabilities, terms, index[hub_of_row == hub], rng
            )
        return view.decode(codes, rng)

"""How far a model's answers can be trusted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from priory.data.schema import Schema
from priory.data.stored import require, require_finite, require_shape, stored
from priory.data.table import Table
from priory.kernels.arrays import Floats, Ints
from priory.model.echo import Echo
from priory.model.familiarity import Familiarity
from priory.model.novelty import Novelty

LIKE_THE_LABELED = "new rows like the labeled ones"


class Doubts(NamedTuple):
    """Of a block of rows."""

    novelty: Floats
    lost: Floats  # the share of the evidence that rests on unfamiliar cells
    unusual: Ints  # as `Familiarity.counts` gives them


@stored("assessment")
@dataclass(frozen=True, eq=False)
class Assessment:
    scope: str  # the rows that the expected accuracy is about
    notes: tuple[str, ...]  # what was found about the rows, in sentences
    outlooks: tuple[tuple[str, float, float, float], ...]  # other rows, with accuracy and interval
    shares: Floats  # of the classes among the labels: the chance that a blind guess is right
    cutoffs: Floats  # of confidence, falling
    bounds: Floats  # on the accuracy at or above each
    familiarity: Familiarity
    novelty: Novelty | None
    prints: Ints  # short hashes of a few labeled rows
    echo: Echo | None

    def doubts(self, block: Table, probabilities: Floats) -> Doubts:
        oddities = self.familiarity.oddities(block)
        novelty = np.zeros(block.n_rows)
        if self.novelty is not None:
            novelty = self.novelty.chance(block, probabilities)
            novelty *= 1 - probabilities[:, self.shares == 0].sum(axis=1)  # named, and so known
        return Doubts(novelty, self.familiarity.lost(oddities), self.familiarity.counts(oddities))

    def confidence(self, chosen: Ints, probability: Floats, doubts: Doubts) -> Floats:
        """The chance that the chosen classes are right. Lost evidence leaves a blind guess."""
        blind = np.minimum(self.shares[chosen], probability)
        return np.asarray(
            (1 - doubts.novelty) * (probability - doubts.lost * (probability - blind))
        )

    def check(self, schema: Schema, n_classes: int) -> None:
        require_finite(self.shares, (n_classes,), "class shares")
        require_finite(self.cutoffs, (self.cutoffs.size,), "cut-offs")
        require_finite(self.bounds, self.cutoffs.shape, "cut-offs")
        require_shape(self.prints, (self.prints.size,), "hashes of rows")
        require(not schema.sparse or not len(self.familiarity.columns), "familiar columns")
        self.familiarity.check(schema)
        if self.echo is not None:
            self.echo.check()
        if self.novelty is not None:
            self.novelty.check(schema, n_classes)

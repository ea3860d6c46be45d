"""A set of tags for each row, with the chance that it is exactly right."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from priory.data.sparse import Sparse, offsets_of
from priory.data.table import Table
from priory.data.tags import as_lists
from priory.kernels.arrays import Floats, Ints
from priory.model.model import Model


class TagAnswers(NamedTuple):
    chosen: Sparse  # (rows, tags): the probabilities of each row's tags, the likeliest first
    confidence: Floats
    unusual: Ints  # as `Familiarity.counts` gives them

    def lists(self, model: Model) -> pl.Series:
        return as_lists(model.classes, self.chosen)


def tag_answers(model: Model, table: Table) -> TagAnswers:
    """Works a block at a time, so that memory does not grow with rows times tags."""
    tagging, familiarity = model.tagging, model.assessment and model.assessment.familiarity
    assert tagging is not None
    confidence = np.empty(table.n_rows)
    unusual = np.zeros((len(familiarity.columns) if familiarity else 0, 4), np.int64)

    def work(block: Table, rows: slice) -> tuple[Sparse, Ints | int]:
        probabilities = tagging.probabilities(model.block_scores(block))
        confidence[rows] = tagging.confidence(probabilities)
        if not familiarity:
            return tagging.chosen(probabilities), 0
        oddities = familiarity.oddities(block)
        confidence[rows] *= 1 - familiarity.lost(oddities)
        return tagging.chosen(probabilities), familiarity.counts(oddities)

    found = model.each_block(table, work)
    parts = [tagging.chosen(np.empty((0, len(model.classes)))), *(part for part, _ in found)]
    chosen = Sparse(
        offsets_of(np.concatenate([np.diff(part.starts) for part in parts])),
        np.concatenate([part.indices for part in parts]),
        np.concatenate([part.values for part in parts]),
        len(model.classes),
    )
    return TagAnswers(chosen, confidence, unusual + sum(counts for _, counts in found))

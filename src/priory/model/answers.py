"""A class for each row, with the chance that it is right."""

import math
from typing import NamedTuple

import numpy as np

from priory.data.options import non_negative
from priory.data.table import Table
from priory.errors import InputError
from priory.kernels.arrays import Floats, Ints
from priory.kernels.softmax import softmax
from priory.model.model import Model

NEW = 0.5  # the novelty from which a row counts as of no known class
_NOVELTY_WIDTH = 600  # a block's distances to the prototypes should stay in cache


class Answers(NamedTuple):
    chosen: Ints  # positions among the classes
    confidence: Floats
    novelty: Floats
    unusual: Ints  # as `Familiarity.counts` gives them
    probabilities: Floats  # (rows, classes), or no columns where they were not asked for


def answers(
    model: Model, table: Table, costs: Floats | None = None, probabilities: bool = False
) -> Answers:
    """With `costs`, of missing each class, a row gets the class that costs least on average."""
    if model.tagging is not None:
        raise InputError("this model gives several tags a row, and this needs one label a row")
    assessment, n_rows = model.assessment, table.n_rows
    n_columns = 0 if assessment is None else len(assessment.familiarity.columns)
    found = Answers(
        np.empty(n_rows, np.int64),
        np.empty(n_rows),
        np.zeros(n_rows),
        np.zeros((n_columns, 4), np.int64),
        np.empty((n_rows, len(model.classes) * probabilities)),
    )

    def work(block: Table, rows: slice) -> Ints | int:
        softmax(shares := model.block_scores(block), model.bias)
        found.chosen[rows] = chosen = (shares if costs is None else shares * costs).argmax(axis=1)
        found.probabilities[rows] = shares[:, : found.probabilities.shape[1]]
        if assessment is not None and assessment.echo is not None:
            shares = assessment.echo.calibrated(block, shares)
        found.confidence[rows] = own = shares[np.arange(len(chosen)), chosen]
        if assessment is None:
            return 0
        doubts = assessment.doubts(block, shares)
        found.confidence[rows] = assessment.confidence(chosen, own, doubts)
        found.novelty[rows] = doubts.novelty
        return doubts.unusual

    extra = _NOVELTY_WIDTH if assessment and assessment.novelty else 0
    found.unusual[:] = sum(model.each_block(table, work, extra=extra))
    return found


def changed_columns(model: Model, unusual: Ints) -> list[str]:
    """Sentences about the columns that have changed since training, the most important first."""
    return model.assessment.familiarity.changes(unusual, model.schema) if model.assessment else []


def cutoff_for(model: Model, accuracy: float) -> float:
    """The lowest confidence that is known to give this accuracy; infinity if none is."""
    if not 0 <= non_negative("the accuracy", accuracy) <= 1:
        raise InputError(f"the accuracy must be a share from 0 to 1, not {accuracy!r}")
    if (assessment := model.assessment) is None:
        if model.training.n_labeled < 2:
            return math.inf
        raise InputError("this model keeps no record of its held-out labels; train it again")
    passed = np.flatnonzero(assessment.bounds >= accuracy)
    return float(assessment.cutoffs[passed].min(initial=np.inf))

"""Which unlabeled rows are most worth labeling.

A label settles the doubt about the rows near it. So each pick is the row that brings the most
doubt closer to a label than it was, which spreads the picks out and passes over outliers.
"""

import numpy as np
import polars as pl

from priory.data.embedding import embed
from priory.data.labels import class_series
from priory.data.source import Sample, Source
from priory.data.table import Table
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.threads import serial_blas
from priory.learn.options import whole
from priory.learn.validation import Learner
from priory.model.model import Model

_CANDIDATES = 2_000  # and as many labeled rows to keep away from
_PICKS_A_ROUND = 500
_POWER, _WIDTH = 2, 0.5


def suggest(source: Source, learner: Learner, n: int, random_state: int | None = 0) -> pl.DataFrame:
    """A frame of row, prediction and confidence, best first. One class alone predicts nothing."""
    n, sample = whole("n", n, 1), source.sample()
    pool, doubt = sample.labels.unlabeled, np.ones(len(sample.labels.unlabeled))
    types = {"prediction": class_series(source.classes).dtype, "confidence": pl.Float64()}
    answers = pl.DataFrame(schema=types).clear(len(pool))
    if len(source.classes) > 1 and len(pool):
        answers, doubt = _doubts(learner(source), sample.table.take(pool))
    with serial_blas:
        picks = choose(sample, doubt, n, np.random.default_rng(random_state))
    return answers[picks].insert_column(0, pl.Series("row", sample.table.row_numbers(pool[picks])))


def _doubts(model: Model, table: Table) -> tuple[pl.DataFrame, Floats]:
    """Each row's prediction, and how nearly the runner-up ties with it, from 0 to 1."""
    best, two = np.empty(table.n_rows, np.int64), np.empty((table.n_rows, 2))
    for rows, probabilities in model.in_parts(table):
        best[rows], two[rows] = probabilities.argmax(axis=1), np.sort(probabilities)[:, -2:]
    answers = {"prediction": class_series(model.classes).gather(best), "confidence": two[:, 1]}
    return pl.DataFrame(answers), 1 - (two[:, 1] - two[:, 0])


def choose(sample: Sample, doubt: Floats, n: int, rng: np.random.Generator) -> Ints:
    """Positions among the sample's unlabeled rows, each of which has a doubt."""
    pool, picks = sample.labels.unlabeled, np.empty(0, np.int64)
    weight = doubt**_POWER + 1e-12
    # Those with the shortest waits are a sample in proportion to weight.
    queue = np.argsort(rng.exponential(size=len(pool)) / weight)
    while size := min(n - len(picks), len(queue), _PICKS_A_ROUND):
        candidates = queue[:_CANDIDATES]
        known = rng.permutation(np.r_[sample.labels.labeled, pool[picks]])[:_CANDIDATES]
        points = embed(sample.table.take(np.r_[pool[candidates], known]), rng)
        found = _herd(points, weight[candidates].astype(np.float32), size)
        picks, queue = np.r_[picks, candidates[found]], np.delete(queue, found)
    return picks


def _herd(points: Singles, weight: Singles, n: int) -> list[int]:
    """Greedy picks among the first points, which have weights. The others are labeled."""
    m, squares = len(weight), np.einsum("ij,ij->i", points, points)
    distances = (squares[:, None] + squares[:m] - 2 * points @ points[:m].T).clip(0)
    nearness = np.exp(distances / np.float32(-_WIDTH * distances.mean() - 1e-12))
    covered = nearness[m:].max(axis=0, initial=0)
    # Gains only fall, so a stale one is a bound, and most are never worked out again.
    gains = (nearness[:m] - covered).clip(0) @ weight
    picks: list[int] = []
    while len(picks) < n:
        best = int(gains.argmax())
        gains[best] = (nearness[best] - covered).clip(0) @ weight
        if gains[best] >= gains.max():
            picks.append(best)
            gains[best], covered = -1, np.maximum(covered, nearness[best])
    return picks

"""Which unlabeled rows are most worth labeling.

A label settles the doubt about the rows near it. So each pick is the row that brings the most
doubt closer to a label than it was, which spreads the picks out and passes over outliers. This is
greedy facility location, with each row weighed by its doubt.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from priory.data.labels import class_series
from priory.data.options import whole
from priory.data.source import Sample, Source
from priory.data.table import Table
from priory.features.similarity import relative_distances, similarity_of
from priory.features.vectors.encoders import Reference
from priory.kernels.arrays import Floats, Ints, Singles
from priory.model.answers import answers as answers_of
from priory.model.model import Model
from priory.model.tag_answers import tag_answers
from priory.parallel import serial_blas
from priory.workflow.recipe import Recipe
from priory.workflow.training import train

_CANDIDATES, _KNOWN, _CONTEXT = 1_200, 1_000, 3_000  # rows that are compared
_PICKS_A_ROUND = 300
_LABELS_A_POWER, _MOST_POWER = 50, 2.0  # a model of few labels knows little of where its doubts lie
_AGREEMENT = 0.8  # rows that the model sees differently are less alike
_BALANCE = 0.5  # toward the classes that have fewer labels than their share of the rows
_RICHNESS = 0.7  # a longer text teaches more words


def suggest(source: Source, recipe: Recipe, n: int, model: Model | None = None) -> pl.DataFrame:
    """A frame of row, prediction and confidence, best first. One class alone predicts nothing.

    A `model` of these labels spares the fit.
    """
    n, sample = whole("n", n, 1), source.sample()
    pool, names = sample.labels.unlabeled, class_series(source.classes)
    of_tags = pl.List(names.dtype if len(names) else pl.String)
    types: dict[str, Any] = {"prediction": of_tags if source.form else names.dtype}
    answers = pl.DataFrame(schema=types | {"confidence": pl.Float64})
    encoder = recipe.known(source).encoder
    answers, chooser = (
        answers.clear(len(pool)),
        _Chooser(sample, encoder, np.ones(len(pool)), np.ones(len(pool))),
    )
    if len(names) > (source.form is None) and len(pool):
        if model is None:
            model = train(source, recipe).assessed if recipe.kind == "auto" else recipe(source)
        judge = _of_classes if model.tagging is None else _of_tags
        answers, best, doubt = judge(model, sample.table.take(pool))
        power = min(source.n_labeled / _LABELS_A_POWER, _MOST_POWER)
        wanting = (np.bincount(best, minlength=len(names)) + 1) / sample.labels.class_rows().clip(1)
        chooser = _Chooser(sample, encoder, doubt**power + 1e-9, wanting[best], model)
    with serial_blas:
        picks = chooser.choose(n, np.random.default_rng(recipe.seed))
    return answers[picks].insert_column(0, pl.Series("row", sample.table.row_numbers(pool[picks])))


def _of_classes(model: Model, table: Table) -> tuple[pl.DataFrame, Ints, Floats]:
    """The answers, each row's likeliest class, and its doubt from 0 to 1."""
    (best, first, second), said = _two_best(model, table), answers_of(model, table)
    columns = {
        "prediction": class_series(model.classes).gather(best),
        "confidence": said.confidence,
    }
    # A row of a new class is wholly in doubt.
    return pl.DataFrame(columns), best, 1 - (first - second) * (1 - said.novelty)


def _of_tags(model: Model, table: Table) -> tuple[pl.DataFrame, Ints, Floats]:
    """The doubt is the share of a row's tags that it is expected to get wrong."""
    best, doubt = np.empty(table.n_rows, np.int64), np.empty(table.n_rows)
    for rows, shares in model.in_parts(table):
        best[rows] = shares.argmax(axis=1)
        doubt[rows] = np.vecdot(shares, 1 - shares) / shares.sum(axis=1).clip(1)
    said = tag_answers(model, table)
    return (
        pl.DataFrame({"prediction": said.lists(model), "confidence": said.confidence}),
        best,
        doubt,
    )


def _two_best(model: Model, table: Table) -> tuple[Ints, Floats, Floats]:
    """Each row's likeliest class, its probability, and that of the runner-up."""
    best, two = np.empty(table.n_rows, np.int64), np.empty((table.n_rows, 2))
    for rows, probabilities in model.in_parts(table):
        best[rows], two[rows] = probabilities.argmax(axis=1), np.sort(probabilities)[:, -2:]
    return best, two[:, 1], two[:, 0]


@dataclass(frozen=True)
class _Chooser:
    """The arrays, and the picks, are over the sample's unlabeled rows."""

    sample: Sample
    encoder: Reference | None
    doubt: Floats  # 1 where the two likeliest classes tie
    wanting: Floats  # rows for each label, in the class that a row is taken for
    model: Model | None = None

    def choose(self, n: int, rng: np.random.Generator) -> Ints:
        labeled, pool = self.sample.labels.labeled, self.sample.labels.unlabeled
        picks = np.empty(0, np.int64)
        # Those with the shortest waits are a sample in proportion to doubt.
        queue = np.argsort(rng.exponential(size=len(pool)) / self.doubt)
        while size := min(n - len(picks), len(queue), _PICKS_A_ROUND):
            candidates = queue[:_CANDIDATES]
            known = rng.permutation(np.r_[labeled, pool[picks]])[:_KNOWN]
            compared = np.r_[pool[candidates], known]
            context = rng.permutation(pool[queue[_CANDIDATES:]])[: _CONTEXT - len(compared)]
            found = self._best_of(candidates, np.r_[compared, context], len(compared), size)
            picks, queue = np.r_[picks, candidates[found]], np.delete(queue, found)
        return picks

    def _best_of(self, candidates: Ints, rows: Ints, n_compared: int, n: int) -> list[int]:
        table, m, doubt = self.sample.table.take(rows), len(candidates), self.doubt[candidates]
        similarity, richness, by_distance = similarity_of(table, n_compared, self.encoder)
        if self.model is not None:
            roots = np.sqrt(self.model.predict_proba(table.slice(0, n_compared)), dtype=np.float32)
            similarity *= np.exp(-_AGREEMENT * relative_distances(roots))
        # Similarity by distance reaches far, so a row must also be in doubt itself.
        worth = doubt**by_distance * richness[:m] ** _RICHNESS
        weight = (doubt * self.wanting[candidates] ** _BALANCE).astype(np.float32)
        return _cover(
            similarity[:m, :m], similarity[m:, :m].max(axis=0, initial=0), weight, worth, n
        )


def _cover(
    similarity: Singles, covered: Singles, weight: Singles, worth: Floats, n: int
) -> list[int]:
    """Greedy picks that raise each row's similarity to its nearest label, by weight."""
    # Gains only fall, so a stale one is a bound, and most are never worked out again.
    gains = (similarity - covered).clip(0) @ weight * worth
    picks: list[int] = []
    while len(picks) < n:
        best = int(gains.argmax())
        gains[best] = (similarity[best] - covered).clip(0) @ weight * worth[best]
        if gains[best] >= gains.max():
            picks.append(best)
            gains[best], covered = -1, np.maximum(covered, similarity[best])
    return picks

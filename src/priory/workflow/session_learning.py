"""What a labeling session learns from its labels: a model, the next rows, guesses and doubts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from priory.data.labels import Labels
from priory.data.sampling import ranks_of, text_limit
from priory.data.source import MemorySource
from priory.data.table import Table
from priory.kernels.arrays import Codes, Floats, Ints
from priory.model.answers import NEW, answers, cutoff_for
from priory.model.explanation import explain
from priory.model.model import Model
from priory.workflow.audit import audit
from priory.workflow.recipe import Recipe
from priory.workflow.session_labels import BLANK, Answer, Codebook, RowLabels
from priory.workflow.suggestions import suggest
from priory.workflow.training import train

_UNLABELED = 20_000  # rows that a refit learns from and counts on; more would only slow it
_ENCODED = 3_000  # likewise with an encoder, which takes far longer over each new text
_POOL = 4_000  # rows to choose the next ones from, drawn anew each time
_QUEUE = 24
_SWEEP = 10_000  # rows that are guessed before a new answer is looked for


class Reading(NamedTuple):
    """What a model makes of one row."""

    guess: Answer
    chances: dict[str, float]  # the likeliest class first
    novelty: float
    sides: tuple[str, str | None]  # what the evidence is for, and against
    evidence: list[tuple[str, Any, float]]  # column, word or cell, and bits


class Doubt(NamedTuple):
    row: int
    code: int  # of the label that is doubted
    chance: float  # of that label
    likelier: Answer
    confidence: float


@dataclass(frozen=True, eq=False)
class Lesson:
    """All that one refit found. There is no model until there are two classes."""

    labels: RowLabels
    model: Model | None = None
    queue: list[int] = field(default_factory=list)
    spot_checks: list[int] = field(default_factory=list)  # random rows
    readings: dict[int, Reading] = field(default_factory=dict)
    confidence: Floats = field(default_factory=lambda: np.empty(0))  # of the unlabeled rows seen
    n_unlabeled: int = 0
    n_novel: int = 0

    @property
    def score(self) -> tuple[float, float, float] | None:
        """The expected accuracy, or with tags the expected F1, and the ends of its interval."""
        if self.model is None:
            return None
        training, tagging = self.model.training, self.model.tagging
        best, interval = training.expected_accuracy, training.accuracy_interval
        if tagging is not None:
            best, interval = tagging.expected_f1, tagging.f1_interval
        return None if best is None or interval is None else (best, *interval)

    @property
    def is_sampled(self) -> bool:
        """Whether the counts are scaled up from some of the rows."""
        return 0 < len(self.confidence) < self.n_unlabeled

    def n_fillable(self, accuracy: float | None) -> int:
        if self.model is None or not len(self.confidence):
            return 0
        cutoff = 0 if accuracy is None else round(cutoff_for(self.model, accuracy), 4)
        return round(float(np.mean(self.confidence.round(4) >= cutoff)) * self.n_unlabeled)


class Guesses(NamedTuple):
    """The latest guess for each of the file's rows. They are renewed in place, a part at a time."""

    codes: Codes
    confidence: Floats  # NaN until a row has been guessed
    novelty: Floats


class Learner:
    """Rows go by their numbers in the file. Those of weight zero are not in the table."""

    fewest_classes = 2  # that make a model

    def __init__(self, source: MemorySource, recipe: Recipe, book: Codebook, height: int) -> None:
        self.table, self.weight, self.recipe = source.table, source.labels.weight, recipe
        self.book, self.form = book, source.form
        self.rows = self.table.row_numbers(np.arange(self.table.n_rows))
        self.guesses = Guesses(np.full(height, BLANK, np.int32), *np.full((2, height), np.nan))
        self._ranks = ranks_of(self.rows)

    def learn(self, labels: RowLabels) -> Lesson:
        source, recipe = self._source(labels), self._recipe(labels)
        unlabeled = source.table.take(source.labels.unlabeled)
        n_unlabeled = len(self.rows) - source.n_labeled
        if len(source.classes) < self.fewest_classes:
            return Lesson(labels, queue=self._next(labels, recipe), n_unlabeled=n_unlabeled)
        model = train(source, recipe).assessed
        queue = self._next(labels, recipe, model)
        confidence, novelty = self._guess(model, unlabeled)
        n_novel = round(np.count_nonzero(novelty >= NEW) * n_unlabeled / max(len(novelty), 1))
        drawn = self.rows[self._drawn(labels, _QUEUE // 2)].tolist()
        readings = self.read(model, queue + drawn)
        return Lesson(labels, model, queue, drawn, readings, confidence, n_unlabeled, n_novel)

    def weights(self, labels: RowLabels) -> Floats:
        """How much each of the file's rows counts."""
        given = np.zeros(len(labels.codes))
        given[self.rows] = self.weight
        return given * labels.weights()

    def read(self, model: Model, rows: list[int]) -> dict[int, Reading]:
        table = self._rows(rows)
        found, names = answers(model, table, probabilities=True), model.classes.tolist()
        readings = {}
        for at, lines in enumerate(explain(model, table).partition_by("row")):
            shares = found.probabilities[at]
            shares = shares * found.confidence[at] / shares.max()  # less what is in doubt
            chances = {names[k]: float(shares[k]) for k in np.argsort(-shares, kind="stable")}
            readings[lines["row"][0]] = Reading(
                (names[found.chosen[at]],),
                chances,
                float(found.novelty[at]),
                (lines["predicted"][0], lines["against"][0]),
                lines[1:].select("term", "value", "bits").rows(),
            )
        return readings

    def read_doubt(self, model: Model, doubt: Doubt) -> Reading:
        """The model has learned this very label, so only what it has against it is evidence."""
        (label,), (likelier,) = self.book.answers[doubt.code], doubt.likelier
        chances, names = {likelier: doubt.confidence, label: doubt.chance}, model.classes.tolist()
        evidence = []
        if {label, likelier} <= set(names):
            table = self._rows([doubt.row])
            is_swayed = names[model.predict_index(table)[0]] == label
            lines = explain(model, table, likelier if is_swayed else label)[1:]
            if {*lines["predicted"], *lines["against"]} == {label, likelier}:
                bits = pl.col("bits") * (-1 if is_swayed else 1)
                evidence = lines.select("term", "value", bits).filter(pl.col("bits") > 0).rows()
        return Reading(doubt.likelier, chances, 0.0, (likelier, label), evidence)

    def sweep(self, model: Model) -> Iterator[float]:
        """Guess every row, and tell the share that is done after each part."""
        for start in range(0, self.table.n_rows, _SWEEP):
            self._guess(model, self.table.slice(start, start + _SWEEP))
            yield min((start + _SWEEP) / self.table.n_rows, 1)

    def doubts(self, labels: RowLabels) -> list[Doubt]:
        source = self._source(labels)
        if (
            np.count_nonzero(source.labels.class_rows()) < self.fewest_classes
            or source.n_labeled < 2
        ):
            return []
        return [
            Doubt(row, self.book.code(self._answer(label)), chance, self._answer(likelier), sure)
            for row, label, chance, likelier, sure, *_ in audit(source, self._recipe(labels)).rows()
        ]

    def _rows(self, rows: list[int]) -> Table:
        return self.table.take(np.flatnonzero(np.isin(self.rows, rows)))

    def _answer(self, found: Any) -> Answer:
        return (found,)

    def _answers(self, model: Model, table: Table) -> tuple[Codes, Floats, Floats]:
        """Each row's guess, its confidence, and the chance that it is of a new class."""
        found, codes = answers(model, table), self.book.codes(map(self._answer, model.classes))
        return codes[found.chosen], found.confidence, found.novelty

    def _guess(self, model: Model, table: Table) -> tuple[Floats, Floats]:
        rows, kept = table.row_numbers(np.arange(table.n_rows)), self.guesses
        kept.codes[rows], kept.confidence[rows], kept.novelty[rows] = self._answers(model, table)
        return kept.confidence[rows], kept.novelty[rows]

    def _sampled(self, places: Ints) -> Ints:
        most = _ENCODED if self.recipe.options.get("encoder") else _UNLABELED
        if len(places) <= (most := min(most, text_limit(self.table.text_bytes))):
            return places
        return places[np.argpartition(self._ranks[places], most)[:most]]

    def _drawn(self, labels: RowLabels, n: int) -> Ints:
        """The places in the table of some random rows that may be suggested."""
        pool = np.flatnonzero(labels.are_open[self.rows])
        pool = self._sampled(pool) if self.recipe.options.get("encoder") else pool
        rng = np.random.default_rng([self.recipe.seed or 0, labels.revision, n])
        return rng.choice(pool, min(len(pool), n), replace=False)

    def _next(self, labels: RowLabels, recipe: Recipe, model: Model | None = None) -> list[int]:
        if not len(pool := self._drawn(labels, _POOL)):
            return []
        picks: pl.Series = suggest(self._source(labels, pool), recipe, _QUEUE, model)["row"]
        return picks.to_list()

    def _recipe(self, labels: RowLabels) -> Recipe:
        if not self.recipe.options.get("classes"):
            return self.recipe
        return replace(self.recipe, options=self.recipe.options | {"classes": labels.classes})

    def _source(self, labels: RowLabels, unlabeled: Ints | None = None) -> MemorySource:
        """Every labeled row, and some of the others: by default, the same ones each time."""
        codes = np.where(labels.is_labeled, labels.codes, BLANK)[self.rows]
        if unlabeled is None:
            unlabeled = self._sampled(np.flatnonzero(codes == BLANK))
        kept = np.union1d(np.flatnonzero(codes != BLANK), unlabeled)
        is_named = bool(self.recipe.options.get("classes"))
        names = sorted(labels.classes if is_named else self.book.counts(codes[kept]))
        weight = self.weights(labels)[self.rows[kept]]
        return self._labeled(self.table.take(kept), codes[kept], weight, names)

    def _labeled(
        self, table: Table, codes: Codes, weight: Floats, names: list[str]
    ) -> MemorySource:
        places: dict[Answer, int] = {(name,): at for at, name in enumerate(names)}
        index = np.array([*(places.get(each, -1) for each in self.book.answers), -1], np.int32)
        return MemorySource(
            table, Labels(index[codes], weight, len(names)), np.array(names, object)
        )

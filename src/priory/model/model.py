"""score(class | row) = bias(class) + the evidence of each scorer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from priory.data.blocks import blocks_of
from priory.data.labels import Classes, encode_labels
from priory.data.schema import Schema
from priory.data.stored import require, require_logs, stored
from priory.data.table import Table
from priory.errors import CellError
from priory.kernels.arrays import Floats, Ints
from priory.kernels.softmax import fill_rows, most_probable, softmax
from priory.likelihoods.base import Scorer
from priory.likelihoods.summary import Summary
from priory.model.assessment import Assessment
from priory.model.tagging import Tagging
from priory.parallel import run_all, serial_blas

_MOST_PROBABILITIES = 2**22
_FEW_ROWS = 16  # too few for threads, ours or those of BLAS


@stored("training")
@dataclass(frozen=True, eq=False)
class Training:
    """How the fit went."""

    n_rows: int = 0
    n_labeled: int = 0
    unlabeled_weight: float = 0.0  # of each unlabeled row in EM
    objective: tuple[float, ...] = ()  # of EM, before each of its rounds
    converged: bool = True
    expected_accuracy: float | None = None  # on held-out labels
    accuracy_interval: tuple[float, float] | None = None  # 95%
    label: str | None = None  # the label column's name, for a model trained on a file


@stored("ranking")
@dataclass(frozen=True, eq=False)
class Ranking:
    """What carries the evidence, strongest first. Bits are means over rows."""

    terms: tuple[tuple[str, float], ...]  # a column or joint term, and its absolute bits
    words: tuple[tuple[int, str, str, float], ...]  # class, column, word, and bits for the class


@stored("model")
@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    classes: Classes
    bias: Floats  # also the scores of a row that is impossible in every class
    scorers: tuple[Scorer[Any], ...]
    kind: str = "naive"  # as in `workflow.recipe.Recipe`
    options: dict[str, Any] = field(default_factory=dict)  # likewise
    training: Training = field(default_factory=Training)
    summary: Summary | None = None  # for a model that can sample, and perhaps learn further rows
    ranking: Ranking | None = None  # for one that cannot: taken from some training rows
    assessment: Assessment | None = None
    tagging: Tagging | None = None  # the link for several tags a row; without it, the softmax

    def predict_proba(self, table: Table) -> Floats:
        """(rows, classes)."""
        out = np.empty((table.n_rows, len(self.classes)))
        if (tagging := self.tagging) is not None:

            def link(block: Table, rows: slice) -> None:
                out[rows] = tagging.probabilities(self.block_scores(block))

            self.each_block(table, link)
            return out
        if 0 < table.n_rows <= _FEW_ROWS:
            softmax(fill_scores(self.bias, self.scorers, table, out), self.bias)
            return out

        def work(block: Table, rows: slice) -> None:
            softmax(self.block_scores(block, out[rows]), self.bias)

        self.each_block(table, work)
        return out

    def in_parts(self, table: Table) -> Iterator[tuple[slice, Floats]]:
        """Runs of rows with their probabilities, few enough to hold however many the classes."""
        step = max(1, _MOST_PROBABILITIES // len(self.classes))
        for start in range(0, table.n_rows, step):
            yield slice(start, start + step), self.predict_proba(table.slice(start, start + step))

    def predict_log_proba(self, table: Table) -> Floats:
        """(rows, classes), exact even where the probability itself rounds to zero."""
        out = np.empty((table.n_rows, len(self.classes)))

        def work(block: Table, rows: slice) -> None:
            scores = self._possible(self.block_scores(block, out[rows]))
            peaks, totals = softmax(scores.copy())
            scores -= peaks[:, None]
            scores -= np.log(totals)[:, None]

        self.each_block(table, work)
        return out

    def predict_index(self, table: Table) -> Ints:
        """Each row's class, as a position in `classes`. A tie goes to the first."""
        out = np.empty(table.n_rows, np.int64)

        def work(block: Table, rows: slice) -> None:
            most_probable(self.block_scores(block), self.bias, out[rows])

        self.each_block(table, work)
        return out

    def block_scores(self, block: Table, out: Floats | None = None) -> Floats:
        """(rows, classes) scores of rows that are few enough to encode at once."""
        scores = np.empty((block.n_rows, len(self.bias))) if out is None else out
        return fill_scores(self.bias, self.scorers, block, scores)

    def _possible(self, scores: Floats) -> Floats:
        scores[np.isneginf(scores).all(axis=1)] = self.bias
        return scores

    def each_block(
        self, table: Table, work: Callable[[Table, slice], Any], larger: int = 1, extra: int = 0
    ) -> list[Any]:
        """Call `work` on each block of the table, and its rows' place there, on all threads.

        Blocks are `larger` times the usual size, or leave room for `extra` cells a row.
        """
        if table.n_rows <= _FEW_ROWS:
            return [work(table, slice(None))] if table.n_rows else []
        width = sum(scorer.view.width(table) for scorer in self.scorers) + len(self.classes)
        with serial_blas:
            if len(spans := blocks_of(table.n_rows, (width + extra) // larger)) == 1:
                return [work(table, slice(None))]
            return run_all(lambda span: work(table.slice(*span), slice(*span)), spans)

    def edges(self) -> list[tuple[int, int]]:
        """The (parent, child) pairs of columns whose dependence is modeled."""
        return list({edge: None for scorer in self.scorers for edge in scorer.edges()})

    def check(self) -> None:
        self.schema.check()
        n_classes = self.classes.size
        require(self.classes.shape == (n_classes,) and n_classes, "classes")
        order = encode_labels(self.classes)[1]
        if self.tagging is not None:  # tags keep the order of a matrix's columns
            self.tagging.check(n_classes)
            require(self.kind == "auto" and self.summary is None, "kind of model")
            order = np.sort(order)
        require(np.array_equal(order, range(n_classes)), "class order")
        n_scores = n_classes + (self.tagging is not None)
        require(self.kind != "regression" or n_classes == 1, "number of outputs")
        require(0 <= self.training.n_labeled <= self.training.n_rows, "number of rows")
        require(self.training.unlabeled_weight >= 0, "weight of unlabeled rows")
        require_logs(self.bias, (n_scores,), "the class prior")
        require(np.isfinite(self.bias).any(), "class prior")
        for scorer in self.scorers:
            scorer.check(self.schema, n_scores)
        if self.summary is not None:
            self.summary.check(self.schema, n_classes)
        if self.assessment is not None:
            self.assessment.check(self.schema, n_classes)
        if self.ranking is not None:
            require(all(0 <= word[0] < n_classes for word in self.ranking.words), "ranking")


def fill_scores(
    bias: Floats, scorers: Sequence[Scorer[Any]], block: Table, scores: Floats
) -> Floats:
    fill_rows(bias, scores)
    try:
        for scorer in scorers:
            scorer.evidence(block.read(scorer.view), scores)
    except CellError as error:
        raise block.naming(error) from None
    return scores

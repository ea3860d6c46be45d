"""What a labeling session does differently when a row's answer is a set of tags."""

from __future__ import annotations

import numpy as np
import polars as pl

from priory.data.source import MemorySource
from priory.data.table import Table
from priory.data.tag_labels import TagLabels
from priory.data.tags import read_tags
from priory.kernels.arrays import Codes, Floats
from priory.model.explanation import explain_tags
from priory.model.model import Model
from priory.model.tag_answers import tag_answers
from priory.workflow.session_labels import BLANK, Answer, spelled
from priory.workflow.session_learning import Doubt, Learner, Reading


class TagLearner(Learner):
    """Evidence is only ever for some tags, and no row counts as of a new class."""

    fewest_classes = 1

    def read(self, model: Model, rows: list[int]) -> dict[int, Reading]:
        table, names = self._rows(rows), model.classes.tolist()
        lists, shares = tag_answers(model, table).lists(model), model.predict_proba(table)
        readings = {}
        for at, lines in enumerate(explain_tags(model, table).partition_by("row")):
            order = np.argsort(-shares[at], kind="stable")
            chances, guess = (
                {names[k]: float(shares[at, k]) for k in order},
                self._answer(lists[at]),
            )
            sides = spelled(guess) or names[order[0]], None
            readings[lines["row"][0]] = Reading(guess, chances, 0.0, sides, _in_favor(lines))
        return readings

    def read_doubt(self, model: Model, doubt: Doubt) -> Reading:
        label, table = self.book.answers[doubt.code], self._rows([doubt.row])
        missing = tuple(tag for tag in doubt.likelier if tag not in label and tag in model.classes)
        frames = [explain_tags(model, table, tag) for tag in missing]
        evidence = _in_favor(pl.concat(frames)) if frames else []
        return Reading(doubt.likelier, {}, 0.0, (spelled(missing), None), evidence)

    def _answer(self, found: pl.Series | list[str]) -> Answer:
        return tuple(sorted(found))

    def _answers(self, model: Model, table: Table) -> tuple[Codes, Floats, Floats]:
        found = tag_answers(model, table)
        codes = self.book.codes(map(self._answer, found.lists(model).to_list()))
        return codes, found.confidence, np.zeros(table.n_rows)

    def _labeled(
        self, table: Table, codes: Codes, weight: Floats, names: list[str]
    ) -> MemorySource:
        lists = [None if code == BLANK else self.book.answers[code] for code in codes.tolist()]
        classes = np.array(names, object)
        tags = read_tags(pl.Series(lists, dtype=pl.List(pl.String))).among(classes)
        return MemorySource(
            table, TagLabels.of(tags.marks, tags.labeled, weight), classes, self.form
        )


def _in_favor(lines: pl.DataFrame) -> list[tuple[str, object, float]]:
    """Each term's strongest evidence for any of the tags."""
    strongest = lines.group_by("term", "value", maintain_order=True).agg(pl.col("bits").max())
    return strongest.filter(pl.col("bits") > 0).rows()

"""As `guesses`, for a model that gives each row several tags."""

import numpy as np
import polars as pl

from priory.cli.answering import AnswerOptions, costs_of
from priory.cli.guesses import DIGITS, Guesser
from priory.cli.steps import table_of
from priory.data.table import Table
from priory.data.tags import TagForm
from priory.io.files import Batch, DataFile
from priory.io.files.fill_marks import bare, record_column
from priory.io.files.tag_cells import OneColumn, guessed_lists
from priory.model.model import Model
from priory.model.tag_answers import tag_answers
from priory.report.tally import Tally


def guesser_for(model: Model, file: DataFile, options: AnswerOptions) -> Guesser:
    return (Guesser if model.tagging is None else TagGuesser)(model, file, options)


class TagGuesser(Guesser):
    def __init__(self, model: Model, file: DataFile, options: AnswerOptions) -> None:
        costs_of(model, options.cost)
        self.model, self.file, self.names = model, file, list(map(str, model.classes.tolist()))
        self.tally = Tally(model, options.min_confidence, options.accuracy)
        self.n_kept = self._n_edited = 0
        self.proba = options.proba or any(
            f"{file.label}_p_{name}" in file.marks.columns for name in self.names
        )

    def predicted(self, batch: Batch) -> pl.DataFrame:
        """The prediction is a list, or text where the tags were given with a sign between them."""
        frame, tags = super().predicted(batch), self.file.tags
        lists = frame.to_series(batch.cells.width)
        if sign := self.file.tag_sign:
            if not (isinstance(tags, OneColumn) and tags.form.sign):
                tags = OneColumn([], TagForm(sign=sign))
            frame.replace_column(batch.cells.width, tags.written(lists).alias(lists.name))
        return frame

    def filled(self, batch: Batch) -> pl.DataFrame:
        tags, marks, label = self.file.tags, self.file.marks, self.file.label or ""
        assert tags is not None and batch.labels is not None
        cells, wanted = batch.cells.to_dict(), tags.is_open(batch.labels)
        places = np.flatnonzero(wanted.to_numpy())
        answers = self._answers(table_of(batch, self.model).take(places))
        rows = np.full(len(wanted), len(places))  # the row of nulls at the end
        rows[places] = np.arange(len(places))
        guess, confidence, *shares = pl.concat([answers, answers.clear(1)])[rows].iter_columns()
        done, guessed = guess.is_not_null(), pl.repeat(False, len(rows), eager=True)
        if marks.record:
            record = self.file.record_of(batch.cells)
            guessed = tags.without_guesses(tags.read(batch.cells), record)[1]
            self._n_edited += int((record.is_not_null() & ~guessed & ~wanted).sum())
        columns, record = tags.filled(batch.cells, batch.labels, guess, done | guessed)
        cells |= columns
        stale = wanted | bare(cells[marks.record]).is_not_null() if marks.record else wanted
        self._mark(cells, confidence, done, shares, stale)
        cells[marks.record or record_column(label)] = record
        return pl.DataFrame(cells)

    def _answers(self, table: Table) -> pl.DataFrame:
        found = tag_answers(self.model, table)
        found = found._replace(confidence=found.confidence.round(DIGITS))
        lists, sure = guessed_lists(self.model.classes, found.chosen), self.tally.add_tags(found)
        columns = {
            "prediction": lists.zip_with(pl.Series(sure), lists.clear(len(lists))),
            "confidence": pl.Series(found.confidence),
        }
        if self.proba:
            shares = self.model.predict_proba(table).T.round(DIGITS + 2)
            columns |= {f"p_{n}": pl.Series(s) for n, s in zip(self.names, shares, strict=True)}
        return pl.DataFrame(columns)

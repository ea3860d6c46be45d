"""A model's answers for a batch of rows, as the columns that `fill` and `predict` add."""

import numpy as np
import polars as pl

from priory.cli.answering import AnswerOptions, costs_of
from priory.cli.steps import table_of
from priory.data.labels import class_series
from priory.data.table import Table
from priory.io.files import Batch, DataFile
from priory.io.files.cells import unnamed
from priory.io.files.column_names import unique_names
from priory.io.files.datafile import fill_columns
from priory.model import answers as answering
from priory.model.model import Model
from priory.report.tally import Tally

_DIGITS = 4


class Guesser:
    def __init__(self, model: Model, file: DataFile, options: AnswerOptions) -> None:
        self.model, self.file, self.proba = model, file, options.proba
        self.classes, self.costs = class_series(model.classes), costs_of(model, options.cost)
        self.tally = Tally(model, options.min_confidence, options.accuracy)

    def predicted(self, batch: Batch) -> pl.DataFrame:
        """The batch's cells, then the prediction and its confidence."""
        answers = self._answers(table_of(batch, self.model))
        names = unique_names(answers.columns, taken=batch.cells.columns)
        answers.columns = names
        return batch.cells.hstack(answers)

    def filled(self, batch: Batch) -> pl.DataFrame:
        """The batch's cells with blank labels filled, a confidence, and a mark on those rows."""
        label, cells = self.file.label or "", batch.cells.to_dict()
        blank = self.file.labels_as_typed(batch.cells).is_null()
        answers = self._answers(table_of(batch, self.model).take(np.flatnonzero(blank.to_numpy())))
        # A row that has a label takes the row of nulls at the end.
        rows = np.where(blank.to_numpy(), np.cumsum(blank.to_numpy()) - 1, answers.height)
        guess, confidence, *shares = pl.concat([answers, answers.clear(1)])[rows].iter_columns()
        done, given = guess.is_not_null(), unnamed(cells[label])
        cells[label] = guess.cast(given.dtype).zip_with(done, given)
        added = dict(zip(fill_columns(label), (confidence, done), strict=True))
        added |= {f"{label}_{share.name}": share for share in shares}
        for name, new in added.items():
            if (own := self.file.names.get(name)) is not None and self.file.was_filled:
                cells[own] = self._updated(unnamed(cells[own]), new, blank)
            else:
                cells[unique_names([name], taken=cells)[0]] = new
        return pl.DataFrame(cells)

    def _updated(self, old: pl.Series, new: pl.Series, blank: pl.Series) -> pl.Series:
        """An earlier `fill` wrote this column, and its other rows stay as they are."""
        if old.dtype == pl.String:
            new = new.cast(pl.String).str.replace(".", self.file.decimal, literal=True)
        return new.zip_with(blank, old.cast(new.dtype))

    def _answers(self, table: Table) -> pl.DataFrame:
        found = answering.answers(self.model, table, self.costs, self.proba)
        found = found._replace(confidence=found.confidence.round(_DIGITS))
        chosen = np.where(self.tally.add(found), found.chosen, len(self.classes))
        columns = {
            "prediction": self.classes.extend_constant(None, 1).gather(chosen),
            "confidence": pl.Series(found.confidence),
        }
        named = zip(self.classes, found.probabilities.T.round(_DIGITS + 2), strict=self.proba)
        return pl.DataFrame(columns | {f"p_{name}": pl.Series(share) for name, share in named})

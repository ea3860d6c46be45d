"""A model's answers for a batch of rows, as the columns that `fill` and `predict` add."""

import numpy as np
import polars as pl

from priory.cli.answering import AnswerOptions, costs_of
from priory.cli.steps import table_of
from priory.data.labels import class_series
from priory.data.series import as_text
from priory.data.table import Table
from priory.io.files import Batch, DataFile
from priory.io.files.cells import unnamed
from priory.io.files.column_names import unique_names
from priory.io.files.fill_marks import bare, fill_columns, record_column
from priory.io.files.messages import counted
from priory.model import answers as answering
from priory.model.model import Model
from priory.report.tally import Tally

DIGITS = 4


class Guesser:
    def __init__(self, model: Model, file: DataFile, options: AnswerOptions) -> None:
        self.model, self.file, self.proba = model, file, options.proba
        self.classes, self.costs = class_series(model.classes), costs_of(model, options.cost)
        self.tally = Tally(model, options.min_confidence, options.accuracy)
        self.n_kept = self._n_edited = 0
        self._are_adrift = file.was_filled and file.marks.are_adrift(
            (batch.cells, batch.guesses) for batch in file.batches(features=False) if batch.guesses
        )
        # Probabilities that an earlier fill wrote would otherwise contradict the new guesses.
        self.proba |= any(f"{file.label}_p_{name}" in file.marks.columns for name in self.classes)

    def predicted(self, batch: Batch) -> pl.DataFrame:
        """The batch's cells, then the prediction and its confidence."""
        answers = self._answers(table_of(batch, self.model))
        names = unique_names(answers.columns, taken=batch.cells.columns)
        answers.columns = names
        return batch.cells.hstack(answers)

    def filled(self, batch: Batch) -> pl.DataFrame:
        """The batch's cells with blank labels filled, earlier guesses made anew, and marks."""
        label, cells = self.file.label or "", batch.cells.to_dict()
        assert batch.labels is not None
        kept = self._kept(batch)
        wanted = (unnamed(batch.labels).is_null() & ~kept).to_numpy()
        answers = self._answers(table_of(batch, self.model).take(np.flatnonzero(wanted)))
        # A row that keeps its label takes the row of nulls at the end.
        rows = np.where(wanted, np.cumsum(wanted) - 1, answers.height)
        guess, confidence, *shares = pl.concat([answers, answers.clear(1)])[rows].iter_columns()
        done, given = guess.is_not_null(), unnamed(cells[label])
        guess = guess.cast(given.dtype)
        replaced = done if batch.guesses is None else done | (batch.guesses.untouched & ~kept)
        cells[label] = guess.zip_with(replaced, given)
        marks, stale = self.file.marks, pl.Series(wanted)
        if batch.guesses is not None:
            stale |= batch.guesses.edited
        if marks.record:
            stale |= bare(cells[marks.record]).is_not_null() & ~kept
        self._mark(cells, confidence, done, shares, stale)
        if marks.record and cells[marks.record].dtype == pl.String:
            guess = as_text(guess)
        cells[marks.record or record_column(label)] = guess
        return pl.DataFrame(cells)

    def _mark(
        self,
        cells: dict[str, pl.Series],
        confidence: pl.Series,
        done: pl.Series,
        shares: list[pl.Series],
        stale: pl.Series,
    ) -> None:
        """Add the columns that tell of the guesses, or bring their `stale` rows up to date."""
        label, marks = self.file.label or "", self.file.marks
        added = dict(zip(fill_columns(label), (confidence, done), strict=True))
        added |= {f"{label}_{share.name}": share for share in shares}
        earlier = [marks.confidence, marks.mark, *map(self.file.names.get, list(added)[2:])]
        for own, (name, new) in zip(earlier, added.items(), strict=True):
            if own is not None and own in marks.columns:
                cells[own] = self._updated(unnamed(cells[own]), new, stale)
            else:
                cells[unique_names([name], taken=cells)[0]] = new

    def _kept(self, batch: Batch) -> pl.Series:
        """The marked rows whose labels may be a person's, though nothing proves it."""
        if batch.guesses is None:
            return pl.repeat(False, batch.block.height, eager=True)
        kept = batch.guesses.unknown
        if self._are_adrift:
            kept = kept | batch.guesses.untouched
        self.n_kept += int(kept.sum())
        self._n_edited += int(batch.guesses.edited.sum())
        return kept

    @property
    def notes(self) -> list[str]:
        """What became of an earlier fill's guesses."""
        notes = []
        if self._n_edited:
            notes.append(f"Kept {counted(self._n_edited, 'corrected label')} as yours.")
        if self.n_kept:
            why = (
                "so many differ from what was guessed that rows may have been sorted without "
                "their marks"
                if self._are_adrift
                else "the file does not tell whether you corrected them"
            )
            notes.append(
                f"Left {counted(self.n_kept, 'filled label')} alone, since {why}. "
                "Clear a label to have it guessed anew."
            )
        return notes

    def _updated(self, old: pl.Series, new: pl.Series, stale: pl.Series) -> pl.Series:
        """An earlier `fill` wrote this column, and its other rows stay as they are."""
        if old.dtype == pl.String:
            new = new.cast(pl.String).str.replace(".", self.file.decimal, literal=True)
        return new.zip_with(stale, old.cast(new.dtype))

    def _answers(self, table: Table) -> pl.DataFrame:
        found = answering.answers(self.model, table, self.costs, self.proba)
        found = found._replace(confidence=found.confidence.round(DIGITS))
        chosen = np.where(self.tally.add(found), found.chosen, len(self.classes))
        columns = {
            "prediction": self.classes.extend_constant(None, 1).gather(chosen),
            "confidence": pl.Series(found.confidence),
        }
        named = zip(self.classes, found.probabilities.T.round(DIGITS + 2), strict=self.proba)
        return pl.DataFrame(columns | {f"p_{name}": pl.Series(share) for name, share in named})

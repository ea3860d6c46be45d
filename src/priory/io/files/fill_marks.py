"""The columns that `fill` adds, and what they later tell about each label: guessed or given.

A row carries its own record of the guess, so the file may be sorted, cut, joined or converted.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

import numpy as np
import polars as pl

from priory.data.series import as_text
from priory.io.files.cells import unnamed
from priory.io.files.column_names import ColumnNames
from priory.io.files.messages import counted, quoted

_FEW_EDITS = 5


def fill_columns(label: str) -> tuple[str, str]:
    """The columns of `fill`'s confidence, and of its mark on the rows that it filled."""
    return f"{label}_confidence", f"{label}_filled"


def record_column(label: str) -> str:
    """The column in which `fill` repeats its guess, so that an edit of the label shows."""
    return f"{label}_filled_as"


class Guesses(NamedTuple):
    """Which of the marked rows are which."""

    untouched: pl.Series
    edited: pl.Series
    unknown: pl.Series  # nothing says what was guessed, so the label may be a person's


class FillMarks:
    """The file's own names for those columns, where it has them."""

    def __init__(self, names: ColumnNames, label: str | None) -> None:
        self.label = label = label or ""
        self.confidence, mark = (_last(names, n) if label else None for n in fill_columns(label))
        self.record = names.get(record_column(label)) if label else None
        self.mark = mark if self.confidence or self.record else None
        self._shares = {
            name.removeprefix(f"{label}_p_"): name
            for name in names.columns
            if self.mark and name.startswith(f"{label}_p_")
        }
        own = (self.confidence, self.mark, self.record, *self._shares.values())
        self.columns = [name for name in own if name and (self.mark or self.record)]
        self._classes: list[str] | None = None

    def learn_classes(self, given: Iterable[pl.Series | None]) -> None:
        """Guesses came from the given labels, so any other label in a marked row is an edit."""
        found = {
            c for labels in given if labels is not None for c in bare(unnamed(labels).unique())
        }
        self._classes = list(found - {None}) if len(found - {None}) > 1 else None

    def note(self, n_guessed: int) -> str:
        return (
            f"An earlier fill guessed {counted(n_guessed, 'label')}, and guesses are not learned "
            f"from. To vouch for one, clear {quoted(self.mark)} in its row."
        )

    def guesses(self, cells: pl.DataFrame, labels: pl.Series, marked: pl.Series) -> Guesses:
        """`marked` are the rows that have both a label and the mark."""
        typed, record = bare(cells[self.label]), self._record(cells)
        same = typed == record
        if self.record is None:  # a spreadsheet respells 007 or true in cells, but not in titles
            same |= typed.str.to_lowercase() == record.str.to_lowercase()
        if self.record is None or cells[self.record].dtype != cells[self.label].dtype:
            same |= (_number(typed) == _number(record)).fill_null(False)
        if self._classes is not None:
            same = same.set(~bare(labels).is_in(self._classes).fill_null(True), False)
        return Guesses(
            marked & same.fill_null(False), marked & ~same.fill_null(True), marked & same.is_null()
        )

    def _record(self, cells: pl.DataFrame) -> pl.Series:
        if self.record:
            return bare(cells[self.record])
        nothing = pl.Series("cell", dtype=pl.String).clear(cells.height)
        if len(self._shares) < 2 or not self.confidence:
            return nothing
        # Version 0.1.0 kept no record, but guessed the likeliest class and gave its probability.
        shares = np.column_stack([_number(bare(cells[name])) for name in self._shares.values()])
        second, top = np.sort(shares, axis=1)[:, -2:].T
        is_sure = (top > second) & (
            abs(top - _number(bare(cells[self.confidence])).to_numpy()) < 1e-4
        )
        likeliest = pl.Series("cell", list(self._shares)).gather(shares.argmax(axis=1))
        return likeliest.zip_with(pl.Series(is_sure), nothing)

    def are_adrift(self, batches: Iterable[tuple[pl.DataFrame, Guesses]]) -> bool:
        """Whether the marks seem to be in other rows than their own, as after sorting without them.

        The labels then differ from the record about as often as labels drawn at random would.
        """
        labels, recorded, n_edited = Counter[str](), Counter[str](), 0
        for cells, guesses in batches:
            labels.update(dict(bare(cells[self.label]).value_counts().rows()))
            known = self._record(cells).filter(guesses.untouched | guesses.edited)
            recorded.update(dict(known.value_counts().rows()))
            n_edited += int(guesses.edited.sum())
        by_chance = sum(n * (1 - labels[name] / labels.total()) for name, n in recorded.items())
        return n_edited >= max(_FEW_EDITS, recorded.total() / 5, 0.6 * by_chance)


def _last(names: ColumnNames, name: str) -> str | None:
    """Where a file had a column of this name already, `fill` numbered its own."""
    found = names.get(name)
    for number in count(2):
        if found is None or (later := names.get(f"{name}_{number}")) is None:
            break
        found = later
    return found


def bare(cells: pl.Series) -> pl.Series:
    """Cells as text without the spaces around it, and null where that leaves nothing."""
    return as_text(unnamed(cells)).str.strip_chars().replace("", None)


def _number(cells: pl.Series) -> pl.Series:
    return cells.str.replace(",", ".").cast(pl.Float64, strict=False)

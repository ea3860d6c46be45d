"""A file's tags, read and written in the form that the file has them."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from ast import literal_eval
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from priory.data.labels import Classes
from priory.data.series import as_text
from priory.data.sparse import Sparse
from priory.data.tags import TagForm, as_lists
from priory.data.typer.spellings import MISSING, TRUTHS
from priory.errors import InputError
from priory.io.files.cells import unnamed
from priory.io.files.fill_marks import bare
from priory.io.files.messages import quoted

NO_TAGS = "[]"  # in a cell, since a blank one is not labeled yet
_LISTS = pl.List(pl.String)
_TICKS = {**TRUTHS, "1": True, "1.0": True, "x": True, "0": False, "0.0": False}


class TagCells(ABC):
    """Labels are a column of lists, or of structs with a field for each tag."""

    columns: list[str]
    form: TagForm

    @abstractmethod
    def read(self, cells: pl.DataFrame) -> pl.Series: ...

    @abstractmethod
    def is_open(self, labels: pl.Series) -> pl.Series:
        """Which rows have something to fill."""

    @abstractmethod
    def without_guesses(self, labels: pl.Series, record: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The labels that people gave, and the rows whose guess is still as `record` has it."""

    @abstractmethod
    def filled(
        self, cells: pl.DataFrame, labels: pl.Series, guess: pl.Series, stale: pl.Series
    ) -> tuple[dict[str, pl.Series], pl.Series]:
        """The tags' columns with the guessed lists in the `stale` rows, and a record of that."""


@dataclass
class OneColumn(TagCells):
    """Lists as such, lists in brackets, or tags with a sign between them."""

    columns: list[str]
    form: TagForm
    missing: frozenset[str] = MISSING
    example: str = ""  # a cell with several tags, whose manner is followed

    def read(self, cells: pl.DataFrame) -> pl.Series:
        column = unnamed(cells[self.columns[0]])
        if column.dtype.base_type() in (pl.List, pl.Array):
            return column.cast(_LISTS)
        texts = bare(column)
        distinct = texts.drop_nulls().unique()
        lists = pl.Series([self._split(cell) for cell in distinct], dtype=_LISTS)
        if not len(distinct):
            return lists.clear(len(texts))
        places = np.arange(len(distinct))
        return lists.gather(texts.replace_strict(distinct, places, return_dtype=pl.UInt32))

    def _split(self, cell: str) -> list[str] | None:
        if cell in self.missing:
            return None
        if (tags := bracketed(cell)) is None:
            sign = self.form.sign
            tags = cell.split(None if sign == " " else sign) if sign else [cell]
        return [name for tag in tags if tag is not None and (name := str(tag).strip())]

    def is_open(self, labels: pl.Series) -> pl.Series:
        return labels.is_null()

    def without_guesses(self, labels: pl.Series, record: pl.Series) -> tuple[pl.Series, pl.Series]:
        recorded = self.read(pl.DataFrame({self.columns[0]: record}))
        guessed = (_in_order(labels) == _in_order(recorded)).fill_null(False)
        return _where(~guessed, labels), guessed

    def filled(
        self, cells: pl.DataFrame, labels: pl.Series, guess: pl.Series, stale: pl.Series
    ) -> tuple[dict[str, pl.Series], pl.Series]:
        given = unnamed(cells[self.columns[0]])
        if given.dtype.is_nested():
            given = given.cast(pl.List(given.dtype.inner))  # type: ignore[attr-defined]
            new = guess.cast(given.dtype if given.dtype != pl.List(pl.Null) else _LISTS)
        else:
            new = self.written(guess)
        return {self.columns[0]: new.zip_with(stale, given.cast(new.dtype))}, self.written(guess)

    def written(self, lists: pl.Series) -> pl.Series:
        """Lists of tags as text."""
        if sign := self.form.sign:
            between = sign + " " * (sign + " " in self.example and sign != " ")
            return lists.list.join(between).replace("", NO_TAGS)
        rows = lists.to_list()
        if (own := bracketed(self.example)) and all(type(tag) is int for tag in own):
            rows = [
                row and [int(t) if t.lstrip("-").isdecimal() else t for t in row] for row in rows
            ]
        spell: Any = repr if self.example.startswith("['") else _as_json
        return pl.Series([None if row is None else spell(row) for row in rows], dtype=pl.String)


@dataclass
class ManyColumns(TagCells):
    """A column for each tag. Where no cell says no, a blank beside a tick does."""

    columns: list[str]
    form: TagForm
    names: list[str]  # of the tags
    missing: frozenset[str] = MISSING
    spelled: tuple[str | None, str] = ("0", "1")

    def spelled_like(self, sample: Mapping[str, pl.Series]) -> ManyColumns:
        """Having seen how these cells spell no and yes."""
        cells = pl.concat(bare(sample[name]) for name in self.columns).drop_nulls()
        truths = self._truths(cells, self.columns[0], strict=False)
        no, yes = (cells.filter(truths == value).first() for value in (0, 1))
        if yes is not None:
            self.spelled = None if no is None else str(no), str(yes)
        return self

    def _truths(self, texts: pl.Series, name: str, strict: bool = True) -> pl.Series:
        truths = texts.str.to_lowercase().replace_strict(
            _TICKS, default=None, return_dtype=pl.Boolean
        )
        odd = texts.filter(truths.is_null() & ~texts.is_in(list(self.missing)))
        if strict and len(odd):
            raise InputError(
                f"with several label columns, each holds 0 or 1, or no or yes, but {quoted(name)} "
                f"has {quoted(odd[0])}"
            )
        return truths.cast(pl.Float64)

    def read(self, cells: pl.DataFrame) -> pl.Series:
        marks = np.column_stack([self._truths(bare(cells[c]), c) for c in self.columns])
        if self.spelled[0] is None:
            marks[(marks == 1).any(axis=1, keepdims=True) & np.isnan(marks)] = 0
        return self._labels(marks)

    def _labels(self, marks: Any) -> pl.Series:
        return pl.DataFrame(marks, self.names, orient="row").to_struct()

    def is_open(self, labels: pl.Series) -> pl.Series:
        return pl.Series(np.isnan(labels.struct.unnest().to_numpy()).any(axis=1))

    def without_guesses(self, labels: pl.Series, record: pl.Series) -> tuple[pl.Series, pl.Series]:
        marks = labels.struct.unnest().to_numpy().copy()
        guessed = np.zeros(len(marks), bool)
        for text in record.drop_nulls().unique():
            rows, own = np.flatnonzero((record == text).fill_null(False)), text.split()
            if len(own) == len(self.names):
                cells = np.flatnonzero(np.array(own) != "-")
                now = np.nan_to_num(marks[np.ix_(rows, cells)]) == 1
                rows = rows[(now == (np.array(own)[cells] == "1")).all(axis=1)]
                guessed[rows], marks[np.ix_(rows, cells)] = True, np.nan
        return self._labels(marks), pl.Series(guessed)

    def filled(
        self, cells: pl.DataFrame, labels: pl.Series, guess: pl.Series, stale: pl.Series
    ) -> tuple[dict[str, pl.Series], pl.Series]:
        """The record has a 0 or a 1 for each cell that was guessed, and a dash for the others."""
        columns, record = {}, []
        for column, name in zip(self.columns, self.names, strict=True):
            given, has = unnamed(cells[column]), guess.list.contains(name)
            is_blank = labels.struct.field(name).is_nan() & stale
            if given.dtype.is_numeric() or given.dtype == pl.Boolean:
                new = _where(has.fill_null(False), has) if self.spelled[0] is None else has
                new = new.cast(given.dtype)
            else:
                given, new = as_text(given), pl.Series(self.spelled).gather(has.cast(pl.UInt32))
            columns[column] = new.zip_with(is_blank, given)
            record.append(_where(is_blank, has.cast(pl.Int8).cast(pl.String)).fill_null("-"))
        joined = pl.select(pl.concat_str(map(pl.lit, record), separator=" ")).to_series()
        return columns, _where(guess.is_not_null(), joined)


def bracketed(cell: str) -> list[Any] | None:
    """The items of a list that is written as JSON or Python write it.

    >>> bracketed("['a', 'b']"), bracketed("[draft]")
    (['a', 'b'], None)
    """
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    for parse in (json.loads, literal_eval):
        try:
            return items if isinstance(items := parse(cell), list) else None
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def are_lists(sample: pl.Series) -> bool:
    """Whether these cells can only be lists of tags. Pairs of numbers may be ranges."""
    if sample.dtype.base_type() in (pl.List, pl.Array):
        return True
    if sample.dtype != pl.String or not len(cells := bare(sample).drop_nulls().unique()):
        return False
    cells = cells.filter(~cells.is_in(list(MISSING)))
    if not len(cells) or not cells.str.starts_with("[").all():
        return False
    lists = [bracketed(cell) for cell in cells.sort().head(200)]
    is_range = (len(row) == 2 and not isinstance(row[0], str) for row in lists if row is not None)
    return None not in lists and not all(is_range)


def guessed_lists(classes: Classes, chosen: Sparse) -> pl.Series:
    return as_lists(classes, chosen).cast(_LISTS)


def _as_json(row: list[Any]) -> str:
    return json.dumps(row, ensure_ascii=False)


def _in_order(lists: pl.Series) -> pl.Series:
    return lists.list.unique().list.sort().list.join("\n")


def _where(kept: pl.Series, values: pl.Series) -> pl.Series:
    return values.zip_with(kept, values.clear(len(values)))

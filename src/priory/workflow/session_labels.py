"""What a labeling session knows of each row: its answer, and where that came from."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.kernels.arrays import Codes, Flags, Floats, Ints

Answer = tuple[str, ...]  # one class, or any number of tags in sorted order
Classes = dict[str, str]  # in the order of their keys on the page, each with its description

BLANK = -1

# Rows labeled in bulk are alike, and some are wrong. At full weight they skew the classes, and pass
# for proof of an accuracy that other rows do not reach. Totals of 5 to 20 did about equally well.
_BULK_TOTAL, _BULK_MOST = 10, 0.5


def spelled(answer: Answer) -> str:
    return ", ".join(answer)


class Origin(IntEnum):
    """From `FILE` on, a row has a label to learn from. Journals store the names."""

    NONE = 0
    SKIPPED = 1
    MODEL = 2  # an earlier `fill` wrote it
    FILE = 3
    BULK = 4
    HAND = 5
    CHECKED = 6  # looked at a second time, so it is not doubted again


class Edit(NamedTuple):
    """New states for some rows, and the classes from then on."""

    rows: Ints
    codes: Codes
    origins: NDArray[np.int8]
    classes: Classes


class Codebook:
    """A number for each distinct answer. It only grows, so threads can share it."""

    def __init__(self) -> None:
        self.answers: list[Answer] = []
        self._codes: dict[Answer, int] = {}
        self._lock = Lock()

    def code(self, answer: Answer | None) -> int:
        if answer is None:
            return BLANK
        with self._lock:
            if answer not in self._codes:
                self._codes[answer] = len(self.answers)
                self.answers.append(answer)
            return self._codes[answer]

    def codes(self, answers: Iterable[Answer | None]) -> Codes:
        return np.fromiter(map(self.code, answers), np.int32)

    def answer(self, code: int) -> Answer | None:
        return None if code == BLANK else self.answers[code]

    def having(self, name: str, codes: Codes) -> Flags:
        """Which of these answers hold the class."""
        return np.array([*(name in answer for answer in self.answers), False])[codes]

    def counts(self, codes: Codes) -> dict[str, int]:
        """How many of these answers hold each class."""
        counts: dict[str, int] = {}
        sizes = np.bincount(codes + 1)[1:]
        for code in np.flatnonzero(sizes).tolist():
            for name in self.answers[code]:
                counts[name] = counts.get(name, 0) + int(sizes[code])
        return counts


class RowLabels(NamedTuple):
    """The state of every row. An edit makes a new one, so a reader needs no lock."""

    book: Codebook
    codes: Codes
    origins: NDArray[np.int8]
    classes: Classes
    revision: int = 0

    @property
    def is_labeled(self) -> Flags:
        return self.origins >= int(Origin.FILE)

    @property
    def is_bulk(self) -> Flags:
        return np.asarray(self.origins == int(Origin.BULK))

    @property
    def are_open(self) -> Flags:
        """The rows that may be suggested."""
        return np.asarray(~self.is_labeled & (self.origins != int(Origin.SKIPPED)))

    def answer(self, row: int) -> Answer | None:
        return self.book.answer(self.codes[row])

    def label(self, row: int) -> Answer | None:
        """The row's answer, unless it is only a guess."""
        return self.answer(row) if self.origins[row] >= Origin.FILE else None

    def differs_from(self, other: RowLabels) -> Flags:
        """In what a model would learn from, or a file would show."""
        differs = (self.codes != other.codes) | (self.is_labeled != other.is_labeled)
        return np.asarray(differs | (self.is_bulk != other.is_bulk))

    def weights(self) -> Floats:
        """1, but for the rows that got one answer in bulk, which share a total."""
        weights, codes = np.ones(len(self.codes)), self.codes[is_bulk := self.is_bulk]
        shares = np.minimum(_BULK_TOTAL / np.bincount(codes)[codes], _BULK_MOST)
        weights[is_bulk] = shares.round(6).clip(1e-6)
        return weights

    def edited(self, edit: Edit) -> RowLabels:
        codes, origins = self.codes.copy(), self.origins.copy()
        codes[edit.rows], origins[edit.rows] = edit.codes, edit.origins
        return RowLabels(self.book, codes, origins, edit.classes, self.revision + 1)

    def at(self, rows: Ints) -> Edit:
        """The edit that brings these rows back to this state."""
        return Edit(rows, self.codes[rows], self.origins[rows], self.classes)

    def giving(self, rows: Ints, answer: Answer | None, origin: Origin) -> Edit:
        codes = np.full(len(rows), self.book.code(answer), np.int32)
        classes = self.classes | {name: "" for name in answer or () if name not in self.classes}
        return Edit(rows, codes, np.full(len(rows), origin, np.int8), classes)

    def marking(self, rows: Ints, origin: Origin) -> Edit:
        return self.at(rows)._replace(origins=np.full(len(rows), origin, np.int8))

    def renaming(self, old: str, new: str) -> Edit:
        """If `new` is a class already, the two are merged."""
        rows = np.flatnonzero(self.book.having(old, self.codes))
        distinct, back = np.unique(self.codes[rows], return_inverse=True)
        answers = (self.book.answers[code] for code in distinct)
        renamed = (tuple(sorted({new if n == old else n for n in each})) for each in answers)
        classes = {
            new if name == old else name: description
            for name, description in self.classes.items()
            if name != old or new not in self.classes
        }
        return Edit(rows, self.book.codes(renamed)[back], self.origins[rows], classes)

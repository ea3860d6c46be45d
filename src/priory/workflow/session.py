"""One labeling session, under the page and under `suggest --interactive` alike.

An answer is in the journal before its method returns. The refit and the labeled copy follow on
threads of their own.
"""

from __future__ import annotations

import secrets
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from threading import RLock
from typing import NamedTuple

import numpy as np

from priory.data.source import MemorySource
from priory.data.typer.spellings import MISSING, value_key
from priory.errors import InputError
from priory.io.files.answers import LabeledCopy
from priory.io.files.messages import counted, quoted
from priory.kernels.arrays import Ints
from priory.workflow.recipe import Recipe
from priory.workflow.session_background import Follower
from priory.workflow.session_journal import Journal
from priory.workflow.session_labels import BLANK, Answer, Codebook, Edit, Origin, RowLabels, spelled
from priory.workflow.session_learning import Doubt, Learner, Lesson, Reading
from priory.workflow.session_tags import TagLearner

_LONGEST_NAME = 200
_NO_TAG = "having no tag"
# One row in this many is random. Hard rows alone cannot show how often sure guesses are right.
_SPOT_CHECK = 3
_WRITING_REST = 10  # so that writing the copy takes a tenth of the time at most
_LAST_FIT = 5  # seconds to wait for a fit that is under way at the end


class Step(NamedTuple):
    """Something that the user did, and can undo."""

    id: str
    text: str
    undoing: Edit


class Session:
    """Rows count from 0. Any thread may call any method."""

    def __init__(self, copy: LabeledCopy, source: MemorySource, recipe: Recipe) -> None:
        self.copy, self.source, self.recipe = copy, source, recipe
        self.has_tags = source.form is not None
        self.steps: list[Step] = []
        self._given = self._written = _labels_of(copy)
        self.journal = Journal(copy)
        try:
            self.labels = self._with_all_classes(self.journal.resumed(self._given))
        except BaseException:
            self.journal.close()
            raise
        learner = TagLearner if self.has_tags else Learner
        self.learner = learner(source, recipe, self.labels.book, copy.cells.height)
        self.lesson: Lesson | None = None
        self.swept = 0.0  # the share of the rows that the latest model has guessed
        self._doubts: tuple[Lesson | None, list[Doubt]] = None, []
        self._wants_guesses = self._wants_doubts = self._needs_copy = self._is_closed = False
        self._shown: int | None = None
        self._lock = RLock()
        self.learning = Follower(self._learn)
        self.writing = Follower(self._write, _WRITING_REST)
        for follower in (self.learning, self.writing):
            follower.wake()
            follower.start()

    def _with_all_classes(self, labels: RowLabels) -> RowLabels:
        """A named class is added only once, so that it does not come back after a renaming."""
        named, earlier = self.recipe.options.get("classes") or {}, self.journal.facts.get("named")
        found = sorted(labels.book.counts(labels.codes), key=lambda name: (name.zfill(20), name))
        if not all(name.isdigit() for name in found):
            found.sort(key=str.casefold)
        spelled = {value_key(name): name for name in (*labels.classes, *found)}
        classes = dict(labels.classes)
        for given, description in named.items():
            name = spelled.get(value_key(str(given)), str(given))
            if name in classes or str(given) not in (earlier or ()) or not labels.classes:
                classes[name] = description
        self.journal.note(named=list(map(str, named)))
        return labels._replace(classes=classes | {n: "" for n in found if n not in classes})

    def next_row(self) -> int | None:
        """The row most worth labeling. It stays the same until it is answered or skipped."""
        with self._lock:
            are_open, queue = self.labels.are_open, self.lesson.queue if self.lesson else []
            if self.lesson and len(self.steps) % _SPOT_CHECK == _SPOT_CHECK - 1:
                queue = self.lesson.spot_checks + queue
            rows = (row for row in (self._shown, *queue) if row is not None and are_open[row])
            self._shown = next(rows, None)
            if self._shown is None and len(left := self.learner.rows[are_open[self.learner.rows]]):
                # The user is ahead of the model, and any row is better than a wait.
                self._shown = int(np.random.default_rng(len(left)).choice(left))
            return self._shown

    def reading(self, row: int, doubt: Doubt | None = None) -> Reading | None:
        if (lesson := self.lesson) is None or lesson.model is None:
            return None
        if doubt is not None:
            return self.learner.read_doubt(lesson.model, doubt)
        return lesson.readings.get(row) or self.learner.read(lesson.model, [row]).get(row)

    def class_named(self, typed: str) -> str:
        """The class that a name means, or the name if a new class can have it."""
        name, classes = " ".join(typed.split()), self.labels.classes
        if typed in classes:
            return typed
        if known := {value_key(each): each for each in classes}.get(value_key(name)):
            return known
        return self._new_name(name)

    def _new_name(self, name: str) -> str:
        if not name or name in MISSING:
            raise InputError(f"{quoted(name)} would be read as no label")
        is_odd = any(unicodedata.category(sign) in ("Cc", "Cs") for sign in name)
        if is_odd or len(name) > _LONGEST_NAME or not self.copy.can_hold(name):
            raise InputError(f"this column cannot hold {name[:60]!r}")
        return name

    def _answer(self, names: Iterable[str]) -> Answer:
        answer = tuple(sorted(set(map(self.class_named, names))))
        if len(answer) != 1 and not self.has_tags:
            raise InputError("a row takes one class")
        return answer

    def label(self, row: int, names: Iterable[str] | None, checked: bool = False) -> None:
        """Give a row its label, or with None take it away. A checked one is not doubted again."""
        with self._lock:
            rows, answer = np.array([row]), None if names is None else self._answer(names)
            origin = Origin.NONE if answer is None else Origin.CHECKED if checked else Origin.HAND
            verb = "Kept" if answer == self.labels.label(row) else "Labeled"
            text = f"{verb} row {row + 1:,} as {spelled(answer or ()) or _NO_TAG}"
            text = f"Cleared row {row + 1:,}" if answer is None else text
            self._do(self.labels.giving(rows, answer, origin), text)

    def label_all(self, rows: Ints, names: Iterable[str], replace: bool = False) -> None:
        """Label rows in bulk. Those that have a label keep it, unless it is to be replaced."""
        with self._lock:
            answer, labels = self._answer(names), self.labels
            if not self.copy.takes_columns:
                raise InputError(
                    "labels in bulk need a copy with columns; name a .csv file with -o"
                )
            differs = labels.codes[rows] != labels.book.code(answer)
            if not len(rows := rows[~labels.is_labeled[rows] | (replace & differs)]):
                raise InputError("each of these rows has a label already")
            text = f"Labeled {counted(len(rows), 'row')} as {spelled(answer) or _NO_TAG}"
            self._do(labels.giving(rows, answer, Origin.BULK), text)

    def skip(self, row: int) -> None:
        with self._lock:
            if self.labels.label(row) is None:
                edit = self.labels.marking(np.array([row]), Origin.SKIPPED)
                self._do(edit, f"Skipped row {row + 1:,}")

    def bring_back_skipped(self) -> None:
        with self._lock:
            rows = np.flatnonzero(self.labels.origins == Origin.SKIPPED)
            origins = np.where(self.labels.codes[rows] == BLANK, Origin.NONE, Origin.MODEL)
            edit = self.labels.at(rows)._replace(origins=origins.astype(np.int8))
            self._do(edit, f"Brought back {counted(len(rows), 'skipped row')}")

    def rename(self, old: str, typed: str) -> None:
        """Rename a class in every row. The name of another class merges the two."""
        with self._lock:
            if old not in self.labels.classes:
                raise InputError(f"there is no class {quoted(old)}")
            if (new := self.class_named(typed)) == old:  # only its spelling changes
                new = self._new_name(" ".join(typed.split()))
            if new != old:
                text = "Merged {} into {}" if new in self.labels.classes else "Renamed {} to {}"
                self._do(self.labels.renaming(old, new), text.format(old, new))

    def undo(self) -> Step:
        with self._lock:
            if not self.steps:
                raise InputError("there is nothing to undo")
            self._apply(edit := self.steps[-1].undoing)
            if len(edit.rows) == 1:
                self._shown = int(edit.rows[0])
            return self.steps.pop()

    def _do(self, edit: Edit, text: str) -> None:
        undoing = self.labels.at(edit.rows)
        self._apply(edit)
        self.steps.append(Step(secrets.token_hex(4), text, undoing))

    def _apply(self, edit: Edit) -> None:
        labels = self.labels.edited(edit)
        self.journal.record(edit.rows, labels)
        self.labels = labels
        self.learning.wake()
        self.writing.wake()

    def want(self, guesses: bool = False, doubts: bool = False) -> None:
        """Say what is worth working out in each pause, beside the model."""
        is_more = guesses > self._wants_guesses or doubts > self._wants_doubts
        self._wants_guesses, self._wants_doubts = guesses, doubts
        if is_more:
            self.learning.wake()

    @property
    def doubts(self) -> list[Doubt] | None:
        """The labels to check, least probable first; None if they were never audited."""
        (lesson, doubts), labels = self._doubts, self.labels
        standing = (
            doubt
            for doubt in doubts
            if labels.codes[doubt.row] == doubt.code
            and Origin.FILE <= labels.origins[doubt.row] < Origin.CHECKED
            and set(doubt.likelier) <= labels.classes.keys()
        )
        return None if lesson is None else list(standing)

    @property
    def is_learned(self) -> bool:
        """Whether the model knows every answer."""
        if (lesson := self.lesson) is None or lesson.labels.classes != self.labels.classes:
            return False
        return lesson.labels is self.labels or not self.labels.differs_from(lesson.labels).any()

    @property
    def is_audited(self) -> bool:
        return self._doubts[0] is self.lesson and self.is_learned

    @property
    def course(self) -> list[list[float]]:
        """After each refit: the number of labels, and the score with its interval."""
        return list(self.journal.facts.get("course", []))

    def _learn(self) -> None:
        labels, lesson = self.labels, self.lesson
        if lesson is None or not self.is_learned or self._has_run_out(lesson):
            self.lesson = lesson = self.learner.learn(labels)
            self.swept = 0.0
            self._chart(lesson)

        def is_idle() -> bool:
            return self.labels is labels and not self._is_closed

        if self._wants_guesses and lesson.model is not None and self.swept < 1:
            for self.swept in self.learner.sweep(lesson.model):  # noqa: B020
                if not (is_idle() and self._wants_guesses):
                    break
        if self._wants_doubts and is_idle() and not self.is_audited:
            self._doubts = lesson, self.learner.doubts(labels)

    def _has_run_out(self, lesson: Lesson) -> bool:
        are_open = self.labels.are_open
        return bool(are_open.any() and not are_open[lesson.queue].any())

    def _chart(self, lesson: Lesson) -> None:
        n_labeled = int(lesson.labels.is_labeled.sum())
        course = [point for point in self.course if point[0] < n_labeled]
        if lesson.score is not None:
            course.append([n_labeled, *(round(figure, 4) for figure in lesson.score)])
        if not self._is_closed:
            self.journal.note(course=course)

    def _write(self) -> None:
        labels, is_owed = self.labels, self._needs_copy and not Path(self.copy.output).exists()
        if not (is_owed or labels.differs_from(self._written).any()):
            return
        rows = np.flatnonzero(labels.differs_from(self._given))
        given = list(map(labels.book.answer, labels.codes[rows].tolist()))
        is_weighed = self.copy.has_weights or labels.is_bulk.any()
        vouched = rows[labels.is_labeled[rows] | (labels.codes[rows] == BLANK)]
        with self.journal.writing(labels.revision):
            self.copy.write(
                rows, given, vouched, self.learner.weights(labels) if is_weighed else None
            )
        self._written = labels

    def save(self, even_unchanged: bool = False) -> None:
        """Wait until the copy holds every answer."""
        self._needs_copy |= even_unchanged
        self.writing.wake()
        self.writing.wait()

    def close(self) -> None:
        self._is_closed = True
        try:
            self.save()
        finally:
            self.writing.stop()
            self.learning.stop(_LAST_FIT)
            self.journal.close()


def _labels_of(copy: LabeledCopy) -> RowLabels:
    book = Codebook()
    codes = book.codes([*copy.answers, None])[copy.places]
    origins = np.select([copy.guessed, codes != BLANK], [Origin.MODEL, Origin.FILE], Origin.NONE)
    return RowLabels(book, codes, origins.astype(np.int8), dict.fromkeys(copy.fixed_tags, ""))

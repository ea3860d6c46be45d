"""A session's answers on disk: each at once in a journal, and soon after in the labeled copy.

Writing a large file anew takes seconds, and a row in SQLite a millisecond. The journal also keeps
what the copy has no column for: where each label came from, the skips, and the course so far.
"""

from __future__ import annotations

import json
import shutil
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
import polars as pl

from priory.errors import InputError
from priory.io.files.answers import LabeledCopy
from priory.io.files.messages import counted
from priory.kernels.arrays import Ints
from priory.workflow.session_labels import Edit, Origin, RowLabels

ENDING = ".journal"

_FORMAT = 1
_SETUP = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS answers (
        row INTEGER PRIMARY KEY, checksum INTEGER, label TEXT, source TEXT, revision INTEGER
    );
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
"""


class Journal:
    """It stays locked while it is open, so two programs cannot label into one file."""

    def __init__(self, copy: LabeledCopy) -> None:
        self.copy, self.path = copy, Path(copy.output + ENDING)
        self.notes: list[str] = []
        self._lock = RLock()
        if not self.path.exists() and (own := copy.file.rows.origin.path).exists():
            self.path.touch(own.stat().st_mode & 0o666 | 0o600)  # as private as the rows are
        self._database = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
        try:
            with self._transaction() as database:
                database.executescript(_SETUP)
                rows = database.execute("SELECT name, value FROM facts").fetchall()
        except InputError:
            self._database.close()
            raise
        self.facts: dict[str, Any] = {name: json.loads(value) for name, value in rows}

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database:
                yield self._database
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                raise InputError(f"another priory is labeling into {self.copy.output}") from None
            raise InputError(f"nothing could be saved in {self.path}: {error}") from None

    def note(self, **facts: Any) -> None:
        with self._transaction() as database:
            pairs = [(name, json.dumps(value)) for name, value in facts.items()]
            database.executemany("REPLACE INTO facts VALUES (?, ?)", pairs)
        self.facts |= facts

    def record(self, rows: Ints, labels: RowLabels) -> None:
        """Keep the state of these rows. When this returns, it is on the disk."""
        spelled = {c: json.dumps(labels.book.answer(c)) for c in set(labels.codes[rows].tolist())}
        sources = [origin.name.lower() for origin in Origin]
        columns = (
            rows.tolist(),
            self._checksums(rows),
            map(spelled.get, labels.codes[rows].tolist()),
            map(sources.__getitem__, labels.origins[rows].tolist()),
        )
        with self._transaction() as database:
            database.executemany(
                f"REPLACE INTO answers VALUES (?, ?, ?, ?, {labels.revision:d})",
                zip(*columns, strict=True),
            )
            self.note(classes=labels.classes, revision=labels.revision)  # commits both

    def resumed(self, given: RowLabels) -> RowLabels:
        """The input's labels, with the answers of earlier sessions."""
        self._claim_the_copy()
        with self._transaction() as database:
            entries = database.execute("SELECT * FROM answers").fetchall()
        if not entries:
            return given._replace(classes=self.facts.get("classes", given.classes))
        was, checksums, spelled, sources, revisions = zip(*entries, strict=True)
        answers = {each: json.loads(each) for each in set(spelled)}
        known = {k: given.book.code(None if a is None else tuple(a)) for k, a in answers.items()}
        codes = np.array([known[each] for each in spelled], np.int32)
        origins = np.array([Origin[source.upper()] for source in sources], np.int8)
        rows = self._found(np.array(was), checksums)
        is_written = self.copy.in_place & (np.array(revisions) <= self.facts.get("written", 0))
        if n_lost := int(((rows < 0) & ~is_written & (origins >= Origin.BULK)).sum()):
            lost = f"{counted(n_lost, 'row')} that you labeled changed in {self.copy.file.name}"
            if not self.copy.in_place:
                raise InputError(f"{lost}; {self._how_to_go_on}")
            self.notes.append(f"{lost} before the labels were written there.")
        # A label that was written and has changed since was edited by the user, who knows best.
        kept = (rows >= 0) & (~is_written | (given.codes[rows] == codes))
        edit = Edit(rows[kept], codes[kept], origins[kept], self.facts["classes"])
        labels = given._replace(revision=self.facts["revision"]).edited(edit)
        if not np.array_equal(edit.rows, was):
            with self._transaction() as database:
                database.execute("DELETE FROM answers")
                self.record(edit.rows, labels)
        return labels

    @property
    def _how_to_go_on(self) -> str:
        return f"to go on, give {self.copy.output} as the input, or name a new file with -o"

    def _claim_the_copy(self) -> None:
        """Refuse to write over anything but what an earlier session made of the same input."""
        copy, facts, digest = self.copy, self.facts, self.copy.digest()
        name = Path(copy.output if copy.in_place else copy.file.title).name
        if facts.get("format", _FORMAT) != _FORMAT:
            raise InputError(f"{self.path} is from a newer priory")
        if facts.get("column", copy.column) != copy.column and self._has_answers:
            raise InputError(
                f"{copy.output} holds your labels for {facts['column']!r}; to label another "
                "column, name a new file with -o"
            )
        if not copy.in_place and digest is not None:
            is_ours = digest == facts.get("digest")
            if facts.get("input") != name or not (is_ours or facts.get("writing")):
                raise InputError(
                    f"{copy.output} exists, and may hold your labels; {self._how_to_go_on}"
                )
            if not is_ours:  # priory was killed as it wrote, or the file was edited after that
                shutil.copy2(copy.output, f"{copy.output}.bak")
        self.note(format=_FORMAT, column=copy.column, input=name, digest=digest, writing=False)

    def _checksums(self, rows: Ints | slice) -> list[int]:
        return [zlib.crc32(line) for line in self.copy.lines(rows).cast(pl.Binary).fill_null(b"")]

    def _found(self, rows: Ints, checksums: tuple[int, ...]) -> Ints:
        """Where these rows are now, or -1: the file may have been sorted, or added to."""
        stayed = rows < self.copy.cells.height
        stayed[stayed] = np.array(self._checksums(rows[stayed])) == np.array(checksums)[stayed]
        if stayed.all():
            return rows
        places, taken = defaultdict(list), set(rows[stayed].tolist())
        for row, checksum in enumerate(self._checksums(slice(None))):
            if row not in taken:
                places[checksum].append(row)
        found = rows.copy()
        for at in np.flatnonzero(~stayed)[::-1]:
            found[at] = (places[checksums[at]] or [-1]).pop()
        return found

    @contextmanager
    def writing(self, revision: int) -> Iterator[None]:
        """Around each writing of the copy."""
        if self.copy.digest() not in (self.facts["digest"], None):
            raise InputError(
                f"another program changed {self.copy.output}, so it is left as it is; your labels "
                f"are safe in {self.path}, and join it if you start again with it as the input"
            )
        self.note(writing=True)
        try:
            yield
            self.facts |= {"digest": self.copy.digest(), "written": revision}
        finally:
            self.note(
                writing=False, digest=self.facts["digest"], written=self.facts.get("written", 0)
            )

    @property
    def _has_answers(self) -> bool:
        return "revision" in self.facts

    def close(self) -> None:
        with self._lock:
            self._database.close()
        if not self._has_answers and "results" not in self.facts:
            self.path.unlink(missing_ok=True)

"""A session as the JSON that the page draws. Cells and names are always plain strings."""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np

from priory.data.schema import Kind
from priory.errors import InputError
from priory.kernels.arrays import Ints
from priory.model.answers import NEW
from priory.report.evidence_bars import words_of
from priory.workflow.session import Session
from priory.workflow.session_labels import Origin
from priory.workflow.session_learning import Doubt, Reading

Json = dict[str, Any]

ACCURACIES = (0.8, 0.9, 0.95, 0.98, 0.99)

_MARKED = 20_000  # characters of a text in which the evidence is marked
_PROSE = 80  # characters, from which any cell is laid out as a text
_FAINT = 0.18  # of the strongest evidence in a row; weaker is not marked
_MARKS, _TERMS_A_MARK = 6, 10  # so many terms are marked, and more in a longer row
_COURSE_POINTS = 80
_LISTED_COLUMNS, _LISTED_CHARACTERS, _LEAD = 12, 240, 60


def state(session: Session) -> Json:
    labels, lesson, doubts = session.labels, session.lesson, session.doubts
    counts = labels.book.counts(labels.codes[labels.is_labeled])
    sources = {o.name.lower(): int(np.count_nonzero(labels.origins == int(o))) for o in Origin}
    followers = {"The file was not written": session.writing, "Learning failed": session.learning}
    return {
        "file": Path(session.copy.file.title).name,
        "column": session.copy.column,
        "output": session.copy.output,
        "tags": session.has_tags,
        "revision": labels.revision,
        "rows": len(labels.codes),
        "labeled": int(np.count_nonzero(labels.is_labeled)),
        "sources": sources,
        "classes": [{"name": name, "count": counts.get(name, 0)} for name in labels.classes],
        "step": next(({"id": step.id, "text": step.text} for step in session.steps[-1:]), None),
        "lesson": lesson and lesson.labels.revision,
        "learned": session.is_learned,
        "audited": session.is_audited,
        "swept": session.swept,
        "doubts": None if doubts is None else len(doubts),
        "model": _model(session),
        "errors": [f"{what}: {_cause(f.error)}" for what, f in followers.items() if f.error],
    }


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) if isinstance(error, InputError) else "the terminal has the details"


def _model(session: Session) -> Json | None:
    if (lesson := session.lesson) is None or (model := lesson.model) is None:
        return None
    course = session.course
    return {
        "accuracy": lesson.score and lesson.score[0],
        "interval": lesson.score and lesson.score[1:],
        "notes": model.assessment.notes if model.assessment else (),
        "course": course[:: -(len(course) // _COURSE_POINTS + 1)][::-1],
        "unlabeled": lesson.n_unlabeled,
        "sampled": lesson.is_sampled,
        "novel": lesson.n_novel,
        "fillable": [{"accuracy": a, "rows": lesson.n_fillable(a)} for a in (None, *ACCURACIES)],
    }


def _texts_of(session: Session) -> set[str | None]:
    """The file's columns that the model reads as running text."""
    schema, names = session.source.schema, session.copy.file.names
    return {names.get(schema.name(column)) for column in schema.of_kind(Kind.TEXT).tolist()}


def card(session: Session, row: int, doubt: Doubt | None = None) -> Json:
    """One row, with what the model makes of it."""
    labels, texts = session.labels, _texts_of(session)
    reading = session.reading(row, doubt)
    if reading and not set(reading.guess) <= labels.classes.keys():  # renamed since the fit
        reading = None
    words, cells = _evidence(session, reading, texts) if reading else ({}, {})
    shown: Json = {"texts": [], "fields": []}
    for name, cell in session.copy.texts(slice(row, row + 1)).row(0, named=True).items():
        if cell and (name in texts or len(cell) > _PROSE):
            shown["texts"].append({"name": name, "parts": _marked(cell, words.get(name, {}))})
        else:
            shown["fields"].append({"name": name, "value": cell, "weight": cells.get(name, 0)})
    return shown | {
        "row": row,
        "label": labels.label(row),
        "source": Origin(labels.origins[row]).name.lower(),
        "guess": reading and reading.guess,
        "chances": [c for c in reading.chances.items() if c[0] in labels.classes]
        if reading
        else [],
        "sides": reading and reading.sides,
        "novel": bool(reading and reading.novelty >= NEW),
    }


def _evidence(
    session: Session, reading: Reading, texts: set[str | None]
) -> tuple[dict[str, dict[str, float]], dict[str, float]]:
    """The weights of the strongest words and cells, from -1 (against the guess) to 1."""
    names = session.copy.file.names
    terms = [(names.get(term), value, bits) for term, value, bits in reading.evidence]
    known = [(n, value, float(np.clip(bits, -99, 99))) for n, value, bits in terms if n and bits]
    known = sorted((term for term in known if term[2] == term[2]), key=lambda t: -abs(t[2]))
    words: dict[str, dict[str, float]] = {}
    cells: dict[str, float] = {}
    for name, value, bits in known[: _MARKS + len(known) // _TERMS_A_MARK]:
        if abs(weight := round(bits / abs(known[0][2]), 2)) < _FAINT:
            break
        if name in texts:
            words.setdefault(name, {})[value] = weight
        else:
            cells[name] = weight
    return words, cells


def _marked(text: str, weights: dict[str, float]) -> list[tuple[str, float]]:
    """The whole text in parts, each with its weight."""
    text, parts, done = unicodedata.normalize("NFC", text), [], 0
    for word, start, stop in words_of(text[:_MARKED]) if weights else ():
        if start >= done and word in weights:
            parts += [(text[done:start], 0.0), (text[start:stop], weights[word])]
            done = stop
    return [part for part in (*parts, (text[done:], 0.0)) if part[0]]


def listing(session: Session, rows: Ints, wanted: re.Pattern[str]) -> Json:
    """Rows for a table: the texts first, then the columns with most evidence."""
    labels, guesses, texts = session.labels, session.learner.guesses, _texts_of(session)
    model = session.lesson.model if session.lesson else None
    bits = dict(model.ranking.terms) if model and model.ranking else {}
    columns = session.copy.columns
    if len(columns) > _LISTED_COLUMNS:
        strongest = sorted(columns, key=lambda name: (name not in texts, -bits.get(name, 0)))
        columns = [name for name in columns if name in strongest[:_LISTED_COLUMNS]]
    frame, listed = session.copy.texts(rows), []
    prose = {each.name for each in frame if (each.str.len_chars() > _PROSE).any()}
    columns = sorted(columns, key=lambda name: name not in texts)
    for row, cells in zip(rows.tolist(), frame.rows(named=True), strict=True):
        guess = labels.book.answer(guesses.codes[row])
        is_guessed = guess is not None and set(guess) <= labels.classes.keys()
        listed.append(
            {
                "row": row,
                "cells": [_excerpt(cells[name] or "", wanted) for name in columns],
                "label": labels.label(row),
                "source": Origin(labels.origins[row]).name.lower(),
                "guess": guess if is_guessed else None,
                "confidence": float(np.nan_to_num(guesses.confidence[row])),
            }
        )
    return {
        "columns": [{"name": name, "text": name in prose} for name in columns],
        "hidden": len(session.copy.columns) - len(columns),
        "rows": listed,
    }


def _excerpt(cell: str, wanted: re.Pattern[str]) -> list[str]:
    """A cell's start, or the place of a match. Every second part is a match."""
    at, start = found.start() if (found := wanted.search(cell)) else 0, 0
    if at > 2 * _LEAD:
        start = cell.find(" ", at - _LEAD, at) + 1 or at
    return wanted.split("…" * bool(start) + cell[start : start + _LISTED_CHARACTERS])

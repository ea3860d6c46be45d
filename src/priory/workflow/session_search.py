"""Finding a session's rows by their words, class, confidence and the source of their label."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from priory.errors import InputError
from priory.kernels.arrays import Flags, Ints
from priory.model.answers import NEW
from priory.workflow.session import Session
from priory.workflow.session_labels import Origin

_UNSPACED = "\u0e00"  # Thai; from here on come Chinese and Japanese too

SOURCES = {
    "unlabeled": (Origin.NONE, Origin.SKIPPED, Origin.MODEL),
    "labeled": (Origin.FILE, Origin.BULK, Origin.HAND, Origin.CHECKED),
    "hand": (Origin.HAND, Origin.CHECKED),
    "bulk": (Origin.BULK,),
    "file": (Origin.FILE,),
    "model": (Origin.MODEL,),
    "checked": (Origin.CHECKED,),
    "skipped": (Origin.SKIPPED,),
}


@dataclass(frozen=True)
class Filter:
    """A row's class is its label, or else the model's guess. Only guesses have a confidence."""

    words: str = ""
    name: str | None = None
    source: str | None = None
    confidence: tuple[float, float] | None = None  # from the first, and under the second
    novel: bool = False
    order: str = "row"  # or "doubtful" or "sure" first


def terms_of(words: str) -> list[tuple[str, bool]]:
    """Each word or quoted phrase, and whether a row must have it or lack it.

    >>> terms_of('Card "top up" -fee')
    [('card', True), ('top up', True), ('fee', False)]
    """
    found = re.findall(r'(-?)(?:"([^"]+)"?|([^\s"]+))', words.lower())
    return [(phrase or word, not minus) for minus, phrase, word in found]


def _starts_a_word(term: str) -> bool:
    """So that "oil" finds no toilet. Some scripts have no spaces to tell by."""
    return term[0].isalnum() and term[0] < _UNSPACED


def pattern_of(terms: list[str]) -> re.Pattern[str]:
    """Finds any of these in a cell."""
    each = (r"(?<![^\W_])" * _starts_a_word(term) + re.escape(term) for term in terms)
    return re.compile(f"({'|'.join(each) or '(?!)'})", re.IGNORECASE)


class Finder:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._holding = lru_cache(16)(self._search)

    @cached_property
    def _lines(self) -> pl.Series:
        return self.session.copy.lines().str.to_lowercase().fill_null("")

    def _search(self, term: str) -> Flags:
        found = self._lines.str.contains(term, literal=True).to_numpy(writable=True)
        if _starts_a_word(term):
            pattern = r"(?:^|[\W_])" + pl.escape_regex(term)
            found[found] = self._lines.filter(found).str.contains(pattern).to_numpy()
        return found

    def find(self, wanted: Filter) -> Ints:
        labels, guesses = self.session.labels, self.session.learner.guesses
        is_labeled, fits = labels.is_labeled, np.ones(len(labels.codes), bool)
        confidence = np.where(is_labeled, np.nan, guesses.confidence)
        for term, is_wanted in terms_of(wanted.words):
            fits &= self._holding(term) == is_wanted
        if wanted.name is not None:
            codes = np.where(is_labeled, labels.codes, guesses.codes)
            fits &= labels.book.having(wanted.name, codes)
        if wanted.source is not None:
            if wanted.source not in SOURCES:
                raise InputError(f"a label's source is one of {', '.join(SOURCES)}")
            fits &= np.isin(labels.origins, SOURCES[wanted.source])
        if wanted.confidence is not None:
            fits &= (wanted.confidence[0] <= confidence) & (confidence < wanted.confidence[1])
        if wanted.novel:
            fits &= ~is_labeled & (guesses.novelty >= NEW)
        rows = np.flatnonzero(fits)
        if wanted.order == "row":
            return rows
        return rows[np.argsort(confidence[rows] * (-1) ** (wanted.order == "sure"), kind="stable")]

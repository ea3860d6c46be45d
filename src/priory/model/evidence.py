"""A block's log-odds, split among the prior, the user's columns and words, and joint terms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from priory.data.schema import Kind
from priory.data.table import Table
from priory.errors import InputError
from priory.features.text.spans import Index, Spans
from priory.features.text.terms import corpus_of
from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.bag_of_words import ANY_TEXT, among_words
from priory.likelihoods.base import ByCell, ByColumn, ByWord, Joint, Terms
from priory.model.evidence_kernels import add_columns, merge_repeats, two_best
from priory.model.model import Model

PRIOR, OTHER_TAGS = "prior", "other tags"
BITS_A_NAT = 1 / np.log(2)


@dataclass(frozen=True)
class Evidence:
    """For each row's chosen class against its rival. No row lists a column or a word twice."""

    chosen: Codes
    rival: Codes
    columns: Ints  # those that have a term in every row
    joints: list[str]
    nats: Floats  # (rows, terms): the prior, then `columns`, then `joints`
    cells: ByCell | None  # in order of rows, as the words are
    words: list[ByWord]  # one for each text column


def class_named(model: Model, name: Any) -> int:
    """The position of a class that is given by its value, or as that value prints."""
    classes = model.classes.tolist()
    spellings = [str(value).casefold() for value in classes]
    for among, wanted in ((classes, name), (spellings, str(name).strip().casefold())):
        if among.count(wanted) == 1:
            return int(among.index(wanted))
    known = ", ".join(map(repr, classes[:12])) + ", ..." * (len(classes) > 12)
    raise InputError(f"the model has no class {name!r}; it has {known}")


def evidence_of(model: Model, block: Table, against: int | None = None) -> Evidence:
    """The rival is the class at `against`; without it, or where that one wins, the runner-up."""
    scores = model.block_scores(block)
    if model.tagging is not None:
        return evidence_for_tags(model, block, model.tagging.log_odds(scores).argmax(axis=1))
    chosen, rival = np.empty((2, block.n_rows), np.int32)
    two_best(scores, chosen, rival)
    # A row that is impossible in every class gets the prior, and nothing else counts.
    void = np.isneginf(scores[np.arange(block.n_rows), chosen])
    if void.any():
        scores[void] = model.bias
        two_best(scores, chosen, rival)
    if against is not None:
        rival[chosen != against] = against
    evidence = evidence_between(model, block, chosen, np.where(void, chosen, rival))
    evidence.nats[void, 1:] = 0
    evidence.nats[:, 0] = model.bias[chosen] - model.bias[rival]
    return replace(evidence, rival=rival)


def evidence_for_tags(model: Model, block: Table, tags: Ints) -> Evidence:
    """For one tag in each row, against the row's not having it."""
    assert model.tagging is not None
    rival = np.full(block.n_rows, len(model.classes), np.int32)
    evidence = evidence_between(model, block, tags.astype(np.int32), rival)
    scores = model.block_scores(block)
    said = (model.tagging.log_odds(scores) - scores[:, :-1])[np.arange(block.n_rows), tags]
    return replace(evidence, joints=[*evidence.joints, OTHER_TAGS], nats=np.c_[evidence.nats, said])


def evidence_between(model: Model, block: Table, chosen: Codes, rival: Codes) -> Evidence:
    """For any two classes in each row."""
    with np.errstate(invalid="ignore"):
        terms = list(_terms(model, block, chosen, rival))

    by_column = [term for term in terms if isinstance(term, ByColumn)]
    joint = [term for term in terms if isinstance(term, Joint)]
    columns = np.unique(np.concatenate([np.empty(0, np.int64), *(t.columns for t in by_column)]))
    joints = list(dict.fromkeys(term.name for term in joint))
    nats = np.zeros((block.n_rows, 1 + len(columns) + len(joints)))
    nats[:, 0] = model.bias[chosen] - model.bias[rival]
    for term in by_column:
        places = 1 + np.searchsorted(columns, term.columns)
        add_columns(np.require(term.nats, np.float64, ["C", "W"]), places, nats)
    for name, amounts in joint:
        nats[:, 1 + len(columns) + joints.index(name)] += amounts

    cells = [term for term in terms if isinstance(term, ByCell)]
    words = [term for term in terms if isinstance(term, ByWord)]
    texts = sorted({term.column for term in words})
    return Evidence(
        *(chosen, rival, columns, joints, nats),
        cells=_merged_cells(cells) if cells else None,
        words=[_merged_words([term for term in words if term.column == text]) for text in texts],
    )


def _terms(model: Model, block: Table, chosen: Codes, rival: Codes) -> Iterator[Terms]:
    for scorer in model.scorers:
        terms = scorer.terms(block.read(scorer.view), chosen, rival, len(model.bias))
        for term in terms:
            yield from _as_its_kind(term, scorer.view.columns, block)


def _as_its_kind(term: Terms, read: Ints, block: Table) -> Iterator[Terms]:
    """However a column was read, a text gives its words, and any other column one term."""
    kinds = block.schema.kinds
    if isinstance(term, ByWord) and kinds[term.column] != Kind.TEXT:
        nats = np.bincount(term.rows, term.nats, block.n_rows).astype(np.float64)
        yield ByColumn(np.array([term.column]), nats[:, None])
    elif isinstance(term, Joint) and term.name == ANY_TEXT and kinds[read[0]] != Kind.TEXT:
        yield ByColumn(read[:1], term.nats[:, None])
    elif isinstance(term, ByColumn) and (is_text := kinds[term.columns] == Kind.TEXT).any():
        yield ByColumn(term.columns[~is_text], term.nats[:, ~is_text])
        for column in np.unique(term.columns[is_text]).tolist():
            nats = term.nats[:, term.columns == column].sum(axis=1)
            yield from among_words(column, corpus_of(block, column), nats)
    else:
        yield term


def _merged_cells(parts: Sequence[ByCell]) -> ByCell:
    if len(parts) == 1:
        return parts[0]
    columns = np.concatenate([part.columns for part in parts])
    rows, firsts, nats = _merged(parts, np.unique(columns, return_inverse=True)[1])
    return ByCell(rows, columns[firsts], nats)


def _merged_words(parts: Sequence[ByWord]) -> ByWord:
    words = pl.concat([part.words for part in parts])
    if words.is_empty():
        return parts[0]
    rows, firsts, nats = _merged(parts, Index(Spans.of(words)).numbers.astype(np.int64))
    return ByWord(parts[0].column, rows, words.gather(firsts), nats)


def _merged(parts: Sequence[ByCell | ByWord], keys: Ints) -> tuple[Ints, Ints, Floats]:
    """For each distinct row and key: the row, its first entry among the parts, and the sum."""
    rows = np.concatenate([part.rows for part in parts], dtype=np.int64)
    nats = np.concatenate([part.nats for part in parts], dtype=np.float64)
    order = np.argsort(rows, kind="stable")
    rows, keys, nats = rows[order], keys[order], nats[order]
    firsts = np.empty(len(rows), np.int64)
    firsts = firsts[: merge_repeats(rows, keys, nats, np.full(keys.max(initial=0) + 1, -1), firsts)]
    return rows[firsts], order[firsts], nats[firsts]

"""Classes that the user names, with or without any label of theirs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

from priory.data.labels import Classes, encode_labels, renumbered, united, within_limit
from priory.data.source import Mapped, MemorySource, Sample, Source
from priory.errors import InputError


def described(given: Any) -> dict[Any, str]:
    """From each class of a list or mapping to its keywords or description, which may be empty.

    >>> described({"billing": ["invoice", "refund"], "other": None})
    {'billing': 'invoice, refund', 'other': ''}
    """
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputError(
            f"classes must be a list of names, or a dict from name to keywords, not {given!r}"
        )
    names = list(given)
    classes, index = encode_labels(names)
    if (index < 0).any() or "" in names:
        raise InputError("a class in classes has no name")
    if not len(classes):
        raise InputError("classes names no class")
    return {
        name: _joined(name, given[name]) if isinstance(given, Mapping) else "" for name in names
    }


def _joined(name: Any, words: Any) -> str:
    if words is None or isinstance(words, str):
        return words or ""
    if isinstance(words, Iterable) and all(isinstance(word, str) for word in words):
        return ", ".join(sorted(words) if isinstance(words, set | frozenset) else words)
    raise InputError(f"describe the class {name!r} by a text or a list of keywords, not {words!r}")


def _as_labeled(given: Any, classes: Classes) -> dict[Any, str]:
    """With each name as the labels write it, where they differ only in case or type."""
    known = classes.tolist()
    exact, spelled = set(known), {str(label).casefold(): label for label in known}
    found = described(given)
    spelled = {key: label for key, label in spelled.items() if label not in found}
    return {
        name if name in exact else spelled.get(str(name).casefold(), name): words
        for name, words in found.items()
    }


def with_named(source: Source, given: Any) -> Source:
    """The same rows, among the named classes and those of their labels."""
    if given is None:
        return source
    if source.form and not source.form.is_named:
        return _with_named_columns(source, list(described(given)))
    named = encode_labels(list(_as_labeled(given, source.classes)))[0]
    try:
        classes = within_limit(united(source.classes, named))
    except InputError as error:
        raise InputError(f"the names in classes do not go with the labels: {error}") from None
    if len(classes) == len(source.classes):
        return source
    if isinstance(source, MemorySource):
        return source.with_classes(classes)
    wider = Mapped(source, partial(_renumbered, source.classes, classes))
    wider.classes = classes
    return wider


def _with_named_columns(source: Source, names: list[Any]) -> Source:
    """The columns of a matrix of tags take the names in order."""
    if len(names) != len(source.classes):
        raise InputError(
            f"y has {len(source.classes):,} columns, so classes must name as many tags, "
            f"not {len(names):,}"
        )
    classes, index = encode_labels(names)
    named = copy(source)
    named.classes = classes[index]
    return named


def _renumbered(classes: Classes, among: Classes, sample: Sample) -> Sample:
    index = renumbered(sample.labels.index, classes, among)
    return Sample(sample.table, replace(sample.labels, index=index, n_classes=len(among)))


def descriptions(given: Any, classes: Classes) -> list[str]:
    """The text that stands for each class.

    >>> descriptions({"lostCard_or.PIN": "stolen"}, encode_labels(["lostCard_or.PIN"])[0])
    ['lost Card or PIN: stolen']
    """
    words, texts = _as_labeled(given, classes), []
    for name in classes.tolist():
        spelled = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[_./-]+", " ", str(name)).strip()
        if description := words.get(name):
            is_code = not re.search(r"[^\W\d]{3}|[^\0-\x7f]", spelled)
            spelled = description if is_code else f"{spelled}: {description}"
        texts.append(spelled)
    return texts

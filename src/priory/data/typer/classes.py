"""Labels by value: which strings are one class, and which stand for no label."""

from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from priory.data.messages import note
from priory.data.typer.dates import Dates
from priory.data.typer.numerals import Numerals
from priory.data.typer.spellings import MAX_SPELLINGS, Spellings, commonest_first, label_marks

_PRINTED_NULLS = frozenset({"", "nan", "NaN", "<NA>"})  # what is left of a null among strings


def spelled_classes(
    counts: Mapping[str, int], has_nulls: bool, listed: bool
) -> dict[str, str | None]:
    """From each label to its class, which is its commonest spelling, or to None.

    Classes that a categorical type has `listed` were meant, so only a blank one is no label.
    """
    if listed or len(counts) > MAX_SPELLINGS:
        return {label: label if label.strip() else None for label in counts}
    bare = Counter[str]()
    for label, count in counts.items():
        bare[label.strip()] += count
    marks = label_marks(bare, lambda: has_nulls or not _PRINTED_NULLS.isdisjoint(bare))
    if dropped := sorted(marks.intersection(bare) - _PRINTED_NULLS):
        note(f"In y, {' and '.join(dropped)} means no label; a categorical y keeps it as a class.")
    labels = list(commonest_first(counts.items()))
    given: dict[str | None, str | None] = {None: None}  # a class comes back with its spaces
    values = Spellings((), marks, labels).learn(labels)
    return {cell: given.setdefault(value, cell) for cell, value in zip(labels, values, strict=True)}


def matches(labels: Sequence[Any], classes: Sequence[Any]) -> list[int]:
    """Where each label stands among the classes, by value, or -1.

    >>> matches([1, 2.5, 7], ["2.50", "1"]), matches(["Y", "NO", "07"], ["no", "yes", "7"])
    ([1, 0, -1], [1, 0, -1])
    """
    exact = {value: at for at, value in enumerate(classes)}
    found = [exact.get(label, -1) for label in labels]
    if not classes or not (lost := [at for at, place in enumerate(found) if place < 0]):
        return found
    names = {str(value).strip(): at for at, value in reversed(list(enumerate(classes)))}
    spelled = Spellings(names, ()).match([str(labels[at]) for at in lost])
    amounts = {}
    if isinstance(labels[0], str) != isinstance(classes[0], str):  # one side has been parsed
        amounts = {_amount(value): at for at, value in enumerate(classes)}
    for at, name in zip(lost, spelled, strict=True):
        found[at] = names.get(name or "", amounts.get(_amount(labels[at]), -1) if amounts else -1)
    return found


def typed_like(label: Any, known: Any) -> Any:
    """A new label as the type of a known one, if it can be, so that the two can be sorted.

    >>> typed_like(7.0, "1"), typed_like("7", 1), typed_like("seven", 1)
    ('7', 7, 'seven')
    """
    if isinstance(known, str) and isinstance(label, Real):
        return str(label).removesuffix(".0")
    if isinstance(known, Real) and isinstance(label, str):
        number = Numerals().value(label)
        return label if number != number else int(number) if number.is_integer() else number
    return label


def _amount(label: Any) -> float:
    """The number or the time that a label stands for. NaN matches nothing."""
    if isinstance(label, Real):
        return float(label)
    number = Numerals().value(str(label))
    return number if number == number else Dates().value(str(label)) + 0.0  # a NaN of its own

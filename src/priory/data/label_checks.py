"""Refuses labels that are prices or ids, which would otherwise train slowly and to no use."""

import numpy as np

from priory.data.labels import Classes
from priory.data.limits import MAX_CLASSES
from priory.data.typer.numerals import Numerals, common_unit
from priory.errors import InputError, LimitError
from priory.kernels.arrays import Floats


def refuse_unlikely_classes(
    classes: Classes, n_labeled: int, n_rows: int, remedy: str | None
) -> None:
    """`remedy` tells how to vouch for the labels; None, once that is done, leaves the limit."""
    n_classes = len(classes)
    if n_classes <= (MAX_CLASSES if remedy is None else 10):
        return
    scarce, numbers = n_classes > n_labeled / 2, _as_numbers(classes)
    example, advice = classes[n_classes // 2], f"; if they are classes, {remedy}" if remedy else ""
    if (numbers % 1).any() and (scarce or n_classes > 50):
        raise InputError(
            f"Unknown label type: continuous. The labels are {n_classes:,} different measurements, "
            f"such as {example}, not classes; group them into ranges first{advice}"
        )
    has_gaps = len(numbers) and np.ptp(numbers) > 4 * n_classes
    most = 100 if has_gaps or n_classes == n_rows else 200
    if n_classes > (most if scarce else 1_000 if has_gaps else MAX_CLASSES):
        raise LimitError(
            f"the labels have {n_classes:,} different values in {n_labeled:,} rows, so they look "
            f"like ids or amounts, not classes (the limit is {MAX_CLASSES:,} classes){advice}"
        )


def _as_numbers(classes: Classes) -> Floats:
    """Empty, unless nearly all of them are numbers or are written as such."""
    if classes.dtype.kind in "iuf":
        return classes.astype(np.float64)
    if not isinstance(classes[0], str):
        return np.empty(0)
    names, unit = list(map(str, classes[:MAX_CLASSES])), common_unit(classes[:100].tolist())
    readings = (Numerals(mark, unit).values(names) for mark in ".,")
    numbers = max((each[np.isfinite(each)] for each in readings), key=len)
    return numbers if len(numbers) >= 0.9 * len(names) else np.empty(0)


def listed_tags(classes: Classes) -> tuple[str, str] | None:
    """The sign and an example, if the labels seem to be tags with that sign between them.

    What follows the sign then also stands first in some label, as the Oregon of "Salem, Oregon"
    does not.
    """
    if classes.dtype.kind not in "OU" or not all(isinstance(name, str) for name in classes):
        return None
    for sign in ",;|":
        if not (lists := [name for name in classes.tolist() if sign in name]):
            continue
        firsts = {name.partition(sign)[0].strip() for name in classes.tolist()}
        firsts = {first for first in firsts if any(map(str.isalpha, first))}
        mixed = [n for n in lists if not firsts.isdisjoint(map(str.strip, n.split(sign)[1:]))]
        if len(mixed) > len(lists) / 3:
            return sign, mixed[len(mixed) // 2]
    return None

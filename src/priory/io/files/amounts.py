"""Refuses a label column that holds prices or ids, which in a file are strings like any class."""

import polars as pl

from priory.data.labels import class_series
from priory.data.source import Source
from priory.io.files.cells import as_text
from priory.io.files.datafile import DataFile
from priory.io.files.messages import quoted
from priory.io.files.numerals import Numerals, common_unit

_FEW, _MANY = 10, 100  # classes


def refuse_amounts(file: DataFile, source: Source) -> None:
    n_classes = len(source.classes)
    if n_classes <= _FEW or file.types.get(file.label or "") == "category":
        return
    names = as_text(class_series(source.classes))
    scarce = n_classes > min(_MANY, source.n_labeled / 2)
    if n_classes == source.n_rows > _MANY or (scarce and _are_amounts(names)):
        raise file.rows.error(
            f"{quoted(file.label)} has {n_classes:,} values in {source.n_labeled:,} rows, "
            f"such as {quoted(names[n_classes // 2])}, so it seems to hold ids or amounts; "
            f"if they are classes, pass --type {file.label}=category"
        )


def _are_amounts(names: pl.Series) -> bool:
    """Numbers, unless they are whole and close together, as those that stand for classes are."""
    unit = common_unit(names.head(_MANY).to_list())
    numbers = max((Numerals(mark, unit).read(names).drop_nulls() for mark in ".,"), key=len)
    if len(numbers) < 0.9 * len(names):
        return False
    values = numbers.to_numpy()
    return bool((values != values.round()).any() or values.max() - 4 * len(values) > values.min())

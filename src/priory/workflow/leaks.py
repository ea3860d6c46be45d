"""Finds columns that all but give the label away, such as one that is filled in afterward.

Sorted by such a column, the rows fall into runs of one class.
"""

from typing import Any

import numpy as np

from priory.data.schema import Kind
from priory.data.source import Sample, Source
from priory.data.table import Table
from priory.kernels.arrays import Codes, Floats, Ints
from priory.validation.structure import Structure

_SAMPLE_ROWS = 20_000
_SCREENING_ROWS, _ROWS = 120, 2_000
_SPARSE_COLUMNS = 500
_SCREENING_SHARE, _SHARE = 0.3, 0.04  # of the changes of class that a useless column would show
_LEAST_CHANGES = 25  # that it would show: with fewer, runs prove nothing
_MOST_NAMES = 3


def leak_warning(source: Source, group: Any = None) -> str | None:
    """One line that names such columns, if there are any but the `group`, which is not used."""
    columns = leaking_columns(source if group is None else source.ignoring([group]))
    if not (names := [repr(source.schema.name(column)) for column in columns]):
        return None
    if len(names) == 1:
        return (
            f"The column {names[0]} all but gives the label away. If new rows will not have it, "
            "or it only reflects the order of the rows, ignore it."
        )
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return (
        f"Each of the columns {', '.join(names[:_MOST_NAMES])}{more} all but gives the label away. "
        "Ignore any that new rows will not have."
    )


def leaking_columns(source: Source) -> Ints:
    schema = source.schema
    columns = schema.of_kind(Kind.NUMBER, Kind.CATEGORY, Kind.DATE)
    if len(schema) - len(schema.of_kind(Kind.IGNORE)) < 2 or len(source.classes) < 2:
        return columns[:0]
    sample = source.sample(_SAMPLE_ROWS)
    if len(columns := _in_runs(sample, columns)):  # so are copies, in any column
        columns = _in_runs(Structure.of(sample).distinct(sample)[0], columns)
    return columns


def _in_runs(sample: Sample, columns: Ints) -> Ints:
    rows = _class_by_class(sample.labels.index)[:_ROWS]
    if sample.table.schema.sparse:
        stored, counts = np.unique(sample.table.take(rows).data.indices, return_counts=True)
        columns = columns[np.isin(columns, stored[np.argsort(-counts)[:_SPARSE_COLUMNS]])]
    screened = rows[: max(_SCREENING_ROWS, 8 * sample.labels.n_classes)]
    columns = columns[_changes(sample, screened, columns, 3) <= _SCREENING_SHARE]
    return columns[_changes(sample, rows, columns, len(rows) // 2) <= _SHARE]


def _class_by_class(index: Codes) -> Ints:
    """The labeled rows, shuffled, so that any first few hold each class about equally often."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(index >= 0))
    rows = rows[np.argsort(index[rows], kind="stable")]
    place = np.arange(len(rows)) - np.searchsorted(index[rows], index[rows])
    return rows[np.argsort(place, kind="stable")]


def _changes(sample: Sample, rows: Ints, columns: Ints, least_repeats: int) -> Floats:
    """For each column, how often neighbors in its order differ in class, as a share of chance."""
    rows = np.random.default_rng(0).permutation(rows)  # equal values must not follow the class
    classes = sample.labels.index[rows]
    shares = np.bincount(classes) / len(rows)
    chance = 1 - shares @ shares
    if not len(columns) or chance * len(rows) < _LEAST_CHANGES:
        return np.ones(len(columns))
    values = _sortable(sample.table.take(rows), columns)
    order = np.argsort(values, axis=1, kind="stable")
    values, classes = np.take_along_axis(values, order, 1), classes[order]
    differ = classes[:, 1:] != classes[:, :-1]
    in_runs = (differ.sum(axis=1) - np.count_nonzero(shares) + 1) / (len(rows) * chance)
    # A column of many levels has many runs, however pure; there only equal neighbors count.
    equal = values[:, 1:] == values[:, :-1]
    n_equal = equal.sum(axis=1)
    in_levels = (differ & equal).sum(axis=1) / (np.maximum(n_equal, 1) * chance)
    return np.asarray(np.where(n_equal >= least_repeats, np.minimum(in_runs, in_levels), in_runs))


def _sortable(table: Table, columns: Ints) -> Floats:
    """(columns, rows): numbers as they are, strings by rank, and infinity where missing."""
    values, strings = np.empty((len(columns), table.n_rows)), table.schema.strings[columns]
    values[~strings] = table.numbers(columns[~strings]).T
    for at in np.flatnonzero(strings):
        values[at] = table.texts(columns[at]).alias("cell").rank("dense").to_numpy()
    return np.where(np.isnan(values), np.inf, values)

"""Short hashes of a few training rows, by which a model knows them when it is scored on them."""

from zlib import crc32

import numpy as np

from priory.data.schema import Kind
from priory.data.table import Table
from priory.features.sketch import Sketch, mixed
from priory.kernels.arrays import Ints

_PRINTS, _MOST_COLUMNS = 128, 30


def prints_of(table: Table) -> Ints:
    """Of rows that occur only once, since others would recur in new data too."""
    keys, counts = np.unique(row_keys(table) >> 32, return_counts=True)
    return np.asarray(keys[counts == 1][:: np.count_nonzero(counts == 1) // _PRINTS + 1])


def share_found(prints: Ints, table: Table) -> float:
    """About what share of the training rows the table holds."""
    return (
        float(np.isin(prints, row_keys(table) >> 32).mean())
        if len(prints) and table.n_rows
        else 0.0
    )


def row_keys(table: Table) -> Ints:
    """Hashes that are the same in every process and release, as polars' hashes are not."""
    schema, columns = table.schema, table.schema.of_kind(*set(Kind) - {Kind.IGNORE, Kind.VECTOR})
    if schema.sparse:
        return Sketch.of(table, np.arange(table.n_rows), columns).keys
    columns = columns[:: len(columns) // _MOST_COLUMNS + 1]
    strings = schema.strings[columns]
    cells = [*np.nan_to_num(table.numbers(columns[~strings]).astype(np.float32), nan=1e30).T]
    cells += [np.nan_to_num(table.vectors(j)[:, 0]) for j in schema.of_kind(Kind.VECTOR)]
    for column in columns[strings].tolist():
        texts = table.texts(column).to_list()
        cells.append(np.array([-1 if text is None else crc32(text.encode()) for text in texts]))
    return mixed(np.array(cells, np.float64).reshape(len(cells), table.n_rows))

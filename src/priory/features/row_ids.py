"""Numbers that only count the rows, which misleads when a file is sorted by its label."""

import numpy as np

from priory.data.schema import Holds, Kind
from priory.data.table import Table
from priory.kernels.arrays import Ints

_REPEATS_BY_CHANCE = 10


def without_row_ids(table: Table, columns: Ints) -> Ints:
    """All but whole numbers that never repeat, though so close that chance would repeat many."""
    schema = table.schema
    numbers = (schema.kinds[columns] == Kind.NUMBER) & (schema.holds[columns] <= Holds.INTEGERS)
    suspects = columns[numbers]
    if schema.sparse or len(columns) <= 1:
        return columns
    for n_rows in (min(64, table.n_rows), table.n_rows):
        values = np.sort(table.slice(0, n_rows).numbers(suspects), axis=0)
        whole = (np.floor(values) == values) & (np.abs(values) < 2**63)
        unique = whole.all(axis=0) & (values[1:] != values[:-1]).all(axis=0)
        suspects, values = suspects[unique], values[:, unique]
    close = table.n_rows**2 / 2 > _REPEATS_BY_CHANCE * (values[-1] - values[0] + 1)
    return np.setdiff1d(columns, suspects[close])

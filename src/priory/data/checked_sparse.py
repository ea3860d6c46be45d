"""A SciPy matrix checks little of what it is given, and kernels check nothing."""

from typing import Any

import numpy as np
import scipy.sparse

from priory.data.blocks import blocks_of
from priory.data.sparse import Sparse
from priory.errors import InputError
from priory.kernels.sparse_check import inspect_rows
from priory.kernels.threads import run_all


def checked(matrix: Any) -> Sparse:
    """The matrix as rows with sorted, distinct and valid indices. It is left as it was."""
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"Complex data not supported: the sparse matrix holds {matrix.dtype}")
    if matrix.format == "csc":
        matrix = checked(_transposed(matrix)).to_scipy().T.tocsr()
    elif matrix.format != "csr":
        matrix = _through_coordinates(matrix)
    n_rows, n_columns = matrix.shape
    starts, indices = matrix.indptr, matrix.indices
    _require(starts.shape == (n_rows + 1,) and indices.ndim == matrix.data.ndim == 1)
    _require(starts[0] == 0 and starts[-1] <= min(len(indices), len(matrix.data)))
    _require((starts[1:] >= starts[:-1]).all())
    if indices.dtype != np.int32 and starts[-1]:
        _require(0 <= indices[: starts[-1]].min() <= indices[: starts[-1]].max() < n_columns)
    rows = Sparse.from_scipy(matrix)
    blocks = blocks_of(n_rows, len(rows.values) // max(4 * n_rows, 1))
    found = run_all(lambda span: inspect_rows(rows.starts, rows.indices, *span), blocks)
    _require(all(greatest < max(n_columns, 1) for greatest, _ in found))
    if any(falls for _, falls in found):
        tidy = rows.to_scipy().copy()
        tidy.sum_duplicates()
        return Sparse.from_scipy(tidy)
    return rows


def _transposed(matrix: Any) -> Any:
    transposed = scipy.sparse.csr_array(matrix.shape[::-1], dtype=matrix.dtype)
    transposed.indptr, transposed.indices = matrix.indptr, matrix.indices
    transposed.data = matrix.data
    return transposed


def _through_coordinates(matrix: Any) -> Any:
    try:
        if matrix.format == "bsr":
            matrix.copy().check_format(full_check=True)
        entries = matrix.tocoo()
        # Building it anew checks the coordinates.
        return scipy.sparse.coo_array((entries.data, entries.coords), shape=matrix.shape).tocsr()
    except ValueError as error:
        raise InputError(f"the sparse matrix is malformed: {error}") from None


def _require(holds: object) -> None:
    if not holds:
        raise InputError("the sparse matrix is malformed: its indices do not fit its shape")

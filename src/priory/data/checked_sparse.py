"""A SciPy matrix checks little of what it is given, and kernels check nothing."""

from typing import Any

import numpy as np
import scipy.sparse

from priory.data.blocks import blocks_of
from priory.data.sparse import Sparse
from priory.errors import InputError, LimitError
from priory.kernels.arrays import Codes, Ints
from priory.kernels.jit import kernel
from priory.parallel import run_all


def checked(matrix: Any) -> Sparse:
    """The matrix as rows with sorted, distinct and valid indices. It is left as it was."""
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"Complex data not supported: the sparse matrix holds {matrix.dtype}")
    if max(matrix.shape) >= 2**31:
        raise LimitError(f"the sparse matrix has {max(matrix.shape):,} rows; the limit is 2**31")
    if matrix.format == "csc":
        matrix = checked(_transposed(matrix)).to_scipy().T.tocsr()
    elif matrix.format != "csr":
        matrix = _through_coordinates(matrix)
    n_rows, n_columns = matrix.shape
    starts, indices = matrix.indptr, matrix.indices
    _require(matrix.data.ndim == 1, "its values are not a flat array")
    _check_runs(starts, indices, n_rows, len(matrix.data))
    if starts[-1] and (indices.dtype != np.int32 or not n_columns):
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


def _check_runs(starts: Any, indices: Any, n_runs: int, n_values: int) -> None:
    _require_integers(starts, indices)
    _require(starts.shape == (n_runs + 1,), "indptr has the wrong length")
    _require(starts[0] == 0 and (starts[1:] >= starts[:-1]).all(), "indptr does not rise from 0")
    _require(starts[-1] <= min(len(indices), n_values), "indptr points past its values")


def _transposed(matrix: Any) -> Any:
    transposed = scipy.sparse.csr_array(matrix.shape[::-1])
    transposed.indptr, transposed.indices = matrix.indptr, matrix.indices
    transposed.data = matrix.data
    return transposed


def _through_coordinates(matrix: Any) -> Any:
    """SciPy's own conversions are compiled too, and trust what they are given."""
    if matrix.format == "bsr":
        _require(matrix.data.ndim == 3 and all(matrix.blocksize), "its values are not blocks")
        n_runs = matrix.shape[0] // matrix.blocksize[0]
        _check_runs(matrix.indptr, matrix.indices, n_runs, len(matrix.data))
        _require(matrix.indices.max(initial=0) < matrix.shape[1])
    elif matrix.format == "lil":
        sizes = [list(map(len, lists)) for lists in (matrix.rows, matrix.data)]
        _require(len(sizes[0]) == matrix.shape[0] and sizes[0] == sizes[1])
    elif matrix.format == "coo":
        _require_integers(*matrix.coords)
    try:
        # Building a matrix anew checks its offsets or its coordinates.
        if matrix.format == "dia":
            matrix = scipy.sparse.dia_array((matrix.data, matrix.offsets), shape=matrix.shape)
        entries = matrix.tocoo()
        return scipy.sparse.coo_array((entries.data, entries.coords), shape=matrix.shape).tocsr()
    except (OverflowError, ValueError) as error:
        raise InputError(f"the sparse matrix is malformed: {error}") from None


def _require_integers(*arrays: Any) -> None:
    are_integers = all(array.ndim == 1 and array.dtype.kind in "iu" for array in arrays)
    _require(are_integers, "its indices are not flat arrays of integers")


def _require(holds: object, fault: str = "its indices do not fit its shape") -> None:
    if not holds:
        raise InputError(f"the sparse matrix is malformed: {fault}")


@kernel
def inspect_rows(starts: Ints, indices: Codes, first: int, stop: int) -> tuple[int, int]:
    """Of these rows: the greatest index read as unsigned, and how often one fails to rise."""
    begin, end = np.uint64(starts[first]), np.uint64(starts[stop])
    greatest, falls = np.uint32(0), 0
    for entry in range(begin, end):
        greatest = max(greatest, np.uint32(indices[entry]))
    for entry in range(begin + np.uint64(1), end):
        falls += indices[entry] <= indices[entry - np.uint64(1)]
    for i in range(first + 1, stop):  # a fall from one row to the next is in order
        if starts[first] < starts[i] < starts[i + 1]:
            falls -= indices[starts[i]] <= indices[starts[i] - 1]
    return np.int64(greatest), falls  # type: ignore[return-value]

"""Several tags a row: from lists or a 0/1 matrix to `Labels`, and back."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Set
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from priory.data.labels import Classes, class_series, encode_labels, read_labels, renumbered
from priory.data.series import is_missing
from priory.data.sparse import Sparse, offsets_of
from priory.data.stored import require, stored
from priory.errors import InputError
from priory.kernels.arrays import Flags

_COLLECTIONS = list, tuple, Set, Mapping, np.ndarray, pl.Series
_DTYPES = {np.dtype(code).name for code in "?bBhHiIqQefd"}


@stored("tag form")
@dataclass(frozen=True)
class TagForm:
    """How the tags were given, and so how to answer."""

    kind: Literal["lists", "array", "sparse", "pandas", "polars"] = "lists"
    dtype: str = "int64"  # of a matrix
    sign: str | None = None  # that parts the tags in a file's cell

    @property
    def is_named(self) -> bool:
        return self.kind not in ("array", "sparse")

    def answer(self, classes: Classes, chosen: Sparse, like: Any = None) -> Any:
        """The chosen tags in this form. A pandas frame takes the index of the rows `like`."""
        if self.kind == "lists":
            names, ends = classes[chosen.indices].tolist(), chosen.starts.tolist()
            return [names[start:stop] for start, stop in pairwise(ends)]
        matrix = chosen.to_scipy().sorted_indices().sign().astype(self.dtype)
        if self.kind == "sparse":
            return matrix
        if self.kind == "polars":
            return pl.DataFrame(matrix.toarray(), list(map(str, classes.tolist())), orient="row")
        if self.kind == "pandas":
            import pandas as pd

            index = like.index if isinstance(like, pd.DataFrame | pd.Series) else None
            return pd.DataFrame(matrix.toarray(), index, classes)
        return matrix.toarray()

    def check(self) -> None:
        require(self.dtype in _DTYPES and self.sign != "", "form of the tags")


class Tags(NamedTuple):
    classes: Classes
    marks: Sparse  # (rows, tags): 1 where a row has the tag, and NaN where it was not judged
    labeled: Flags
    form: TagForm

    def among(self, classes: Classes) -> Tags:
        """Numbered among other classes, which hold these. A matrix has not judged the others."""
        places = renumbered(np.arange(len(self.classes), dtype=np.int32), self.classes, classes)
        rows, columns, values = self.marks.rows(), places[self.marks.indices], self.marks.values
        if self.form.kind != "lists":
            new, judged = np.delete(np.arange(len(classes)), places), np.flatnonzero(self.labeled)
            rows = np.r_[rows, judged.repeat(len(new))]
            columns = np.r_[columns, np.tile(new, len(judged))]
            values = np.r_[values, np.full(len(rows) - len(values), np.nan)]
        marks = _marks(rows, columns, values, len(self.labeled), len(classes))
        return self._replace(classes=classes, marks=marks)


def as_lists(classes: Classes, chosen: Sparse) -> pl.Series:
    """A column with a list of tags for each row."""
    cells = pl.DataFrame(
        {"row": chosen.rows(), "tags": class_series(classes).gather(chosen.indices)}
    )
    lists = cells.group_by("row", maintain_order=True).agg("tags")
    every = pl.DataFrame({"row": np.arange(len(chosen))})
    return every.join(lists, "row", "left", maintain_order="left")["tags"].fill_null([])


def read_tags(y: Any, known: Classes | None = None) -> Tags:
    """From lists of tags or a 0/1 matrix. `known` are a model's tags, which spell those of y."""
    if (sparse := sys.modules.get("scipy.sparse")) is not None and sparse.issparse(y):
        return _from_matrix(y, None, "sparse", known)
    if isinstance(y, pl.Series) and isinstance(y.dtype, pl.Struct):
        y = y.struct.unnest()
    if hasattr(y, "columns"):
        return _from_frame(y, known)
    if isinstance(y, np.ndarray) and y.ndim == 2 and y.dtype.kind not in "US":
        masked = np.ma.isMaskedArray(y)
        return _from_matrix(
            np.ma.filled(y.astype(float), np.nan) if masked else y, None, "array", known
        )
    if isinstance(y, str | Mapping) or not hasattr(y, "__iter__"):
        raise InputError(f"y should be lists of tags or a 0/1 matrix, not {type(y).__name__}")
    if isinstance(y, pl.Series) and isinstance(y.dtype, pl.List):
        sizes = y.list.len().fill_null(0).to_numpy()
        flat = y.filter(sizes > 0).explode()
        return _from_flat(flat, sizes, y.is_not_null().to_numpy(), known)
    rows = y.to_pylist() if hasattr(y, "to_pylist") else list(y)
    if _is_matrix(rows):
        width = max(len(row) for row in rows if row is not None)
        cells = np.array([[None] * width if row is None else list(row) for row in rows])
        return _from_matrix(cells, None, "array", known)
    return _from_lists(rows, known)


def _is_matrix(rows: list[Any]) -> bool:
    """Nested lists of 0 and 1, all as long, are a matrix, as they are to scikit-learn."""
    given = [row for row in rows if row is not None]
    if not all(isinstance(row, list | tuple | np.ndarray) for row in given):
        return False
    if len(sizes := set(map(len, given))) != 1 or sizes == {0}:
        return False
    cells = chain.from_iterable(given)
    return all(np.ndim(cell) == 0 and (is_missing(cell) or cell in (0, 1)) for cell in cells)


def _from_lists(rows: list[Any], known: Classes | None) -> Tags:
    labeled = np.array([isinstance(row, _COLLECTIONS) for row in rows], bool)
    for at in np.flatnonzero(~labeled).tolist():
        if not is_missing(rows[at]):
            raise InputError(
                f"each row of y must be a list of tags, or None, but row {at} is {rows[at]!r:.60}; "
                "split it into a list, or use Classifier for one label a row"
            )
    if any(isinstance(row, Mapping) for row in rows):
        raise InputError("a row of y is a dict; give lists of tags, or a frame of 0/1 columns")
    sizes = np.array([len(row) if has else 0 for row, has in zip(rows, labeled, strict=True)], int)
    flat = chain.from_iterable(rows[at] for at in np.flatnonzero(sizes).tolist())
    return _from_flat(np.fromiter(flat, object, sizes.sum()), sizes, labeled, known)


def _from_flat(flat: Any, sizes: Any, labeled: Flags, known: Classes | None) -> Tags:
    classes, index = read_labels(flat, known)
    rows = np.repeat(np.arange(len(sizes)), sizes)[index >= 0]
    marks = _marks(rows, index[index >= 0], np.ones(len(rows)), len(sizes), len(classes))
    return Tags(classes, marks, labeled, TagForm())


def _from_frame(y: Any, known: Classes | None) -> Tags:
    is_pandas = type(y).__module__.startswith("pandas")
    frame = y if is_pandas else pl.DataFrame(y)
    if len(set(names := list(frame.columns))) < len(names):
        raise InputError("two columns of y have the same name")
    cells = frame.to_numpy()
    if len(names) == 1 and any(isinstance(cell, _COLLECTIONS) for cell in cells[:, 0]):
        return read_tags(frame[names[0]], known)
    classes, index = encode_labels(names)
    return _from_matrix(cells, classes[index], "pandas" if is_pandas else "polars", None)


def _from_matrix(matrix: Any, names: Classes | None, kind: Any, known: Classes | None) -> Tags:
    from scipy.sparse import coo_array

    n_rows, n_tags = matrix.shape
    if known is not None and len(known) != n_tags:
        raise InputError(f"y has {n_tags:,} columns, but there are {len(known):,} tags")
    dtype = matrix.dtype.name if matrix.dtype.name in _DTYPES else "int64"
    if matrix.dtype.kind not in "biuf":
        blank = np.frompyfunc(is_missing, 1, 1)(matrix).astype(bool)
        try:
            matrix = np.where(blank, np.nan, matrix).astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"a matrix of tags holds 0, 1 or a missing cell: {error}") from None
    cells = coo_array(matrix, dtype=np.float64, copy=True)
    cells.sum_duplicates()
    cells.eliminate_zeros()
    unjudged = np.isnan(cells.data)
    if (bad := np.flatnonzero(~unjudged & (cells.data != 1))).size:
        raise InputError(
            f"a matrix of tags holds 0, 1 or a missing cell, but row {cells.row[bad[0]]} has "
            f"{cells.data[bad[0]]:g}; give tags that are numbers as lists"
        )
    labeled = np.bincount(cells.row[unjudged], minlength=n_rows) < n_tags
    kept = labeled[cells.row]
    marks = _marks(cells.row[kept], cells.col[kept], cells.data[kept], n_rows, n_tags)
    names = known if names is None else names
    return Tags(np.arange(n_tags) if names is None else names, marks, labeled, TagForm(kind, dtype))


def _marks(rows: Any, columns: Any, values: Any, n_rows: int, n_tags: int) -> Sparse:
    """In order, and a tag that a row repeats only once."""
    _, first = np.unique(rows.astype(np.int64) * n_tags + columns, return_index=True)
    starts = offsets_of(np.bincount(rows[first], minlength=n_rows))
    return Sparse(starts, columns[first].astype(np.int32), values[first], n_tags)

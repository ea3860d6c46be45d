"""From whatever the caller holds to a `Table`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from priory.data.forks import require_threads
from priory.data.frame import FrameTable, holds_of
from priory.data.limits import MAX_COLUMNS, MAX_SPARSE_COLUMNS
from priory.data.schema import Holds, Kind, Schema
from priory.data.series import is_missing, is_partitioned, plain_series, series_of
from priory.data.table import DenseTable, PandasTable, SparseTable, Table
from priory.data.typer.frames import parsed, parsers_for
from priory.data.typer.notation import Notation
from priory.data.typer.spellings import MAX_SPELLINGS
from priory.data.vectors import are_vectors, as_vectors
from priory.errors import InputError, LimitError

TEXT_COLUMN = "text"  # what a plain list of strings is called
_HOLDS = {"b": Holds.BOOLEANS, "i": Holds.INTEGERS, "u": Holds.INTEGERS, "f": Holds.FLOATS}


class WidthError(InputError):
    """Columns that go by position, and too few or too many of them."""

    def __init__(self, given: int, expected: int, reader: str = "the model") -> None:
        super().__init__(given, expected, reader)  # so that it can be pickled
        self.given, self.expected = given, expected

    def __str__(self) -> str:
        return "X has {0} features, but {2} is expecting {1} features as input".format(*self.args)


def as_table(X: Any, schema: Schema | None = None, types: Mapping[Any, str] | None = None) -> Table:
    """The rows as a model with this schema reads them. Frames match by name, arrays by position.

    Without a schema, the typer reads the strings, and kinds follow the columns' types and `types`.
    `guess_kinds` refines them.
    """
    if isinstance(X, Table):
        return X
    if type(X) is np.ndarray and schema is not None and schema.fits(X):
        return DenseTable(X, schema, len(X))
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
        from priory.data.checked_sparse import checked

        _check_shape(X.shape, MAX_SPARSE_COLUMNS, schema)
        return SparseTable(checked(X), _of_numbers(X, schema, types, sparse=True), X.shape[0])
    if type(X).__module__.startswith("pandas") and X.ndim == 2:
        return _pandas_table(X, schema, types)
    if not isinstance(X, np.ndarray) and (frame := _as_frame(X)) is not None:
        return _frame_table(frame, True, schema, types)
    if type(X).__module__.startswith(("pandas", "polars", "pyarrow")):
        series = series_of(X, TEXT_COLUMN)
        if holds_of(series) == Holds.STRINGS:
            return _text_table(series, schema, types)
        if holds_of(series) == Holds.VECTORS:
            return _frame_table(series.alias("x0").to_frame(), False, schema, types)
    array = _as_array(X)
    if array.ndim == 1 and array.dtype.kind in "OUT" and _are_texts(array, schema):
        return _text_table(series_of(array, TEXT_COLUMN), schema, types)
    wants_vector = schema is not None and len(schema) == 1 and schema.has_vectors
    if wants_vector and array.ndim == 2 and array.dtype.kind in _HOLDS:  # each row is the vector
        return _frame_table(series_of(array, "x0").to_frame(), False, schema, types)
    _check_shape(array.shape, MAX_COLUMNS, schema)
    if array.dtype.kind in _HOLDS and (schema is None or schema.fits(array)):
        return DenseTable(array, _of_numbers(array, schema, types), len(array))
    frame = pl.DataFrame([series_of(column, f"x{j}") for j, column in enumerate(array.T)])
    return _frame_table(frame, False, schema, types)


def _as_array(X: Any) -> NDArray[Any]:
    if isinstance(X, np.ma.MaskedArray):
        blank = np.nan if X.dtype.kind in _HOLDS else np.array(None)
        return np.where(np.ma.getmaskarray(X), blank, X.data)
    if isinstance(X, str | bytes):
        raise InputError("X must be a table or a list of strings, not a single string")
    if isinstance(X, Sequence) and len(X) and np.ndim(X[0]) == 0:
        return np.fromiter(X, object, len(X))
    try:
        if not isinstance(X, Sequence):
            return np.asarray(X)
        # NumPy would turn numbers that stand beside strings into strings.
        objects = np.array(X, dtype=object)
        if objects.ndim == 1 and len(objects):
            raise ValueError("its rows differ in length")
        numeric = all(issubclass(t, int | float | np.number) for t in set(map(type, objects.flat)))
        return np.array(X) if numeric else objects
    except ValueError as error:
        raise InputError(f"X is not a table: {error}") from None


def _are_texts(array: NDArray[Any], schema: Schema | None) -> bool:
    first = next((value for value in array if not is_missing(value)), None)
    return isinstance(first, str) or (first is None and schema is not None and len(schema) == 1)


def _check_shape(shape: tuple[int, ...], most_columns: int, schema: Schema | None) -> None:
    if len(shape) != 2:
        raise InputError(
            f"X must have rows and columns, but its shape is {shape}. Reshape your data with "
            "X.reshape(-1, 1) for one column or X.reshape(1, -1) for one row"
        )
    if shape[1] == 0:
        raise InputError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if shape[1] > most_columns:
        raise LimitError(f"X has {shape[1]:,} columns, and the limit is {most_columns:,}")
    if schema is not None and shape[1] != len(schema):
        raise WidthError(shape[1], len(schema))


def _of_numbers(
    X: Any, schema: Schema | None, types: Mapping[Any, str] | None, sparse: bool = False
) -> Schema:
    if schema is not None:
        return schema
    holds = np.full(X.shape[1], _HOLDS[X.dtype.kind], np.uint8)
    return Schema(None, _first_kinds(holds), holds, sparse).with_types(types)


def _first_kinds(holds: NDArray[np.uint8]) -> NDArray[np.uint8]:
    kinds = np.full(len(Holds), Kind.NUMBER, np.uint8)
    kinds[[Holds.BOOLEANS, Holds.STRINGS]], kinds[Holds.DATES] = Kind.CATEGORY, Kind.DATE
    kinds[Holds.VECTORS] = Kind.VECTOR
    return kinds[holds]


def _as_frame(X: Any) -> pl.DataFrame | None:
    """None if X is no kind of frame."""
    if isinstance(X, pl.DataFrame | pl.LazyFrame):
        return X.collect() if isinstance(X, pl.LazyFrame) else X
    records = isinstance(X, Sequence) and len(X) > 0 and isinstance(X[0], Mapping)
    if isinstance(X, Sequence) and not records:
        return None
    if is_partitioned(X):
        raise InputError("only fit, predict and score take a Dask frame; call its compute() first")
    if records:
        X = {name: [row.get(name) for row in X] for name in {n: 0 for row in X for n in row}}
    if isinstance(X, Mapping):
        columns = [series_of(values, str(name)) for name, values in X.items()]
        if len(set(map(len, columns))) > 1:
            raise InputError("the columns of X differ in length")
        return pl.DataFrame(columns)
    if type(X).__module__.startswith("pyarrow") and hasattr(X, "column_names"):
        return pl.DataFrame(list(map(series_of, X.columns, X.column_names)))
    import narwhals as nw

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return None
    return pl.DataFrame([series_of(each.to_native(), each.name) for each in frame.iter_columns()])


def _pandas_table(X: Any, schema: Schema | None, types: Mapping[Any, str] | None) -> Table:
    names = tuple(map(str, X.columns.tolist()))
    named = X.columns.dtype != int or names != tuple(map(str, range(len(names))))
    if len(set(names)) < len(names):
        raise InputError(f"X has more than one column named {Counter(names).most_common()[0][0]!r}")
    wanted = schema.names if named and schema is not None and schema.names else names
    dtypes = X.dtypes.tolist()
    are_plain = (isinstance(d, np.dtype) and d.kind in _HOLDS and d.isnative for d in set(dtypes))
    if names == wanted and all(are_plain):
        _check_shape(X.shape, MAX_COLUMNS, schema)
        if (own := schema) is None:
            holds = np.array([_HOLDS[dtype.kind] for dtype in dtypes], np.uint8)
            own = Schema(names if named else None, _first_kinds(holds), holds).with_types(types)
        if (own.holds < Holds.STRINGS).all() and own.takes_numbers:
            return PandasTable(X, own, len(X))
    # Column by column, because pandas allows columns of mixed types.
    kept, columns = set(wanted), zip(names, X.items(), strict=True)
    frame = pl.DataFrame([series_of(cells, name) for name, (_, cells) in columns if name in kept])
    return _frame_table(frame, named, schema, types)


def _text_table(texts: pl.Series, schema: Schema | None, types: Mapping[Any, str] | None) -> Table:
    if schema is None:
        require_threads("fitting on texts")
        kinds, holds = np.array([Kind.TEXT], np.uint8), np.array([Holds.STRINGS], np.uint8)
        schema = Schema((TEXT_COLUMN,), kinds, holds).with_types(types)
    used = np.flatnonzero(schema.kinds != Kind.IGNORE)
    if len(used) != 1:
        raise WidthError(1, len(schema))
    return _frame_table(texts.to_frame(schema.name(used[0])), True, schema, types)


def _first_schema(frame: pl.DataFrame, named: bool, types: Mapping[Any, str] | None) -> Schema:
    _check_shape(frame.shape, MAX_COLUMNS, None)
    ignored = {name for name, kind in dict(types or {}).items() if kind == "ignore"}
    holds = np.array([0 if s.name in ignored else holds_of(s) for s in frame], np.uint8)
    names = tuple(frame.columns) if named else None
    return Schema(names, _first_kinds(holds), holds).with_types(types)


def parsed_table(
    frame: pl.DataFrame,
    notations: Mapping[str, Notation | None],
    types: Mapping[Any, str] | None,
    named: bool = True,
) -> FrameTable:
    """Rows to train on whose strings the typer has read already, in these notations."""
    shared = {notation: notation for notation in notations.values()}  # a file holds each once
    found = enumerate(map(notations.get, frame.columns))
    by_column = {column: each for column, own in found if own and (each := shared[own])}
    return FrameTable.of(frame, replace(_first_schema(frame, named, types), notations=by_column))


def _typed_table(frame: pl.DataFrame, named: bool, types: Mapping[Any, str] | None) -> Table:
    require_threads("fitting on a frame")
    columns = {each.name: plain_series(each) for each in frame.iter_columns()}
    schema = _first_schema(frame := pl.DataFrame(columns), named, types)
    guessed = np.flatnonzero(schema.strings & ~schema.declared)
    if written := [each for j in guessed if are_vectors(each := frame.to_series(int(j)))]:
        columns |= {each.name: as_vectors(each) for each in written}
        schema = _first_schema(frame := pl.DataFrame(columns), named, types)
    kinds = {
        name: Kind(kind).name.lower() if declared else None
        for name, kind, declared in zip(columns, schema.kinds, schema.declared, strict=True)
        if kind not in (Kind.IGNORE, Kind.VECTOR) and holds_of(columns[name]) == Holds.STRINGS
    }
    if not kinds:
        return FrameTable.of(frame, schema)
    parsers = parsers_for(frame, kinds)
    for name, parser in parsers.items():
        columns[name] = parsed(columns[name], parser, declared=kinds[name] is not None)
    notations = {name: parser.notation for name, parser in parsers.items()}
    table = parsed_table(pl.DataFrame(columns), notations, types, named)
    if table.n_rows <= MAX_SPELLINGS:
        spelled = {name for name, parser in parsers.items() if parser.spellings}
        table.tidy = frozenset(at for at, name in enumerate(columns) if name in spelled)
    return table


def _frame_table(
    frame: pl.DataFrame, named: bool, schema: Schema | None, types: Mapping[Any, str] | None
) -> Table:
    if schema is None:
        return _typed_table(frame, named, types)
    if not named or schema.names is None:
        _check_shape(frame.shape, MAX_COLUMNS, schema)
    elif tuple(frame.columns) != schema.names:
        given = {series.name: series for series in frame}
        for name, kind in zip(schema.names, schema.kinds, strict=True):
            if name not in given and kind != Kind.IGNORE:
                raise InputError(f"the model needs a column {name!r}, which the data lacks")
        blank = pl.Series([None]).new_from_index(0, frame.height)
        frame = pl.DataFrame([given.get(name, blank).alias(name) for name in schema.names])
    return FrameTable.of(frame, schema)

"""One column, in whatever container it came, as a polars Series."""

import sys
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from priory.data.vectors import of_rows
from priory.errors import InputError, InputTypeError


def as_series(values: Any) -> pl.Series | None:
    """A pandas, polars or Arrow column as a polars one; None where it holds Python objects."""
    if len(getattr(values, "shape", ())) == 2:
        if values.shape[1] != 1:
            raise InputError(f"y should be a 1d array, not of shape {values.shape}")
        values = values.iloc[:, 0] if hasattr(values, "iloc") else pl.DataFrame(values).to_series()
    if type(values).__module__.startswith("pyarrow"):
        return _from_arrow(values)
    if not type(values).__module__.startswith("pandas"):
        return plain_series(pl.Series(values))
    if not hasattr(values, "iloc"):
        values = sys.modules["pandas"].Series(values)
    if values.dtype == "category" and values.cat.categories.inferred_type != "string":
        values = values.astype(object)
    if values.dtype == object:
        return None
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return _from_numpy(values.to_numpy())
    if hasattr(values, "sparse"):
        return as_series(values.sparse.to_dense())
    import pyarrow as pa

    return _from_arrow(pa.array(values))


def _from_arrow(column: Any) -> pl.Series:
    from priory.data.arrow import plain

    return pl.Series(plain(column))


def plain_series(series: pl.Series) -> pl.Series:
    """Polars keeps the extension types of Arrow, but can do nothing with them."""
    if not isinstance(series.dtype, pl.BaseExtension):
        return series
    return _from_arrow(series.to_frame().to_arrow().column(0)).alias(series.name)


def as_text(cells: pl.Series) -> pl.Series:
    """Whole numbers turn into floats wherever a blank joins them; they stay the same level."""
    if not cells.dtype.is_float():
        return cells if cells.dtype == pl.String else cells.cast(pl.String)
    spelled = [(cell or "NaN").removesuffix(".0") for cell in cells.cast(pl.String).to_list()]
    return pl.Series(cells.name, [None if cell == "NaN" else cell for cell in spelled], pl.String)


def series_of(values: Any, name: str) -> pl.Series:
    if getattr(getattr(values, "dtype", None), "kind", "") == "c":
        raise InputError(f"Complex data not supported, as in column {name!r}")
    if type(values).__module__.startswith(("pandas", "polars", "pyarrow")):
        if (series := as_series(values)) is not None:
            return series.alias(name)
    elif isinstance(values, np.ndarray) and values.dtype.kind not in "OT":
        if values.ndim == 2 and values.shape[1] > 1 and values.dtype.kind in "biuf":
            return of_rows(values, name)
        if values.ndim != 1 or values.dtype.kind == "V":
            raise InputError(f"column {name!r} must be a flat array of single values")
        return _from_numpy(values).alias(name)
    cells = values.tolist() if hasattr(values, "tolist") else list(values)
    found = set(map(type, cells)) - {type(None)}
    if found != {str}:
        cells = [_plain(cell) for cell in cells]
        found = set(map(type, cells)) - {type(None)}
    if any(issubclass(kind, Mapping | list | tuple | set | np.ndarray) for kind in found):
        return of_rows(cells, name)
    if str in found and len(found) > 1:
        cells = [None if cell is None else str(cell) for cell in cells]
    try:
        series = pl.Series(name, cells, pl.String if str in found else None, strict=str in found)
    except UnicodeEncodeError:
        raise InputError(f"column {name!r} has a string with a lone surrogate") from None
    if series.null_count() > cells.count(None):
        kinds = ", ".join(sorted(kind.__name__ for kind in found))
        raise InputTypeError(f"column {name!r} mixes types that do not go together: {kinds}")
    return series


def _from_numpy(column: np.ndarray) -> pl.Series:
    """Polars takes only the machine's byte order, and only some units and precisions."""
    dtype = column.dtype.newbyteorder("=")
    if dtype.kind in "mM" and np.datetime_data(dtype) not in [("ms", 1), ("us", 1), ("ns", 1)]:
        dtype = np.dtype(f"{dtype.kind}8[us]")
    elif dtype.kind == "f" and dtype.itemsize > 8:
        dtype = np.dtype(np.float64)
    is_ready = dtype == column.dtype and column.flags.aligned
    return pl.Series(column if is_ready else column.astype(dtype))


def _plain(cell: Any) -> Any:
    if is_missing(cell):
        return None
    if isinstance(cell, datetime) and cell.tzinfo:
        return cell.astimezone(UTC)
    is_of_pandas = type(cell).__module__.startswith("pandas")  # a period or an interval, if no time
    if isinstance(cell, UUID) or (is_of_pandas and not isinstance(cell, datetime | timedelta)):
        return str(cell)
    return cell.item() if isinstance(cell, np.number | np.bool_ | np.str_) else cell


def is_partitioned(data: object) -> bool:
    """Whether this is a Dask DataFrame or Series."""
    return type(data).__module__.startswith("dask.dataframe")


def is_missing(value: object) -> bool:
    if isinstance(value, np.ndarray) and value.ndim:
        return False
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    differs = value != value
    return isinstance(differs, bool | np.bool_) and bool(differs)


def is_categorical(column: Any) -> bool:
    """Whether a pandas or polars column has a type that lists its values."""
    name = type(getattr(column, "dtype", None)).__name__
    return name in ("CategoricalDtype", "Categorical", "Enum")

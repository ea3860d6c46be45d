"""Arrow columns of the types that polars refuses or misreads, as plain ones and back."""

import uuid
from importlib.util import find_spec
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_EXTENSION = b"ARROW:extension:name"


def register_types(schema: Any) -> None:
    """Arrow knows pandas' periods and intervals only once pandas has converted one."""
    names = ((field.metadata or {}).get(_EXTENSION, b"") for field in schema)
    if any(name.startswith(b"pandas.") for name in names) and find_spec("pandas"):
        import pandas as pd

        pa.array(pd.Series(pd.interval_range(0, 1)))


def is_plain(kind: Any) -> bool:
    if pa.types.is_dictionary(kind):
        return is_plain(kind.value_type)
    is_offset = pa.types.is_timestamp(kind) and (kind.tz or " ")[0] in "+-"
    is_odd = pa.types.is_decimal256(kind) or pa.types.is_interval(kind)
    return not (is_offset or is_odd or isinstance(kind, pa.BaseExtensionType))


def plain(column: Any) -> Any:
    """The same values in a type that polars takes, and as quickly as can be."""
    if is_plain(kind := column.type):
        return column
    if pa.types.is_timestamp(kind):
        return column.cast(pa.timestamp(kind.unit, "UTC"))
    cells = printed(column)
    return cells.cast(pa.float64()) if pa.types.is_decimal256(kind) else cells


def printed(column: Any) -> Any:
    """A column that is not plain as people would write it, which loses nothing."""
    if is_plain(kind := column.type):
        return column
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(kind):
        return printed(column.dictionary).take(column.indices)
    name = getattr(kind, "extension_name", "")
    if name.startswith("pandas."):
        series = column.to_pandas()
        cells = series.astype(object).where(series.notna(), None)
    elif name == "arrow.uuid" or pa.types.is_interval(kind):
        cells = column.to_pylist()
    else:
        return printed(column.storage) if name else column.cast(pa.string())
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())


def restored(cells: Any, kind: Any) -> Any:
    """The column that was printed as these cells."""
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if not isinstance(kind, pa.BaseExtensionType):
        return cells.cast(kind)
    if kind.extension_name == "pandas.period":
        import pandas as pd

        return pa.array(pd.Series(cells.to_pylist(), dtype=kind.to_pandas_dtype()))
    if kind.extension_name == "pandas.interval":
        ends = pc.extract_regex(cells, "^.(?P<left>.*), (?P<right>.*).$").flatten()
        ends = [_end(end, kind.subtype) for end in ends]
        cells = pa.StructArray.from_arrays(ends, ["left", "right"], mask=cells.is_null())
    elif kind.extension_name == "arrow.uuid":
        cells = pa.array([cell and uuid.UUID(cell).bytes for cell in cells.to_pylist()])
    return pa.ExtensionArray.from_storage(kind, cells.cast(kind.storage_type))


def _end(cells: Any, kind: Any) -> Any:
    if not pa.types.is_duration(kind):
        return cells.cast(kind)
    import pandas as pd

    return pa.array(pd.to_timedelta(cells.to_pylist()), kind)

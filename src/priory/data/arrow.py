"""Arrow columns of the types that polars refuses or misreads, as plain ones of the same values."""

import uuid
from typing import Any

import pyarrow as pa


def is_plain(kind: Any) -> bool:
    if pa.types.is_dictionary(kind):
        return is_plain(kind.value_type)
    is_offset = pa.types.is_timestamp(kind) and (kind.tz or " ")[0] in "+-"
    is_odd = pa.types.is_decimal256(kind) or pa.types.is_interval(kind)
    return not (is_offset or is_odd or isinstance(kind, pa.BaseExtensionType))


def plain(column: Any) -> Any:
    """Zones become UTC, periods their first moment, and intervals and the like strings."""
    kind = column.type
    if is_plain(kind):
        return column
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(kind):
        return plain(column.dictionary).take(column.indices)
    if pa.types.is_timestamp(kind):
        return column.cast(pa.timestamp(kind.unit, "UTC"))
    if pa.types.is_decimal256(kind):
        return column.cast(pa.string()).cast(pa.float64())  # a direct cast is not rounded well
    if pa.types.is_interval(kind):
        return _printed(column.to_pylist())
    if kind.extension_name == "pandas.period":
        return pa.array(column.to_pandas().dt.start_time)
    if kind.extension_name == "pandas.interval":
        cells = column.to_pandas()
        return _printed(cells.astype(object).where(cells.notna(), None))
    if kind.extension_name == "arrow.uuid":
        return _printed(cell and uuid.UUID(bytes=cell) for cell in column.storage.to_pylist())
    return plain(column.storage)


def _printed(cells: Any) -> Any:
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())

"""Models as files that run without priory: ONNX, SQL and BIF."""

import os
from collections.abc import Sequence
from pathlib import Path

from priory.errors import InputError
from priory.export.bif import as_bif
from priory.export.scoring import require_exportable
from priory.export.sql import as_sql
from priory.io.atomic import replacing
from priory.model.model import Model

_ENDINGS = (".onnx", ".sql", ".bif")


def export(
    model: Model, path: str | os.PathLike[str], table: str | None = None, keep: Sequence[str] = ()
) -> None:
    """Write the format that the extension names. `table` and `keep` are for SQL."""
    if (ending := Path(path).suffix.lower()) not in _ENDINGS:
        raise InputError(f"cannot export to {path}: the name must end in .onnx, .sql or .bif")
    if ending != ".sql" and (table is not None or len(keep)):
        raise InputError(f"a table and columns to keep are for .sql, not for {ending}")
    require_exportable(model)
    if ending == ".onnx":
        content = _as_onnx(model)
    elif ending == ".sql":
        content = as_sql(model, table or "data", [keep] if isinstance(keep, str) else keep).encode()
    else:
        content = as_bif(model).encode()
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def _as_onnx(model: Model) -> bytes:
    try:
        from priory.export.onnx import as_onnx
    except ModuleNotFoundError as error:
        if error.name != "onnx":
            raise
        raise InputError("exporting to ONNX needs onnx: pip install 'priory[onnx]'") from None
    return as_onnx(model)

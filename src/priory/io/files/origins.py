"""From what a user types to files: a path, a folder of tables, a glob, or `-` for a pipe."""

import glob
import os
import shutil
import sys
import tempfile
import weakref
from pathlib import Path
from typing import BinaryIO

from priory.errors import InputError
from priory.io.files.file_format import Origin
from priory.io.files.formats import format_by_extension


def find_origins(pattern: str | os.PathLike[str]) -> list[Origin]:
    name = os.fspath(pattern)
    path = Path(name)
    if name == "-":
        return [_spooled(sys.stdin.buffer, "standard input")]
    parts = sorted(path.glob("[!._]*")) if name and path.is_dir() else []
    if parts and all(part.is_file() and format_by_extension(part.name) for part in parts):
        return [Origin(part.absolute(), str(part)) for part in parts]
    if name and (path.is_file() or path.is_dir()):
        return [Origin(path.absolute(), name)]
    if name and path.exists():
        with path.open("rb") as pipe:
            return [_spooled(pipe, name)]
    matches = sorted(glob.glob(name, recursive=True))  # noqa: PTH207 - it may be absolute
    if found := [
        Origin(Path(match).absolute(), match) for match in matches if Path(match).is_file()
    ]:
        return found
    raise InputError(f"there is no file {name!r}")


def _spooled(stream: BinaryIO, name: str) -> Origin:
    """A stream can be read only once, so keep a copy for as long as it is needed."""
    with tempfile.NamedTemporaryFile(prefix="priory-", delete=False) as copy:
        origin = Origin(Path(copy.name), name)
        weakref.finalize(origin, origin.path.unlink, missing_ok=True)
        shutil.copyfileobj(stream, copy)
    return origin

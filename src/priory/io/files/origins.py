"""From what a user types to files: a path, a folder of tables, a glob, or `-` for a pipe."""

import glob
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import unquote

from priory.errors import InputError
from priory.io.databases.address import file_address, url_address
from priory.io.files.file_format import Origin
from priory.io.files.formats import format_by_extension

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class Found(NamedTuple):
    """Files that were looked up already, as a pipe can be only once."""

    name: str
    origins: list[Origin]


Paths = str | os.PathLike[str] | Found


def on_sheet(name: str, sheet: str | None) -> Found:
    origins = find_origins(name)
    for origin in origins:
        origin.sheet = sheet
    return Found(name, origins)


def name_of(path: Paths, origins: Sequence[Origin]) -> str:
    if len(origins) == 1:
        return origins[0].name
    return path.name if isinstance(path, Found) else os.fspath(path)


def find_origins(pattern: Paths) -> list[Origin]:
    if isinstance(pattern, Found):
        return pattern.origins
    name = os.fspath(pattern)
    if (address := url_address(name)) is not None:
        if address.path and not address.path.is_file():
            raise InputError(f"there is no file {address.name!r}")
        return [Origin(address.path or Path(os.devnull), address.name, database=address)]
    origins = _files(name)
    for origin in origins:
        origin.database = file_address(origin.path, origin.name) if origin.path.is_file() else None
    return origins


def _files(name: str) -> list[Origin]:
    path = Path(name)
    if name == "-":
        return [_spooled(sys.stdin.buffer, "standard input")]
    if name and path.is_dir() and (tables := _tables(path)):
        return tables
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


def _tables(
    folder: Path, partition: tuple[tuple[str, str | None], ...] = ()
) -> list[Origin] | None:
    """The files of a folder that holds only tables, also in Hive's subfolders named key=value."""
    found = []
    for path in sorted(folder.glob("[!._]*")):
        key, equals, value = map(unquote, path.name.partition("="))
        if path.is_file() and format_by_extension(path.name):
            found.append(Origin(path.absolute(), str(path), partition=partition))
            continue
        column = [(key, None if value == _HIVE_NULL else value)] if equals else []
        inner = _tables(path, (*partition, *column)) if path.is_dir() else None
        # Other subfolders may be classes, whose documents may well be JSON or CSV.
        if inner is None or not (
            equals or all(format_by_extension(o.name) == "parquet" for o in inner)
        ):
            return None
        found += inner
    return found


def _spooled(stream: BinaryIO, name: str) -> Origin:
    """A stream can be read only once, so keep a copy for as long as it is needed."""
    with tempfile.NamedTemporaryFile(prefix="priory-", delete=False) as copy:
        origin = Origin(Path(copy.name), name)
        weakref.finalize(origin, origin.path.unlink, missing_ok=True)
        shutil.copyfileobj(stream, copy)
    return origin

"""Writing rows in the format that a file's name asks for, whole or not at all."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import polars as pl

from priory.errors import InputError
from priory.io.atomic import replacing
from priory.io.databases.address import address_of
from priory.io.files.datafile import DataFile
from priory.io.files.file_format import FileFormat, extension
from priory.io.files.formats import format_by_extension, format_class
from priory.io.files.formats.database import Database, check_table, write_table
from priory.io.files.messages import quoted

_TEXT_FORMATS = ("csv", "jsonl", "arff", "svmlight")
_READ_ONLY = (".xls", ".xlsm", ".ods")


def check_place(name: str) -> None:
    if Path(name).is_dir():
        raise InputError(f"{name} is a folder; -o takes the name of a file")
    if not Path(name).resolve().parent.is_dir():
        raise InputError(f"{name} cannot be written: there is no folder {Path(name).parent}")


def usual_ending(like: DataFile) -> str:
    """The extension under which a file's rows are written in its own format."""
    name = like.rows.origin.name
    if like.rows.origin.path.is_dir():
        return ".csv"
    return like.rows.ending() + ".gz" * name.lower().endswith(".gz")


def check_output(
    path: str | os.PathLike[str], like: DataFile, table: str | None = None
) -> type[FileFormat]:
    """The format to write. Call this before long work, so that a wrong name costs no time."""
    name, source = os.fspath(path), like.rows
    if name == "-":
        return format_class("csv")
    if address := address_of(name):
        if address.path:
            check_place(str(address.path))
        check_table(address, table, like)
        return Database
    check_place(name)
    target = Path(name)
    for part in like.parts:
        if target.exists() and not part.origin.database and target.samefile(part.origin.path):
            if len(like.parts) > 1:
                raise InputError(f"{name} is one of several inputs; name another file with -o")
            if lost := part.unwritten():
                raise part.loses(lost)
            return type(part)
    wanted, suffix = format_by_extension(name), extension(name)
    is_file = source.origin.path.is_file() and not source.origin.database
    if wanted is None and suffix == extension(source.origin.name) and is_file:
        return type(source)
    if wanted is None and suffix in ("", ".txt", ".data"):
        return format_class("csv")
    if source.ending() == ".xlsm" and len(like.parts) == 1 and suffix == ".xlsm":
        return type(source)
    packed = name.lower().endswith(".gz") and wanted not in _TEXT_FORMATS
    if wanted is None or packed or suffix in _READ_ONLY:
        raise InputError(f"{name} must end in .csv, .tsv, .parquet, .xlsx, .jsonl or .arff")
    return format_class(wanted)


def write(
    path: str | os.PathLike[str],
    frames: Iterable[pl.DataFrame],
    like: DataFile,
    table: str | None = None,
) -> None:
    """Write one or more frames of cells, in the manner of their file. `-` is standard output.

    In a database they go to a new `table`, or without one to the table that they came from.
    """
    name, chosen = os.fspath(path), check_output(path, like, table)
    if address := address_of(name):
        write_table(address, table, frames, like)
        return
    try:
        if name != "-":
            source = like.rows
            in_place = Path(name).resolve() == source.origin.path.resolve()

            def check(written: Path) -> None:
                if in_place and source.origin.stamp() != source.stamp:
                    raise InputError(
                        f"{name} was changed while priory worked on it, so it was left as it is; "
                        f"the result, which may lack that change, is in {_set_aside(written, name)}"
                    )

            with replacing(name, check) as temporary:
                chosen.write(temporary, frames, like, name)
            if in_place:
                source.stamp = source.origin.stamp()
            return
        with tempfile.TemporaryDirectory() as folder:  # so that a pipe too gets all or nothing
            spool = Path(folder, "output")
            chosen.write(spool, frames, like, name)
            sys.stdout.flush()
            with spool.open("rb") as written:
                shutil.copyfileobj(written, sys.stdout.buffer)
            sys.stdout.buffer.flush()
    except UnicodeEncodeError as error:
        raise InputError(
            f"{name}: {quoted(error.object[error.start : error.end])} does not exist in the "
            "input's encoding; save the input as UTF-8, or write .xlsx or .parquet"
        ) from None


def _set_aside(written: Path, name: str) -> Path:
    """Give a finished file a free name beside `name`."""
    path, ending = Path(name), extension(name) + ".gz" * name.lower().endswith(".gz")
    stem = path.name[: len(path.name) - len(ending)]
    spares = (path.with_name(f"{stem}-result{n if n > 1 else ''}{ending}") for n in count(1))
    spare = next(spare for spare in spares if not spare.exists())
    shutil.move(written, spare)
    return spare

"""One format a file, and how a file's format is told."""

import re
from collections.abc import Sequence
from importlib import import_module

from priory.errors import InputError
from priory.io.files.file_format import FileFormat, Origin, extension
from priory.io.files.reading import Reading
from priory.io.files.text_file import TextFile

_CLASSES = {
    "csv": "delimited.Delimited",
    "parquet": "parquet.Parquet",
    "xlsx": "workbook.Workbook",
    "jsonl": "json_lines.JsonLines",
    "arff": "arff.Arff",
    "svmlight": "svmlight.Svmlight",
    "fasttext": "documents.FastText",
    "lines": "documents.Lines",
    "folder": "documents.Folder",
}
_EXTENSIONS = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "xlsx"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".svm", ".svmlight", ".libsvm"], "svmlight"),
    ".arff": "arff",
}
_MAGIC = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_LOOKS = {
    "arff": re.compile(r"(?:\s*+%.*+)*+\s*+@relation\b", re.IGNORECASE),
    "jsonl": re.compile(r'\s*+\[?\s*+\{\s*+"'),
    "svmlight": re.compile(
        r"(?:#.*+\n)*+(?:[-+.\d]*+(?:[ \t]++\w++:[-+.\deE]++)++\s*+(?:#.*+)?\n?)"
    ),
}


def format_class(name: str) -> type[FileFormat]:
    if name not in _CLASSES:
        raise InputError(f"the format must be one of {', '.join(_CLASSES)}, not {name!r}")
    module, _, attribute = _CLASSES[name].partition(".")
    found: type[FileFormat] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return found


def format_by_extension(name: str) -> str | None:
    return _EXTENSIONS.get(extension(name))


def open_rows(origin: Origin, reading: Reading, expected: Sequence[str]) -> FileFormat:
    return format_class(reading.format or _format(origin, reading))(origin, reading, expected)


def _format(origin: Origin, reading: Reading) -> str:
    if origin.path.is_dir():
        return "folder"
    with origin.path.open("rb") as file:
        magic = file.read(4)
    if not magic:
        raise InputError(f"{origin.name} is empty")
    if found := _MAGIC.get(magic) or format_by_extension(origin.name):
        return found
    head = TextFile(origin, reading.encoding).head
    if re.search(r"^__label__", head, re.MULTILINE):
        return "fasttext"
    if found := next((name for name, look in _LOOKS.items() if look.match(head)), None):
        return found
    from priory.io.files.formats.delimited import is_prose

    return "lines" if reading.separator is None and is_prose(head) else "csv"

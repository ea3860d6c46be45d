"""One format a file, and how a file's format is told."""

import re
from collections.abc import Sequence
from importlib import import_module

from priory.errors import InputError
from priory.io.files.file_format import FileFormat, Origin, extension
from priory.io.files.reading import Reading
from priory.io.files.text_file import TextFile, first_bytes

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
    "database": "database.Database",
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
# Files that priory does not read, by their first bytes.
_FOREIGN = {
    rb"\0\x01\0\0Standard (Jet|ACE)": "an Access database",
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0": "a Stata file",
    rb"\$FL[23]@": "an SPSS file",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": "a SAS file",
    rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]": "an R data file",
    rb"MATLAB \d\.\d MAT": "a MATLAB file",
    rb"ARROW1\0|FEA1\0": "an Arrow (Feather) file",
    rb"\x89HDF": "an HDF5 file",
    rb"\x93NUMPY": "a NumPy file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "compressed, and not by gzip",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|table)\b": "a web page (HTML)",
    rb"(\xef\xbb\xbf)?\s*<\?xml\b": "an XML document",
}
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
    if reading.format == "database" and not origin.database:
        raise InputError(f"{origin.name} is neither a SQLite nor a DuckDB database")
    name = "database" if origin.database else reading.format or _format(origin, reading)
    return format_class(name)(origin, reading, expected)


def _format(origin: Origin, reading: Reading) -> str:
    if origin.path.is_dir():
        return "folder"
    start = first_bytes(origin, 256)
    if not start:
        raise InputError(f"{origin.name} is empty")
    if found := _MAGIC.get(start[:4]):
        return found
    for look, what in _FOREIGN.items():
        if re.match(look, start, re.DOTALL):
            raise InputError(f"{origin.name} is {what}; save its table as CSV, Parquet or xlsx")
    if found := format_by_extension(origin.name):
        return "csv" if found == "xlsx" else found  # many programs export text under such a name
    head = TextFile(origin, reading.encoding).head
    if re.search(r"^__label__", head, re.MULTILINE):
        return "fasttext"
    if found := next((name for name, look in _LOOKS.items() if look.match(head)), None):
        return found
    from priory.io.files.formats.csv_dialect import is_prose

    return "lines" if reading.separator is None and is_prose(head) else "csv"

"""Splitting strict CSV into rows, and telling which sign separates the cells."""

import re
from collections.abc import Iterator
from itertools import islice

from priory.io.files.file_format import extension
from priory.io.files.formats.csv_quoting import Quoting
from priory.io.files.table_detection import commonest

RECORD = re.compile(rb'(?:[^"\n]++|"[^"]*+")++\n?|\n')
_SEPARATORS = "\t;,|"  # on a tie the first wins: commas are also in sentences and numbers
_SNIFF_CHARACTERS = 1 << 16
_PADDING_TAB = re.compile(r"(?<=[,;])\t++|\t++(?=[,;]|\r?$)", re.MULTILINE)


def split_rows(block: bytes, separator: str) -> Iterator[list[str]]:
    """The rows of strict CSV, each as long as it was typed.

    polars pads short rows, and `csv` refuses a long cell or a lone carriage return.
    """
    mark = re.escape(separator)
    cells = re.compile(rf'(?:"((?:[^"]++|"")*+)"|([^{mark}\n]*?))({mark}|\r?\n|\r?\Z)')
    for record in RECORD.finditer(block):
        line = record[0].decode()
        if '"' not in line:
            yield line.rstrip("\r\n").split(separator)
            continue
        row = []
        for enclosed, plain, end in cells.findall(line):
            row.append(plain or enclosed.replace('""', '"'))
            if end != separator:
                break
        yield row


def _start(head: str) -> str:
    end = head.find("\n", _SNIFF_CHARACTERS)
    return head if end < 0 else head[: end + 1]


def _agreement(head: str, separator: str) -> float:
    """The share of rows that have the commonest number of cells above 1."""
    start = _start(head)
    if separator not in start:
        return 0.0
    strict = b"".join(Quoting(separator).records([start.encode()], ""))
    rows = islice(split_rows(strict, separator), 100)
    lengths = [len(row) for row in rows if "".join(row).strip()]
    width = commonest([length for length in lengths if length > 1])
    is_r_header = len(lengths) > 2 and lengths[0] == width - 1 and start.startswith('"')
    return (lengths.count(width) + is_r_header) / max(1, len(lengths))


def find_separator(head: str, name: str) -> str:
    if declared := re.match(r"sep=([^\w\"\r\n\x80-\U0010ffff])\r?\n", head):
        return declared[1]
    head = _start(head)
    if "\t" not in head.partition("\n")[0] and "\t" not in (bare := _PADDING_TAB.sub("", head)):
        head = bare  # banks put a tab beside a number to keep spreadsheets from rounding it
    fits = {separator: _agreement(head, separator) for separator in _SEPARATORS}
    best = max(fits.values())
    if best < 0.5 and extension(name) not in (".csv", ".tsv") and _agreement(head, " ") > 0.9:
        return " "
    if best < 0.3:
        return "\t" if extension(name) in (".tsv", ".tab") else ","
    close = [separator for separator, share in fits.items() if share >= best - 0.1]
    # The true separator is the one that leaves quotes around whole cells.
    close = [mark for mark in close if not Quoting(mark).opens_loosely(head.encode())] or close
    return "," if close == [",", "|"] else close[0]


def is_prose(head: str) -> bool:
    """Whether lines are sentences, which no separator cuts into the same number of cells."""
    lines = [line for line in head.split("\n", 100)[:100] if line.strip()]
    sentences = sum(bool(re.search(r"[^\W\d] [^\W\d]|[\u3000-\u9fff]{6}", line)) for line in lines)
    if 2 * sentences <= len(lines) or re.fullmatch(r'"[^"]*"( "[^"]*")+\s*', lines[0]):
        return False
    return all(_agreement(head, mark) < (0.9 if mark == "," else 0.6) for mark in _SEPARATORS)

"""CSV and its relatives."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import polars as pl

from priory.errors import InputError
from priory.io.files.cell_block import CellBlock
from priory.io.files.cells import flattened, unnamed
from priory.io.files.file_format import MOST_THREADS, Original, Projection, extension
from priory.io.files.formats.csv_quoting import Quoting
from priory.io.files.messages import counted
from priory.io.files.table_detection import HEAD_ROWS, Grid, GridFormat
from priory.io.files.text_file import TextFile, byte_output
from priory.parallel import in_order, one_behind

_SEPARATORS = "\t;,|"  # on a tie the first wins: commas are also in sentences and numbers
SCAN_BYTES = 32 << 20  # a smaller file is read before the kernel would have compiled
_RECORD = re.compile(rb'(?:[^"\n]++|"[^"]*+")++\n?|\n')
_SNIFF_CHARACTERS = 1 << 16


class Delimited(GridFormat):
    separator: str

    def open(self, expected: Sequence[str]) -> list[str]:
        self.text = TextFile(self.origin, self.reading.encoding)
        self.separator = self.reading.separator or _find_separator(self.text.head, self.origin.name)
        # Programs that write tabs often quote nothing, so that a cell may start with a quote.
        quotes = self.separator != "\t" or not Quoting("\t").opens_loosely(self.text.head.encode())
        self.quoting = Quoting(self.separator, quotes)
        head: list[list[str]] = []
        for block in self._records([self.text.head.encode()] if self.text.whole else None):
            head += islice(_split(block, self.separator), HEAD_ROWS - len(head))
            if len(head) == HEAD_ROWS:
                break
        lengths = [len(row) for row in head if "".join(row).strip()]
        if not lengths:
            raise InputError(f"{self.origin.name} is empty")
        usual = max(Counter(lengths).items(), key=lambda item: item[::-1])[0]
        names, self._skip = self.find_table(head, usual, expected)
        if self.headed and (width := len(head[len(self.above)])) != usual:  # the header decides
            self.notes.clear()
            names, self._skip = self.find_table(head, width, expected)
        body = [row for row in head[self._skip :] if "".join(row).strip(" `")]
        if short := sum(len(row) < len(names) for row in body):
            rows = f"{counted(short, 'row')} of the first {len(body)}"
            self.notes["short"] = f"In {rows}, the last cells are absent and count as blank."
        return names

    def _records(self, blocks: Iterable[bytes] | None = None) -> Iterator[bytes]:
        return self.quoting.records(blocks or self.text.blocks(), self.origin.name)

    def records(self) -> Iterator[bytes]:
        """Blocks of whole data rows, in strict CSV."""
        skip = self._skip
        for block in self._records():
            ends = [record.end() for record in islice(_RECORD.finditer(block), skip)]
            block, skip = block[max(ends, default=0) :], skip - len(ends)
            self.done = self.text.done
            if block:
                yield block

    def blocks(self, wanted: Projection = None) -> Iterator[CellBlock]:
        if wanted is None or self.origin.path.stat().st_size < SCAN_BYTES:
            return self.tidy(CellBlock(self.parse(records)) for records in self.records())
        from priory.io.files.formats.csv_blocks import Scanner

        scan = Scanner(self.separator, self.columns, wanted, self.parse).scan
        return self.tidy(in_order(scan, self.records(), MOST_THREADS))

    def parse(self, block: bytes) -> pl.DataFrame:
        try:
            return self._parse(block, truncate=False)
        except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
            for row in _split(block, self.separator):
                if "".join(row[len(self.columns) :]).strip():
                    raise self._ragged(row, self.columns) from None
            return self._parse(block, truncate=True)

    def _parse(self, block: bytes, truncate: bool) -> pl.DataFrame:
        # A header of our own: polars takes the width, a BOM and even compression from the start.
        header = self.separator.join(f"c{at}" for at in range(len(self.columns))) + "\n"
        cells = pl.read_csv(
            header.encode() + block,
            separator=self.separator,
            infer_schema=False,
            truncate_ragged_lines=truncate,
        )
        cells.columns = self.columns
        return cells

    def _ragged(self, row: Sequence[str], columns: Sequence[str]) -> InputError:
        start = self.separator.join(row)[:60]
        return self.error(
            f"the row that starts {start!r} has {len(row)} cells for {len(columns)} columns; "
            f"put quotes around a cell that holds {self.separator!r}, or pass --separator"
        )

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: Original, name: str) -> None:
        source = like.rows if isinstance(like.rows, Delimited) else None
        separator = _output_separator(source, name)
        line_end = source.text.line_end if source else "\n"
        encoding = source.text.encoding if source and name != "-" else "utf-8"
        encoder = codecs.getincrementalencoder(encoding)()

        def lines(grid: Grid) -> str:
            text = io.StringIO()
            csv.writer(text, delimiter=separator, lineterminator=line_end).writerows(
                row if list(row) != [""] else [] for row in grid
            )
            return text.getvalue()

        # Where quotes enclose nothing, a quote in a cell is written as it is.
        bare = source and separator == source.separator and not source.quoting.quotes

        def write_rows(frame: pl.DataFrame) -> None:
            body, frame = io.BytesIO(), flattened(frame)
            frame.write_csv(
                body,
                include_header=False,
                separator=separator,
                line_terminator=line_end,
                quote_style="never" if bare and not _needs_quotes(frame) else "necessary",
                # Numbers that priory adds follow the file, or its spreadsheet would misread them.
                decimal_comma=like.decimal == "," and separator != ",",
            )
            utf8 = body.getvalue()
            stream.write(utf8 if encoding == "utf-8" else encoder.encode(utf8.decode()))

        first = next(frames := iter(frames))
        around = source if source and source.leads(first) else None
        top: Grid = [like.rows.header(first)]
        with byte_output(path, name) as stream:
            stream.write(
                encoder.encode(lines([*around.above, *top, *around.units] if around else top))
            )
            one_behind(write_rows, chain([first], frames))
            if around:
                stream.write(encoder.encode(lines(around.below)))


def _needs_quotes(frame: pl.DataFrame) -> bool:
    texts = (unnamed(cells) for cells in frame.iter_columns() if cells.dtype == pl.String)
    return any(cells.str.contains("[\t\n]").any() for cells in texts)


def _output_separator(source: Delimited | None, name: str) -> str:
    kind = extension(name)
    if source and (kind == extension(source.origin.name) or kind not in (".csv", ".tsv", ".tab")):
        return source.separator
    if kind in (".tsv", ".tab"):
        return "\t"
    return source.separator if source and source.separator not in "\t " else ","


def _split(block: bytes, separator: str) -> Iterator[list[str]]:
    """The rows of strict CSV, each as long as it was typed.

    polars pads short rows, and `csv` refuses a long cell or a lone carriage return.
    """
    mark = re.escape(separator)
    cells = re.compile(rf'(?:"((?:[^"]++|"")*+)"|([^{mark}\n]*?))({mark}|\r?\n|\r?\Z)')
    for record in _RECORD.finditer(block):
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


def _agreement(head: str, separator: str) -> tuple[float, int]:
    """The share of rows that have the commonest number of cells above 1, and that number."""
    end = head.find("\n", _SNIFF_CHARACTERS)
    start = head if end < 0 else head[: end + 1]
    if separator not in start:
        return 0.0, 1
    strict = b"".join(Quoting(separator).records([start.encode()], ""))
    lengths = [len(row) for row in islice(_split(strict, separator), 100) if "".join(row).strip()]
    counts = Counter(length for length in lengths if length > 1)
    width, count = max(counts.items(), key=lambda item: item[::-1], default=(1, 0))
    return count / max(1, len(lengths)), width


def _find_separator(head: str, name: str) -> str:
    if declared := re.match(r"sep=([^\w\"\r\n\x80-\U0010ffff])\r?\n", head):
        return declared[1]
    fits = {separator: _agreement(head, separator) for separator in _SEPARATORS}
    best = max(share for share, _ in fits.values())
    if best < 0.5 and extension(name) not in (".csv", ".tsv") and _agreement(head, " ")[0] > 0.9:
        return " "
    if best < 0.3:
        return "\t" if extension(name) in (".tsv", ".tab") else ","
    close = [separator for separator, (share, _) in fits.items() if share >= best - 0.1]
    return "," if close == [",", "|"] else close[0]


def is_prose(head: str) -> bool:
    """Whether lines are sentences, which no separator cuts into the same number of cells."""
    lines = [line for line in head.split("\n", 100)[:100] if line.strip()]
    sentences = sum(bool(re.search(r"[^\W\d] [^\W\d]|[\u3000-\u9fff]{6}", line)) for line in lines)
    if 2 * sentences <= len(lines):
        return False
    return all(_agreement(head, mark)[0] < (0.9 if mark == "," else 0.6) for mark in _SEPARATORS)

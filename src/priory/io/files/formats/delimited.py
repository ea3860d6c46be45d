"""CSV and its relatives."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from priory.errors import InputError
from priory.io.files.cell_block import CellBlock
from priory.io.files.cells import flattened, unnamed
from priory.io.files.file_format import MOST_THREADS, Original, Projection, extension
from priory.io.files.formats import format_by_extension
from priory.io.files.formats.csv_dialect import RECORD, find_separator, split_rows
from priory.io.files.formats.csv_quoting import Quoting
from priory.io.files.formats.csv_repair import RecordRepair
from priory.io.files.grid_format import GridFormat
from priory.io.files.messages import counted, quoted
from priory.io.files.table_detection import HEAD_ROWS, Grid
from priory.io.files.text_file import TextFile, byte_output
from priory.parallel import in_order, one_behind

SCAN_BYTES = 32 << 20  # a smaller file is read before the kernel would have compiled


class Delimited(GridFormat):
    separator: str
    _may_need_repair = True  # until a whole pass has found nothing to repair

    def open(self, expected: Sequence[str]) -> list[str]:
        self.text = TextFile(self.origin, self.reading.encoding, self.notes)
        self.separator = self.reading.separator or find_separator(self.text.head, self.origin.name)
        # Programs that write tabs often quote nothing, so that a cell may start with a quote.
        quotes = self.separator != "\t" or not Quoting("\t").opens_loosely(self.text.head.encode())
        self.quoting = Quoting(self.separator, quotes)
        head: list[list[str]] = []
        for block in self._records([self.text.head.encode()] if self.text.whole else None):
            head += islice(split_rows(block, self.separator), HEAD_ROWS - len(head))
            if len(head) == HEAD_ROWS:
                break
        if not any("".join(row).strip() for row in head):
            raise InputError(f"{self.origin.name} is empty")
        names, self._skip = self._find_table(head, expected)
        self._repair = RecordRepair(self.separator, len(names), self.repeatable, head[self._skip :])
        body = [row for row in head[self._skip :] if "".join(row).strip(" `")]
        if short := sum(len(row) < len(names) for row in body):
            rows = f"{counted(short, 'row')} of the first {len(body)}"
            self.notes["short"] = f"In {rows}, the last cells are absent and count as blank."
        return names

    def _find_table(self, head: Grid, expected: Sequence[str]) -> tuple[list[str], int]:
        """R's `write.table` starts each row with its name, and gives that column no header cell."""
        top, *rows = [row for row in head if "".join(row).strip()]
        self._has_row_names = (
            top is head[0]
            and len({row[0] for row in rows}) == len(rows) > 1
            and all(len(row) == len(top) + 1 for row in rows)
            and any(row[-1].strip() for row in rows)
            and (len(top) > 1 or self.text.head.startswith('"'))
        )
        if self._has_row_names:
            names, skip = self.find_table([["", *top], *head[1:]], expected)
            if self.headed and not self.above:
                self.no_features = (names[0],)
                self.notes["names"] = (
                    f"The header is one cell short, so {names[0]} holds row names, and is unused."
                )
                return names, skip
            self._has_row_names, self.titles = False, {}
            self.notes.pop("names", None)
            self.notes.pop("header", None)
        return self.find_table(head, expected)

    def _records(self, blocks: Iterable[bytes] | None = None) -> Iterator[bytes]:
        return self.quoting.records(blocks or self.text.blocks(), self.origin.name)

    def records(self) -> Iterator[bytes]:
        """Blocks of whole data rows, in strict CSV."""
        skip, repeats = self._skip, 0
        for block in self._records():
            ends = [record.end() for record in islice(RECORD.finditer(block), skip)]
            block, skip = block[max(ends, default=0) :], skip - len(ends)
            dropped, stray = 0, None
            if self._may_need_repair:
                block, dropped = self._repair.without_headers(block)
                block, stray = self._repair.without_stray_quotes(block)
            self.done, repeats = self.text.done, repeats + dropped
            if stray is not None:
                self.notes.setdefault(
                    "quotes",
                    f"The quote in the row {quoted(stray)} would enclose whole rows, "
                    "so it was read as text.",
                )
            if block:
                yield block
        self.note_repeats(repeats)
        self._may_need_repair = repeats > 0 or "quotes" in self.notes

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
            for row in split_rows(block, self.separator):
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

    def ending(self) -> str:
        own = super().ending()
        return own if format_by_extension(self.origin.name) in (None, "csv") else ".csv"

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
        same = source is not None and separator == source.separator
        line_end = source.text.line_end if source else "\n"
        encoding = source.text.encoding if source and name != "-" else "utf-8"
        encoder = codecs.getincrementalencoder(encoding)()

        def lines(grid: Grid, quoting: Any = csv.QUOTE_MINIMAL) -> str:
            text = io.StringIO()
            csv.writer(
                text, delimiter=separator, lineterminator=line_end, quoting=quoting
            ).writerows(row if list(row) != [""] else [] for row in grid)
            return text.getvalue()

        # Where quotes enclose nothing, a quote in a cell is written as it is.
        bare = source and same and not source.quoting.quotes

        def write_rows(frame: pl.DataFrame) -> None:
            body, frame = io.BytesIO(), flattened(frame)
            frame.write_csv(
                body,
                include_header=False,
                separator=separator,
                line_terminator=line_end,
                time_format="%H:%M:%S%.f",
                quote_style="never" if bare and not _needs_quotes(frame) else "necessary",
                # Numbers that priory adds follow the file, or its spreadsheet would misread them.
                decimal_comma=like.decimal == "," and separator != ",",
            )
            utf8 = body.getvalue()
            stream.write(utf8 if encoding == "utf-8" else encoder.encode(utf8.decode()))

        first = next(frames := iter(frames))
        around = source if source and source.leads(first) else None
        top = lines([like.rows.header(first)])
        if around and around._has_row_names and same:  # quotes tell it from a line of prose
            top = lines([around.header(first)[1:]], csv.QUOTE_ALL)
        if around:
            top = lines(around.above) + top + lines(around.between)
        with byte_output(path, name) as stream:
            stream.write(encoder.encode(top))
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

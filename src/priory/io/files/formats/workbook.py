"""Spreadsheets."""

import fnmatch
import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from priory.io.files.cell_block import CellBlock
from priory.io.files.cells import flattened, narrowed
from priory.io.files.file_format import InMemoryFormat, Original
from priory.io.files.formats.xlsx_writer import TablePosition, changed, new_workbook
from priory.io.files.messages import quoted
from priory.io.files.table_detection import HEAD_ROWS, GridFormat

_MOST_EDITED_CELLS = 2_000_000  # keeping the formats takes about a gigabyte for this many
_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)([0-9]+)"')
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError
_NOT_WRITTEN = re.compile(r"xl/(drawings|comments|pivot|slicer|threadedComments)")


class Workbook(GridFormat, InMemoryFormat):
    def load(self, expected: Sequence[str]) -> pl.DataFrame:
        import fastexcel

        logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column
        self._content = self.origin.path.read_bytes()
        try:
            self._check_extents()
            book = fastexcel.read_excel(self._content)
            self._sheets: list[str] = book.sheet_names
            self.sheet = self._choose_sheet(book)

            def load(**options: Any) -> Any:
                return book.load_sheet(self.sheet, header_row=None, **options)

            top = load(skip_rows=0, n_rows=HEAD_ROWS, dtypes="string")
            head = pl.DataFrame(top).fill_null("")
            if head.is_empty():
                raise self.error(f"the sheet {self.sheet!r} is empty")
            names, skip = self.find_table(head.rows(), head.width, expected)
            cells = head.clear()
            if skip < head.height:
                cells = pl.DataFrame(load(skip_rows=skip, schema_sample_rows=None))
        except (fastexcel.FastExcelError, pl.exceptions.PanicException, *_DAMAGE) as error:
            raise self.error(f"not a whole spreadsheet ({error})") from None
        cells.columns = names
        kept = next(self.tidy([CellBlock(cells)]), CellBlock(cells.clear())).cells
        rows = (~CellBlock(cells).blank_rows()).arg_true().head(kept.height) + skip + 1
        left = top.selected_columns[0].absolute_index
        self._place = TablePosition(self.sheet, len(self.above) + 1, rows, left + 1)
        return narrowed(kept)

    @property
    def _xlsx(self) -> zipfile.ZipFile | None:
        """The archive, unless the workbook is in an older format."""
        if not zipfile.is_zipfile(content := io.BytesIO(self._content)):
            return None
        archive = zipfile.ZipFile(content)
        return archive if "xl/workbook.xml" in archive.namelist() else None

    def _sheet_texts(self, size: int = -1) -> Iterator[bytes]:
        if archive := self._xlsx:
            for part in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
                with archive.open(part) as sheet:
                    yield sheet.read(size)

    def _check_extents(self) -> None:
        """The library makes room for every cell up to the farthest, and aborts if it cannot."""
        from xlsxwriter.utility import xl_cell_to_rowcol

        for start in self._sheet_texts(4096):
            if extent := _EXTENT.search(start):
                row, column = xl_cell_to_rowcol(corner := b"".join(extent.groups()).decode())
                self.check_size(
                    (row + 1) * (column + 1), f"a sheet reaches to {corner}; delete stray cells"
                )

    def _choose_sheet(self, book: Any) -> str:
        if (wanted := self.reading.sheet) is not None:
            for position, sheet in enumerate(self._sheets, 1):
                if wanted.casefold() == sheet.casefold() or wanted == str(position):
                    return sheet
            raise self.error(f"no sheet {wanted!r}; it has {', '.join(map(quoted, self._sheets))}")
        if not self._sheets:
            raise self.error("it has no sheet")
        if len(self._sheets) == 1:
            return self._sheets[0]
        sheets = [book.load_sheet(name, header_row=None, n_rows=1) for name in self._sheets]
        largest: str = max(sheets, key=lambda sheet: sheet.total_height * sheet.width).name
        self.notes["sheet"] = f"Read the largest sheet, {largest!r}; --sheet names another."
        return largest

    @property
    def _keeps_formats(self) -> bool:
        small = self.cells.height * self.cells.width <= _MOST_EDITED_CELLS
        return small and self.headed and self._xlsx is not None

    def _holds(self, frame: pl.DataFrame) -> bool:
        return self._keeps_formats and self.leads(frame) and frame.height == self.cells.height

    def unwritten(self) -> str:
        if not (self._keeps_formats and self._xlsx):
            return "its formats"
        if any(re.search(rb"<f[ >]", text) for text in self._sheet_texts()):
            return "its formulas"
        return "its charts or comments" * any(map(_NOT_WRITTEN.match, self._xlsx.namelist()))

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: Original, name: str) -> None:
        source, frames = like.rows, iter(frames)
        first = next(frames)
        if isinstance(source, Workbook) and len(like.parts) == 1 and source._holds(first):
            path.write_bytes(changed(source._content, source._place, source.cells, first))
            return
        numeric = {at for at, name in enumerate(first.columns) if name in like.number_columns}
        rows = (row for frame in chain([first], frames) for row in flattened(frame).iter_rows())
        path.write_bytes(new_workbook(chain([source.header(first)], rows), numeric))

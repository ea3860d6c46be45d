"""Spreadsheets."""

import logging
import re
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from priory.data.files.block import Block
from priory.data.files.formats.delimited import flattened
from priory.data.files.layout import HEAD_ROWS, GridRows
from priory.data.files.rows import LoadedRows, narrowed, quoted
from priory.errors import InputError

if TYPE_CHECKING:
    from priory.data.files.datafile import DataFile

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_576, 16_384, 32_767
# Numbers that a spreadsheet shows as they were typed: not 007, 1.50 or a 16-digit id.
_PLAIN_NUMBER = re.compile(r"(?=.{1,15}$)(?!-0$)-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")


class Workbook(GridRows, LoadedRows):
    def load(self, expected: Sequence[str]) -> pl.DataFrame:
        import fastexcel

        logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column
        try:
            book = fastexcel.read_excel(self.origin.path.read_bytes())
            self._sheets: list[str] = book.sheet_names
            self.sheet = self._choose_sheet(book)

            def load(**options: Any) -> pl.DataFrame:
                return pl.DataFrame(book.load_sheet(self.sheet, header_row=None, **options))

            head = load(skip_rows=0, n_rows=HEAD_ROWS, dtypes="string").fill_null("")
            if head.is_empty():
                raise self.error(f"the sheet {self.sheet!r} is empty")
            names, skip = self.find_table(head.rows(), head.width, expected)
            cells = head.clear()
            if skip < head.height:
                cells = load(skip_rows=skip, schema_sample_rows=None)
        except (fastexcel.FastExcelError, pl.exceptions.PanicException) as error:
            raise self.error(f"not a whole spreadsheet ({error})") from None
        cells.columns = names
        return narrowed(next(self.tidy([Block(cells)]), Block(cells.clear())).cells)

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

    def check_overwrite(self) -> None:
        lost = "its other sheets" if len(self._sheets) > 1 else ""
        if not lost and zipfile.is_zipfile(self.origin.path):
            with zipfile.ZipFile(self.origin.path) as book:
                parts = [part for part in book.namelist() if part.startswith("xl/worksheets/")]
                if any(re.search(rb"<f[ >]", book.read(part)) for part in parts):
                    lost = "its formulas"
                elif any(re.match(r"xl/(drawings|comments)", part) for part in book.namelist()):
                    lost = "its charts or comments"
        if lost:
            raise self.error(f"writing over it would lose {lost}; name another file with -o")

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: "DataFile", name: str) -> None:
        import xlsxwriter

        source = like.rows if isinstance(like.rows, Workbook) else None
        options = {
            "constant_memory": True,
            "strings_to_formulas": False,
            "strings_to_urls": False,
            "nan_inf_to_errors": True,
            "remove_timezone": True,
        }
        with path.open("wb") as stream, xlsxwriter.Workbook(stream, options) as book:
            sheet = _Sheet(book, source.sheet if source else None, name)
            for frame in frames:
                if sheet.row == 0:
                    for title in source.above if source else ():
                        sheet.add(title)
                    sheet.add([like.rows.titles.get(column, column) for column in frame.columns])
                    for units in source.units if source else ():
                        sheet.add(units)
                    numeric = {at for at, c in enumerate(frame.columns) if c in like.number_columns}
                for row in flattened(frame).iter_rows():
                    sheet.add(row, numeric)
            for total in source.below if source else ():
                sheet.add(total, set(range(len(total))))


class _Sheet:
    """Writes each cell by its type: the general `write` takes some strings for formulas."""

    def __init__(self, book: Any, title: str | None, name: str) -> None:
        self.row = 0
        self._name = name
        self._sheet = book.add_worksheet(title)
        shapes = {"date": "yyyy-mm-dd", "datetime": "yyyy-mm-dd hh:mm:ss", "time": "hh:mm:ss"}
        self._formats = {kind: book.add_format({"num_format": f}) for kind, f in shapes.items()}

    def add(self, cells: Sequence[Any], numeric: set[int] | None = None) -> None:
        if self.row == _MAX_ROWS or len(cells) > _MAX_COLUMNS:
            raise self._too_large(f"{_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns")
        for at, cell in enumerate(cells):
            if cell is None or cell == "":
                continue
            if isinstance(cell, int) and abs(cell) >= 10**15:
                cell = str(cell)
            if not isinstance(cell, str):
                self._sheet.write(self.row, at, cell, self._formats.get(type(cell).__name__))
            elif numeric and at in numeric and _PLAIN_NUMBER.fullmatch(cell):
                self._sheet.write_number(self.row, at, float(cell))
            elif len(cell) > _MAX_CHARACTERS:
                raise self._too_large(f"{_MAX_CHARACTERS:,} characters in a cell")
            elif cell.startswith("<r>") and cell.endswith("</r>"):  # would pass as raw XML
                self._sheet.write_rich_string(self.row, at, cell[:1], cell[1:2], cell[2:])
            else:
                self._sheet.write_string(self.row, at, cell)
        self.row += 1

    def _too_large(self, limit: str) -> InputError:
        return InputError(f"{self._name}: a sheet holds at most {limit}; use .csv or .parquet")

"""Spreadsheets."""

import logging
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from priory.io.files.cell_block import CellBlock
from priory.io.files.cells import differences, flattened, narrowed, unnamed
from priory.io.files.file_format import InMemoryFormat, Original
from priory.io.files.formats.xlsx_package import Package, is_other_archive
from priory.io.files.formats.xlsx_ranges import widened, widened_table
from priory.io.files.formats.xlsx_sheet import SheetEditor, merged_ranges, position
from priory.io.files.formats.xlsx_writer import new_workbook
from priory.io.files.grid_format import GridFormat
from priory.io.files.messages import quoted
from priory.io.files.table_detection import HEAD_ROWS

_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, SyntaxError
_DAY_ZERO = date(1899, 12, 31)  # on which a time of day is given to us


class Workbook(GridFormat, InMemoryFormat):
    """One sheet. Its rows and columns count from 1, as in a spreadsheet program."""

    sheet: str

    def load(self, expected: Sequence[str]) -> pl.DataFrame:
        import fastexcel

        logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column
        content = self.origin.path.read_bytes()
        try:
            self._package = package = Package.of(content)
            if package is None and is_other_archive(content):
                raise self.error("a zip archive that is no spreadsheet; unpack it first")
            # The library makes room for every cell up to the farthest, and aborts if it cannot.
            for sheet, corner in package.corners() if package else ():
                row, column = position(corner)
                advice = f"the sheet {sheet!r} reaches to {corner.decode()}; delete stray cells"
                self.check_size(row * column, advice)
            try:
                return self._table(fastexcel.read_excel(content), expected)
            except (fastexcel.CalamineError, fastexcel.CalamineCellError):
                # It knows only some error values, and types columns around fewer still.
                if package is None:
                    return self._table(fastexcel.read_excel(content), expected, dtypes="string")
                return self._table(fastexcel.read_excel(package.with_plain_errors()), expected)
        except (
            fastexcel.FastExcelError,
            pl.exceptions.PanicException,
            KeyError,
            *_DAMAGE,
        ) as error:
            raise self.error(f"not a whole spreadsheet ({error})") from None

    def _table(self, book: Any, expected: Sequence[str], **typing: str) -> pl.DataFrame:
        self.sheet = self._choose_sheet(book)
        self.title = f"{self.origin.name} (sheet {quoted(self.sheet)})"

        def load(**options: Any) -> Any:
            return book.load_sheet(self.sheet, header_row=None, **options)

        top = load(skip_rows=0, n_rows=HEAD_ROWS, dtypes="string")
        head = pl.DataFrame(top).fill_null("")
        if head.is_empty():
            raise self.error("it is empty")
        self._left = top.selected_columns[0].absolute_index + 1
        names, skip = self.find_table(head.rows(), expected)
        cells = head.clear()
        if skip < top.total_height:
            cells = pl.DataFrame(load(skip_rows=skip, schema_sample_rows=None, **typing))
            if any(_numerals(column).count() for column in cells if column.dtype == pl.String):
                numbers = pl.DataFrame(load(skip_rows=skip, dtypes="float"))
                cells = pl.DataFrame(list(map(_with_every_digit, cells, numbers)))
            cells = pl.DataFrame(list(map(_with_times_of_day, cells)))
        repeats = self._repeats(cells)
        self.note_repeats(int(repeats.sum()))
        is_data = ~CellBlock(cells).blank_rows() & ~repeats
        cells.columns = names
        kept = next(self.tidy([CellBlock(cells.filter(~repeats))]), CellBlock(cells.clear()))
        rows = is_data.arg_true().head(kept.height)
        self._rows = (rows + skip + 1).to_list()
        return narrowed(self._unmerged(cells, skip + 1)[rows])

    def _repeats(self, cells: pl.DataFrame) -> pl.Series:
        found = pl.repeat(False, cells.height, eager=True)
        for row in self.repeatable:
            same = ~found
            for name, column in zip(row, cells, strict=True):
                if same.any():
                    same &= (
                        column.cast(pl.String, strict=False).str.strip_chars().fill_null("") == name
                    )
            found |= same
        return found

    def _unmerged(self, cells: pl.DataFrame, first_row: int) -> pl.DataFrame:
        """A cell that is merged down several rows holds its value in each of them."""
        sources: dict[str, Any] = {}
        xml = self._package.sheet(self.sheet) if self._package else b""
        for _, (top, left), (bottom, _) in merged_ranges(xml):
            top, bottom, at = top - first_row, bottom - first_row, left - self._left
            if 0 <= top < bottom and 0 <= at < cells.width:
                if (name := cells.columns[at]) not in sources:
                    sources[name] = np.arange(cells.height)
                sources[name][top : bottom + 1] = top
        return pl.DataFrame(
            {
                n: column[sources[n]] if n in sources else column
                for n, column in cells.to_dict().items()
            }
        )

    def _choose_sheet(self, book: Any) -> str:
        names: list[str] = book.sheet_names
        if (wanted := self.origin.sheet or self.reading.sheet) is not None:
            by_name = (name for name in names if wanted.casefold() == name.casefold())
            by_place = (name for at, name in enumerate(names, 1) if wanted == str(at))
            if (found := next(chain(by_name, by_place), None)) is None:
                raise self.error(f"no sheet {wanted!r}; it has {', '.join(map(quoted, names))}")
            return found
        if not names:
            raise self.error("it has no sheet")
        if len(names) == 1:
            return names[0]

        def rank(name: str) -> tuple[bool, int]:
            sheet = book.load_sheet(name, header_row=None, n_rows=1, dtypes="string")
            size = sheet.total_height * sheet.width
            return sheet.visible == "visible" and size > 0, size

        largest = max(names, key=rank)
        self.notes["sheet"] = f"Read the largest visible sheet, {largest!r}; --sheet names another."
        return largest

    def ending(self) -> str:
        return ".xlsm" if self._package and self._package.has_macros else ".xlsx"

    def unwritten(self) -> str:
        return "" if self._package else "its formats"

    def _edited(self, package: Package, frame: pl.DataFrame) -> bytes:
        """The workbook with the cells in which `frame` differs from the table."""
        editor = SheetEditor(package.sheet(self.sheet), self.title)
        right, header_row = self._left + self.cells.width - 1, len(self.above) + 1
        shift = max(0, editor.last_formula_column() - right)  # formulas without values look blank
        for column, (name, rows, values) in enumerate(differences(self.cells, frame), self._left):
            examples = {}
            if column > right:
                column += shift
                if self.headed:
                    editor.set_title(header_row, column, name, like=right)
            elif rows:
                old = unnamed(self.cells[name])
                examples = {old[at]: self._rows[at] for at in old.arg_unique()}
            for at, value in zip(rows, values, strict=True):
                editor.set(self._rows[at], column, value, examples.get(value))
        if package.has_formulas:
            self.notes["formulas"] = (
                "Formulas keep their last results until the workbook is recalculated "
                "(Ctrl+Alt+F9 in Excel)."
            )
        xml, tables, titles = editor.result(), {}, frame.columns[self.cells.width :]
        if titles and self.headed and not shift:
            xml = widened(xml, header_row, right, len(titles))
            tables = {
                part: widened_table(table, header_row, right, titles)
                for part, table in package.tables(self.sheet).items()
            }
        return package.with_sheet(self.sheet, xml, tables, editor.removed_formulas)

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: Original, name: str) -> None:
        source, frames = like.rows, iter(frames)
        first = next(frames)
        if isinstance(source, Workbook) and len(like.parts) == 1 and source.holds(first):
            if source._package:
                if source._package.has_macros and not name.lower().endswith(".xlsm"):
                    raise source.error(f"{name} would lose its macros; write .xlsm")
                path.write_bytes(source._edited(source._package, first))
                return
            source.notes["plain"] = "Only xlsx keeps its formats and other sheets in the output."
        elif isinstance(source, Workbook) and Path(name).resolve() == source.origin.path.resolve():
            raise source.loses("its other cells")
        elif name.lower().endswith(".xlsm"):
            raise source.error("only the whole workbook can be written as .xlsm; write .csv")
        numeric = {at for at, name in enumerate(first.columns) if name in like.number_columns}
        rows = (row for frame in chain([first], frames) for row in flattened(frame).iter_rows())
        path.write_bytes(new_workbook(chain([source.header(first)], rows), numeric))


def _numerals(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.Float64, strict=False)


def _with_every_digit(cells: pl.Series, numbers: pl.Series) -> pl.Series:
    """Numbers in a column that also has text come rounded to nine places."""
    if cells.dtype != pl.String:
        return cells
    rounded = (_numerals(cells) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, cells).alias(cells.name)


def _with_times_of_day(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return cells.str.replace(rf"^{_DAY_ZERO} (\d\d:\d\d:[\d.]+)$", "$1")
    if cells.dtype == pl.Datetime and cells.count() and (cells.dt.date() == _DAY_ZERO).all():
        return cells.dt.time()
    return cells

"""Writing xlsx: a new sheet, or changes to a workbook that otherwise stays as it looks."""

import io
import re
import tempfile
import warnings
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from typing import Any, NamedTuple

import polars as pl

from priory.errors import InputError
from priory.io.files.cells import flattened, unnamed

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_576, 16_384, 32_767
# Numbers that a spreadsheet shows as they were typed: not 007, 1.50 or a 16-digit id.
_PLAIN_NUMBER = re.compile(r"(?=.{1,15}$)(?!-0$)-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")
_STYLE = "font", "fill", "border", "alignment", "number_format", "protection"
_SHAPES = {"date": "yyyy-mm-dd", "datetime": "yyyy-mm-dd hh:mm:ss", "time": "hh:mm:ss"}


class TablePosition(NamedTuple):
    """Where a table stands in a workbook, counting from 1."""

    sheet: str
    header_row: int
    rows: pl.Series
    first_column: int


def changed(workbook: bytes, place: TablePosition, old: pl.DataFrame, new: pl.DataFrame) -> bytes:
    """The workbook with the cells in which `new` differs from `old`, and its added columns."""
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):
            # A formula that is written back has no value until a spreadsheet program opens it.
            book = load_workbook(io.BytesIO(workbook), data_only=True, rich_text=True)
    except (KeyError, TypeError, ValueError, SyntaxError) as error:
        raise InputError(f"the workbook's formats are damaged ({error}); write .csv") from None
    sheet = book[place.sheet]
    for column, cells in enumerate(flattened(new).iter_columns(), place.first_column):
        if cells.name in old.columns:
            before = unnamed(old[cells.name]).cast(cells.dtype, strict=False)
            differs = unnamed(cells).ne_missing(before)
        else:
            differs, title = cells.is_not_null(), _set(sheet, place.header_row, column, cells.name)
            for part in _STYLE:
                setattr(title, part, copy(getattr(sheet.cell(place.header_row, column - 1), part)))
        for row, value in zip(place.rows.filter(differs), cells.filter(differs), strict=True):
            _set(sheet, row, column, value)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def _set(sheet: Any, row: int, column: int, value: object) -> Any:
    for merged in list(sheet.merged_cells.ranges):
        if merged.min_row <= row <= merged.max_row and merged.min_col <= column <= merged.max_col:
            sheet.unmerge_cells(merged.coord)
    cell = sheet.cell(row, column)
    if isinstance(value, str):
        cell.value = _CONTROL.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        cell.data_type = "s"  # never a formula
    else:
        cell.value = value
    return cell


def new_workbook(rows: Iterable[Sequence[Any]], numeric: Collection[int]) -> bytes:
    """One sheet. In the `numeric` columns, plain numerals below row 1 become numbers."""
    import xlsxwriter

    options = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    with tempfile.TemporaryDirectory() as folder:
        book = xlsxwriter.Workbook(saved := io.BytesIO(), options | {"tmpdir": folder})
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": shape}) for kind, shape in _SHAPES.items()}
        for row, cells in enumerate(rows):
            if row == _MAX_ROWS or len(cells) > _MAX_COLUMNS:
                raise _too_large(f"{_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns")
            for at, cell in enumerate(cells):
                if cell is None or cell == "":
                    continue
                if isinstance(cell, int) and abs(cell) >= 10**15:
                    cell = str(cell)
                # The general `write` takes some strings for formulas, so it gets none.
                if not isinstance(cell, str):
                    sheet.write(row, at, cell, formats.get(type(cell).__name__))
                elif row and at in numeric and _PLAIN_NUMBER.fullmatch(cell):
                    sheet.write_number(row, at, float(cell))
                elif len(cell) > _MAX_CHARACTERS:
                    raise _too_large(f"{_MAX_CHARACTERS:,} characters in a cell")
                elif cell.startswith("<r>") and cell.endswith("</r>"):  # would pass as raw XML
                    sheet.write_rich_string(row, at, cell[:1], cell[1:2], cell[2:])
                else:
                    sheet.write_string(row, at, cell)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    return saved.getvalue()


def _too_large(limit: str) -> InputError:
    return InputError(f"a sheet holds at most {limit}; write .csv or .parquet")

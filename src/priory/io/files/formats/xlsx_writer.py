"""Writing a new xlsx workbook of one plain sheet."""

import io
import re
import tempfile
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from priory.errors import InputError

_MAX_ROWS, MAX_COLUMNS, _MAX_CHARACTERS = 1_048_576, 16_384, 32_767
# Numbers that a spreadsheet shows as they were typed: not 007, 1.50 or a 16-digit id.
PLAIN_NUMBER = re.compile(r"(?=.{1,15}$)(?!-0$)-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")
_SHAPES = {"date": "yyyy-mm-dd", "datetime": "yyyy-mm-dd hh:mm:ss", "time": "hh:mm:ss"}


def as_cell(value: Any) -> Any:
    """The value, or its text where a sheet would round it or has no such day."""
    if isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) > 15:
        return format(Decimal(value), "f")
    if isinstance(value, date) and (value.year, value.month) < (1900, 3):
        return str(value)
    if isinstance(value, str) and len(value) > _MAX_CHARACTERS:
        raise too_large(f"{_MAX_CHARACTERS:,} characters in a cell")
    return value


def new_workbook(rows: Iterable[Sequence[Any]], numeric: Collection[int]) -> bytes:
    """One sheet. In the `numeric` columns, plain numerals below row 1 become numbers."""
    import xlsxwriter

    options = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    with tempfile.TemporaryDirectory() as folder:
        book = xlsxwriter.Workbook(saved := io.BytesIO(), options | {"tmpdir": folder})
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": shape}) for kind, shape in _SHAPES.items()}
        for row, cells in enumerate(rows):
            if row == _MAX_ROWS or len(cells) > MAX_COLUMNS:
                raise too_large(f"{_MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns")
            for at, cell in enumerate(map(as_cell, cells)):
                if cell is None or cell == "":
                    continue
                # The general `write` takes some strings for formulas, so it gets none.
                if not isinstance(cell, str):
                    sheet.write(row, at, cell, formats.get(type(cell).__name__))
                elif row and at in numeric and PLAIN_NUMBER.fullmatch(cell):
                    sheet.write_number(row, at, float(cell))
                elif cell.startswith("<r>") and cell.endswith("</r>"):  # would pass as raw XML
                    sheet.write_rich_string(row, at, cell[:1], cell[1:2], cell[2:])
                else:
                    sheet.write_string(row, at, cell)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    return saved.getvalue()


def too_large(limit: str) -> InputError:
    return InputError(f"a sheet holds at most {limit}; write .csv or .parquet")

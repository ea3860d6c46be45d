"""Some of a file's rows in a terminal, with as many of their most telling cells as fit."""

from collections.abc import Mapping, Sequence

import polars as pl
from rich.cells import cell_len
from rich.text import Text

from priory.data.schema import Kind, Schema
from priory.io.files import DataFile
from priory.io.files.tag_cells import NO_TAGS
from priory.report.terminal import SafeConsole, clipped, table
from priory.report.wording import ROW_NUMBERS

_WIDEST_CELL = 24
_MOST_FIELDS, _MOST_CHARACTERS = 40, 1_500


def telling_first(file: DataFile, schema: Schema, terms: Sequence[tuple[str, float]]) -> list[str]:
    """The file's columns but the label: an id to find the row by, the texts, then by evidence."""
    bits = dict(terms)
    used = [] if schema.sparse else schema.used
    used = sorted(used, key=lambda c: (schema.kinds[c[0]] != Kind.TEXT, -bits.get(c[1], 0)))
    telling = [own for _, name, _ in used if (own := file.names.get(name)) is not None]
    taken = {*telling, file.label, *file.marks.columns, *(file.tags.columns if file.tags else ())}
    others = [name for name in file.rows.columns if name not in taken]
    return [*others[:1], *telling, *others[1:]]


def strings(cells: pl.Series) -> list[str]:
    if cells.dtype == pl.List(pl.String):  # tags
        cells = cells.list.join(", ").replace("", NO_TAGS)
    return ["" if cell is None else str(cell).strip() for cell in cells.to_list()]


def show_rows(
    console: SafeConsole, findings: Mapping[str, Sequence[str]], cells: pl.DataFrame
) -> None:
    """The findings, then the first columns of `cells` that have room."""
    names = list(findings)
    columns = [[clipped(value, 32) for value in values] for values in findings.values()]
    room = console.width - sum(_width(*each) + 2 for each in zip(names, columns, strict=True))
    right = [at for at, values in enumerate(columns) if all(map(_is_figure, values))]
    for column in cells.iter_columns():
        values = strings(column)
        # A text tells more than the columns after it would, so it takes what room there is.
        is_text = sum(map(len, values)) > _WIDEST_CELL * len(values)
        width = max(room, _WIDEST_CELL) if is_text else _WIDEST_CELL
        name, values = clipped(column.name, _WIDEST_CELL), [_cut(cell, width) for cell in values]
        if _width(name, values) > room and len(names) > len(findings):
            break
        if any(values):
            room -= _width(name, values) + 2
            names.append(name)
            columns.append(values)
    console.print(table(names, zip(*columns, strict=True), right))
    console.say(ROW_NUMBERS, style="dim")


def show_fields(console: SafeConsole, row: pl.DataFrame) -> None:
    """One row, with a line for each cell that is not blank."""
    fields = [(cells.name, value) for cells in row.iter_columns() if (value := strings(cells)[0])]
    lines = [
        [Text("  " + clipped(name, 30), "cyan"), clipped(value, _MOST_CHARACTERS)]
        for name, value in fields[:_MOST_FIELDS]
    ]
    console.print(table(["", ""], lines or [["  Every cell is blank.", ""]]))
    if len(fields) > _MOST_FIELDS:
        console.say(f"  and {len(fields) - _MOST_FIELDS:,} more columns", style="dim")


def _is_figure(value: str) -> bool:
    return value.strip("<>%,.0123456789") == ""


def _width(name: str, values: Sequence[str]) -> int:
    return max(map(cell_len, [name, *values]))


def _cut(cell: str, width: int) -> str:
    """By the room that it takes, since some characters are twice as wide."""
    text = Text(clipped(cell, width))
    text.truncate(width)
    return text.plain

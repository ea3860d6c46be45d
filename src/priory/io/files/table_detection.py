"""Table detection in a grid of cells: where the header ends and the body begins.

One measure decides. Each cell is compared with the column below it, and is either like that
column or unlike it. The header is the run of rows at the top that are unlike their columns.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from priory.data.typer.spellings import BOOLEANS, NO_NUMBER
from priory.io.files.column_names import name_key

Row = Sequence[str]
Grid = Sequence[Row]

HEAD_ROWS = 200
_MAX_TITLE_ROWS = 40
_MAX_HEADER_ROWS = 4
_MAX_COMPARED_COLUMNS = 200
_FIGURE = re.compile(r"[-+−($€£¥\s]*[.,]?\d[\d\s.,:/'+\-TZeE]*[)%$€£¥]?")  # noqa: RUF001
_MAY_BE_FIGURE = re.compile(r"\W*\d|#|[-+]?inf", re.IGNORECASE)  # 12 kg, <5, #REF!
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|```", re.IGNORECASE)


class Votes(NamedTuple):
    """How many of a row's cells speak for its being names, and how many for its being values."""

    names: float
    values: int


class Header(NamedTuple):
    """Row numbers in a grid. Without a header, `body` equals `row`."""

    row: int  # the one with the names
    body: int
    names: list[str]  # may be blank or repeated
    doubtful: bool


def find_header(grid: Grid, wanted: Collection[str], headed: bool | None) -> Header:
    """The header of a rectangle of stripped cells. `wanted` has the keys of expected names."""
    top = _top(grid, wanted)
    names, values = votes(grid[top], grid[top + 1 :], wanted)
    doubtful = headed is None and names <= 2 * values
    if headed is None:
        headed = names >= values and (names > 0 or all(len(c.split()) < 7 for c in grid[top]))
    if not headed:
        return Header(top, top, [""] * len(grid[top]), doubtful)
    body = _body(grid, top, wanted)
    row = max(range(top, body), key=lambda at: len(set(grid[at]) - {""}))
    blank = [""] * len(grid[row])
    above = grid[row - 1] if row and _filled(grid[row - 1]) > 1 else blank
    below = grid[row + 1] if row + 1 < body else blank
    return Header(row, body, _names(above, grid[row], below), doubtful)


def votes(row: Row, body: Grid, wanted: Collection[str] = ()) -> Votes:
    """Compare each cell of a row with its column in the rows of `body`."""
    others = [other for other in body if not _is_copy(other, row)]
    without = _votes(row, others, wanted)
    # Joined exports repeat their header, but data with few values repeats its rows far more.
    is_header = without.names > without.values == 0 and (
        10 * len(others) >= 9 * len(body)
        or any(name_key(cell) in wanted for cell in row)
        or any(
            c not in NO_NUMBER and _holds_figures(_column(others, at)) for at, c in enumerate(row)
        )
    )
    return without if is_header or len(others) == len(body) else _votes(row, body, wanted)


def is_footer(row: Row) -> bool:
    """Totals are figures, and leave the columns of words blank."""
    rest = [cell.strip() for cell in row[1:]]
    figures = all(_FIGURE.fullmatch(cell) for cell in rest if cell)
    return bool(_TOTAL.fullmatch(row[0].strip())) and figures and not all(rest)


def _top(grid: Grid, wanted: Collection[str]) -> int:
    """The first row of the table, which has no use for titles, comments and details above it."""
    filled = [0 if row[0].startswith("# ") and any(row) else _filled(row) for row in grid]
    runs = [
        list(rows) for full, rows in groupby(range(len(grid)), lambda at: filled[at] > 0) if full
    ]
    if not runs:
        return next((at for at, row in enumerate(grid) if any(row)), 0)
    first = runs[0][0]
    # What stands apart above wider names is no part of their table.
    for start in (at for run in runs[1:] for at in run[:2] if at < _MAX_TITLE_ROWS):
        gap = start - (filled[start - 1] > 0)
        if gap > first and filled[start] > max(filled[first:gap]):
            names, values = votes(grid[start], grid[start + 1 :], wanted)
            if names > values or (not values and filled[start] > 2 >= max(filled[first:gap])):
                first = gap
    usual = commonest([count for count in filled[first:] if count])
    for at in range(first, min(len(grid), _MAX_TITLE_ROWS)):
        if 2 * filled[at] > usual:
            names, values = votes(grid[at], grid[at + 1 :], wanted)
            if names > values or (at == first and any(name_key(c) in wanted for c in grid[at])):
                return at
            if values and not names and (filled[at] > 2 or usual <= 2):
                break
    return first


def _body(grid: Grid, top: int, wanted: Collection[str]) -> int:
    """The first row of data: units, question texts and the like may follow the header's top."""
    last = min(top + _MAX_HEADER_ROWS, len(grid) - 1)
    body, again = top + 1, {at for at in range(last, len(grid)) if _is_copy(grid[at], grid[top])}
    for at in range(top + 1, last):
        # Rows that may be more of the header would blur what the columns hold.
        start = last if len(grid) >= last + 4 else at + 1
        rest = [grid[n] for n in range(start, len(grid)) if again.isdisjoint(range(n - 3, n + 1))]
        rest = rest or list(grid[start:])
        pairs = list(zip(grid[at], grid[top], strict=True))[:_MAX_COMPARED_COLUMNS]
        unlike = [
            _unlike(cell, name, _column(rest, column), wanted)
            for column, (cell, name) in enumerate(pairs)
            if cell not in NO_NUMBER
        ]
        if set(grid[at]) == {"", "-"}:  # a row of units, where no column has one
            unlike = [1]
        if not unlike or min(unlike) < 0:
            break
        is_lower_tier = not grid[at][0] and any(cell and not name for cell, name in pairs)
        if len(grid[at]) > 1 and (is_lower_tier or sum(unlike) >= min(2, len(unlike))):
            body = at + 1
    return body


def _unlike(cell: str, name: str, column: Row, wanted: Collection[str]) -> float:
    """From 1 for a cell that cannot be one of the column's values, to -1 for one that is."""
    if _is_figure(cell) or cell in column:
        return -1
    if _holds_figures(column):
        return 0 if _MAY_BE_FIGURE.match(cell) else 1
    if name_key(cell) in wanted or name_key(cell).replace(" ", "") == name_key(name):
        return 1
    if cell.startswith("{") and not any(other.startswith("{") for other in column):
        return 1
    if len(column) >= 3 * len(set(column)) > 0:  # a new word in a column of few words
        return 1 if len(cell) > 2 * max(map(len, column)) and " " in cell else 0.5
    return 0 if name else 0.5


def _votes(row: Row, body: Grid, wanted: Collection[str]) -> Votes:
    whole = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 9]
    counting = len(whole) > 2 and all(b == a + 1 for a, b in pairwise(whole))  # years, say
    names, values = int(counting and len(whole) > 4), 0
    for at, cell in enumerate(row[:_MAX_COMPARED_COLUMNS]):
        if cell in NO_NUMBER or (counting and cell.isdecimal()):
            continue
        column = _column(body, at)
        if name_key(cell) in wanted and cell not in column and not cell.isdecimal():
            names += len(row)
        elif _is_figure(cell) or cell in column:
            values += 1
        elif _holds_figures(column):
            names += 1
        elif len(column) >= 10 * len(set(column)) > 0 and cell.lower() not in BOOLEANS:
            names += len(row) > 2  # a word that a column of few words never has again
    return Votes(names, values)


def _names(above: Row, row: Row, below: Row) -> list[str]:
    """A header of two tiers has the titles of groups in the upper, and gaps in both."""
    names, copies = [], Counter(row)
    for at, cell in enumerate(row):
        is_group = at + 1 < len(row) and not row[at + 1] and below[at] and below[at + 1]
        if is_group or not cell:
            names.append(below[at] or above[at])
        else:
            names.append(f"{above[at]} {cell}".strip() if copies[cell] > 1 else cell)
    return names


def commonest(counts: Sequence[int]) -> int:
    """The mode, and on a tie the larger."""
    return max(Counter(counts).items(), key=lambda item: item[::-1], default=(0,))[0]


def _is_copy(other: Row, row: Row) -> bool:
    """A file that was joined on may bring its byte order mark, which unsettles a quote."""
    return other[1:] == row[1:] and other[0].strip('\ufeff"') == row[0].strip('"')


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _column(body: Grid, at: int) -> list[str]:
    return [row[at] for row in body if row[at] not in NO_NUMBER]


def _is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell)) or cell.lower() in ("true", "false")


def _holds_figures(column: Row) -> bool:
    return bool(column) and 5 * sum(map(_is_figure, column)) >= 4 * len(column)

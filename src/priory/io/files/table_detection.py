"""Table detection in a grid of cells: titles, the header, blank rows and totals."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from priory.data.typer.spellings import BOOLEANS, NO_NUMBER
from priory.io.files.cell_block import CellBlock
from priory.io.files.column_names import name_key, unique_names
from priory.io.files.file_format import FileFormat
from priory.io.files.messages import counted, quoted

Grid = Sequence[Sequence[str]]

HEAD_ROWS = 200
_MAX_TITLE_ROWS = 30
_FIGURE = re.compile(r"[-+−($€£¥\s]*[.,]?\d[\d\s.,:/'+\-TZeE]*[)%$€£¥]?")  # noqa: RUF001
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|```", re.IGNORECASE)


class GridFormat(FileFormat):
    """A format in which only the look of the cells tells the header from the data."""

    above: Grid = ()
    units: Grid = ()
    below: Grid = ()

    def find_table(self, head: Grid, width: int, expected: Sequence[str]) -> tuple[list[str], int]:
        """The names of the columns, and how many rows of `head` come before the data."""
        self.check_width(width)
        grid = [[cell.strip() for cell in row[:width]] + [""] * (width - len(row)) for row in head]
        wanted = {name_key(name) for name in expected}
        start = _first_row(grid, [len(row) for row in head], wanted)
        self.above = head[:start]
        if titles := [" ".join(filter(None, row)) for row in grid[:start] if any(row)]:
            skipped = f"{counted(len(titles), 'row')} above the table"
            self.notes["above"] = f"Skipped {skipped}, starting with {quoted(titles[0])}."
        self.headed = self._has_header(grid[start], grid[start + 1 :], wanted)
        names = unique_names(grid[start] if self.headed else [""] * width)
        if self.headed:
            cells = [*head[start], *[""] * width]
            self.titles = {n: cell for n, cell in zip(names, cells, strict=False) if n != cell}
            if renamed := [name for name, cell in self.titles.items() if name != cell.strip()]:
                listed = ", ".join(renamed[:6]) + (", ..." if len(renamed) > 6 else "")
                self.notes["names"] = f"Columns with an empty or repeated name are now {listed}."
        self.units = ()
        if self.headed and len(grid) > start + 2 and _are_units(grid[start + 1], grid[start + 2 :]):
            self.units = [head[start + 1]]
            shown = quoted(" ".join(filter(None, grid[start + 1])))
            self.notes["units"] = f"Skipped a row of units below the header, {shown}."
        self._first_cells = {row[0] for row in list(filter(any, grid[start:]))[:-1]}
        return names, start + self.headed + len(self.units)

    def _has_header(self, row: Sequence[str], body: Grid, wanted: set[str]) -> bool:
        if self.reading.header is not None:
            return self.reading.header
        names, values = _votes(row, body, wanted)
        headed = names >= values and (names > 0 or all(len(cell.split()) < 7 for cell in row))
        if not headed:
            self.notes["header"] = (
                "The first row looks like data, so the columns are column_1 and on; "
                "if it is a header, pass --header."
            )
        elif names <= 2 * values:
            self.notes["header"] = (
                f"Took the first row ({quoted(', '.join(row))}) as the header; "
                "if it is data, pass --no-header."
            )
        return headed

    def tidy(self, blocks: Iterable[CellBlock]) -> Iterator[CellBlock]:
        """Leave out blank rows and a closing row of totals, and say so."""
        blank, held = 0, None
        for block in blocks:
            kept = block.without_blank_rows()
            blank += block.height - kept.height
            if kept.height:
                if held is not None:
                    yield held
                held = kept
        if blank:
            self.notes["blank"] = f"Skipped {counted(blank, 'blank row')}."
        if held is not None:
            last = [
                "" if cell is None else str(cell)
                for cell in held.take(np.array([held.height - 1])).cells.row(0)
            ]
            if _is_footer(last) and last[0].strip() not in self._first_cells:
                self.below, held = [last], CellBlock(held.cells.head(-1))
                self.notes["below"] = f"Skipped the last row, {quoted(last[0])}, as no data."
            yield held


def _are_units(row: Sequence[str], body: Grid) -> bool:
    """Units have no figures, and stand only above columns that have nothing else."""
    filled = [at for at, cell in enumerate(row) if cell not in NO_NUMBER]
    cells = (other[at] for at in filled for other in body if other[at] not in NO_NUMBER)
    plain = not any(re.search(r"^\W*\d|^#|^[-+]?inf", row[at], re.IGNORECASE) for at in filled)
    under = plain and all(any(_FIGURE.fullmatch(other[at]) for other in body) for at in filled)
    return bool(filled) and len(filled) < len(row) and under and all(map(_FIGURE.fullmatch, cells))


def _is_footer(row: Sequence[str]) -> bool:
    """Totals are figures, and leave the columns of words blank."""
    rest = [cell.strip() for cell in row[1:]]
    figures = all(_FIGURE.fullmatch(cell) for cell in rest if cell)
    return bool(_TOTAL.fullmatch(row[0].strip())) and figures and not all(rest)


def _first_row(grid: Grid, lengths: Sequence[int], wanted: set[str]) -> int:
    """The header, or else the first row of data."""
    filled = [sum(map(bool, row)) for row in grid]
    first = next((at for at, count in enumerate(filled) if count), 0)
    usual = max(Counter(filter(None, filled)).items(), key=lambda item: item[::-1], default=(0,))[0]
    for at in range(first, min(len(grid), _MAX_TITLE_ROWS)):
        full = 2 * filled[at] > usual and not grid[at][0].startswith("# ")
        if at == first and any(name_key(cell) in wanted for cell in grid[at]) and full:
            return at
        if filled[at]:
            names, values = _votes(grid[at], grid[at + 1 :], wanted)
            if full and names > values and not _is_block_of_details(filled, at, usual):
                return at
            if values and not names and full and not _is_block_of_details(filled, at, usual):
                break
    # No header to be seen, so skip only what cannot be a row: a lone cell without separators.
    alone = (filled[at] == 0 or lengths[at] == 1 < len(grid[at]) for at in range(len(grid)))
    return next((at for at, skip in enumerate(alone) if not skip), first)


def _is_block_of_details(filled: Sequence[int], at: int, usual: int) -> bool:
    """Whether rows narrower than the table run from here to a blank row."""
    for count in filled[at : at + _MAX_TITLE_ROWS]:
        if count == 0 or count >= usual:
            return count == 0 and filled[at] <= 2
    return False


def _is_value(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell)) or cell.lower() in ("true", "false")


def _votes(row: Sequence[str], body: Grid, wanted: set[str]) -> tuple[int, int]:
    """How much speaks for `row` being names, and how much for its being values."""
    whole = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 9]
    counting = len(whole) > 2 and all(b == a + 1 for a, b in pairwise(whole))  # years, say
    names, values = int(counting and len(whole) > 4), 0
    for at, cell in enumerate(row[:HEAD_ROWS]):
        column = [other[at] for other in body if other[at] not in NO_NUMBER]
        if cell in NO_NUMBER or (counting and cell.isdecimal()):
            continue
        if name_key(cell) in wanted and cell not in column and not cell.isdecimal():
            names += len(row)
        elif _is_value(cell) or cell in column:
            values += 1
        elif column and 5 * sum(map(_is_value, column)) >= 4 * len(column):
            names += 1
        elif len(column) >= 10 * len(set(column)) > 0 and cell.lower() not in BOOLEANS:
            names += len(row) > 2  # a word that a column of few words never has again
    return names, values

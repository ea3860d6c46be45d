"""The base of formats in which only the look of the cells tells the header from the data."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from priory.io.files.cell_block import CellBlock
from priory.io.files.column_names import name_key, unique_names
from priory.io.files.file_format import FileFormat
from priory.io.files.messages import counted, listed, quoted
from priory.io.files.table_detection import Grid, commonest, find_header, is_footer


class GridFormat(FileFormat):
    """The rows around the table are kept as they were typed, to be written back."""

    above: Grid = ()  # the row of names
    between: Grid = ()  # the names and the data
    below: Grid = ()  # the data
    repeatable: Grid = ()  # the rows before the data, which a joined export has again further down

    def find_table(self, head: Grid, expected: Sequence[str]) -> tuple[list[str], int]:
        """The names of the columns, and how many rows of `head` come before the data."""
        lengths = [len(row) for row in head if "".join(row).strip()] or [1]
        self.check_width(widest := max(lengths))
        grid = [
            [cell.strip() for cell in row[:widest]] + [""] * (widest - len(row)) for row in head
        ]
        at, body, cells, doubtful = find_header(
            grid, {name_key(name) for name in expected}, self.reading.header
        )
        if not self.reading.header and (doubtful or at == body):
            # With no names to go by, a lone cell without separators is the one sure title.
            usual = commonest(lengths)
            start = next((n for n in range(at, len(head)) if len(head[n]) > 1 or usual == 1), at)
            if start > at and not any(grid[start]):
                start = next((n for n in range(start, len(head)) if any(grid[n])), at)
            if start > at:
                names, skip = self.find_table(head[start:], expected)
                self._keep_above(head[: start + len(self.above)])
                return names, start + skip
        self.headed = body > at
        width = (
            len(head[at]) if self.headed else commonest([len(row) for row in head[at:] if any(row)])
        )
        names = unique_names(cells[: max(1, width)])
        self._keep_above(head[:at])
        self.between = head[at + 1 : body]
        self._first_cells = {row[0] for row in list(filter(any, grid[at:]))[:-1]}
        if self.headed:
            self.titles = {n: cell for n, cell in zip(names, head[at], strict=False) if n != cell}
            if len(names) > 1:
                self.repeatable = [row[:width] for row in grid[:body] if any(row[:width])]
            if renamed := [name for name, cell in zip(names, cells, strict=False) if name != cell]:
                self.notes["names"] = (
                    f"Columns with an empty or repeated name are now {listed(renamed)}."
                )
        if self.between:
            self.notes["between"] = (
                f"Skipped {_described(self.between, 'between the names and the data')}."
            )
        if not self.headed and self.reading.header is None:
            self.notes["header"] = (
                "The first row looks like data, so the columns are column_1 and on; "
                "if it is a header, pass --header."
            )
        elif doubtful:
            self.notes["header"] = (
                f"Took the first row ({quoted(', '.join(cells[:width]))}) as the header; "
                "if it is data, pass --no-header."
            )
        return names, body

    def _keep_above(self, rows: Grid) -> None:
        self.above = rows
        if titles := [row for row in rows if "".join(row).strip()]:
            self.notes["above"] = f"Skipped {_described(titles, 'above the table')}."

    def note_repeats(self, count: int) -> None:
        if count:
            self.notes["repeats"] = f"Skipped {counted(count, 'row')} where the header comes again."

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
            if is_footer(last) and last[0].strip() not in self._first_cells:
                self.below, held = [last], CellBlock(held.cells.head(-1))
                self.notes["below"] = f"Skipped the last row, {quoted(last[0])}, as no data."
            yield held


def _described(rows: Grid, where: str) -> str:
    start = " ".join(filter(None, map(str.strip, rows[0])))
    return f"{counted(len(rows), 'row')} {where}, starting with {quoted(start)}"

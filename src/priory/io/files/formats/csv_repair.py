"""Records of valid CSV that are not what their writer meant."""

import codecs
import re
from functools import cached_property

import numpy as np

from priory.io.files.formats.csv_dialect import split_rows
from priory.io.files.formats.csv_quoting import Quoting
from priory.io.files.table_detection import Grid, Row, votes

_LINES_COMPARED = 20


class RecordRepair:
    """Works on blocks of strict records. `body` holds the first rows of data, for comparison."""

    def __init__(self, separator: str, width: int, header: Grid, body: Grid) -> None:
        self._separator, self._width, self._quoting = separator, width, Quoting(separator)
        self._body = [self._stripped(row) for row in body if "\n" not in "".join(row)]
        mark, rows, self._probes = re.escape(separator.encode()), [], []
        for row in header:
            cells = [cell.replace('"', '""').encode() for cell in row]
            cells = cells[: max(at for at, cell in enumerate(cells) if cell) + 1]
            rows.append(mark.join(rb'[" ]*' + re.escape(cell) + rb'[" ]*' for cell in cells))
            at = cells.index(longest := max(cells, key=len))
            rest = (rb'[" ]*%b[" ]*%b' % (mark, re.escape(cell)) for cell in cells[at + 1 :])
            ending = rb'(?:%b|[" ])*\r?$' % mark
            probe = re.escape(longest) + b"".join(rest) + ending
            self._probes.append((longest, re.compile(probe, re.MULTILINE)))
        start, end = rb'^"?(?:%b)?' % codecs.BOM_UTF8, rb'(?:%b|[" ])*\r?(?:\n|\Z)' % mark
        self._header = re.compile(start + b"(?:" + b"|".join(rows) + b")" + end, re.MULTILINE)

    def without_headers(self, block: bytes) -> tuple[bytes, int]:
        """The block less the rows that repeat the header, and how many those were."""
        starts = {  # a search for a literal start is far quicker than one for any line's start
            block.rfind(b"\n", 0, found.start()) + 1
            for name, probe in self._probes
            if name in block
            for found in probe.finditer(block)
        }
        pieces, kept, seen, quotes = [], 0, 0, 0
        for start in sorted(starts):
            if start >= kept and (found := self._header.match(block, start)):
                quotes, seen = quotes + block.count(b'"', seen, start), start
                if quotes % 2 == 0 and found[0].count(b'"') % 2 == 0:  # not a line of some cell
                    pieces.append(block[kept:start])
                    kept = found.end()
        return b"".join([*pieces, block[kept:]]) if pieces else block, len(pieces)

    def without_stray_quotes(self, block: bytes) -> tuple[bytes, str | None]:
        """Part the rows that two stray quotes made one cell of. Also gives the first such row."""
        pieces, kept, first = [], 0, None
        for start, stop in self._suspects(block):
            lines = block[start:stop].removesuffix(b"\n").split(b"\n")
            if self._are_rows(lines[:_LINES_COMPARED]):
                pieces += [block[kept:start], *map(self._alone, lines)]
                kept, first = stop, first or lines[0].decode().strip()
        return b"".join([*pieces, block[kept:]]) if pieces else block, first

    def _suspects(self, block: bytes) -> list[tuple[int, int]]:
        """The records of several lines, nearly each of which has the separators of a whole row."""
        if self._width == 1 or b'"' not in block:
            return []
        from priory.io.files.formats.csv_scan import padded, strict_records

        text = padded(block if block.endswith(b"\n") else block + b"\n")
        is_end = text == ord("\n")
        size = len(block) + (not block.endswith(b"\n"))
        if strict_records(text, 0, size, ord(self._separator))[1] == np.count_nonzero(is_end):
            return []
        ends = np.flatnonzero(is_end)
        quotes, marks = (np.flatnonzero(text == ord(sign)) for sign in ('"', self._separator))
        last = np.flatnonzero(np.searchsorted(quotes, ends) % 2 == 0)  # each record's last line
        whole = np.diff(np.searchsorted(marks, ends), prepend=0) == self._width - 1
        n_lines, n_whole = np.diff(last, prepend=-1), np.diff(whole.cumsum()[last], prepend=0)
        bounds = np.r_[0, ends[last] + 1]
        chosen = np.flatnonzero((n_lines > 1) & (5 * n_whole >= 4 * n_lines))
        return list(zip(bounds[chosen].tolist(), bounds[chosen + 1].tolist(), strict=True))

    @cached_property
    def _has_patterns(self) -> bool:
        return any(votes(row, self._body[5:]).values for row in self._body[:5])

    def _are_rows(self, lines: list[bytes]) -> bool:
        """Whether lines are like the table's rows, as those of an address or a letter are not."""
        # Where the other rows are too few or too varied to compare with, many even lines must do.
        can_compare = self._has_patterns or len(lines) < _LINES_COMPARED // 2
        unlike = 0
        for line in lines:
            row = next(split_rows(self._alone(line), self._separator))
            if len(row) > self._width or not (can_compare or len(row) == self._width):
                return False
            names, values = votes(self._stripped(row), self._body)
            unlike += can_compare and values <= names
            if 5 * unlike > len(lines):
                return False
        return True

    def _alone(self, line: bytes) -> bytes:
        return b"".join(self._quoting.records([line + b"\n"], ""))

    def _stripped(self, row: Row) -> list[str]:
        return [cell.strip() for cell in row[: self._width]] + [""] * (self._width - len(row))

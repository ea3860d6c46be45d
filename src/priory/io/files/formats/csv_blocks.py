"""Blocks of a large delimited file, parsed without making a string of any cell.

A kernel reads plain numbers where they stand. Other cells are numbered, and only the distinct
ones go through their column's reader. The values are the same as by way of strings.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from priory.data.sparse import offsets_of
from priory.data.typer.parser import ColumnParser
from priory.features.text.spans import Index, Spans
from priory.features.text.token_kernels import copy_spans
from priory.io.files.cell_block import CellBlock
from priory.io.files.file_format import MAX_CELL_BYTES
from priory.io.files.formats.csv_scan import SPAN, padded, read_cells, strict_records
from priory.kernels.arrays import Bytes, Codes, Ints

_FEW_LEVELS = 1_000
_TILE_ROWS = 96


class UnparsedBlock(CellBlock):
    """Rows of strict CSV that are parsed only if their cells are asked for."""

    def __init__(
        self, text: Bytes, row_starts: Ints, parse: Callable[[bytes], pl.DataFrame]
    ) -> None:
        self._text, self._row_starts, self._parse = text, row_starts, parse
        self.height = len(row_starts) - 1

    @cached_property
    def cells(self) -> pl.DataFrame:
        return self._parse(self._text[: self._row_starts[-1]].tobytes())

    def take(self, rows: Ints) -> CellBlock:
        starts, stops = self._row_starts[rows], self._row_starts[rows + 1]
        offsets = offsets_of(stops - starts)
        chosen = np.empty(offsets[-1], np.uint8)
        copy_spans(self._text, starts, stops, offsets, chosen)
        return UnparsedBlock(chosen, offsets, self._parse)


class ScannedBlock(UnparsedBlock):
    """Records whose wanted columns have been read, or numbered."""

    def __init__(self, text: Bytes, row_starts: Ints, scanner: "Scanner") -> None:
        super().__init__(text, row_starts, scanner.parse)
        self._scanner = scanner
        self.numbers: dict[str, pl.Series] = {}
        # The distinct other cells, each cell's number, and its row unless every row has one.
        self.others: dict[str, tuple[Spans, Codes, Ints | None]] = {}

    def read(self, name: str, column: ColumnParser) -> tuple[pl.Series, pl.Series]:
        if name not in self.others:
            return self.numbers[name], pl.Series(dtype=pl.UInt32)
        distinct, codes, rows = self.others[name]
        if (found := self._scanner.values(name, column, distinct)) is None:
            return super().read(name, column)
        values, failed, places = found
        places = places.take(codes)
        unread = np.flatnonzero(np.isin(places, failed)) if len(failed) else failed
        values = values[places]  # `gather` would plan a query
        if rows is None:
            return values, pl.Series(unread)
        return self.numbers[name].clone().scatter(rows, values), pl.Series(rows[unread])

    def without_blank_rows(self) -> CellBlock:
        return self


class Scanner:
    """Serves one pass over a file. `scan` may run on many threads; the rest runs in file order."""

    def __init__(
        self,
        separator: str,
        names: Sequence[str],
        wanted: Mapping[str, ColumnParser],
        parse: Callable[[bytes], pl.DataFrame],
    ) -> None:
        self.parse, self._separator, self._width = parse, ord(separator), len(names)
        self._names = [name for name in names if name in wanted]
        self._columns = np.flatnonzero([*(name in wanted for name in names), True])
        marks = [wanted[name].decimal for name in self._names]
        self._roles = np.array([ord(mark) if mark else SPAN for mark in marks], np.uint8)
        # Block after block holds the same few levels, so the last ones read are remembered.
        self._last: dict[str, tuple[dict[bytes, int], pl.Series, Ints]] = {}

    def scan(self, records: bytes) -> CellBlock:
        return self._scan(records) or CellBlock(self.parse(records))

    def _scan(self, records: bytes) -> ScannedBlock | None:
        text = padded(records)
        end, height = strict_records(text, 0, len(records), self._separator)
        if end != len(records) or end > MAX_CELL_BYTES:
            return None
        shape, row_starts = (len(self._names), height), np.empty(height + 1, np.int64)
        numbers, (starts, stops) = np.empty(shape), np.empty((2, *shape), np.int64)
        others = np.zeros(len(self._names), np.int64)
        layout = self._separator, self._width, self._columns, self._roles
        work = (
            np.empty((len(self._names), _TILE_ROWS, 2), np.int64),
            np.empty((2, _TILE_ROWS), np.int64),
        )
        if not read_cells(text, *layout, *work, row_starts, numbers, starts, stops, others):
            return None
        block = ScannedBlock(text, row_starts, self)
        for at, name in enumerate(self._names):
            spans, rows = Spans(text, starts[at], stops[at]), None
            if self._roles[at] != SPAN:
                block.numbers[name] = pl.Series(numbers[at])
                if not others[at]:
                    continue
                rows = np.flatnonzero(np.isnan(numbers[at]))
                spans = spans[rows]
            index = Index(spans)
            block.others[name] = index.distinct(), index.numbers, rows
        return block

    def values(
        self, name: str, column: ColumnParser, distinct: Spans
    ) -> tuple[pl.Series, Ints, NDArray[np.uint32]] | None:
        """Some values, those that could not be read, and the place of each cell among them."""
        cells = []
        if len(distinct) <= _FEW_LEVELS:
            spans = zip(distinct.starts.tolist(), distinct.stops.tolist(), strict=True)
            cells = [distinct.text[start:stop].tobytes() for start, stop in spans]
            if name in self._last and self._last[name][0].keys() >= set(cells):
                places, values, failed = self._last[name]
                return values, failed, np.array([places[cell] for cell in cells], np.uint32)
        strings = distinct.strings()
        if len(strings) != len(distinct):  # a cell holds a line break
            return None
        values, unread = column.read(strings.str.replace_all('""', '"', literal=True))
        failed = unread.to_numpy().astype(np.int64)
        if cells:
            if values.dtype == pl.String:
                values = values.cast(pl.Enum(values.drop_nulls().unique().sort()))
            self._last[name] = {cell: place for place, cell in enumerate(cells)}, values, failed
        return values, failed, np.arange(len(values), dtype=np.uint32)

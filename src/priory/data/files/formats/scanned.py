"""The quick way through a large delimited file, which makes no string of a cell.

A kernel reads plain numbers where they stand. Other cells are numbered, and only the distinct
ones go through their column's reader. The values are the same as by way of strings.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from priory.data.files.block import Block
from priory.data.files.columns import Column
from priory.data.files.rows import MAX_CELL_BYTES
from priory.data.spans import Index, Spans, offsets_of
from priory.kernels.arrays import Bytes, Codes, Ints
from priory.kernels.records import SKIP, SPAN, scan_records
from priory.kernels.tokens import copy_spans

_FEW_LEVELS = 1_000


class Records(Block):
    """Rows of strict CSV that are parsed only if their cells are asked for."""

    def __init__(
        self, text: Bytes, row_starts: Ints, parse: Callable[[bytes], pl.DataFrame]
    ) -> None:
        self._text, self._row_starts, self._parse = text, row_starts, parse
        self.height = len(row_starts) - 1

    @cached_property
    def cells(self) -> pl.DataFrame:
        return self._parse(self._text[: self._row_starts[-1]].tobytes())

    def take(self, rows: Ints) -> Block:
        starts, stops = self._row_starts[rows], self._row_starts[rows + 1]
        offsets = offsets_of(stops - starts)
        chosen = np.empty(offsets[-1], np.uint8)
        copy_spans(self._text, starts, stops, offsets, chosen)
        return Records(chosen, offsets, self._parse)


class Scanned(Records):
    """Records with the wanted columns read. `height` is -1 if they are too irregular for that."""

    def __init__(
        self,
        records: bytes,
        separator: str,
        names: Sequence[str],
        wanted: Mapping[str, Column],
        parse: Callable[[bytes], pl.DataFrame],
    ) -> None:
        self._numbers: dict[str, pl.Series] = {}
        self._others: dict[str, tuple[pl.Series, Codes, Ints | None]] = {}
        self.height, size = -1, len(records)
        if size > MAX_CELL_BYTES or not records.endswith(b"\n"):
            return
        text = np.empty((size // 8 + 2) * 8, np.uint8)
        text[:size], text[size:] = np.frombuffer(records, np.uint8), 0
        octets = np.ndarray(size, np.uint64, text.data, strides=(1,))
        roles = np.array([_role(wanted.get(name)) for name in names], np.uint8)
        shape = len(names), min(int(np.count_nonzero(text == ord("\n"))), size // len(names))
        numbers, (starts, stops) = np.empty(shape), np.empty((2, *shape), np.int64)
        row_starts, counts = np.empty(shape[1] + 1, np.int64), np.zeros((shape[0], 2), "i8")
        height = scan_records(
            text,
            octets,
            size,
            ord(separator),
            roles,
            row_starts,
            numbers,
            starts,
            stops,
            counts,
        )
        if height < 0:
            return
        super().__init__(text, row_starts[: height + 1], parse)
        for at in np.flatnonzero((roles != SKIP) & (counts[:, 1] == 0)).tolist():
            spans, rows = Spans(text, starts[at, :height], stops[at, :height]), None
            if roles[at] != SPAN:
                values = numbers[at, :height]
                rows = np.flatnonzero(np.isnan(values)) if counts[at, 0] else np.empty(0, np.int64)
                spans = spans[rows]
                values[values == -np.inf] = np.nan
                self._numbers[names[at]] = pl.Series(values, nan_to_null=True)
            if len(spans):
                index = Index(spans)
                self._others[names[at]] = index.distinct().strings(), index.numbers, rows

    def read(self, name: str, column: Column) -> tuple[pl.Series, pl.Series]:
        if name not in self._others:
            if name not in self._numbers:
                return super().read(name, column)
            return self._numbers[name], pl.Series(dtype=pl.UInt32)
        distinct, codes, rows = self._others[name]
        values, failed = column.read(distinct)
        if len(failed):
            where = np.flatnonzero(np.isin(codes, failed.to_numpy()))
            failed = pl.Series(where if rows is None else rows[where])
        if values.dtype == pl.String and len(values) <= _FEW_LEVELS:
            values = values.cast(pl.Enum(values.drop_nulls().unique()))
        values = values.gather(pl.Series(codes.view(np.uint32)))
        return values if rows is None else self._numbers[name].clone().scatter(rows, values), failed

    def without_blank_rows(self) -> Block:
        return self


def _role(column: Column | None) -> int:
    if column is None:
        return SKIP
    return ord(column.decimal) if column.decimal else SPAN

"""JSON Lines, or one JSON array of objects."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from priory.io.files.cells import differences
from priory.io.files.file_format import InMemoryFormat, Original, extension
from priory.io.files.text_file import TextFile, text_output


class JsonLines(InMemoryFormat):
    def load(self, expected: Sequence[str]) -> pl.DataFrame:
        # The values behind the cells of mixed or nested columns, which are read as one type.
        self.originals: dict[str, dict[object, Any]] = {}
        self._lists: set[str] = set()  # the columns that hold nothing else
        text = TextFile(self.origin, self.reading.encoding, self.notes)
        self._lines, self._is_array = list(text.lines()), text.head.lstrip().startswith("[")
        records = list(self._records(json.JSONDecoder()))
        if not all(isinstance(record, dict) for record in records):
            raise self.error('each record must be an object, such as {"text": "hi", "label": "a"}')
        keys = list(dict.fromkeys(key for record in records for key in record))
        self.check_width(len(keys))
        self.check_size(len(keys) * len(records), "save it as CSV or Parquet")
        try:
            return pl.DataFrame({k: self._column(k, [r.get(k) for r in records]) for k in keys})
        except UnicodeError:
            raise self.error("a string holds half of a surrogate pair, which is not text") from None

    def _records(self, decoder: json.JSONDecoder) -> Iterator[Any]:
        lines, is_array = self._lines, self._is_array
        for number, line in enumerate(["\n".join(lines)] if is_array else lines):
            if not line.strip():
                continue
            try:
                parsed = decoder.decode(line)
            except json.JSONDecodeError as error:
                raise self.error(f"line {number + error.lineno} is not JSON: {error.msg}") from None
            except (RecursionError, ValueError):
                raise self.error(f"line {number + 1} is nested too deeply or too long") from None
            yield from parsed if is_array else [parsed]

    def _column(self, key: str, values: list[Any]) -> pl.Series:
        kinds = set(map(type, values)) - {type(None)}
        exact = int not in kinds or all(abs(v) < 2**53 for v in values if type(v) is int)
        if kinds <= {str}:
            return pl.Series(values, dtype=pl.String)
        if kinds == {bool} or (exact and kinds == {int}):
            return pl.Series(values)
        if exact and kinds <= {int, float}:
            self.originals[key] = {value: value for value in values if type(value) is int}
            return pl.Series(values, dtype=pl.Float64)
        if kinds == {list}:
            self._lists.add(key)
        cells = [
            value if value is None or type(value) is str else json.dumps(value, ensure_ascii=False)
            for value in values
        ]
        self.originals[key] = dict(zip(cells, values, strict=True))
        return pl.Series(cells, dtype=pl.String)

    def _edited(self, frame: pl.DataFrame) -> Iterator[dict[str, Any]]:
        """The file's own records, with the cells in which `frame` differs from them."""
        records = list(self._records(json.JSONDecoder(parse_float=_Numeral)))
        for key, rows, values in differences(self.cells, frame, blanks=True):
            for row, value in zip(rows, values, strict=True):
                records[row][key] = self._value(key, value)
        return iter(records)

    def _value(self, key: str, cell: Any) -> Any:
        known = self.originals.get(key, {})
        if isinstance(cell, list) or (key in self._lists and cell not in known):
            return json.loads(cell) if isinstance(cell, str) and cell.startswith("[") else cell
        return known.get(cell, cell)

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: Original, name: str) -> None:
        source, frames = like.rows, iter(frames)
        first = next(frames)
        records = (row for frame in chain([first], frames) for row in frame.iter_rows(named=True))
        if isinstance(source, JsonLines) and len(like.parts) == 1 and source.holds(first):
            texts: Iterable[str] = map(_dumped, source._edited(first))
        elif isinstance(source, JsonLines):
            texts = (_dumped({k: source._value(k, v) for k, v in row.items()}) for row in records)
        else:
            texts = map(_dumped, records)
        start, between, end = ("[\n", ",\n", "\n]\n") if extension(name) == ".json" else _LINES
        with text_output(path, name) as text:
            text.write(start)
            text.writelines(between * (at > 0) + line for at, line in enumerate(texts))
            text.write(end)


_LINES = "", "\n", "\n"
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


class _Numeral(str):
    """A number as it was typed, which a float may not hold."""


def _dumped(value: Any) -> str:
    if type(value) is str:
        return _encode(value)
    if isinstance(value, float):  # JSON has neither NaN nor infinity
        return (
            repr(value) if math.isfinite(value) else "null" if math.isnan(value) else f'"{value}"'
        )
    if isinstance(value, _Numeral | Decimal) or type(value) is int:
        return str(value)
    if isinstance(value, dict):
        return "{" + ", ".join([f"{_encode(k)}: {_dumped(v)}" for k, v in value.items()]) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_dumped, value)) + "]"
    return "null" if value is None else _encode(value)

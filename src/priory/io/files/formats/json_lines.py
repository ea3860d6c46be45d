"""JSON Lines, or one JSON array of objects."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from priory.io.files.file_format import InMemoryFormat, Original, extension
from priory.io.files.text_file import TextFile, text_output


class JsonLines(InMemoryFormat):
    def load(self, expected: Sequence[str]) -> pl.DataFrame:
        # The values behind the cells of mixed or nested columns, which are read as one type.
        self.originals: dict[str, dict[object, Any]] = {}
        records = list(self._records(TextFile(self.origin, self.reading.encoding)))
        if not all(isinstance(record, dict) for record in records):
            raise self.error('each record must be an object, such as {"text": "hi", "label": "a"}')
        keys = list(dict.fromkeys(key for record in records for key in record))
        self.check_width(len(keys))
        self.check_size(len(keys) * len(records), "save it as CSV or Parquet")
        try:
            return pl.DataFrame({k: self._column(k, [r.get(k) for r in records]) for k in keys})
        except UnicodeError:
            raise self.error("a string holds half of a surrogate pair, which is not text") from None

    def _records(self, text: TextFile) -> Iterator[Any]:
        lines = text.lines()
        is_array = text.head.lstrip().startswith("[")
        for number, line in enumerate(["\n".join(lines)] if is_array else lines):
            if not line.strip():
                continue
            try:
                parsed = json.loads(line)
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
        cells = [
            value if value is None or type(value) is str else json.dumps(value, ensure_ascii=False)
            for value in values
        ]
        self.originals[key] = dict(zip(cells, values, strict=True))
        return pl.Series(cells, dtype=pl.String)

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: Original, name: str) -> None:
        originals = like.rows.originals if isinstance(like.rows, JsonLines) else {}
        start, between, end = ("[\n", ",\n", "\n]\n") if extension(name) == ".json" else _LINES
        with text_output(path, name) as text:
            text.write(start)
            records = (record for frame in frames for record in frame.iter_rows(named=True))
            for at, record in enumerate(records):
                for key, cell in record.items():
                    if isinstance(cell, float) and not math.isfinite(cell):
                        record[key] = None if math.isnan(cell) else str(cell)  # JSON has neither
                    elif key in originals:
                        record[key] = originals[key].get(cell, cell)
                text.write(between * (at > 0) + json.dumps(record, ensure_ascii=False, default=str))
            text.write(end)


_LINES = "", "\n", "\n"

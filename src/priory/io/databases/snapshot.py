"""Rows that were fetched once, kept on disk for every later pass.

So each pass sees the same rows in the same order, and no lock is held while a model trains.
"""

import io
import tempfile
import threading
import weakref
from collections.abc import Iterator

import polars as pl


class Snapshot:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="priory-")  # noqa: SIM115 - no kill leaves it
        weakref.finalize(self, self._file.close)
        self._turn = threading.Lock()
        self._spans: list[tuple[int, int]] = []
        self._seen: dict[str, set[pl.DataType]] = {}
        self._declared: dict[str, pl.DataType] = {}
        self.size = self.height = 0

    def add(self, frame: pl.DataFrame) -> None:
        if not frame.height:
            return
        frame.write_ipc(packed := io.BytesIO())
        length = self._file.write(packed.getbuffer())
        self._spans.append((self.size, length))
        self.size, self.height = self.size + length, self.height + frame.height
        self._declared = dict(frame.schema)
        for cells in frame:
            if cells.null_count() < frame.height:
                self._seen.setdefault(cells.name, set()).add(cells.dtype)

    def schema(self, blank_as_text: bool = False) -> pl.Schema:
        """For each column, a type that holds the cells of every frame."""
        schema = {}
        for name, declared in self._declared.items():
            seen = self._seen.get(name, set() if blank_as_text else {declared})
            if len(seen) == 1:
                schema[name] = next(iter(seen))
            elif seen == {pl.Int64(), pl.Float64()}:
                schema[name] = pl.Float64()
            else:
                schema[name] = pl.Binary() if pl.Binary() in seen else pl.String()
        return pl.Schema(schema)

    def frames(self, schema: pl.Schema) -> Iterator[pl.DataFrame]:
        for start, length in self._spans:
            with self._turn:
                self._file.seek(start)
                packed = self._file.read(length)
            frame = pl.read_ipc(packed)
            if frame.schema != schema:
                frame = pl.DataFrame([cells.cast(schema[cells.name]) for cells in frame])
            yield frame

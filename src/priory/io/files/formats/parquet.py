"""Parquet, whose columns keep the types that they were saved with."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
from polars.exceptions import PanicException, PolarsError
from pyarrow import ArrowException, Table, table
from pyarrow.parquet import ParquetFile, ParquetWriter

from priory.data.arrow import is_plain, printed, register_types, restored
from priory.io.files import file_format
from priory.io.files.cell_block import CellBlock
from priory.io.files.file_format import FileFormat, Original, Projection
from priory.parallel import one_behind

_MOST_ROWS = 1 << 17  # in a block: repeated strings take far more room than the file tells
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


class Parquet(FileFormat):
    """Read by pyarrow, which holds a few pages at a time; polars decodes many row groups ahead."""

    def open(self, expected: Sequence[str]) -> list[str]:
        with self._file() as file:
            register_types(file.schema_arrow)
        with self._file() as file:
            saved = file.schema_arrow
            empty = Table.from_batches([], saved)  # `empty_table` would import pandas
            self._schema, self._metadata = _frame(empty).schema, saved.metadata
        self._printed = {field.name: field for field in saved if not is_plain(field.type)}
        self.no_features = tuple(filter(_PANDAS_INDEX.fullmatch, self._schema))
        return self._schema.names()

    @property
    def schema(self) -> pl.Schema:
        return self._schema

    def blocks(self, wanted: Projection = None) -> Iterator[CellBlock]:
        with self._file() as file:
            height, done = file.metadata.num_rows, 0
            size = max(8 * height * len(self.columns), 2 * self.origin.path.stat().st_size)
            step = min(max(1, 4 * file_format.BLOCK_BYTES * height // size), _MOST_ROWS)
            for batch in file.iter_batches(step):
                batch.validate(full=True)  # polars trusts strings to be UTF-8
                done += batch.num_rows
                self.done = done / height
                yield CellBlock(_frame(batch))

    @contextmanager
    def _file(self) -> Iterator[ParquetFile]:
        try:
            with ParquetFile(self.origin.path, buffer_size=1 << 20, pre_buffer=False) as file:
                yield file
        except (ArrowException, OSError, ValueError, PolarsError, PanicException) as error:
            raise self.error(f"not a whole Parquet file ({error})") from None

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: Original, name: str) -> None:
        source, frames = like.rows, iter(frames)
        first = next(frames)
        kept = source._printed if isinstance(source, Parquet) else {}
        schema = _arrow(first, kept).schema
        if isinstance(source, Parquet) and len(like.parts) == 1 and source.leads(first):
            schema = schema.with_metadata(source._metadata or {})  # pandas' index
        # Numbers as they were typed seldom repeat, and as strings have no useful order.
        plain = [column for column in schema.names if column not in like.number_columns]
        with ParquetWriter(
            path, schema, compression="zstd", use_dictionary=plain, write_statistics=plain
        ) as writer:
            one_behind(
                lambda frame: writer.write_table(_arrow(frame, kept)), chain([first], frames)
            )


def _frame(rows: Any) -> pl.DataFrame:
    """Columns of a type that polars lacks come as they print, and are typed as other cells are."""
    if all(map(is_plain, rows.schema.types)):
        return pl.DataFrame(rows)
    return pl.DataFrame(table(list(map(printed, rows.columns)), rows.schema.names))


def _arrow(frame: pl.DataFrame, kept: Mapping[str, Any]) -> Any:
    """With the printed columns as they were saved. Arrow passes names as C strings."""
    rows = frame.rename(lambda name: name.replace("\0", "\ufffd")).to_arrow()
    for at, name in enumerate(frame.columns):
        if name in kept:
            rows = rows.set_column(at, kept[name], restored(rows.column(at), kept[name].type))
    return rows

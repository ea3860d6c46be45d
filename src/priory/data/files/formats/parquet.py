"""Parquet, whose columns keep the types that they were saved with."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from polars.exceptions import PanicException, PolarsError
from pyarrow import ArrowException
from pyarrow.parquet import ParquetFile, ParquetWriter

from priory.data.files import rows
from priory.data.files.block import Block
from priory.data.files.rows import Rows, Wanted

if TYPE_CHECKING:
    from priory.data.files.datafile import DataFile


_MOST_ROWS = 1 << 17  # in a block: repeated strings take far more room than the file tells
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


class Parquet(Rows):
    """Read by pyarrow, which holds a few pages at a time; polars decodes many row groups ahead."""

    def open(self, expected: Sequence[str]) -> list[str]:
        with self._file() as file:
            self._schema, self._metadata = pl.Schema(file.schema_arrow), file.schema_arrow.metadata
        self.no_features = tuple(filter(_PANDAS_INDEX.fullmatch, self._schema))
        self.declared = frozenset(self._schema)
        return self._schema.names()

    @property
    def schema(self) -> pl.Schema:
        return self._schema

    def blocks(self, wanted: Wanted = None) -> Iterator[Block]:
        with self._file() as file:
            height, done = file.metadata.num_rows, 0
            size = max(8 * height * len(self.columns), 2 * self.origin.path.stat().st_size)
            step = min(max(1, 4 * rows.BLOCK_BYTES * height // size), _MOST_ROWS)
            for batch in file.iter_batches(step):
                done += batch.num_rows
                self.done = done / height
                yield Block(pl.DataFrame(batch))

    @contextmanager
    def _file(self) -> Iterator[ParquetFile]:
        try:
            with ParquetFile(self.origin.path, buffer_size=1 << 20, pre_buffer=False) as file:
                yield file
        except (ArrowException, OSError, ValueError, PolarsError, PanicException) as error:
            raise self.error(f"not a whole Parquet file ({error})") from None

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: "DataFile", name: str) -> None:
        with ExitStack() as stack:
            source, writer = like.rows, None
            for frame in frames:
                # Arrow passes names as C strings.
                table = frame.rename(lambda name: name.replace("\0", "\ufffd")).to_arrow()
                if writer is None:
                    if isinstance(source, Parquet) and len(like.parts) == 1 and source.leads(frame):
                        table = table.replace_schema_metadata(source._metadata)  # pandas' index
                    writer = stack.enter_context(
                        ParquetWriter(path, table.schema, compression="zstd")
                    )
                writer.write_table(table)

"""Parquet, whose columns keep the types that they were saved with."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from priory.data.files import rows
from priory.data.files.block import Block
from priory.data.files.rows import Rows, Wanted

if TYPE_CHECKING:
    from priory.data.files.datafile import DataFile


class Parquet(Rows):
    def open(self, expected: Sequence[str]) -> list[str]:
        with self._errors():
            self._schema = self._scan().collect_schema()
            self._height: int = self._scan().select(pl.len()).collect().item()
        self.declared = frozenset(self._schema)
        return self._schema.names()

    @property
    def schema(self) -> pl.Schema:
        return self._schema

    def blocks(self, wanted: Wanted = None) -> Iterator[Block]:
        size = max(8 * self._height * len(self.columns), 2 * self.origin.path.stat().st_size)
        step = max(1, 4 * rows.BLOCK_BYTES * self._height // size)
        with self._errors():
            if step >= self._height:
                self.done = 1.0
                yield Block(self._scan().collect())
                return
            # polars decodes many row groups ahead; pyarrow holds a few pages at a time.
            from pyarrow.parquet import ParquetFile

            with ParquetFile(self.origin.path, buffer_size=1 << 20, pre_buffer=False) as file:
                for at, batch in enumerate(file.iter_batches(step), 1):
                    self.done = min(1.0, at * step / self._height)
                    yield Block(pl.DataFrame(batch))

    def _scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.origin.path.resolve(), glob=False, hive_partitioning=False)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as e:
            raise self.error(f"not a whole Parquet file ({e})") from None

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: "DataFile", name: str) -> None:
        from pyarrow.parquet import ParquetWriter

        with ExitStack() as stack:
            writer = None
            for frame in frames:
                table = frame.to_arrow()
                if writer is None:
                    writer = stack.enter_context(
                        ParquetWriter(path, table.schema, compression="zstd")
                    )
                writer.write_table(table)

"""svmlight (LIBSVM) lines: a label, then index:value pairs. The pairs stay sparse."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from priory.errors import InputError
from priory.io.files.file_format import InMemoryFormat, Original
from priory.io.files.formats.documents import write_lines
from priory.io.files.messages import quoted
from priory.io.files.text_file import TextFile

MAX_INDEX = 2**31 - 2


class Svmlight(InMemoryFormat):
    label = "label"
    sparse = True

    def load(self, expected: Sequence[str]) -> pl.DataFrame:
        lines = pl.Series(
            TextFile(self.origin, self.reading.encoding, self.notes).lines(), dtype=pl.String
        )
        self._has_comments = lines.str.contains(r"^\s*#").any()
        lines = lines.filter(~lines.str.contains(r"^\s*(#|$)"))
        parts = lines.str.extract_groups(r"^\s*(?:(?P<label>[^\s:#]+)(?:\s+|$))?(?P<features>.*)")
        return parts.struct.unnest()

    def matrix(self, cells: pl.DataFrame) -> Any:
        """A CSR matrix whose column k holds index k, whether the file counts from 0 or from 1."""
        import numpy as np
        from scipy.sparse import csr_array

        by_row = cells["features"].str.replace_all(r"#.*|\bqid:\S*", "").str.extract_all(r"\S+")
        pairs = by_row.filter(by_row.list.len() > 0).explode()
        index, value = pairs.str.splitn(":", 2).struct.unnest().iter_columns()
        index, value = index.cast(pl.Int64, strict=False), value.cast(pl.Float64, strict=False)
        wrong = ~index.is_between(0, MAX_INDEX).fill_null(False) | value.is_null()
        if wrong.any():
            raise self.error(f"{quoted(pairs.filter(wrong)[0])} is not an index:value pair")
        columns = index.to_numpy()
        starts = np.r_[0, by_row.list.len().cast(pl.Int64).cum_sum().to_numpy()]
        shape = (len(cells), int(columns.max(initial=0)) + 1)
        matrix = csr_array((value.to_numpy(writable=True), columns.copy(), starts), shape=shape)
        matrix.sum_duplicates()
        return matrix

    def unwritten(self) -> str:
        return "its comments" * self._has_comments

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: Original, name: str) -> None:
        if not isinstance(like.rows, Svmlight):
            raise InputError(f"{name}: only svmlight input can be written as svmlight")
        write_lines(path, frames, like, name, prefix="", body="features")

"""What a file adds to type inference: its options, its separator and the rows past the sample."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from priory.data.typer.inference import ColumnSpec, TypeInference
from priory.data.typer.parser import STRIPPED, ColumnParser
from priory.io.files.messages import quoted
from priory.io.files.multi_file import MultiFile
from priory.io.files.reading import Reading


class FileInference(TypeInference):
    def __init__(self, files: MultiFile, reading: Reading, was_filled: bool) -> None:
        super().__init__(reading.decimal, reading.dates, reading.missing)
        self._files, self._rows, self._was_filled = files, files.parts[0], was_filled

    def choose(
        self, sample: Mapping[str, pl.Series], wants: Mapping[str, ColumnSpec]
    ) -> dict[str, ColumnParser]:
        wants = dict(wants)
        for name, want in wants.items():
            dtype = sample[name].dtype
            if want.kind not in (None, "vector") and (dtype.is_nested() or dtype == pl.Binary):
                raise self._rows.error(f"{quoted(name)} holds {dtype.base_type()} cells")
            if want.kind is None and dtype == pl.String and name in self._rows.declared:
                wants[name] = replace(want, kind="category")
        return super().choose(sample, wants)

    def has_blanks(self, name: str) -> bool:
        blocks = self._files.blocks(wanted={name: STRIPPED})
        return self._was_filled or any(b.read(name, STRIPPED)[0].has_nulls() for b in blocks)

    def likely_decimal(self, example: str) -> str:
        return "," if self._rows.separator == ";" and "," in example else "."

    def order_in_doubt(self, name: str, example: str, needed: bool) -> None:
        raise self._rows.error(
            f"in {quoted(name)}, {quoted(example)} may have the day or the month first; "
            "pass --dates dmy or --dates mdy"
        )

"""Weka's ARFF, dense and sparse."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import arff
import polars as pl

from priory.errors import InputError
from priory.io.files.cells import flattened, narrowed, unnamed
from priory.io.files.file_format import InMemoryFormat, Original
from priory.io.files.text_file import TextFile, text_output

_DATE = re.compile(r"""^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*""", re.IGNORECASE)
_COMMENT_OR_DATE = re.compile(rf"\s*%|{_DATE.pattern}", re.IGNORECASE)
# liac-arff cuts off the fraction of a value whose attribute is declared an integer.
_INTEGER = re.compile(r"^(\s*@attribute\s.*\s)integer\s*$", re.IGNORECASE)


class Arff(InMemoryFormat):
    def load(self, expected: Sequence[str]) -> pl.DataFrame:
        lines = list(TextFile(self.origin, self.reading.encoding).lines())
        width, self._has_more = 0, any(map(_COMMENT_OR_DATE.match, lines))
        for at, line in enumerate(lines):
            if line.lstrip().startswith("@"):
                lines[at] = _INTEGER.sub(r"\1numeric", _DATE.sub(r"\1string", line))
                lines[at] = re.sub(r"^(\s*@\w+)\t", r"\1 ", lines[at])
                width += 1
        # A sparse file too becomes a table, since its zeros may be categories.
        self.check_size(width * (len(lines) - width), "save it as svmlight")
        try:
            content = arff.load(lines)
        except arff.ArffException as error:
            cause = f"line {error.line} is not valid ARFF ({type(error).__name__})"
            raise self.error(cause) from None
        except (ValueError, IndexError, TypeError, OverflowError):
            raise self.error("not valid ARFF") from None
        self.relation: str = content["relation"]
        self.attributes: dict[str, Any] = dict(content["attributes"])
        self.declared = frozenset(
            n for n, kind in self.attributes.items() if isinstance(kind, list)
        )
        columns = zip(*content["data"], strict=True) if content["data"] else [()] * width
        table = pl.DataFrame(
            {
                name: pl.Series(
                    cells, dtype=pl.Float64 if kind in ("NUMERIC", "REAL") else pl.String
                )
                for (name, kind), cells in zip(self.attributes.items(), columns, strict=False)
            }
        )
        return narrowed(table)

    def unwritten(self) -> str:
        return "its comments or date formats" * self._has_more

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: Original, name: str) -> None:
        source = like.rows if isinstance(like.rows, Arff) else None
        columns, attributes = [], []
        for column in flattened(pl.concat(frames)).iter_columns():
            cells, kind = unnamed(column), source.attributes.get(column.name) if source else None
            plain = column.name in like.number_columns and cells.dtype == pl.String
            if plain and cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
                kind = "NUMERIC"
            if cells.dtype.is_numeric():
                kind = "NUMERIC"
            elif kind is None or isinstance(kind, list):
                cells = cells.cast(pl.String).replace("", None)
                levels = list(dict.fromkeys([*(kind or ()), *cells.drop_nulls().unique().sort()]))
                kind = levels if kind or 0 < len(levels) <= 1000 else "STRING"
            columns.append(cells.alias(column.name))
            attributes.append((column.name, kind))
        content = {
            "relation": source.relation if source else "priory",
            "attributes": attributes,
            "data": pl.DataFrame(columns).rows(),
        }
        with text_output(path, name) as text:
            try:
                arff.dump(content, text)
            except arff.ArffException as error:
                raise InputError(
                    f"{name}: these rows cannot be written as ARFF ({error})"
                ) from None

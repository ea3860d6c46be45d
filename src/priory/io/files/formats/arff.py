"""Weka's ARFF, dense and sparse.

liac-arff knows no dates, weights, comments after a line or tabs between values, so lines are
brought into its plainer form first.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import arff
import polars as pl

from priory.errors import InputError
from priory.io.files.cells import flattened, narrowed, unnamed
from priory.io.files.file_format import InMemoryFormat, Original
from priory.io.files.messages import quoted
from priory.io.files.text_file import TextFile, text_output

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_COMMENT = re.compile(rf"""((?:{_QUOTED}|[^%'"]++|(?<=[^\s}}])%)*+)%.*""")
_TABS = re.compile(rf"({_QUOTED})|(?<![,\s])[ ]*+\t\s*+(?!,)")
_WEIGHT = re.compile(r"(.*?[^\s,])[\s,]*+\{\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)\s*\}")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_ISO = "yyyy-MM-dd'T'HH:mm:ss"
# Java's SimpleDateFormat, longest first.
_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "y": "%Y",
    "MMMM": "%B",
    "MMM": "%b",
    "M": "%m",
    "d": "%d",
    "D": "%j",
    "EEEE": "%A",
    "E": "%a",
    "H": "%H",
    "h": "%I",
    "m": "%M",
    "s": "%S",
    "S": "%f",
    "a": "%p",
    "Z": "%z",
    "X": "%z",
    "z": "%Z",
}


class Arff(InMemoryFormat):
    def load(self, expected: Sequence[str]) -> pl.DataFrame:
        self._has_comments = False
        self._weights: list[str | None] = []
        self._kinds: list[str] = []  # as they were declared
        lines = list(self._plain(TextFile(self.origin, self.reading.encoding, self.notes).lines()))
        # A sparse file too becomes a table, since its zeros may be categories.
        self.check_size(len(self._kinds) * len(self._weights), "save it as svmlight")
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
        self._dates: dict[str, tuple[str, pl.Series]] = {}  # the declaration, and the cells' text
        data, table = content["data"], {}
        columns = zip(*data, strict=True) if data else [()] * len(self._kinds)
        for name, kind, cells in zip(self.attributes, self._kinds, columns, strict=False):
            is_number = self.attributes[name] in ("NUMERIC", "REAL")
            table[name] = pl.Series(cells, dtype=pl.Float64 if is_number else pl.String)
            if kind.lower().startswith("date"):
                self._dates[name] = kind, table[name]
                table[name] = self._as_dates(table[name], kind[4:].strip())
        return narrowed(pl.DataFrame(table))

    def _plain(self, lines: Iterable[str]) -> Iterator[str]:
        in_data = False
        for line in map(str.strip, lines):
            if "%" in line and (found := _COMMENT.fullmatch(line)):
                line, self._has_comments = found[1].rstrip(), True
            if in_data and line:
                found = _WEIGHT.fullmatch(line) if line.endswith("}") else None
                line = found[1] if found else line
                self._weights.append(found[2] if found else None)
                if "\t" in line:
                    line = _parted(line, " " if line.startswith("{") else ",")
            elif found := _ATTRIBUTE.fullmatch(line):
                name, kind = found.groups()
                self._kinds.append(kind)
                kind = re.sub(r"(?i)^date\b.*", "string", kind)
                # liac-arff cuts off the fraction of a value that is declared an integer.
                line = f"@attribute {name} {re.sub(r'(?i)^integer$', 'numeric', kind)}"
            else:
                line = re.sub(r"^(@\w+)\s+", r"\1 ", line)
                in_data = in_data or line.lower().startswith("@data")
            yield line

    def _as_dates(self, cells: pl.Series, pattern: str) -> pl.Series:
        pattern = pattern[1:-1] if re.fullmatch(_QUOTED, pattern) else pattern
        shape, dates = _strptime_format(pattern.replace("\\", "") or _ISO), {}
        for cell in cells.drop_nulls().unique(maintain_order=True):
            try:
                moment = datetime.strptime(cell, shape) if pattern else datetime.fromisoformat(cell)
            except (ValueError, re.error):
                raise self.error(f"{quoted(cell)} is no date like {pattern or _ISO}") from None
            dates[cell] = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        return pl.Series([dates.get(cell) for cell in cells], dtype=pl.Datetime("us"))

    def row_weights(self) -> pl.Series | None:
        if not any(self._weights):
            return None
        return pl.Series([float(weight or 1) for weight in self._weights])

    def unwritten(self) -> str:
        return "its comments" * self._has_comments

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: Original, name: str) -> None:
        source = like.rows if isinstance(like.rows, Arff) else None
        table = flattened(pl.concat(frames))
        own = source if source and len(like.parts) == 1 and source.holds(table) else None
        columns: list[pl.Series] = []
        attributes, date_kinds = [], {}
        for column in table.iter_columns():
            cells, kind = unnamed(column), source.attributes.get(column.name) if source else None
            if own and column.name in own._dates and cells.equals(own.cells[column.name]):
                date_kinds[len(columns)], cells = own._dates[column.name]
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
        try:
            lines = list(arff.ArffEncoder().iter_encode(content))
        except arff.ArffException as error:
            raise InputError(f"{name}: these rows cannot be written as ARFF ({error})") from None
        first = next(at for at, line in enumerate(lines) if line.startswith("@ATTRIBUTE"))
        for at, declared in date_kinds.items():
            lines[first + at] = lines[first + at].removesuffix("STRING") + declared
        for at, weight in enumerate(own._weights if own else (), lines.index("@DATA") + 1):
            lines[at] += f",{{{weight}}}" if weight else ""
        with text_output(path, name) as text:
            text.write("\n".join(lines))


def _parted(line: str, gap: str) -> str:
    """The line with `gap` for the tabs between its values."""
    return _TABS.sub(lambda found: found[1] or gap, line)


def _strptime_format(pattern: str) -> str:
    """A date pattern of Java's as one of Python's.

    >>> _strptime_format("MM.dd.yyyy 'at' HH:mm")
    '%m.%d.%Y at %H:%M'
    """

    def field(found: re.Match[str]) -> str:
        codes = (code for letters, code in _FIELDS.items() if found[0].startswith(letters))
        return next(codes, found[0].strip("'"))

    return re.sub(r"'[^']*'|([A-Za-z])\1*", field, pattern.replace("%", "%%"))

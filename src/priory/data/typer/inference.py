"""Type inference: chooses a parser for each column, once, on a sample of its cells."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from priory.data.messages import quoted
from priory.data.series import as_text
from priory.data.string_lookup import FEW_ROWS
from priory.data.typer.dates import looks_like_date
from priory.data.typer.notation import Notation
from priory.data.typer.numerals import CODE, common_unit, most_ticks
from priory.data.typer.parser import ColumnParser, VectorParser
from priory.data.typer.profile import (
    are_strays,
    are_texts_or_ids,
    cell_counts,
    distinct_cells,
    first_distinct,
    padded_digits,
    probe_of,
)
from priory.data.typer.spellings import (
    MAX_SPELLINGS,
    MISSING,
    NO_NUMBER,
    TRUTHS,
    Spellings,
    answers_among,
    are_distinct_values,
    label_marks,
    na_is_a_code,
)
from priory.data.vectors import are_vectors

_COMMON_CELLS = 400  # these tell whether NA stands among its like
_DIGIT = re.compile(r"\d")
_FIELDS = {"numbers": "decimal", "dates": "order"}  # of a notation: the one that may be in doubt


@dataclass(frozen=True)
class ColumnSpec:
    """What a user or a model says of a column: its kind, and how a model has seen it written."""

    kind: str | None = None
    levels: pl.Series | None = None
    notation: Notation | None = None


@dataclass(frozen=True)
class _Ambiguous:
    """A column that can be read in two ways, between which the other columns may decide."""

    example: str
    choices: Mapping[str, ColumnParser]


@cache
def _notation(marks: frozenset[str]) -> Notation:
    """Columns share these, and so a model's file holds each once."""
    return Notation(tuple(sorted(marks)))


class TypeInference:
    """Chooses a `ColumnParser` for each column of one table, and notes what a user should know.

    The arguments are what the user has said. A subclass tells what else its source knows.
    """

    def __init__(
        self,
        decimal: str | None = None,
        dates: str | None = None,
        missing: Sequence[str] | None = None,
    ) -> None:
        self._decimal, self._order = decimal, dates
        self._missing = None if missing is None else frozenset({"", *map(str.strip, missing)})
        self._seen: set[str] = set()  # decimal marks and date orders that some column proves
        self._name, self._want = "", ColumnSpec()  # of the column at hand
        self._floats: list[pl.Series] = []
        self.notes: list[str] = []

    def has_blanks(self, name: str) -> bool:
        """Whether the column of labels has an empty cell in any row."""
        return False

    def likely_decimal(self, example: str) -> str:
        return "."

    def order_in_doubt(self, name: str, example: str, needed: bool) -> None:
        """Nothing tells the day from the month. Unless this raises, the column holds words."""

    def choose(
        self, sample: Mapping[str, pl.Series], wants: Mapping[str, ColumnSpec]
    ) -> dict[str, ColumnParser]:
        """The wanted columns of the sample have no nulls."""
        self._floats = [cells for cells in sample.values() if cells.dtype.is_float()]
        found, parsers = {}, {}
        for self._name, self._want in wants.items():
            found[self._name] = self._choose(sample[self._name].alias("cell"))
        for self._name, self._want in wants.items():
            parsers[self._name] = self._settle(found[self._name], sample[self._name].alias("cell"))
        return parsers

    @property
    def decimal(self) -> str:
        return self._decimal or ("," if self._seen & {".", ","} == {","} else ".")

    def _marks(self, usual: frozenset[str]) -> frozenset[str]:
        known = self._want.notation
        return self._missing or (usual if known is None else known.marks)

    def _choose(self, cells: pl.Series) -> ColumnParser | _Ambiguous:
        kind, levels = self._want.kind, self._want.levels
        if kind == "vector" or (kind is None and are_vectors(cells)):
            return VectorParser(None, column=self._name)
        if cells.dtype in (pl.Categorical, pl.Enum):
            kind = kind or "category"
        if cells.dtype != pl.String and not _wants_text(cells.dtype, self._want):
            return ColumnParser(None)
        cells = as_text(cells)
        if levels is not None and levels.dtype == pl.Boolean:
            return ColumnParser(_notation(self._marks(NO_NUMBER)), "booleans")
        if levels is not None and levels.dtype != pl.String:
            kind = "date" if levels.dtype.is_temporal() else "number"
        if kind == "time":
            return ColumnParser(_notation(self._marks(NO_NUMBER)), "times")
        if kind == "text":
            return ColumnParser(_notation(self._marks(MISSING)))
        if kind in ("category", "label"):
            return self._words(cells)
        no_number = self._marks(NO_NUMBER)
        first = first_distinct(cells.head(MAX_SPELLINGS))
        probe = probe_of(first, no_number) or probe_of(first_distinct(cells), no_number)
        figures = [cell for cell in probe if len(cell) < 80 and _DIGIT.search(cell)]
        column: ColumnParser | _Ambiguous | None = None
        if kind == "date" or (kind is None and 2 * sum(map(looks_like_date, figures)) > len(probe)):
            column = self._dates(cells, probe)
        elif probe and kind is None and all(cell.lower() in TRUTHS for cell in probe):
            column = self._booleans(cells)
        if column is None and (kind == "number" or (probe and 2 * len(figures) >= len(probe))):
            column = self._numbers(cells, probe)
        if column is None and len(first) < FEW_ROWS and are_distinct_values(first, MISSING):
            return self._words(cells, dict.fromkeys(first, 2))  # no count would decide anything
        return column or self._words(cells)

    def _words(self, cells: pl.Series, counts: Mapping[str, int] | None = None) -> ColumnParser:
        levels, is_label = self._want.levels, self._want.kind == "label"
        counts = counts or cell_counts(cells if is_label else cells.head(MAX_SPELLINGS))
        missing = self._marks(MISSING)
        if levels is not None:
            known = levels.drop_nulls().to_list()
            missing = missing.difference(known)
            if len(known) > MAX_SPELLINGS:
                return ColumnParser(_notation(missing))
            return ColumnParser(_notation(missing), spellings=Spellings(known, missing, counts))
        if len(counts) > MAX_SPELLINGS or (not is_label and are_texts_or_ids(counts)):
            return ColumnParser(_notation(missing))
        if self._missing is None:
            missing = self._marks_among(counts, is_label)
        notation = _notation(missing)
        if digits := padded_digits(counts, missing):
            notation = replace(notation, digits=digits)
        return ColumnParser(notation, spellings=Spellings((), missing, counts))

    def _marks_among(self, counts: Mapping[str, int], is_label: bool) -> frozenset[str]:
        bare: dict[str, int] = {}
        times = list(counts.values())
        for at, cell in enumerate(map(str.strip, counts)):
            if at < _COMMON_CELLS or cell in MISSING:
                bare[cell] = bare.get(cell, 0) + times[at]
        if is_label:
            missing = label_marks(bare, lambda: "" in bare or self.has_blanks(self._name))
        else:
            missing = MISSING - {"NA"} if na_is_a_code(bare) else MISSING
        name = quoted(self._name)
        for mark in sorted(MISSING.intersection(bare) - missing):
            self.notes.append(
                f"In {name}, {mark} is a value like the others; "
                f"if it means missing, pass --missing {mark}."
            )
        if "NA" in bare and "NA" in missing:
            self.notes.append(
                f"In {name}, NA means {'no label' if is_label else 'missing'}; "
                "if it is a value, pass --missing ''."
            )
        elif is_label and (marks := sorted(missing.intersection(bare) - {""})):
            self.notes.append(f"In {name}, {' and '.join(marks)} means no label.")
        return missing

    def _booleans(self, cells: pl.Series) -> ColumnParser | None:
        missing = self._marks(MISSING)
        words = {
            cell.strip().lower() for cell in distinct_cells(cells) if cell.strip() not in missing
        }
        if words <= answers_among(words).keys():
            return ColumnParser(_notation(missing), "booleans")
        return None

    def _numbers(self, cells: pl.Series, probe: list[str]) -> ColumnParser | _Ambiguous | None:
        known = self._want.notation
        if self._want.kind is None and (codes := cells.filter(cells.str.contains(CODE))).len():
            self.notes.append(
                f"{quoted(self._name)} holds codes such as {quoted(codes[0].strip())}, not "
                f"numbers; if they are numbers, pass --type {self._name}=number."
            )
            return None
        notation = _notation(self._marks(NO_NUMBER))
        if unit := common_unit(probe) if known is None else known.unit:
            notation = replace(notation, unit=unit)
        if not self._decimal and not cells.cast(pl.Int64, strict=False).null_count():
            return ColumnParser(notation, "numbers")
        choices = {
            mark: ColumnParser(replace(notation, decimal=mark), "numbers")
            for mark in self._decimal or ".,"
        }
        return self._best(cells, probe, choices, ColumnParser(notation, "numbers"))

    def _dates(self, cells: pl.Series, probe: list[str]) -> ColumnParser | _Ambiguous | None:
        notation = _notation(self._marks(NO_NUMBER))
        timed = self._want.kind is not None and self._want.notation is not None
        timed = timed or ":" in "".join(probe) or ":" in "".join(distinct_cells(cells))
        either = ColumnParser(notation, "dates", timed=timed)
        is_plain = not self._order and None not in map(either.number, probe)
        if is_plain and not len(either.numbers(cells)[1]):
            return either
        choices = {
            order: ColumnParser(replace(notation, order=order), "dates", timed=timed)
            for order in ([self._order] if self._order else ["dmy", "mdy"])
        }
        return self._best(cells, probe, choices, either)

    def _best(
        self,
        cells: pl.Series,
        probe: list[str],
        choices: dict[str, ColumnParser],
        either: ColumnParser,
    ) -> ColumnParser | _Ambiguous | None:
        """The choice that reads the most cells, unless too many are left over."""
        forced = self._want.kind is not None
        misses = {way: sum(each.number(c) is None for c in probe) for way, each in choices.items()}
        if not forced and min(misses.values()) > max(0.75 * len(probe), 3):
            return None
        # A way that fails on a tenth of the probe more than the other has lost.
        bar = min(misses.values()) + len(probe) // 10
        read = {way: each.numbers(cells) for way, each in choices.items() if misses[way] <= bar}
        way = min(read, key=lambda way: len(read[way][1]))
        best, failed = read.pop(way)
        if not forced and len(failed) and not are_strays(cells[failed], best):
            if len(failed) < np.count_nonzero(~np.isnan(best)):
                self.notes.append(
                    f"{quoted(self._name)} is read as words because of cells such as "
                    f"{quoted(cells[int(failed[0])].strip())}; --type {self._name}="
                    f"{either.holds[:-1]} makes those missing instead."
                )
            return None
        for other, unread in read.values():
            if len(unread) == len(failed):
                differing = np.flatnonzero((other != best) & ~(np.isnan(other) & np.isnan(best)))
                if len(differing):
                    return _Ambiguous(cells[int(differing[0])].strip(), choices)
                is_open = all(either.number(cell) == choices[way].number(cell) for cell in probe)
                return either if is_open else choices[way]
        if way != "," or forced or not most_ticks(probe):
            self._seen.add(way)
        return choices[way]

    def _settle(self, column: ColumnParser | _Ambiguous, cells: pl.Series) -> ColumnParser:
        if isinstance(column, ColumnParser):
            return self._words(cells) if self._are_ticks(column, cells) else column
        proven = self._seen.intersection(column.choices)
        if len(proven) == 1:
            return column.choices[proven.pop()]
        holds = next(iter(column.choices.values())).holds
        if way := getattr(self._want.notation, _FIELDS[holds], ""):
            return column.choices[way]
        if holds == "dates":
            if re.match(r"\d+\.", column.example):  # nobody puts the month first and writes dots
                return column.choices["dmy"]
            self.order_in_doubt(self._name, column.example, self._want.kind is not None)
            return self._words(cells)
        mark = self.likely_decimal(column.example)
        if "," in column.example or self.likely_decimal(",") == ",":
            self.notes.append(
                f"In {quoted(self._name)}, {quoted(column.example)} is read as "
                f"{column.choices[mark].number(column.example)}; if that is wrong, "
                f"pass --decimal '{'.' if mark == ',' else ','}'."
            )
        return column.choices[mark]

    def _are_ticks(self, column: ColumnParser, cells: pl.Series) -> bool:
        """Whether 1,3 lists two boxes, and is no number with a decimal comma."""
        if column.holds != "numbers" or self._want.kind is not None or self._decimal:
            return False
        if column.notation is None or column.notation.decimal != ",":
            return False
        bare = (cell.strip() for cell in distinct_cells(cells))
        most = most_ticks([cell for cell in bare if cell not in column.notation.marks])
        fractions = (np.abs(np.modf(each.to_numpy())[0]) > 0 for each in self._floats)
        points = "," not in self._seen and ("." in self._seen or any(map(np.any, fractions)))
        if most > 2 or (most == 2 and points):
            return True
        self._seen.add(",")
        return False


def _wants_text(dtype: pl.DataType, want: ColumnSpec) -> bool:
    """Whether a column that was saved with a type must be read through its text."""
    if dtype in (pl.Null, pl.Categorical, pl.Enum):
        return True
    if want.levels is not None:
        return want.levels.dtype == pl.String
    return want.kind == "text" or (want.kind == "date" and not dtype.is_temporal())

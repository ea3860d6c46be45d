"""Type inference: chooses a parser for each column, once, on a sample of the file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from priory.data.numerals import CODE, Numerals, common_unit
from priory.io.files.cells import as_text
from priory.io.files.column_parser import DIGIT, ColumnParser, has_figures, nullify
from priory.io.files.dates import Dates, date_shapes
from priory.io.files.file_format import FileFormat
from priory.io.files.messages import quoted
from priory.io.files.reading import Reading
from priory.io.files.spellings import (
    BOOLEANS,
    MAX_SPELLINGS,
    MISSING,
    NO_NUMBER,
    Spellings,
    na_is_a_code,
)

_PROBE = 40  # distinct cells that are looked at one by one, before a whole column is tried
_STRAY_SHARE = 0.05
_ERROR = r"^#[A-Z/0]+[!?]$"  # a spreadsheet's, such as #DIV/0!


def _as_saved(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float() and cells.is_nan().any():
        return cells.fill_nan(None)
    return cells.cast(pl.Float64) if cells.dtype.is_decimal() else cells


def _booleans(cells: pl.Series) -> pl.Series:
    spelled = {cell: BOOLEANS.get(cell.strip().lower()) for cell in cells.drop_nulls().unique()}
    spelled |= {"1": True, "0": False}
    return cells.replace_strict(spelled, default=None, return_dtype=pl.Boolean)


@dataclass(frozen=True)
class ColumnSpec:
    """What a user or a model says of a column: its kind, and the values that a model knows."""

    kind: str | None = None
    levels: pl.Series | None = None


@dataclass
class _Ambiguous:
    """A column that can be read in two ways, between which the rest of the file may decide."""

    name: str
    example: str
    choices: Mapping[str, ColumnParser] = field(default_factory=dict)


class TypeInference:
    """Chooses a `ColumnParser` for each column of one file, and notes what a user should know."""

    def __init__(self, rows: FileFormat, reading: Reading) -> None:
        self._rows = rows
        self._reading = reading
        given = None if reading.missing is None else {"", *map(str.strip, reading.missing)}
        self._missing = given or MISSING
        self._no_number = given or NO_NUMBER
        self._seen: set[str] = set()  # decimal marks and date orders that some column proves
        self._name = ""  # of the column at hand
        self.notes: list[str] = []

    def choose(
        self, sample: Mapping[str, pl.Series], wants: Mapping[str, ColumnSpec]
    ) -> dict[str, ColumnParser]:
        found = {}
        for self._name, want in wants.items():
            found[self._name] = self._choose(sample[self._name], want)
        return {n: self._settle(c) if isinstance(c, _Ambiguous) else c for n, c in found.items()}

    @property
    def decimal(self) -> str:
        return self._reading.decimal or ("," if self._seen & {".", ","} == {","} else ".")

    def _choose(self, cells: pl.Series, want: ColumnSpec) -> ColumnParser | _Ambiguous:
        kind, levels = want.kind, want.levels
        if cells.dtype.is_nested() or cells.dtype == pl.Binary:
            if kind is not None:
                raise self._rows.error(
                    f"{quoted(self._name)} holds {cells.dtype.base_type()} cells"
                )
        elif cells.dtype != pl.String and _wants_text(cells.dtype, want):
            cells = as_text(cells)
        if cells.dtype != pl.String:
            return ColumnParser(_as_saved, (), from_text=False)
        if levels is not None and levels.dtype == pl.Boolean:
            return ColumnParser(_booleans, self._no_number, "booleans")
        if levels is not None and levels.dtype != pl.String:
            kind = "date" if levels.dtype.is_temporal() else "number"
        if kind in ("text", "time"):
            return ColumnParser(partial(nullify, missing=self._missing), self._missing)
        if kind in ("category", "label") or (kind is None and self._name in self._rows.declared):
            return self._words(cells, levels, is_label=kind == "label")
        stripped = (cell.strip() for cell in cells.head(5_000).unique(maintain_order=True)[:_PROBE])
        probe = [cell for cell in stripped if cell not in self._no_number]
        if not probe:
            probe = nullify(cells, self._no_number).drop_nulls().head(_PROBE).to_list()
        figures = sum(len(cell) < 50 and bool(DIGIT.search(cell)) for cell in probe)
        column: ColumnParser | _Ambiguous | None = None
        if kind == "date" or (kind is None and 2 * len(date_shapes(probe)) > len(probe)):
            column = self._dates(cells, probe, forced=kind == "date")
        elif kind == "number" or (probe and 2 * figures >= len(probe)):
            column = self._numbers(cells, probe, forced=kind == "number")
        elif probe and all(cell.lower() in BOOLEANS for cell in probe):
            column = self._booleans(cells)
        return column or self._words(cells, None, is_label=False)

    def _words(self, cells: pl.Series, levels: pl.Series | None, is_label: bool) -> ColumnParser:
        counts = cells.value_counts().sort("count", "cell", descending=[True, False])
        missing = set(self._missing)
        if levels is not None:
            missing -= set(levels.filter(levels.is_in(list(missing))))
        many = counts.height > MAX_SPELLINGS or (levels is not None and len(levels) > MAX_SPELLINGS)
        varied = levels is None and not is_label and _are_texts_or_ids(counts["cell"], len(cells))
        if many or varied:
            return ColumnParser(partial(nullify, missing=missing), missing)
        values = [cell.strip() for cell in counts["cell"]]
        if levels is None and self._reading.missing is None and "NA" in values:
            name = quoted(self._name)
            if na_is_a_code(values):
                missing.remove("NA")
                self.notes.append(
                    f"In {name}, NA is a value like the other codes; "
                    "if it means missing, pass --missing NA."
                )
            else:
                self.notes.append(
                    f"In {name}, NA means {'no label' if is_label else 'missing'}; "
                    "if it is a value, pass --missing ''."
                )
        elif is_label and (marks := sorted(missing.intersection(values) - {""})):
            self.notes.append(f"In {quoted(self._name)}, {' and '.join(marks)} means no label.")
        spellings = Spellings(() if levels is None else levels.drop_nulls(), missing)
        for cell in counts["cell"]:  # the commonest spelling comes first, and stays
            spellings.value(cell)
        return ColumnParser(spellings.read, missing, spellings=spellings)

    def _booleans(self, cells: pl.Series) -> ColumnParser | None:
        words = {
            cell.strip().lower() for cell in cells.unique() if cell.strip() not in self._missing
        }
        if words <= {"true", "false"} or words <= {"yes", "no"} or words in ({*"yn"}, {*"tf"}):
            return ColumnParser(_booleans, self._missing, "booleans")
        return None

    def _numbers(
        self, cells: pl.Series, probe: list[str], forced: bool
    ) -> ColumnParser | _Ambiguous | None:
        given = self._reading.decimal
        plain = given != "," and cells.cast(pl.Float64, strict=False).null_count() == 0
        if not plain:
            cells = nullify(cells, self._no_number).drop_nulls()
        if not forced and (codes := cells.filter(cells.str.contains(CODE))).len():
            self.notes.append(
                f"{quoted(self._name)} holds codes such as {quoted(codes[0])}, not numbers; "
                f"if they are numbers, pass --type {self._name}=number."
            )
            return None
        literal = not has_figures(self._no_number)
        unit = "" if plain else common_unit(probe)
        choices = {
            mark: ColumnParser(
                Numerals(mark, unit).read,
                self._no_number,
                "numbers",
                decimal=mark if literal else "",
            )
            for mark in given or ".,"
        }
        if plain and (given or not cells.str.contains(".", literal=True).any()):
            return choices["."]
        if plain and any(re.search(r"\.(\d{0,2}|\d{4,})$|^0\.", cell) for cell in probe):
            self._seen.add(".")
            return choices["."]
        return self._best(cells, choices, forced)

    def _dates(
        self, cells: pl.Series, probe: list[str], forced: bool
    ) -> ColumnParser | _Ambiguous | None:
        cells = nullify(cells, self._no_number).drop_nulls()
        timed = cells.str.contains(":", literal=True).any()
        orders = [self._reading.dates] if self._reading.dates else ["dmy", "mdy"]
        if set(date_shapes(probe)) == {"ymd"} and cells.str.contains(r"^\d{4}").all():
            orders = orders[:1]
        choices = {
            order: ColumnParser(Dates(order, timed).read, self._no_number, "dates")
            for order in orders
        }
        return self._best(cells, choices, forced)

    def _best(
        self, cells: pl.Series, choices: dict[str, ColumnParser], forced: bool
    ) -> ColumnParser | _Ambiguous | None:
        """The choice that reads the most cells, unless too many are left over."""
        values = {way: column.convert(cells) for way, column in choices.items()}
        way = min(values, key=lambda way: values[way].null_count())
        best, column = values[way], choices[way]
        strays = cells.filter(best.is_null() & ~cells.str.contains(_ERROR))
        if not forced and len(strays) and not _are_strays(strays, best):
            if 2 * len(strays) < len(cells):
                self.notes.append(
                    f"{quoted(self._name)} is read as words because of cells such as "
                    f"{quoted(strays[0])}; --type {self._name}={column.holds[:-1]} "
                    "makes those missing instead."
                )
            return None
        for other in values.values():
            if other.null_count() > best.null_count():
                self._seen.add(way)
            elif (differing := cells.filter(other.ne_missing(best))).len():
                return _Ambiguous(self._name, differing[0], choices)
        return column

    def _settle(self, column: _Ambiguous) -> ColumnParser:
        proven = self._seen.intersection(column.choices)
        if len(proven) == 1:
            return column.choices[proven.pop()]
        name, example = quoted(column.name), quoted(column.example)
        if "dmy" in column.choices:
            if re.match(r"\d+\.", column.example):  # nobody puts the month first and writes dots
                return column.choices["dmy"]
            raise self._rows.error(
                f"in {name}, {example} may have the day or the month first; "
                "pass --dates dmy or --dates mdy"
            )
        mark, other = ",." if self._rows.separator == ";" and "," in column.example else ".,"
        if "," in column.example or self._rows.separator == ";":
            value = column.choices[mark].convert(pl.Series([column.example]))[0]
            self.notes.append(
                f"In {name}, {example} is read as {value}; if that is wrong, "
                f"pass --decimal '{other}'."
            )
        return column.choices[mark]


def _wants_text(dtype: pl.DataType, want: ColumnSpec) -> bool:
    """Whether a column that was saved with a type must be read through its text."""
    if want.levels is not None:
        return want.levels.dtype == pl.String or dtype in (pl.Null, pl.Categorical, pl.Enum)
    mismatch = want.kind == "text" or (want.kind == "date" and not dtype.is_temporal())
    return mismatch or dtype in (pl.Null, pl.Categorical, pl.Enum)


def _are_texts_or_ids(distinct: pl.Series, n_cells: int) -> bool:
    sizes = distinct.head(_PROBE).str.len_bytes().to_list()
    ids = len(distinct) > max(1_000, 0.98 * n_cells)
    return ids or (2 * len(distinct) > n_cells and sum(sizes) > 30 * len(sizes))


def _are_strays(strays: pl.Series, values: pl.Series) -> bool:
    """Whether unreadable cells are slips, rather than a level such as "5+" among few numbers."""
    if len(strays) == 1:
        return len(values) > 3
    varied = values.n_unique() > 12 or strays.n_unique() == len(strays)
    return varied and len(strays) <= _STRAY_SHARE * len(values)

"""What each column of strings holds, decided once on a sample of the file."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from priory.io.files.block import unnamed
from priory.io.files.dates import Dates, date_shapes
from priory.io.files.numerals import CODE, Numerals, common_unit
from priory.io.files.reading import Reading
from priory.io.files.rows import Rows, quoted
from priory.io.files.words import (
    BOOLEANS,
    MAX_SPELLINGS,
    MISSING,
    NO_NUMBER,
    Spellings,
    na_is_a_code,
)

_PROBE = 40  # distinct cells that are looked at one by one, before a whole column is tried
_STRAY_SHARE = 0.05
_DIGIT = re.compile(r"\d")
_ERROR = r"^#[A-Z/0]+[!?]$"  # a spreadsheet's, such as #DIV/0!


@dataclass
class Column:
    """Turns one column's cells into values. Cells in `missing` become null without a note."""

    convert: Callable[[pl.Series], pl.Series]
    missing: Collection[str]
    holds: str = ""  # "numbers", "dates" or "booleans", where a cell can fail to be one
    spellings: Spellings | None = None
    from_text: bool = True
    decimal: str = ""  # the mark, where every plain number means itself

    def read(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The values, and the rows whose cells could not be read."""
        cells = unnamed(cells)
        if self.from_text and cells.dtype != pl.String:
            cells = as_text(cells)
        if not self.holds:
            return self.convert(cells), pl.Series(dtype=pl.UInt32)
        if _has_figures(self.missing):
            cells = _blank(cells, self.missing)
        values = self.convert(cells)
        if self.holds == "numbers" and values.is_nan().any():
            values = values.fill_nan(None)
        if values.null_count() == cells.null_count():
            return values, pl.Series(dtype=pl.UInt32)
        failed = (values.is_null() & cells.is_not_null()).arg_true()
        return values, failed.filter(_blank(cells.gather(failed), self.missing).is_not_null())


def _has_figures(missing: Collection[str]) -> bool:
    """Whether something like -999 marks a missing cell."""
    return any(map(_DIGIT.search, missing))


def as_text(cells: pl.Series) -> pl.Series:
    text = cells.fill_nan(None) if cells.dtype.is_float() else cells
    text = text.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text


def _as_saved(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float() and cells.is_nan().any():
        return cells.fill_nan(None)
    return cells.cast(pl.Float64) if cells.dtype.is_decimal() else cells


def _blank(cells: pl.Series, missing: Collection[str]) -> pl.Series:
    """Strip the cells, and make the missing ones null."""
    stripped = cells.str.strip_chars()
    marked = stripped.is_in(list(missing))
    return stripped.set(marked, None) if marked.any() else stripped


STRIPPED = Column(partial(_blank, missing=[""]), [""])


def _booleans(cells: pl.Series) -> pl.Series:
    spelled = {cell: BOOLEANS.get(cell.strip().lower()) for cell in cells.drop_nulls().unique()}
    spelled |= {"1": True, "0": False}
    return cells.replace_strict(spelled, default=None, return_dtype=pl.Boolean)


@dataclass(frozen=True)
class Want:
    """What a user or a model says of a column: its kind, and the values that a model knows."""

    kind: str | None = None
    levels: pl.Series | None = None


@dataclass
class _Open:
    """A column that can be read in two ways, between which the rest of the file may decide."""

    name: str
    example: str
    choices: Mapping[str, Column] = field(default_factory=dict)


class Chooser:
    """Chooses a `Column` for each column of one file, and notes what a user should know."""

    def __init__(self, rows: Rows, reading: Reading) -> None:
        self._rows = rows
        self._reading = reading
        given = None if reading.missing is None else {"", *map(str.strip, reading.missing)}
        self._missing = given or MISSING
        self._no_number = given or NO_NUMBER
        self._seen: set[str] = set()  # decimal marks and date orders that some column proves
        self._name = ""  # of the column at hand
        self.notes: list[str] = []

    def choose(
        self, sample: Mapping[str, pl.Series], wants: Mapping[str, Want]
    ) -> dict[str, Column]:
        found = {}
        for self._name, want in wants.items():
            found[self._name] = self._choose(sample[self._name], want)
        return {n: self._settle(c) if isinstance(c, _Open) else c for n, c in found.items()}

    @property
    def decimal(self) -> str:
        return self._reading.decimal or ("," if self._seen & {".", ","} == {","} else ".")

    def _choose(self, cells: pl.Series, want: Want) -> Column | _Open:
        kind, levels = want.kind, want.levels
        if cells.dtype.is_nested() or cells.dtype == pl.Binary:
            if kind is not None:
                raise self._rows.error(
                    f"{quoted(self._name)} holds {cells.dtype.base_type()} cells"
                )
        elif cells.dtype != pl.String and _wants_text(cells.dtype, want):
            cells = as_text(cells)
        if cells.dtype != pl.String:
            return Column(_as_saved, (), from_text=False)
        if levels is not None and levels.dtype == pl.Boolean:
            return Column(_booleans, self._no_number, "booleans")
        if levels is not None and levels.dtype != pl.String:
            kind = "date" if levels.dtype.is_temporal() else "number"
        if kind in ("text", "time"):
            return Column(partial(_blank, missing=self._missing), self._missing)
        if kind in ("category", "label") or (kind is None and self._name in self._rows.declared):
            return self._words(cells, levels, is_label=kind == "label")
        stripped = (cell.strip() for cell in cells.head(5_000).unique(maintain_order=True)[:_PROBE])
        probe = [cell for cell in stripped if cell not in self._no_number]
        if not probe:
            probe = _blank(cells, self._no_number).drop_nulls().head(_PROBE).to_list()
        figures = sum(len(cell) < 50 and bool(_DIGIT.search(cell)) for cell in probe)
        column: Column | _Open | None = None
        if kind == "date" or (kind is None and 2 * len(date_shapes(probe)) > len(probe)):
            column = self._dates(cells, probe, forced=kind == "date")
        elif kind == "number" or (probe and 2 * figures >= len(probe)):
            column = self._numbers(cells, probe, forced=kind == "number")
        elif probe and all(cell.lower() in BOOLEANS for cell in probe):
            column = self._booleans(cells)
        return column or self._words(cells, None, is_label=False)

    def _words(self, cells: pl.Series, levels: pl.Series | None, is_label: bool) -> Column:
        counts = cells.value_counts().sort("count", "cell", descending=[True, False])
        missing = set(self._missing)
        if levels is not None:
            missing -= set(levels.filter(levels.is_in(list(missing))))
        many = counts.height > MAX_SPELLINGS or (levels is not None and len(levels) > MAX_SPELLINGS)
        varied = levels is None and not is_label and _are_texts_or_ids(counts["cell"], len(cells))
        if many or varied:
            return Column(partial(_blank, missing=missing), missing)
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
        return Column(spellings.read, missing, spellings=spellings)

    def _booleans(self, cells: pl.Series) -> Column | None:
        words = {
            cell.strip().lower() for cell in cells.unique() if cell.strip() not in self._missing
        }
        if words <= {"true", "false"} or words <= {"yes", "no"} or words in ({*"yn"}, {*"tf"}):
            return Column(_booleans, self._missing, "booleans")
        return None

    def _numbers(self, cells: pl.Series, probe: list[str], forced: bool) -> Column | _Open | None:
        given = self._reading.decimal
        plain = given != "," and cells.cast(pl.Float64, strict=False).null_count() == 0
        if not plain:
            cells = _blank(cells, self._no_number).drop_nulls()
        if not forced and (codes := cells.filter(cells.str.contains(CODE))).len():
            self.notes.append(
                f"{quoted(self._name)} holds codes such as {quoted(codes[0])}, not numbers; "
                f"if they are numbers, pass --type {self._name}=number."
            )
            return None
        literal = not _has_figures(self._no_number)
        unit = "" if plain else common_unit(probe)
        choices = {
            mark: Column(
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

    def _dates(self, cells: pl.Series, probe: list[str], forced: bool) -> Column | _Open | None:
        cells = _blank(cells, self._no_number).drop_nulls()
        timed = cells.str.contains(":", literal=True).any()
        orders = [self._reading.dates] if self._reading.dates else ["dmy", "mdy"]
        if set(date_shapes(probe)) == {"ymd"} and cells.str.contains(r"^\d{4}").all():
            orders = orders[:1]
        choices = {
            order: Column(Dates(order, timed).read, self._no_number, "dates") for order in orders
        }
        return self._best(cells, choices, forced)

    def _best(
        self, cells: pl.Series, choices: dict[str, Column], forced: bool
    ) -> Column | _Open | None:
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
                return _Open(self._name, differing[0], choices)
        return column

    def _settle(self, column: _Open) -> Column:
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


def _wants_text(dtype: pl.DataType, want: Want) -> bool:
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

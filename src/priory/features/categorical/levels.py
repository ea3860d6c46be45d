"""Codes for the distinct values of columns, whether numbers or strings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from priory.data.blocks import blocks_of
from priory.data.forks import require_threads
from priory.data.limits import MAX_LEVELS
from priory.data.schema import Holds, Schema
from priory.data.sparse import offsets_of
from priory.data.stored import require, require_offsets, require_shape, stored
from priory.data.string_lookup import MISSING, Words
from priory.data.table import Table
from priory.data.typer.notation import Notation
from priory.data.typer.spellings import TRUTHS, Spellings
from priory.errors import InputError, LimitError
from priory.features.views import CodeView, Keyed
from priory.kernels import encode
from priory.kernels.arrays import Codes, Flags, Floats, Ints
from priory.parallel import in_order, run_all
from priory.symbolic import Graph, Tensor, WordCodes

_LONGEST_RUN = 256  # whole numbers in a range this short are listed without being looked for
_EXACT_INTEGERS = 2.0**53


@stored("levels")
@dataclass(frozen=True, eq=False)
class Levels(CodeView, Keyed):
    """Column `j` has the levels from `offsets[j]` to `offsets[j + 1]`, sorted."""

    columns: Ints
    offsets: Ints
    numbers: Floats  # a level's value, or 0 where it is a string
    strings: pl.Series  # a level's value, or null where it is a number
    missing_level: bool = False  # whether a missing cell takes a last code of its own

    @classmethod
    def empty(cls, columns: Ints, missing_level: bool = False) -> Levels:
        """No levels yet: `survey` finds them."""
        offsets = np.zeros(len(columns) + 1, np.int64)
        return cls(columns, offsets, np.empty(0), pl.Series(dtype=pl.String), missing_level)

    @classmethod
    def found(cls, table: Table, columns: Ints, missing_level: bool = False) -> Levels:
        """Exactly the levels that the table holds."""
        return cls.empty(columns, missing_level)._over(table, _distinct_numbers)

    def survey(self, table: Table) -> Self:
        return self._over(table, _numbers_or_runs)

    def _over(self, table: Table, find_numbers: Callable[[Table, Ints], list[Floats]]) -> Self:
        stringy = table.schema.strings[self.columns]
        words = table.distinct(self.columns[stringy]) if stringy.any() else []
        if len(self.strings):
            pairs = zip(np.flatnonzero(stringy).tolist(), words, strict=True)
            words = [self._respelled(found, at, table.schema) for at, found in pairs]
        numbers = find_numbers(table, self.columns[~stringy]) if not stringy.all() else []
        sizes = np.zeros(len(self.columns), np.int64)
        sizes[stringy], sizes[~stringy] = list(map(len, words)), list(map(len, numbers))
        _refuse_unusable(table.schema, self.columns[~stringy], numbers)
        if sizes.max(initial=0) > MAX_LEVELS:
            name = table.schema.name(self.columns[sizes.argmax()])
            raise LimitError(
                f"column {name!r} has {sizes.max():,} levels, and the limit is {MAX_LEVELS:,}; "
                "type it as a number or as text, or ignore it"
            )
        is_string = np.repeat(stringy, sizes)
        values = np.zeros(len(is_string))
        values[~is_string] = np.concatenate([np.empty(0), *numbers])
        padded = pl.concat([pl.Series([None], dtype=pl.String), *words])
        strings = padded[np.cumsum(is_string) * is_string]
        return replace(self, offsets=offsets_of(sizes), numbers=values, strings=strings)

    def _respelled(self, found: pl.Series, at: int, schema: Schema) -> pl.Series:
        """A level that is known already keeps its spelling, so that its counts add up."""
        known = self.strings[int(self.offsets[at]) : int(self.offsets[at + 1])]
        if int(self.columns[at]) not in schema.notations or found.equals(known):
            return found
        values = Spellings(known.to_list(), ()).match(found.to_list())
        return pl.Series(values, dtype=pl.String).unique().sort()

    @cached_property
    def keys(self) -> pl.DataFrame:
        require_threads("learning levels")
        column = np.repeat(np.arange(len(self.columns)), np.diff(self.offsets))
        return pl.DataFrame({"column": column, "number": self.numbers, "string": self.strings})

    def with_keys(self, keys: pl.DataFrame) -> Self:
        sizes = np.bincount(keys["column"].to_numpy(), minlength=len(self.columns))
        numbers = keys["number"].to_numpy(writable=True)
        return replace(self, offsets=offsets_of(sizes), numbers=numbers, strings=keys["string"])

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.offsets) + self.missing_level

    @cached_property
    def _missing(self) -> Codes:
        return np.where(self.missing_level, self.sizes - 1, -1).astype(np.int32)

    @cached_property
    def _lookups(self) -> dict[bytes, _Lookup]:
        return {}

    def read(self, table: Table) -> Codes:
        # The schema, not the levels, tells strings from numbers: a column may have no level.
        stringy = table.schema.strings[self.columns]
        if (key := stringy.tobytes()) not in self._lookups:
            self._lookups[key] = _Lookup(self, stringy)
        return self._lookups[key].read(table)

    def export(self, graph: Graph) -> Tensor:
        stringy = graph.schema.strings[self.columns]
        lookup, parts = _Lookup(self, stringy), []
        if len(lookup.number_columns):
            parts.append(lookup.export_numbers(graph))
        columns, missing = lookup.string_columns.tolist(), lookup.string_missing.tolist()
        for column, words, blank in zip(columns, lookup.words, missing, strict=True):
            exact, in_any_case = (
                {cell: blank if code == MISSING else code for cell, code in codes.items()}
                for codes in _spelled_codes(words, graph.schema.notations.get(column))
            )
            parts.append(graph.words(column, exact, in_any_case, blank))
        return graph.join(parts).take(lookup.order)

    def code_names(self) -> list[list[str]]:
        pairs = zip(self.strings.to_list(), self.numbers.tolist(), strict=True)
        names = [repr(number).removesuffix(".0") if s is None else s for s, number in pairs]
        runs = pairwise(self.offsets.tolist())
        return [names[start:stop] + ["missing"] * self.missing_level for start, stop in runs]

    def decode(self, codes: Codes, rng: np.random.Generator) -> list[pl.Series]:
        def column(codes: Codes, start: int, stop: int) -> pl.Series:
            strings = self.strings[start:stop]
            levels = pl.Series(self.numbers[start:stop]) if strings.null_count() else strings
            blank = (codes < 0) | (codes >= stop - start)
            return levels.extend_constant(None, 1).gather(np.where(blank, stop - start, codes))

        runs = pairwise(self.offsets.tolist())
        return [column(row, *run) for row, run in zip(codes.T, runs, strict=True)]

    def check(self, schema: Schema) -> None:
        super().check(schema)
        require_shape(self.numbers, (len(self.strings),), "levels")
        require_offsets(self.offsets, len(self.columns), len(self.numbers), "levels")
        is_string = np.repeat(schema.strings[self.columns], np.diff(self.offsets))
        require(self.strings.dtype == pl.String, "levels")
        require((self.strings.is_not_null().to_numpy() == is_string).all(), "levels")
        require(not np.isnan(self.numbers).any() and not self.numbers[is_string].any(), "levels")
        rises = self.numbers[1:] > self.numbers[:-1]
        rises |= (self.strings[1:] > self.strings[:-1]).fill_null(strategy="zero").to_numpy()
        require(np.isin(np.flatnonzero(~rises) + 1, self.offsets).all(), "order of levels")


class _Lookup:
    """What `Levels.read` prepares once: the string columns' words and the others' numbers."""

    def __init__(self, levels: Levels, stringy: Flags) -> None:
        counts, starts = np.diff(levels.offsets), levels.offsets[:-1]
        self.string_columns, self.number_columns = levels.columns[stringy], levels.columns[~stringy]
        self.string_missing, self.number_missing = (levels._missing[m] for m in (stringy, ~stringy))
        self.words = [
            Words(levels.strings.slice(start, size))
            for start, size in zip(starts[stringy].tolist(), counts[stringy].tolist(), strict=True)
        ]
        self.sizes = counts[~stringy]
        self.offsets = offsets_of(self.sizes)
        self.marks = levels.numbers[np.repeat(~stringy, counts)]
        self.order = np.argsort(np.argsort(stringy, kind="stable"))
        self.low: Ints | None = None  # set where each column's levels are consecutive integers
        if self.sizes.all() and (np.abs(self.marks) < _EXACT_INTEGERS).all():
            low = self.marks[self.offsets[:-1]].astype(np.int64)
            runs = np.repeat(low - self.offsets[:-1], self.sizes) + np.arange(len(self.marks))
            self.low = low if (self.marks == runs).all() else None

    def read(self, table: Table) -> Codes:
        if not self.words:
            return self._numbers(table)
        codes = table.word_codes(self.string_columns, self.words)
        if codes.min(initial=0) == MISSING:
            np.copyto(codes, self.string_missing, where=codes == MISSING)
        if not len(self.number_columns):
            return codes
        return np.concatenate([self._numbers(table), codes], axis=1).take(self.order, axis=1)

    def _numbers(self, table: Table) -> Codes:
        values = table.matrix(self.number_columns)
        codes = np.empty(values.shape, np.int32)
        if self.low is not None and values.dtype.kind != "f" and table.n_rows > 1000:
            encode.run_codes(values, self.low, self.sizes, codes)
        else:
            floats = values.astype(np.float64, copy=False)
            encode.search_codes(floats, self.marks, self.offsets, True, self.number_missing, codes)
        return codes

    def export_numbers(self, graph: Graph) -> Tensor:
        values = graph.numbers(self.number_columns)
        reached = graph.search(values, self.marks, self.offsets)
        # Each column's levels follow one that no value equals.
        levels = np.insert(self.marks, self.offsets[:-1], np.nan)
        starts = offsets_of(self.sizes + 1)
        nearest = graph.look_up(levels, reached + starts[:-1], starts)
        codes = values.equals(nearest).choose(reached - 1, -1)
        return values.is_missing().choose(self.number_missing, codes)


def _spelled_codes(words: Words, notation: Notation | None) -> tuple[WordCodes, WordCodes]:
    """The codes of the spellings that can be listed: as they stand, and in lower case."""
    levels: list[str] = words.strings.to_list()
    codes = {level: code for code, level in enumerate(levels)}
    if notation is None:
        return codes, {}

    def known(cells: list[str]) -> dict[str, int]:
        found = zip(cells, words.by_value(cells, notation), strict=True)
        return {cell: code for cell, code in found if code != -1}

    stems = [cell.lower().removesuffix(".") for cell in (*levels, *TRUTHS)]
    lower = known([cell for stem in stems for cell in (stem, f"{stem}.")])
    upper = known([cell.upper() for cell in lower])
    in_any_case = {cell: code for cell, code in lower.items() if upper.get(cell.upper()) == code}
    cases = (str.upper, str.title, str.capitalize)  # some formats lower only the letters of ASCII
    others = [case(level) for level in levels if not level.isascii() for case in cases]
    # A database may hold the code 00123 as a number.
    unpadded = {level.lstrip("0") or "0": code for level, code in codes.items() if notation.digits}
    return unpadded | known([*others, *notation.missing]) | codes, in_any_case


def column_ranges(table: Table, columns: Ints) -> tuple[Floats, Floats, Flags]:
    """Each column's least and greatest value, and whether all of its values are whole."""

    def of_block(span: tuple[int, int]) -> tuple[Floats, Floats, Floats]:
        values = table.slice(*span).matrix(columns)
        fraction = np.zeros(len(columns))
        if values.dtype.kind == "f":
            low, high = np.full(len(columns), np.inf), np.full(len(columns), -np.inf)
            encode.extremes(values, low, high, fraction)
            return low, high, fraction
        least, greatest = values[0].astype(np.int64), values[0].astype(np.int64)
        encode.integer_extremes(values, least, greatest)
        return least.astype(np.float64), greatest.astype(np.float64), fraction

    low, high = np.full(len(columns), np.inf), np.full(len(columns), -np.inf)
    whole = np.ones(len(columns), bool)
    for lows, highs, fraction in in_order(of_block, blocks_of(table.n_rows, len(columns))):
        low, high, whole = np.minimum(low, lows), np.maximum(high, highs), whole & (fraction == 0)
    return low, high, whole


def _distinct_numbers(table: Table, columns: Ints) -> list[Floats]:
    def of_group(group: Ints) -> list[Floats]:
        # Adding zero turns -0.0 into 0.0.
        found = [np.unique(column) + 0.0 for column in table.numbers(group).T]
        return [values[~np.isnan(values)] for values in found]

    groups = [columns[start:stop] for start, stop in blocks_of(len(columns), table.n_rows, least=1)]
    return [values for group in run_all(of_group, groups) for values in group]


def _numbers_or_runs(table: Table, columns: Ints) -> list[Floats]:
    low, high, whole = column_ranges(table, columns)
    with np.errstate(invalid="ignore", over="ignore"):
        is_run = whole & (np.abs(high - low) < _LONGEST_RUN) & (np.abs(low) < _EXACT_INTEGERS / 2)
    others = iter(_distinct_numbers(table, columns[~is_run]))
    return [
        np.arange(least, greatest + 1) + 0.0 if run else next(others)
        for least, greatest, run in zip(low, high, is_run, strict=True)
    ]


def _refuse_unusable(schema: Schema, columns: Ints, numbers: list[Floats]) -> None:
    for column, values in zip(columns, numbers, strict=True):
        too_long = len(values) and max(-values[0], values[-1]) >= _EXACT_INTEGERS
        if too_long and schema.holds[column] == Holds.INTEGERS:
            raise InputError(
                f"column {schema.name(column)!r} has codes of 16 digits or more, which numbers "
                "cannot tell apart; give them as strings"
            )

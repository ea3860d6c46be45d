"""The typer for rows in memory: strings are read as the cells of a file would be."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np
import polars as pl

from priory.data.messages import counted, note, quoted
from priory.data.schema import Holds, Schema
from priory.data.typer.inference import ColumnSpec, TypeInference
from priory.data.typer.notation import Notation
from priory.data.typer.parser import ColumnParser, are_too_many
from priory.data.typer.spellings import NO_NUMBER
from priory.errors import InputError
from priory.kernels.arrays import Floats, Ints

SAMPLE_ROWS = 100_000

_PARSED = {Holds.BOOLEANS: "booleans", Holds.DATES: "dates", Holds.TIMES: "times"}
_USUAL = Notation(tuple(sorted(NO_NUMBER)))


class _FrameInference(TypeInference):
    def order_in_doubt(self, name: str, example: str, needed: bool) -> None:
        doubt = f"in column {quoted(name)}, {quoted(example)} may have the day or the month first"
        if needed:
            raise InputError(f"{doubt}; give it as dates, or with the year first")
        note(f"The dates are read as words: {doubt}. Give them as dates, or with the year first.")


def parsers_for(frame: pl.DataFrame, kinds: Mapping[str, str | None]) -> dict[str, ColumnParser]:
    """For these columns of strings, each with the kind that the user gave it."""
    sample = {name: _sample(frame.get_column(name)) for name in kinds}
    wants = {name: ColumnSpec(kind) for name, kind in kinds.items()}
    floats = {each.name: each.head(SAMPLE_ROWS) for each in frame if each.dtype.is_float()}
    return _FrameInference().choose(floats | sample, wants)


def _sample(cells: pl.Series) -> pl.Series:
    if not cells.null_count():
        return cells.head(SAMPLE_ROWS)
    first = cells.head(SAMPLE_ROWS).drop_nulls()
    return first if len(first) else cells.drop_nulls().head(SAMPLE_ROWS)


def parsed(cells: pl.Series, parser: ColumnParser, declared: bool) -> pl.Series:
    """A column to train on."""
    if not parser.holds and not (parser.spellings and parser.spellings.changes_any):
        return cells  # the table sees to any odd cell further down, when it is read
    values, failed = replace(parser, timed=True).read(cells)
    is_hopeless = values.null_count() == len(values)
    _accept(cells, failed.to_numpy(), parser.holds, is_hopeless, is_trusted=declared)
    return values.alias(cells.name)


@lru_cache(1024)
def _parser(holds: int, notation: Notation | None) -> ColumnParser:
    return ColumnParser(notation or _USUAL, _PARSED.get(Holds(holds), "numbers"))


def number_in(cell: str, holds: int, notation: Notation | None) -> float | None:
    """One cell as the kernels take it; None if it takes more than the model's notation."""
    value = _parser(holds, notation).number(cell)
    return value / 1e6 if value is not None and holds in (Holds.DATES, Holds.TIMES) else value


def numbers_in(cells: pl.Series, schema: Schema, column: int) -> Floats:
    """Strings as the numbers that the model wants, which for dates and times are seconds."""
    notation = schema.notations.get(column)
    parser = _parser(int(schema.holds[column]), notation)
    numbers, failed = parser.numbers(cells)
    if len(failed) and parser.holds in ("numbers", "dates"):  # they may be written in another way
        sample, want = {cells.name: _sample(cells)}, ColumnSpec(parser.holds[:-1], None, notation)
        inference = _FrameInference()
        numbers, failed = inference.choose(sample, {cells.name: want})[cells.name].numbers(cells)
    if len(failed) and parser.holds == "numbers" and notation is None:
        truths, unread = _parser(Holds.BOOLEANS, None).numbers(cells)
        numbers, failed = (numbers, failed) if len(unread) else (truths, unread)
    is_hopeless = bool(len(failed)) and notation is None and bool(np.isnan(numbers).all())
    _accept(cells, failed, parser.holds, is_hopeless, bool(schema.declared[column]))
    return numbers / 1e6 if parser.holds in ("dates", "times") else numbers


def _accept(
    cells: pl.Series, failed: Ints, holds: str, is_hopeless: bool, is_trusted: bool
) -> None:
    """A few cells that cannot be read are missing, and many are an error."""
    if not len(failed):
        return
    first = f"row {failed[0]} (counting from 0) has {quoted(cells[int(failed[0])])}"
    if is_hopeless or (are_too_many(len(failed), len(cells)) and not is_trusted):
        raise InputError(f"column {cells.name!r} must hold {holds}, but {first}")
    others = counted(len(failed), "other cell")
    note(f"In {quoted(cells.name)}, a column of {holds}, read {others} as missing: {first}.")

"""Finding rows of a file again, from copies of them that a spreadsheet may have respelled."""

from collections.abc import Sequence

import polars as pl

from priory.io.files.cells import flattened
from priory.io.files.fill_marks import bare

_DATE = r"^(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})(?:[ T]+\d\d?:.*)?$"
_GROUPED = r"^-?\d{1,3}(,\d{3})+(\.\d+)?$"
_DIGITS = 6  # that a spreadsheet still shows of a long number


def candidates(copies: pl.DataFrame, rows: pl.DataFrame) -> list[tuple[list[int], bool]]:
    """For each copy, the rows that it may be of, and whether they equal it exactly.

    The two frames have the same columns in the same order.
    """
    copies, rows = flattened(copies), flattened(rows)
    exact = _equal([bare(cells) for cells in copies], [bare(cells) for cells in rows])
    if all(exact):
        return [(found, True) for found in exact]
    by_value, loose = (_equal([*map(f, copies)], [*map(f, rows)]) for f in (_value, _as_shown))
    tiers = zip(exact, by_value, loose, strict=True)
    return [(same or equal or alike, bool(same or equal)) for same, equal, alike in tiers]


def _equal(copies: Sequence[pl.Series], rows: Sequence[pl.Series]) -> list[list[int]]:
    def keys(columns: Sequence[pl.Series]) -> pl.Series:
        cells = pl.DataFrame({str(at): column for at, column in enumerate(columns)})
        return cells.select(pl.concat_str(pl.all().fill_null(""), separator="\x1f")).to_series()

    wanted, own = keys(copies), keys(rows)
    found: dict[str, list[int]] = {}
    places = own.is_in(wanted.implode()).arg_true()
    for row, key in zip(places, own.gather(places), strict=True):
        found.setdefault(key, []).append(row)
    return [found.get(key, []) for key in wanted]


def _numbers(text: pl.Series) -> pl.Series:
    plain = text.str.replace_all(",", "").zip_with(text.str.contains(_GROUPED), text)
    return plain.str.replace(",", ".").cast(pl.Float64, strict=False)


def _value(cells: pl.Series) -> pl.Series:
    """007 as 7, 1,50 as 1.5 and TRUE as true. Numbers that a float would round stay as typed."""
    text = bare(cells).str.to_lowercase().str.replace_all(r"\s+", " ")
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    return numbers.cast(pl.String).zip_with((numbers.abs() < 1e15).fill_null(False), text)


def _as_shown(cells: pl.Series) -> pl.Series:
    """Long numbers rounded, and dates as their three parts in any order."""
    text = _value(cells).str.replace(r"^[$€£¥]\s?|\s?[$€£¥%]$", "")
    numbers = _numbers(text)
    is_whole = (numbers == numbers.round()) & (numbers.abs() < 1e11)
    numbers = numbers.zip_with(is_whole.fill_null(False), numbers.round_sig_figs(_DIGITS))
    parts = text.str.extract_groups(_DATE).struct.unnest().cast(pl.Int32, strict=False) % 100
    days = parts.select(pl.concat_list(pl.all()).list.sort().cast(pl.List(pl.String)))
    dates = days.to_series().list.join("/", ignore_nulls=False)
    return pl.select(pl.coalesce(dates, numbers.cast(pl.String), text)).to_series()

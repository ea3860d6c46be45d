"""Categorical cells: missing-value markers, booleans, and variant spellings of one level."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

import polars as pl

MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"}
)
# Among numbers and dates these too mean nothing; among words they may be a real answer.
NO_NUMBER = MISSING | {"-", "--", ".", "na", "None", "none", "NaT", "NAN", "n.a."}
BOOLEANS = {
    **dict.fromkeys(["true", "yes", "t", "y"], True),
    **dict.fromkeys(["false", "no", "f", "n"], False),
}
MAX_SPELLINGS = 20_000  # past this many values a column holds ids or text, and nothing is merged

_WORD = re.compile(r"[^\W\d_]{3}|^no$", re.IGNORECASE)
_WHOLE = re.compile(r"\+?(-?(?:0|[1-9][0-9]*))(?:[.,]0)?")
_CODE = re.compile(r"[A-Z]{2,5}")


def value_key(value: str) -> str:
    """What two spellings of one value share. Short codes keep their case.

    >>> [value_key(value) for value in ["New  York", "M", "m", "1.0", "01"]]
    ['new york', 'M', 'm', '1', '01']
    """
    value = " ".join(unicodedata.normalize("NFKC", value).split())
    if whole := _WHOLE.fullmatch(value):
        return whole[1]
    return value.casefold().removesuffix(".") if _WORD.search(value) else value


def na_is_a_code(values: Collection[str]) -> bool:
    """Whether NA stands among its like, as Namibia does among countries."""
    others = [value for value in values if value not in MISSING and value.lower() not in BOOLEANS]
    codes = [value for value in others if _CODE.fullmatch(value)]
    return 2 * len(codes) > len(others) and any(len(code) == 2 for code in codes)


class Spellings:
    """Gives each value the spelling that it had first."""

    def __init__(self, known: Iterable[str], missing: Collection[str]) -> None:
        self._fixed: dict[str, str | None] = dict.fromkeys(missing)
        self._values: dict[str, str | None] = {}
        self._by_key: dict[str, str] = {}
        for value in known:
            self._fixed[value] = value
            self._by_key.setdefault(value_key(value), value)

    @property
    def merged(self) -> dict[str, str]:
        """The cells that were read as another. Spaces that every cell of a value has merge none."""
        spellings = Counter(self._values.values())
        return {
            cell: value
            for cell, value in self._values.items()
            if value and value != cell and (spellings[value] > 1 or value != cell.strip())
        }

    @property
    def cells(self) -> list[str]:
        """Every spelling so far, in the order in which they came."""
        return list(self._values)

    def value(self, cell: str) -> str | None:
        if cell in self._values:
            return self._values[cell]
        bare = cell if cell in self._fixed else cell.strip()
        if len(self._values) >= MAX_SPELLINGS:
            return self._fixed.get(bare, bare)
        if bare in self._fixed:
            value = self._fixed[bare]
        else:
            value = self._by_key.setdefault(value_key(bare), bare)
        self._values[cell] = value
        return value

    def read(self, cells: pl.Series) -> pl.Series:
        distinct = cells.drop_nulls().unique(maintain_order=True).to_list()
        changes = {cell: value for cell in distinct if (value := self.value(cell)) != cell}
        if not changes:
            return cells
        return cells.replace(pl.Series(list(changes)), pl.Series(changes.values(), dtype=pl.String))

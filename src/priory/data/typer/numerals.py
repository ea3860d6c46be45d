"""Numbers as people write them: decimal commas, thousands separators, signs and units."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from priory.data.typer.spellings import each_of
from priory.kernels.arrays import Floats

_CURRENCY = re.compile(r"\s*[$€£¥₹]\s*")
_GAPS = " '\u2019"
_UNIT = re.compile(r"[-+(]?[\d.,' ]*\d\)?( ?%| ?[a-z°µ]{2,4}| [^\W\d]{1,4})")
_TICKS = re.compile(r"[1-9][0-9]?(, ?[1-9][0-9]?)*")
# A leading zero marks a code, and so do more digits than a float holds.
CODE = r"^\s*(0[0-9]+|[0-9]{16,})\s*$"


def _grammar(decimal: str, group: str) -> tuple[re.Pattern[str], dict[int, int | None]]:
    """What a number looks like, and the translation that makes it a plain one."""
    plain = str.maketrans(decimal, ".", group + _GAPS)
    point, group = re.escape(decimal), re.escape(group)
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}}"
    grouped += rf"|(?:[{_GAPS}][0-9]{{3}})+)"
    digits = rf"(?:(?:[0-9]+|{grouped})(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"
    return re.compile(rf"[-+]?(?:{digits}|(?ai:inf|infinity))"), plain


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


@dataclass(frozen=True)
class Numerals:
    """One way of writing numbers."""

    decimal: str = "."
    unit: str = ""

    def value(self, cell: str) -> float:
        """NaN for whatever is not a number."""
        number, plain = _GRAMMARS[self.decimal]
        text = unicodedata.normalize("NFKC", cell).strip().removesuffix(self.unit)
        text = _CURRENCY.sub("", text.replace("\u2212", "-"), 1).strip()
        if text.endswith("-"):
            text = "-" + text[:-1]
        elif text.endswith(")") and text.startswith("("):
            text = "-" + text[1:-1]
        return float(text.translate(plain)) if number.fullmatch(text) else math.nan

    def values(self, cells: list[str]) -> Floats:
        """
        >>> Numerals(",").values(["1.234,5", "(2)", "3 €", "x"]).tolist()
        [1234.5, -2.0, 3.0, nan]
        """
        plain = each_of(cells, self._plainer)
        numbers = pl.Series(plain, dtype=pl.String).cast(pl.Float64, strict=False)
        values = numbers.to_numpy(writable=True)
        odd = np.flatnonzero(np.isnan(values)).tolist()
        values[odd] = [self.value(cells[at]) for at in odd]
        return values

    def _plainer(self, text: str) -> str:
        return text.replace(".", "x").replace(",", ".") if self.decimal == "," else text


def common_unit(cells: Sequence[str]) -> str:
    """The unit that follows most of these numbers, if one does."""
    units = Counter(found[1].strip() for cell in cells if (found := _UNIT.fullmatch(cell)))
    return next((unit for unit, count in units.items() if 10 * count >= 9 * len(cells)), "")


def most_ticks(cells: Sequence[str]) -> int:
    """The longest list, if each cell could list the boxes that were ticked; otherwise 0.

    >>> most_ticks(["1", "2,5", "1,3,4"]), most_ticks(["1,3", "3,3"]), most_ticks(["1,05"])
    (3, 0, 0)
    """
    if not all(map(_TICKS.fullmatch, cells)):
        return 0
    lists = [list(map(int, cell.split(","))) for cell in cells]
    repeats = any(len(set(boxes)) < len(boxes) for boxes in lists)
    return 0 if repeats else max(map(len, lists), default=0)

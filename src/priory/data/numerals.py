"""Numbers as people write them: decimal commas, thousands separators, signs and units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

_CURRENCY = "[$€£¥₹]"
_GAP = "[ '\u2019]"
_UNIT = re.compile(r"[-+(]?[\d.,' ]*\d\)?( ?%| ?[a-z°µ]{2,4}| [^\W\d]{1,4})")
# A leading zero marks a code, and so do more digits than a float holds.
CODE = r"^(0[0-9]+|[0-9]{16,})$"


def _pattern(decimal: str) -> str:
    point, group = re.escape(decimal), "," if decimal == "." else r"\."
    grouped = rf"[1-9][0-9]{{0,2}}(({group}[0-9]{{2,3}})*{group}[0-9]{{3}}|({_GAP}[0-9]{{3}})+)"
    return rf"^[-+]?(({grouped}|[0-9]+)({point}[0-9]*)?|{point}[0-9]+)([eE][-+]?[0-9]+)?$"


@dataclass(frozen=True)
class Numerals:
    """One way of writing numbers."""

    decimal: str = "."
    unit: str = ""

    def read(self, cells: pl.Series) -> pl.Series:
        """Float64, with null for whatever is not a number.

        >>> Numerals(",").read(pl.Series(["1.234,5", "(2)", "3 €", "x"])).to_list()
        [1234.5, -2.0, 3.0, None]
        """
        if self.decimal == ",":
            plain = cells.str.replace(".", "x", literal=True).str.replace(",", ".", literal=True)
        else:
            plain = cells
        numbers = plain.cast(pl.Float64, strict=False)
        if numbers.null_count() > cells.null_count():
            odd = (numbers.is_null() & cells.is_not_null()).arg_true()
            numbers.scatter(odd, self._read_odd(cells.gather(odd)))
        return numbers

    def _read_odd(self, cells: pl.Series) -> pl.Series:
        text = cells.str.strip_chars()
        if self.decimal == "." and text.cast(pl.Float64, strict=False).null_count() == 0:
            return text.cast(pl.Float64)
        bare = (
            pl.first()
            .str.normalize("NFKC")
            .str.strip_suffix(self.unit)
            .str.replace("\u2212", "-")
            .str.replace(rf"\s*{_CURRENCY}\s*", "")
            .str.strip_chars()
            .str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2")
        )
        group = "," if self.decimal == "." else r"\."
        digits = pl.first().str.replace_all(f"{group}|{_GAP}", "").str.replace(",", ".")
        valid = pl.first().str.contains(_pattern(self.decimal) + "|^[-+]?(?i:inf|infinity)$")
        number = pl.when(valid).then(digits).cast(pl.Float64, strict=False)
        return text.to_frame("cell").select(bare).select(number).to_series()


def common_unit(cells: Sequence[str]) -> str:
    """The unit that follows most of these numbers, if one does."""
    units = Counter(found[1].strip() for cell in cells if (found := _UNIT.fullmatch(cell)))
    return next((unit for unit, count in units.items() if 10 * count >= 9 * len(cells)), "")

"""What a model remembers about how a column was written."""

from dataclasses import dataclass
from functools import cached_property

from priory.data.stored import require, stored

MOST_DIGITS = 18  # in a code that another reader may have taken for an integer


@stored("notation")
@dataclass(frozen=True)
class Notation:
    """An empty field is one that the cells left open."""

    missing: tuple[str, ...]  # the cells that stand for no value
    decimal: str = ""  # "." or ","
    unit: str = ""
    order: str = ""  # of 01/02/2024: "dmy" or "mdy"
    digits: int = 0  # of codes that are padded with zeros

    @cached_property
    def marks(self) -> frozenset[str]:
        return frozenset(self.missing)

    @cached_property
    def has_figures(self) -> bool:
        """Whether something like -999 marks a missing cell."""
        return any(mark[-1:].isdigit() for mark in self.missing)

    def check(self) -> None:
        require(self.decimal in ("", ".", ",") and self.order in ("", "dmy", "mdy"), "notation")
        require(0 <= self.digits <= MOST_DIGITS, "notation")

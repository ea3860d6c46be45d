"""Column names: making them unique, and finding the one that a user means."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from priory.errors import InputError
from priory.io.files.messages import quoted


def name_key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def unique_names(cells: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Name empty cells by their position, and number repeats.

    >>> unique_names(["a", "", "a"])
    ['a', 'column_2', 'a_2']
    """
    cells, used = list(cells), set(taken)
    reserved = set(cells)
    copies: dict[str, int] = {}
    names = []
    for position, cell in enumerate(cells, 1):
        name = stem = cell or f"column_{position}"
        while name in used or (name != cell and name in reserved):
            copies[stem] = copies.get(stem, 1) + 1
            name = f"{stem}_{copies[stem]}"
        used.add(name)
        names.append(name)
    return names


class ColumnNames:
    """The columns of one file."""

    def __init__(self, columns: Sequence[str], file: str, headed: bool = True) -> None:
        self.columns = columns
        self._file, self._headed = file, headed
        self._exact = set(columns)
        self._by_key: dict[str, list[str]] = {}
        for column in columns:
            self._by_key.setdefault(name_key(column), []).append(column)

    def get(self, name: str) -> str | None:
        """The column of this name, in any letter case."""
        if name in self._exact:
            return name
        found = self._by_key.get(name_key(name), [])
        if len(found) > 1:
            raise InputError(f"{self._file}: {name!r} could be {' or '.join(map(repr, found))}")
        return found[0] if found else None

    def find(self, name: str) -> str:
        """The column that a user names, or counts from 1, or from -1 at the end."""
        if (column := self.get(name)) is not None:
            return column
        position = {"first": "1", "last": "-1"}.get(name.lower(), name)
        if not re.fullmatch(r"-?[0-9]{1,9}", position):
            raise self.absent(name)
        at, width = int(position), len(self.columns)
        if not 1 <= abs(at) <= width:
            raise InputError(f"{self._file} has no column {at}: they count from 1 to {width}")
        return self.columns[at - 1 if at > 0 else at]

    def is_new(self, name: str) -> bool:
        """Whether this is neither a column nor a position, nor likely a slip for a name."""
        is_near = difflib.get_close_matches(name_key(name), self._by_key, n=1, cutoff=0.85)
        return not is_near and not re.fullmatch(r"\s*|first|last|-?[0-9]+", name.lower())

    def absent(self, name: str, why: str = "") -> InputError:
        near = difflib.get_close_matches(name_key(name), self._by_key, n=1)
        hint = f"did you mean {self._by_key[near[0]][0]!r}?" if near else f"it has {self}"
        if not self._headed and self.columns[0] == "column_1":
            hint += "; if its first row is a header, pass --header"
        return InputError(f"{self._file} has no column {name!r}{why}; {hint}")

    def __str__(self) -> str:
        shown = list(map(quoted, self.columns))
        return ", ".join(shown if len(shown) <= 12 else [*shown[:8], "...", *shown[-3:]])

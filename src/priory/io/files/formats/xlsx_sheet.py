"""Changing cells in a worksheet's XML (ECMA-376, part 1, 18.3), and leaving every other byte.

A parser and a writer would respell the rest, and drop what they do not know. Patterns suffice,
since rows and cells do not nest, and XML has no bare `<` in text.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, time
from decimal import Decimal
from functools import cache, lru_cache
from html import escape, unescape
from typing import Any

from priory.errors import InputError
from priory.io.files.formats.xlsx_writer import MAX_COLUMNS, PLAIN_NUMBER, as_cell, too_large

Position = tuple[int, int]  # row and column, from 1

_MERGE = re.compile(
    rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+):([A-Z]+\d+)["']\s*(?:/>|></[^>]+>)"""
)
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def position(reference: bytes) -> Position:
    """The row and column of a cell.

    >>> position(b"AB7")
    (7, 28)
    """
    letters = reference.rstrip(b"0123456789")
    return int(reference[len(letters) :]), _column(letters)


@cache
def _column(letters: bytes) -> int:
    return _column(letters[:-1]) * 26 + letters[-1] - ord("A") + 1 if letters else 0


@cache
def _letters(column: int) -> bytes:
    return _letters((column - 1) // 26) + bytes([ord("A") + (column - 1) % 26]) if column else b""


def reference(row: int, column: int) -> bytes:
    return b"%b%d" % (_letters(column), row)


@cache
def _attribute_pattern(name: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"""\s%b\s*=\s*["']([^"']*)["']""" % name)


def _attribute(tag: bytes, name: bytes) -> bytes | None:
    found = _attribute_pattern(name).search(tag)
    return found[1] if found else None


def merged_ranges(xml: bytes) -> Iterator[tuple[bytes, Position, Position]]:
    """Each merged range's element, its first cell and its last."""
    for found in _MERGE.finditer(xml, max(0, xml.rfind(b"sheetData>"))):
        yield found[0], position(found[1]), position(found[2])


class SheetEditor:
    """Collects changes, and makes them in one pass. `title` is what errors call the sheet."""

    def __init__(self, xml: bytes, title: str) -> None:
        found = re.search(rb"<(\w+:|)sheetData\b", xml)
        if found is None:
            raise InputError(f"{title}: its cells cannot be changed in place; write .csv")
        self._xml, self._title, self._prefix = xml, title, found[1]
        self._row, self._cell, self._formula = map(self._element, (b"row", b"c", b"f"))
        self._rows: dict[int, re.Match[bytes]] = {}
        number = 0
        for row in self._row.finditer(xml, found.start(), xml.rfind(b"sheetData>")):
            number = int(_attribute(row[1], b"r") or number + 1)
            self._rows[number] = row
        # By row and column: the attributes that give a type, the content, and a style if any.
        self._changes: dict[int, dict[int, tuple[bytes, bytes, bytes | None]]] = defaultdict(dict)
        self._orphans: dict[bytes | None, tuple[str, str]] = {}  # shared formulas, by their index
        self._cells_of = lru_cache(1024)(self._cells)
        self.removed_formulas = False

    def _element(self, name: bytes) -> re.Pattern[bytes]:
        """Groups: the attributes, and the content."""
        tag = self._prefix + name
        return re.compile(
            rb"<%b(?=[\s/>])((?:[^>/]++|/(?!>))*+)(?:/>|>(.*?)</%b>)" % (tag, tag), re.DOTALL
        )

    def _tagged(self, name: bytes, content: bytes, attributes: bytes = b"") -> bytes:
        tag = self._prefix + name
        return b"<%b%b>%b</%b>" % (tag, attributes, content, tag)

    def _cells(self, row: int) -> dict[int, re.Match[bytes]]:
        """A row's cells by column. One without a reference follows the one before it."""
        cells, column, find = {}, 0, _attribute_pattern(b"r").search
        for cell in self._cell.finditer(self._rows[row][2] or b""):
            found = find(cell[1])
            column = _column(found[1].rstrip(b"0123456789")) if found else column + 1
            cells[column] = cell
        return cells

    def last_formula_column(self) -> int:
        tag = b"<%bf" % self._prefix
        rows = (number for number, row in self._rows.items() if tag in (row[2] or b""))
        cells = (item for row in rows for item in self._cells(row).items())
        return max((column for column, cell in cells if tag in cell[0]), default=0)

    def set(self, row: int, column: int, value: Any, example: int | None = None) -> None:
        """Give a cell a value. `example` is a row that has it in this column, to store it alike."""
        like = self._cells_of(example).get(column) if example and value is not None else None
        if like and like[2] and not self._formula.search(like[2]):
            kind = _attribute(like[1], b"t")
            # A date is a number, but for its style.
            style = _attribute(like[1], b"s") if isinstance(value, date | time) else None
            self._changes[row][column] = b' t="%b"' % kind if kind else b"", like[2], style
        elif isinstance(value, str) and PLAIN_NUMBER.fullmatch(value):
            self._changes[row][column] = b"", self._tagged(b"v", value.encode()), None
        else:
            self._changes[row][column] = *self._stored(value), None

    def set_title(self, row: int, column: int, title: str, like: int) -> None:
        """Head a new column, in the style of the column `like`."""
        if column > MAX_COLUMNS:
            raise too_large(f"{MAX_COLUMNS:,} columns")
        neighbor = self._cells_of(row).get(like)
        style = _attribute(neighbor[1], b"s") if neighbor else None
        self._changes[row][column] = *self._stored(title), style

    def _stored(self, value: Any) -> tuple[bytes, bytes]:
        if value is None:
            return b"", b""
        if isinstance(value, bool):
            return b' t="b"', self._tagged(b"v", b"%d" % value)
        if isinstance(value := as_cell(value), int | float | Decimal) and math.isfinite(value):
            return b"", self._tagged(b"v", str(value).encode())
        text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
        run = self._tagged(b"t", escape(text, quote=False).encode(), b' xml:space="preserve"')
        return b' t="inlineStr"', self._tagged(b"is", run)  # which is never a formula

    def result(self) -> bytes:
        edited = {row: self._edited(row, changes) for row, changes in self._changes.items()}
        pieces, kept = [], 0
        for number, row in self._rows.items():
            text = edited.get(number, row[0])
            pieces += [
                self._xml[kept : row.start()],
                self._adopted(text) if self._orphans else text,
            ]
            kept = row.end()
        if not pieces:
            return self._xml
        pieces[0] = self._widened(pieces[0])
        return b"".join([*pieces, self._parted(self._xml[kept:])])

    def _edited(self, row: int, changes: dict[int, tuple[bytes, bytes, bytes | None]]) -> bytes:
        attributes, content = self._rows[row][1], self._rows[row][2] or b""
        cells, pieces, kept = self._cells(row), [], 0
        last = max(cells, default=0)
        for column, (kind, value, style) in sorted(changes.items()):
            if old := cells.get(column):
                start, stop = old.span()
                style = style or _attribute(old[1], b"s")
                self._release(old[2] or b"", row, column)
            elif column > last:
                start = stop = cells[last].end() if cells else 0
            else:
                start = stop = next(cell for at, cell in cells.items() if at > column).start()
            own = b' r="%b"%b%b' % (
                reference(row, column),
                b' s="%b"' % style if style else b"",
                kind,
            )
            pieces += [content[kept:start], self._tagged(b"c", value, own)]
            kept = stop
        spans = _attribute(attributes, b"spans")  # an optional hint at the row's width
        if spans and max(changes) > int(spans.rpartition(b":")[2]):
            attributes = _attribute_pattern(b"spans").sub(b"", attributes)
        return self._tagged(b"row", b"".join([*pieces, content[kept:]]), attributes)

    def _release(self, content: bytes, row: int, column: int) -> None:
        """A formula that gave a blank gives way to the value, but other cells may depend on it."""
        if not (formula := self._formula.search(content)):
            return
        self.removed_formulas, cell = True, reference(row, column).decode()
        if b":" not in (_attribute(formula[1], b"ref") or b""):
            return
        if _attribute(formula[1], b"t") != b"shared":
            raise InputError(f"{self._title}: {cell} holds an array formula; write .csv")
        self._orphans[_attribute(formula[1], b"si")] = unescape(formula[2].decode()), cell

    def _adopted(self, row: bytes) -> bytes:
        """Give cells a formula of their own where the cell that shared it out was filled."""
        from openpyxl.formula.translate import Translator

        def own(cell: re.Match[bytes]) -> bytes:
            formula = self._formula.search(cell[0])
            if not formula or (index := _attribute(formula[1], b"si")) not in self._orphans:
                return cell[0]
            text, origin = self._orphans[index]
            here = (_attribute(cell[1], b"r") or b"").decode()
            moved = escape(Translator(f"={text}", origin).translate_formula(here)[1:], quote=False)
            return cell[0].replace(formula[0], self._tagged(b"f", moved.encode()))

        return self._cell.sub(own, row)

    def _widened(self, start: bytes) -> bytes:
        """Some readers look no further than the sheet's stated extent."""
        right = max((max(changes) for changes in self._changes.values()), default=0)

        def wider(found: re.Match[bytes]) -> bytes:
            row, column = position(found[3] or found[2])
            return b"%b%b:%b" % (found[1], found[2], reference(row, max(column, right)))

        return re.sub(
            rb"""(dimension\s+ref=["'])([A-Z]+\d+)(?::([A-Z]+\d+))?""", wider, start, count=1
        )

    def _parted(self, end: bytes) -> bytes:
        """Undo the merges that would hide a new value."""
        changed = {(row, column) for row, changes in self._changes.items() for column in changes}
        columns, last = sorted({column for _, column in changed}), max(self._rows)
        ranges = list(merged_ranges(end))
        hiding = {
            element
            for element, first, (bottom, right) in ranges
            for column in columns
            if first[1] <= column <= right
            for row in range(first[0], min(bottom, last) + 1)
            if (row, column) in changed and (row, column) != first
        }
        if not hiding:
            return end
        left = [element for element, _, _ in ranges if element not in hiding]
        merges = self._tagged(b"mergeCells", b"".join(left), b' count="%d"' % len(left))
        return self._element(b"mergeCells").sub(lambda _: merges if left else b"", end)

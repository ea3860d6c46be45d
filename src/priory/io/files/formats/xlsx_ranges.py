"""Widening a sheet's filter and its Excel table over new columns (ECMA-376, part 1, 18.5).

Sorting from their buttons moves only the cells within them, and would part a row from its marks.
"""

import re
from collections.abc import Sequence
from html import escape

from priory.io.files.formats.xlsx_sheet import position, reference

_RANGE = re.compile(rb"""(<(?:\w+:)?(?:table|autoFilter)\b[^>]*?\sref=["'])(\w+):([A-Z]+\d+)""")
_COLUMNS = re.compile(rb"(<(\w+:|)tableColumns)\b[^>]*>(.*?)(</\2tableColumns>)", re.DOTALL)
_NOT_ITS_OWN = re.compile(rb"""\s(?:tableType=["'](?:queryTable|xml)|headerRowCount=["']0)""")


def widened(xml: bytes, header_row: int, right: int, n_columns: int) -> bytes:
    """With more columns in each range that starts in `header_row` and ends in column `right`."""

    def wider(found: re.Match[bytes]) -> bytes:
        bottom, last = position(found[3])
        if (position(found[2])[0], last) != (header_row, right):
            return found[0]
        return b"%b%b:%b" % (found[1], found[2], reference(bottom, right + n_columns))

    start = max(0, xml.rfind(b"sheetData>"))
    return xml[:start] + _RANGE.sub(wider, xml[start:])


def widened_table(xml: bytes, header_row: int, right: int, titles: Sequence[str]) -> bytes:
    """A table that a query fills stays as it is, since its columns are the query's."""
    wider = widened(xml, header_row, right, len(titles))
    if wider == xml or _NOT_ITS_OWN.search(xml) or (found := _COLUMNS.search(wider)) is None:
        return xml
    ids = [int(n) for n in re.findall(rb"""tableColumn\b[^>]*?\sid=["'](\d+)""", found[3])]
    added = b"".join(
        b'<%btableColumn id="%d" name="%b"/>' % (found[2], number, escape(title).encode())
        for number, title in enumerate(titles, max(ids, default=0) + 1)
    )
    columns = b'%b count="%d">%b%b%b' % (
        found[1],
        len(ids) + len(titles),
        found[3],
        added,
        found[4],
    )
    return wider[: found.start()] + columns + wider[found.end() :]

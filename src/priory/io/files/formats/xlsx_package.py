"""The zip archive of an xlsx workbook (ECMA-376, part 2), whose parts can be swapped one by one."""

from __future__ import annotations

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping
from copy import copy
from functools import cached_property
from xml.etree import ElementTree

_BOOK, _LINKS, _TYPES = "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "[Content_Types].xml"
_CHAIN = "xl/calcChain.xml"
_CORNER = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]+[0-9]+)"')
_ERROR = re.compile(rb"(<(?:\w+:)?v>)#[^<]*")
_FORMULA = re.compile(rb"</(?:\w+:)?f>")


def is_other_archive(content: bytes) -> bool:
    """Whether this is a zip archive, and neither an OpenDocument nor an Excel file."""
    if not content.startswith(b"PK"):
        return False
    names = zipfile.ZipFile(io.BytesIO(content)).namelist()
    return not any(name == "content.xml" or name.startswith("xl") for name in names)


class Package:
    def __init__(self, content: bytes) -> None:
        self._content = content
        links = {link.get("Id"): link.get("Target", "") for link in self._tree(_LINKS)}
        self._sheets = {
            sheet.get("name", ""): posixpath.normpath(posixpath.join("/xl", links[link]))[1:]
            for sheet in self._tree(_BOOK).iterfind("{*}sheets/{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id") and link in links
        }

    @classmethod
    def of(cls, content: bytes) -> Package | None:
        """None for a workbook in another format."""
        is_xlsx = (
            content.startswith(b"PK") and _BOOK in zipfile.ZipFile(io.BytesIO(content)).namelist()
        )
        return cls(content) if is_xlsx else None

    @property
    def _archive(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(io.BytesIO(self._content))

    def _tree(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(part))

    def sheet(self, name: str) -> bytes:
        return self._archive.read(self._sheets[name])

    def corners(self) -> Iterator[tuple[str, bytes]]:
        """Each sheet's name, and the farthest cell that it says it has."""
        archive = self._archive
        for name, part in self._sheets.items():
            with archive.open(part) as sheet:
                if found := _CORNER.search(sheet.read(4096)):
                    yield name, found[1]

    @property
    def has_macros(self) -> bool:
        return b"macroEnabled.main" in self._archive.read(_TYPES)

    @cached_property
    def has_formulas(self) -> bool:
        return any(_FORMULA.search(self.sheet(name)) for name in self._sheets)

    def with_plain_errors(self) -> bytes:
        """A copy to read from, in which every error value is #N/A."""
        sheets = self._sheets.items()
        return self._with({part: _ERROR.sub(rb"\1#N/A", self.sheet(name)) for name, part in sheets})

    def tables(self, name: str) -> dict[str, bytes]:
        """A sheet's Excel tables, by their parts."""
        folder, file = posixpath.split(self._sheets[name])
        if (links := f"{folder}/_rels/{file}.rels") not in self._archive.namelist():
            return {}
        own = (link for link in self._tree(links) if link.get("Type", "").endswith("/table"))
        paths = (posixpath.join("/", folder, link.get("Target", "")) for link in own)
        parts = (posixpath.normpath(path)[1:] for path in paths)
        return {part: self._archive.read(part) for part in parts}

    def with_sheet(
        self, name: str, xml: bytes, tables: Mapping[str, bytes], removed_formulas: bool
    ) -> bytes:
        parts: dict[str, bytes | None] = {self._sheets[name]: xml, **tables}
        if removed_formulas and _CHAIN in self._archive.namelist():
            # Excel calls a file damaged whose list of formulas has one too many, but needs no list.
            parts[_CHAIN] = None
            for part in _LINKS, _TYPES:
                parts[part] = re.sub(rb"<[^<>]*calcChain[^<>]*/>", b"", self._archive.read(part))
        return self._with(parts)

    def _with(self, parts: Mapping[str, bytes | None]) -> bytes:
        source = self._archive
        with zipfile.ZipFile(saved := io.BytesIO(), "w") as target:
            target.comment = source.comment
            for entry in source.infolist():
                content = parts[entry.filename] if entry.filename in parts else source.read(entry)
                if content is not None:
                    target.writestr(copy(entry), content, compresslevel=3)
        return saved.getvalue()

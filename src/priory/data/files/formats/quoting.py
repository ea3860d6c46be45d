"""Delimited text with loose quoting, rewritten as strict CSV (RFC 4180).

A cell is quoted only if its quotes enclose all of it. Any other quote is part of the text, as in
`5" disk` or `"Hi" she said`. A strict parser would drop such quotes or swallow the rows between.
"""

import re
from collections.abc import Iterable, Iterator

import polars as pl

from priory.data.files.streams import MAX_ROW_BYTES, too_long


class Quoting:
    """`quotes` is False for files in which a quote never encloses anything."""

    def __init__(self, separator: str, quotes: bool = True) -> None:
        self._separator = separator
        self._quotes = quotes
        mark = f"\\x{ord(separator):02x}"
        pad, end = "" if separator == " " else " *+", rf"(?={mark}|\r?\n|\r?\Z)"
        enclosed = [
            rf'{pad}(?P<strict>"(?:[^"]++|"")*+"){pad}{end}',
            rf'(?P<open>{pad}"(?:[^"]++|"")*+\Z)',
            rf'{pad}"(?P<escaped>(?:[^"\\\n]++|\\.)*+)"{pad}{end}',
        ]
        loose = rf'(?P<loose>[^{mark}\n"]*+"[^{mark}\n]*?){end}'
        either = "|".join([*enclosed, loose] if quotes else [loose])
        self._cell = re.compile(rf"(?<![^{mark}\n])(?:{either})".encode())
        cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}\n]*)'
        self._strict = rf"\A(?:{cell}(?:{mark}|\r?\n))*{cell}\z"

    def records(self, blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
        """Turn blocks of whole lines into blocks of whole records."""
        rest = b""
        for block in blocks:
            whole, rest = self.split(rest + block)
            if len(rest) > MAX_ROW_BYTES:
                raise too_long(name)
            if whole:
                yield whole
        if rest:  # no other quote follows the open one, so it is text
            at = max(cell.start() for cell in self._cell.finditer(rest))
            yield rest[:at] + Quoting(self._separator, quotes=False).split(rest[at:])[0]

    def split(self, block: bytes) -> tuple[bytes, bytes]:
        """The whole records, made strict, and the start of one whose quote is still open."""
        if b'"' not in block:
            return block, b""
        if self._quotes:
            cut = _last_record_end(block)
            if self._is_strict(block[:cut]):
                whole, rest = self._rewrite(block[cut:])
                return block[:cut] + whole, rest
        return self._rewrite(block)

    def opens_loosely(self, block: bytes) -> bool:
        """Whether some cell starts with a quote that does not enclose it."""
        cells = self._cell.finditer(block) if b'"' in block else ()
        return any(cell.lastgroup == "loose" and cell[0].startswith(b'"') for cell in cells)

    def _is_strict(self, block: bytes) -> bool:
        return bool(pl.Series([block.decode()]).str.contains(self._strict)[0])

    def _rewrite(self, block: bytes) -> tuple[bytes, bytes]:
        opened = b""

        def strict(cell: re.Match[bytes]) -> bytes:
            nonlocal opened
            kind = cell.lastgroup or ""
            text = cell[kind]
            if kind == "open":
                opened = text
                return b""
            if kind == "escaped":
                text = re.sub(rb'\\(["\\])', rb"\1", text)
            return text if kind == "strict" else b'"' + text.replace(b'"', b'""') + b'"'

        block = self._cell.sub(strict, block)
        cut = _last_record_end(block, within_a_record=True) if opened else len(block)
        return block[:cut], block[cut:] + opened


def _last_record_end(block: bytes, within_a_record: bool = False) -> int:
    """Just past the last line end that has an even number of quotes before it."""
    end = block.rfind(b"\n") + 1 if within_a_record else len(block)
    quotes = block.count(b'"', 0, end)
    while quotes % 2:
        start = block.rfind(b"\n", 0, block.rfind(b'"', 0, end)) + 1
        quotes -= block.count(b'"', start, end)
        end = start
    return end

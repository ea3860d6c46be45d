"""Delimited text with loose quoting, rewritten as strict CSV (RFC 4180).

A cell is quoted only if its quotes enclose all of it. Any other quote is part of the text, as in
`5" disk` or `"Hi" she said`. A strict parser would drop such quotes or swallow the rows between.
"""

import re
from collections.abc import Iterable, Iterator

from priory.io.files.text_file import MAX_ROW_BYTES, too_long

_STRETCH = 1_000  # bytes that are rewritten after a loose quote, before the kernel takes over again


class Quoting:
    """`quotes` is False for files in which a quote never encloses anything."""

    def __init__(self, separator: str, quotes: bool = True) -> None:
        self._separator = separator
        self.quotes = quotes
        mark = f"\\x{ord(separator):02x}"
        pad = {" ": "", "\t": " *+"}.get(separator, r"[ \t]*+")
        end = rf"(?={mark}|\r?\n|\r?\Z)"
        enclosed = [
            rf'{pad}(?P<strict>"(?:[^"]++|"")*+"){pad}{end}',
            rf'(?P<open>{pad}"(?:[^"]++|"")*+\Z)',
            rf'{pad}"(?P<escaped>(?:[^"\\\n]++|\\.)*+)"{pad}{end}',
        ]
        loose = rf'(?P<loose>[^{mark}\n"]*+"[^{mark}\n]*?){end}'
        either = "|".join([*enclosed, loose] if quotes else [loose])
        self._cell = re.compile(rf"(?<![^{mark}\n])(?:{either})".encode())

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
        if not self.quotes:
            return self._rewrite(block)[0], b""
        from priory.io.files.formats.csv_scan import padded, strict_records

        text, pieces, at, opened = padded(block), [], 0, b""
        while at < len(block):
            end, _ = strict_records(text, at, len(block), ord(self._separator))
            stop = block.find(b"\n", end + _STRETCH) + 1 or len(block)
            mended, opened = self._rewrite(block[end:stop])
            if opened and stop < len(block):
                stop, (mended, opened) = len(block), self._rewrite(block[end:])
            pieces += [block[at:end], mended]
            at = stop
        if opened:
            cut, _ = strict_records(padded(mended), 0, len(mended), ord(self._separator))
            pieces[-1], opened = mended[:cut], mended[cut:] + opened
        return b"".join(filter(None, pieces)), opened

    def opens_loosely(self, block: bytes) -> bool:
        """Whether some cell starts with a quote that does not enclose it."""
        cells = self._cell.finditer(block) if b'"' in block else ()
        return any(cell.lastgroup == "loose" and cell[0].startswith(b'"') for cell in cells)

    def _rewrite(self, block: bytes) -> tuple[bytes, bytes]:
        """The text made strict, up to a cell whose quote is still open, and that cell."""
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

        return self._cell.sub(strict, block), opened

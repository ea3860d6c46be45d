"""Bytes to text and back: compression, encodings and line ends."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from priory.errors import InputError
from priory.io.files import file_format
from priory.io.files.file_format import MAX_CELL_BYTES, Origin

HEAD_BYTES = 1 << 20
MAX_ROW_BYTES = 4 * MAX_CELL_BYTES
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference
# Scripts whose whole words lie outside ASCII, as those of Western languages do not.
_OTHER_SCRIPTS = ["cp1251", "gb18030", "cp932", "cp949", "big5"]
_OTHER_WORD = re.compile(rb"[\x80-\xff]{3,}")
_LIKE_ASCII = ("ascii", "utf-8", "utf-8-sig", "cp1252")  # whose lines can be cut as bytes
_GZIP = b"\x1f\x8b"


class TextFile:
    """A text file, read again and again as UTF-8 in blocks of whole lines."""

    def __init__(
        self, origin: Origin, encoding: str | None, notes: dict[str, str] | None = None
    ) -> None:
        self.origin, self._given, self._notes = origin, encoding, {} if notes is None else notes
        self.done = 0.0
        with _opened(self.origin) as (_, stream):
            start = stream.read(HEAD_BYTES)
        # Where the start is ASCII, the encoding can wait for the first byte that is not.
        self._first = encoding or "ascii" if start.isascii() else self.encoding
        with self._decoding():
            head = codecs.getincrementaldecoder(self._first)().decode(start)
        self.whole = len(start) < HEAD_BYTES  # whether `head` is all of the file
        first, found, _ = head.partition("\n")
        self.line_end = "\r\n" if found and first.endswith("\r") else "\n"
        if head.count("\r") > 2 * head.count("\n") and "\r\n" not in head:
            self.line_end, head = "\r", head.replace("\r", "\n")
        self.head = head
        if head.count("\0") > len(head) // 4:
            raise self._not_text()

    @cached_property
    def encoding(self) -> str:
        with _opened(self.origin) as (_, stream):
            pieces = iter(lambda: stream.read(HEAD_BYTES), b"")
            piece = next((piece for piece in pieces if self._given or not piece.isascii()), b"")
            is_start = stream.tell() == len(piece)
        encoding = self._given or (self._find_encoding(piece) if piece else "utf-8")
        if not self._given and encoding != "utf-8":
            self._notes["encoding"] = (
                f"Read the text as {encoding}; if its letters look wrong, pass --encoding."
            )
        marked = is_start and encoding == "utf-8" and piece.startswith(codecs.BOM_UTF8)
        return "utf-8-sig" if marked else encoding

    def blocks(self) -> Iterator[bytes]:
        size = max(1, self.origin.path.stat().st_size)
        with _opened(self.origin) as (raw, stream), self._decoding():
            by_bytes = self._first in _LIKE_ASCII and self.line_end != "\r"
            for block in self._lines(stream) if by_bytes else self._recoded(stream):
                if len(block) > MAX_ROW_BYTES:
                    raise too_long(self.origin.name)
                self.done = raw.tell() / size
                yield block

    def lines(self) -> Iterator[str]:
        for block in self.blocks():
            for line in block.removesuffix(b"\n").decode().split("\n"):
                yield line.removesuffix("\r")

    def _lines(self, stream: BinaryIO) -> Iterator[bytes]:
        stream.seek(len(codecs.BOM_UTF8) if self._first == "utf-8-sig" else 0)
        while block := _read_lines(stream):
            if not block.isascii():
                text = block.decode(self.encoding.removesuffix("-sig"))
                block = block if self.encoding.startswith("utf-8") else text.encode()
            yield block

    def _recoded(self, stream: BinaryIO) -> Iterator[bytes]:
        newline = None if self.line_end == "\r" else "\n"
        with io.TextIOWrapper(stream, self.encoding, newline=newline) as text:
            while block := text.read(file_format.BLOCK_BYTES):
                yield (block + text.readline(MAX_ROW_BYTES)).encode()

    def _find_encoding(self, start: bytes) -> str:
        from charset_normalizer import from_bytes

        if len(start) == HEAD_BYTES:  # two ASCII bytes in a row never straddle a character
            cuts = (at for at in range(HEAD_BYTES - 2, 0, -2) if start[at - 1] | start[at] < 128)
            start = start[: next(cuts, 0)]
        in_words = sum(map(len, _OTHER_WORD.findall(start)))
        has_other_words = 2 * in_words > len(start) - len(start.decode("ascii", "ignore"))
        # No threshold: odd text is still text. A declared charset may be a cell's, not the file's.
        matches = from_bytes(
            start,
            cp_isolation=_ENCODINGS + _OTHER_SCRIPTS * has_other_words,
            threshold=float("inf"),
            preemptive_behaviour=False,
            steps=5 if has_other_words else 1,
            chunk_size=512 if has_other_words else 32,
        )
        possible = [name for match in matches for name in match.could_be_from_charset]
        preferred = _ENCODINGS[:1] if has_other_words else _ENCODINGS
        for name in [*preferred, *possible]:
            if name in possible:
                return codecs.lookup(name).name
        raise self._not_text()

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.origin.name} is not text in a common encoding; "
            "if it is text, name its encoding with --encoding"
        )

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise InputError(
                f"{self.origin.name} is not {self.encoding} throughout; "
                "name its encoding with --encoding, such as cp1252"
            ) from None


@contextmanager
def _opened(origin: Origin) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    with origin.path.open("rb") as raw:
        packed = raw.peek(2).startswith(_GZIP)
        try:
            yield raw, cast(BinaryIO, gzip.GzipFile(fileobj=raw)) if packed else raw
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(f"{origin.name} is cut short or damaged (gzip)") from None


def first_bytes(origin: Origin, size: int) -> bytes:
    with _opened(origin) as (_, stream):
        return stream.read(size)


def _read_lines(stream: BinaryIO) -> bytes:
    if isinstance(stream, gzip.GzipFile):
        return stream.read(file_format.BLOCK_BYTES) + stream.readline(MAX_ROW_BYTES)
    start = stream.tell()  # finding the end first spares a copy
    stream.seek(start + file_format.BLOCK_BYTES)
    size = file_format.BLOCK_BYTES + len(stream.readline(MAX_ROW_BYTES))
    stream.seek(start)
    return stream.read(size)


def too_long(name: str) -> InputError:
    return InputError(
        f"{name}: a row runs past {MAX_ROW_BYTES // 10**6} MB, and the limit for a cell is "
        f"{MAX_CELL_BYTES // 10**6} MB; is a quote left open?"
    )


@contextmanager
def byte_output(path: Path, name: str) -> Iterator[BinaryIO]:
    """Open `path` for a file called `name`, which is compressed if it ends in .gz."""
    with ExitStack() as stack:
        stream = cast(BinaryIO, stack.enter_context(path.open("wb")))
        if name.lower().endswith(".gz"):
            packed = gzip.GzipFile("", "wb", compresslevel=4, fileobj=stream, mtime=0)
            stream = cast(BinaryIO, stack.enter_context(packed))
        yield stream


@contextmanager
def text_output(path: Path, name: str) -> Iterator[TextIO]:
    with byte_output(path, name) as stream, io.TextIOWrapper(stream, "utf-8", newline="") as text:
        yield text

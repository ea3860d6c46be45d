"""Strings as spans of one buffer of bytes, and an exact index of the distinct ones."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from priory.data.sparse import offsets_of
from priory.features.text.token_kernels import copy_spans, number_spans
from priory.kernels.arrays import Bytes, Codes, Ints

# Numbers follow first appearance, so the salt changes no result. It keeps a text that was written
# to collide from slowing the table down.
_SALT = secrets.randbits(63)
_FEW_STRINGS = 500  # Python gets through these before polars has planned its query


def _buffer(size: int) -> Bytes:
    """Room for `size` bytes, and for reading the last of them eight at a time."""
    return np.zeros(size // 8 + 2, np.uint64).view(np.uint8)


def end_to_end(strings: pl.Series | list[str]) -> tuple[bytes, Ints]:
    """The UTF-8 bytes of strings, none of them null, and the offset of each."""
    if isinstance(strings, list) or len(strings) <= _FEW_STRINGS:
        parts = list(map(str.encode, strings if isinstance(strings, list) else strings.to_list()))
        return b"".join(parts), offsets_of(np.fromiter(map(len, parts), np.int64, len(parts)))
    joined = strings.str.join("").cast(pl.Binary).item()
    return joined, offsets_of(strings.str.len_bytes().to_numpy())


@dataclass(frozen=True)
class Spans:
    text: Bytes
    starts: Ints
    stops: Ints

    @classmethod
    def over(cls, content: NDArray[Any], starts: Ints, stops: Ints) -> Self:
        """Spans of the bytes of any flat array."""
        text = _buffer(content.nbytes)
        text[: content.nbytes] = content.view(np.uint8)
        return cls(text, starts, stops)

    @classmethod
    def of(cls, strings: pl.Series) -> Self:
        """Strings, none of them null, end to end."""
        joined, offsets = end_to_end(strings)
        return cls.over(np.frombuffer(joined, np.uint8), offsets[:-1], offsets[1:])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        shifts = offsets_of(np.array([len(part.text) for part in parts]))[:-1]
        return cls(
            np.concatenate([part.text for part in parts]),
            np.concatenate([part.starts + by for part, by in zip(parts, shifts, strict=True)]),
            np.concatenate([part.stops + by for part, by in zip(parts, shifts, strict=True)]),
        )

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: slice | NDArray[Any]) -> "Spans":
        return Spans(self.text, self.starts[chosen], self.stops[chosen])

    def packed(self, filler: str = " ") -> "Spans":
        """The same strings in a buffer of their own, with `filler` before and after each."""
        offsets = offsets_of(self.stops - self.starts + 1) + 1
        text = _buffer(offsets[-1])
        text[: offsets[-1]] = ord(filler)
        copy_spans(self.text, self.starts, self.stops, offsets, text)
        return Spans(text, offsets[:-1], offsets[1:] - 1)

    def character_starts(self) -> Ints:
        """Where each character of packed strings starts, fillers too, and where the last ends."""
        end = self.stops[-1] + 1 if len(self) else 1
        return np.flatnonzero(self.text[: end + 1] & 0xC0 != 0x80)

    def strings(self) -> pl.Series:
        """Spans of whole characters, with no line break among them, as strings."""
        if not len(self):
            return pl.Series(dtype=pl.String)
        lines = self.packed("\n")
        joined = lines.text[1 : lines.stops[-1]].tobytes().decode()
        strings: pl.Series = pl.Series([joined]).str.split("\n").item()
        return strings


class Index:
    """Numbers the distinct strings among some spans, in order of first appearance."""

    def __init__(self, spans: Spans) -> None:
        self._text, self._salt = spans.text, _SALT  # a pickled index meets another process's salt
        self._slots = np.zeros(2 << (len(spans) * 3 // 4).bit_length(), np.int32)
        self._keys = np.empty((len(spans), 3), np.int64)
        self.numbers, self.size = self._number(spans, grow=True)

    @classmethod
    def of(cls, strings: pl.Series) -> Self:
        return cls(Spans.of(strings))

    def distinct(self) -> Spans:
        _, sizes, starts = self._keys[: self.size].T
        return Spans(self._text, starts.copy(), starts + sizes)

    def find(self, spans: Spans) -> Codes:
        """The number of each of these strings, or -1."""
        return self._number(spans, grow=False)[0]

    def _number(self, spans: Spans, grow: bool) -> tuple[Codes, int]:
        numbers = np.empty(len(spans), np.int32)
        text, key_text = spans.text.view(np.uint64), self._text.view(np.uint64)
        table = key_text, self._keys, self._slots, self._salt
        return numbers, number_spans(text, spans.starts, spans.stops, *table, grow, numbers)


def unite(parts: Sequence[Spans]) -> tuple[Spans, list[Codes]]:
    """The distinct strings of all parts, and where each part's strings stand among them."""
    index = Index(Spans.join(parts))
    cuts = np.cumsum([len(part) for part in parts])[:-1]
    return index.distinct().packed(), np.split(index.numbers, cuts)

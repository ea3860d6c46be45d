"""Documents as runs of numbered words. Every view of a text starts from this one pass."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl

from priory.data.spans import Index, Spans, unite
from priory.data.sparse import Sparse, offsets_of
from priory.kernels.arrays import Bytes, Codes, Ints
from priory.kernels.threads import run_all
from priory.kernels.tokens import LETTER, MARK, SINGLE, SPACE, split_words

BLOCK_BYTES = 1 << 19
BLOCK_TOKENS = 1 << 16

# Scripts written without spaces. Each character is a word there, and word pairs find the rest.
_UNSPACED = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x1950, 0x19DF),  # Tai Le, New Tai Lue
    (0x1A00, 0x1AAF),  # Buginese, Tai Tham
    (0x1B00, 0x1B7F),  # Balinese
    (0x3000, 0x312F),  # kana, Bopomofo
    (0x31A0, 0xA4CF),  # Han, Yi
    (0xA980, 0xA9FF),  # Javanese
    (0xF900, 0xFAFF),  # more Han
)
_JOINERS = [0xAD, 0x200C, 0x200D]  # invisible, yet inside a word
_N_POINTS = 0x20000  # past these there is little but Han


@cache
def _roles() -> Bytes:
    """What each code point does in a text."""
    by_category = {"L": LETTER, "N": LETTER, "M": MARK, "Z": SPACE, "Cc": SPACE, "Cf": SPACE}
    categories = list(map(unicodedata.category, map(chr, range(_N_POINTS))))
    role = {c: by_category.get(c, by_category.get(c[0], SINGLE)) for c in set(categories)}
    roles = np.frombuffer(bytearray(map(role.__getitem__, categories)), np.uint8)
    for first, last in _UNSPACED:
        script = roles[first : last + 1]
        script[script == LETTER] = SINGLE
    roles[_JOINERS] = MARK
    return roles


def fold(texts: pl.Series) -> pl.Series:
    """Normalize (NFKC) and fold case. A missing text becomes an empty one."""
    texts = texts.fill_null(strategy="zero")
    folded = texts.str.to_lowercase()
    # Normalizing costs more than all the rest of tokenizing, and leaves ASCII as it is.
    beyond_ascii = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    if len(beyond_ascii):
        lower = texts.gather(beyond_ascii).str.normalize("NFKC").str.to_lowercase()
        strings = lower.to_list()  # polars' own replace would hang after a fork
        for old, new in {"ß": "ss", "ς": "σ", "i\u0307": "i", "’": "'"}.items():  # noqa: RUF001
            strings = [string.replace(old, new) for string in strings]
        folded = folded.scatter(beyond_ascii, pl.Series(strings))
    return folded


def split(documents: Spans) -> tuple[Spans, Ints]:
    """The words of documents that lie end to end, and the offset of each document among them."""
    starts, stops = np.empty((2, len(documents.text)), np.int64)
    offsets = np.zeros(len(documents) + 1, np.int64)
    split_words(documents.text, documents.stops, _roles(), starts, stops, offsets)
    return Spans(documents.text, starts[: offsets[-1]], stops[: offsets[-1]]), offsets


@dataclass(frozen=True)
class Corpus:
    """Document i is `words[tokens[offsets[i] : offsets[i + 1]]]`.

    A word is a run of letters and digits, a run of one ASCII symbol such as `...`, or any other
    visible character by itself.

    >>> corpus = Corpus.of(pl.Series(["To be, or not to be", None, "你好"]))
    >>> corpus.words.strings().to_list()
    ['to', 'be', ',', 'or', 'not', '你', '好']
    >>> corpus.tokens.tolist(), corpus.offsets.tolist()
    ([0, 1, 2, 3, 4, 0, 1, 5, 6], [0, 7, 7, 9])
    """

    words: Spans
    tokens: Codes
    offsets: Ints

    @staticmethod
    def of(texts: pl.Series) -> "Corpus":
        offsets = offsets_of(texts.str.len_bytes().fill_null(strategy="zero").to_numpy())
        parts = run_all(lambda rows: _block(texts[rows]), _cut(offsets, BLOCK_BYTES))
        return parts[0] if len(parts) == 1 else _join(parts)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: slice | Ints) -> "Corpus":
        # Tokens are laid out as the indices of sparse rows are.
        part = Sparse(self.offsets, self.tokens, self.tokens, len(self.words))[rows]  # type: ignore[arg-type]
        return Corpus(self.words, part.indices, part.starts)

    def blocks(self) -> list["Corpus"]:
        """Runs of documents, at least one, that are small enough to work on in cache."""
        return [self[rows] for rows in _cut(self.offsets, BLOCK_TOKENS)]

    def rows(self) -> Ints:
        """The document of each token."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))


def _cut(offsets: Ints, size: int) -> list[slice]:
    cuts = np.flatnonzero(np.diff(offsets[:-1] // size)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(offsets) - 1])]


def _block(texts: pl.Series) -> Corpus:
    words, offsets = split(Spans.of(fold(texts)))
    index = Index(words)
    return Corpus(index.distinct().packed(), index.numbers, offsets)


def _join(parts: list[Corpus]) -> Corpus:
    words, numbers = unite([part.words for part in parts])
    offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
    tokens = np.empty(offsets[-1], np.int32)
    outs = np.split(tokens, np.cumsum([len(part.tokens) for part in parts])[:-1])
    run_all(lambda i: numbers[i].take(parts[i].tokens, out=outs[i], mode="clip"), range(len(parts)))
    return Corpus(words, tokens, offsets)

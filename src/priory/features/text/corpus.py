"""Documents as runs of numbered words. Every view of a text starts from this one pass."""

import unicodedata
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl

from priory.data.blocks import blocks_of
from priory.data.sparse import Sparse, offsets_of
from priory.features.text.spans import Index, Spans, end_to_end, unite
from priory.features.text.token_kernels import LETTER, MARK, SINGLE, SPACE, split_words
from priory.kernels.arrays import Bytes, Codes, Ints
from priory.parallel import run_all

CELLS_A_BYTE = 1.5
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


def fold(texts: pl.Series) -> list[str]:
    """Normalize (NFKC) and fold case. A dotted capital I and a curly apostrophe become plain."""
    folded = map(str.casefold, texts.str.normalize("NFKC").to_list())
    return [text.replace("i\u0307", "i").replace("\u2019", "'") for text in folded]


def _folded_bytes(texts: pl.Series) -> Spans:
    """The folded texts. A missing text becomes an empty one."""
    if texts.has_nulls():
        texts = texts.fill_null(strategy="zero")
    # Normalizing costs more than all the rest of tokenizing, and ASCII only needs lowering.
    joined, offsets = end_to_end(texts)
    joined, starts, stops = joined.lower(), offsets[:-1].copy(), offsets[1:]
    if not joined.isascii():
        places = np.flatnonzero(np.frombuffer(joined, np.uint8) >= 0xC0)
        rows = np.flatnonzero(np.diff(np.searchsorted(places, offsets)))
        folded, moved = end_to_end(fold(texts.gather(rows)))
        starts[rows], stops[rows] = len(joined) + moved[:-1], len(joined) + moved[1:]
        joined += folded
    return Spans.over(np.frombuffer(joined, np.uint8), starts, stops)


def split(documents: Spans) -> tuple[Spans, Ints]:
    """The words of documents that do not overlap, and the offset of each document among them."""
    text, offsets = documents.text, np.zeros(len(documents) + 1, np.int64)
    starts, stops = np.empty((2, len(text)), np.int64)
    split_words(text, documents.starts, documents.stops, _roles(), starts, stops, offsets)
    return Spans(text, starts[: offsets[-1]], stops[: offsets[-1]]), offsets


@dataclass(frozen=True)
class Corpus:
    """Document i is `words[tokens[offsets[i] : offsets[i + 1]]]`.

    A word is a run of letters and digits, a run of one ASCII symbol such as `...`, or any other
    visible character by itself. The words lie packed, with a space on either side of each.

    >>> corpus = Corpus.of(pl.Series(["To be, or not to be", None, "你好"]))
    >>> corpus.words.strings().to_list()
    ['to', 'be', ',', 'or', 'not', '你', '好']
    >>> corpus.tokens.tolist(), corpus.offsets.tolist()
    ([0, 1, 2, 3, 4, 0, 1, 5, 6], [0, 7, 7, 9])
    """

    words: Spans
    tokens: Codes
    offsets: Ints
    # Each word's number in some vocabularies. All parts of a corpus share these, like its words.
    numbers: dict[object, Codes] = field(default_factory=dict)

    @staticmethod
    def of(texts: pl.Series) -> "Corpus":
        n_rows = len(texts)
        cuts = blocks_of(n_rows, width_of(texts), least=1) if n_rows > 1 else [(0, n_rows)]
        parts = run_all(lambda cut: _block(texts.slice(cut[0], cut[1] - cut[0])), cuts)
        return parts[0] if len(parts) == 1 else _join(parts)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: slice | Ints) -> "Corpus":
        # Tokens are laid out as the indices of sparse rows are.
        part = Sparse(self.offsets, self.tokens, self.tokens, len(self.words))[rows]  # type: ignore[arg-type]
        return Corpus(self.words, part.indices, part.starts, self.numbers)

    def blocks(self) -> list["Corpus"]:
        """Runs of documents, at least one, that are small enough to work on in cache."""
        if len(self.tokens) <= BLOCK_TOKENS:
            return [self]
        cuts = np.flatnonzero(np.diff(self.offsets[:-1] // BLOCK_TOKENS)) + 1
        return [self[start:stop] for start, stop in pairwise([0, *cuts.tolist(), len(self)])]

    def rows(self) -> Ints:
        """The document of each token."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))


def width_of(texts: pl.Series) -> int:
    """The cells that a text counts as: so many that a block's arrays stay in cache."""
    return int(CELLS_A_BYTE * texts.estimated_size() / max(len(texts), 1)) + 1


def _block(texts: pl.Series) -> Corpus:
    words, offsets = split(_folded_bytes(texts))
    index = Index(words)
    return Corpus(index.distinct().packed(), index.numbers, offsets)


def _join(parts: list[Corpus]) -> Corpus:
    words, numbers = unite([part.words for part in parts])
    offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
    tokens = np.empty(offsets[-1], np.int32)
    outs = np.split(tokens, np.cumsum([len(part.tokens) for part in parts])[:-1])
    run_all(lambda i: numbers[i].take(parts[i].tokens, out=outs[i], mode="clip"), range(len(parts)))
    return Corpus(words, tokens, offsets)

"""From a document's words to its weighted terms, and from the terms' evidence back to words."""

import numpy as np

from priory.kernels.arrays import Codes, Flags, Floats, Ints
from priory.kernels.jit import kernel

_U = np.uint64


@kernel
def list_terms(
    tokens: Codes,
    offsets: Ints,
    words: Codes,
    pairs: Codes,
    piece_starts: Ints,
    pieces: Codes,
    most_words: int,
    most_pieces: int,
    any_text: int,
    terms: Codes,
    starts: Ints,
    owners: Codes,
) -> None:
    """List each document's words, then its pairs, its first pieces, and the term for any text.

    `words` and `pairs` have a term for each token, and `pieces` a run of them for each word.
    """
    used = 0
    for row in range(len(offsets) - 1):
        first, stop = offsets[row], offsets[row + 1]
        best = -1
        for token in range(first, stop):
            terms[_U(used)], terms[_U(used + stop - first)] = words[_U(token)], pairs[_U(token)]
            owners[_U(used)] = owners[_U(used + stop - first)] = token
            best = max(best, words[_U(token)])
            used += 1
        used += stop - first
        full = used + most_pieces
        for token in range(first, min(stop, first + most_words)):
            start, end = piece_starts[_U(tokens[token])], piece_starts[_U(tokens[token] + 1)]
            for piece in range(start, min(end, start + full - used)):
                terms[_U(used)], owners[_U(used)] = pieces[_U(piece)], token
                best = max(best, pieces[_U(piece)])
                used += 1
        terms[used], owners[used] = any_text if best >= 0 else -1, -1
        used += 1
        starts[row + 1] = used


@kernel
def weigh_terms(
    starts: Ints, terms: Codes, values: Floats, rarity: Floats, kind_ends: Ints, damping: Floats
) -> None:
    """Turn counts into tf-idf, at unit length for each kind of term. A row lists kinds in order."""
    for row in range(len(starts) - 1):
        at, stop = _U(starts[row]), _U(starts[row + 1])
        for end in kind_ends:
            first, square = at, 1e-300
            while at < stop and terms[at] < end:
                count = np.uint32(min(values[at], len(damping) - 1))
                values[at] = damping[count] * rarity[np.uint32(terms[at])]
                square += values[at] ** 2
                at += _U(1)
            scale = 1 / np.sqrt(square)
            for entry in range(first, at):
                values[entry] *= scale


@kernel
def share_out(
    terms: Codes,
    offsets: Ints,
    owners: Codes,
    token_offsets: Ints,
    straddles: Flags,
    starts: Ints,
    distinct: Codes,
    nats: Floats,
    by_term: Floats,
    by_token: Floats,
    whole: Floats,
) -> None:
    """Give each occurrence the `nats` of its term in its row, and add them up by token."""
    for row in range(len(offsets) - 1):
        for entry in range(starts[row], starts[row + 1]):
            by_term[distinct[entry]] = nats[entry]
        for at in range(offsets[row], offsets[row + 1]):
            term, token = terms[_U(at)], owners[_U(at)]
            if term >= 0 and token < 0:
                whole[row] += by_term[term]
            elif term >= 0:
                before = token - (straddles[_U(term)] and token > token_offsets[row])
                by_token[_U(token)] += by_term[_U(term)] / 2
                by_token[_U(before)] += by_term[_U(term)] / 2

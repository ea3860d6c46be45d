"""From a document's words to its weighted terms, and from the terms' evidence back to words."""

import numpy as np

from priory.kernels.arrays import Bytes, Codes, Flags, Floats, Ints
from priory.kernels.jit import kernel

_U = np.uint64


@kernel
def count_uses(tokens: Codes, offsets: Ints, most_words: int, uses: Ints) -> None:
    """Count each word's occurrences among the first words of the documents."""
    for row in range(len(offsets) - 1):
        for token in range(offsets[row], min(offsets[row + 1], offsets[row] + most_words)):
            uses[_U(tokens[token])] += 1


@kernel
def cut_pieces(
    text: Bytes,
    word_starts: Ints,
    word_stops: Ints,
    uses: Ints,
    shortest: int,
    longest: int,
    most_pieces: int,
    starts: Ints,
    stops: Ints,
    offsets: Ints,
) -> None:
    """List the first runs of characters in each used word, with the byte on either side of it."""
    found = 0
    for word in range(len(uses)):
        start, stop, full = word_starts[word] - 1, word_stops[word] + 1, found + most_pieces
        while start < stop and found < full and uses[word]:
            end, size = start, 0
            while end < stop and size < longest and text[_U(start)] & 0xC0 != 0x80:
                end += 1
                if text[_U(end)] & 0xC0 != 0x80:
                    size += 1
                    if size >= shortest and found < full:
                        starts[_U(found)], stops[_U(found)] = start, end
                        found += 1
            start += 1
        offsets[word + 1] = found


@kernel
def pair_up(words: Codes, offsets: Ints, before_first: int, pairs: Codes) -> None:
    """Fill (tokens, 2) with the word before each, and the word itself."""
    for row in range(len(offsets) - 1):
        before = before_first
        for token in range(_U(offsets[row]), _U(offsets[row + 1])):
            pairs[token, 0], pairs[token, 1] = before, words[token]
            before = words[token]


@kernel
def list_terms(
    tokens: Codes,
    offsets: Ints,
    words: Codes,
    pairs: Codes,
    piece_starts: Ints,
    pieces: Codes,
    kind_ends: Ints,
    most_words: int,
    most_pieces: int,
    terms: Codes,
    starts: Ints,
    owners: Codes,
) -> None:
    """List each document's words, then its pairs, its first pieces, and the term for any text.

    `words` and `pairs` have a number for each token, and `pieces` a run of them for each word.
    Each kind counts from 0, and -1 is unknown.
    """
    used = 0
    first_pair, first_piece, any_text = kind_ends[0], kind_ends[1], kind_ends[2]
    for row in range(len(offsets) - 1):
        first, stop = offsets[row], offsets[row + 1]
        best = -1
        for token in range(first, stop):
            terms[_U(used)], pair = words[_U(token)], pairs[_U(token)]
            terms[_U(used + stop - first)] = pair + first_pair if pair >= 0 else -1
            owners[_U(used)] = owners[_U(used + stop - first)] = token
            best = max(best, words[_U(token)])
            used += 1
        used += stop - first
        full = used + most_pieces
        for token in range(first, min(stop, first + most_words)):
            start, end = piece_starts[_U(tokens[token])], piece_starts[_U(tokens[token] + 1)]
            for at in range(start, min(end, start + full - used)):
                piece = pieces[_U(at)]
                terms[_U(used)], owners[_U(used)] = piece + first_piece if piece >= 0 else -1, token
                best = max(best, piece)
                used += 1
        terms[used], owners[used] = any_text if best >= 0 else -1, -1
        used += 1
        starts[row + 1] = used


@kernel
def keep_terms(starts: Ints, terms: Codes, values: Floats, numbers: Codes) -> None:
    """Renumber the terms in place, and drop those whose number is -1.

    A row's last term is the one for any text, which goes when no other is left.
    """
    used = first = 0
    for row in range(len(starts) - 1):
        stop = starts[row + 1]
        for entry in range(first, stop):
            number = numbers[_U(terms[entry])]
            terms[_U(used)], values[_U(used)] = number, values[entry]
            used += number >= 0
        used -= used == starts[row] + 1
        first, starts[row + 1] = stop, used


@kernel
def weigh_terms(
    starts: Ints, terms: Codes, values: Floats, idf: Floats, kind_ends: Ints, damping: Floats
) -> None:
    """Turn counts into tf-idf, at unit length for each kind of term. A row lists kinds in order."""
    for row in range(len(starts) - 1):
        at, stop = _U(starts[row]), _U(starts[row + 1])
        for end in kind_ends:
            first, square = at, 1e-300
            while at < stop and terms[at] < end:
                count = np.uint32(min(values[at], len(damping) - 1))
                values[at] = damping[count] * idf[np.uint32(terms[at])]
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

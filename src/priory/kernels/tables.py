"""Count tables and lookups. A cell is a row of a (cells, classes) table."""

import numpy as np

from priory.kernels.arrays import Bytes, Codes, Floats, Ints
from priory.kernels.jit import kernel

_MANY_CLASSES = 12  # from here on, a loop over classes is long enough to vectorize


@kernel
def locate(codes: Codes, members: Ints, strides: Ints, firsts: Codes, cells: Codes) -> None:
    """The cell of each row in each term: `firsts` plus its members' codes times their strides."""
    for i in range(codes.shape[0]):
        for t in range(cells.shape[1]):
            cells[i, t] = firsts[t] + codes[i, np.uint64(members[0, t])]
        for d in range(1, members.shape[0]):
            for t in range(cells.shape[1]):
                cells[i, t] += strides[d, t] * codes[i, np.uint64(members[d, t])]


@kernel
def shift(codes: Codes, firsts: Codes, cells: Codes) -> None:
    """`locate` for one term a column, without parents."""
    for i in range(codes.shape[0]):
        for t in range(codes.shape[1]):
            cells[i, t] = firsts[t] + codes[i, t]


@kernel
def pack(bits: Bytes, cells: Codes) -> None:
    """Eight columns of zeros and ones to a term: a byte's value, in that term's 256 cells."""
    n_whole = bits.shape[1] // 8
    for i in range(bits.shape[0]):
        for t in range(n_whole):
            word = np.uint64(0)
            for b in range(8):
                word |= np.uint64(bits[i, np.uint64(8 * t + b)]) << np.uint64(8 * b)
            # The product gathers the lowest bit of each byte into the top byte.
            cells[i, t] = 256 * t + np.int64(word * np.uint64(0x0102040810204080) >> np.uint64(56))
        if n_whole < cells.shape[1]:
            cells[i, n_whole] = 256 * n_whole
            for b in range(bits.shape[1] % 8):
                cells[i, n_whole] += bits[i, np.uint64(8 * n_whole + b)] << b


@kernel
def count(cells: Codes, index: Codes, weight: Floats, counts: Floats) -> None:
    """Add each labeled row's weight to its class in each of its cells."""
    for i in range(cells.shape[0]):
        if index[i] >= 0:
            k, w = np.uint32(index[i]), weight[i]
            for t in range(cells.shape[1]):
                counts[np.uint32(cells[i, t]), k] += w


@kernel
def scatter(cells: Codes, responsibilities: Floats, counts: Floats) -> None:
    """Add each row's responsibilities to each of its cells."""
    n_classes = responsibilities.shape[1]
    for i in range(cells.shape[0]):
        if n_classes >= _MANY_CLASSES:
            for t in range(cells.shape[1]):
                cell = np.uint32(cells[i, t])
                for k in range(n_classes):
                    counts[cell, k] += responsibilities[i, k]
        else:
            for k in range(n_classes):
                share = responsibilities[i, k]
                for t in range(cells.shape[1]):
                    counts[np.uint32(cells[i, t]), k] += share


@kernel
def gather(cells: Codes, table: Floats, scores: Floats) -> None:
    """Add the values in each row's cells to its scores."""
    n_classes = scores.shape[1]
    for i in range(cells.shape[0]):
        if n_classes >= _MANY_CLASSES:
            for t in range(cells.shape[1]):
                cell = np.uint32(cells[i, t])
                for k in range(n_classes):
                    scores[i, k] += table[cell, k]
            continue
        # Three classes at a time, with their sums in registers. The last may repeat.
        for first in range(0, n_classes, 3):
            a = np.uint64(first)
            b = np.uint64(min(first + 1, n_classes - 1))
            c = np.uint64(min(first + 2, n_classes - 1))
            sum_a, sum_b, sum_c = scores[i, a], scores[i, b], scores[i, c]
            for pair in range(cells.shape[1] // 2):  # pairs halve the wait for each addition
                one, two = np.uint32(cells[i, 2 * pair]), np.uint32(cells[i, 2 * pair + 1])
                sum_a += table[one, a] + table[two, a]
                sum_b += table[one, b] + table[two, b]
                sum_c += table[one, c] + table[two, c]
            if cells.shape[1] % 2:
                last = np.uint32(cells[i, cells.shape[1] - 1])
                sum_a, sum_b = sum_a + table[last, a], sum_b + table[last, b]
                sum_c += table[last, c]
            scores[i, c], scores[i, b], scores[i, a] = sum_c, sum_b, sum_a


@kernel
def contrast(cells: Codes, table: Floats, chosen: Codes, rival: Codes, nats: Floats) -> None:
    """For each row and term, the chosen class's value less the rival's."""
    for i in range(cells.shape[0]):
        a, b = np.uint32(chosen[i]), np.uint32(rival[i])
        for t in range(cells.shape[1]):
            cell = np.uint32(cells[i, t])
            nats[i, t] = (
                0.0 if table[cell, a] == table[cell, b] else table[cell, a] - table[cell, b]
            )

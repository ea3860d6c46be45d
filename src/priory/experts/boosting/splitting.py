"""Split finding and tree growth on binned features, from gradient histograms."""

import numpy as np

from priory.experts.boosting.kernels import BITS, BY_SET, CHILD, COLUMN, LOW, WIDTH
from priory.kernels.arrays import Bytes, Codes, Flags, Singles
from priory.kernels.jit import inline, kernel
from priory.kernels.simd import accessors

MOST_IN_SET = 64  # levels: one for each bit of a node
MOST_DEPTH = 7  # so that a byte can number the nodes
LANES = 4  # a row's Hessian (mass), then its gradient along three contrasts of the classes
_ZERO, _EMPTY, _LEAST_MASS = np.float32(0), np.float32(1e-6), np.float32(0.05)
_LEVEL_MASS, _LEVEL_RIDGE = np.float32(0.5), np.float32(3)
_FEWEST_FOR_SETS = 6  # codes; fewer are parted as well one at a time
_NOTHING, _U = (_ZERO, _ZERO, _ZERO, _ZERO), np.uint64

Sums = tuple[np.float32, np.float32, np.float32, np.float32]  # one for each lane
_load, _store = accessors(LANES, whole_rows=True)


@inline
def _with(sums: Sums, counts: Singles, cell: int) -> Sums:
    at = np.uint64(cell)
    mass, a, b, c = sums
    return mass + counts[at, 0], a + counts[at, 1], b + counts[at, 2], c + counts[at, 3]


@inline
def _better(inside: Sums, whole: Sums, ridge: np.float32, best: np.float32) -> np.float32:
    """The gain of splitting `inside` from the rest if that is above `best`, and otherwise 0."""
    mass, a, b, c = inside
    out_mass, out_a, out_b, out_c = whole[0] - mass, whole[1] - a, whole[2] - b, whole[3] - c
    left, right = mass + ridge, out_mass + ridge
    both = (a * a + b * b + c * c) * right + (out_a * out_a + out_b * out_b + out_c * out_c) * left
    wins = both > best * left * right and min(mass, out_mass) >= _LEAST_MASS
    return both / (left * right) if wins else _ZERO


@kernel
def _best_range(
    counts: Singles, ordered: bool, whole: Sums, ridge: np.float32, best: np.float32
) -> tuple[np.float32, int, int]:
    """The gain, lowest and highest code of one column's best range, if it is above `best`."""
    lowest, highest = 0, len(counts) - 1
    while lowest < highest and counts[np.uint64(lowest), 0] <= _EMPTY:
        lowest += 1
    while lowest < highest and counts[np.uint64(highest), 0] <= _EMPTY:
        highest -= 1
    best_low, best_high = 0, -1
    for start in range(2 if ordered and lowest == 0 else 1):
        inside = _NOTHING
        for code in range(max(start, lowest), 1 + highest):
            inside = _with(inside if ordered else _NOTHING, counts, code)
            gain = _better(inside, whole, ridge, best)
            if gain:
                best, best_low, best_high = gain, start, code
    if not ordered:
        best_low = best_high
    elif best_high > 0:
        # The cut goes halfway across the codes that no row has.
        following = best_high + 1
        while following < highest and counts[following, 0] <= _EMPTY:
            following += 1
        while best_high > best_low and counts[best_high, 0] <= _EMPTY:
            best_high -= 1
        best_high = (best_high + following - 1) // 2 if best_high else 0
    return best, best_low, best_high


@kernel
def _best_set(
    counts: Singles, whole: Sums, ridge: np.float32, best: np.float32, toll: float, ranked: Singles
) -> tuple[np.float32, np.uint64]:
    """The gain and the bits of one column's best set of levels, if it is above `best`.

    Levels are sorted along the contrast on which they differ most, as in Fisher's grouping (1958).
    Sorting finds some gain in any noise, so each level costs a `toll`. `ranked` is work space.
    """
    lane, widest = 1, _ZERO
    for contrast in range(1, LANES):
        spread, mean = _ZERO, whole[contrast] / (whole[0] + ridge)
        for code in range(len(counts)):
            excess = counts[code, contrast] - mean * counts[code, 0]
            spread += excess * excess / (counts[code, 0] + ridge)
        if spread > widest:
            lane, widest = contrast, spread
    n_levels, mean = 0, whole[lane] / (whole[0] + ridge)
    for code in range(len(counts)):
        if counts[code, 0] >= _LEVEL_MASS:
            key = (counts[code, lane] - mean * counts[code, 0]) / (counts[code, 0] + _LEVEL_RIDGE)
            at, n_levels = n_levels, n_levels + 1
            while at and ranked[at - 1, 0] > key:
                ranked[at, 0], ranked[at, 1] = ranked[at - 1, 0], ranked[at - 1, 1]
                at -= 1
            ranked[at, 0], ranked[at, 1] = key, code
    cost, inside, bits, best_bits = np.float32(toll * n_levels), _NOTHING, _U(0), _U(0)
    for at in range(n_levels - 1):
        code = int(ranked[at, 1])
        inside, bits = _with(inside, counts, code), bits | _U(1) << _U(code)
        gain = _better(inside, whole, ridge, best + cost)
        if gain:
            best, best_bits = gain - cost, bits
    return best, best_bits


@kernel
def _count(
    codes: Bytes,
    starts: Codes,
    rows: Codes,
    begin: np.int64,
    end: np.int64,
    lanes: Singles,
    counts: Singles,
    first: np.int64,
) -> None:
    """The histogram of `rows[begin:end]`, written to `counts` from cell `first` on."""
    for cell in range(np.uint64(first), np.uint64(first + starts[-1])):
        for lane in range(LANES):
            counts[cell, lane] = 0
    for i in range(np.uint64(begin), np.uint64(end)):
        row = np.uint64(rows[i])
        sums = _load(lanes, row, 0)
        for column in range(np.uint64(codes.shape[1])):
            at = np.uint64(first + starts[column] + codes[row, column])
            _store(counts, at, 0, _load(counts, at, 0) + sums)


@kernel
def grow(
    codes: Bytes,
    starts: Codes,
    ordered: Flags,
    rows: Codes,
    lanes: Singles,
    max_depth: int,
    ridge: float,
    least_gain: float,
    toll: float,
    ranked: Singles,
    counts: Singles,
    stack: Codes,
    nodes: Bytes,
) -> int:
    """Grow one tree depth first on `rows`, which are reordered. Returns the number of nodes.

    `starts` is each column's first cell, and `toll` is as in `_best_set`. `ranked` (MOST_IN_SET
    by 2), `counts` (max_depth + 1 histograms) and `stack` (max_depth + 1 by 4) are work space.
    """
    n_cells = starts[-1]
    n_nodes, top = 1, np.int64(0)
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, len(rows), 0
    _count(codes, starts, rows, top, np.int64(len(rows)), lanes, counts, top)
    while top >= 0:
        node, begin, end, depth = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
        first = top * n_cells
        column, low, high, bits = -1, 0, 0, _U(0)
        if depth < max_depth and end - begin > 1:
            whole, damping = _NOTHING, np.float32(ridge)
            for code in range(starts[1]):
                whole = _with(whole, counts, first + code)
            mass, a, b, c = whole
            best = np.float32((a * a + b * b + c * c) / (mass + ridge) + least_gain)
            for j in range(codes.shape[1]):
                own = counts[first + starts[j] : first + starts[j + 1]]
                best, lowest, highest = _best_range(own, ordered[j], whole, damping, best)
                if highest >= 0:
                    column, low, high, bits = j, lowest, highest, _U(0)
                if not ordered[j] and _FEWEST_FOR_SETS <= len(own) <= MOST_IN_SET:
                    best, found = _best_set(own, whole, damping, best, toll, ranked)
                    if found:
                        column, low, high, bits = j, BY_SET, BY_SET, found
        for byte in range(8):
            nodes[node, BITS + byte] = bits >> _U(8 * byte) & _U(255)
        nodes[node, COLUMN], nodes[node, LOW] = max(column, 0), low
        nodes[node, WIDTH], nodes[node, CHILD] = high - low, 0
        if column < 0:
            top -= 1
            continue
        nodes[node, CHILD] = n_nodes
        middle = np.int64(begin)
        for i in range(begin, end):
            row = rows[i]
            rows[i] = rows[middle]
            rows[middle] = row
            code = codes[np.uint32(row), _U(column)]
            middle += bool(bits >> _U(code) & _U(1)) if bits else _U(code - low) <= _U(high - low)
        # Histogram subtraction: the smaller side is counted, the larger is what remains.
        small = top + 1 if middle - begin <= end - middle else top
        large = 2 * top + 1 - small
        stack[small, 0], stack[small, 1], stack[small, 2] = n_nodes, begin, middle
        stack[large, 0], stack[large, 1], stack[large, 2] = n_nodes + 1, middle, end
        stack[small, 3] = stack[large, 3] = depth + 1
        n_nodes += 2
        top += 1
        if depth + 1 < max_depth:
            begin_at, end_at = np.int64(stack[top, 1]), np.int64(stack[top, 2])
            _count(codes, starts, rows, begin_at, end_at, lanes, counts, first + n_cells)
            for cell in range(np.uint64(first), np.uint64(first + n_cells)):
                for lane in range(LANES):
                    counts[cell, lane] -= counts[cell + np.uint64(n_cells), lane]
    return n_nodes

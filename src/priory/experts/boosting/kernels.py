"""Tree traversal, and the rounds of gradient boosting (Friedman, 2001) that fill the leaves.

A tree is a run of rows in `nodes`, each (column, low, width, child, eight bytes of bits), with
children after their parent. A row whose code lies in low..low + width goes to `child`, any other to
`child + 1`. One such range says "up to a cut", with or without the missing code 0, or "this level".
Where low is `BY_SET`, the codes whose bit is set go to `child` instead. Leaves have child 0.
"""

import numpy as np

from priory.kernels.arrays import Bytes, Codes, Floats, Ints, Singles
from priory.kernels.jit import inline, kernel

COLUMN, LOW, WIDTH, CHILD, BITS = range(5)
NODE_BYTES, BY_SET = 12, 255
_BLOCK = 4096
_FEW_ROWS = 24
_LEAST_SHARE = 1e-25


@inline
def _child(nodes: Bytes, node: int | np.uint64, code: int) -> np.uint8:
    beyond = np.uint8(code - nodes[node, LOW]) > nodes[node, WIDTH]
    if nodes[node, LOW] == BY_SET:
        beyond = nodes[node, BITS + (code >> 3 & 7)] >> (code & 7) & 1 == 0
    return np.uint8(nodes[node, CHILD] + beyond)


@kernel
def route(columns: Bytes, nodes: Bytes, leaves: Bytes) -> None:
    """The leaf of one tree that each row reaches. `columns` is (columns, rows).

    Every row visits every node, and moves if it is there. That is several times faster than
    following each row's path, because one instruction serves 32 rows.
    """
    for start in range(0, len(leaves), _BLOCK):
        begin, end = np.uint64(start), np.uint64(min(start + _BLOCK, len(leaves)))
        for row in range(begin, end):
            leaves[row] = 0
        for node in range(len(nodes)):
            column, low = nodes[node, COLUMN], nodes[node, LOW]
            width, child, here = nodes[node, WIDTH], nodes[node, CHILD], np.uint8(node)
            if child and low == BY_SET:
                bits = np.uint64(0)
                for byte in range(8):
                    bits |= np.uint64(nodes[node, BITS + byte]) << np.uint64(8 * byte)
                for row in range(begin, end):
                    beyond = ~bits >> np.uint64(columns[column, row] & 63) & np.uint64(1)
                    leaves[row] = child + np.uint8(beyond) if leaves[row] == here else leaves[row]
            elif child:
                for row in range(begin, end):
                    moved = np.uint8(child + (np.uint8(columns[column, row] - low) > width))
                    leaves[row] = moved if leaves[row] == here else leaves[row]


@kernel
def add_trees(
    columns: Bytes, nodes: Bytes, offsets: Ints, values: Singles, leaves: Bytes, scores: Floats
) -> None:
    """Add the values of each row's leaves to its scores. `leaves` is work space."""
    n_rows, n_classes = scores.shape
    for tree in range(len(offsets) - 1):
        root = offsets[tree]
        if n_rows > _FEW_ROWS:
            route(columns, nodes[root : offsets[tree + 1]], leaves)
        else:
            for row in range(n_rows):
                node = root
                while nodes[node, CHILD]:
                    node = root + _child(nodes, node, columns[nodes[node, COLUMN], row])
                leaves[row] = node - root
        if n_classes < 8:
            for k in range(np.uint64(n_classes)):
                for i in range(np.uint64(n_rows)):
                    scores[i, k] += values[np.uint64(root + leaves[i]), k]
        else:
            for i in range(np.uint64(n_rows)):
                leaf = np.uint64(root + leaves[i])
                for k in range(np.uint64(n_classes)):
                    scores[i, k] += values[leaf, k]


@kernel
def trace_trees(
    columns: Bytes,
    nodes: Bytes,
    offsets: Ints,
    values: Singles,
    chosen: Codes,
    rival: Codes,
    leaves: Bytes,
    credits: Floats,
    pairs: Ints,
    nats: Floats,
) -> None:
    """Saabas's path attribution: each step's change goes to its column. A root counts as 0.

    `credits`, (256, columns), remembers each leaf's for the two classes in `pairs`, so rows should
    come sorted by those. They and `leaves` are work space.
    """
    for tree in range(len(offsets) - 1):
        root = offsets[tree]
        route(columns, nodes[root : offsets[tree + 1]], leaves)
        for at in range(len(pairs)):
            pairs[at] = -1
        for row in range(len(leaves)):
            leaf, ours, theirs = leaves[row], np.uint32(chosen[row]), np.uint32(rival[row])
            pair = np.int64(ours) << 32 | np.int64(theirs)
            if pairs[leaf] != pair:
                pairs[leaf], node, before = pair, np.uint64(root), 0.0
                for j in range(nats.shape[1]):
                    credits[leaf, j] = 0
                while nodes[node, CHILD]:
                    column = nodes[node, COLUMN]
                    node = np.uint64(root + _child(nodes, node, columns[column, row]))
                    now = np.float64(values[node, ours]) - np.float64(values[node, theirs])
                    credits[leaf, column] += now - before
                    before = now
            for j in range(nats.shape[1]):
                nats[row, j] += credits[leaf, j]


@kernel
def advance(leaves: Bytes, factors: Singles, shares: Singles, totals: Singles) -> None:
    """Multiply each row's probabilities (classes, rows) by its leaf's factors, and normalize."""
    n_rows = np.uint64(len(leaves))
    for row in range(n_rows):
        totals[row] = 0
    for k in range(np.uint64(len(shares))):
        for row in range(n_rows):
            shares[k, row] *= factors[k, leaves[row]]
        for row in range(n_rows):
            totals[row] += shares[k, row]
    for row in range(n_rows):
        totals[row] = np.float32(1) / totals[row]
    for k in range(np.uint64(len(shares))):
        for row in range(n_rows):
            shares[k, row] = max(shares[k, row] * totals[row], np.float32(_LEAST_SHARE))


@kernel
def measure(flat: Singles, own: Ints, weight: Singles, size: Singles) -> float:
    """Each row's importance for sampling, and the sum. `flat[own]` is its class's probability."""
    total = 0.0
    for row in range(np.uint64(len(size))):
        share = flat[np.uint64(own[row])]
        size[row] = weight[row] * (np.float32(1) - share) * (np.float32(1) + share + share)
        total += size[row]
    return total


@kernel
def draw(size: Singles, step: float, start: float, rows: Codes) -> int:
    """Systematic sampling with inclusion probability size / step. Returns the number drawn."""
    n_drawn, reached = np.uint64(0), start
    for row in range(len(size)):
        reached += min(size[row] / step, 1.0)
        rows[n_drawn] = row
        n_drawn = min(np.uint64(reached), np.uint64(row + 1))
    return int(np.int64(n_drawn))


@kernel
def sketch(
    rows: Codes,
    shares: Singles,
    index: Codes,
    weight: Singles,
    size: Singles,
    step: float,
    contrasts: Singles,
    lanes: Singles,
) -> float:
    """For each drawn row, its Hessian and its gradient projected on three class contrasts.

    Both are weighted by inverse inclusion probability. Returns the gain that chance gives a split.
    """
    noise, mass = 0.0, 1e-30
    for i in range(len(rows)):
        row = np.uint32(rows[i])
        own = np.uint32(index[row])
        a, b, c = contrasts[own, 0], contrasts[own, 1], contrasts[own, 2]
        curvature = np.float32(1.00001)
        for k in range(np.uint64(len(shares))):
            share = shares[k, row]
            a -= share * contrasts[k, 0]
            b -= share * contrasts[k, 1]
            c -= share * contrasts[k, 2]
            curvature -= share * share
        scale = weight[row] * max(step / max(size[row], 1e-30), 1.0)
        lanes[row, 0], lanes[row, 1] = scale * curvature, scale * a
        lanes[row, 2], lanes[row, 3] = scale * b, scale * c
        noise += scale * scale * (a * a + b * b + c * c)
        mass += scale * curvature
    return noise / mass


@kernel
def newton_values(
    leaves: Bytes,
    shares: Singles,
    index: Codes,
    weight: Singles,
    nodes: Bytes,
    ridge: float,
    rate: float,
    sums: Floats,
    values: Singles,
) -> None:
    """Each node's damped Newton step for each class, from the residuals of every row.

    `values` is (classes, nodes); `sums` is work space of that shape by 2, and starts at zero.
    """
    for row in range(np.uint64(len(leaves))):
        sums[np.uint32(index[row]), leaves[row], 0] += weight[row]
    for k in range(np.uint64(len(shares))):
        for row in range(np.uint64(len(leaves))):
            leaf, share = leaves[row], shares[k, row]
            expected = weight[row] * share
            sums[k, leaf, 0] -= expected
            sums[k, leaf, 1] += expected - expected * share
        for node in range(len(nodes) - 1, -1, -1):
            child = nodes[node, CHILD]
            if child:
                sums[k, node, 0] = sums[k, child, 0] + sums[k, child + 1, 0]
                sums[k, node, 1] = sums[k, child, 1] + sums[k, child + 1, 1]
            values[k, node] = rate * min(max(sums[k, node, 0] / (sums[k, node, 1] + ridge), -4), 4)

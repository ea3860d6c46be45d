"""Labeled rows that are copies or near-copies of each other, and so must be held out together.

Repeats are natural in a table of a few coarse columns, and the rows to fill have them too. So where
there are unlabeled rows, they are the measure: a held-out row should lie about as far from the
labels as they do (nearest-neighbor distance matching; Milà et al., 2022).
"""

import numpy as np

from priory.features.sketch import Sketch
from priory.kernels.arrays import Codes, Flags, Floats, Ints, Singles
from priory.kernels.jit import kernel
from priory.kernels.neighbors import squared_distances

ENOUGH_UNLABELED = 30
_CHANCE = 0.5  # a repeated row is a copy where chance would give it fewer equals than this
_CONFLICTS = 0.02  # the share of repeats with another label, past which they are draws of their own
_PROBES = 128  # rows whose neighbors are looked at before all are
_CROWD = 48  # neighbors, among which the gap is looked for
_GAP = 4.0  # between the squared distances of two neighbors in a row
_EXCESS = 0.15  # the share of rows that must lie nearer to a label than they should
_BLOCK = 2_048  # points, whose distances to the probes stay in cache
_CELL_ROWS, _ROUNDS = 400, 2
_FEWEST_GROUPS, _GROUPS_A_CLASS = 15, 3  # with fewer, they are more likely the classes themselves


def exact_copies(sketch: Sketch, classes: Codes) -> tuple[Ints, Flags]:
    """For each labeled row, the first of its copies, and whether it adds nothing to that one.

    The sketch has the labeled rows, and then any unlabeled ones.
    """
    n_rows, each = len(classes), np.arange(len(classes))
    keys, others = np.split(sketch.keys, [n_rows])
    _, firsts, which, sizes = np.unique(keys, True, True, True)
    first = firsts[which]
    if len(sizes) == n_rows:
        return each, np.zeros(n_rows, bool)
    repeats, share, natural = sizes > 1, float(np.mean(sizes[which] > 1)), 0.0
    has_measure = len(others) >= ENOUGH_UNLABELED
    if has_measure:
        natural = float(np.isin(others, keys).mean())
    if not (has_measure and _exceeds(share, natural, n_rows, len(others), 0.0)):
        expected = _expected_equals(sketch.cells[:, :n_rows], firsts, np.flatnonzero(repeats))
        repeats[repeats] = (expected < _CHANCE) & (natural < share / 3)
    first = np.where(repeats[which], first, each)
    later, agrees = first != each, classes == classes[first]
    return first, later & agrees & (np.sum(later & ~agrees) <= _CONFLICTS * later.sum())


def _exceeds(share: float, other: float, n: int, n_other: int, by: float) -> bool:
    """Whether one share is above another by this much, and by three standard errors."""
    pooled = (share * n + other * n_other) / (n + n_other)
    return bool(share - other > max(by, 3 * np.sqrt(pooled * (1 - pooled) * (1 / n + 1 / n_other))))


def _expected_equals(cells: Floats, distinct: Ints, places: Ints) -> Floats:
    """For some of the distinct rows, how many others would equal it in independent columns."""
    expected = np.full(len(places), len(distinct) - 1.0)
    for column in cells:
        if (left := np.flatnonzero(expected >= _CHANCE)).size:
            ordered, values = np.sort(column[distinct]), column[distinct[places[left]]]
            equal = np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values)
            expected[left] *= equal / len(distinct)
    return expected


def near_copies(points: Singles, others: Singles, classes: Codes, first: Ints) -> Ints:
    """`first`, as from `exact_copies`, once near-copies are joined. `others` are unlabeled."""
    if len(points) < 2 * _FEWEST_GROUPS or not (reach := _reach(points, others, classes, first)):
        return first
    joined, rng = first.copy(), np.random.default_rng(0)
    n_cells = len(points) // _CELL_ROWS + 1
    # Only rows that share their nearest pivot are compared, which near-copies nearly always do.
    for _ in range(_ROUNDS if n_cells > 1 else 1):
        pivots = points[rng.choice(len(points), n_cells, replace=False)]
        cell = squared_distances(points, pivots).argmin(axis=1)
        order = np.argsort(cell, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(cell[order])) + 1):
            for rows in np.array_split(members, len(members) // (8 * _CELL_ROWS) + 1):
                _join(squared_distances(points[rows], points[rows]), reach, rows, joined)
    while not np.array_equal(joined[joined], joined):
        joined = joined[joined]
    # A chain of near rows through much of a class is that class's shape.
    pairs = np.unique(classes.astype(np.int64) * len(points) + joined) // len(points)
    is_shape = np.bincount(joined)[joined] > np.bincount(classes)[classes] / _GROUPS_A_CLASS
    is_shape |= np.bincount(pairs)[classes] < _GROUPS_A_CLASS
    is_shape = np.bincount(joined, is_shape)[joined] > np.bincount(joined)[joined] / 2
    joined = np.where(is_shape, first, joined)
    return joined if len(np.unique(joined[~is_shape])) >= _FEWEST_GROUPS else first


def _reach(points: Singles, others: Singles, classes: Codes, first: Ints) -> float:
    """The squared distance within which rows are near-copies; 0 if too few rows have any."""
    probes = np.arange(0, len(points), len(points) // _PROBES + 1)
    has_measure, crowd = len(others) >= ENOUGH_UNLABELED, min(_CROWD, len(points) // 4)
    ranked, nearest = _nearest(
        points[probes], first[probes], points, first, 1 if has_measure else crowd + 1
    )
    if has_measure:
        others = others[:: len(others) // (2 * _PROBES) + 1]
        theirs = np.sort(_nearest(others, np.full(len(others), -1), points, first, 1)[0][:, 0])
        reach = 0.98 * float(theirs[len(theirs) // 10])
        natural, near = float(np.mean(theirs < reach)), float(np.mean(ranked < reach))
        return reach * _exceeds(near, natural, len(probes), len(others), _EXCESS)
    return _gap(ranked.clip(1e-9, 1e9), nearest, classes[probes], classes)


def _nearest(rows: Singles, own: Ints, points: Singles, sets: Ints, n: int) -> tuple[Singles, Ints]:
    """Each row's `n` least squared distances to points of other sets than its own, and to which."""
    ranked, nearest = (
        np.full((len(rows), n), np.inf, np.float32),
        np.zeros((len(rows), n), np.int64),
    )
    twice = -2 * rows
    for start in range(0, len(points), _BLOCK):
        block = points[start : start + _BLOCK]
        _keep_least(twice @ block.T, np.vecdot(block, block), start, own, sets, ranked, nearest)
    return (ranked + np.vecdot(rows, rows)[:, None]).clip(0), nearest


@kernel
def _keep_least(
    products: Singles,
    squares: Singles,
    start: int,
    own: Ints,
    sets: Ints,
    ranked: Singles,
    nearest: Ints,
) -> None:
    for i in range(len(products)):
        bar = ranked[i, -1]
        for j in range(len(squares)):
            distance = products[i, j] + squares[j]
            if distance < bar and sets[start + j] != own[i]:
                at = ranked.shape[1] - 1
                while at and ranked[i, at - 1] > distance:
                    ranked[i, at], nearest[i, at] = ranked[i, at - 1], nearest[i, at - 1]
                    at -= 1
                ranked[i, at], nearest[i, at] = distance, start + j
                bar = ranked[i, -1]


def _gap(ranked: Singles, nearest: Ints, own: Codes, classes: Codes) -> float:
    """Near-copies lie before a gap in a row's distances, and share its label as the next do not."""
    each = np.arange(len(ranked))
    steps = ranked[:, 1:] / np.maximum(ranked[:, :-1], 1e-3 * ranked[:, -1:])
    last = steps.argmax(axis=1)
    rows = each[(steps[each, last] > _GAP) & (ranked[each, last] < ranked[:, -1] / _GAP)]
    inside, beyond = (np.sum(classes[nearest[rows, at]] != own[rows]) for at in (0, last[rows] + 1))
    if len(rows) < _EXCESS * len(each) or beyond < 3 * inside + 5:
        return 0.0
    return float(np.median(np.sqrt(ranked[rows, last[rows]] * ranked[rows, last[rows] + 1])))


@kernel
def _join(distances: Singles, reach: float, rows: Ints, parents: Ints) -> None:
    """Union-find over the pairs within reach. A set's root is its first row."""
    for i in range(len(rows)):
        for j in range(i):
            if distances[i, j] < reach:
                a, b = rows[i], rows[j]
                while parents[a] != a:
                    a = parents[a]
                while parents[b] != b:
                    b = parents[b]
                root = min(a, b)
                parents[a] = parents[b] = parents[rows[i]] = parents[rows[j]] = root

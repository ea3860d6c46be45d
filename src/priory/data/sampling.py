"""A random sample that is the same however the rows are cut into batches.

Each row gets a rank by hashing its number. The sample is the labeled rows of lowest rank, the
unlabeled rows of lowest rank, and the few of lowest rank in each class. The sample of some
batches' samples is therefore the sample of the whole.
"""

import numpy as np

from priory.data.labels import tallied
from priory.kernels.arrays import Codes, Flags, Ints
from priory.kernels.bookkeeping import rank_rows
from priory.parallel import run_all, spans

_MOST_ROWS = 100_000
_MOST_CELLS = 2**23
_MOST_TEXT_BYTES = 32 << 20  # labeled, and as much unlabeled; learning takes ten times that
_LEAST_OF_A_CLASS, MOST_OF_A_CLASS = 8, 64  # that a sample keeps, however rare the class


def sample_limit(width: int) -> int:
    return min(max(_MOST_CELLS // max(width, 1), 5_000), _MOST_ROWS)


def text_limit(text_bytes: int) -> int:
    """The limit for rows that hold this much running text each."""
    return max(_MOST_TEXT_BYTES // max(text_bytes, 1), 1_000)


def ranks_of(row_numbers: Ints) -> Ints:
    ranks = np.empty(len(row_numbers), np.int64)
    rank_rows(row_numbers, ranks)
    return ranks


def sampled_rows(origin: int | Ints, index: Codes, limit: int) -> Ints:
    """The sorted positions of the sample. `origin` is the first row's number, or every row's."""
    sizes, _ = tallied(index, np.empty(0), int(index.max(initial=-1)) + 1)
    # Ranks are uniform, so only rows far down them need comparing: ten deviations more than enough.
    group_sizes = np.where(np.arange(len(sizes)) == 0, sizes[0], sizes[1:].sum())
    share = np.maximum(
        (limit + 10 * limit**0.5 + 100) / (group_sizes + 1), 3 * MOST_OF_A_CLASS / (sizes + 1)
    )
    bounds = np.roll(np.minimum(share, 1) * 2.0**63, -1)

    def candidates(span: tuple[int, int]) -> tuple[Ints, Ints]:
        rows = np.arange(*span)
        ranks = ranks_of(rows + origin if isinstance(origin, int) else origin[rows])
        near = np.flatnonzero(ranks <= bounds.max())
        near = near[ranks[near] <= bounds[index[rows[near]]]]
        return rows[near], ranks[near]

    found = run_all(candidates, spans(len(index), 2**16) or [(0, 0)])
    rows, ranks = map(np.concatenate, zip(*found, strict=True))
    return np.asarray(rows[_lowest(ranks, index[rows], limit, len(sizes))])


def _lowest(ranks: Ints, index: Codes, limit: int, n_groups: int) -> Flags:
    chosen = np.zeros(len(index), bool)
    for group in (index >= 0, index < 0):
        if len(theirs := ranks[group]) > limit:
            theirs.partition(limit - 1)
            group &= ranks <= theirs[limit - 1]
        chosen |= group
    # It only falls as further classes turn up, so no batch drops a row that the whole would keep.
    least = np.clip(limit // max(4 * n_groups, 1_500), _LEAST_OF_A_CLASS, MOST_OF_A_CLASS)
    is_rare = np.bincount(index[chosen] + 1, minlength=n_groups) < least
    rows = np.flatnonzero(is_rare[index + 1] & (index >= 0))
    rows = rows[np.lexsort((ranks[rows], index[rows]))]
    place_in_class = np.arange(len(rows)) - np.searchsorted(index[rows], index[rows])
    chosen[rows[place_in_class < least]] = True
    return chosen

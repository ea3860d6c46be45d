"""A random sample that is the same however the rows are cut into batches.

Each row gets a rank by hashing its number. The sample is the labeled rows of lowest rank, the
unlabeled rows of lowest rank, and the few of lowest rank in each class. The sample of some
batches' samples is therefore the sample of the whole.
"""

import numpy as np

from priory.kernels.arrays import Codes, Ints

_MOST_ROWS = 100_000
_MOST_CELLS = 2**23
_ROWS_OF_EACH_CLASS = 8


def sample_limit(width: int) -> int:
    return min(max(_MOST_CELLS // max(width, 1), 5_000), _MOST_ROWS)


def ranks_of(row_numbers: Ints) -> Ints:
    """A fixed shuffle of the integers: two rounds of multiplying and folding, as in SplitMix64."""
    mixed = (row_numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(30)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return mixed.view(np.int64)


def sampled_rows(origin: int | Ints, index: Codes, limit: int) -> Ints:
    """The sorted positions of the sample. `origin` is the first row's number, or every row's."""
    ranks = ranks_of(np.arange(len(index)) + origin if isinstance(origin, int) else origin)
    labeled = index >= 0
    chosen = np.zeros(len(index), bool)
    for group in (labeled, ~labeled):
        if len(theirs := ranks[group]) > limit:
            theirs.partition(limit - 1)
            group &= ranks <= theirs[limit - 1]
        chosen |= group
    sizes = np.bincount(index[chosen] + 1, minlength=index.max() + 2)
    if (is_rare := sizes < _ROWS_OF_EACH_CLASS)[1:].any():
        rows = np.flatnonzero(is_rare[index + 1] & (index >= 0))
        rows = rows[np.lexsort((ranks[rows], index[rows]))]
        place_in_class = np.arange(len(rows)) - np.searchsorted(index[rows], index[rows])
        chosen[rows[place_in_class < _ROWS_OF_EACH_CLASS]] = True
    return np.flatnonzero(chosen)

"""Gathering the terms of a score by the user's columns and words."""

import numpy as np

from priory.kernels.arrays import Codes, Floats, Ints
from priory.kernels.jit import kernel


@kernel
def two_best(scores: Floats, chosen: Codes, rival: Codes) -> None:
    """Each row's best class and its runner-up. A tie goes to the first; a lone class is both."""
    for i in range(scores.shape[0]):
        best = second = 0
        for k in range(1, scores.shape[1]):
            if scores[i, k] > scores[i, best]:
                best, second = k, best
            elif second == best or scores[i, k] > scores[i, second]:
                second = k
        chosen[i], rival[i] = best, second


@kernel
def add_columns(nats: Floats, places: Ints, totals: Floats) -> None:
    """Add column j of `nats` to column `places[j]` of `totals`."""
    first, in_a_run = np.uint64(places[0] if len(places) else 0), True
    for j in range(1, len(places)):
        in_a_run &= places[j] == places[j - 1] + 1
    for i in range(nats.shape[0]):
        if in_a_run:
            for j in range(np.uint64(nats.shape[1])):
                totals[i, first + j] += nats[i, j]
        else:
            for j in range(nats.shape[1]):
                totals[i, np.uint64(places[j])] += nats[i, j]


@kernel
def merge_repeats(rows: Ints, keys: Ints, nats: Floats, latest: Ints, firsts: Ints) -> int:
    """Add the entries that share a row and a key into the first of them, and list those firsts.

    Rows are in order, and `latest` starts as -1 for every key.
    """
    n_firsts = 0
    for entry in range(len(rows)):
        first = latest[keys[entry]]
        if first >= 0 and rows[first] == rows[entry]:
            nats[first] += nats[entry]
        else:
            latest[keys[entry]] = firsts[n_firsts] = entry
            n_firsts += 1
    return n_firsts

"""Multinomials over sparse rows, sixteen classes at a time.

Row i is the entries from `starts[i]` to `stops[i]`, so any rows, or any run of features within
them, are chosen without a copy. A table has a set of lanes for each feature from `first` on.
"""

import numpy as np

from priory.kernels.arrays import Codes, Floats, Ints, Singles
from priory.kernels.jit import kernel
from priory.kernels.simd import above, filled, larger, largest, load, log, store

_U, _F = np.uint64, np.float32


@kernel
def add_rows(
    starts: Ints,
    stops: Ints,
    features: Codes,
    values: Floats,
    first: int,
    shares: Singles,
    lane: int,
    table: Singles,
    mass: Singles,
    sizes: Floats,
) -> None:
    """The M-step's expected counts, with their totals by class (`mass`) and row (`sizes`)."""
    sums = filled(0)
    for row in range(len(starts)):
        share, size = load(shares, row, lane), _F(0)
        if largest(share) > 0:
            for at in range(_U(starts[row]), _U(stops[row])):
                feature, value = features[at] - first, _F(values[at])
                store(table, feature, 0, load(table, feature, 0) + share * value)
                size += value
            sums = sums + share * size
        sizes[row] = size
    store(mass, 0, 0, sums)


@kernel
def score_without(
    starts: Ints,
    stops: Ints,
    features: Codes,
    values: Floats,
    first: int,
    shares: Singles,
    lane: int,
    table: Singles,
    mass: Singles,
    sizes: Floats,
    scale: Singles,
    gains: Singles,
    weight: float,
    scores: Singles,
) -> None:
    """Add leave-one-out log likelihoods: rows times log(1 + scale * table / mass).

    `gains` is filled with those logarithms, for the rows that have nothing to take out.
    """
    whole = load(mass, 0, 0)
    per_mass = above(whole, 0) / larger(whole, 1e-20)
    for feature in range(len(gains)):
        store(gains, feature, 0, log(1 + load(table, feature, 0) * (per_mass * scale[feature])))
    for row in range(len(starts)):
        share, score = load(shares, row, lane), filled(0)
        if largest(share) > 0:
            rest = whole - share * sizes[row]
            per_mass = above(rest, 1e-4 * whole) / larger(rest, 1e-20)
            for at in range(_U(starts[row]), _U(stops[row])):
                term, value = _U(features[at] - first), _F(values[at])
                others = larger(load(table, term, 0) - share * value, 0)
                score = score + value * log(1 + others * (per_mass * scale[term]))
        else:
            for at in range(_U(starts[row]), _U(stops[row])):
                score = score + load(gains, features[at] - first, 0) * values[at]
        store(scores, row, lane, load(scores, row, lane) + weight * score)

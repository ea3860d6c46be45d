"""Splitting evidence by column where it is not a sum over columns to begin with."""

import numpy as np

from priory.kernels.arrays import Floats


def log_slope(start: Floats, rise: Floats) -> Floats:
    """The slope of the logarithm between `start` and `start + rise`."""
    ratio = rise / start
    return np.divide(np.log1p(ratio), ratio, out=np.ones_like(ratio), where=ratio != 0) / start


def summing_to(nats: Floats, totals: Floats) -> Floats:
    """(rows, terms), with what each row lacks of its total shared out by the size of its terms."""
    sizes = np.abs(nats)
    sizes += 1e-12
    sizes *= ((totals - nats.sum(axis=1)) / sizes.sum(axis=1))[:, None]
    return np.add(sizes, nats, out=sizes)

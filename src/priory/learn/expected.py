"""Statistics that come from given probabilities instead of from rows."""

import numpy as np

from priory.data.values import Presence
from priory.factors.bernoulli import Bernoulli
from priory.factors.counts import Counts
from priory.factors.summary import AnyFactor, Summary
from priory.kernels.arrays import Floats


def expected_summary(factor: AnyFactor, counts: Floats, weights: Floats) -> Summary:
    """Of classes with these weights, and these (keys, classes) average counts."""
    return Summary((factor,), (Counts(counts),), weights, np.ceil(weights).astype(np.int64))


def coin_summary(weights: Floats, ones: Floats) -> Summary:
    """Of classes whose columns are 1 with these (columns, classes) chances."""
    return expected_summary(Bernoulli(Presence(np.arange(len(ones))), 0.0), ones * weights, weights)

"""Statistics that come from given probabilities instead of from rows."""

import numpy as np

from priory.features.numeric.values import Presence
from priory.kernels.arrays import Floats
from priory.likelihoods.bernoulli import Bernoulli
from priory.likelihoods.counts import Counts
from priory.likelihoods.summary import AnyFactor, Summary


def expected_summary(factor: AnyFactor, counts: Floats, weights: Floats) -> Summary:
    """Of classes with these weights, and these (keys, classes) average counts."""
    return Summary((factor,), (Counts(counts),), weights, np.ceil(weights).astype(np.int64))


def coin_summary(weights: Floats, ones: Floats) -> Summary:
    """Of classes whose columns are 1 with these (columns, classes) chances."""
    return expected_summary(Bernoulli(Presence(np.arange(len(ones))), 0.0), ones * weights, weights)

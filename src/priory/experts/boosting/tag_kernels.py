"""The rounds of boosting under the sigmoid link. `shares` and `signs` are (tags, rows).

A sign is 1 where a row has the tag, -1 where it lacks it, and 0 where it was not judged.
"""

import numpy as np

from priory.experts.boosting.kernels import CHILD
from priory.kernels.arrays import Bytes, Floats, Singles
from priory.kernels.jit import kernel

_ZERO, _ONE, _LEAST = np.float32(0), np.float32(1), np.float32(1e-6)


@kernel
def residuals(shares: Singles, signs: Singles, slopes: Singles, mass: Singles) -> None:
    """Fill in each cell's gradient, and each row's Hessian summed over the tags."""
    for row in range(np.uint64(len(mass))):
        mass[row] = _LEAST
    for k in range(np.uint64(len(shares))):
        for row in range(np.uint64(len(mass))):
            share, sign = shares[k, row], signs[k, row]
            slopes[k, row] = max(sign, _ZERO) - abs(sign) * share
            mass[row] += abs(sign) * share * (_ONE - share)


@kernel
def newton_values(
    leaves: Bytes,
    shares: Singles,
    signs: Singles,
    weight: Singles,
    nodes: Bytes,
    ridge: float,
    rate: float,
    sums: Floats,
    values: Singles,
) -> None:
    """As for classes, each node's damped Newton step for each tag."""
    for k in range(np.uint64(len(shares))):
        for row in range(np.uint64(len(leaves))):
            leaf, share, sign = leaves[row], shares[k, row], signs[k, row]
            expected = weight[row] * abs(sign) * share
            sums[k, leaf, 0] += weight[row] * max(sign, _ZERO) - expected
            sums[k, leaf, 1] += expected - expected * share
        for node in range(len(nodes) - 1, -1, -1):
            child = nodes[node, CHILD]
            if child:
                sums[k, node, 0] = sums[k, child, 0] + sums[k, child + 1, 0]
                sums[k, node, 1] = sums[k, child, 1] + sums[k, child + 1, 1]
            values[k, node] = rate * min(max(sums[k, node, 0] / (sums[k, node, 1] + ridge), -4), 4)


@kernel
def advance(leaves: Bytes, factors: Singles, shares: Singles) -> None:
    """Multiply each cell's odds by its leaf's factor."""
    for k in range(np.uint64(len(shares))):
        for row in range(np.uint64(len(leaves))):
            share = shares[k, row]
            raised = share * factors[k, leaves[row]]
            shares[k, row] = min(max(raised / (raised + _ONE - share), _LEAST), _ONE - _LEAST)

"""One step of gradient descent on a flat array of weights, in a single pass.

`decay` times a weight is added to its gradient: the derivative of an L2 penalty.
"""

import numpy as np

from priory.kernels.arrays import Singles
from priory.kernels.jit import inline, kernel

_MOMENTUM = np.float32(0.9)
_MEMORY = np.float32(0.999)
_EPSILON = np.float32(1e-8)
_ONE, _ZERO, _TINY = np.float32(1), np.float32(0), np.float32(1e-15)


@inline
def _flushed(value: np.float32) -> np.float32:
    # A unit that gets no gradient decays into subnormal numbers, which slow some processors 100x.
    return _ZERO if abs(value) < _TINY else value


@kernel
def adam(
    weights: Singles, gradient: Singles, moments: Singles, rate: float, decay: float, step: int
) -> None:
    """Kingma and Ba's rule. `moments` is (2, weights): the running mean and mean square."""
    size = np.float32(rate * np.sqrt(1 - float(_MEMORY) ** step) / (1 - float(_MOMENTUM) ** step))
    pull = np.float32(decay)
    for i in range(len(weights)):
        slope = gradient[i] + pull * weights[i]
        mean = _flushed(_MOMENTUM * moments[0, i] + (_ONE - _MOMENTUM) * slope)
        square = max(_MEMORY * moments[1, i] + (_ONE - _MEMORY) * slope * slope, _TINY * _TINY)
        moments[0, i], moments[1, i] = mean, square
        weights[i] = _flushed(weights[i] - size * mean / (np.sqrt(square) + _EPSILON))


@kernel
def sgd(
    weights: Singles,
    gradient: Singles,
    velocity: Singles,
    rate: float,
    decay: float,
    momentum: float,
) -> None:
    """Nesterov's momentum; at 0, the plain step against the gradient."""
    size, pull, kept = np.float32(rate), np.float32(decay), np.float32(momentum)
    for i in range(len(weights)):
        slope = gradient[i] + pull * weights[i]
        velocity[i] = _flushed(kept * velocity[i] + slope)
        weights[i] = _flushed(weights[i] - size * (slope + kept * velocity[i]))

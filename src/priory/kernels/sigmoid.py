"""From log odds to probabilities."""

from typing import Any

import numpy as np

_MOST_NATS = 30.0


def sigmoid(scores: Any) -> Any:
    """Never quite 0, and in double precision never quite 1."""
    out = np.clip(scores, -_MOST_NATS, _MOST_NATS)
    np.exp(np.negative(out, out=out), out=out)
    out += 1
    return np.reciprocal(out, out=out)

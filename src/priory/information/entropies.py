"""Entropy and its relatives, from distributions."""

import math
from fractions import Fraction

from priory.errors import InputError
from priory.probability import Distribution, Number, as_distribution


def entropy(p: Distribution) -> float:
    """The average surprise of an outcome, in bits.

    Parameters
    ----------
    p : sequence or mapping of numbers
        The probabilities of the outcomes.

    Returns
    -------
    float

    Examples
    --------
    >>> entropy([1 / 2, 1 / 4, 1 / 8, 1 / 8])
    1.75
    """
    return math.fsum(mass * _surprise(mass) for mass in as_distribution(p).values() if mass)


def cross_entropy(p: Distribution, q: Distribution) -> float:
    """The bits an outcome of `p` costs on average in a code made for `q`.

    Parameters
    ----------
    p, q : sequence or mapping of numbers
        The true and the assumed probabilities of the outcomes.

    Returns
    -------
    float
        Infinite if `q` rules out an outcome that `p` allows.

    Examples
    --------
    >>> cross_entropy([1 / 2, 1 / 2, 0], [1 / 4, 1 / 4, 1 / 2])
    2.0
    """
    return math.fsum(true * _surprise(assumed) for true, assumed in _side_by_side(p, q))


def kl_divergence(p: Distribution, q: Distribution) -> float:
    """The bits wasted on average by coding `p` as if it were `q`.

    Parameters
    ----------
    p, q : sequence or mapping of numbers
        The true and the assumed probabilities of the outcomes.

    Returns
    -------
    float

    Examples
    --------
    >>> kl_divergence([1 / 2, 1 / 4, 1 / 8, 1 / 8], [1 / 4] * 4)
    0.25
    """
    wasted = (true * (_surprise(other) - _surprise(true)) for true, other in _side_by_side(p, q))
    return max(0.0, math.fsum(wasted))


def _surprise(mass: Number) -> float:
    if mass == 0:
        return math.inf
    if isinstance(mass, Fraction):  # it may be too small for a float
        return math.log2(mass.denominator) - math.log2(mass.numerator)
    return -math.log2(mass)


def _side_by_side(p: Distribution, q: Distribution) -> list[tuple[Number, Number]]:
    """Both probabilities of each outcome that `p` allows. A mapping may leave out its zeros."""
    true, assumed = as_distribution(p), as_distribution(q)
    if not (hasattr(p, "items") and hasattr(q, "items")) and true.keys() != assumed.keys():
        raise InputError("the two distributions must be over the same outcomes")
    return [(mass, assumed.get(outcome, 0.0)) for outcome, mass in true.items() if mass]

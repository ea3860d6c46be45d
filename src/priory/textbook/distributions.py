"""Known distributions to draw boolean rows from."""

from fractions import Fraction
from numbers import Integral
from typing import Any

import numpy as np

from priory.errors import InputError
from priory.kernels.arrays import Ints
from priory.model.tables import Tables
from priory.probability import Number, as_number


def naive_source(n: int = 5, p: Number = 0.5, p0: Any = 0.33, p1: Any = 0.67) -> Tables:
    """Boolean columns that are independent given the class.

    Parameters
    ----------
    n : int, default=5
        The number of columns.
    p : Fraction or float, default=0.5
        P(y = 1).
    p0, p1 : number or sequence of n numbers, default=0.33 and 0.67
        A column's chance of a 1 in class 0 and in class 1.

    Returns
    -------
    Tables

    Examples
    --------
    >>> naive_source(3).n_parameters
    7
    """
    check_count(n, "n", 1)
    chances = [[given] * n if np.ndim(given) == 0 else given for given in (p0, p1)]
    if any(np.shape(ones) != (n,) for ones in chances):
        raise InputError(f"p0 and p1 must each be one number or n = {n} of them")
    return Tables.boolean(p, *chances)


def xor_chain(n: int = 5, p: Number = Fraction(2, 3)) -> Tables:
    """A fair first bit, then x[j] = x[j - 1] xor y. No column alone tells anything about y.

    Parameters
    ----------
    n : int, default=5
        The number of columns.
    p : Fraction or float, default=2/3
        P(y = 1).

    Returns
    -------
    Tables

    Examples
    --------
    >>> xor_chain().bayes_error()
    Fraction(0, 1)
    """
    check_count(n, "n", 1)
    fair = Fraction(1, 2)
    return Tables.boolean(p, [fair, *[(0, 1)] * (n - 1)], [fair, *[(1, 0)] * (n - 1)])


def generate(
    n: int = 5,
    t: int = 100,
    p: Number = 0.5,
    p0: Any = 0.33,
    p1: Any = 0.67,
    pm: Number = 0.8,
    random_state: Any = None,
) -> tuple[Ints, Ints, Ints]:
    """Random rows of `naive_source`, with some of their labels hidden.

    Parameters
    ----------
    n, p, p0, p1
        As in `naive_source`.
    t : int, default=100
        The number of rows.
    pm : Fraction or float, default=0.8
        The chance that a label is hidden.
    random_state : int or numpy.random.Generator, optional

    Returns
    -------
    X : ndarray of shape (t, n)
    y, z : ndarray of shape (t,)
        The classes, and the same with -1 for each hidden one.

    Examples
    --------
    >>> [part.shape for part in generate(n=3, t=10)]
    [(10, 3), (10,), (10,)]
    """
    check_count(t, "t", 0)
    rng = np.random.default_rng(random_state)
    X, y = naive_source(n, p, p0, p1).sample(t, rng)
    return X, y, hide(y, pm, rng)


def hide(y: Ints, pm: Number, random_state: Any = None) -> Ints:
    """The labels, each replaced by -1 with probability `pm`.

    Parameters
    ----------
    y : ndarray of shape (n_rows,)
    pm : Fraction or float
    random_state : int or numpy.random.Generator, optional

    Returns
    -------
    ndarray of shape (n_rows,)

    Examples
    --------
    >>> hide(np.array([0, 1]), pm=1).tolist()
    [-1, -1]
    """
    share = float(as_number(pm, "the share of hidden labels"))
    return np.where(np.random.default_rng(random_state).random(len(y)) < share, -1, y)


def check_count(count: int, name: str, least: int) -> None:
    if not isinstance(count, Integral) or count < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {count!r}")

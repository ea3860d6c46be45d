"""A naive or chain model written out as its tables, and what follows from them exactly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priory.errors import InputError
from priory.kernels.arrays import Floats, Ints
from priory.likelihoods.lookup import draw_codes
from priory.probability import Number, as_probabilities, check_total

_MOST_ROWS = 2**20  # that exact errors will list


class Tables:
    """P(y) and a table for each column, over classes and levels 0, 1, ...

    Fractions in give exact fractions out.

    Parameters
    ----------
    prior : array-like of shape (n_classes,)
        The probability of each class.
    columns : sequence of array-like
        A table for each column: `[class][level]`, or `[class][level of the column before][level]`
        to make a link in a chain.

    Attributes
    ----------
    prior : ndarray of shape (n_classes,)
    columns : tuple of ndarray

    Examples
    --------
    >>> coin = Tables([0.5, 0.5], [[[0.9, 0.1], [0.2, 0.8]]])
    >>> coin.n_parameters, round(coin.bayes_error(), 2)
    (3, 0.15)
    """

    def __init__(self, prior: Sequence[Any] | np.ndarray, columns: Sequence[Any]) -> None:
        self.prior = _checked(prior, "the prior")
        self.columns = tuple(_checked(table, f"table {j}") for j, table in enumerate(columns))
        if self.prior.ndim != 1 or not self.columns:
            raise InputError("a model needs one probability a class, and at least one table")
        allowed: list[tuple[int, ...]] = [self.prior.shape]
        for j, table in enumerate(self.columns):
            if table.shape[:-1] not in allowed:
                shapes = " or ".join(str((*shape, table.shape[-1])) for shape in allowed)
                raise InputError(f"table {j} must have the shape {shapes}, not {table.shape}")
            allowed = [self.prior.shape, (len(self.prior), table.shape[-1])]

    @classmethod
    def boolean(cls, p: Number, p0: Sequence[Any], p1: Sequence[Any]) -> "Tables":
        """From P(y = 1) and each column's chance of a 1 in class 0 and in class 1.

        Parameters
        ----------
        p : float or Fraction
            The probability of class 1.
        p0, p1 : sequence
            One chance for each column. For a link in a chain, give a pair: the chances after a 0
            and after a 1.

        Returns
        -------
        Tables
        """
        if len(p0) != len(p1) or any(
            np.shape(a) != np.shape(b) for a, b in zip(p0, p1, strict=True)
        ):
            raise InputError("p0 and p1 must have the same shape")

        def coins(ones: Any, name: str) -> np.ndarray:
            ones = as_probabilities(ones, name)
            return np.stack([1 - ones, ones], axis=-1)

        return cls(coins(p, "p"), [coins(pair, "p0 or p1") for pair in zip(p0, p1, strict=True)])

    def __repr__(self) -> str:
        return f"Tables({self.prior.tolist()}, {[table.tolist() for table in self.columns]})"

    @property
    def n_parameters(self) -> int:
        """The free ones: each distribution has one less than it has outcomes."""
        return sum(t.size - t.size // t.shape[-1] for t in (self.prior, *self.columns))

    def project(self) -> "Tables":
        """The naive model nearest in Kullback-Leibler divergence: each column's own P(x | y).

        Returns
        -------
        Tables
        """
        marginals: list[np.ndarray] = []
        for table in self.columns:
            linked = table.ndim == 3
            marginal = (marginals[-1][:, :, None] * table).sum(axis=1) if linked else table
            marginals.append(marginal / marginal.sum(axis=1, keepdims=True))
        return Tables(self.prior, marginals)

    def sample(self, n_rows: int, random_state: Any = None) -> tuple[Ints, Ints]:
        """Random rows and their classes.

        Parameters
        ----------
        n_rows : int
        random_state : int or numpy.random.Generator, optional

        Returns
        -------
        X : ndarray of shape (n_rows, n_columns)
        y : ndarray of shape (n_rows,)
        """
        rng = np.random.default_rng(random_state)
        y = draw_codes(self.prior.astype(float)[:, None], np.zeros(n_rows, np.int32), rng)
        X = np.empty((n_rows, len(self.columns)), np.int64)
        for j, table in enumerate(self.columns):
            before = X[:, j - 1].astype(np.int32) if table.ndim == 3 else None
            X[:, j] = draw_codes(np.moveaxis(table.astype(float), 0, -1), y, rng, before)
        return X, y.astype(np.int64)

    def joint(self) -> tuple[Ints, np.ndarray]:
        """Every possible row, with its probabilities.

        Returns
        -------
        rows : ndarray of shape (n_rows, n_columns)
        masses : ndarray of shape (n_rows, n_classes)
            P(row, class).

        Raises
        ------
        InputError
            If there are more than 2**20 rows.
        """
        rows = np.zeros((1, 0), np.min_scalar_type(max(t.shape[-1] for t in self.columns)))
        masses = self.prior[None, :]
        for table in self.columns:
            by_class = np.moveaxis(table, 0, -1)
            if len(rows) * table.shape[-1] > _MOST_ROWS:
                raise InputError(
                    f"the model has too many rows to list; the limit is {_MOST_ROWS:,}"
                )
            masses = masses[:, None, :] * (by_class[rows[:, -1]] if table.ndim == 3 else by_class)
            row, level = np.nonzero((masses != 0).any(axis=2))
            rows, masses = (
                np.column_stack([rows[row], level.astype(rows.dtype)]),
                masses[row, level],
            )
        return rows.astype(np.int64), masses

    def error(self, rule: Callable[[Ints], ArrayLike] | Any) -> Number:
        """The chance that a rule is wrong on a row from this model.

        Parameters
        ----------
        rule : estimator or callable
            A fitted classifier, or a function from an array of rows to their classes.

        Returns
        -------
        float or Fraction
        """
        rows, masses = self.joint()
        said = np.asarray(getattr(rule, "predict", rule)(rows))
        right = said.reshape(-1, 1) == np.arange(len(self.prior))
        if said.shape != (len(rows),) or not right.any(axis=1).all():
            raise InputError(f"a rule must give each row a class from 0 to {len(self.prior) - 1}")
        return _total(masses * ~right)

    def bayes_error(self) -> Number:
        """The least error that any rule can have.

        Returns
        -------
        float or Fraction
        """
        masses = self.joint()[1]
        return _total(masses.sum(axis=1) - masses.max(axis=1))

    def decision_rule(self) -> "DecisionRule":
        """The log-odds of class 1, for two classes and boolean columns.

        The logarithm of a zero is stood in for by a number low enough to outweigh all other terms,
        so the rule stays finite and still decides every possible row rightly.

        Returns
        -------
        DecisionRule
        """
        if {table.shape[-1] for table in (self.prior, *self.columns)} != {2}:
            raise InputError("a decision rule needs two classes and two levels in every column")
        tables = [table.astype(float) for table in (self.prior, *self.columns)]
        never = sum(np.log(table[table > 0].min()) for table in tables) - 1
        logs = [np.log(t, out=np.full(t.shape, never), where=t > 0) for t in tables]
        constant, *odds = (log[1] - log[0] for log in logs)
        linear, products = np.zeros(len(odds)), np.zeros(len(odds) - 1)
        for j, odd in enumerate(odds):
            (a, b), (c, d) = np.broadcast_to(odd, (2, 2))  # by the column before, then this one
            constant += a
            linear[j] += b - a
            if j:
                linear[j - 1] += c - a
                products[j - 1] = (d - c) - (b - a)
        return DecisionRule(linear, products, -float(constant))


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """Says 1 where sum(linear[j] x[j]) + sum(products[j] x[j] x[j + 1]) - bias >= 0, in nats.

    Attributes
    ----------
    linear : ndarray of shape (n_columns,)
    products : ndarray of shape (n_columns - 1,)
        All zero for a naive model.
    bias : float
    """

    linear: Floats
    products: Floats
    bias: float

    def log_odds(self, X: ArrayLike) -> Floats:
        """The log-odds of class 1, in nats.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
            Zeros and ones.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        rows = as_bits(X, len(self.linear)).astype(np.float64)
        return rows @ self.linear + (rows[:, :-1] * rows[:, 1:]) @ self.products - self.bias

    def predict(self, X: ArrayLike) -> Ints:
        """The class of each row. A tie goes to class 1.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
            Zeros and ones.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return (self.log_odds(X) >= -TIE).astype(np.int64)


TIE = 1e-10  # nats; rounding leaves less than this between two equal scores


def as_bits(X: ArrayLike, n_columns: int | None = None) -> np.ndarray:
    """Rows of zeros and ones, checked."""
    rows = np.asarray(X)
    if rows.ndim != 2 or n_columns not in (None, rows.shape[1]) or not rows.shape[1]:
        raise InputError(
            f"X must be rows of {n_columns or 'some'} columns, not of shape {rows.shape}"
        )
    if not ((ones := rows == 1) | (rows == 0)).all():
        raise InputError("X must hold only 0 and 1")
    return np.asarray(ones)


def _checked(table: Any, name: str) -> np.ndarray:
    masses = as_probabilities(table, f"a probability in {name}")
    if not masses.ndim or not masses.size:
        raise InputError(f"{name} must be a list of probabilities, not {table!r}")
    for total in masses.reshape(-1, masses.shape[-1]).sum(axis=1).tolist():
        check_total(total, name)
    return masses


def _total(masses: np.ndarray) -> Number:
    total = masses.sum()
    return total if isinstance(total, Fraction) else float(total)

"""Naive Bayes, with and without dependencies between columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from priory.data.labels import Classes, encode_labels, united, within_limit
from priory.data.options import whole
from priory.data.source import MemorySource
from priory.errors import InputError
from priory.estimators.loop import LoopMethods
from priory.generative import from_tables, updates
from priory.kernels.arrays import Floats
from priory.model.generation import draw
from priory.model.linear_form import LinearForm, linear_form
from priory.model.tables import Tables
from priory.parallel import jobs


class Generative(LoopMethods):
    """A model of how each class produces its rows, fitted by counting and EM."""

    @property
    def n_iter_(self) -> int:
        """The rounds of EM; 1 where counting once was enough."""
        return max(len(self.objective_history_), 1)

    @property
    def converged_(self) -> bool:
        return self.model_.training.converged

    @property
    def objective_history_(self) -> Floats:
        """The log likelihood plus the log prior, at the start of each round of EM."""
        return np.array(self.model_.training.objective)

    @property
    def unlabeled_weight_(self) -> float:
        """The weight that unlabeled rows were given."""
        return self.model_.training.unlabeled_weight

    @property
    def class_prior_(self) -> Floats:
        return np.exp(self.model_.bias)

    def sample(self, n: int, random_state: Any = None) -> tuple[Any, Classes]:
        """Draw new rows and their labels.

        Parameters
        ----------
        n : int
        random_state : int or numpy.random.Generator, optional

        Returns
        -------
        X : array, sparse matrix or polars.DataFrame
            A frame where the columns have names.
        y : ndarray of shape (n,)
        """
        X, index = draw(self.model_, whole("n", n, 0), np.random.default_rng(random_state))
        return X, self.classes_[index]

    def tables(self) -> Tables:
        """The probabilities of a naive or chain model over discrete or binned columns.

        Returns
        -------
        Tables
        """
        return from_tables.tables_of(self.model_)


class NaiveBayes(Generative):
    """Treats the columns as independent given the class.

    Parameters
    ----------
    likelihood : str, or dict from column to str, default="auto"
        "gaussian", "categorical", "bernoulli", "multinomial", "complement", "poisson", "binned",
        "text", "ngram" or "word-ngram"; "auto" picks by each column's type.
    alpha : float, default=1.0
        The strength of smoothing; 0 is plain maximum likelihood.
    unlabeled_weight : float or "auto", default="auto"
        0 ignores unlabeled rows, 1 is textbook EM, and "auto" uses them as far as held-out labels
        show that it helps.
    tol : float, default=1e-4
        EM stops when no parameter moves this much.
    max_iter : int, default=200
        The most rounds of EM.
    class_prior : dict or array-like, optional
        By class, or in the order of `classes_`; by default, the frequencies.
    n_bins : int, optional
        For the binned likelihood; by default, more as there are more labeled rows.
    types : dict, optional
        Overrides of the guessed kinds, such as `{"zip": "category"}`. The kinds are "number",
        "category", "text", "date" and "ignore".
    n_jobs : int, optional
        Threads; by default, one for each core. It never changes a result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    expected_accuracy_ : float or None
        The accuracy on held-out labels.
    expected_accuracy_interval_ : tuple of two floats, or None
        Its 95% interval.
    class_prior_ : ndarray of shape (n_classes,)
    unlabeled_weight_ : float
        The weight that unlabeled rows were given.
    n_iter_ : int
    converged_ : bool
    objective_history_ : ndarray
        The log likelihood plus the log prior, before each round of EM.

    Examples
    --------
    >>> model = NaiveBayes(alpha=0).fit([[1], [1], [0], [1]], ["spam", "spam", "spam", "ham"])
    >>> model.class_prior_.round(2).tolist()
    [0.25, 0.75]
    """

    _kind = "naive"

    def __init__(
        self,
        likelihood: str | Mapping[Any, str] = "auto",
        alpha: float = 1.0,
        unlabeled_weight: float | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 200,
        *,
        class_prior: Any = None,
        n_bins: int | None = None,
        types: Mapping[Any, str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.likelihood = likelihood
        self.alpha = alpha
        self.unlabeled_weight = unlabeled_weight
        self.tol = tol
        self.max_iter = max_iter
        self.class_prior = class_prior
        self.n_bins = n_bins
        self.types = types
        self.n_jobs = n_jobs

    @classmethod
    def from_tables(cls, tables: Tables, n_rows: float = 1) -> Self:
        """The fitted model with these probabilities.

        Parameters
        ----------
        tables : Tables
        n_rows : float, default=1
            How many rows it weighs in `partial_fit` and `merge`.

        Returns
        -------
        NaiveBayes
        """
        return cls.of(from_tables.naive_model(tables, n_rows))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn further rows, which may bring new classes, levels and words.

        Parameters
        ----------
        X, y, sample_weight : as in `fit`
            The first batch fixes each column's likelihood and bins.
        classes : array-like, optional
            Classes that have yet to appear.

        Returns
        -------
        self
        """
        declared = encode_labels([] if classes is None else classes)[0]
        with jobs(self.n_jobs):
            if hasattr(self, "model_"):
                source = self._further(X, y, sample_weight)
                model = (
                    updates.with_classes(self.model_, declared) if len(declared) else self.model_
                )
                self.model_ = updates.with_rows(model, source)
            else:
                source = MemorySource.of(X, y, sample_weight, types=self.types, keep_blank=True)
                classes = within_limit(united(source.classes, declared))
                self.model_ = self._recipe(source.with_classes(classes))
        return self

    def _further(self, X: Any, y: Any, sample_weight: Any) -> MemorySource:
        """More rows, read as the model reads its columns and classes."""
        schema, known = self.model_.schema, self.model_.classes
        return MemorySource.of(self._table(X), y, sample_weight, schema=schema, known=known)

    def merge(self, other: NaiveBayes) -> Self:
        """Learn all that another model has learned.

        Parameters
        ----------
        other : NaiveBayes
            Fitted to the same columns, with the same likelihoods.

        Returns
        -------
        self
        """
        if not isinstance(other, NaiveBayes):
            raise InputError(f"cannot merge a {type(other).__name__} into a NaiveBayes")
        self.model_ = updates.merged(self.model_, other.model_)
        return self

    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Become the model that never saw these rows.

        Parameters
        ----------
        X, y, sample_weight : as in `fit`

        Returns
        -------
        self
        """
        with jobs(self.n_jobs):
            source = self._further(X, y, sample_weight)
            self.model_ = updates.without_rows(self.model_, source)
        return self

    def linear_form(self) -> LinearForm:
        """The model as a line, for Bernoulli, multinomial, complement and Poisson likelihoods.

        Returns
        -------
        LinearForm
            With `weights` and `bias`.
        """
        return linear_form(self.model_)


class AugmentedNaiveBayes(Generative):
    """Lets each column depend on a few others as well as on the class. Numbers are binned.

    Parameters
    ----------
    structure : str, or list of (parent, child) columns, default="tree"
        "chain": each column depends on the one before it. "tree": the best tree. "forest": only
        its edges that pay for their parameters. "kdb": up to `k` parents a column. "averaged":
        the mean of the models in which one column is the parent of all others.
    k : int, default=2
        The parents of a column under "kdb".
    alpha, unlabeled_weight, tol, max_iter, class_prior, n_bins, types, n_jobs
        As in `NaiveBayes`.

    Attributes
    ----------
    edges_ : list of (parent, child) columns
        Beside the attributes of `NaiveBayes`.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, [0, 1, 1, 0] * 5
    >>> model = AugmentedNaiveBayes("chain").fit(X, y)
    >>> model.edges_, model.score(X, y)
    ([(0, 1)], 1.0)
    """

    _kind = "augmented"

    def __init__(
        self,
        structure: str | Sequence[tuple[Any, Any]] = "tree",
        alpha: float = 1.0,
        unlabeled_weight: float | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 200,
        *,
        k: int = 2,
        class_prior: Any = None,
        n_bins: int | None = None,
        types: Mapping[Any, str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.structure = structure
        self.alpha = alpha
        self.unlabeled_weight = unlabeled_weight
        self.tol = tol
        self.max_iter = max_iter
        self.k = k
        self.class_prior = class_prior
        self.n_bins = n_bins
        self.types = types
        self.n_jobs = n_jobs

    @classmethod
    def from_tables(cls, tables: Tables) -> Self:
        """The fitted chain with these probabilities.

        Parameters
        ----------
        tables : Tables

        Returns
        -------
        AugmentedNaiveBayes
        """
        return cls.of(from_tables.chain_model(tables))

    @property
    def edges_(self) -> list[tuple[Any, Any]]:
        """(parent, child) pairs: of names where the columns have them, and otherwise positions."""
        names = self.model_.schema.names
        return [(names[a], names[b]) if names else (a, b) for a, b in self.model_.edges()]

"""Naive Bayes, with and without dependencies between columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from priory.data.labels import Classes, encode_labels, united, within_limit
from priory.data.options import whole
from priory.data.source import MemorySource
from priory.errors import InputError
from priory.estimators.base import Predictor
from priory.generative import from_tables, updates
from priory.kernels.arrays import Floats
from priory.model.generation import draw
from priory.model.linear_form import LinearForm, linear_form
from priory.model.tables import Tables
from priory.parallel import jobs


class Generative(Predictor):
    """A model of how each class produces its rows, fitted by counting and EM."""

    @property
    def n_iter_(self) -> int:
        """The rounds of EM; 1 where counting once was enough."""
        return max(len(self.objective_history_), 1)

    @property
    def converged_(self) -> bool:
        return self._model.training.converged

    @property
    def objective_history_(self) -> Floats:
        """The log likelihood plus the log prior, at the start of each round of EM."""
        return np.array(self._model.training.objective)

    @property
    def unlabeled_weight_(self) -> float:
        """The weight that unlabeled rows were given."""
        return self._model.training.unlabeled_weight

    @property
    def class_prior_(self) -> Floats:
        return np.exp(self._model.bias)

    def sample(self, n: int, random_state: Any = None) -> tuple[Any, Classes]:
        """Draw `n` new rows and their labels. Named columns come as a polars frame."""
        X, index = draw(self._model, whole("n", n, 0), np.random.default_rng(random_state))
        return X, self.classes_[index]

    def tables(self) -> Tables:
        """The probabilities of a naive or chain model over discrete or binned columns."""
        return from_tables.tables_of(self._model)


class NaiveBayes(Generative):
    """Treats the columns as independent given the class.

    Parameters
    ----------
    likelihood : a name, or a dict from column to name
        "gaussian", "categorical", "bernoulli", "multinomial", "complement", "poisson", "binned",
        "text", "ngram" or "word-ngram"; "auto" picks by each column's type.
    alpha : the strength of smoothing; 0 is plain maximum likelihood.
    unlabeled_weight : 0 ignores unlabeled rows, 1 is textbook EM, and "auto" uses them as far as
        held-out labels show that it helps.
    tol, max_iter : EM stops when no parameter moves by `tol`, or after `max_iter` rounds.
    class_prior : a dict by class, or shares in the order of `classes_`; by default, frequencies.
    n_bins : for the binned likelihood; by default, more as there are more labeled rows.
    types : overrides of the guessed kinds, such as `{"zip": "category"}`.
    n_jobs : threads; by default, one for each core.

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
        """The fitted model with these tables. `partial_fit` and `merge` weigh it as `n_rows`."""
        return cls.of(from_tables.naive_model(tables, n_rows))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn further rows, which may bring new classes, levels and words.

        The first batch fixes each column's likelihood and bins. `classes` may list classes that
        have yet to appear.
        """
        declared = encode_labels([] if classes is None else classes)[0]
        with jobs(self.n_jobs):
            if hasattr(self, "model_"):
                source = MemorySource.of(
                    self._table(X), y, sample_weight, schema=self.model_.schema
                )
                model = (
                    updates.with_classes(self.model_, declared) if len(declared) else self.model_
                )
                self.model_ = updates.with_rows(model, source)
            else:
                source = MemorySource.of(X, y, sample_weight, types=self.types)
                classes = within_limit(united(source.classes, declared))
                self.model_ = self._fit(source.with_classes(classes))
        return self

    def merge(self, other: NaiveBayes) -> Self:
        """Learn all that another model has learned, from the same columns and likelihoods."""
        if not isinstance(other, NaiveBayes):
            raise InputError(f"cannot merge a {type(other).__name__} into a NaiveBayes")
        self.model_ = updates.merged(self._model, other._model)
        return self

    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Become the model that never saw these rows."""
        with jobs(self.n_jobs):
            source = MemorySource.of(self._table(X), y, sample_weight, schema=self._model.schema)
            self.model_ = updates.without_rows(self._model, source)
        return self

    def linear_form(self) -> LinearForm:
        """Weights and bias, for Bernoulli, multinomial, complement and Poisson likelihoods."""
        return linear_form(self._model)


class AugmentedNaiveBayes(Generative):
    """Lets each column depend on a few others as well as on the class. Numbers are binned.

    Parameters
    ----------
    structure : a name, or a list of (parent, child) columns
        "chain": each column depends on the one before it. "tree": the best tree. "forest": only
        its edges that pay for their parameters. "kdb": up to `k` parents a column. "averaged":
        the mean of the models in which one column is the parent of all others.
    k : the parents of a column under "kdb".

    The other parameters are those of `NaiveBayes`.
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
        """The fitted chain with these tables."""
        return cls.of(from_tables.chain_model(tables))

    @property
    def edges_(self) -> list[tuple[Any, Any]]:
        """(parent, child) pairs: of names where the columns have them, and otherwise positions."""
        names = self._model.schema.names
        return [(names[a], names[b]) if names else (a, b) for a, b in self._model.edges()]

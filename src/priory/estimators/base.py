"""What every estimator shares: a fitted `Model` behind scikit-learn's interface."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from priory.data.convert import WidthError, as_table
from priory.data.table import Table
from priory.model.model import Model
from priory.model.storage import files
from priory.parallel import jobs
from priory.workflow.recipe import Recipe
from priory.workflow.training import Fitted


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A subclass sets `_kind`. Its parameters, but `n_jobs`, are the options of that recipe."""

    _kind: ClassVar[str]
    types: Any
    n_jobs: int | None
    fitted_: Fitted  # replaced in one step, so that other threads see the old model or the new

    @classmethod
    def of(cls, model: Model) -> Self:
        """The estimator around a fitted model."""
        estimator = cls(**model.options)
        estimator.model_ = model
        return estimator

    @classmethod
    @cache
    def _option_names(cls) -> list[str]:
        """`get_params` reads the signature each time, which takes a fifth of a small fit."""
        return sorted(set(inspect.signature(cls).parameters) - {"n_jobs"})

    @property
    def _recipe(self) -> Recipe:
        return Recipe.of(self._kind, {name: getattr(self, name) for name in self._option_names()})

    @property
    def _fitted(self) -> Fitted:
        try:
            return self.fitted_
        except AttributeError:
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit") from None

    @property
    def model_(self) -> Model:
        return self._fitted.model

    @model_.setter
    def model_(self, model: Model) -> None:
        self.fitted_ = Fitted(model)

    @property
    def n_features_in_(self) -> int:
        return len(self.model_.schema)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if (names := self.model_.schema.names) is None:
            raise AttributeError("the columns had no names")
        return np.array(names, object)

    def _table(self, X: Any, model: Model | None = None) -> Table:
        try:
            return as_table(X, (model or self.model_).schema)
        except WidthError as error:
            raise WidthError(error.given, error.expected, type(self).__name__) from None

    @contextmanager
    def _reading(self, X: Any) -> Iterator[tuple[Model, Table]]:
        """The model, and the rows as it reads them, on this estimator's threads."""
        with jobs(self.n_jobs):
            yield (model := self.model_), self._table(X, model)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `priory.load` reads.

        Parameters
        ----------
        path : str or path-like
            The file appears whole or not at all.
        """
        with jobs(self.n_jobs):
            files.save(self._fitted.complete, path)

    def export(
        self, path: str | os.PathLike[str], *, table: str | None = None, keep: Sequence[str] = ()
    ) -> None:
        """Write the model in a form that runs without priory.

        Parameters
        ----------
        path : str or path-like
            The extension sets the format: `.onnx` for any model that reads no text, `.sql` for
            naive and augmented models, and `.bif` for those of them that are discrete. The file
            appears whole or not at all.
        table : str, optional
            For SQL: the table or view that the query reads. By default it is `data`.
        keep : sequence of str, optional
            For SQL: the columns that the query gives beside its answers, such as a key. By
            default they are those that the model reads.

        Raises
        ------
        InputError
            If the format cannot hold the model. The message names the columns in the way.
        """
        from priory.export import export

        export(self.model_, path, table=table, keep=keep)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

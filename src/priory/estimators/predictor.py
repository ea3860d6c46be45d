"""What every estimator of classes does: fit, predict and score."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from copy import copy
from typing import Any, Self, cast

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning

from priory.data.label_checks import refuse_unlikely_classes
from priory.data.labels import (
    Classes,
    encode_weights,
    read_labels,
    renumbered,
    require_one_label_a_row,
)
from priory.data.record import as_record
from priory.data.series import is_categorical, is_partitioned
from priory.data.source import MemorySource, Source
from priory.errors import InputError, ShiftWarning
from priory.estimators.base import Estimator
from priory.kernels.arrays import Floats
from priory.model.answers import Answers, answers, changed_columns, cutoff_for
from priory.parallel import jobs
from priory.workflow.training import train


class Predictor(ClassifierMixin, Estimator):  # type: ignore[misc]
    """An estimator of classes."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from labeled and unlabeled rows.

        Parameters
        ----------
        X : array, sparse matrix, frame, list of dicts or list of str
            The rows. A frame may be of pandas, polars, Arrow or Dask.
        y : array-like of shape (n_rows,)
            The labels. None, NaN or null marks an unlabeled row.
        sample_weight : array-like of shape (n_rows,), optional
            How many rows each counts as.

        Returns
        -------
        self
        """
        with jobs(self.n_jobs):
            source = self._source(X, y, sample_weight)
            fitted = train(source, self._recipe)
            self._review(source)
        self.fitted_ = fitted
        return self

    def _review(self, source: Source) -> None:
        """A chance to warn about the rows that were just learned."""

    def _source(self, X: Any, y: Any, sample_weight: Any = None) -> Source:
        source: Source
        if is_partitioned(X):
            from priory.io.cluster.dask_frames import spread

            source = spread(X, y, sample_weight, self.types)
        else:
            if getattr(y, "ndim", 1) == 2 and y.shape[1] == 1:
                message = "A column-vector y was passed when a 1d array was expected"
                warnings.warn(message, DataConversionWarning, stacklevel=3)
            source = MemorySource.of(X, y, sample_weight, types=self.types)
        if not is_categorical(y):
            remedy = "give y a categorical type"
            refuse_unlikely_classes(source.classes, source.n_labeled, source.n_rows, remedy)
        return source

    @property
    def classes_(self) -> Classes:
        """The sorted classes, of the type that they were given in."""
        return self.model_.classes

    @property
    def expected_accuracy_(self) -> float | None:
        """On the unlabeled rows, or else on new ones. None with one label, and after an update."""
        with jobs(self.n_jobs):
            return self._fitted.assessed.training.expected_accuracy

    @property
    def expected_accuracy_interval_(self) -> tuple[float, float] | None:
        """A 95% interval for `expected_accuracy_`."""
        with jobs(self.n_jobs):
            return self._fitted.assessed.training.accuracy_interval

    def _lazily(self, method: str, X: Any, **like: Any) -> Any:
        from priory.io.cluster.dask_frames import lazily

        return lazily(getattr(self._for_workers(), method), X, **like)

    def _for_workers(self) -> Self:
        """The model alone, which stays as it is if this estimator is fitted again."""
        other = copy(self).set_params(n_jobs=None)
        other.model_ = self.model_
        return cast(Self, other)

    def predict(self, X: Any) -> Classes:
        """The most probable class of each row.

        Parameters
        ----------
        X : rows, as in `fit`
            Frames match the training columns by name, and arrays by position.

        Returns
        -------
        ndarray of shape (n_rows,)
            A tie goes to the first in `classes_`. A Dask frame gives a Dask Series.
        """
        if is_partitioned(X):
            return cast(Classes, self._lazily("predict", X, dtype=self.classes_.dtype))
        with self._reading(X) as (model, table):
            return model.classes[model.predict_index(table)]

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each class.

        Parameters
        ----------
        X : rows, as in `fit`

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`. A Dask frame gives a Dask frame.
        """
        if is_partitioned(X):
            return cast(Floats, self._lazily("predict_proba", X, columns=self.classes_))
        with jobs(self.n_jobs):
            return (model := self.model_).predict_proba(self._table(X, model))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`, exact even where that rounds to zero.

        Parameters
        ----------
        X : rows, as in `fit`

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        if is_partitioned(X):
            return cast(Floats, self._lazily("predict_log_proba", X, columns=self.classes_))
        with self._reading(X) as (model, table):
            return model.predict_log_proba(table)

    def predict_proba_one(self, row: Mapping[Any, Any]) -> dict[Any, float]:
        """The probabilities of one row, without the cost of building a frame.

        Parameters
        ----------
        row : dict
            From column to value.

        Returns
        -------
        dict
            From class to probability.
        """
        model = self.model_
        (probabilities,) = model.predict_proba(as_record(row, model.schema)).tolist()
        return dict(zip(model.classes.tolist(), probabilities, strict=True))

    def confidence(self, X: Any) -> Floats:
        """The chance that `predict` is right, given that a row may be of no known class.

        It is at most the top probability. Blank cells, unseen levels and values far out of range
        lower it, as far as their columns count.

        Parameters
        ----------
        X : rows, as in `fit`

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._answers(X).confidence

    def _answers(self, X: Any) -> Answers:
        with jobs(self.n_jobs):
            model = self._fitted.assessed
            found = answers(model, self._table(X, model))
        for change in changed_columns(model, found.unusual):
            warnings.warn(change, ShiftWarning, stacklevel=3)
        return found

    def confidence_for(self, accuracy: float) -> float:
        """The least `confidence` at which predictions are at least this accurate.

        It comes from a bound on the accuracy of held-out labels that holds nine times in ten.

        Parameters
        ----------
        accuracy : float
            From 0 to 1.

        Returns
        -------
        float
            Infinity, which no row reaches, if the labels are too few to promise that much.
        """
        with jobs(self.n_jobs):
            return cutoff_for(self._fitted.assessed, accuracy)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labeled rows.

        Parameters
        ----------
        X, y, sample_weight : as in `fit`

        Returns
        -------
        float
        """
        if is_partitioned(X):
            from priory.io.cluster.dask_frames import summed

            right, labeled = summed(self._for_workers()._weight_right, X, y, sample_weight)
        else:
            right, labeled = self._weight_right(X, y, sample_weight)
        if not labeled:
            raise InputError("no row has a label, so there is nothing to score")
        return float(right / labeled)

    def _weight_right(self, X: Any, y: Any, sample_weight: Any) -> Floats:
        """The weight of the rows that are predicted right, and that of all labeled rows."""
        with self._reading(X) as (model, table):
            classes, index = read_labels(y, model.classes)
            require_one_label_a_row(table.n_rows, len(index))
            weight = encode_weights(sample_weight, table.n_rows) * (index >= 0)
            right = model.predict_index(table) == renumbered(index, classes, model.classes)
        return np.array([weight[right].sum(), weight.sum()])

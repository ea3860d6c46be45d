"""What every estimator shares: a fitted `Model` behind scikit-learn's interface."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from copy import copy
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError

from priory.data.convert import WidthError, as_table
from priory.data.labels import (
    Classes,
    encode_labels,
    encode_weights,
    renumbered,
    require_one_label_a_row,
)
from priory.data.record import as_record
from priory.data.series import is_partitioned
from priory.data.source import MemorySource, Source
from priory.data.table import Table
from priory.errors import InputError
from priory.kernels.arrays import Floats
from priory.model.model import Model
from priory.model.storage import files as storage
from priory.parallel import jobs
from priory.workflow.training import fit

if TYPE_CHECKING:
    import polars as pl

    from priory.report.overview import Overview
    from priory.workflow.evaluation import Evaluation


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A subclass sets `_kind`. Its parameters, but `types` and `n_jobs`, go to that learner."""

    _kind: ClassVar[str]
    types: Any
    n_jobs: int | None
    model_: Model

    @classmethod
    def of(cls, model: Model) -> Self:
        """The estimator around a fitted model."""
        estimator = cls(**model.options)
        estimator.model_ = model
        return estimator

    @classmethod
    @cache
    def _parameter_names(cls) -> list[str]:
        """Reading them from the signature takes a fifth of a small fit."""
        return list(cls._get_param_names())

    @property
    def _model(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit") from None

    @property
    def n_features_in_(self) -> int:
        return len(self._model.schema)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if (names := self._model.schema.names) is None:
            raise AttributeError("the columns had no names")
        return np.array(names, object)

    def _table(self, X: Any, model: Model | None = None) -> Table:
        """Pass the model that will read it: another thread may replace `model_` at any time."""
        try:
            return as_table(X, (model or self._model).schema)
        except WidthError as error:
            raise WidthError(error.given, error.expected, type(self).__name__) from None

    def _fit(self, source: Source) -> Model:
        options = {name: getattr(self, name) for name in self._parameter_names()}
        return fit(source, self._kind, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `priory.load` reads. It appears whole or not at all."""
        storage.save(self._model, path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


class Predictor(ClassifierMixin, Estimator):  # type: ignore[misc]
    """An estimator of classes."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the rows of X. A row whose label is None, NaN or null is unlabeled."""
        self.model_ = self._fit(self._source(X, y, sample_weight))
        return self

    def _source(self, X: Any, y: Any, sample_weight: Any) -> Source:
        if is_partitioned(X):
            from priory.io.cluster.dask_frames import spread

            return spread(X, y, sample_weight, self.types)
        if getattr(y, "ndim", 1) == 2 and y.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected"
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        with jobs(self.n_jobs):
            return MemorySource.of(X, y, sample_weight, types=self.types)

    @property
    def classes_(self) -> Classes:
        return self._model.classes

    def _lazily(self, method: str, X: Any, **like: Any) -> Any:
        from priory.io.cluster.dask_frames import lazily

        # On a copy, since this estimator may be fitted again before the result is computed.
        return lazily(getattr(copy(self).set_params(n_jobs=None), method), X, **like)

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes_`. A Dask frame gives a Dask frame."""
        if is_partitioned(X):
            return cast(Floats, self._lazily("predict_proba", X, columns=self.classes_))
        with jobs(self.n_jobs):
            return (model := self._model).predict_proba(self._table(X, model))

    def predict_proba_one(self, row: Mapping[Any, Any]) -> dict[Any, float]:
        """Each class's probability for one row, given as a dict from column to value."""
        model = self._model
        (probabilities,) = model.predict_proba(as_record(row, model.schema)).tolist()
        return dict(zip(model.classes.tolist(), probabilities, strict=True))

    def predict_log_proba(self, X: Any) -> Floats:
        if is_partitioned(X):
            return cast(Floats, self._lazily("predict_log_proba", X, columns=self.classes_))
        with jobs(self.n_jobs):
            return (model := self._model).predict_log_proba(self._table(X, model))

    def predict(self, X: Any) -> Classes:
        """The most probable class of each row. A tie goes to the first in `classes_`."""
        if is_partitioned(X):
            return cast(Classes, self._lazily("predict", X, dtype=self.classes_.dtype))
        with jobs(self.n_jobs):
            model = self._model
            return model.classes[model.predict_index(self._table(X, model))]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labeled rows."""
        if is_partitioned(X):
            from priory.io.cluster.dask_frames import summed

            right, labeled = summed(self._weight_right, X, y, sample_weight)
        else:
            with jobs(self.n_jobs):
                right, labeled = self._weight_right(X, y, sample_weight)
        if not labeled:
            raise InputError("no row has a label, so there is nothing to score")
        return float(right / labeled)

    def _weight_right(self, X: Any, y: Any, sample_weight: Any) -> Floats:
        """The weight of the rows that are predicted right, and that of all labeled rows."""
        table, (classes, index) = self._table(X), encode_labels(y)
        require_one_label_a_row(table.n_rows, len(index))
        weight = encode_weights(sample_weight, table.n_rows) * (index >= 0)
        right = self._model.predict_index(table) == renumbered(index, classes, self.classes_)
        return np.array([weight[right].sum(), weight.sum()])

    def explain(self, X: Any, against: Any = None) -> pl.DataFrame:
        """The evidence for each row's predicted class against the runner-up, or a named class.

        The frame has the columns row, term, value, bits, predicted and against. A term is
        "prior", a column or a joint term, and a text column has a line for each word. A row's
        bits add up to its log-odds in base 2.
        """
        from priory.model.explanation import explain

        with jobs(self.n_jobs):
            return explain(model := self._model, self._table(X, model), against)

    def summary(self, X: Any = None) -> Overview:
        """The columns and words that carry the most evidence, and the dependencies found.

        They are ranked on X if it is given, and otherwise on rows like those of training.
        """
        from priory.report.overview import Overview

        with jobs(self.n_jobs):
            return Overview.of(self._model, None if X is None else self._table(X))

    def evaluate(self, X: Any, y: Any) -> Evaluation:
        """Accuracy, log loss, calibration and more, of the fitted model on the labeled rows."""
        from priory.workflow.evaluation import evaluate

        with jobs(self.n_jobs):
            if (scores := evaluate(self._model, self._table(X), y)) is None:
                raise InputError("no row has a label, so there is nothing to score")
        return scores

    def cross_validate(self, X: Any, y: Any, folds: int = 5) -> Evaluation:
        """The same scores from held-out labels, with the unlabeled rows in every training fold.

        This fits copies, and leaves the estimator as it is.
        """
        from priory.workflow.evaluation import cross_validate

        with jobs(self.n_jobs):
            return cross_validate(self._source(X, y, None), self._fit, folds)

    def audit(self, X: Any, y: Any, every_row: bool = False) -> pl.DataFrame:
        """The rows whose label is probably wrong, least probable first. This fits copies.

        Each label is judged by a model that did not learn from it. The columns are row, label,
        probability (of that label), likelier and confidence (in that class). With `every_row`,
        rows whose label is the likeliest class are ranked too, with nulls in the last two.
        """
        from priory.workflow.audit import audit

        with jobs(self.n_jobs):
            return audit(self._source(X, y, None), self._fit, self._kind, self._seed, every_row)

    def suggest(self, X: Any, y: Any = None, n: int = 20) -> pl.DataFrame:
        """The n unlabeled rows most worth labeling: in doubt, and unlike each other.

        The columns are row, prediction and confidence; the last two are null until the labels
        hold two classes. Without y, no row is labeled. This fits a copy.
        """
        from priory.workflow.suggestions import suggest

        with jobs(self.n_jobs):
            if y is None:
                y = np.full(as_table(X, types=self.types).n_rows, np.nan)
            return suggest(self._source(X, y, None), self._fit, n, self._seed)

    def report(self, X: Any, y: Any, path: str | os.PathLike[str], held_out: bool = False) -> None:
        """Write one HTML page with the scores, the evidence and the rows to check.

        It fits copies to X and y, and cross-validates. With `held_out`, it judges the fitted
        model instead, on rows that it has not learned from.
        """
        from priory.report.contents import Contents
        from priory.report.page import write_page
        from priory.workflow.audit import verdicts

        with jobs(self.n_jobs):
            if held_out:
                model, table, scores = self._model, self._table(X), self.evaluate(X, y)
                contents = Contents.tested(model, scores, table, verdicts(model, table, y))
                source: Source = MemorySource.of(X, y, schema=model.schema)
            else:
                source = self._source(X, y, None)
                contents = Contents.cross_validated(source, self._fit, 5, self._seed or 0)
        write_page(path, contents, contents.cells_in(source), type(self).__name__)

    @property
    def _seed(self) -> int | None:
        return getattr(self, "random_state", 0)

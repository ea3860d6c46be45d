"""The classifier for several tags a row."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import polars as pl
from sklearn.base import ClassifierMixin, MultiOutputMixin

from priory.data.convert import as_table
from priory.data.labels import Classes, encode_weights
from priory.data.series import is_partitioned
from priory.data.source import MemorySource, Source
from priory.errors import InputError, LeakWarning, ShiftWarning
from priory.estimators.base import Estimator
from priory.kernels.arrays import Floats
from priory.model.answers import changed_columns, cutoff_for
from priory.model.explanation import explain_tags
from priory.model.model import Model
from priory.model.tag_answers import tag_answers
from priory.model.tagging import Tagging
from priory.parallel import jobs
from priory.workflow.evaluation import seen_before
from priory.workflow.leaks import leak_warning
from priory.workflow.suggestions import suggest
from priory.workflow.tag_audit import audit_tags
from priory.workflow.tag_evaluation import cross_validate_tags, evaluate_tags
from priory.workflow.tag_scores import TagEvaluation
from priory.workflow.training import train

if TYPE_CHECKING:
    from priory.report.overview import Overview


class MultiLabelClassifier(MultiOutputMixin, ClassifierMixin, Estimator):  # type: ignore[misc]
    """Several tags a row, for tables and text, from few labels or many, without tuning.

    It has the experts, folds and stacking of `Classifier`, with a sigmoid for each tag in place of
    the softmax. The tags share the experts' weights, so one with a single row still learns.

    Parameters
    ----------
    types, random_state, n_jobs, encoder, group, time : as in `Classifier`
    classes : list or dict, optional
        Tags to know even without a row, or a dict from each to its keywords. `y` may then be None.
        Where `y` is an array, these name its columns, in order.

    Attributes
    ----------
    classes_ : ndarray of shape (n_tags,)
        The tags: sorted, or in the order of a matrix's columns.
    threshold_ : float
        The probability from which `predict` gives a tag. It is chosen on held-out rows, for F1.
    expected_f1_ : float or None
        The micro F1 on new rows, with those tags counted as missed that no labeled row has.
    expected_f1_interval_ : tuple of two floats, or None
        Its 95% interval.

    Examples
    --------
    >>> texts = ["late parcel", "a refund, please", "late, so refund it", "thanks", "hello"] * 4
    >>> tags = [["late"], ["refund"], ["late", "refund"], [], None] * 4
    >>> MultiLabelClassifier().fit(texts, tags).predict(["a refund", "thanks"])
    [['refund'], []]
    """

    _kind = "auto"

    def __init__(
        self,
        types: Mapping[Any, str] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        *,
        classes: Iterable[Any] | Mapping[Any, str | Iterable[str] | None] | None = None,
        encoder: Any = None,
        group: Any = None,
        time: Any = None,
    ) -> None:
        self.types = types
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.classes = classes
        self.encoder = encoder
        self.group = group
        self.time = time

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from labeled and unlabeled rows.

        Parameters
        ----------
        X : array, sparse matrix, frame, list of dicts or list of str
        y : lists of tags, or a 0/1 matrix of shape (n_rows, n_tags)
            In lists, `[]` is a row with no tag, and None an unlabeled row. A matrix may be dense,
            sparse or a frame; a missing cell is a tag that was not judged.
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        self
        """
        with jobs(self.n_jobs):
            source = self._source(X, y, sample_weight, may_lack=self.classes is not None)
            fitted = train(source, self._recipe)
            if leak := leak_warning(source, self.group):
                warnings.warn(leak, LeakWarning, stacklevel=2)
        self.fitted_ = fitted
        return self

    def _source(self, X: Any, y: Any, weight: Any = None, may_lack: bool = False) -> Source:
        if is_partitioned(X):
            raise InputError("tags are learned in memory; call compute() on the Dask frame first")
        if y is None and may_lack:
            y = [None] * as_table(X, types=self.types).n_rows
        return self._recipe.widened(MemorySource.of_tags(X, y, weight, types=self.types))

    @property
    def classes_(self) -> Classes:
        return self.model_.classes

    @property
    def threshold_(self) -> float:
        return _tagging(self.model_).threshold

    @property
    def expected_f1_(self) -> float | None:
        return _tagging(self._assessed).expected_f1

    @property
    def expected_f1_interval_(self) -> tuple[float, float] | None:
        return _tagging(self._assessed).f1_interval

    @property
    def _assessed(self) -> Model:
        with jobs(self.n_jobs):
            return self._fitted.assessed

    def predict(self, X: Any) -> Any:
        """Each row's tags, in the form that `fit` was given.

        Parameters
        ----------
        X : rows, as in `fit`

        Returns
        -------
        list of lists, or a 0/1 matrix of shape (n_rows, n_tags)
            A list has the likeliest tag first.
        """
        with self._reading(X) as (model, table):
            return _tagging(model).form.answer(model.classes, tag_answers(model, table).chosen, X)

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each tag. They need not add up to 1.

        Parameters
        ----------
        X : rows, as in `fit`

        Returns
        -------
        ndarray of shape (n_rows, n_tags)
        """
        with self._reading(X) as (model, table):
            return model.predict_proba(table)

    def confidence(self, X: Any) -> Floats:
        """The chance that `predict` gets a row's whole set of tags right.

        Parameters
        ----------
        X : rows, as in `fit`

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        with self._reading(X) as (_, table):
            found = tag_answers(model := self._assessed, table)
        for change in changed_columns(model, found.unusual):
            warnings.warn(change, ShiftWarning, stacklevel=2)
        return found.confidence

    def confidence_for(self, accuracy: float) -> float:
        """The least `confidence` at which this share of the rows get exactly the right tags.

        Parameters
        ----------
        accuracy : float

        Returns
        -------
        float
            Infinity, if the labels are too few to promise that much.
        """
        return cutoff_for(self._assessed, accuracy)

    def explain(self, X: Any, tag: Any = None) -> pl.DataFrame:
        """The evidence for each tag that a row is given, or else for its likeliest.

        Parameters
        ----------
        X : rows, as in `fit`
        tag : optional
            Explain this tag in every row instead.

        Returns
        -------
        polars.DataFrame
            The columns are row, tag, term, value and bits. The bits of a row and a tag add up to
            its log-odds in base 2.
        """
        with self._reading(X) as (model, table):
            return explain_tags(model, table, tag)

    def summary(self) -> Overview:
        """The columns and words that carry the most evidence.

        Returns
        -------
        Overview
        """
        from priory.report.notebook import ShownOverview

        with jobs(self.n_jobs):
            return ShownOverview.of(self._fitted.ranked)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the labeled rows whose tags are exactly right, as in scikit-learn.

        Parameters
        ----------
        X, y, sample_weight : as in `fit`

        Returns
        -------
        float
        """
        return self._scores(self.model_, X, y, sample_weight).exact_match

    def evaluate(self, X: Any, y: Any) -> TagEvaluation:
        """Score the fitted model on the labeled rows.

        Parameters
        ----------
        X, y : as in `fit`

        Returns
        -------
        TagEvaluation
            With `f1`, `precision`, `recall`, `average_precision`, `by_tag` and more.
        """
        scores = self._scores(model := self._assessed, X, y)
        if warning := seen_before(model, scores):
            warnings.warn(warning, LeakWarning, stacklevel=2)
        return scores

    def _scores(self, model: Model, X: Any, y: Any, weight: Any = None) -> TagEvaluation:
        with self._reading(X) as (_, table):
            scores = evaluate_tags(model, table, y, encode_weights(weight, table.n_rows))
        if scores is None:
            raise InputError("no row has a label, so there is nothing to score")
        return scores

    def cross_validate(self, X: Any, y: Any, folds: int = 5) -> TagEvaluation:
        """Score copies of this estimator on held-out labels.

        Parameters
        ----------
        X, y : as in `fit`
        folds : int, default=5

        Returns
        -------
        TagEvaluation
        """
        with jobs(self.n_jobs):
            return cross_validate_tags(self._source(X, y), self._recipe, folds)

    def audit(self, X: Any, y: Any, every_row: bool = False) -> pl.DataFrame:
        """The rows that probably lack a tag or have one too many, by copies that never saw them.

        Parameters
        ----------
        X, y : as in `fit`
        every_row : bool, default=False

        Returns
        -------
        polars.DataFrame
            Least probable first. The columns are row, label (the tags given), probability (of the
            most doubtful judgment), likelier (the tags, corrected), confidence, missing and extra.
        """
        from priory.report.notebook import Findings

        with jobs(self.n_jobs):
            source = self._source(X, y)
            return Findings.of(audit_tags(source, self._recipe, every_row), X, source)

    def suggest(self, X: Any, y: Any = None, n: int = 20) -> pl.DataFrame:
        """The unlabeled rows most worth labeling: in doubt, and unlike each other.

        Parameters
        ----------
        X, y : as in `fit`
        n : int, default=20

        Returns
        -------
        polars.DataFrame
            Best first. The columns are row, prediction (a list of tags) and confidence.
        """
        from priory.report.notebook import Findings

        with jobs(self.n_jobs):
            source = self._source(X, y, may_lack=True)
            return Findings.of(suggest(source, self._recipe, n), X, source)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.classifier_tags.multi_class = tags.target_tags.single_output = False
        return tags


def _tagging(model: Model) -> Tagging:
    assert model.tagging is not None
    return model.tagging

"""The labeling loop as methods: explain, evaluate, audit, suggest and report."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from priory.data.convert import as_table
from priory.data.series import is_partitioned
from priory.data.source import MemorySource, Source
from priory.errors import InputError, LeakWarning
from priory.estimators.predictor import Predictor
from priory.model.explanation import explain
from priory.parallel import jobs
from priory.workflow.audit import audit, verdicts
from priory.workflow.evaluation import cross_validate, evaluate, seen_before
from priory.workflow.scores import Evaluation
from priory.workflow.suggestions import suggest

if TYPE_CHECKING:
    from priory.report.notebook import Findings
    from priory.report.overview import Overview


class LoopMethods(Predictor):
    """Those that take labels to learn from fit copies, and leave the estimator as it is."""

    def explain(self, X: Any, against: Any = None) -> pl.DataFrame:
        """The evidence for each row's predicted class.

        Parameters
        ----------
        X : rows, as in `fit`
        against : a class, optional
            The class to compare with; by default, the runner-up.

        Returns
        -------
        polars.DataFrame
            The columns are row, term, value, bits, predicted and against. A term is "prior", a
            column or a joint term, and a text has a line for each word. A row's bits add up to
            its log-odds in base 2.
        """
        with self._reading(X) as (model, table):
            return explain(model, table, against)

    def summary(self, X: Any = None) -> Overview:
        """The columns and words that carry the most evidence, and the dependencies found.

        Parameters
        ----------
        X : rows, optional
            Those to rank on; by default, rows like those of training.

        Returns
        -------
        Overview
            It prints as tables, and has the attributes `columns`, `words` and `dependencies`.
        """
        from priory.report.notebook import ShownOverview

        if X is not None:
            with self._reading(X) as (model, table):
                return ShownOverview.of(model, table)
        with jobs(self.n_jobs):
            return ShownOverview.of(self._fitted.ranked)

    def evaluate(self, X: Any, y: Any) -> Evaluation:
        """Score the fitted model on the labeled rows.

        Parameters
        ----------
        X, y : as in `fit`

        Returns
        -------
        Evaluation
            With `accuracy`, `log_loss`, `calibration_error`, `by_class`, `confusion` and more.
        """
        from priory.report.notebook import ShownEvaluation

        with jobs(self.n_jobs):
            model = self._fitted.assessed
            if (scores := evaluate(model, self._table(X, model), y)) is None:
                raise InputError("no row has a label, so there is nothing to score")
        if warning := seen_before(model, scores):
            warnings.warn(warning, LeakWarning, stacklevel=2)
        return ShownEvaluation.like(scores)

    def cross_validate(self, X: Any, y: Any, folds: int = 5) -> Evaluation:
        """Score copies of this estimator on held-out labels.

        Parameters
        ----------
        X, y : as in `fit`
            The unlabeled rows are in every training fold.
        folds : int, default=5

        Returns
        -------
        Evaluation
        """
        from priory.report.notebook import ShownEvaluation

        with jobs(self.n_jobs):
            return ShownEvaluation.like(cross_validate(self._source(X, y), self._recipe, folds))

    def audit(self, X: Any, y: Any, every_row: bool = False) -> Findings:
        """The labels that are probably wrong. Each is judged by a copy that never saw it.

        Parameters
        ----------
        X, y : as in `fit`
        every_row : bool, default=False
            Whether to list the rows whose label is the likeliest class too.

        Returns
        -------
        polars.DataFrame
            Least probable first. The columns are row, label, probability (of that label),
            likelier and confidence (in that class); the last two are null without a likelier one.
            It also has the rows' `cells`, their pandas `index`, and `with_cells()` to join all.
        """
        from priory.report.notebook import Findings

        with jobs(self.n_jobs):
            source = self._source(X, y)
            return Findings.of(audit(source, self._recipe, every_row), X, source)

    def suggest(self, X: Any, y: Any = None, n: int = 20) -> Findings:
        """The unlabeled rows most worth labeling: in doubt, and unlike each other.

        Parameters
        ----------
        X, y : as in `fit`
            Without y, no row is labeled.
        n : int, default=20

        Returns
        -------
        polars.DataFrame
            Best first. The columns are row, prediction and confidence; the last two are null
            until the labels hold two classes. It also has the rows' `cells`, their pandas
            `index`, and `with_cells()` to join all.
        """
        from priory.report.notebook import Findings

        with jobs(self.n_jobs):
            source = self._source(X, self._no_labels(X) if y is None else y)
            return Findings.of(suggest(source, self._recipe, n), X, source)

    def _no_labels(self, X: Any) -> Any:
        if is_partitioned(X):
            return X.iloc[:, 0].isna().astype(float) * np.nan
        return np.full(as_table(X, types=self.types).n_rows, np.nan)

    def report(self, X: Any, y: Any, path: str | os.PathLike[str], held_out: bool = False) -> None:
        """Write one HTML page with the scores, the evidence and the rows to check.

        Parameters
        ----------
        X, y : as in `fit`
        path : str or path-like
        held_out : bool, default=False
            Whether these are new rows to judge the fitted model on. Otherwise, copies are fitted
            to them and cross-validated.
        """
        from priory.report.contents import Contents
        from priory.report.page import write_page

        with jobs(self.n_jobs):
            if held_out:
                model, table, scores = self._fitted.assessed, self._table(X), self.evaluate(X, y)
                contents = Contents.tested(model, scores, table, verdicts(model, table, y))
                source: Source = MemorySource.of(X, y, schema=model.schema, known=model.classes)
            else:
                source = self._source(X, y)
                contents = Contents.cross_validated(source, self._recipe, 5)
        write_page(path, contents, contents.cells_in(source), type(self).__name__)

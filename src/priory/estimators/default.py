"""The classifier to reach for first."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any, Self

from priory.errors import LeakWarning
from priory.estimators.base import Predictor
from priory.parallel import jobs
from priory.workflow.leaks import leak_warning


class Classifier(Predictor):
    """Calibrated predictions for tables and text, from few labels or many, without tuning.

    Parameters
    ----------
    types : overrides of the guessed kinds, such as `{"zip": "category"}`; the kinds are
        "number", "category", "text", "date" and "ignore".
    class_weight : "balanced", or a dict from class to the weight of its rows.
    random_state : the seed. The same data and seed give the same model on any number of threads.
    n_jobs : threads; by default, one for each core.
    """

    _kind = "auto"

    def __init__(
        self,
        types: Mapping[Any, str] | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.types = types
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the rows of X. A row whose label is None, NaN or null is unlabeled.

        Gives a `LeakWarning` if a column all but gives the label away.
        """
        from priory.model.ranking import ranked

        source = self._source(X, y, sample_weight)
        with jobs(self.n_jobs):
            model = ranked(self._fit(source), source)
        if leak := leak_warning(source):
            warnings.warn(leak, LeakWarning, stacklevel=2)
        self.model_ = model
        return self

    @property
    def expected_accuracy_(self) -> float | None:
        """The accuracy on held-out labels; None where there were too few to hold one out."""
        return self._model.training.expected_accuracy

    @property
    def expected_accuracy_interval_(self) -> tuple[float, float] | None:
        """A 95% interval for `expected_accuracy_`."""
        return self._model.training.accuracy_interval

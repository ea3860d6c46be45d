"""Neural networks that read the same raw tables as every other estimator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import column_or_1d

from priory.backprop.network import Network
from priory.data.labels import encode_labels, encode_weights
from priory.data.source import MemorySource
from priory.data.table import Table
from priory.errors import InputError
from priory.estimators.base import Estimator, Predictor
from priory.kernels.arrays import Floats
from priory.neural.fitting import fit_regression
from priory.neural.scorer import Neural
from priory.parallel import jobs, serial_blas

_LARGEST_TARGET = 1e100  # weighted squares of larger ones would overflow


class _NeuralEstimator(Estimator):
    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: str = "relu",
        *,
        biases: bool = True,
        solver: str = "adam",
        learning_rate: float = 0.003,
        momentum: float = 0.9,
        alpha: float = 1e-4,
        batch_size: int = 200,
        max_iter: int = 200,
        early_stopping: bool = True,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-4,
        types: Mapping[Any, str] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.biases = biases
        self.solver = solver
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.alpha = alpha
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.types = types
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def network_(self) -> Network:
        """The trained network, over the encoded columns."""
        (scorer,) = self._model.scorers
        assert isinstance(scorer, Neural)
        return scorer.network

    @property
    def loss_curve_(self) -> Floats:
        """The mean training loss of each epoch."""
        return np.array(self._model.training.objective)

    @property
    def n_iter_(self) -> int:
        return len(self._model.training.objective)

    @property
    def converged_(self) -> bool:
        """Whether training stopped for lack of progress, and not at `max_iter`."""
        return self._model.training.converged


class NeuralClassifier(_NeuralEstimator, Predictor):
    """Fully connected layers and a softmax, trained by backpropagation on the labeled rows.

    Parameters
    ----------
    hidden_layer_sizes : the units of each hidden layer; `()` gives a linear model.
    activation : "relu" or "sigmoid".
    biases : whether the layers have them.
    solver : "adam", or "sgd" with Nesterov's `momentum`.
    learning_rate, batch_size : the size of a step, and the rows that it looks at.
    alpha : adds `alpha / 2` times the squared weights to the mean loss.
    max_iter : the most epochs.
    early_stopping : watch the loss on `validation_fraction` of the rows, and keep the best epoch.
        Without it, or where that is under 20 rows, watch the training loss and keep the last.
    n_iter_no_change, tol : stop after this many epochs, and 100 steps, without a gain of `tol`.
    types, random_state, n_jobs : as in `Classifier`.
    """

    _kind = "neural"


class NeuralRegressor(RegressorMixin, _NeuralEstimator):  # type: ignore[misc]
    """Predicts a number, by least squares. The parameters are those of `NeuralClassifier`."""

    _kind = "regression"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the rows of X. A row whose target is None, NaN or null is skipped."""
        targets = _targets(y)
        options = self.get_params(deep=False)
        with jobs(options.pop("n_jobs")), serial_blas:
            # One class stands for "has a target"; 0 * NaN is still NaN.
            source = MemorySource.of(X, 0 * targets, sample_weight, types=self.types)
            if not source.n_labeled:
                raise InputError("no row has a target, so there is nothing to learn")
            known = targets[source.table.row_numbers(source.labels.labeled)]
            model = fit_regression(
                source, known, **{k: v for k, v in options.items() if k != "types"}
            )
        self.model_ = replace(model, kind=self._kind, options=deepcopy(options))
        return self

    def predict(self, X: Any) -> Floats:
        table = self._table(X, model := self._model)
        predictions = np.empty((table.n_rows, 1))

        def work(block: Table, rows: slice) -> None:
            model.block_scores(block, predictions[rows])

        with jobs(self.n_jobs):
            model.each_block(table, work)
        return predictions[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared on the rows that have a target."""
        predictions, targets = self.predict(X), _targets(y)
        if len(targets) != len(predictions):
            raise InputError(f"X has {len(predictions):,} rows, but y has {len(targets):,} targets")
        known, weight = ~np.isnan(targets), encode_weights(sample_weight, len(targets))
        if not weight[known].any():
            raise InputError("no row has a target, so there is nothing to score")
        return float(r2_score(targets[known], predictions[known], sample_weight=weight[known]))


def _targets(y: Any) -> Floats:
    if y is None:
        raise InputError("fitting or scoring requires y to be passed, but the target y is None")
    if getattr(y, "ndim", 1) == 2:
        y = column_or_1d(y, warn=True)
    values, index = encode_labels(y)
    try:
        numbers = values.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError(f"targets must be numbers, not such as {values[0]!r}") from None
    if (np.abs(numbers) > _LARGEST_TARGET).any():
        raise InputError(f"targets must lie within ±{_LARGEST_TARGET:g}")
    return np.append(numbers, np.nan)[index]

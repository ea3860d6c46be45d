"""Neural networks that read the same raw tables as every other estimator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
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
from priory.estimators.base import Estimator
from priory.estimators.loop import LoopMethods
from priory.kernels.arrays import Floats
from priory.neural.scorer import Neural
from priory.parallel import jobs
from priory.workflow.training import train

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
        (scorer,) = self.model_.scorers
        assert isinstance(scorer, Neural)
        return scorer.network

    @property
    def loss_curve_(self) -> Floats:
        """The mean training loss of each epoch."""
        return np.array(self.model_.training.objective)

    @property
    def n_iter_(self) -> int:
        return len(self.model_.training.objective)

    @property
    def converged_(self) -> bool:
        """Whether training stopped for lack of progress, and not at `max_iter`."""
        return self.model_.training.converged


class NeuralClassifier(_NeuralEstimator, LoopMethods):
    """Fully connected layers and a softmax, trained by backpropagation on the labeled rows.

    Parameters
    ----------
    hidden_layer_sizes : int or tuple of int, default=(100,)
        The units of each hidden layer; `()` gives a linear model.
    activation : {"relu", "sigmoid"}, default="relu"
    biases : bool, default=True
    solver : {"adam", "sgd"}, default="adam"
    learning_rate : float, default=0.003
    momentum : float, default=0.9
        Nesterov's, for "sgd".
    alpha : float, default=1e-4
        Adds `alpha / 2` times the squared weights to the mean loss.
    batch_size : int, default=200
    max_iter : int, default=200
        The most epochs.
    early_stopping : bool, default=True
        Watch the loss on held-out rows, and keep the best epoch. Without it, or with under 20 such
        rows, watch the training loss and keep the last.
    validation_fraction : float, default=0.1
    n_iter_no_change : int, default=10
        Stop after this many epochs, and 100 steps, without a gain of `tol`.
    tol : float, default=1e-4
    types, random_state, n_jobs
        As in `Classifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    expected_accuracy_ : float or None
        The accuracy on held-out labels.
    expected_accuracy_interval_ : tuple of two floats, or None
        Its 95% interval.
    network_ : priory.backprop.Network
    loss_curve_ : ndarray
        The mean training loss of each epoch.
    n_iter_ : int
    converged_ : bool

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> NeuralClassifier().fit(X, y).predict(X).tolist()
    [0, 1, 1, 0]
    """

    _kind = "neural"


class NeuralRegressor(RegressorMixin, _NeuralEstimator):  # type: ignore[misc]
    """Predicts a number, by least squares.

    The parameters are those of `NeuralClassifier`, and so are the attributes `network_`,
    `loss_curve_`, `n_iter_` and `converged_`.

    Examples
    --------
    >>> model = NeuralRegressor().fit([[x] for x in range(100)], [2 * x for x in range(100)])
    >>> round(float(model.predict([[50]])[0]), -1)
    100.0
    """

    _kind = "regression"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the rows that have a target.

        Parameters
        ----------
        X, sample_weight : as in `Classifier.fit`
        y : array-like of shape (n_rows,)
            Numbers. None, NaN or null marks a row to skip.

        Returns
        -------
        self
        """
        targets = _targets(y)
        with jobs(self.n_jobs):
            # One class stands for "has a target"; 0 * NaN is still NaN.
            source = MemorySource.of(X, 0 * targets, sample_weight, types=self.types)
            if not source.n_labeled:
                raise InputError("no row has a target, so there is nothing to learn")
            self.fitted_ = train(source.with_targets(targets), self._recipe)
        return self

    def predict(self, X: Any) -> Floats:
        """The predicted number of each row.

        Parameters
        ----------
        X : rows, as in `fit`

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        table = self._table(X, model := self.model_)
        predictions = np.empty((table.n_rows, 1))

        def work(block: Table, rows: slice) -> None:
            model.block_scores(block, predictions[rows])

        with jobs(self.n_jobs):
            model.each_block(table, work)
        return predictions[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared on the rows that have a target.

        Parameters
        ----------
        X, y, sample_weight : as in `fit`

        Returns
        -------
        float
        """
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

"""Minibatch gradient descent, with early stopping."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from priory.backprop.modules import Array
from priory.backprop.network import Network
from priory.data.folds import FoldPlan
from priory.data.options import non_negative, whole
from priory.errors import InputError
from priory.kernels.arrays import Floats, Ints
from priory.neural import optimizers as descent
from priory.parallel import spans

Loss = Callable[[np.ndarray, Any, Floats], float]

_FEWEST_HELD_OUT = 20  # fewer rows say too little about when to stop
_MOST_HELD_OUT = 20_000
_FEWEST_PATIENT_STEPS = 100  # an epoch of a small table is a step or two


@dataclass(frozen=True)
class Descent:
    """How to train; `NeuralClassifier` describes each setting."""

    solver: str = "adam"
    learning_rate: float = 0.003
    momentum: float = 0.9
    alpha: float = 1e-4
    batch_size: int = 200
    max_iter: int = 200
    early_stopping: bool = True
    validation_fraction: float = 0.1
    n_iter_no_change: int = 10
    tol: float = 1e-4

    def __post_init__(self) -> None:
        if self.solver not in ("adam", "sgd"):
            raise InputError(f"solver must be 'adam' or 'sgd', not {self.solver!r}")
        for name in ("batch_size", "max_iter", "n_iter_no_change"):
            whole(name, getattr(self, name), 1)
        for name in ("learning_rate", "alpha", "tol"):
            non_negative(name, getattr(self, name))
        for name in ("momentum", "validation_fraction"):
            if non_negative(name, getattr(self, name)) >= 1:
                raise InputError(f"{name} must be below 1, not {getattr(self, name)!r}")


@dataclass(frozen=True)
class Examples:
    """`inputs` are dense or CSR rows in single precision; `weights` are positive."""

    inputs: Array
    targets: np.ndarray
    weights: Floats

    def take(self, rows: Ints) -> "Examples":
        dense = isinstance(self.inputs, np.ndarray)  # where take() is several times faster
        inputs = self.inputs.take(rows, axis=0) if dense else self.inputs[rows]
        return Examples(inputs, self.targets[rows], self.weights[rows])


@dataclass(frozen=True)
class Trained:
    """The network of the best epoch, and each epoch's mean training loss."""

    network: Network
    losses: list[float]
    converged: bool


def train(
    network: Network,
    examples: Examples,
    loss: Loss,
    settings: Descent,
    plan: FoldPlan,
    rng: np.random.Generator,
) -> Trained:
    """Descend from `network`, which is in single precision and is overwritten."""
    rows, held_out = _split(examples, settings, plan)
    optimizer = _Optimizer(network, settings)
    batches = spans(len(rows), settings.batch_size)
    # One divisor for all batches, so a heavy row is heavy whatever its company and a short last
    # batch takes a short step.
    batch_weight = examples.weights[rows].mean() * min(settings.batch_size, len(rows))
    scaled = Examples(examples.inputs, examples.targets, examples.weights / batch_weight)
    patience = max(settings.n_iter_no_change, _FEWEST_PATIENT_STEPS // len(batches))

    losses: list[float] = []
    best, lowest, waited = network, math.inf, 0
    while len(losses) < settings.max_iter and waited < patience:
        rng.shuffle(rows)
        with np.errstate(over="ignore", invalid="ignore"):
            total = sum(optimizer.step(scaled.take(rows[a:b]), loss) for a, b in batches)
            losses.append(total * min(settings.batch_size, len(rows)) / len(rows))
            watched = losses[-1] if held_out is None else _mean_loss(network, held_out, loss)
        if not math.isfinite(losses[-1] + watched):
            raise InputError(f"training diverged in epoch {len(losses)}; lower learning_rate")
        waited = 0 if watched < lowest - settings.tol else waited + 1
        if watched < lowest:
            lowest = watched
            best = network if held_out is None else deepcopy(network)
    return Trained(best, losses, converged=waited >= patience)


def _split(examples: Examples, settings: Descent, plan: FoldPlan) -> tuple[Ints, Examples | None]:
    """The rows to train on, and the examples that tell when to stop."""
    rows = np.arange(len(examples.weights))
    share = min(settings.validation_fraction, _MOST_HELD_OUT / len(rows))
    if not settings.early_stopping or share * len(rows) < _FEWEST_HELD_OUT:
        return rows, None
    held_out = plan.holdout(share).validation
    return np.delete(rows, held_out), examples.take(held_out)


def _mean_loss(network: Network, examples: Examples, loss: Loss) -> float:
    total = 0.0
    for start, stop in spans(len(examples.weights), 512):
        outputs, _ = network.forward(examples.inputs[start:stop])
        total += loss(outputs, examples.targets[start:stop], examples.weights[start:stop])
    return total / float(examples.weights.sum())


class _Optimizer:
    def __init__(self, network: Network, settings: Descent) -> None:
        self._network, self._settings, self._steps = network, settings, 0
        self._flat = {name: array.reshape(-1) for name, array in network.parameters.items()}
        self._moments = {
            name: np.zeros((2, flat.size), np.float32) for name, flat in self._flat.items()
        }

    def step(self, batch: Examples, loss: Loss) -> float:
        """Move the weights against the batch's gradient, and return its loss before the move."""
        outputs, values = self._network.forward(batch.inputs)
        error = loss(outputs, batch.targets, batch.weights)
        gradients = self._network.graph.backward(values, outputs)
        self._steps += 1
        settings, rate = self._settings, float(self._settings.learning_rate)
        for name, weights in self._flat.items():
            gradient, moments = gradients[name].ravel(), self._moments[name]
            decay = float(settings.alpha) if name[0] == "w" else 0.0
            if settings.solver == "adam":
                descent.adam(weights, gradient, moments, rate, decay, self._steps)
            else:
                descent.sgd(weights, gradient, moments[0], rate, decay, float(settings.momentum))
        return error

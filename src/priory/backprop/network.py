"""A network of fully connected layers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from priory.backprop.drawing import draw
from priory.backprop.graph import Graph, Step
from priory.backprop.modules import ACTIVATIONS, Affine, Array
from priory.backprop.tracing import trace
from priory.data.stored import stored
from priory.errors import InputError


@stored("network")
@dataclass(frozen=True, eq=False)
class Network:
    """A multilayer perceptron: layers k = h @ w + b, with an activation after all but the last.

    Parameters
    ----------
    weights : tuple of ndarray
        A matrix (units before, units after) for each layer.
    biases : tuple of ndarray
        A vector for each layer, or empty.
    activation : {"relu", "sigmoid"}

    Examples
    --------
    >>> network = Network.from_weights([[[1, 1]], [[1], [1]]], activation="sigmoid")
    >>> network.sizes, network.predict([[0.0]])
    ((1, 2, 1), array([[1.]]))
    """

    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]
    activation: str

    def __post_init__(self) -> None:
        if not isinstance(self.activation, str) or self.activation not in ACTIVATIONS:
            raise InputError(f"activation must be 'relu' or 'sigmoid', not {self.activation!r}")
        if not self.weights or any(matrix.ndim != 2 for matrix in self.weights):
            raise InputError("a network needs a matrix of weights for each layer")
        if [matrix.shape for matrix in self.weights] != list(pairwise(self.sizes)):
            raise InputError("each matrix of weights needs a row for each column of the one before")
        if self.biases and [bias.shape for bias in self.biases] != [(n,) for n in self.sizes[1:]]:
            raise InputError(f"the biases must be vectors of lengths {self.sizes[1:]}")
        if not all(
            a.dtype.kind == "f" and np.isfinite(a).all() for a in self.weights + self.biases
        ):
            raise InputError("weights and biases must be finite floats")

    @classmethod
    def from_weights(
        cls,
        weights: Sequence[ArrayLike],
        biases: Sequence[ArrayLike] = (),
        activation: str = "sigmoid",
    ) -> "Network":
        """A network in double precision, from nested lists or arrays.

        Parameters
        ----------
        weights, biases : sequence of array-like
        activation : {"relu", "sigmoid"}, default="sigmoid"

        Returns
        -------
        Network
        """
        return cls(
            tuple(np.array(matrix, np.float64) for matrix in weights),
            tuple(np.array(bias, np.float64) for bias in biases),
            activation,
        )

    @classmethod
    def random(
        cls, sizes: Sequence[int], activation: str, biases: bool, rng: np.random.Generator
    ) -> "Network":
        """A start for training, in single precision, with Glorot and Bengio's uniform spread.

        Parameters
        ----------
        sizes : sequence of int
            The number of units in each layer, inputs first.
        activation : {"relu", "sigmoid"}
        biases : bool
        rng : numpy.random.Generator

        Returns
        -------
        Network
        """
        spreads = [np.sqrt(6 / (before + after)) for before, after in pairwise(sizes)]
        weights = tuple(
            rng.uniform(-spread, spread, shape).astype(np.float32)
            for spread, shape in zip(spreads, pairwise(sizes), strict=True)
        )
        offsets = tuple(
            rng.uniform(-spread, spread, size).astype(np.float32)
            for spread, size in zip(spreads, sizes[1:], strict=True)
        )
        return cls(weights, offsets if biases else (), activation)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of units in each layer, inputs first."""
        return (self.weights[0].shape[0], *(matrix.shape[1] for matrix in self.weights))

    @cached_property
    def parameters(self) -> dict[str, np.ndarray]:
        """The weights "w1", "w2", ... and biases "b1", "b2", ..., as the graph names them."""
        return {
            f"{letter}{layer}": array
            for letter, arrays in (("w", self.weights), ("b", self.biases))
            for layer, array in enumerate(arrays, 1)
        }

    @cached_property
    def graph(self) -> Graph:
        """From the input "h0" through sums "k1", ... and activations "h1", ... to the last sum."""
        steps = []
        for layer in range(1, len(self.weights) + 1):
            inputs = (f"h{layer - 1}", f"w{layer}", f"b{layer}")
            steps.append(Step(f"k{layer}", Affine(), inputs if self.biases else inputs[:2]))
            steps.append(Step(f"h{layer}", ACTIVATIONS[self.activation], (f"k{layer}",)))
        return Graph(steps[:-1], self.parameters)

    def forward(self, rows: Array) -> tuple[Array, dict[str, Array]]:
        """The forward pass of a batch.

        Parameters
        ----------
        rows : ndarray or sparse matrix of shape (n_rows, n_inputs)

        Returns
        -------
        outputs : ndarray of shape (n_rows, n_outputs)
        values : dict of str to ndarray
            All that `graph.backward` needs.
        """
        values = self.graph.forward({"h0": rows, **self.parameters})
        return values[self.graph.steps[-1].output], values

    def predict(self, rows: ArrayLike) -> np.ndarray:
        """The last layer's sums, in double precision.

        Parameters
        ----------
        rows : array-like of shape (n_rows, n_inputs)

        Returns
        -------
        ndarray of shape (n_rows, n_outputs)
        """
        rows = np.asarray(rows, np.float64)
        if rows.ndim != 2 or rows.shape[1] != self.sizes[0]:
            raise InputError(f"the network takes rows of {self.sizes[0]} inputs, not {rows.shape}")
        return np.asarray(self.forward(rows)[0])

    def trace(
        self,
        x: ArrayLike,
        target: ArrayLike,
        loss: str = "squared_error",
        assume: Mapping[str, float] | None = None,
    ) -> "Trace":
        """Follow one example forward and back, number by number.

        Parameters
        ----------
        x : array-like of shape (n_inputs,)
        target : array-like of shape (n_outputs,), or int
            For cross-entropy, the index of the right output.
        loss : {"squared_error", "cross_entropy"}, default="squared_error"
        assume : mapping of str to float, optional
            Replaces computed values by name, to follow a calculation done with rounded numbers.

        Returns
        -------
        Trace
        """
        passes = trace(self.graph, self.parameters, self.sizes, x, target, loss, assume or {})
        return Trace(self, *passes)

    def draw(self) -> str:
        """The network as SVG, which a notebook shows by itself."""
        return self._draw({}, {})

    def _draw(self, values: Mapping[str, float], gradients: Mapping[str, float]) -> str:
        return draw(self.sizes, self.weights, self.biases, self.activation, values, gradients)

    _repr_svg_ = draw


@dataclass(frozen=True, repr=False)
class Trace:
    """One example's forward and backward pass, as `Network.trace` returns it.

    Attributes
    ----------
    network : Network
    values : dict of str to float
        `values["h1"]` is h1.
    local : dict of (str, str) to float
        `local["y", "h1"]` is dy/dh1.
    gradients : dict of str to float
        `gradients["w1"]` is dloss/dw1.
    """

    network: Network
    values: dict[str, float]
    local: dict[tuple[str, str], float]
    gradients: dict[str, float]

    def __repr__(self) -> str:
        sections = {
            "forward": self.values,
            "local derivatives": {f"d{a}/d{b}": value for (a, b), value in self.local.items()},
            "gradients": {f"dloss/d{name}": value for name, value in self.gradients.items()},
        }
        width = max(len(name) for lines in sections.values() for name in lines)
        return "\n".join(
            "\n".join(
                [title, *(f"  {name:<{width}} {value: .6f}" for name, value in lines.items())]
            )
            for title, lines in sections.items()
        )

    def draw(self) -> str:
        """The network as SVG, with this example's values and gradients."""
        return self.network._draw(self.values, self.gradients)

    _repr_svg_ = draw

"""The steps of a computation. Each knows its own derivative and nothing about the others."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

Array = Any  # rows by columns, of either precision; a network's input may be SciPy sparse


class Module(ABC):
    """A differentiable step. Subclass it to add one to a `Graph`."""

    @abstractmethod
    def forward(self, inputs: Sequence[Array]) -> Array:
        """Compute the step.

        Parameters
        ----------
        inputs : sequence of ndarray

        Returns
        -------
        ndarray
            The output, as a new array.
        """

    @abstractmethod
    def backward(self, upstream: Array, inputs: Sequence[Array], output: Array, wrt: int) -> Array:
        """The vector-Jacobian product: `upstream` times the local derivative.

        Parameters
        ----------
        upstream : ndarray
            The gradient of the output.
        inputs : sequence of ndarray
        output : ndarray
            What `forward` made of `inputs`.
        wrt : int

        Returns
        -------
        ndarray
            The gradient of `inputs[wrt]`.
        """


class Affine(Module):
    """x @ w, plus a bias if there is a third input."""

    def forward(self, inputs: Sequence[Array]) -> Array:
        output = inputs[0] @ inputs[1]
        if len(inputs) == 3:
            output += inputs[2]
        return output

    def backward(self, upstream: Array, inputs: Sequence[Array], output: Array, wrt: int) -> Array:
        if wrt == 0:
            return np.dot(upstream, inputs[1].T)
        if wrt == 1:
            return inputs[0].T @ upstream
        return np.ones(len(upstream), upstream.dtype) @ upstream  # BLAS beats sum(axis=0)


class Sigmoid(Module):
    """1 / (1 + exp(-x)), whose derivative is h (1 - h) at output h."""

    def forward(self, inputs: Sequence[Array]) -> Array:
        output = np.tanh(0.5 * inputs[0])  # the same curve, and it cannot overflow
        output *= 0.5
        output += 0.5
        return output

    def backward(self, upstream: Array, inputs: Sequence[Array], output: Array, wrt: int) -> Array:
        gradient = 1 - output
        gradient *= output
        gradient *= upstream
        return gradient


class ReLU(Module):
    """max(x, 0), whose derivative at 0 is taken as 0."""

    def forward(self, inputs: Sequence[Array]) -> Array:
        return np.maximum(inputs[0], 0)

    def backward(self, upstream: Array, inputs: Sequence[Array], output: Array, wrt: int) -> Array:
        return upstream * (output > 0)


class Add(Module):
    """The sum of two arrays of one shape."""

    def forward(self, inputs: Sequence[Array]) -> Array:
        return inputs[0] + inputs[1]

    def backward(self, upstream: Array, inputs: Sequence[Array], output: Array, wrt: int) -> Array:
        return upstream


class Multiply(Module):
    """The product of two arrays of one shape, cell by cell."""

    def forward(self, inputs: Sequence[Array]) -> Array:
        return inputs[0] * inputs[1]

    def backward(self, upstream: Array, inputs: Sequence[Array], output: Array, wrt: int) -> Array:
        return upstream * inputs[1 - wrt]


ACTIVATIONS: dict[str, Module] = {"relu": ReLU(), "sigmoid": Sigmoid()}

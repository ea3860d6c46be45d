"""Modules wired together by the names of their values, and the chain rule over them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from priory.backprop.modules import Array, Module
from priory.errors import InputError


class Step(NamedTuple):
    output: str
    module: Module
    inputs: tuple[str, ...]


class Graph:
    """A computational graph with reverse-mode differentiation.

    Parameters
    ----------
    steps : iterable of (str, Module, tuple of str)
        Each step's output, module and inputs, in the order they run. The last gives the result.
    weights : iterable of str
        The names that get a gradient.

    Examples
    --------
    >>> from priory.backprop import Multiply
    >>> square = Graph([("y", Multiply(), ("w", "w"))], weights=["w"])
    >>> square.backward(square.forward({"w": 3.0}), 1.0)["w"]
    6.0
    """

    def __init__(
        self, steps: Iterable[tuple[str, Module, tuple[str, ...]]], weights: Iterable[str]
    ) -> None:
        self.steps = [Step(*step) for step in steps]
        self._learned = set(weights)  # and all that depends on them: the rest needs no gradient
        named: set[str] = set()
        for step in self.steps:
            named.update(step.inputs)
            if step.output in named:
                raise InputError(f"{step.output!r} is used or computed before its own step")
            named.add(step.output)
            if self._learned.intersection(step.inputs):
                self._learned.add(step.output)

    def forward(self, given: Mapping[str, Array]) -> dict[str, Array]:
        """Run every step.

        Parameters
        ----------
        given : mapping of str to ndarray
            The inputs and weights.

        Returns
        -------
        dict of str to ndarray
            Those, and each step's output.
        """
        values = dict(given)
        for output, module, inputs in self.steps:
            values[output] = module.forward([values[name] for name in inputs])
        return values

    def backward(self, values: Mapping[str, Array], upstream: Array) -> dict[str, Array]:
        """Apply the chain rule from the result back to the weights.

        Parameters
        ----------
        values : mapping of str to ndarray
            What `forward` returned.
        upstream : ndarray
            The gradient of the result.

        Returns
        -------
        dict of str to ndarray
            The gradient of the weights and of all that depends on them.
        """
        gradients = {self.steps[-1].output: upstream}
        for output, module, inputs in reversed(self.steps):
            if output not in gradients:
                continue
            arrays = [values[name] for name in inputs]
            for wrt, name in enumerate(inputs):
                if name in self._learned:
                    gradient = module.backward(gradients[output], arrays, values[output], wrt)
                    # The multivariate chain rule: each path that a value takes adds its share.
                    gradients[name] = gradients[name] + gradient if name in gradients else gradient
        return gradients

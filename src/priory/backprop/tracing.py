"""One example's way through a network and back, by the same modules that train it."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from priory.backprop.graph import Graph, Step
from priory.backprop.losses import softmax_cross_entropy, squared_error
from priory.backprop.names import by_cell, cell_name
from priory.errors import InputError


def trace(
    graph: Graph,
    parameters: Mapping[str, np.ndarray],
    sizes: tuple[int, ...],
    x: ArrayLike,
    target: ArrayLike,
    loss: str,
    assume: Mapping[str, float],
) -> tuple[dict[str, float], dict[tuple[str, str], float], dict[str, float]]:
    """The values, the local derivatives and the gradients, each by name."""
    steps, computed = graph.steps, {"h0": _one_row(x, sizes[0], "x")}
    values = {**computed, **parameters}
    unused = dict(assume)
    local: dict[tuple[str, str], float] = {}
    for step in steps:
        output = step.module.forward([values[name] for name in step.inputs])
        for unit in range(output.shape[1]):
            output[0, unit] = unused.pop(cell_name(sizes, step.output, unit), output[0, unit])
        computed[step.output] = values[step.output] = output
        local.update(_local_derivatives(sizes, step, values))
    if unused:
        raise InputError(f"the network computes no value named {next(iter(unused))!r}")

    slope = output.copy()
    error = _loss(loss, slope, target)
    local.update((("loss", y), d) for y, d in by_cell(sizes, {steps[-1].output: slope}).items())
    gradients = by_cell(sizes, graph.backward(values, slope))
    return {**by_cell(sizes, computed), "loss": error}, local, gradients


def _local_derivatives(
    sizes: tuple[int, ...], step: Step, values: dict[str, np.ndarray]
) -> Iterator[tuple[tuple[str, str], float]]:
    """Passing back a 1 from one unit alone gives that unit's derivatives."""
    output, inputs = values[step.output], [values[name] for name in step.inputs]
    for unit, alone in enumerate(np.eye(output.shape[1])):
        own = cell_name(sizes, step.output, unit)
        for wrt, name in enumerate(step.inputs):
            slopes = step.module.backward(alone[None], inputs, output, wrt)
            if name[0] == "w":
                cells = [((i, unit), slope) for i, slope in enumerate(slopes[:, unit])]
                yield from (((own, cell_name(sizes, name, *at)), float(d)) for at, d in cells)
            else:
                # A sum reads every unit before it; biases and activations are one to one.
                for i in range(slopes.size) if name[0] == "h" else [unit]:
                    yield (own, cell_name(sizes, name, i)), float(slopes.flat[i])


def _loss(loss: str, outputs: np.ndarray, target: ArrayLike) -> float:
    n_outputs = outputs.shape[1]
    if loss == "squared_error":
        return squared_error(outputs, _one_row(target, n_outputs, "target"), np.ones(1))
    if loss != "cross_entropy":
        raise InputError(f"loss must be 'squared_error' or 'cross_entropy', not {loss!r}")
    if _one_row(target, 1, "target").item() not in range(n_outputs):
        raise InputError(f"target must be an output's index, 0 to {n_outputs - 1}, not {target!r}")
    return softmax_cross_entropy(outputs, np.array(target, np.int32).reshape(1), np.ones(1))


def _one_row(values: ArrayLike, size: int, name: str) -> np.ndarray:
    row = np.array(values, np.float64).reshape(1, -1)
    if row.size != size or not np.isfinite(row).all():
        raise InputError(f"{name} must be {size} finite number(s), not {values!r}")
    return row

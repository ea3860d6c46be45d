"""A name for each number in a network, as one would write it by hand."""

import numpy as np


def cell_name(sizes: tuple[int, ...], array: str, *index: int) -> str:
    """The name of one cell of an array of the network's graph; units count from 1.

    Inputs are x, sums k, activations h and outputs y. Weights and biases are w and b, but v and c
    into the output of a hidden layer. Then come the layer, if there are several hidden ones, and
    each index that could be other than 1.

    >>> cell_name((1, 2, 1), "w2", 1, 0), cell_name((3, 4, 4, 1), "w2", 0, 2)
    ('v2', 'w2_1_3')
    """
    letter, layer, depth = array[0], int(array[1:]), len(sizes) - 1
    shape = sizes[layer - 1 : layer + 1] if letter == "w" else sizes[layer : layer + 1]
    numbers = [i + 1 for i, size in zip(index, shape, strict=True) if size > 1]
    if layer == 0:
        letter = "x"
    elif layer == depth:
        letter = {"k": "y", "w": "v", "b": "c"}[letter] if depth > 1 or letter == "k" else letter
    elif depth > 2:
        numbers.insert(0, layer)
    return letter + "_".join(map(str, numbers))


def by_cell(sizes: tuple[int, ...], arrays: dict[str, np.ndarray]) -> dict[str, float]:
    """Every number in the arrays of one example, by name."""
    return {
        cell_name(sizes, name, *index): float(value)
        for name, array in arrays.items()
        for index, value in np.ndenumerate(array if name[0] == "w" else array.ravel())
    }

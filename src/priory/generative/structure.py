"""Which columns depend on which, given the class."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from priory.errors import InputError
from priory.kernels.arrays import Floats, Ints

Parents = list[list[int]]  # for each column, the most useful parent first


def spanning_forest(gains: Floats) -> Parents:
    """Prim's maximum spanning forest over the finite gains. Ties go to the earlier column.

    Each tree is rooted at its first column. With conditional mutual information for gains, this
    is the tree of Chow and Liu (1968) as Friedman, Geiger and Goldszmidt (1997) use it.
    """
    n_columns = len(gains)
    parents: Parents = [[] for _ in range(n_columns)]
    best, nearest = np.full(n_columns, -np.inf), np.zeros(n_columns, np.int64)
    outside = np.arange(n_columns)
    while len(outside):
        column = int(outside[best[outside].argmax()])
        if best[column] > -np.inf:
            parents[column] = [int(nearest[column])]
        outside = outside[outside != column]
        closer = gains[column] > best
        best[closer], nearest[closer] = gains[column, closer], column
    return parents


def k_dependence(relevance: Floats, gains: Floats, k: int, sizes: Ints, most_cells: int) -> Parents:
    """Sahami's (1996) order: up to k parents, from among the columns that say more of the class."""
    order = np.argsort(-relevance, kind="stable")
    parents: Parents = [[] for _ in order]
    for rank, column in enumerate(order):
        earlier, cells = order[:rank], int(sizes[column]) + 1
        ranked = earlier[np.argsort(-gains[column, earlier], kind="stable")]
        for parent in ranked[gains[column, ranked] > -np.inf][:k].tolist():
            cells *= int(sizes[parent]) + 1
            if cells <= most_cells:
                parents[column].append(parent)
    return parents


def from_edges(edges: Sequence[tuple[int, int]], names: Sequence[str]) -> Parents:
    parents: Parents = [[] for _ in names]
    for parent, child in dict.fromkeys(edges):
        parents[child].append(parent)
    try:
        TopologicalSorter(dict(enumerate(parents))).prepare()
    except CycleError as error:
        cycle = " -> ".join(names[column] for column in error.args[1])
        raise InputError(f"the edges form a cycle: {cycle}") from None
    return parents


def members_of(parents: Parents) -> Ints:
    """The terms of a grid, with room for one parent at least."""
    members = np.full((len(parents), 1 + max(1, *map(len, parents))), -1)
    for column, theirs in enumerate(parents):
        members[column, : 1 + len(theirs)] = column, *theirs
    return members

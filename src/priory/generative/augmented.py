"""Naive Bayes with dependencies between columns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from priory.data.limits import MAX_TABLE_CELLS
from priory.data.options import non_negative, whole
from priory.data.schema import Kind, Schema
from priory.data.source import Sample, Source
from priory.errors import InputError, LimitError
from priory.features.categorical.grid import Grid
from priory.features.categorical.levels import Levels
from priory.features.views import CodeView, Joined
from priory.generative import structure as search
from priory.generative.semi_supervised import fit_generative
from priory.information.dependence import class_information, pair_information
from priory.kernels.arrays import Floats, Ints
from priory.likelihoods.averaged import Averaged, hub_grid
from priory.likelihoods.binned import choose_bins
from priory.likelihoods.chow_liu import Tree
from priory.likelihoods.conditional import Conditional
from priory.likelihoods.summary import AnyFactor
from priory.model.model import Model

STRUCTURES = ("chain", "tree", "forest", "kdb", "averaged")
_MOST_BINS = 12
_SEARCHED_COLUMNS = 500  # the most telling ones; pairs grow as the square of this
_SEARCHED_CELLS = 2**23  # that a searched structure may take in all, over all classes
_MOST_HUBS = 64


def fit_augmented(
    source: Source,
    *,
    structure: str | Sequence[tuple[Any, Any]] = "tree",
    k: int = 2,
    alpha: float = 1.0,
    n_bins: int | None = None,
    **em_options: Any,
) -> Model:
    if isinstance(structure, str) and structure not in STRUCTURES:
        raise InputError(
            f"structure {structure!r} is unknown; choose from {', '.join(STRUCTURES)}, or give "
            "(parent, child) pairs"
        )
    alpha, n_bins = non_negative("alpha", alpha), n_bins and whole("n_bins", n_bins, 1)
    choose = partial(_factors, structure, whole("k", k, 0), alpha, n_bins)
    return fit_generative(source, choose, **em_options)


def _factors(
    structure: str | Sequence[Any], k: int, alpha: float, n_bins: int | None, source: Source
) -> list[AnyFactor]:
    factors: list[AnyFactor] = []
    if n_columns := len(source.schema.of_kind(Kind.NUMBER, Kind.DATE, Kind.CATEGORY)):
        sample = source.filled_sample(n_columns)
        factors.append(_tables(structure, k, alpha, _codes(sample, n_bins), sample))
    if (texts := source.schema.of_kind(Kind.TEXT)).size:
        from priory.likelihoods.bag_of_words import text

        factors += [text(column, alpha) for column in texts.tolist()]
    return factors


def _codes(sample: Sample, n_bins: int | None) -> CodeView:
    schema, parts = sample.table.schema, list[CodeView]()
    if (categories := schema.of_kind(Kind.CATEGORY)).size:
        parts.append(Levels.found(sample.table, categories))
    if (numbers := schema.of_kind(Kind.NUMBER, Kind.DATE)).size:
        parts.append(choose_bins(sample, numbers, n_bins, _MOST_BINS))
    return Joined(tuple(parts))


def _tables(
    structure: str | Sequence[Any], k: int, alpha: float, codes: CodeView, sample: Sample
) -> AnyFactor:
    schema, n_classes = sample.table.schema, sample.labels.n_classes
    if isinstance(structure, str) and structure == "averaged":
        hubs = _hubs(codes, sample)
        if len(hubs):
            return Averaged(hub_grid(codes, hubs), alpha)
        structure = []
    if not isinstance(structure, str):
        parents = _given(structure, codes, schema)
    elif structure == "chain":
        linked = np.argsort(codes.columns)
        linked = linked[codes.sizes[linked] > 0]
        parents = search.from_edges(list(pairwise(linked.tolist())), _names(codes, schema))
    else:
        parents = _searched(structure, k, codes, sample)
    grid = Grid(codes, search.members_of(parents))
    if grid.n_cells * n_classes > MAX_TABLE_CELLS // 8:  # estimating holds several such tables
        widest = schema.name(grid.columns[grid.shapes.prod(axis=1, dtype=float).argmax()])
        raise LimitError(
            f"this structure needs {grid.n_cells * n_classes:,} counts, most of them for column "
            f"{widest!r}, and the limit is {MAX_TABLE_CELLS // 8:,}; ignore that column or let "
            '"tree" choose the edges'
        )
    return (Tree if grid.members.shape[1] == 2 else Conditional)(grid, alpha)


def _names(codes: CodeView, schema: Schema) -> list[str]:
    return [schema.name(column) for column in codes.columns.tolist()]


def _given(edges: Sequence[Any], codes: CodeView, schema: Schema) -> search.Parents:
    where = {column: position for position, column in enumerate(codes.columns.tolist())}

    def position(column: object) -> int:
        if schema.position(column) not in where:
            raise InputError(f"column {column!r} is text or ignored, so it can have no edge")
        return where[schema.position(column)]

    if not np.iterable(edges) or any(isinstance(e, str) or np.shape(e) != (2,) for e in edges):
        raise InputError(f"structure must be a name or (parent, child) pairs, not {edges!r}")
    pairs = [(position(parent), position(child)) for parent, child in edges]
    # A column without a single value cannot be summed out, and tells its children nothing.
    return search.from_edges(
        [pair for pair in pairs if codes.sizes[pair[0]]], _names(codes, schema)
    )


def _relevance(codes: CodeView, sample: Sample) -> Floats:
    table, labels = sample
    found = class_information(table.read(codes), codes.sizes, labels.index, labels.weight)
    return _settled(found.corrected)


def _settled(bits: Floats) -> Floats:
    """Rounded, so that the order in which rows were added cannot break a tie."""
    return np.round(bits, 10)


def _searched(structure: str, k: int, codes: CodeView, sample: Sample) -> search.Parents:
    (table, labels), relevance = sample, _relevance(codes, sample)
    eligible = np.flatnonzero(codes.sizes > 0)
    eligible = eligible[np.argsort(-relevance[eligible], kind="stable")[:_SEARCHED_COLUMNS]]
    most_cells = max(_SEARCHED_CELLS // (labels.n_classes * max(len(eligible), 1)), 256)
    eligible = eligible[3 * (codes.sizes[eligible] + 1) <= most_cells]
    eligible = eligible[np.argsort(codes.columns[eligible])]
    sizes, cells = codes.sizes[eligible], table.read(codes)
    if not np.array_equal(eligible, np.arange(cells.shape[1])):
        cells = cells.take(eligible, axis=1)
    pairs = pair_information(cells, sizes, labels.index, labels.weight)
    gains = _settled(pairs.bits)
    if structure == "forest":
        # Schwarz's criterion: each parameter costs half the logarithm of the rows.
        cost = pairs.freedom * np.log2(np.maximum(pairs.weight, 2)) / 2
        gains = _settled(pairs.bits - cost / np.maximum(pairs.weight, 1e-300))
        gains[gains <= 0] = -np.inf
    gains[np.outer(sizes + 1, sizes + 1) > most_cells] = -np.inf
    if structure == "kdb":
        found = search.k_dependence(relevance[eligible], gains, k, sizes, most_cells)
    else:
        found = search.spanning_forest(gains)
    parents: search.Parents = [[] for _ in codes.columns]
    for column, theirs in zip(eligible.tolist(), found, strict=True):
        parents[column] = eligible[theirs].tolist()
    return parents


def _hubs(codes: CodeView, sample: Sample) -> Ints:
    """Every column, or where that is too much, the most telling ones that fit."""
    order = np.argsort(-_relevance(codes, sample), kind="stable")
    cost = (codes.sizes[order] + 1) * (codes.sizes + 1).sum() * sample.labels.n_classes
    affordable = (cost <= _SEARCHED_CELLS // 4) & (codes.sizes[order] > 0)
    order, cost = order[affordable], cost[affordable]
    return np.sort(order[np.cumsum(cost) <= _SEARCHED_CELLS][:_MOST_HUBS])

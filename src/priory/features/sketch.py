"""A cheap stand-in for rows, to find those that are equal or nearly so. No label is used."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priory.data.schema import Kind
from priory.data.sparse import Sparse
from priory.data.table import Table
from priory.features.text.terms import corpus_of
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.jit import kernel

WIDTH = 64  # distances in this many random directions are off by about a tenth
_MOST_COLUMNS = 200
_MISSING = np.finfo(np.float64).max
_FARTHEST = 4.0  # spreads from a column's center


@dataclass(frozen=True, eq=False)
class Sketch:
    """Some rows of a table: each cell as a number, and each row as a point."""

    table: Table  # whole, since a fit cuts its texts into words anyway
    rows: Ints
    columns: Ints
    cells: Floats  # (columns, rows); a string is its hash, and a missing cell the largest number

    @classmethod
    def of(cls, table: Table, rows: Ints, columns: Ints) -> Sketch:
        part = table.take(rows) if len(rows) < table.n_rows or np.any(np.diff(rows) < 0) else table
        if table.schema.sparse:
            keys = _count_sketch(part.values(columns), 2).T.astype(np.float64)
            return cls(table, rows, columns[:0], np.ascontiguousarray(keys))
        columns = columns[:: -(-len(columns) // _MOST_COLUMNS) or 1]
        cells, strings = np.empty((len(columns), len(rows))), table.schema.strings[columns]
        cells[~strings] = part.numbers(columns[~strings]).T
        np.nan_to_num(cells, copy=False, nan=_MISSING, posinf=1e300, neginf=-1e300)
        for at in np.flatnonzero(strings):
            cells[at] = cell_keys(part, int(columns[at]))
        return cls(table, rows, columns, cells)

    @cached_property
    def keys(self) -> Ints:
        """Equal for equal rows."""
        return mixed(self.cells)

    @cached_property
    def points(self) -> Singles:
        """(rows, at most WIDTH), in which each column has about unit variance."""
        schema, table = self.table.schema, self.table
        if schema.sparse:
            amounts = table.take(self.rows).values(schema.of_kind(Kind.NUMBER, Kind.CATEGORY))
            assert isinstance(amounts, Sparse)
            return _count_sketch(amounts.with_values(np.arcsinh(amounts.values)), WIDTH)
        kinds = schema.kinds[self.columns]
        ordered = np.flatnonzero((kinds == Kind.NUMBER) | (kinds == Kind.DATE))
        levels, texts = np.flatnonzero(kinds == Kind.CATEGORY), self.columns[kinds == Kind.TEXT]
        scores = _scores(self.cells[ordered])
        if len(ordered) == len(self.columns) <= WIDTH:
            return np.ascontiguousarray(scores.T)
        signs = np.random.default_rng(0).choice(
            np.array([-1, 1], np.float32), (len(ordered), WIDTH)
        )
        points = scores.T @ (signs / np.float32(WIDTH**0.5))
        _add_levels(self.cells[levels].view(np.uint64), points)
        for column in texts.tolist():
            points += _words(table, column, self.rows)
        return np.asarray(points)


def cell_keys(table: Table, column: int) -> Floats:
    """A number for each cell, which equal cells share."""
    if not table.schema.strings[column]:
        return np.nan_to_num(table.numbers(np.array([column]))[:, 0], nan=_MISSING)
    strings = table.texts(column)
    keys = (strings.hash().to_numpy() >> np.uint64(11)).astype(np.float64)
    return np.where(strings.is_null().to_numpy(), _MISSING, keys) if strings.has_nulls() else keys


def mixed(cells: Floats) -> Ints:
    """A hash of each row of (columns, rows) cells."""
    keys = np.zeros(cells.shape[1], np.uint64)
    _mix(np.add(cells, 0.0).view(np.uint64), keys)  # adding 0 makes -0.0 into 0.0
    return keys.view(np.int64)


def is_missing(keys: Floats) -> np.ndarray:
    return np.asarray(keys == _MISSING)


def _scores(cells: Floats) -> Singles:
    """Around the median, in mean absolute deviations. A missing cell lies at the median."""
    some = np.sort(cells[:, :: cells.shape[1] // 500 + 1], axis=1)
    present = (some < _MISSING).sum(axis=1, keepdims=True)
    center = np.take_along_axis(some, present // 2 % some.shape[1], axis=1).clip(max=1e300)
    spread = np.abs(np.where(some < _MISSING, some, center) - center).mean(axis=1, keepdims=True)
    with np.errstate(over="ignore"):
        scores = (np.where(cells < _MISSING, cells, center) - center) / (1.25 * spread + 1e-300)
    return np.asarray(scores.clip(-_FARTHEST, _FARTHEST), np.float32)


def _words(table: Table, column: int, rows: Ints) -> Singles:
    """Words by their rarity. A text counts as about three columns."""
    corpus = corpus_of(table, column)
    counts = np.bincount(corpus.tokens, minlength=len(corpus.words))
    rarity, corpus = np.log1p(len(corpus) / counts.clip(1)), corpus[rows]
    words = Sparse(corpus.offsets, corpus.tokens, rarity[corpus.tokens], len(counts))
    points = _count_sketch(words, WIDTH)
    return np.asarray(points * (3 / (np.vecdot(points, points) + 1e-9)[:, None]) ** 0.5)


def _count_sketch(amounts: Sparse | np.ndarray, width: int) -> Singles:
    """Each feature goes to one random place, with a random weight (Charikar et al., 2002)."""
    assert isinstance(amounts, Sparse)
    points = np.zeros((len(amounts), width), np.float32)
    _add_entries(amounts.starts, amounts.indices, np.nan_to_num(amounts.values), points)
    return points


@kernel
def _scrambled(key: np.uint64) -> np.uint64:
    key = (key ^ key >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ key >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return key ^ key >> np.uint64(32)


@kernel
def _mix(cells: np.ndarray, keys: np.ndarray) -> None:
    for j in range(cells.shape[0]):
        for i in range(cells.shape[1]):
            keys[i] = _scrambled(keys[i] + cells[j, i] + np.uint64(1))


@kernel
def _add_levels(cells: np.ndarray, points: Singles) -> None:
    """Each level is a random vector of signs, one for each bit of its scrambled key."""
    for i in range(cells.shape[1]):
        for j in range(cells.shape[0]):
            key = _scrambled(cells[j, i] + np.uint64(j + 1))
            for k in range(WIDTH):
                points[i, k] += np.float32(0.125 if key >> np.uint64(k) & np.uint64(1) else -0.125)


@kernel
def _add_entries(starts: Ints, indices: np.ndarray, values: Floats, points: Singles) -> None:
    for i in range(len(points)):
        for entry in range(starts[i], starts[i + 1]):
            key = _scrambled(np.uint64(indices[entry] + 1))
            size = 0.5 + (key >> np.uint64(40)) / 2.0**24
            place = (key >> np.uint64(1) & np.uint64(0xFFFF)) % np.uint64(points.shape[1])
            points[i, place] += min(values[entry], 1e18) * (size if key & np.uint64(1) else -size)

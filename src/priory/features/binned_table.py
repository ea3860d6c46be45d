"""Columns of every kind as one byte a cell, and from those bytes as standardized vectors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import NormalDist

import numpy as np

from priory.data.schema import Kind, Schema
from priory.data.sparse import offsets_of
from priory.data.stored import require, require_finite, require_shape, require_within, stored
from priory.data.table import Table, View
from priory.features.categorical.grid import Grid
from priory.features.categorical.levels import Levels
from priory.features.numeric.bins import Bins, edges_at, quantile_cuts, weighted_values
from priory.features.numeric.calendar import Calendar
from priory.features.numeric.differences import Differences, close_pairs, gaps
from priory.features.text.components import TextComponents
from priory.features.views import CodeView, DenseView, Joined
from priory.kernels.arrays import Bytes, Codes, Flags, Floats, Ints, Singles
from priory.kernels.jit import kernel
from priory.symbolic import Graph, Tensor

MOST_INDICATORS = 24  # levels of one column that get a feature each
_MOST_LEVELS = 62  # with codes for missing and rare, a tree holds a set of them in 64 bits
_INDICATOR_BUDGET = 400  # over all columns
_SURVEY_ROWS = 20_000
_COMPONENT = 0.7  # so that a text weighs as a few numbers do
_INDICATOR = 1.2  # two different levels then lie about as far apart as two random numbers


@stored("byte codes")
@dataclass(frozen=True, eq=False)
class ByteCodes(View[Bytes]):
    """Some columns of a code view, moved up by one: 0 is a missing number or a rare level."""

    source: CodeView
    kept: Ints
    ordered: Flags  # for each kept column, whether its codes are bins rather than levels

    @cached_property
    def columns(self) -> Ints:  # type: ignore[override]
        return self.source.columns[self.kept]

    @cached_property
    def starts(self) -> Codes:
        """Where each column's codes start, when all are numbered in a row."""
        return offsets_of(self.source.sizes[self.kept] + 1).astype(np.int32)

    def read(self, table: Table) -> Bytes:
        codes = table.read(self.source).astype(np.uint8)
        if len(self.kept) < codes.shape[1]:
            codes = codes.take(self.kept, axis=1)
        codes += 1
        return codes

    def export(self, graph: Graph) -> Tensor:
        codes: Tensor = graph.read(self.source)
        return codes.take(self.kept) + 1

    def check(self, schema: Schema) -> None:
        self.source.check(schema)
        require(self.kept.ndim == 1 and (np.diff(self.kept) > 0).all(), "kept columns")
        require_within(self.kept, 0, len(self.source.columns), "kept columns")
        require_within(self.source.sizes, 0, 256, "number of codes")
        require_shape(self.ordered, self.kept.shape, "kept columns")


@stored("features")
@dataclass(frozen=True, eq=False)
class Features(DenseView):
    """(rows, features): a bounded, standardized score for each number and indicators for levels.

    Each code of each column sets one feature, `places[cell]`, to `amounts[cell]`.
    """

    codes: ByteCodes
    places: Codes
    amounts: Singles

    @classmethod
    def of(
        cls, table: Table, columns: Ints, n_bins: int = 254, texts: Sequence[TextComponents] = ()
    ) -> Features:
        """Fitted to these rows, without labels. Constant and repeated columns are left out."""
        if table.n_rows > _SURVEY_ROWS:
            table = table.take(np.linspace(0, table.n_rows - 1, _SURVEY_ROWS).astype(np.int64))
        source, scores = _code_view(table, columns, n_bins, texts)
        cells = np.ascontiguousarray(table.read(source).T)
        varying = np.flatnonzero(np.ptp(cells, axis=1)).tolist()
        kept = np.sort([*{cells[j].tobytes(): j for j in reversed(varying)}.values()]).astype(int)
        ordered = kept < len(scores)
        most = min(MOST_INDICATORS, max(_INDICATOR_BUDGET // max(int(np.sum(~ordered)), 1), 2))
        places: list[Ints] = [np.empty(0, np.int64)]
        amounts, n_features = [np.empty(0)], 0
        for j in kept:
            counts = np.bincount(cells[j] + 1, minlength=source.sizes[j] + 1)
            place, amount = (
                _number_features(scores[j], counts)
                if j < len(scores)
                else _indicators(counts, most)
            )
            places.append(place + n_features)
            amounts.append(amount)
            n_features += place.max() + 1
        return cls(
            ByteCodes(source, kept, ordered),
            np.concatenate(places).astype(np.int32),
            np.concatenate(amounts).astype(np.float32),
        )

    @cached_property
    def n_features(self) -> int:
        return int(self.places.max(initial=-1)) + 1

    @cached_property
    def owners(self) -> Ints:
        """The column of `codes` that each feature comes from."""
        owners, sizes = np.zeros(self.n_features, np.int64), np.diff(self.codes.starts)
        owners[self.places] = np.repeat(np.arange(len(sizes)), sizes)
        return owners

    @cached_property
    def columns(self) -> Ints:  # type: ignore[override]
        """The table's column that each feature comes from."""
        return self.codes.columns[self.owners]

    @cached_property
    def grid(self) -> Grid:
        """A table for each column, whose cells are numbered as here."""
        return Grid(self.codes.source, self.codes.kept[:, None])

    def read(self, table: Table) -> Singles:
        features = np.zeros((table.n_rows, self.n_features), np.float32)
        expand(table.read(self.codes), self.codes.starts, self.places, self.amounts, features)
        return features

    def export(self, graph: Graph) -> Tensor:
        cells = graph.read(self.codes) + self.codes.starts[:-1]
        places, amounts = (
            graph.look_up(table, cells).take(self.owners) for table in (self.places, self.amounts)
        )
        return places.equals(np.arange(self.n_features)).choose(amounts, 0)

    def check(self, schema: Schema) -> None:
        self.codes.check(schema)
        n_cells = int(self.codes.starts[-1])
        require_shape(self.places, (n_cells,), "features")
        require_within(self.places, 0, n_cells, "features")
        require_finite(self.amounts, (n_cells,), "features")


def common_levels(table: Table, columns: Ints, most: int) -> Levels:
    """Each column's most common levels, of those that occur twice, and a level for missing."""
    levels = Levels.found(table, columns, missing_level=True)
    keep = []
    for codes, size in zip(table.read(levels).T, levels.sizes, strict=True):
        counts = np.bincount(codes, minlength=size)[:-1]
        counts[np.argsort(-counts, kind="stable")[most:]] = 0
        keep.append(counts > 1)
    mask = np.concatenate(keep)
    return levels if mask.all() else levels.with_keys(levels.keys.filter(mask))


def _code_view(
    table: Table, columns: Ints, n_bins: int, texts: Sequence[TextComponents]
) -> tuple[CodeView, list[Floats]]:
    """Ordered columns first, with a score for each of their codes; then categories."""
    kinds = table.schema.kinds[columns]
    is_level = (kinds == Kind.CATEGORY) | (kinds == Kind.TEXT)
    numbers, categories = columns[~is_level], columns[is_level]
    parts: list[CodeView] = []
    scores: list[Floats] = []
    if len(numbers) or not len(categories):
        values = table.numbers(numbers)
        found = [_bins(column, n_bins) for column in values.T]
        parts.append(Bins.of(numbers, [edges for edges, _ in found]))
        scores += [score for _, score in found]
        if len(pairs := numbers[close_pairs(values)]):
            edges, found_scores = zip(
                *(_bins(gap, n_bins) for gap in gaps(table, pairs).T), strict=True
            )
            parts.append(
                Differences(pairs, offsets_of(list(map(len, edges))), np.concatenate(edges))
            )
            scores += found_scores
    if len(dates := columns[kinds == Kind.DATE]):
        parts.append(calendar := Calendar(dates))
        scores += [np.linspace(-1.7, 1.7, size) for size in calendar.sizes]
    parts += texts
    scores += [_COMPONENT * score for text in texts for score in text.bin_scores()]
    if len(categories):
        parts.append(common_levels(table, categories, _MOST_LEVELS))
    return parts[0] if len(parts) == 1 else Joined(tuple(parts)), scores


def _bins(column: Floats, n_bins: int) -> tuple[Floats, Floats]:
    """Edges, and each bin's mean score."""
    values, mass = weighted_values(column)
    if len(values) < 2:
        return np.empty(0), np.zeros(1)
    share = mass / mass.sum()
    scores = _scores(values, share)
    if len(values) <= n_bins:
        return edges_at(values, np.arange(1, len(values))), scores
    # Half of the bins follow the rows and half the scores, so that thin tails are cut finely too.
    steps = np.gradient(scores)
    cuts = quantile_cuts(share + steps / steps.sum(), n_bins)
    starts = np.concatenate([[0], cuts])
    means = np.add.reduceat(scores * share, starts) / np.add.reduceat(share, starts)
    return edges_at(values, cuts), means


def _scores(values: Floats, share: Floats) -> Floats:
    """The mean of a value's normal score by rank and its z-score, which outliers cannot move."""
    ranks = np.cumsum(share) - share / 2
    by_rank = np.interp(ranks, *_normal_curve())
    values, (first, past) = values.clip(-1e150, 1e150), ranks.searchsorted([0.005, 0.995]).tolist()
    low = values[min(max(first, 1), len(values) - 1)]
    high = values[min(max(past - 1, 0), len(values) - 2)]
    tame = values.clip(low, high)
    mean = share @ tame
    spread = np.sqrt(share @ (tame - mean) ** 2)
    if low >= high or spread < 1e-150:
        return np.asarray(by_rank / max(float(share @ by_rank**2), 0.04) ** 0.5)
    return np.asarray((by_rank + ((values - mean) / spread).clip(-5, 5)) / 2)


@cache
def _normal_curve() -> tuple[Floats, Floats]:
    points = np.linspace(-4.2, 4.2, 85)
    return np.array([NormalDist().cdf(point) for point in points]), points


def _number_features(scores: Floats, counts: Ints) -> tuple[Ints, Floats]:
    """A missing number scores 0, and has an indicator unless it is rare."""
    indicated = counts[0] > 0.01 * counts.sum()
    places = np.zeros(len(counts), np.int64)
    places[0] = indicated
    return places, np.concatenate([[_INDICATOR * indicated], scores])


def _indicators(counts: Ints, most: int) -> tuple[Ints, Floats]:
    """Rare and unseen levels set no indicator. Two levels share one feature, with either sign."""
    common = np.argsort(-counts[1:], kind="stable")[:most] + 1
    common = common[counts[common] > 0]
    places, amounts = np.zeros(len(counts), np.int64), np.zeros(len(counts))
    if len(common) == 2:
        amounts[common] = np.array([1, -1]) * _INDICATOR / np.sqrt(2)
    else:
        places[common], amounts[common] = np.arange(len(common)), _INDICATOR
    return places, amounts


@kernel
def expand(codes: Bytes, starts: Codes, places: Codes, amounts: Singles, features: Singles) -> None:
    """Let each code set its feature."""
    for i in range(codes.shape[0]):
        for j in range(codes.shape[1]):
            cell = np.uint32(starts[j] + codes[i, j])
            features[i, np.uint32(places[cell])] = amounts[cell]

"""The statistics of several factors over the same rows, and the one place that aligns them."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, get_type_hints

import numpy as np

from priory.data.schema import Schema
from priory.data.stored import require, require_finite, require_shape, stored
from priory.features.views import Keyed
from priory.kernels.arrays import Floats, Ints
from priory.likelihoods.base import Factor, NeverLearned, Scorer, Statistics
from priory.likelihoods.counts import less, placed

if TYPE_CHECKING:
    import polars as pl

AnyFactor = Factor[Any, Any]


class _Part(NamedTuple):
    factor: AnyFactor
    statistics: Statistics


@stored("summary")
@dataclass(frozen=True, eq=False)
class Summary:
    factors: tuple[Factor[Any, Any], ...]
    statistics: tuple[Statistics, ...]
    class_weights: Floats
    class_rows: Ints  # labeled rows; exact, so that a class can vanish again

    @property
    def _parts(self) -> list[_Part]:
        return list(map(_Part, self.factors, self.statistics))

    def _with(self, parts: list[_Part], class_weights: Floats, class_rows: Ints) -> Summary:
        factors = tuple(part.factor for part in parts)
        return Summary(factors, tuple(part.statistics for part in parts), class_weights, class_rows)

    def __add__(self, other: Summary) -> Summary:
        """Both have the same classes; their levels and words may differ."""
        parts = self._combined(other, operator.add)
        weights, rows = self.class_weights + other.class_weights, self.class_rows + other.class_rows
        return self._with(parts, weights, rows)

    def __sub__(self, other: Summary) -> Summary:
        weights = less(self.class_weights, other.class_weights)
        rows = less(self.class_rows, other.class_rows)
        parts = self._combined(other, operator.sub)
        possible = all(factor.allows(statistics, weights) for factor, statistics in parts)
        if not possible or ((rows > 0) != (weights > 0)).any():
            raise NeverLearned
        return self._with(parts, weights, rows).pruned()

    def _combined(self, other: Summary, combine: Callable[[Any, Any], Statistics]) -> list[_Part]:
        classes, parts = np.arange(len(self.class_weights)), []
        for (factor, ours), (their_factor, theirs) in zip(self._parts, other._parts, strict=True):
            view, their_view = factor.source, their_factor.source
            keyed = isinstance(view, Keyed) and isinstance(their_view, Keyed)
            if keyed and view is not their_view and not view.keys.equals(their_view.keys):  # type: ignore[attr-defined]
                keys, from_ours, from_theirs = _united(view.keys, their_view.keys)  # type: ignore[attr-defined]
                factor = with_source(factor, view.with_keys(keys))  # type: ignore[attr-defined]
                ours, theirs = ours.moved(from_ours, classes), theirs.moved(from_theirs, classes)
            parts.append(_Part(factor, combine(ours, theirs)))
        return parts

    def with_classes(self, sources: Ints) -> Summary:
        """Each new class takes the statistics of the old one at that position, or none at -1."""
        parts = [
            _Part(factor, statistics.moved(None, sources)) for factor, statistics in self._parts
        ]
        weights, rows = placed(self.class_weights, sources), placed(self.class_rows, sources)
        return self._with(parts, weights, rows)

    def pruned(self) -> Summary:
        """Without the levels and words that no row has."""
        classes, parts = np.arange(len(self.class_weights)), []
        for factor, statistics in self._parts:
            view = factor.source
            if (
                isinstance(view, Keyed)
                and (seen := statistics.seen()) is not None
                and not seen.all()
            ):
                kept = np.flatnonzero(seen)
                factor = with_source(factor, view.with_keys(view.keys[kept]))
                statistics = statistics.moved(kept, classes)
            parts.append(_Part(factor, statistics))
        return self._with(parts, self.class_weights, self.class_rows)

    def scorers(self) -> tuple[Scorer[Any], ...]:
        return tuple(factor.estimate(each, self.class_weights) for factor, each in self._parts)

    def check(self, schema: Schema, n_classes: int) -> None:
        require_finite(self.class_weights, (n_classes,), "class weights")
        require_shape(self.class_rows, (n_classes,), "class counts")
        require(min(self.class_weights.min(), self.class_rows.min()) >= 0, "class counts")
        require(self.class_weights.any(), "class weights")
        require(len(self.factors) == len(self.statistics), "number of statistics")
        for factor, statistics in self._parts:
            factor.check(schema, n_classes)
            kept = get_type_hints(factor.summarize)["return"]
            require(isinstance(statistics, kept), "kind of statistics")
            statistics.check(factor.n_keys, n_classes)


def with_source(factor: AnyFactor, source: object) -> AnyFactor:
    return replace(factor, source=source)  # type: ignore[type-var]


def _united(ours: pl.DataFrame, theirs: pl.DataFrame) -> tuple[pl.DataFrame, Ints, Ints]:
    """The sorted union of keys, and each one's position on either side, or -1."""
    names = ours.columns
    both = (
        ours.with_row_index("_ours")
        .join(
            theirs.with_row_index("_theirs"), on=names, how="full", coalesce=True, nulls_equal=True
        )
        .sort(names)
    )
    from_ours, from_theirs = (
        both[side].cast(int).fill_null(-1).to_numpy(writable=True) for side in ("_ours", "_theirs")
    )
    return both.select(names), from_ours, from_theirs

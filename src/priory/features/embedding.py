"""Rows as points, among which those of one class lie close."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from priory.data.schema import Schema
from priory.data.stored import require, require_finite, stored
from priory.data.table import Table
from priory.features.views import DenseView
from priory.kernels.arrays import Floats, Singles

_MOST_CLASS_AXES = 64


@stored("embedding")
@dataclass(frozen=True, eq=False)
class Embedding:
    """Dense views side by side, then the direction of a model's scores; centered and scaled."""

    views: tuple[DenseView, ...]
    class_axes: Singles  # (classes, axes)
    center: Singles
    scale: Singles

    @classmethod
    def of(
        cls, views: tuple[DenseView, ...], table: Table, probabilities: Floats, index: Any
    ) -> Embedding:
        """The views and the scores count equally. `index` is each row's class, or -1."""
        n_classes, labeled = probabilities.shape[1], np.flatnonzero(index >= 0)
        axes = np.eye(n_classes, dtype=np.float32)
        if n_classes > _MOST_CLASS_AXES:
            axes = np.random.default_rng(0).standard_normal((n_classes, _MOST_CLASS_AXES), "f4")
        parts, scales = _parts(views, axes, table, probabilities), []
        for view, part in zip(views, parts, strict=False):
            relevance = _relevance(part[labeled], index[labeled])
            if view.is_direction:  # its axes mean nothing one by one; it counts as four columns
                shared = 4 * np.average(relevance, weights=part.var(axis=0) + 1e-12)
                relevance = np.full(len(relevance), shared)
            scales.append(np.sqrt(relevance))
        spread = sum(s**2 @ part.var(axis=0) for s, part in zip(scales, parts, strict=False))
        scales = [scale / np.sqrt(spread + 1e-9) for scale in scales]
        # With two classes, the direction of the scores is only the decision.
        weight = min((n_classes - 2) / 4, 1) if views else 1
        scales.append(
            np.full(axes.shape[1], max(weight, 0) / np.sqrt(parts[-1].var(0).sum() + 0.01))
        )
        center = np.hstack(parts).mean(axis=0)
        return cls(views, axes, center, np.concatenate(scales, dtype=np.float32))

    @property
    def n_dimensions(self) -> int:
        return int(sum(view.n_features for view in self.views) + self.class_axes.shape[1])

    def points(self, table: Table, probabilities: Floats) -> Singles:
        points = np.hstack(_parts(self.views, self.class_axes, table, probabilities))
        points -= self.center
        points *= self.scale
        return points

    def check(self, schema: Schema, n_classes: int) -> None:
        for view in self.views:
            view.check(schema)
        require(self.class_axes.ndim == 2, "axes of the classes")
        require_finite(
            self.class_axes, (n_classes, self.class_axes.shape[1]), "axes of the classes"
        )
        for each in (self.center, self.scale):
            require_finite(each, (self.n_dimensions,), "scales of an embedding")


def _parts(
    views: tuple[DenseView, ...], axes: Singles, table: Table, probabilities: Floats
) -> list[Singles]:
    logs = np.log(probabilities.clip(1e-13), dtype=np.float32)
    parts = [table.read(view) for view in views]
    parts = [_unit(p) if view.is_direction else p for view, p in zip(views, parts, strict=True)]
    return [*parts, _unit((logs - logs.mean(axis=1, keepdims=True)) @ axes)]


def _unit(rows: Singles) -> Singles:
    return np.asarray(rows / np.sqrt(np.vecdot(rows, rows) + np.float32(1e-9))[:, None])


def _relevance(rows: Singles, index: Any) -> Floats:
    """The share of each axis's variance that lies between the classes, beyond chance."""
    classes, which, sizes = np.unique(index, return_inverse=True, return_counts=True)
    centered, sums = rows - rows.mean(axis=0), np.zeros((len(classes), rows.shape[1]))
    np.add.at(sums, which, centered)
    total = np.square(centered).sum(axis=0) + 1e-3 * centered.var() * len(rows) + 1e-9
    return np.asarray(
        ((1 / sizes) @ sums**2 / total - (len(classes) - 1) / len(rows)).clip(0) + 0.03
    )

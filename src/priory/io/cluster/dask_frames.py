"""Dask frames, whose partitions are pandas frames."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.dataframe.utils import make_meta

from priory.data.labels import encode_labels, encode_weights, require_one_label_a_row
from priory.data.limits import MAX_CLASSES
from priory.data.sampling import sample_limit
from priory.data.series import is_categorical, is_partitioned
from priory.data.survey import Survey
from priory.data.typer.classes import spelled_classes
from priory.errors import InputError
from priory.io.cluster.cluster_source import ClusterSource, PartitionReader, add_up
from priory.kernels.arrays import Floats, Ints
from priory.parallel import jobs


@dataclass(frozen=True)
class Partition:
    """A partition with its labels, which is its own batch and block."""

    features: Any
    labels: Any
    weights: Floats

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any = None) -> Partition:
        require_one_label_a_row(len(X), len(y), "a partition of ")
        rows = cls(X, y, encode_weights(sample_weight, len(X)))
        return rows if rows.weights.all() else rows.take(np.flatnonzero(rows.weights))

    @property
    def block(self) -> Partition:
        return self

    @property
    def height(self) -> int:
        return len(self.features)

    def take(self, rows: Ints) -> Partition:
        return Partition(self.features.take(rows), self.labels.take(rows), self.weights[rows])


class _Census(NamedTuple):
    heights: list[int]
    labels: Counter[Any]  # the rows of each label that is a string, and under None of no label

    def plus(self, later: _Census) -> _Census:
        return _Census(self.heights + later.heights, self.labels + later.labels)


class _FrameReader(PartitionReader):
    def __init__(self, width: int, types: Mapping[Any, str] | None) -> None:
        self.types, self.rows_to_sample = types, sample_limit(width)
        self.respelled: dict[str, str | None] = {}  # the labels that stand for another, or for none

    def census(self, partition: Partition) -> _Census:
        classes, index = encode_labels(partition.labels)
        labels = [None, *classes[: 2 * MAX_CLASSES].tolist()]
        counts = zip(labels, np.bincount(index + 1).tolist(), strict=False)
        strings = {label: n for label, n in counts if label is None or isinstance(label, str)}
        return _Census([partition.height], Counter(strings))

    def batches(self, partition: Partition) -> Iterable[Partition]:
        if not self.respelled:
            return [partition]
        labels = np.array(partition.labels, object).ravel()
        spelled = np.array(list(map(self.respelled.get, labels, labels)), object)
        return [replace(partition, labels=spelled)]

    def sampled(self, survey: Survey) -> tuple[Any, Floats]:
        features = pd.concat([block.features for block in survey.blocks])
        return features, np.concatenate([block.weights for block in survey.blocks])


def labeled_partitions(X: Any, y: Any, sample_weight: Any) -> list[Any]:
    """The `Partition` of each partition, yet to be computed."""
    given = {"y": y} if sample_weight is None else {"y": y, "sample_weight": sample_weight}
    for name, column in given.items():
        if not is_partitioned(column) or column.npartitions != X.npartitions:
            raise InputError(
                f"X is a Dask frame, so {name} must be a Dask Series with the same "
                f"{X.npartitions:,} partitions, such as a column of the same frame"
            )
    # In one collection, columns of one file are read together, and stay in step.
    rows = X.map_partitions(Partition.of, *given.values(), meta={}, enforce_metadata=False)
    return list(rows.to_delayed())


def spread(X: Any, y: Any, sample_weight: Any, types: Mapping[Any, str] | None) -> ClusterSource:
    """A first pass lets all workers agree on which labels are one class."""
    partitions = labeled_partitions(X, y, sample_weight)
    reader = _FrameReader(len(X.columns) if X.ndim == 2 else 1, types)
    heights, labels = add_up(reader.census, _Census.plus, partitions)
    has_nulls = labels.pop(None, 0) > 0
    classes = spelled_classes(labels, has_nulls, is_categorical(y))
    reader.respelled = {label: value for label, value in classes.items() if value != label}
    return ClusterSource(reader, partitions, heights)


def summed(measure: Callable[..., Floats], X: Any, y: Any, sample_weight: Any) -> Floats:
    """The sum of `measure(X, y, sample_weight)` over the partitions."""
    partitions = labeled_partitions(X, y, sample_weight)
    return add_up(
        lambda rows: measure(rows.features, rows.labels, rows.weights), np.add, partitions
    )


def lazily(predict: Callable[[Any], Any], X: Any, columns: Any = None, dtype: Any = None) -> Any:
    """A Dask Series of each row's prediction, or with `columns` a frame, on the index of X."""
    like = pd.Series(dtype=dtype) if columns is None else pd.DataFrame(columns=columns, dtype=float)
    work = partial(_predicted, predict, like)
    return X.map_partitions(work, meta=like.set_axis(make_meta(X.index)))


def _predicted(predict: Callable[[Any], Any], like: Any, partition: Any) -> Any:
    if not len(partition):
        return like.set_axis(partition.index)
    with jobs(1):
        values = predict(partition)
    if like.ndim == 1:
        return pd.Series(values, partition.index, like.dtype)
    return pd.DataFrame(values, partition.index, like.columns)

"""Rows that come in batches, from a file or a cluster, and the one pass that samples them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from priory.data.convert import as_table
from priory.data.label_checks import refuse_unlikely_classes
from priory.data.labels import (
    Classes,
    Labels,
    encode_labels,
    encode_weights,
    renumbered,
    united,
)
from priory.data.sampling import MOST_OF_A_CLASS, ranks_of, sampled_rows
from priory.data.schema import Schema
from priory.data.source import MemorySource, Sample, Source
from priory.errors import InputError
from priory.kernels.arrays import Codes, Floats, Ints


class Batch(Protocol):
    @property
    def block(self) -> Any:
        """The rows as a sample keeps them: anything with a `height` and `take(rows)`."""

    @property
    def features(self) -> Any: ...

    @property
    def labels(self) -> Any: ...

    @property
    def weights(self) -> Floats | None: ...


@dataclass
class Survey:
    """What a first pass over rows finds: their classes and counts, and the cells of a sample."""

    limit: int
    classes: Classes
    index: Codes
    origin: Ints
    blocks: list[Any]  # as in `Batch.block`
    n_rows: int = 0
    n_labeled: int = 0

    @classmethod
    def of(cls, batches: Iterable[Batch], limit: int, first_row: int = 0) -> Survey:
        survey = cls(limit, np.empty(0), np.empty(0, np.int32), np.empty(0, np.int64), [])
        bars = np.empty(0, np.int64)
        for batch in batches:
            classes, index = encode_labels(batch.labels)
            if survey.include(classes):
                bars = bars[:0]
            index = renumbered(index, classes, survey.classes)
            origin = np.arange(len(index)) + first_row + survey.n_rows
            survey.n_rows += len(index)
            survey.n_labeled += int(np.count_nonzero(index >= 0))
            refuse_unlikely_classes(survey.classes, survey.n_labeled, survey.n_rows, None)
            rows = np.arange(len(index))
            if len(bars):
                rows = np.flatnonzero(ranks_of(origin) <= bars[index + 1])
            if len(rows):
                survey.blocks.append(batch.block.take(rows))
                survey.index = np.r_[survey.index, index[rows]]
                survey.origin = np.r_[survey.origin, origin[rows]]
            if len(survey.index) > (1.5 if len(bars) else 1) * limit + survey.n_spare:
                survey.shrink()
                bars = survey.bars()
        survey.shrink()
        return survey

    def __add__(self, later: Survey) -> Survey:
        """The survey of these rows and then those."""
        classes = united(self.classes, later.classes)
        n_labeled, n_rows = self.n_labeled + later.n_labeled, self.n_rows + later.n_rows
        refuse_unlikely_classes(classes, n_labeled, n_rows, None)
        index = np.concatenate([renumbered(s.index, s.classes, classes) for s in (self, later)])
        origin, blocks = np.r_[self.origin, later.origin], self.blocks + later.blocks
        both = Survey(self.limit, classes, index, origin, blocks, n_rows, n_labeled)
        both.shrink()
        return both

    @property
    def n_spare(self) -> int:
        """The rows of the smaller group, labeled or unlabeled, which has a limit of its own."""
        labeled = int(np.count_nonzero(self.index >= 0))
        return min(labeled, len(self.index) - labeled, self.limit)

    def include(self, classes: Classes) -> bool:
        """Make room for these classes, and tell whether any is new."""
        known, self.classes = self.classes, united(self.classes, classes)
        if grown := len(self.classes) > len(known):
            self.index = renumbered(self.index, known, self.classes)
        return grown

    def shrink(self) -> None:
        if len(self.index):
            rows = sampled_rows(self.origin, self.index, self.limit)
            starts = np.cumsum([0, *(block.height for block in self.blocks)])
            pieces = np.split(rows, np.searchsorted(rows, starts[1:-1]))
            self.blocks = [
                block if len(kept) == block.height else block.take(kept - start)
                for block, kept, start in zip(self.blocks, pieces, starts, strict=False)
                if len(kept)
            ]
            self.index, self.origin = self.index[rows], self.origin[rows]

    def bars(self) -> Ints:
        """For unlabeled rows and each class, the rank above which no row can join the sample."""
        ranks, bars = ranks_of(self.origin), np.full(len(self.classes) + 1, np.iinfo(np.int64).max)
        common = np.bincount(self.index + 1, minlength=len(bars)) >= 3 * MOST_OF_A_CLASS
        is_class = np.arange(len(bars)) > 0
        for slots, rows in ((is_class, self.index >= 0), (~is_class, self.index < 0)):
            if len(theirs := ranks[rows]) >= self.limit:
                bars[slots & common] = np.partition(theirs, self.limit - 1)[self.limit - 1]
        return bars


class SurveyedSource(Source):
    """Knows its classes, its schema and its sample from a survey, and holds no other row."""

    def __init__(
        self,
        survey: Survey,
        features: Any,
        types: Mapping[Any, str] | None,
        weights: Floats | None = None,
    ) -> None:
        """`features` and `weights` are those of the survey's blocks."""
        self.classes, self.n_rows, self.n_labeled = survey.classes, survey.n_rows, survey.n_labeled
        table = as_table(features, types=types)
        table.origin = survey.origin
        labels = Labels(survey.index, encode_weights(weights, table.n_rows), len(self.classes))
        sampled = MemorySource(table, labels, self.classes).without_blank_columns()
        self._sampled = sampled.with_guessed_kinds(types)
        self.schema = self._sampled.schema

    def sample(self, limit: int | None = None) -> Sample:
        return self._sampled.sample(limit)


def encoded(
    batches: Iterable[Batch], schema: Schema, classes: Classes, first_row: int = 0
) -> Iterator[Sample]:
    """Each batch as a table with its labels."""
    for batch in batches:
        table = as_table(batch.features, schema)
        table.origin, first_row = first_row, first_row + table.n_rows
        found, index = encode_labels(batch.labels)
        if len(united(classes, found)) > len(classes):
            raise InputError("the data changed while it was being read")
        index = renumbered(index, found, classes)
        yield Sample(
            table, Labels(index, encode_weights(batch.weights, table.n_rows), len(classes))
        )

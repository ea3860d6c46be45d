"""A file as rows to learn from, whatever its size."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl

from priory.data.convert import as_table
from priory.data.files.block import Block
from priory.data.files.datafile import Batch, DataFile
from priory.data.labels import (
    Classes,
    Labels,
    encode_labels,
    refuse_unlikely_classes,
    renumbered,
    united,
)
from priory.data.limits import MAX_CLASSES
from priory.data.sampling import ranks_of, sample_limit, sampled_rows
from priory.data.schema import Schema
from priory.data.source import MemorySource, Result, Sample, Source
from priory.data.table import Table
from priory.errors import InputError
from priory.kernels.arrays import Codes, Ints

IN_MEMORY_BYTES = 256 << 20
_WELL_SAMPLED = 64  # rows of a class, past which the sample makes no exception for it

Watch = Callable[[float], None]  # is told the share of the file that a pass has read


def source_of(file: DataFile, watch: Watch = lambda done: None) -> Source:
    """The file's rows: in memory if they take little of it, and otherwise read on every pass."""
    if file.in_memory or file.rows.sparse:
        batch = file.whole()
        return MemorySource.of(batch.features, batch.labels, types=file.feature_types)
    frames, labels, size = [], [], 0
    for batch in file.batches(quick=True):
        frames.append(batch.features)
        labels += [] if batch.labels is None else [batch.labels]
        watch(file.done)
        size += 8 * batch.block.height * len(file.features) + batch.features.estimated_size()
        if size > IN_MEMORY_BYTES * file.done:
            return FileSource(file, watch)
    features = pl.DataFrame([_joined([frame[name] for frame in frames]) for name in file.features])
    return MemorySource.of(features, _joined(labels), types=file.feature_types)


def _joined(parts: list[pl.Series]) -> pl.Series:
    """Batches list their own levels, so those have to become plain strings."""
    return pl.concat(part.cast(pl.String) if part.dtype == pl.Enum else part for part in parts)


@dataclass
class Survey:
    """What a first pass over rows finds: their classes and counts, and the cells of a sample."""

    limit: int
    classes: Classes
    index: Codes
    origin: Ints
    blocks: list[Block]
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
            if len(survey.classes) > MAX_CLASSES:
                refuse_unlikely_classes(survey.classes, survey.n_labeled)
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
        common = np.bincount(self.index + 1, minlength=len(bars)) >= _WELL_SAMPLED
        is_class = np.arange(len(bars)) > 0
        for slots, rows in ((is_class, self.index >= 0), (~is_class, self.index < 0)):
            if len(theirs := ranks[rows]) >= self.limit:
                bars[slots & common] = np.partition(theirs, self.limit - 1)[self.limit - 1]
        return bars


class FileSource(Source):
    """A file that is read again for each pass, so that its size does not matter."""

    def __init__(self, file: DataFile, watch: Watch = lambda done: None) -> None:
        self.file, self._watch = file, watch
        batches = self._watched(file.batches(quick=True, features=False))
        self.adopt(Survey.of(batches, sample_limit(len(file.features))))

    def adopt(self, survey: Survey) -> None:
        self.classes, self.n_rows, self.n_labeled = survey.classes, survey.n_rows, survey.n_labeled
        refuse_unlikely_classes(self.classes, self.n_labeled)
        features = self.file.typed(pl.concat(block.cells for block in survey.blocks))
        types = self.file.feature_types
        table = as_table(features, types=types)
        table.origin = survey.origin
        labels = Labels(survey.index, np.ones(table.n_rows), len(self.classes))
        self.schema = MemorySource(table, labels, self.classes).with_guessed_kinds(types).schema
        self._sample = Sample(table.with_schema(self.schema), labels)

    def sample(self, limit: int | None = None) -> Sample:
        return self._sample if limit is None else self._sample.bounded(limit)

    def reduce(
        self, work: Callable[[Table, Labels], Result], add: Callable[[Result, Result], Result]
    ) -> Result:
        batches = self._watched(self.file.batches(quick=True))
        return reduce(add, (work(*rows) for rows in encoded(batches, self.schema, self.classes)))

    def _watched(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self._watch(self.file.done)
            yield batch


def encoded(
    batches: Iterable[Batch], schema: Schema, classes: Classes, first_row: int = 0
) -> Iterator[Sample]:
    """Each batch as a table with its labels."""
    for batch in batches:
        table = as_table(batch.features, schema)
        table.origin, first_row = first_row, first_row + table.n_rows
        found, index = encode_labels(batch.labels)
        if len(united(classes, found)) > len(classes):
            raise InputError("the file changed while it was being read")
        index = renumbered(index, found, classes)
        yield Sample(table, Labels(index, np.ones(table.n_rows), len(classes)))

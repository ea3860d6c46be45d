"""A file as rows to learn from, whatever its size."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

import polars as pl

from priory.data.labels import Labels
from priory.data.sampling import sample_limit, text_limit
from priory.data.schema import Kind
from priory.data.source import MemorySource, Result, Source
from priory.data.survey import Survey, SurveyedSource, encoded
from priory.data.table import Table
from priory.data.tags import read_tags
from priory.io.files.datafile import Batch, DataFile
from priory.io.files.file_format import MOST_THREADS
from priory.parallel import in_order

IN_MEMORY_BYTES = 256 << 20

Watch = Callable[[float], None]  # is told the share of the file that a pass has read


def source_of(file: DataFile, watch: Watch = lambda done: None) -> Source:
    """The file's rows: in memory if they take little of it, and otherwise read on every pass."""
    weights = file.row_weights()
    if file.tags is not None:
        batch, shares = file.whole(), None if weights is None else weights.to_numpy().clip(1e-9)
        tags = read_tags(batch.labels)._replace(form=file.tags.form)
        return MemorySource.of_tags(
            file.table(batch.features), tags, shares, types=file.feature_types
        )
    if weights is not None or file.in_memory or file.rows.sparse or file.label is None:
        batch = file.whole()
        given = [None] * batch.block.height if batch.labels is None else batch.labels
        return _in_memory(file, batch.features, given, weights)
    frames, labels, size = [], [], 0
    has_long_rows = rows_to_sample(file) < sample_limit(len(file.features))
    for batch in file.batches(quick=True):
        frames.append(batch.features)
        labels += [] if batch.labels is None else [batch.labels]
        watch(file.done)
        size += 8 * batch.block.height * len(file.features) + batch.features.estimated_size()
        height = batch.first_row + batch.block.height
        sampled = has_long_rows and height > rows_to_sample(file) * file.done
        if sampled or size > IN_MEMORY_BYTES * file.done:
            return FileSource(file, watch)
    features = pl.DataFrame([_joined([frame[name] for frame in frames]) for name in file.features])
    return _in_memory(file, features, _joined(labels))


def _in_memory(
    file: DataFile, features: Any, labels: Any, weights: pl.Series | None = None
) -> Source:
    # A row of weight zero would be dropped, and the rows after it misnumbered.
    positive = None if weights is None else weights.to_numpy().clip(min=1e-9)
    return MemorySource.of(
        file.table(features), labels, positive, types=file.feature_types, parsed=True
    )


def _joined(parts: list[pl.Series]) -> pl.Series:
    """Batches list their own levels, so those have to become plain strings."""
    return pl.concat(part.cast(pl.String) if part.dtype == pl.Enum else part for part in parts)


def rows_to_sample(file: DataFile) -> int:
    return min(sample_limit(len(file.features)), text_limit(file.text_bytes))


def sampled_features(file: DataFile, survey: Survey) -> Table:
    return file.table(file.typed(pl.concat(block.cells for block in survey.blocks), survey.origin))


class FileSource(SurveyedSource):
    """A file that is read again for each pass, so that its size does not matter."""

    def __init__(self, file: DataFile, watch: Watch = lambda done: None) -> None:
        self.file, self._watch = file, watch
        batches = self._watched(file.batches(quick=True, features=False))
        survey = Survey.of(batches, rows_to_sample(file))
        super().__init__(survey, sampled_features(file, survey), file.feature_types)

    def reduce(
        self, work: Callable[[Table, Labels], Result], add: Callable[[Result, Result], Result]
    ) -> Result:
        ids = set(map(self.schema.name, self.schema.of_kind(Kind.IGNORE)))
        batches = self._watched(self.file.batches(quick=True, unused=ids))
        tables = encoded(batches, self.schema, self.classes)
        return reduce(add, in_order(lambda rows: work(*rows), tables, MOST_THREADS))

    def _watched(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self._watch(self.file.done)
            yield batch

"""A glob of files that the workers can read, each file a partition."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from priory.data.survey import Survey
from priory.errors import InputError
from priory.io.cluster.source import ClusterSource, Reader, add_up
from priory.io.files.datafile import Batch, DataFile
from priory.io.files.findings import Findings
from priory.io.files.source import rows_to_sample, sampled_features


class _Census(NamedTuple):
    heights: list[int]
    findings: Findings

    def plus(self, later: _Census) -> _Census:
        return _Census(self.heights + later.heights, self.findings + later.findings)


class _FileReader(Reader):
    def __init__(self, file: DataFile) -> None:
        self.file, self.types, self.rows_to_sample = file, file.feature_types, rows_to_sample(file)

    def batches(self, partition: int) -> Iterable[Batch]:
        if not (origin := self.file.parts[partition].origin).path.exists():
            raise InputError(f"a worker cannot see {origin.name}, which it needs at {origin.path}")
        return self.file.batches(partition, quick=True)

    def sampled(self, survey: Survey) -> tuple[pl.DataFrame, None]:
        return sampled_features(self.file, survey), None

    def census(self, partition: int) -> _Census:
        return _Census(self.heights(partition), self.file.findings())


def spread(file: DataFile) -> ClusterSource:
    """A first pass lets all workers agree on the spelling of each label and level."""
    if file.rows.sparse:
        raise InputError(f"{file.name} is an svmlight file, but a cluster reads only tables")
    reader, partitions = _FileReader(file), range(len(file.parts))
    heights, findings = add_up(reader.census, _Census.plus, partitions)
    file.absorb(findings)
    return ClusterSource(reader, partitions, heights)

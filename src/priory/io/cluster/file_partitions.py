"""A glob of files that the workers can read, each file a partition."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from priory.data.survey import Survey
from priory.data.table import Table
from priory.errors import InputError
from priory.io.cluster.cluster_source import ClusterSource, PartitionReader, add_up
from priory.io.files.datafile import Batch, DataFile
from priory.io.files.file_source import rows_to_sample, sampled_features
from priory.io.files.pass_log import PassLog


class _Census(NamedTuple):
    heights: list[int]
    pass_log: PassLog

    def plus(self, later: _Census) -> _Census:
        return _Census(self.heights + later.heights, self.pass_log + later.pass_log)


class _FileReader(PartitionReader):
    def __init__(self, file: DataFile) -> None:
        self.file, self.types, self.rows_to_sample = file, file.feature_types, rows_to_sample(file)

    def batches(self, partition: int) -> Iterable[Batch]:
        if not (origin := self.file.parts[partition].origin).path.exists():
            raise InputError(f"a worker cannot see {origin.name}, which it needs at {origin.path}")
        return self.file.batches(partition, quick=True)

    def sampled(self, survey: Survey) -> tuple[Table, None]:
        return sampled_features(self.file, survey), None

    def census(self, partition: int) -> _Census:
        return _Census(self.heights(partition), self.file.pass_log())


def spread(file: DataFile) -> ClusterSource:
    """A first pass lets all workers agree on the spelling of each label and level."""
    if file.rows.sparse:
        raise InputError(f"{file.name} is an svmlight file, but a cluster reads only tables")
    reader, partitions = _FileReader(file), range(len(file.parts))
    heights, pass_log = add_up(reader.census, _Census.plus, partitions)
    file.absorb(pass_log)
    return ClusterSource(reader, partitions, heights)

"""Workers summarize their partitions, and the results are added in a tree."""

from __future__ import annotations

import operator
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import accumulate
from typing import Any, cast

import cloudpickle
from dask import delayed

from priory.data.labels import Classes, Labels
from priory.data.schema import Schema
from priory.data.source import Result
from priory.data.survey import Batch, Survey, SurveyedSource, encoded
from priory.data.table import Table
from priory.errors import InputError
from priory.kernels.arrays import Floats
from priory.parallel import jobs

_FAN_IN = 8  # results that one task adds up


class PartitionReader(ABC):
    """Turns a partition into batches. Each task gets a copy of its own."""

    types: Mapping[Any, str] | None
    rows_to_sample: int

    @abstractmethod
    def batches(self, partition: Any) -> Iterable[Batch]: ...

    @abstractmethod
    def sampled(self, survey: Survey) -> tuple[Any, Floats | None]:
        """The features and the weights of the survey's rows."""

    def heights(self, partition: Any) -> list[int]:
        """The number of rows, in a list so that adding keeps the partitions apart."""
        return [sum(batch.block.height for batch in self.batches(partition))]


def add_up(
    work: Callable[..., Result], add: Callable[[Result, Result], Result], *arguments: Iterable[Any]
) -> Result:
    """As `reduce(add, map(work, *arguments))` on the workers. Only the total comes back."""
    # As bytes, the job is one node of the graph, and Dask does not search its arrays.
    job = delayed(cloudpickle.dumps(work))
    tasks = [delayed(_summarize)(job, *each) for each in zip(*arguments, strict=True)]
    while len(tasks) > 1:
        groups = (tasks[at : at + _FAN_IN] for at in range(0, len(tasks), _FAN_IN))
        tasks = [delayed(reduce)(add, group) for group in groups]
    return cast(Result, tasks[0].compute())


def _summarize(job: bytes, *arguments: Any) -> Any:
    with jobs(1):  # a worker already runs a task on each of its threads
        return pickle.loads(job)(*arguments)


class ClusterSource(SurveyedSource):
    """Partitions, of which only a sample ever comes to the client."""

    def __init__(
        self, reader: PartitionReader, partitions: Sequence[Any], heights: Sequence[int]
    ) -> None:
        if not any(heights):
            raise InputError("X has 0 rows, so there is nothing to learn from")
        first_rows = list(accumulate(heights, initial=0))
        filled = [at for at, height in enumerate(heights) if height]
        self._reader = reader
        self._places = [partitions[at] for at in filled], [first_rows[at] for at in filled]
        survey = add_up(partial(_survey, reader), operator.add, *self._places)
        features, weights = reader.sampled(survey)
        super().__init__(survey, features, reader.types, weights)

    def reduce(
        self, work: Callable[[Table, Labels], Result], add: Callable[[Result, Result], Result]
    ) -> Result:
        job = partial(_reduce, self._reader, self.schema, self.classes, work, add)
        return add_up(job, add, *self._places)


def _survey(reader: PartitionReader, partition: Any, first_row: int) -> Survey:
    return Survey.of(reader.batches(partition), reader.rows_to_sample, first_row)


def _reduce(
    reader: PartitionReader,
    schema: Schema,
    classes: Classes,
    work: Callable[[Table, Labels], Result],
    add: Callable[[Result, Result], Result],
    partition: Any,
    first_row: int,
) -> Result:
    batches = encoded(reader.batches(partition), schema, classes, first_row)
    return reduce(add, (work(*rows) for rows in batches))

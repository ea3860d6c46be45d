"""Codes for the cycles in a date, which its place on the time line hides."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priory.data.schema import Schema
from priory.data.stored import require, stored
from priory.data.table import Table
from priory.features.views import CodeView
from priory.kernels.arrays import Codes, Ints
from priory.symbolic import Graph, Tensor

_SIZES = (24, 7, 31, 12)
_LATEST = 1e15  # seconds; NumPy's dates overflow not far beyond


@stored("calendar")
@dataclass(frozen=True, eq=False)
class Calendar(CodeView):
    """For each date column: the hour, the weekday from Monday, the day and the month."""

    dates: Ints

    @cached_property
    def columns(self) -> Ints:  # type: ignore[override]
        return np.repeat(self.dates, len(_SIZES))

    @cached_property
    def sizes(self) -> Ints:
        return np.tile(_SIZES, len(self.dates))

    def check(self, schema: Schema) -> None:
        require(self.dates.ndim == 1, "date columns")
        super().check(schema)

    def read(self, table: Table) -> Codes:
        seconds = table.numbers(self.dates)
        known = np.abs(seconds) < _LATEST
        days, hour = np.divmod(np.where(known, seconds, 0).astype(np.int64) // 3600, 24)
        months = days.astype("M8[D]").astype("M8[M]")
        day = days - months.astype("M8[D]").astype(np.int64)
        parts = np.stack([hour, (days + 3) % 7, day, months.astype(np.int64) % 12], axis=2)
        parts[~known] = -1
        return parts.reshape(len(parts), len(self.columns)).astype(np.int32, order="C")

    def export(self, graph: Graph) -> Tensor:
        """The day and the month by Hinnant's `civil_from_days`, whose years start in March."""
        seconds = graph.numbers(self.dates).reshape(-1, 1)
        known = seconds.square() < _LATEST**2
        seconds = known.choose(seconds, 0)
        hours = (seconds < 0).choose((seconds * -1) // 1 * -1, seconds) // 3600
        days = hours // 24
        of_era = (days + 719_468) % 146_097
        year = (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365
        of_year = of_era - (year * 365 + year // 4 - year // 100)
        month = (of_year * 5 + 2) // 153
        parts = hours % 24, (days + 3) % 7, of_year - (month * 153 + 2) // 5, (month + 2) % 12
        codes = graph.join([known.choose(part, -1).reshape(-1) for part in parts])
        return codes.take(np.arange(len(self.columns)).reshape(len(_SIZES), -1).T.ravel())

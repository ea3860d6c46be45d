"""How the labeled rows depend on each other, as far as the rows to fill will not."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from priory.data.folds import FoldPlan
from priory.data.schema import Kind
from priory.data.source import Sample
from priory.errors import InputError
from priory.features.row_ids import without_row_ids
from priory.features.sketch import Sketch, cell_keys, is_missing
from priory.kernels.arrays import Codes, Flags, Floats, Ints
from priory.validation.copies import ENOUGH_UNLABELED, exact_copies, near_copies
from priory.validation.shift import later_times, new_groups

_UNLABELED_ROWS = 500
_FEWEST_GROUPS = 5  # that were not named; with fewer, the column is only left out
_BLOCKS = 40  # of time; neighbors leak only at their borders


@dataclass(frozen=True, eq=False)
class Structure:
    """The arrays are over the labeled rows of a sample."""

    classes: Codes
    groups: Ints  # equal for rows that are held out together
    sources: Ints  # each row itself, or the earlier row that it copies and adds nothing to
    unused: tuple[int, ...] = ()  # columns of groups, which say nothing about other groups
    group: int | None = None  # the one among them that the folds follow
    time: int | None = None  # the column of times, unless they are the order of the rows
    times: Floats | None = None
    horizon: float | None = None  # how far past the latest label the unlabeled rows lie, on average
    is_named: bool = False  # whether the user gave the group or the time
    n_copies: int = 0  # that were left out

    @classmethod
    def of(cls, sample: Sample, group: Any = None, time: Any = None) -> Structure:
        """`group` and `time` name columns. Without them, the unlabeled rows may reveal either."""
        table, labels = sample
        labeled, unlabeled, schema = labels.labeled, labels.unlabeled, table.schema
        n_rows, classes = len(labeled), labels.index[labeled]
        named = [None if name is None else schema.position(name) for name in (group, time)]
        columns = schema.of_kind(Kind.NUMBER, Kind.CATEGORY, Kind.DATE)
        columns = np.union1d(without_row_ids(table, columns), schema.of_kind(Kind.TEXT))
        rows = np.r_[labeled, unlabeled[:: len(unlabeled) // _UNLABELED_ROWS + 1]]
        found = cls(classes, np.arange(n_rows), np.arange(n_rows))
        if not len(columns) or n_rows < 2:
            return found._with_named(sample, rows, *named)

        sketch = Sketch.of(table, rows, columns)
        first, redundant = exact_copies(sketch, classes)
        if redundant.any():  # their cells would pass for those of groups
            found = replace(found, sources=np.where(redundant, first, found.sources))
            rest, at = cls.of(found.distinct(sample)[0], group, time), found.originals
            times = None if rest.times is None else rest.times[at]
            return replace(
                rest, classes=classes, groups=rest.groups[at], sources=found.sources, times=times
            )
        found = replace(found, groups=first)
        if named == [None, None] and len(rows) - n_rows >= ENOUGH_UNLABELED:
            found = found._with_shift(sketch)
        found = found._with_named(sample, rows, *named)
        if found.group is None and found.times is None:
            points = sketch.points[:n_rows], sketch.points[n_rows:]
            found = replace(found, groups=near_copies(*points, classes, first))
        return found

    def _with_shift(self, sketch: Sketch) -> Structure:
        n_rows = len(self.classes)
        places, later = new_groups(sketch, n_rows), later_times(sketch, self.classes)
        if later is not None and (at := later[0]) not in places:
            return self._with_times(None if at is None else int(sketch.columns[at]), later[1])
        if not places or len(places) == len(sketch.columns):
            return self
        found = replace(self, unused=tuple(sketch.columns[places].tolist()))
        for at in places:
            if len(np.unique(keys := sketch.cells[at, :n_rows])) >= _FEWEST_GROUPS:
                return replace(found._joined(keys), group=int(sketch.columns[at]))
        return found

    def _with_named(
        self, sample: Sample, rows: Ints, group: int | None, time: int | None
    ) -> Structure:
        found = replace(self, is_named=group is not None or time is not None)
        n_rows, schema = len(self.classes), sample.table.schema
        if time is not None:
            if schema.strings[time] or schema.kinds[time] == Kind.IGNORE:
                raise InputError(
                    f"the time column {schema.name(time)!r} must hold dates or numbers"
                )
            times = sample.table.take(rows).numbers(np.array([time]))[:, 0]
            if len(np.unique(known := times[:n_rows][np.isfinite(times[:n_rows])])) < 2:
                raise InputError(
                    f"the labeled rows need two different times in {schema.name(time)!r}"
                )
            times = np.where(np.isfinite(times), times, known.min())
            found = found._with_times(time, times, in_blocks=group is None)
        if group is not None:
            found = found._joined(cell_keys(sample.table.take(rows[:n_rows]), group))
            if n_rows > 1 and not np.ptp(found.groups):
                raise InputError(
                    f"the labeled rows need two different groups in {schema.name(group)!r}"
                )
            found = replace(found, group=group, unused=(group,))
        return found

    def _with_times(self, column: int | None, times: Floats, in_blocks: bool = True) -> Structure:
        known, others = np.split(times, [len(self.classes)])
        horizon = float(np.mean((others - known.max()).clip(0))) if len(others) else None
        found = replace(self, time=column, times=known, horizon=horizon)
        ranks = np.searchsorted(np.sort(known), known)
        blocks = (ranks * _BLOCKS // len(known))[self.groups]  # copies go with their first
        return replace(found, groups=blocks) if in_blocks and np.ptp(blocks) else found

    def _joined(self, keys: Floats) -> Structure:
        """A row without a key stays in the group that it had."""
        numbers = len(keys) + np.unique(keys, return_inverse=True)[1]
        return replace(self, groups=np.where(is_missing(keys), self.groups, numbers))

    @property
    def redundant(self) -> Flags:
        return np.asarray(self.sources != np.arange(len(self.sources)))

    @property
    def originals(self) -> Ints:
        """For each row, the place of its source among the rows that are not redundant."""
        return np.asarray(np.cumsum(~self.redundant)[self.sources] - 1)

    def among(self, rows: Ints) -> Structure:
        """Of some of the rows, on their own: there are no later ones."""
        arrays = self.classes[rows], self.groups[rows], np.arange(len(rows))
        return Structure(*arrays, self.unused, self.group)

    def distinct(self, sample: Sample) -> tuple[Sample, Structure]:
        """The rows to learn from, without redundant copies and with the groups' columns ignored."""
        table, found = sample.table, self
        sample = sample.ignoring(self.unused)
        if self.redundant.any():
            kept, copies = np.flatnonzero(~self.redundant), sample.labels.labeled[self.redundant]
            sample = sample.take(np.delete(np.arange(table.n_rows), copies))
            times = None if self.times is None else self.times[kept]
            arrays: Any = {
                "classes": self.classes[kept],
                "groups": self.groups[kept],
                "times": times,
            }
            found = replace(self, sources=np.arange(len(kept)), n_copies=len(copies), **arrays)
        return sample, found

    def plan(self, n_folds: int, seed: Any) -> FoldPlan:
        return FoldPlan.of(
            self.classes, n_folds, seed, self.groups if np.ptp(self.groups) else None
        )

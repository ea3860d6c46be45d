"""Where a column looks like a group or a time and was not named: the accuracy if it were one."""

from collections.abc import Callable

import numpy as np

from priory.data.schema import Kind
from priory.data.source import Sample
from priory.features.sketch import cell_keys, is_missing
from priory.validation.cross_validation import Judged
from priory.validation.estimate import estimate
from priory.validation.shift import are_mixed

_FEWEST_ROWS, _FEWEST_GROUPS, _FEWEST_TIMES = 100, 20, 10
_MOST_COLUMNS = 100
_ALIKE = 0.25  # rows of a group disagree in their labels this much less often than any two rows

Outlook = tuple[str, float, float, float]


def outlooks(sample: Sample, judge: Callable[..., Judged]) -> tuple[Outlook, ...]:
    """`judge` fits the labeled rows with a `group` or a `time`."""
    if len(sample.labels) < _FEWEST_ROWS or sample.table.schema.sparse:
        return ()
    name, asked = sample.table.schema.name, []
    if (group := _group_like(sample)) is not None:
        asked.append((f"rows with a new {name(group)!r}", judge(group=name(group))))
    if (time := _time_like(sample)) is not None:
        asked.append((f"later rows by {name(time)!r}", judge(time=name(time))))
    found = [(what, estimate(judged.held_out, None, judged.drift)) for what, judged in asked]
    return tuple((what, accuracy, *interval) for what, (accuracy, interval) in found)


def _group_like(sample: Sample) -> int | None:
    """Many values that recur, whose rows share their labels, as neighboring values do not."""
    (table, labels), best, found = sample, _ALIKE, None
    schema, shares = table.schema, labels.class_rows() / len(labels)
    if len(schema.used) < 2:
        return None
    for column in schema.of_kind(Kind.CATEGORY, Kind.NUMBER)[:_MOST_COLUMNS].tolist():
        keys = cell_keys(table, column)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(~is_missing(keys)))
        rows = rows[np.argsort(keys[rows], kind="stable")]
        same = keys[rows[1:]] == keys[rows[:-1]]
        if (keys[rows] % 1).any() or np.sum(~same) < _FEWEST_GROUPS or same.sum() < len(keys) / 3:
            continue
        differ = labels.index[rows[1:]] != labels.index[rows[:-1]]
        # A measurement that tells the class does so for the next value too.
        apart = min(differ[~same].mean() + 1 / np.sum(~same), 1 - shares @ shares)
        if schema.kinds[column] == Kind.NUMBER and np.sum(~same) < len(keys) / 50:
            continue
        if apart and (alike := 1 - differ[same].mean() / apart) > best:
            best, found = alike, column
    return found


def _time_like(sample: Sample) -> int | None:
    table, labels = sample
    for column in table.schema.of_kind(Kind.DATE).tolist():
        times = table.numbers(np.array([column]))[:, 0]
        is_full = np.isfinite(times).mean() > 0.9 and len(np.unique(times)) >= _FEWEST_TIMES
        if is_full and are_mixed(np.nan_to_num(times, nan=np.nanmin(times)), labels.index):
            return int(column)
    return None

"""How a column's evidence changes with its value, as a mean over rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from priory.data.schema import Holds, Kind
from priory.data.table import Table
from priory.kernels.arrays import Floats, Ints
from priory.model.evidence import BITS_A_NAT, Evidence, evidence_between
from priory.model.explanation import spelled
from priory.model.model import Model
from priory.model.ranking import MOST_BITS, typical_rows
from priory.parallel import run_all, serial_blas

MOST_CLASSES = 40  # each takes a pass over the rows
_MOST_BINS, _ROWS_A_BIN = 16, 15
_MOST_LEVELS = 12
_CALENDARS = (
    "january february march april may june july august september october november december",
    "monday tuesday wednesday thursday friday saturday sunday",
)


@dataclass(frozen=True)
class Curve:
    """A point for each telling level, or for each of some runs of about as many sorted values."""

    column: str
    ordered: bool
    values: list[str | None]  # a level, or the middle of a run; None, for blank cells, is last
    classes: Ints  # positions among the model's
    bits: Floats  # (values, classes): the evidence for each class against the mean of them
    shares: Floats  # of the rows, at each value
    n_left_out: int = 0  # levels that give less evidence


def curves(model: Model, table: Table, names: Sequence[str], most: int) -> list[Curve]:
    """Curves for the first of these terms that are columns of numbers, dates or categories."""
    schema, table = model.schema, typical_rows(model, table)
    classes = np.sort(np.argsort(-model.bias, kind="stable")[:MOST_CLASSES])
    classes = classes[np.isfinite(model.bias[classes])]
    if len(classes) < 2 or not len(schema.of_kind(Kind.NUMBER, Kind.CATEGORY, Kind.DATE)):
        return []

    def against_first(k: int) -> Evidence:
        sides = (np.full(table.n_rows, side, np.int32) for side in (k, classes[0]))
        return evidence_between(model, table, next(sides), next(sides))

    with serial_blas:
        first = against_first(classes[1])
        known = (
            first.columns if first.cells is None else np.union1d(first.columns, first.cells.columns)
        )
        places = {schema.name(column): column for column in known.tolist()}
        columns = [places[name] for name in names if name in places][:most]
        others = run_all(lambda k: _of_columns(against_first(k), columns), classes[2:].tolist())
    second = _of_columns(first, columns)
    bits = np.stack([np.zeros_like(second), second, *others], axis=2)
    bits -= bits.mean(axis=2, keepdims=True)
    found = [_curve(table, column, classes, bits[at]) for at, column in enumerate(columns)]
    return [curve for curve in found if len(curve.values) > 1]


def _of_columns(evidence: Evidence, columns: list[int]) -> Floats:
    """(columns, rows) bits."""
    nats = np.zeros((len(columns), len(evidence.chosen)))
    for own, column in zip(nats, columns, strict=True):
        own += evidence.nats[:, 1 + np.flatnonzero(evidence.columns == column)].sum(axis=1)
        if (cells := evidence.cells) is not None:
            np.add.at(own, cells.rows[cells.columns == column], cells.nats[cells.columns == column])
    return np.asarray(np.nan_to_num(nats * BITS_A_NAT).clip(-MOST_BITS, MOST_BITS))


def _curve(table: Table, column: int, classes: Ints, bits: Floats) -> Curve:
    schema, cells = table.schema, spelled(table, column).alias("cell")
    ordered = schema.kinds[column] != Kind.CATEGORY and cells.n_unique() > 3
    n_left_out = 0
    if ordered:
        numbers = table.numbers(np.array([column]))[:, 0]
        groups = _runs(numbers)
        if schema.holds[column] == Holds.FLOATS:
            cells = pl.Series([_short(number) for number in numbers.tolist()], dtype=pl.String)
    else:
        levels = cells.to_frame().with_row_index().drop_nulls().group_by("cell").agg("index")
        every = {level: np.array(rows, np.int64) for level, rows in levels.sort("cell").rows()}
        groups = [every[level] for level in _telling_levels(every, bits)]
        n_left_out = len(every) - len(groups)
    values = [cells[int(rows[len(rows) // 2])] for rows in groups]
    if len(blank := spelled(table, column).is_null().arg_true().to_numpy()):
        groups, values = [*groups, blank], [*values, None]
    means = np.array([bits[rows].mean(axis=0) for rows in groups])
    shares = np.array([len(rows) for rows in groups]) / table.n_rows
    return Curve(schema.name(column), bool(ordered), values, classes, means, shares, n_left_out)


def _telling_levels(rows_of: dict[str, Ints], bits: Floats) -> list[str]:
    """The levels whose evidence stands out most, in their own order if they have one."""
    means = {level: bits[rows].mean(axis=0) for level, rows in rows_of.items()}
    center = bits.mean(axis=0)
    # As a z-score grows, so that neither a common, idle level nor a single odd row comes first.
    strength = {v: np.ptp(means[v] - center) * len(rows) ** 0.5 for v, rows in rows_of.items()}
    kept = sorted(rows_of, key=lambda level: -strength[level])[:_MOST_LEVELS]
    for calendar in map(str.split, _CALENDARS):
        places = {name[:end]: at for at, name in enumerate(calendar) for end in range(3, 10)}
        if all(level.casefold().strip(". ") in places for level in kept):
            return sorted(kept, key=lambda level: places[level.casefold().strip(". ")])
    if not pl.Series(kept, dtype=pl.String).cast(pl.Float64, strict=False).has_nulls():
        return sorted(kept, key=float)
    if bits.shape[1] == 2:
        return sorted(kept, key=lambda level: -means[level][1])
    return kept


def _runs(numbers: Floats) -> list[Ints]:
    """The rows in order of value, cut only between different values."""
    order = np.argsort(numbers, kind="stable")[: np.count_nonzero(~np.isnan(numbers))]
    ranked, n_bins = numbers[order], int(np.clip(len(order) // _ROWS_A_BIN, 4, _MOST_BINS))
    cuts = np.flatnonzero(ranked[1:] != ranked[:-1]) + 1
    if len(cuts) >= n_bins:
        # A value that most rows share gets one run, and leaves the other runs to the rest.
        sizes = np.minimum(np.diff(np.r_[0, cuts, len(order)]), len(order) / n_bins)
        bins = np.floor((sizes.cumsum() - sizes / 2) / sizes.sum() * n_bins)
        cuts = cuts[bins[1:] != bins[:-1]]
    return np.split(order, cuts)


def _short(number: float) -> str:
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e7 else f"{number:.3g}"

"""How the unlabeled rows differ from the labeled ones: they are of other groups, or come later."""

import numpy as np

from priory.data.schema import Kind
from priory.features.sketch import Sketch, is_missing
from priory.kernels.arrays import Codes, Floats, Ints

_SEEN = 0.25  # the unlabeled rows find their value among the labels this much less often, or less
_REPEATED = 0.5  # of the labeled rows share their value with another
_BEYOND = 0.6  # of the unlabeled rows lie past the latest label
_FEWEST_ROWS, _FEWEST_TIMES = 60, 8
_PAIRS = 2_000


def new_groups(sketch: Sketch, n_labeled: int) -> list[int]:
    """Places in the sketch of the columns whose values recur, but not in the unlabeled rows."""
    cells, kinds = sketch.cells, sketch.table.schema.kinds[sketch.columns]
    ours, theirs = cells[:, :n_labeled], cells[:, n_labeled:]
    found = []
    for at in np.flatnonzero((kinds == Kind.CATEGORY) | (kinds == Kind.NUMBER)).tolist():
        given = theirs[at][~is_missing(theirs[at])]
        # Most columns are ruled out by a glance at their first rows.
        if (
            2 * len(given) < theirs.shape[1]
            or (given[:16, None] == ours[at, :64]).any(1).mean() > 0.5
        ):
            continue
        values, sizes = np.unique(ours[at][~is_missing(ours[at])], return_counts=True)
        is_measure = kinds[at] == Kind.NUMBER and (
            len(values) < _FEWEST_TIMES or (values % 1).any()
        )
        repeated = sizes[sizes > 1].sum() / n_labeled
        if (
            not is_measure
            and repeated > _REPEATED
            and np.isin(given, values).mean() < _SEEN * repeated
        ):
            found.append((len(values), at))
    return [at for _, at in sorted(found)]


def later_times(sketch: Sketch, classes: Codes) -> tuple[int | None, Floats] | None:
    """The place of a column of times, or None for the order of rows, and every row's time.

    Time runs toward the unlabeled rows, so it is negative where they came first.
    """
    n_labeled, kinds = len(classes), sketch.table.schema.kinds[sketch.columns]
    if n_labeled < _FEWEST_ROWS:
        return None
    order = sketch.table.row_numbers(sketch.rows).astype(np.float64)
    dates, numbers = np.flatnonzero(kinds == Kind.DATE), np.flatnonzero(kinds == Kind.NUMBER)
    ours, theirs = (
        sketch.cells[numbers, :n_labeled],
        sketch.cells[numbers, n_labeled:],
    )
    theirs = np.quantile(theirs, 0.5, axis=1, method="lower")
    numbers = numbers[(theirs > ours.max(axis=1)) | (theirs < ours.min(axis=1))]
    for at in [*dates.tolist(), *numbers.tolist(), None]:
        times = order if at is None else sketch.cells[at]
        times = np.where(is_missing(times), np.nan, times)
        if (times := _toward_unlabeled(times, n_labeled)) is None:
            continue
        known = times[:n_labeled]
        if len(np.unique(known)) < _FEWEST_TIMES or not are_mixed(known, classes):
            continue
        if at is not None or _are_serial(sketch, classes):
            return at, times
    return None


def _toward_unlabeled(times: Floats, n_labeled: int) -> Floats | None:
    if np.isnan(times).mean() < 0.2 and not np.isnan(times[:n_labeled]).all():
        for signed in (times, -times):
            if np.mean(signed[n_labeled:] > np.nanquantile(signed[:n_labeled], 0.98)) > _BEYOND:
                return np.where(np.isnan(signed), np.nanmin(signed), signed)
    return None


def are_mixed(times: Floats, classes: Codes) -> bool:
    """Whether the earlier half has the classes of the later, as a file sorted by label has not."""
    early = times <= np.median(times)
    runs = np.count_nonzero(np.diff(classes[np.argsort(times, kind="stable")])) + 1
    if early.all() or runs <= 2 * len(np.unique(classes)):
        return False
    seen = np.bincount(classes[early], minlength=classes.max() + 1) > 0
    return bool(seen[classes[~early]].mean() > 0.7 and seen.sum() > 1)


def _are_serial(sketch: Sketch, classes: Codes) -> bool:
    """Whether neighboring rows are more alike than distant ones, in class or in their cells."""
    n_rows = len(classes)
    rows: Ints = np.arange(0, n_rows - 1, n_rows // _PAIRS + 1)
    far = (rows + n_rows // 2) % n_rows
    points = sketch.points
    gaps = [np.linalg.norm(points[rows] - points[other], axis=1) for other in (rows + 1, far)]
    differ = [1.0 * (classes[rows] != classes[other]) for other in (rows + 1, far)]
    # Where the classes take turns, it shows only from one row of a class to its next.
    order = np.argsort(classes, kind="stable")
    mixed = np.lexsort((np.random.default_rng(0).random(n_rows), classes))
    within = [
        np.linalg.norm(points[each[rows]] - points[each[rows + 1]], axis=1)
        for each in (order, mixed)
    ]
    return any(
        np.mean(b - a) > max(4 * np.std(b - a) / len(rows) ** 0.5, 0.05 * np.mean(b))
        for a, b in (gaps, differ, within)
    )

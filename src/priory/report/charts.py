"""The geometry of the page's charts. The template draws them, so that labels stay text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from priory.kernels.arrays import Floats, Ints
from priory.model.curves import Curve
from priory.validation.cross_validation import wilson_interval
from priory.workflow.scores import Evaluation

N_COLORS = 8

_LEFT, _RIGHT, _TOP, _BOTTOM = 40, 306, 10, 160  # of the plot, in a picture 320 wide
_MOST_LINES = 4
_TICK_CHARACTERS = 40  # along the x axis
_LEAST_ROWS = 15  # behind a point of a line


class Dot(NamedTuple):
    x: float
    y: float
    radius: float = 2.2
    tip: str = ""
    interval: tuple[float, float] | None = None  # of y


class Line(NamedTuple):
    color: int
    path: Sequence[Dot]
    dots: Sequence[Dot]


@dataclass
class Plot:
    """Lines over axes. `across` and `up` turn values into places in the picture."""

    x_range: tuple[float, float]
    y_range: tuple[float, float]
    x_ticks: list[tuple[float, str]] = field(default_factory=list)
    y_ticks: list[tuple[float, str]] = field(default_factory=list)
    guide: tuple[Dot, Dot] | None = None
    lines: list[Line] = field(default_factory=list)

    def across(self, x: float) -> float:
        return round(float(np.interp(x, self.x_range, (_LEFT, _RIGHT))), 1)

    def up(self, y: float) -> float:
        return round(float(np.interp(y, self.y_range, (_BOTTOM, _TOP))), 1)


def _round_steps(low: float, high: float) -> Floats:
    """A few round numbers, from at most `low` to at least `high`.

    >>> _round_steps(-0.7, 2.2).tolist()
    [-1.0, 0.0, 1.0, 2.0, 3.0]
    """
    least = max(high - low, 0.04) / 5
    steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
    step = steps[steps >= least * 0.999][0]
    first = np.floor(low / step + 1e-9)
    return np.asarray(
        np.arange(first, max(np.ceil(high / step - 1e-9), first + 1) + 1) * step + 0.0
    )


def _shares(low_x: float, low_y: float) -> Plot:
    """Axes in percent, up to 100."""
    xs, ys = (_round_steps(min(low, 0.96), 1) for low in (low_x, low_y))
    ticks = ([(tick, f"{tick:.0%}") for tick in steps.tolist()] for steps in (xs, ys))
    return Plot((xs[0], 1), (ys[0], 1), next(ticks), next(ticks))


def reliability(scores: Evaluation) -> Plot:
    """Bands of confidence with few rows are joined to their neighbors."""
    sums: list[Floats] = []
    for rows, sure, right in scores.reliability.rows():
        if not sums or sums[-1][0] >= _LEAST_ROWS:
            sums.append(np.zeros(3))
        sums[-1] += rows, rows * sure, rows * right
    bands = [(int(rows), sure / rows, right / rows) for rows, sure, right in sums]
    low = min(0.5, *(min(sure, right) for _, sure, right in bands))
    plot, most = _shares(low, low), max(rows for rows, *_ in bands)
    plot.guide = Dot(plot.x_range[0], plot.x_range[0]), Dot(1, 1)
    dots = [
        Dot(
            sure,
            right,
            2 + 5 * (rows / most) ** 0.5,
            f"{rows:,} rows: {right:.1%} right at {sure:.1%}",
            wilson_interval(right, rows),
        )
        for rows, sure, right in bands
    ]
    plot.lines.append(Line(0, dots, dots))
    return plot


def precision_recall(scores: Evaluation, marked: Sequence[tuple[float, ...]]) -> Plot:
    """Of the rarest class, with a dot at each of these rows of `cutoffs`."""
    steps = scores.cutoffs(None, scores.histograms.edges).drop_nulls()
    # The best point in each two-hundredth of recall is as much as can be seen.
    seen = (pl.col("recall") * 200).ceil().is_last_distinct() & (pl.col("recall") > 0)
    steps = steps.filter(seen | pl.col("cutoff").is_in([least for least, *_ in marked]))
    plot, chance = _shares(0, 0), float(scores.shares[scores.rarest])
    plot.guide = Dot(0, chance), Dot(1, chance)
    path = [Dot(recall, precision) for *_, precision, recall in steps.rows()]
    dots = [
        Dot(recall, precision, 3, f"{least:g}: {recall:.1%} found, {precision:.1%} right")
        for least, _, precision, recall in marked
    ]
    plot.lines.append(Line(1, path, dots))
    return plot


def recall_bands(scores: Evaluation) -> list[tuple[str, int]]:
    """How many classes are found how well, best first."""
    recalls = scores.by_class["recall"].drop_nulls().to_numpy()
    counts = np.bincount(np.digitize(recalls, [1e-12, 0.25, 0.5, 0.75, 0.9]), minlength=6)
    names = ["90% or more", "75% to 90%", "50% to 75%", "25% to 50%", "under 25%", "none"]
    return list(zip(names, counts[::-1].tolist(), strict=True))


def coverage(scores: Evaluation) -> Plot:
    steps = scores.coverage(np.r_[0:0.99:0.01, 0.99:1:0.001]).unique("rows", maintain_order=True)
    enough = min(_LEAST_ROWS, scores.n_rows)
    path = [Dot(share, right) for _, rows, share, right in steps.rows() if rows >= enough]
    plot = _shares(0, min(dot.y for dot in path))
    dots = [
        Dot(share, right, 3, f"{least:g}: {share:.1%} answered, {right:.1%} right")
        for least, rows, share, right in scores.coverage().rows()
        if rows >= enough
    ]
    plot.lines.append(Line(0, path, dots))
    return plot


class Bars(NamedTuple):
    """A column's evidence for some classes, ready to draw as a plot or level by level."""

    curve: Curve
    legend: list[tuple[int, str]]  # color and class
    plot: Plot | None
    levels: list[tuple[str, list[tuple[int, float, float]]]]  # color, bits, share of the longest
    reach: float


def evidence(curve: Curve, names: Sequence[str]) -> Bars:
    """With two classes, one series: the evidence for the second against the first."""
    shown = np.sort(np.argsort(-np.ptp(curve.bits, axis=0), kind="stable")[:_MOST_LINES])
    classes = curve.classes[shown].tolist()
    colors = classes if len(names) <= N_COLORS else list(range(len(classes)))
    legend = [(color, names[k]) for color, k in zip(colors, classes, strict=True)]
    bits, values = curve.bits[:, shown], ["blank" if v is None else v for v in curve.values]
    if len(names) == 2:
        bits, colors = bits[:, 1:] - bits[:, :1], [1]
    if not curve.ordered:
        reach = float(np.abs(bits).max()) or 1.0
        levels = [
            (value, [(color, b, b / reach) for color, b in zip(colors, row, strict=True)])
            for value, row in zip(values, bits.tolist(), strict=True)
        ]
        return Bars(curve, legend, None, levels, reach)
    steps = _round_steps(min(bits.min(), 0), max(bits.max(), 0))
    plot = Plot((-0.8, len(values) - 0.2), (steps[0], steps[-1]))
    plot.y_ticks = [(tick, f"{tick:+.3g}" if tick else "0") for tick in steps.tolist()]
    every = -(-len(values) * (max(map(len, values)) + 3) // _TICK_CHARACTERS)
    plot.x_ticks = [(at, values[at]) for at in range(len(values) - 1, -1, -every)]
    plot.guide = Dot(plot.x_range[0], 0), Dot(plot.x_range[1], 0)
    for color, series in zip(colors, bits.T.tolist(), strict=True):
        dots = [Dot(at, b, tip=f"{values[at]}: {b:+.2f} bits") for at, b in enumerate(series)]
        plot.lines.append(Line(color, dots[:-1] if curve.values[-1] is None else dots, dots))
    return Bars(curve, legend, plot, [], 0)


def confused_together(confusion: Ints) -> Ints:
    """The largest class first, and each followed by the one that it is most often confused with."""
    kept = np.argsort(-confusion.sum(axis=1), kind="stable")
    counts = confusion[np.ix_(kept, kept)]
    mixed = counts / counts.sum(axis=1, keepdims=True).clip(1)
    order, pull = [0], np.zeros(len(kept))
    while len(order) < len(kept):
        pull = pull / 2 + mixed[order[-1]] + mixed[:, order[-1]]
        pull[order] = -np.inf
        order.append(int(pull.argmax()))
    return np.asarray(kept[order])

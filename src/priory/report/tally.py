"""Counts of the predictions that `fill` and `predict` made, for their summary."""

from collections.abc import Sequence

import numpy as np
from rich.text import Text

from priory.kernels.arrays import Flags, Floats, Ints
from priory.report.terminal import SafeConsole, table
from priory.report.training_summary import class_counts

_BANDS = {"90% or more": 0.9, "70% to 90%": 0.7, "under 70%": 0.0}
_BAR = 30


class Tally:
    """Counts answers by class and by confidence, batch after batch."""

    def __init__(self, classes: Sequence[object], min_confidence: float) -> None:
        self.classes, self.min_confidence = classes, min_confidence
        self.by_class = np.zeros(len(classes), np.int64)
        self.by_band = np.zeros(len(_BANDS), np.int64)
        self.n_doubtful = 0

    def add(self, best: Ints, confidence: Floats) -> Flags:
        """Count these answers, and tell which are confident enough to give."""
        sure = confidence >= self.min_confidence
        self.n_doubtful += len(sure) - int(np.count_nonzero(sure))
        self.by_class += np.bincount(best[sure], minlength=len(self.classes))
        at_least = [np.count_nonzero(sure & (confidence >= low)) for low in _BANDS.values()]
        self.by_band += np.diff(at_least, prepend=0)
        return sure

    def show(self, console: SafeConsole, verb: str) -> None:
        total = int(self.by_class.sum())
        if total:
            done = f"{verb} {total:,} row{'s' * (total > 1)}"
            console.say((done, "bold"), ": ", class_counts(self.classes, self.by_class))
            mark = "#" if console.options.ascii_only else "█"
            rows = [
                [f"  confidence {band}", f"{n:,}", Text(mark * round(_BAR * n / total), "cyan")]
                for band, n in zip(_BANDS, self.by_band.tolist(), strict=True)
                if n
            ]
            console.print(table(["", "", ""], rows, right=[1]))
        if self.n_doubtful:
            console.say(
                f"Left {self.n_doubtful:,} blank, with confidence under {self.min_confidence:g}."
            )

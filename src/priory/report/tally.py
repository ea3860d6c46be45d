"""Counts of the predictions that `fill` and `predict` made, for their summary."""

from typing import Any

import numpy as np
from rich.text import Text

from priory.kernels.arrays import Flags
from priory.model.answers import NEW, Answers, changed_columns, cutoff_for
from priory.model.model import Model
from priory.model.tag_answers import TagAnswers
from priory.report.terminal import SafeConsole, table
from priory.report.training_summary import class_counts

_BANDS = {"90% or more": 0.9, "70% to 90%": 0.7, "under 70%": 0.0}
_BAR = 30


class Tally:
    """Counts answers by class and by confidence, batch after batch."""

    def __init__(self, model: Model, min_confidence: float, accuracy: float | None = None) -> None:
        self.model, self.classes, self.accuracy = model, model.classes.tolist(), accuracy
        promised = 0.0 if accuracy is None else cutoff_for(model, accuracy)
        self.cutoff = max(min_confidence, round(promised, 4))
        self.by_class = np.zeros(len(self.classes), np.int64)
        self.by_band = np.zeros(len(_BANDS), np.int64)
        self.n_sure = self.n_doubtful = self.n_new = 0
        self._unusual: Any = 0

    @property
    def changes(self) -> list[str]:
        """The columns that have changed since training."""
        return changed_columns(self.model, self._unusual) if np.any(self._unusual) else []

    def add(self, answers: Answers) -> Flags:
        """Count these answers, and tell which are confident enough to give."""
        sure = self._count(answers)
        self.n_new += int(np.count_nonzero(answers.novelty >= NEW))
        self.by_class += np.bincount(answers.chosen[sure], minlength=len(self.classes))
        return sure

    def add_tags(self, answers: TagAnswers) -> Flags:
        """As `add`."""
        sure, chosen = self._count(answers), answers.chosen
        self.by_class += np.bincount(
            chosen.indices[sure[chosen.rows()]], minlength=len(self.classes)
        )
        return sure

    def _count(self, answers: Answers | TagAnswers) -> Flags:
        sure = (confidence := answers.confidence) >= self.cutoff
        self.n_sure += int(np.count_nonzero(sure))
        self.n_doubtful += int(np.count_nonzero(~sure))
        self._unusual = self._unusual + answers.unusual
        at_least = [np.count_nonzero(sure & (confidence >= low)) for low in _BANDS.values()]
        self.by_band += np.diff(at_least, prepend=0)
        return sure

    def show(self, console: SafeConsole, verb: str) -> None:
        if total := self.n_sure:
            done = f"{verb} {total:,} row{'s' * (total > 1)}"
            console.say((done, "bold"), ": ", class_counts(self.classes, self.by_class))
            mark = "#" if console.options.ascii_only else "█"
            rows = [
                [f"  confidence {band}", f"{n:,}", Text(mark * round(_BAR * n / total), "cyan")]
                for band, n in zip(_BANDS, self.by_band.tolist(), strict=True)
                if n
            ]
            console.print(table(["", "", ""], rows, right=[1]))
        self.show_left(console)

    def show_left(self, console: SafeConsole) -> None:
        """What was not answered, or should not have been."""
        n_sure = self.n_sure
        if self.accuracy is not None and self.cutoff > 1:
            console.say(
                f"The labels so far cannot promise {100 * self.accuracy:g}% for any row, so all "
                f"{self.n_doubtful:,} are left blank. Label more rows, or ask for less."
            )
        elif self.accuracy is not None:
            console.say(
                f"{n_sure:,} of {n_sure + self.n_doubtful:,} rows can be answered with an accuracy "
                f"of {100 * self.accuracy:g}% or more."
            )
        if self.n_doubtful and self.cutoff <= 1:
            console.say(f"Left {self.n_doubtful:,} blank, with confidence under {self.cutoff:g}.")
        if self.n_new:
            rows = "1 row fits" if self.n_new == 1 else f"{self.n_new:,} rows fit"
            console.say(f"{rows} no known class; `priory suggest` brings such rows up.")

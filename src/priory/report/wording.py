"""An evaluation in plain words, for the terminal and the page alike."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from priory.report.terminal import visible

if TYPE_CHECKING:  # it loads SciPy, which `fill` does without
    from priory.workflow.scores import Evaluation

ROW_NUMBERS = (
    "Row 1 is the first row of data. In a spreadsheet, add 1 for the header, and 1 for each title "
    "or blank line above the row."
)

_LEAST_PREFIX = 8  # characters; a shorter one costs too little room to be worth explaining
_CUTOFF_LINES = 9


class Score(NamedTuple):
    name: str
    value: str
    note: str


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def amount(rows: float) -> str:
    """A number of rows, or their weight."""
    return f"{rows:,.0f}" if rows >= 100 else f"{rows:.3g}"


def headline(scores: Evaluation) -> list[Score]:
    """Accuracy leads, unless one class dominates."""
    low, high = scores.accuracy_interval
    chance = f"{low:.1%} to {high:.1%}; the commonest class alone gets {scores.baseline:.1%}"
    accuracy = Score("Accuracy", share(scores.accuracy), chance)
    honesty = [
        Score("Log loss", f"{scores.log_loss:.3f}", "lower is better; sure mistakes cost most"),
        Score(
            "Calibration error", share(scores.calibration_error), "between confidence and accuracy"
        ),
    ]
    if scores.roc_auc is None:
        return [accuracy, *honesty]
    n_classes = int((scores.shares > 0).sum())
    of, guess = "the mean over classes", 1 / n_classes
    if n_classes == 2:
        of, guess = (
            f"for {shortened(scores.classes[scores.rarest], 24)}",
            scores.shares[scores.rarest],
        )
    ranking = [
        Score("ROC AUC", f"{scores.roc_auc:.3f}", "1 is a perfect ranking; guessing gets 0.5"),
        Score(
            "Average precision",
            f"{scores.average_precision:.3f}",
            f"{of}; guessing gets {guess:.3f}",
        ),
        Score(
            "Balanced accuracy",
            share(scores.balanced_accuracy),
            f"each class counts alike; guessing gets {1 / n_classes:.1%}",
        ),
    ]
    first = [*ranking, accuracy] if scores.is_imbalanced else [accuracy, *ranking]
    return first + honesty


def caution(scores: Evaluation) -> str | None:
    """What a reader must know before any figure."""
    if scores.beats_guessing is False:
        return (
            "The model is no better than guessing, as far as these labels can show. "
            "It needs more labels, or columns that tell more."
        )
    if scores.is_imbalanced:
        commonest = shortened(scores.classes[scores.shares.argmax()], 40)
        return f"{scores.baseline:.1%} of the labels are {commonest}, so accuracy says little."
    return None


def telling_cutoffs(scores: Evaluation, of: Any = None) -> pl.DataFrame:
    """The cut-offs that differ in what they flag, without those that only add false alarms."""
    steps = scores.cutoffs(of).filter(pl.col("flagged") > 0)
    steps = steps.filter(pl.col("recall").is_last_distinct() | (pl.col("cutoff") == 0.5))
    if len(steps) > _CUTOFF_LINES:
        steps = steps.filter(~pl.col("cutoff").is_in([0.002, 0.005, 0.02, 0.4, 0.6, 0.8, 0.95]))
    return steps.drop("class")


def shortened(name: object, width: int, prefix: str = "") -> str:
    """A class's name. It loses its middle, since long names often differ only at the end.

    >>> shortened("Help: customer question about billing", 20, "Help: ")
    'customer...t billing'
    """
    text, head = visible(str(name).removeprefix(prefix)), (width - 3) // 2
    return text if len(text) <= width else f"{text[:head]}...{text[head + 3 - width :]}"


def shared_prefix(names: Sequence[object]) -> str:
    """The whole words that every name starts with, where they would crowd out the rest.

    >>> shared_prefix(["Customer care / billing", "Customer care / bugs"])
    'Customer care / '
    """
    letters = zip(*(str(name)[:-1] for name in names), strict=False)
    common = "".join(each[0] for each in takewhile(lambda each: len(set(each)) == 1, letters))
    words = re.match(r".*[\s_/:.>|-]", common, re.DOTALL)
    return words[0] if words and len(names) > 1 and len(words[0]) >= _LEAST_PREFIX else ""

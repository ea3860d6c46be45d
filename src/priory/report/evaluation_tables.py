"""An evaluation in a terminal."""

import numpy as np
from rich.text import Text

from priory.report.terminal import SafeConsole, clipped, table
from priory.workflow.scores import Evaluation

_MOST_CLASSES = 100
_MOST_MISTAKES = 15


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def show_evaluation(console: SafeConsole, scores: Evaluation) -> None:
    low, high = scores.accuracy_interval
    chance = f"{low:.1%} to {high:.1%}; the commonest class alone gets {scores.baseline:.1%}"
    headline = [
        ("Accuracy", f"{scores.accuracy:.1%}", chance),
        ("Log loss", f"{scores.log_loss:.3f}", "nats a row"),
        ("Calibration error", f"{scores.calibration_error:.1%}", "between confidence and accuracy"),
    ]
    rows = [(name, Text(value, "bold"), Text(note, "dim")) for name, value, note in headline]
    console.print(table([""] * 3, rows, right=[1]))
    for show in (_by_class, _confusion, _coverage):
        console.say()
        show(console, scores)


def _by_class(console: SafeConsole, scores: Evaluation) -> None:
    classes = scores.by_class
    if len(classes) > _MOST_CLASSES:
        classes = classes.sort("rows", descending=True, maintain_order=True).head(_MOST_CLASSES)
    rows = [[clipped(name, 44), f"{n:,}", *map(share, rest)] for name, n, *rest in classes.rows()]
    console.print(table(["Class", "Rows", "Precision", "Recall", "F1"], rows, right=range(1, 5)))
    if more := len(scores.classes) - len(classes):
        console.say(f"and {more:,} smaller classes, which --json lists", style="dim")


def _confusion(console: SafeConsole, scores: Evaluation) -> None:
    """The matrix where it fits, and otherwise the commonest mistakes."""
    names, corner = [clipped(name, 16) for name in scores.classes.tolist()], "True \\ predicted"
    digits = len(f"{scores.confusion.max():,}")
    room = console.width - len(corner) - 4
    headings = names
    if sum(max(len(name), digits) + 2 for name in names) > room:
        headings = [str(number) for number in range(1, len(names) + 1)]
        names = [f"{number} {name}" for number, name in zip(headings, names, strict=True)]
    if sum(max(len(heading), digits) + 2 for heading in headings) <= room:
        rows = [
            [name, *(_count(n, true == predicted) for predicted, n in enumerate(counts))]
            for true, (name, counts) in enumerate(zip(names, scores.confusion, strict=True))
        ]
        console.print(table([corner, *headings], rows, right=range(1, len(names) + 1)))
        return
    mistakes = scores.mistakes(_MOST_MISTAKES)
    rows = [[clipped(true, 36), clipped(said, 36), f"{n:,}"] for true, said, n in mistakes]
    console.print(table(["True", "Mistaken for", "Rows"], rows, right=[2]))
    console.say("These are the commonest mistakes; --json has the whole matrix.", style="dim")


def _count(n: np.int64, is_right: bool) -> Text:
    return Text(f"{n:,}", "dim" if n == 0 else "green" if is_right else "")


def _coverage(console: SafeConsole, scores: Evaluation) -> None:
    steps = scores.coverage().unique("rows", keep="first", maintain_order=True)
    rows = [
        [f"{least:g}", f"{n:,}", share(coverage), share(accuracy)]
        for least, n, coverage, accuracy in steps.rows()
    ]
    console.print(table(["--min-confidence", "Answered", "Coverage", "Accuracy"], rows, range(4)))

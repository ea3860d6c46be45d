"""An evaluation in a terminal."""

from collections.abc import Callable
from functools import partial

from rich.text import Text

from priory.report.terminal import SafeConsole, clipped, table
from priory.report.wording import (
    amount,
    caution,
    headline,
    share,
    shared_prefix,
    shortened,
    telling_cutoffs,
)
from priory.workflow.scores import Evaluation

Shortener = Callable[[object, int], str]

_MOST_CLASSES = 100
_MOST_MISTAKES = 15


def show_evaluation(console: SafeConsole, scores: Evaluation) -> None:
    if warning := caution(scores):
        console.say(warning, "\n", style="" if scores.beats_guessing else "bold yellow")
    rows = [
        (name, Text(value, "bold"), Text(note, "dim")) for name, value, note in headline(scores)
    ]
    console.print(table([""] * 3, rows, right=[1]))
    if scores.is_imbalanced:
        _cutoffs(console, scores)
    if prefix := shared_prefix(scores.classes.tolist()):
        console.say(f"\nEvery class starts with {clipped(prefix, 80)!r}.", style="dim")
    for show in (_by_class, _confusion):
        console.say()
        show(console, scores, partial(shortened, prefix=prefix))
    if not scores.is_imbalanced and (scores.shares > 0).sum() == 2:
        _cutoffs(console, scores)
    console.say()
    _coverage(console, scores)


def _cutoffs(console: SafeConsole, scores: Evaluation) -> None:
    if steps := telling_cutoffs(scores).rows():
        rows = [[f"{least:g}", *map(share, rest)] for least, *rest in steps]
        name = f"Cut-off for {shortened(scores.classes[scores.rarest], 36)}"
        console.say()
        console.print(table([name, "Flagged", "Precision", "Recall"], rows, range(4)))


def _by_class(console: SafeConsole, scores: Evaluation, short: Shortener) -> None:
    classes = scores.by_class.select("class", "rows", "precision", "recall", "f1")
    if len(classes) > _MOST_CLASSES:
        classes = classes.sort("rows", descending=True, maintain_order=True).head(_MOST_CLASSES)
    rows = [[short(name, 44), f"{n:,}", *map(share, rest)] for name, n, *rest in classes.rows()]
    console.print(table(["Class", "Rows", "Precision", "Recall", "F1"], rows, right=range(1, 5)))
    if more := len(scores.classes) - len(classes):
        console.say(f"and {more:,} smaller classes, which --json lists", style="dim")


def _confusion(console: SafeConsole, scores: Evaluation, short: Shortener) -> None:
    """The matrix where it fits, and otherwise the commonest mistakes."""
    names, corner = [short(name, 16) for name in scores.classes.tolist()], "True \\ predicted"
    digits = len(amount(scores.pairs.max()))
    room = console.width - len(corner) - 4
    headings = names
    if sum(max(len(name), digits) + 2 for name in names) > room or len(set(names)) < len(names):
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
    rows = [[short(true, 36), short(said, 36), amount(n)] for true, said, n in mistakes]
    console.print(table(["True", "Mistaken for", "Rows"], rows, right=[2]))
    console.say("These are the commonest mistakes; --json has the whole matrix.", style="dim")


def _count(n: float, is_right: bool) -> Text:
    return Text(amount(n), "dim" if n == 0 else "green" if is_right else "")


def _coverage(console: SafeConsole, scores: Evaluation) -> None:
    steps = scores.coverage().unique("rows", keep="first", maintain_order=True)
    rows = [
        [f"{least:g}", f"{n:,}", share(coverage), share(accuracy)]
        for least, n, coverage, accuracy in steps.rows()
    ]
    console.print(table(["--min-confidence", "Answered", "Coverage", "Accuracy"], rows, range(4)))

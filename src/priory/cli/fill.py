from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from priory.cli.answering import AnswerOptions
from priory.cli.options import (
    File,
    FileOptions,
    Into,
    Label,
    Scheduler,
    TrainingOptions,
    grouped,
)
from priory.errors import InputError

if TYPE_CHECKING:
    from priory.io.files.file_format import FileFormat

Output = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Where to write; the extension sets the format.  [default: FILE-filled]",
    ),
]
Labeled = Annotated[
    str | None, Option(metavar="FILE", help="Learn from the labeled rows of this other file too.")
]
LabeledSheet = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The sheet or table of labeled rows, in --labeled or else in FILE."
    ),
]


@grouped
def fill(
    path: File,
    label: Label = None,
    output: Output = None,
    into: Into = None,
    labeled: Labeled = None,
    labeled_sheet: LabeledSheet = None,
    scheduler: Scheduler = None,
    *,
    answering: AnswerOptions,
    training: TrainingOptions,
    reading: FileOptions,
) -> None:
    """Fill in a file's blank labels.

    Learns from the labeled rows and the unlabeled ones. Every other cell stays as it was typed,
    and three columns are added: the confidence, a mark on the rows that were filled, and a copy of
    the guess. Fill the result again, and guesses that you corrected count as labels.

    \b
    priory fill tickets.csv --label topic
    priory fill tickets.csv --label topic --classes billing,delivery,returns --encoder english
    priory fill customers.xlsx --label churn --ignore name --accuracy 0.95 -o sure.xlsx
    priory fill orders.xlsx --label team --sheet New --labeled-sheet Done
    priory fill articles.csv --label tags --tags ,
    priory fill shop.db --table tickets --label topic -o shop.db
    """
    from priory.cli import findings, steps
    from priory.cli.destination import Destination
    from priory.cli.tag_guesses import guesser_for
    from priory.io.files.origins import on_sheet
    from priory.io.files.output import usual_ending
    from priory.report import terminal
    from priory.report.training_summary import could_use_an_encoder, show_training

    new = None
    if labeled is None and labeled_sheet is None:
        file = target = steps.open_to_train(path, label, training, reading)
    else:
        new, reading = on_sheet(path, reading.sheet), replace(reading, sheet=None)
        old = on_sheet(labeled or path, labeled_sheet)
        file = steps.open_to_train(old, label, training, reading, new=new.origins)
        if not new.origins[0].database:
            reading = replace(reading, table=None, query=None)
        target = steps.opened(new, reading, known={})
        _require_apart(file.parts[: len(old.origins)], target.parts, output)
    ending = ".csv" if file.adds_label and not file.rows.headed else usual_ending(target)
    to = Destination(output, into, path, target, "filled")
    output = to.check(
        target, to.name or ("-" if path == "-" else steps.beside(target, "-filled" + ending))
    )
    if file.adds_label and not to.is_table:
        findings.require_columns(output, target)
    console = terminal.err if output == "-" else terminal.out
    fitted, source = steps.trained(file, training, scheduler)
    show_training(console, file, source, fitted.assessed)
    said = set(file.notes)
    if new is not None:
        target = steps.open_to_predict(new, fitted.model, reading, file.label, adds_label=True)
    guesser = guesser_for(fitted.assessed, target, answering)
    to.deliver(steps.answered(target, "Filling", guesser.filled), target)
    terminal.show_notes(note for note in target.notes if note not in said)
    terminal.show_notes([*guesser.notes, *guesser.tally.changes])
    guesser.tally.show(console, "Filled")
    if source.n_labeled + guesser.n_kept == source.n_rows and not guesser.tally.n_sure:
        console.say("No label was blank, so there was nothing to fill.")
    elif could_use_an_encoder(source, fitted.model):
        console.say("With few labels of short English texts, --encoder english often helps.")
    to.announce(target)


def _require_apart(old: list["FileFormat"], new: list["FileFormat"], output: str | None) -> None:
    """The labeled rows must neither count twice nor be written over."""
    places = {(part.origin.path.resolve(), part.sheet) for part in new}
    for part in old:
        path = part.origin.path.resolve()
        if (path, part.sheet) in places:
            advice = "name the sheet to fill with --sheet" if part.sheet else "leave out --labeled"
            raise InputError(f"{part.title} is given both to learn from and to fill; {advice}")
        is_lost = not part.origin.database and path not in dict(places)
        if output and Path(output).resolve() == path and is_lost:
            raise InputError(f"{output} holds the labeled rows; name another file with -o")

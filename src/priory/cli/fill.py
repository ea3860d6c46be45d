from typing import Annotated

from typer import Option

from priory.cli.answering import AnswerOptions
from priory.cli.options import (
    File,
    FileOptions,
    Label,
    Scheduler,
    TrainingOptions,
    grouped,
)

Output = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Where to write; the extension sets the format.  [default: FILE-filled]",
    ),
]


@grouped
def fill(
    path: File,
    label: Label = None,
    output: Output = None,
    scheduler: Scheduler = None,
    *,
    answering: AnswerOptions,
    training: TrainingOptions,
    reading: FileOptions,
) -> None:
    """Fill in a file's blank labels.

    Learns from the labeled rows and the unlabeled ones. Every other cell stays as it was typed,
    and two columns are added: the confidence, and a mark on the rows that were filled.

    \b
    priory fill tickets.csv --label topic
    priory fill customers.xlsx --label churn --ignore name --accuracy 0.95 -o sure.xlsx
    """
    from priory.cli import steps
    from priory.cli.guesses import Guesser
    from priory.io.files.output import check_output, usual_ending
    from priory.report import terminal
    from priory.report.training_summary import show_training

    file = steps.open_to_train(path, label, training, reading)
    output = output or ("-" if path == "-" else steps.beside(file, "-filled" + usual_ending(file)))
    check_output(output, file)
    console = terminal.err if output == "-" else terminal.out
    fitted, source = steps.trained(file, training, scheduler)
    show_training(console, file, source, fitted.assessed)
    guesser = Guesser(fitted.assessed, file, answering)
    said = set(file.notes)
    steps.deliver(output, steps.answered(file, "Filling", guesser.filled), file)
    terminal.show_notes(note for note in file.notes if note not in said)
    terminal.show_notes(guesser.tally.changes)
    guesser.tally.show(console, "Filled")
    if source.n_labeled + file.n_guessed == source.n_rows:
        console.say("No label was blank, so there was nothing to fill.")
    if output != "-":
        console.say("Wrote ", (terminal.visible(output), "bold"))

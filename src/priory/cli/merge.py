from typing import Annotated

from typer import Argument, Exit, Option

from priory.cli.options import File, FileOptions, Into, Label, grouped
from priory.errors import InputError

Answers = Annotated[
    str,
    Argument(metavar="ANSWERS", help="What `suggest -o` or `audit -o` wrote, with your labels."),
]
Output = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Where to write; it may be FILE itself.  [default: FILE-labeled]",
    ),
]

_LABELED = "-labeled"


@grouped
def merge(
    path: File,
    answers_path: Answers,
    label: Label = None,
    output: Output = None,
    into: Into = None,
    *,
    reading: FileOptions,
) -> None:
    """Take the labels that you typed into suggested or audited rows.

    Rows are found by their cells, so either file may have been sorted. An answer whose row has
    changed, or has been given another label meanwhile, is left out and listed.

    \b
    priory suggest tickets.csv --label topic -o next.xlsx
    priory merge tickets.csv next.xlsx --label topic -o tickets.csv
    """
    from priory.cli import findings, steps
    from priory.cli.destination import Destination
    from priory.io.files.merging import merge_of, with_labels
    from priory.io.files.messages import counted, listed
    from priory.io.files.output import usual_ending
    from priory.report import terminal

    file = steps.opened(path, reading, label=label, known={}, adds_label=True)
    if file.label is None:
        raise InputError(f"name the label column with --label; {file.title} has {file.names}")
    answers = steps.opened(
        answers_path, FileOptions(missing=reading.missing), label=file.label, known={}
    )
    to = Destination(output, into, path, file, "labeled")
    ending = _LABELED + (".csv" if file.adds_label and not file.rows.headed else usual_ending(file))
    goes_on = path == "-" or (len(file.parts) == 1 and path.endswith(ending))
    output = to.check(file, to.name or (path if goes_on else steps.beside(file, ending)))
    findings.check_apart(output, answers)
    merged = merge_of(file, answers)
    if not (merged.given or merged.n_present or merged.refused):
        raise InputError(f"{answers.title} has no new label; type yours into {answers.label!r}")
    if merged.given:
        to.deliver([with_labels(file, merged.given)], file)
    terminal.show_notes(file.rows.notes.values())
    console = terminal.err if output == "-" else terminal.out
    present = f"; {merged.n_present:,} had been merged already" if merged.n_present else ""
    console.say(f"Merged {counted(len(merged.given), 'label')}{present}.")
    if merged.given:
        to.announce(file)
    for why, rows in merged.refused.items():
        where = listed([f"{row + 1:,}" for row in sorted(rows)])
        what = (
            f"Left out {counted(len(rows), 'answer')}, since {why}: row {where} of {answers.title}"
        )
        terminal.err.say(("Warning: ", "bold yellow"), terminal.visible(what))
    if merged.refused and not (merged.given or merged.n_present):
        raise Exit(1)

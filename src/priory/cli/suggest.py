import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from priory.cli.options import File, FileOptions, Label, TrainingOptions, grouped
from priory.errors import InputError

if TYPE_CHECKING:
    from priory.io.files import DataFile

Number = Annotated[int, Option("--number", "-n", min=1, metavar="N", help="How many rows.")]
Interactive = Annotated[
    bool, Option("--interactive", "-i", help="Ask for each label, and save after each answer.")
]
NewLabel = Annotated[
    str | None,
    Option(metavar="COLUMN", help="In place of --label, if the file has no such column yet."),
]
Output = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write the rows; with -i, the whole file with your labels.  [default: FILE-labeled]",
    ),
]

_LABELED = "-labeled"


@grouped
def suggest(
    path: File,
    label: Label = None,
    number: Number = 20,
    interactive: Interactive = False,
    new_label: NewLabel = None,
    output: Output = None,
    *,
    training: TrainingOptions,
    reading: FileOptions,
) -> None:
    """Pick the unlabeled rows most worth labeling.

    They are rows that the model doubts, and that are unlike each other. This works from no
    labels at all.

    \b
    priory suggest tickets.csv --label topic -n 20
    priory suggest tickets.csv --label topic --interactive
    """
    from priory.cli import findings, steps
    from priory.report import terminal
    from priory.report.evidence_bars import percent
    from priory.report.row_listing import show_rows, strings
    from priory.workflow.suggestions import suggest as suggested

    if interactive and "-" in (path, output):
        raise InputError("--interactive needs the terminal for itself, so name files in place of -")
    file = _opened(path, label, new_label, training, reading)
    output = _answers_file(file, output) if interactive else findings.destination(output, file)
    recipe, console = (
        steps.recipe(file, training),
        terminal.err if output == "-" else terminal.out,
    )
    with steps.learning(file, training, "Choosing rows") as source:
        if source.n_labeled == source.n_rows:
            raise InputError(f"every row of {file.name} has a label, so there is none to suggest")
        order = findings.telling_columns(file, source, recipe) if interactive or not output else []
        picks = None if interactive else suggested(source, recipe, number)
    unlabeled = f"{source.n_rows - source.n_labeled:,} of {source.n_rows:,} rows"
    console.say((terminal.clipped(file.name, 200), "bold"), f": {unlabeled} have no label.")

    if picks is None:
        from priory.cli.labeling import Interview
        from priory.io.files.answers import Answers

        assert output
        answers = Answers(file, file.label or new_label or "", output)
        Interview(answers, source, recipe, order).run(number)
        if answers.given:
            again = shlex.join(["priory", "suggest", output, "--label", answers.column, "-i"])
            console.say("To go on: ", (terminal.visible(again), "cyan"))
    elif output:
        findings.write_rows(output, picks, file)
    else:
        found = {"Row": [f"{row + 1:,}" for row in picks["row"]]}
        if not picks["confidence"].has_nulls():
            found["Guess"] = strings(picks["prediction"])
            found["Chance"] = list(map(percent, picks["confidence"]))
        console.say()
        show_rows(console, found, findings.cells_at(file, picks["row"])[order])
        console.say("\nPass --interactive to label these now.", style="dim")


def _opened(
    path: str, label: str | None, new: str | None, training: TrainingOptions, reading: FileOptions
) -> "DataFile":
    from priory.cli import steps

    if new is None:
        return steps.open_to_train(path, label, training, reading)
    if label is not None or not new.strip():
        raise InputError("name one label column: with --label, or a new one with --new-label")
    file = steps.open_to_train(path, None, training, reading, needs_label=False)
    if (taken := file.label or file.names.get(new)) is not None:
        raise InputError(f"{file.name} has the column {taken!r}; name it with --label")
    return file


def _answers_file(file: "DataFile", output: str | None) -> str:
    """Where answers go. It is new or it is the input, so no earlier answer can be lost."""
    from priory.cli import findings, steps
    from priory.io.files.output import check_output, usual_ending

    own, has_column = file.rows.origin.path, file.label is not None and not file.adds_label
    if output is None:
        ending = usual_ending(file) if has_column or file.rows.headed else ".csv"
        goes_on = len(file.parts) == 1 and file.name.endswith(_LABELED + ending)
        output = file.name if goes_on else steps.beside(file, _LABELED + ending, may_exist=True)
    if not has_column:
        findings.require_columns(output, file)
    check_output(output, file)
    if Path(output).exists() and not Path(output).samefile(own):
        raise InputError(
            f"{output} exists, and may hold your labels; to go on, give it as the input, "
            "or name a new file with -o"
        )
    return output

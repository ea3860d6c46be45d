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
    if interactive:
        _interview(file, file.label or new_label or "", output, number, training)
        return
    output, recipe = findings.destination(output, file), steps.recipe(file, training)
    console = terminal.err if output == "-" else terminal.out
    with steps.learning(file, training, "Choosing rows") as source:
        unlabeled = _unlabeled(file, source.n_labeled, source.n_rows)
        order = [] if output else findings.telling_columns(file, source, recipe)
        picks = suggested(source, recipe, number)
    console.say(*unlabeled)
    if output:
        findings.write_rows(output, picks, file)
    else:
        found = {"Row": [f"{row + 1:,}" for row in picks["row"]]}
        if not picks["confidence"].has_nulls():
            found["Guess"] = strings(picks["prediction"])
            found["Chance"] = list(map(percent, picks["confidence"]))
        console.say()
        show_rows(console, found, findings.cells_at(file, picks["row"])[order])
        console.say("\nPass --interactive to label these now.", style="dim")


def _unlabeled(file: "DataFile", n_labeled: int, n_rows: int) -> tuple[tuple[str, str], str]:
    from priory.report.terminal import clipped

    if n_labeled == n_rows:
        raise InputError(f"every row of {file.title} has a label, so there is none to suggest")
    counts = f": {n_rows - n_labeled:,} of {n_rows:,} rows have no label."
    return (clipped(file.title, 200), "bold"), counts


def _interview(
    file: "DataFile", column: str, output: str | None, number: int, training: TrainingOptions
) -> None:
    from priory.cli import findings, labeling
    from priory.cli.label_finish import label_flags
    from priory.report.terminal import out, visible

    output = labeling.copy_name(file, output)
    with labeling.session_of(file, column, output, training) as session:
        is_labeled = session.labels.is_labeled
        out.say(*_unlabeled(file, int(is_labeled.sum()), len(is_labeled)))
        order = findings.telling_columns(file, session.source, session.recipe)
        labeling.Interview(session, order).run(number)
    if session.steps and Path(output).exists():
        tags = ["--tags", file.tag_sign] if file.tag_sign else []
        again = shlex.join(["priory", "suggest", output, *label_flags(session), *tags, "-i"])
        out.say("To go on: ", (visible(again), "cyan"))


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
        raise InputError(f"{file.title} has the column {taken!r}; name it with --label")
    if reading.tags is not None:
        from priory.cli.labeling import open_to_label

        return open_to_label(path, new, training, reading)[0]
    return file

from typing import Annotated

from typer import Option

from priory.cli.options import File, FileOptions, Label, TrainingOptions, grouped

Number = Annotated[
    int | None,
    Option(
        "--number", "-n", min=1, metavar="N", help="How many rows.  [default: 20; with -o, all]"
    ),
]
Output = Annotated[
    str | None,
    Option("--output", "-o", metavar="FILE", help="Write the rows, with all their cells."),
]

_SHOWN = 20


@grouped
def audit(
    path: File,
    label: Label = None,
    number: Number = None,
    output: Output = None,
    *,
    training: TrainingOptions,
    reading: FileOptions,
) -> None:
    """List the labels that are probably wrong.

    Each label is judged by a model that did not learn from it. The least probable come first,
    with the likelier class.

    \b
    priory audit tickets.csv --label topic
    priory audit tickets.csv --label topic -o check.xlsx
    """
    from priory.cli import findings, steps
    from priory.report import terminal
    from priory.report.evidence_bars import percent
    from priory.report.row_listing import show_rows, strings
    from priory.workflow.audit import audit as audited

    file = steps.open_to_train(path, label, training, reading)
    output, recipe = findings.destination(output, file), steps.recipe(file, training)
    with steps.learning(file, training, "Auditing") as source:
        steps.require_labels(file, source)
        doubted = audited(source, recipe)
        order = [] if output else findings.telling_columns(file, source, recipe)
    console = terminal.err if output == "-" else terminal.out
    console.say(
        (terminal.clipped(file.name, 200), "bold"),
        f": {len(doubted):,} of {source.n_labeled:,} labels are probably wrong.",
    )
    if output:
        findings.write_rows(output, doubted[:number], file)
    elif len(shown := doubted[: number or _SHOWN]):
        verdicts = {
            "Row": [f"{row + 1:,}" for row in shown["row"]],
            "Label": strings(shown["label"]),
            "Chance": list(map(percent, shown["probability"])),
            "Likelier": strings(shown["likelier"]),
        }
        console.say()
        show_rows(console, verdicts, findings.cells_at(file, shown["row"])[order])
        if len(shown) < len(doubted):
            console.say("\nThese are the least probable. Pass -o FILE to save all.", style="dim")

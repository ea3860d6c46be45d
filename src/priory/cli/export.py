from typing import Annotated

from typer import Option

from priory.cli.options import ModelFile


def export(
    model_path: ModelFile,
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="Ends in .onnx, .sql or .bif.")
    ],
    table: Annotated[
        str | None,
        Option(metavar="NAME", show_default="data", help="For SQL: the table or view to read."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            show_default="the model's columns",
            help="For SQL: a column to give beside the answers, such as a key. Repeat it.",
        ),
    ] = None,
) -> None:
    """Write a model as ONNX, SQL or BIF, to run without priory.

    ONNX takes any model that reads no text, SQL takes naive and augmented models, and BIF those of
    them that are discrete. `priory serve` runs every model.

    \b
    priory export churn.priory -o churn.onnx
    priory export churn.priory -o churn.sql --table customers --keep id
    """
    from priory import export as exporting
    from priory.model.storage.files import load
    from priory.report import terminal

    exporting.export(load(model_path), output, table, keep or ())
    terminal.out.say("Wrote ", (terminal.visible(output), "bold"))

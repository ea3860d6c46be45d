from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Option

from priory.cli.options import FileOptions, Label, TrainingOptions, grouped
from priory.cli.subject import First, Second, is_model, saved_model
from priory.errors import InputError

if TYPE_CHECKING:
    from priory.data.table import Table
    from priory.io.files import DataFile
    from priory.model.model import Model

Rows = Annotated[
    list[int] | None,
    Option(
        "--row",
        "-r",
        min=1,
        metavar="N",
        help="A row to explain, counting from 1. Repeat it for more.  [default: the first 3]",
    ),
]
Against = Annotated[
    str | None, Option(metavar="CLASS", help="The class to compare with, or the tag to explain.")
]
Terms = Annotated[int, Option(min=1, metavar="N", help="How many terms of a row to show.")]
Summary = Annotated[
    bool, Option("--summary", help="Rank the columns and words over all rows instead.")
]
Output = Annotated[
    str | None,
    Option("--output", "-o", metavar="FILE", help="Write every term, by default of every row."),
]

_ROWS_AT_A_TIME = 50_000


@grouped
def explain(
    first: First,
    second: Second = None,
    label: Label = None,
    rows: Rows = None,
    against: Against = None,
    terms: Terms = 8,
    summary: Summary = False,
    output: Output = None,
    *,
    training: TrainingOptions,
    reading: FileOptions,
) -> None:
    """Show the evidence behind predictions, in bits.

    Each bit doubles the odds. With the prior, a row's terms add up to the log-odds of the
    predicted class against the other. Given only a model, this shows its summary.

    \b
    priory explain topics.priory new.csv --row 7 --against billing
    priory explain tickets.csv --label topic -o evidence.parquet
    priory explain topics.priory
    """
    from priory.cli import findings, steps
    from priory.io.files import write
    from priory.model import explanation
    from priory.report import terminal
    from priory.report.evidence_bars import show_explanations
    from priory.report.overview import Overview

    if second is None and not is_model(first):
        file = steps.open_to_train(first, label, training, reading)
        with steps.learning(file, training, "Training") as source:
            if not training.classes:
                steps.require_labels(file, source)
            model = steps.recipe(file, training)(source)
    else:
        model = saved_model(first, training)
        if second is None:
            if rows or against or output:
                raise InputError("name a file of rows to explain after the model")
            Overview.of(model).show(terminal.out)
            return
        file = steps.open_to_predict(second, model, reading, label)

    if summary:
        if rows or against or output:
            raise InputError("--summary covers all rows, and takes no --row, --against or -o")
        Overview.of(model, findings.sample_of(file, model)).show(terminal.out)
    elif (output := findings.destination(output, file)) is None:
        for part in _chosen(file, model, rows or [1, 2, 3], must_exist=bool(rows)):
            show_explanations(terminal.out, model, part, against, terms, *_as_typed(file, part))
    else:
        parts = _chosen(file, model, rows, must_exist=True)
        work = explanation.explain if model.tagging is None else explanation.explain_tags
        with steps.working("Explaining"):
            frames = (work(model, part, against) for part in parts)
            write(output, (f.with_columns(f["row"] + 1) for f in frames), file)


def _as_typed(file: "DataFile", rows: "Table") -> tuple[dict[str, list[str]], list[str] | None]:
    """The cells of the columns that are no texts, and the labels that `fill` did not write."""
    import numpy as np
    import polars as pl

    from priory.cli.findings import cells_at
    from priory.data.schema import Kind
    from priory.report.row_listing import strings

    cells, schema = cells_at(file, pl.Series(rows.row_numbers(np.arange(rows.n_rows)))), rows.schema
    typed = {
        name: strings(cells[own])
        for column, name, _ in ([] if schema.sparse else schema.used)
        if schema.kinds[column] != Kind.TEXT and (own := file.names.get(name)) is not None
    }
    is_given = file.label in cells.columns and not file.was_filled
    return typed, strings(cells[file.label or ""]) if is_given else None


def _chosen(
    file: "DataFile", model: "Model", numbers: list[int] | None, must_exist: bool
) -> Iterator["Table"]:
    """The rows of these numbers, or all, in parts. Reading stops after the last one."""
    import numpy as np

    from priory.cli.findings import tables_of

    wanted, end = np.unique([min(number, 2**62) - 1 for number in numbers or ()]), 0
    for table, _ in tables_of(file, model):
        start, end = end, end + table.n_rows
        if numbers is None:
            for first in range(0, table.n_rows, _ROWS_AT_A_TIME):
                yield table.slice(first, first + _ROWS_AT_A_TIME)
            continue
        if len(here := wanted[(start <= wanted) & (wanted < end)]):
            yield table.take(here - start)
        if end > wanted[-1]:
            return
    if numbers and must_exist:
        raise InputError(f"{file.name} has no row {max(numbers):,}: they count from 1 to {end:,}")

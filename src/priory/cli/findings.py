"""Steps of the commands that tell something about a file's rows.

Import this inside a command's function: it loads polars and numba.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from priory.cli.steps import table_of, working
from priory.data.sampling import sampled_rows
from priory.data.source import MemorySource, Source
from priory.data.table import Table
from priory.errors import InputError
from priory.io.databases.address import address_of, without_password
from priory.io.files import DataFile, check_output, write
from priory.io.files.column_names import unique_names
from priory.io.files.formats import format_class
from priory.io.files.merging import before_column
from priory.kernels.arrays import Floats
from priory.model.model import Model
from priory.model.ranking import rank
from priory.report import terminal
from priory.report.row_listing import telling_first
from priory.workflow.recipe import Recipe

_WITH_COLUMNS = ("csv", "parquet", "xlsx", "jsonl", "arff")
_FEW_COLUMNS, _RANKING_ROWS = 3, 500
_SAMPLE_ROWS = 5_000
_DIGITS = 6


def tables_of(
    file: DataFile, model: Model, quick: bool = False
) -> Iterator[tuple[Table, pl.Series | None]]:
    """Each batch as the model reads it, with its rows numbered as in the file, and its labels."""
    for batch in file.batches(quick=quick):
        yield table_of(batch, model), batch.labels


def sample_of(file: DataFile, model: Model) -> Table:
    """A bounded sample of the whole file, as the model reads it."""
    if file.rows.sparse:
        return table_of(file.whole(), model)
    kept, origin, end = None, np.empty(0, np.int64), 0
    for batch in file.batches():
        start, end = end, end + batch.block.height
        features = batch.features if kept is None else pl.concat([kept.features, batch.features])
        origin = np.r_[origin, start:end]
        rows = sampled_rows(origin, np.full(len(origin), -1, np.int32), _SAMPLE_ROWS)
        kept, origin = replace(batch, features=features[rows]), origin[rows]
    assert kept is not None
    table = table_of(kept, model)
    table.origin = origin
    return table


def scored(
    model: Model,
    file: DataFile,
    also: Callable[[Table, Any], None] = lambda table, labels: None,
    costs: Floats | None = None,
) -> Any:
    """The model's `Evaluation` or `TagEvaluation` on the file, a batch at a time.

    `also` is shown each batch.
    """
    # These load SciPy, which `fill` does without.
    from priory.workflow.evaluation import evaluate
    from priory.workflow.tag_evaluation import evaluate_tags

    total: Any = None
    with working("Scoring") as update:
        for table, labels in tables_of(file, model, quick=True):
            score = partial(evaluate, costs=costs) if model.tagging is None else evaluate_tags
            if part := score(model, table, labels):
                total = total + part if total else part
            also(table, labels)
            update("Scoring", file.done)
    terminal.show_notes(file.notes)
    if total is None:
        raise InputError(f"no row of {file.name} has a label in {file.label!r} to compare with")
    if total.unknown:
        names = ", ".join(sorted(map(repr, total.unknown))[:5])
        terminal.show_notes([f"The model has no class such as {names}; those count as mistakes."])
    return total


def check_apart(output: str, file: DataFile) -> None:
    inputs = (part.origin.path for part in file.parts)
    if Path(output).exists() and any(map(Path(output).samefile, inputs)):
        raise InputError(f"{output} is the input, and would be lost; name another file with -o")


def destination(output: str | None, file: DataFile) -> str | None:
    """Where to write a table of findings, or None to show them in the terminal."""
    if output is None or (output == "-" and sys.stdout.isatty()):
        return None
    check_apart(output, file)
    require_columns(output, file)
    return output


def require_columns(output: str, file: DataFile) -> None:
    if address_of(output) or check_output(output, file) not in map(format_class, _WITH_COLUMNS):
        shown = without_password(output)
        raise InputError(f"{shown} must end in .csv, .tsv, .parquet, .xlsx, .jsonl or .arff")


def cells_at(file: DataFile, rows: pl.Series) -> pl.DataFrame:
    """These rows as they were typed, in this order. Reading stops after the last one."""
    wanted, back = np.unique(rows.to_numpy(), return_inverse=True)
    parts, end = [], 0
    for batch in file.batches(features=False):
        start, end = end, end + batch.block.height
        parts.append(batch.block.take(wanted[(start <= wanted) & (wanted < end)] - start).cells)
        if end > wanted.max(initial=-1):
            break
    return pl.concat(parts)[back]


def telling_columns(file: DataFile, source: Source, recipe: Recipe) -> list[str]:
    """The columns to show of a row. A quick model of a few rows puts them in order."""
    terms: Sequence[tuple[str, float]] = ()
    if len(file.features) > _FEW_COLUMNS and len(source.classes) > 1:
        sample = source.sample(_RANKING_ROWS)
        terms = rank(recipe(MemorySource(*sample, source.classes)), sample.table).terms
    return telling_first(file, source.schema, terms)


def write_rows(output: str, found: pl.DataFrame, file: DataFile) -> None:
    """Write the rows that `found` names: their numbers, the findings, and then their cells.

    The label column is for answers, which `merge` takes back. So it shows no guess, and
    a label that is there already is repeated at the end.
    """
    cells = cells_at(file, found["row"])
    if file.label and "label" in found.columns:
        name = unique_names([before_column(file.label)], taken=cells.columns)[0]
        cells = cells.hstack([cells[file.label].alias(name)])
    elif file.label and file.was_filled:
        blank = (file.label, file.marks.mark)
        cells = pl.DataFrame([c.clear(len(c)) if c.name in blank else c for c in cells])
    added = found.drop("label", strict=False).with_columns(
        pl.col("row") + 1, pl.col("^(probability|confidence)$").round(_DIGITS)
    )
    added.columns = unique_names(added.columns, taken=cells.columns)
    write(output, [added.hstack(cells)], file)
    if output != "-":
        terminal.out.say("Wrote ", (terminal.visible(output), "bold"))
        if file.label and found.height:
            terminal.out.say(
                terminal.visible(f"Type labels into its column {file.label!r}. "),
                "`priory merge` takes them back.",
                style="dim",
            )

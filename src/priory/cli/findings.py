"""Steps of the commands that tell something about a file's rows.

Import this inside a command's function: it loads polars and numba.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from priory.cli.steps import table_of
from priory.data.files import DataFile, check_output
from priory.data.files.formats import format_class
from priory.data.sampling import sample_limit, sampled_rows
from priory.data.table import Table
from priory.errors import InputError
from priory.model.model import Model

_WITH_COLUMNS = ("csv", "parquet", "xlsx", "jsonl", "arff")


def tables_of(file: DataFile, model: Model) -> Iterator[Table]:
    """Each batch as the model reads it, with its rows numbered as in the file."""
    first_row = 0
    for batch in file.batches():
        table = table_of(batch, model)
        table.origin, first_row = first_row, first_row + table.n_rows
        yield table


def sample_of(file: DataFile, model: Model) -> tuple[Table, pl.Series | None]:
    """A bounded sample of the whole file as the model reads it, and its labels."""
    if file.rows.sparse:
        return table_of(file.whole(), model), file.whole().labels
    kept, origin, end = None, np.empty(0, np.int64), 0
    for batch in file.batches():
        start, end = end, end + batch.block.height
        features, labels = batch.features, batch.labels
        if kept is not None:
            features = pl.concat([kept.features, features])
            labels = labels if labels is None else pl.concat([kept.labels, labels])
        origin = np.r_[origin, start:end]
        blank = np.ones(len(origin), bool) if labels is None else labels.is_null().to_numpy()
        rows = sampled_rows(origin, -blank.astype(np.int32), sample_limit(features.width))
        labels = labels if labels is None else labels[rows]
        kept, origin = replace(batch, features=features[rows], labels=labels), origin[rows]
    assert kept is not None
    table = table_of(kept, model)
    table.origin = origin
    return table, kept.labels


def check_apart(output: str, file: DataFile) -> None:
    inputs = (part.origin.path for part in file.parts)
    if Path(output).exists() and any(map(Path(output).samefile, inputs)):
        raise InputError(f"{output} is the input, and would be lost; name another file with -o")


def destination(output: str | None, file: DataFile) -> str | None:
    """Where to write a table of findings, or None to show them in the terminal."""
    if output is None or (output == "-" and sys.stdout.isatty()):
        return None
    check_apart(output, file)
    if check_output(output, file) not in map(format_class, _WITH_COLUMNS):
        raise InputError(f"{output} must end in .csv, .tsv, .parquet, .xlsx, .jsonl or .arff")
    return output

"""`priory.read`: a whole file as one typed frame."""

import os
from collections.abc import Mapping
from typing import Any

import polars as pl

from priory.data.messages import note
from priory.data.typer.frames import parsers_for
from priory.io.files.cells import narrowed
from priory.io.files.datafile import DataFile
from priory.io.files.reading import Reading


def read(
    path: str | os.PathLike[str],
    *,
    label: str | None = None,
    types: Mapping[str, str] | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Read any file that the command line reads, typed as training would type it.

    What was skipped, merged or guessed is logged to `priory`.

    Parameters
    ----------
    path : str or path-like
        A file, a folder, a glob, a database's URL, or "-" for standard input.
    label : str, optional
        A column to keep as it was typed.
    types : mapping from str to str, optional
        Overrides a column's type: "number", "category", "text", "date" or "ignore".
    **options
        `format`, `encoding`, `separator`, `header`, `decimal`, `dates`, `missing`, `sheet`,
        `table`, `query` and `tags`, as on the command line.

    Returns
    -------
    polars.DataFrame

    Examples
    --------
    >>> read("orders.csv", types={"zip": "category"}, dates="dmy")  # doctest: +SKIP
    """
    file = DataFile(path, Reading(**options), label=label, types=types)
    batch = file.whole()
    for text in file.notes:
        note(f"{file.name}: {text}")
    labels = [] if batch.labels is None else [batch.labels]
    if file.rows.sparse:
        return pl.DataFrame([*labels, *_dense_columns(batch.features, file)])
    typed = {column.name: column for column in [*batch.features.iter_columns(), *labels]}
    typed |= narrowed(pl.DataFrame([typed[name] for name in file.number_columns])).to_dict()
    strings = [name for name in file.features if typed[name].dtype == pl.String]
    listed = {*file.rows.declared, *file.types}.intersection(strings)
    # A fit would read these as numbers, dates or booleans, unless their type forbids it.
    parsers = parsers_for(batch.features, dict.fromkeys(listed))
    typed |= {n: typed[n].cast(pl.Categorical) for n, parser in parsers.items() if parser.holds}
    untyped = {*file.rows.no_features, *file.empty}
    kept = (name for name in file.columns if name in typed or name in untyped)
    return pl.DataFrame([typed[name] if name in typed else batch.cells[name] for name in kept])


def _dense_columns(matrix: Any, file: DataFile) -> list[pl.Series]:
    file.rows.check_size(matrix.shape[0] * matrix.shape[1], "use sklearn's load_svmlight_file")
    start = 0 if (matrix.indices == 0).any() else 1
    return [pl.Series(str(at), row) for at, row in enumerate(matrix.T.toarray())][start:]

"""A naive or augmented model as one SELECT, which SQLite, DuckDB and PostgreSQL all run."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory.data.schema import Holds, Kind
from priory.errors import InputError
from priory.export.scoring import SERVE, named, probabilities_of
from priory.export.sql_expressions import (
    expression,
    greatest,
    literal,
    quoted,
    total,
)
from priory.export.sql_graph import SOURCE, SqlGraph
from priory.export.sql_steps import require_width, select
from priory.io.files.column_names import unique_names
from priory.model.model import Model


def as_sql(model: Model, table: str, keep: Sequence[str]) -> str:
    """It gives the columns to `keep`, then the prediction and each class's probability."""
    if model.kind not in ("naive", "augmented"):
        raise InputError(
            "only naive and augmented models can be written as SQL; train one with --model naive "
            f"or --model tree, export this one to ONNX, or {SERVE}"
        )
    schema = model.schema
    require_width(int(np.count_nonzero(schema.kinds != Kind.IGNORE)))
    if durations := [column for column, _, holds in schema.used if holds == Holds.DURATIONS]:
        raise InputError(
            f"databases write durations in different ways, as in {named(schema, durations)}; "
            "train with numbers of seconds, or export to ONNX"
        )
    graph = SqlGraph(schema)
    outputs = {name: graph.cell(name) for name in keep or [name for _, name, _ in schema.used]}
    found, check = probabilities_of(model, graph).node.tolist(), graph.check()
    probabilities = [total([each, check]) for each in found]
    classes, top = model.classes.tolist(), greatest(probabilities)
    choices = [
        part
        for value, probability in zip(classes, probabilities, strict=True)
        for part in (" WHEN ", probability, " = ", top, " THEN ", _class_literal(value))
    ]
    answers = [expression("CASE", *choices, " END"), *map(expression, probabilities)]
    names = unique_names(["prediction", *(f"p_{value}" for value in classes)], taken=outputs)
    outputs.update(zip(names, answers, strict=True))
    source = ".".join(quoted(part, '"') for part in table.split("."))
    return select(outputs, graph.cells, f"{source} AS {SOURCE}")


def _class_literal(value: Any) -> str:
    if isinstance(value, int):
        return str(value).upper()  # True is one
    return literal(value) if isinstance(value, float) else quoted(str(value))

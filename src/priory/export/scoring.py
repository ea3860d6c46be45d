"""What ONNX and SQL share: from a model's scorers to its probabilities, and what cannot go."""

from typing import Any

import numpy as np

from priory.data.schema import Kind, Schema
from priory.data.table import View
from priory.data.typer.numerals import Numerals
from priory.errors import InputError
from priory.features.views import views_in
from priory.model.model import Model
from priory.symbolic import IMPOSSIBLE, Graph, Tensor, finite

SERVE = "run the model with `priory serve`"


def scores_of(model: Model, graph: Graph) -> Tensor:
    """(classes,), as `Model.block_scores`."""
    scores = graph.constant(finite(model.bias))
    for scorer in model.scorers:
        if len(scorer.view.columns):
            scores += scorer.export(graph.read(scorer.view))
    return scores


def probabilities_of(model: Model, graph: Graph) -> Tensor:
    """(classes,), as `Model.predict_proba`: a row that no class allows gets the prior."""
    scores = scores_of(model, graph)
    peak = scores.max().reshape(1)
    prior = np.exp(model.bias - model.bias.max())
    odds = (peak < IMPOSSIBLE / 2).choose(prior, (scores - peak).exp())
    return odds / odds.sum().reshape(1)


def missing_figures(schema: Schema, column: int) -> list[float]:
    """The numbers, such as -999, that mark a missing cell in this column."""
    if column not in schema.with_figures:
        return []
    notation = schema.notations[column]
    figures = Numerals(notation.decimal or ".").values(list(notation.missing))
    return list(np.unique(figures[~np.isnan(figures)]).tolist())


def require_exportable(model: Model) -> None:
    """The views of text and of vectors have no `export`: no format has priory's tokenizer."""
    if model.tagging is not None:
        raise InputError(f"cannot export a model that gives several tags a row; {SERVE}")
    views: list[View[Any]] = views_in(model.scorers, View)
    columns = {j for view in views if not hasattr(view, "export") for j in view.columns.tolist()}
    schema = model.schema
    for kind, what in ((Kind.TEXT, "text"), (Kind.VECTOR, "vectors")):
        if found := [j for j in sorted(columns) if schema.kinds[j] == kind]:
            raise InputError(
                f"cannot export a model that reads {what}, as it does in {named(schema, found)}; "
                f"{SERVE}, or train it without {what}"
            )
    if columns:
        name = schema.name(min(columns))
        raise InputError(
            f"cannot export a model that reads strings by their pieces, as it does in "
            f"{named(schema, sorted(columns))}; train it again with each declared a category "
            f"(--type {name + '=category'!r}, or types={ {name: 'category'} }), or {SERVE}"
        )


def named(schema: Schema, columns: list[int]) -> str:
    names = ", ".join(repr(schema.name(column)) for column in columns[:8])
    return f"column{'s' * (len(columns) > 1)} {names}{', ...' * (len(columns) > 8)}"

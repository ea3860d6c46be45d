"""The report: one HTML page with no script, which loads nothing. All data in it is escaped."""

import os
from itertools import groupby
from typing import Any

import jinja2
import numpy as np
import polars as pl
from markupsafe import Markup

from priory.io.atomic import replacing
from priory.io.files.messages import counted
from priory.report import charts
from priory.report.contents import MOST_CELLS, ROWS_TO_CHECK, Contents
from priory.report.evidence_bars import percent
from priory.report.row_listing import strings
from priory.report.terminal import clipped, visible
from priory.report.wording import share

_MODELS = {
    "auto": "the default classifier",
    "naive": "naive Bayes",
    "augmented": "augmented naive Bayes",
    "neural": "a neural network",
}
_MOST_CLASSES = 100


def write_page(
    path: str | os.PathLike[str], contents: Contents, cells: pl.DataFrame, title: str
) -> None:
    """`cells` has the first rows to check, with the most telling columns first."""
    page = _environment().get_template("page.html").render(_facts(contents, cells), title=title)
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        # Escaping alone would let through marks that reorder the text around them.
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "clipped": clipped,
        "counted": counted,
        "percent": percent,
        "share": share,
        "grouped": "{:,}".format,
        "wrapping": _wrapping,
    }
    return environment


def _wrapping(name: object) -> Markup:
    """A name that may break after its underscores."""
    return Markup("_<wbr>").join(clipped(name, 60).split("_"))


def _facts(contents: Contents, cells: pl.DataFrame) -> dict[str, Any]:
    model, scores, overview = contents.model, contents.scores, contents.overview
    names = [str(name) for name in model.classes.tolist()]
    words = groupby(overview.words.rows(), lambda line: line[0])
    by_class = scores.by_class
    if len(by_class) > charts.N_COLORS:
        by_class = by_class.sort("f1", nulls_last=True, maintain_order=True)
    order = np.arange(len(scores.classes))
    if len(order) > charts.N_COLORS:
        order = charts.confused_together(scores.confusion)
    shown = [(name, strings(cells[name])) for name in cells.columns]
    shown = [(name, values) for name, values in shown if any(values)][:MOST_CELLS]
    return {
        "contents": contents,
        "kind": _MODELS[model.kind],
        "training": model.training,
        "scores": scores,
        "names": names,
        "few": len(scores.classes) <= charts.N_COLORS,
        "matrix_names": [str(name) for name in scores.classes[order].tolist()],
        "matrix": scores.confusion[np.ix_(order, order)].tolist(),
        "matrix_totals": scores.confusion.sum(axis=1)[order].tolist(),
        "by_class": by_class.head(_MOST_CLASSES)[:, :5].rows(),
        "reliability": charts.reliability(scores),
        "coverage": charts.coverage(scores),
        "thresholds": scores.coverage().unique("rows", keep="first", maintain_order=True).rows(),
        "terms": overview.columns.rows(),
        "curves": [charts.evidence(curve, names) for curve in contents.curves],
        "words": [(name, [line[2:] for line in lines]) for name, lines in words][:_MOST_CLASSES],
        "graph": charts.arcs(overview.dependencies),
        "node_height": charts.NODE_HEIGHT,
        "directed": overview.directed,
        "checks": [
            (verdict, [(name, values[at]) for name, values in shown if values[at]])
            for at, verdict in enumerate(contents.doubted[:ROWS_TO_CHECK].rows(named=True))
        ],
    }

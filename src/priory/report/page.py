"""The report: one HTML page with no script, which loads nothing. All data in it is escaped."""

import os
from collections import defaultdict
from functools import partial
from itertools import groupby
from typing import Any

import jinja2
import numpy as np
import polars as pl
from markupsafe import Markup

from priory.io.atomic import replacing
from priory.io.files.messages import counted
from priory.likelihoods.bag_of_words import ANY_TEXT
from priory.model import curves
from priory.report import charts, wording
from priory.report.contents import MOST_CELLS, ROWS_TO_CHECK, Contents
from priory.report.evidence_bars import percent
from priory.report.row_listing import strings
from priory.report.terminal import clipped, visible
from priory.report.verdict import findings, outlook, verdict
from priory.workflow.scores import Evaluation

_MODELS = {
    "auto": "the default classifier",
    "naive": "naive Bayes",
    "augmented": "augmented naive Bayes",
    "neural": "a neural network",
}
_MOST_CLASSES = 300  # in a list
_MOST_IN_MATRIX = 20
_NAME_WIDTH = 72


def write_page(
    path: str | os.PathLike[str], contents: Contents, cells: pl.DataFrame, title: str
) -> None:
    """`cells` has the first rows to check, with the most telling columns first."""
    prefix = wording.shared_prefix([*contents.scores.classes.tolist(), *contents.model.classes])
    name = partial(wording.shortened, width=_NAME_WIDTH, prefix=prefix)
    scores, pages = contents.scores, environment()
    pages.filters |= {"name": name, "wrapping": lambda label: _breakable(name(label))}
    page = pages.get_template("page.html").render(
        _of_scores(scores) | _of_classes(scores) | _of_model(contents),
        title=title,
        prefix=prefix,
        contents=contents,
        verdict=verdict(scores, name, contents.model if contents.n_labeled else None),
        findings=findings(scores, name) + (outlook(contents.model) if contents.n_labeled else []),
        checks=checks_of(contents.doubted, cells),
        row_numbers=wording.ROW_NUMBERS,
    )
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def environment() -> jinja2.Environment:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        # Escaping alone would let through marks that reorder the text around them.
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "clipped": clipped,
        "counted": counted,
        "breakable": _breakable,
        "short": wording.shortened,
        "percent": percent,
        "share": wording.share,
        "amount": wording.amount,
        "grouped": "{:,}".format,
    }
    return pages


def _breakable(name: str) -> Markup:
    """A name that may break after its underscores."""
    return Markup("_<wbr>").join(name.split("_"))


def _of_scores(scores: Evaluation) -> dict[str, Any]:
    has_cutoffs = scores.is_imbalanced or (scores.shares > 0).sum() == 2
    cutoffs = wording.telling_cutoffs(scores).rows() if has_cutoffs else []
    thresholds = scores.coverage().unique("rows", keep="first", maintain_order=True)
    return {
        "scores": scores,
        "headline": wording.headline(scores),
        "cutoffs": cutoffs,
        "precision_recall": cutoffs and charts.precision_recall(scores, cutoffs),
        "reliability": charts.reliability(scores),
        "coverage": charts.coverage(scores),
        "thresholds": thresholds.drop_nulls().rows(),
    }


def _of_classes(scores: Evaluation) -> dict[str, Any]:
    """Past a few classes no one can read a matrix, so each class lists its own mistakes."""
    mistakes, taken_for = scores.mistakes(), defaultdict(list)
    for true, said, n in mistakes:
        taken_for[true].append((said, n))
    by_class = scores.by_class.filter(pl.col("rows") > 0)
    by_class = by_class.sort("recall", -pl.col("rows"), maintain_order=True)
    matrix, order = None, np.arange(len(scores.classes))
    if len(order) <= _MOST_IN_MATRIX:
        if len(order) > charts.N_COLORS:
            order = charts.confused_together(scores.confusion)
        matrix = scores.confusion[np.ix_(order, order)].tolist()
    return {
        "matrix": matrix,
        "matrix_names": scores.classes[order].tolist(),
        "by_class": [
            line | {"taken_for": taken_for[line["class"]]}
            for line in by_class.head(_MOST_CLASSES).rows(named=True)
        ],
        "n_classes": len(by_class),
        "mistakes": mistakes,
        "recall_bands": charts.recall_bands(scores),
    }


def _of_model(contents: Contents) -> dict[str, Any]:
    model, overview = contents.model, contents.overview
    names = [str(name) for name in model.classes.tolist()]
    columns = set(map(model.schema.name, range(len(model.schema))))
    terms = [(term, bits) for term, bits in overview.columns.rows() if bits >= 0.005]
    words = [
        (name, [line[2:] for line in lines])
        for name, lines in groupby(overview.words.rows(), lambda line: line[0])
    ]
    strongest = sorted(words, key=lambda each: -each[1][0][1])
    return {
        "kind": _MODELS[model.kind],
        "training": model.training,
        "names": names,
        "terms": [term for term in terms if term[0] in columns],
        # What any text adds is part of the prior, to a reader.
        "joint_terms": [term for term in terms if term[0] not in columns and term[0] != ANY_TEXT],
        "curves": [charts.evidence(curve, names) for curve in contents.curves],
        "curve_classes": curves.MOST_CLASSES,
        "words": words if len(words) <= _MOST_IN_MATRIX else strongest[:_MOST_CLASSES],
        "n_with_words": len(words),
        "dependencies": [
            (child, [parent for parent, _ in edges])
            for child, edges in groupby(overview.dependencies, lambda edge: edge[1])
        ],
        "directed": overview.directed,
    }


def checks_of(
    doubted: pl.DataFrame, cells: pl.DataFrame
) -> list[tuple[Any, list[tuple[str, str]]]]:
    shown = [(name, strings(cells[name])) for name in cells.columns]
    shown = [(name, values) for name, values in shown if any(values)][:MOST_CELLS]
    return [
        (doubt, [(name, values[at]) for name, values in shown if values[at]])
        for at, doubt in enumerate(doubted[:ROWS_TO_CHECK].rows(named=True))
    ]

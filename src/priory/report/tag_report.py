"""An evaluation of tags, in a terminal and as a page."""

from __future__ import annotations

import os
from itertools import groupby

import polars as pl
from rich.text import Text

from priory.io.atomic import replacing
from priory.model.model import Model
from priory.report.overview import Overview
from priory.report.page import checks_of, environment
from priory.report.terminal import SafeConsole, table
from priory.report.wording import ROW_NUMBERS, amount, share, shortened
from priory.workflow.tag_scores import TagEvaluation

_MOST_TAGS, _MOST_ON_A_PAGE = 30, 300


def headline(scores: TagEvaluation) -> list[tuple[str, str, str]]:
    low, high = map(share, scores.f1_interval)
    return [
        ("F1", share(scores.f1), f"{low} to {high}; guessing gets {share(scores.baseline)}"),
        ("Precision", share(scores.precision), "of the predicted tags are right"),
        ("Recall", share(scores.recall), "of the given tags are found"),
        ("Exactly right", share(scores.exact_match), "of the rows"),
        ("Macro F1", share(scores.macro_f1), "with each tag counting the same"),
        ("Average precision", share(scores.average_precision), "over all thresholds"),
        ("Calibration error", share(scores.calibration_error), "of the probabilities"),
    ]


def verdict(scores: TagEvaluation) -> str:
    if scores.f1_interval[0] <= scores.baseline:
        return "The model is not clearly better than giving every row the commonest tags."
    return (
        f"The model finds {scores.recall:.0%} of the tags, and {scores.precision:.0%} of those "
        "that it gives are right."
    )


def show_tag_evaluation(console: SafeConsole, scores: TagEvaluation) -> None:
    console.say(verdict(scores), "\n")
    rows = [
        (name, Text(value, "bold"), Text(note, "dim")) for name, value, note in headline(scores)
    ]
    console.print(table([""] * 3, rows, right=[1]))
    tags = scores.by_tag.head(_MOST_TAGS).rows()
    lines = [[shortened(tag, 44), amount(n), *map(share, rest)] for tag, n, *rest in tags]
    console.say()
    console.print(table(["Tag", "Rows", "Precision", "Recall", "F1"], lines, right=range(1, 5)))
    if more := len(scores.classes) - len(tags):
        console.say(f"and {more:,} rarer tags, which --json lists", style="dim")


def write_tag_page(
    path: str | os.PathLike[str],
    title: str,
    model: Model,
    scores: TagEvaluation,
    overview: Overview,
    doubted: pl.DataFrame,
    cells: pl.DataFrame,
    warning: str | None,
    held_out: bool,
) -> None:
    """`cells` has the first of the `doubted` rows. `held_out` scores are cross-validated."""
    lines = groupby(overview.words.rows(), lambda line: line[0])
    words = {str(tag): [line[2] for line in own][:6] for tag, own in lines}
    page = (
        environment()
        .get_template("tags.html")
        .render(
            title=title,
            training=model.training,
            tagging=model.tagging,
            scores=scores,
            verdict=verdict(scores),
            headline=headline(scores),
            tags=scores.by_tag.head(_MOST_ON_A_PAGE).rows(),
            words=words,
            terms=overview.columns.filter(pl.col("bits") >= 0.005).head(15).rows(),
            n_doubted=len(doubted),
            checks=checks_of(doubted, cells),
            row_numbers=ROW_NUMBERS,
            warning=warning,
            held_out=held_out,
        )
    )
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")

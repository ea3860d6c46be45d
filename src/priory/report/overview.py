"""What a model relies on: its columns and words by evidence, and the dependencies it found."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import polars as pl
from rich.text import Text

from priory.data.labels import class_series
from priory.data.table import Table
from priory.model.model import Model
from priory.model.ranking import rank, ranking_of
from priory.report.terminal import SafeConsole, clipped, table

_BAR = 30
_MOST_TERMS, _MOST_CLASSES, _MOST_WORDS, _MOST_CHILDREN = 15, 20, 8, 12


@dataclass(frozen=True, eq=False, repr=False)
class Overview:
    """Strongest first. It prints as a few short tables.

    Attributes
    ----------
    columns : polars.DataFrame
        Each term, and its mean absolute bits for the predicted class against the runner-up.
    words : polars.DataFrame
        Class, column, word, and its mean bits over the rows predicted as that class.
    dependencies : list of (str, str)
        Pairs of columns whose dependence is modeled.
    directed : bool
        Whether each pair is (parent, child), as in an augmented model.
    """

    columns: pl.DataFrame
    words: pl.DataFrame
    dependencies: list[tuple[str, str]]
    directed: bool

    @classmethod
    def of(cls, model: Model, rows: Table | None = None) -> Overview:
        ranking, name = ranking_of(model) if rows is None else rank(model, rows), model.schema.name
        columns = pl.DataFrame(ranking.terms, {"term": pl.String, "bits": pl.Float64}, orient="row")
        types = {"class": pl.Int64, "column": pl.String, "word": pl.String, "bits": pl.Float64}
        words = pl.DataFrame(ranking.words, pl.Schema(types), orient="row")
        words = words.with_columns(
            class_series(model.classes).gather(words["class"]).alias("class")
        )
        bits = dict(ranking.terms)
        edges = [(name(parent), name(child)) for parent, child in model.edges()]
        if not (directed := model.summary is not None):
            edges = [(a, b) if bits.get(a, 0) < bits.get(b, 0) else (b, a) for a, b in edges]
        edges.sort(key=lambda edge: (-bits.get(edge[1], 0), edge[1], -bits.get(edge[0], 0)))
        return cls(columns, words, edges, directed)

    def show(self, console: SafeConsole) -> None:
        terms = self.columns.head(_MOST_TERMS).filter(pl.col("bits") >= 0.005).rows()
        longest = max((bits for _, bits in terms), default=0) or 1
        mark = "#" if console.options.ascii_only else "█"
        rows = [
            [
                "  " + clipped(term, 36),
                f"{bits:.2f}",
                Text(mark * round(_BAR * bits / longest), "cyan"),
            ]
            for term, bits in terms
        ]
        if not rows:
            console.say("No column gives evidence for one class over another.")
        _section(console, "Evidence, in bits a row", rows, len(self.columns), right=[1])
        words = [
            ["  " + clipped(name, 30), "  ".join([word for _, _, word, _ in group][:_MOST_WORDS])]
            for name, group in groupby(self.words.rows(), lambda line: line[0])
        ]
        _section(console, "Words for each class", words[:_MOST_CLASSES], len(words), right=[])
        link = "on " if self.directed else "with "
        children = [
            ["  " + clipped(child, 36), link + ", ".join(parent for parent, _ in group)]
            for child, group in groupby(self.dependencies, lambda edge: edge[1])
        ]
        _section(console, "Dependencies", children[:_MOST_CHILDREN], len(children), right=[])

    def __repr__(self) -> str:
        self.show(SafeConsole(file=(text := io.StringIO()), width=100, force_jupyter=False))
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _section(
    console: SafeConsole, title: str, rows: Sequence[Sequence[object]], total: int, right: list[int]
) -> None:
    if rows:
        console.say(title, style="bold")
        console.print(table([""] * len(rows[0]), rows, right))
    if rows and total > len(rows):
        console.say(f"  and {total - len(rows):,} more", style="dim")

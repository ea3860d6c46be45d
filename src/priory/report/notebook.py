"""Results with an HTML form, which notebooks show. Every value in it is escaped."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import fields
from html import escape
from itertools import groupby
from typing import Any, Self

import numpy as np
import polars as pl

from priory.data.convert import TEXT_COLUMN
from priory.data.series import series_of
from priory.data.source import MemorySource, Source
from priory.io.files.column_names import unique_names
from priory.report.overview import Overview
from priory.report.terminal import clipped
from priory.report.wording import caution, headline, share
from priory.workflow.scores import Evaluation

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 30, 16, 400
_MOST_WORDS = 8
_SHARES = ("probability", "confidence", "precision", "recall", "f1")


def _table(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def cell(tag: str, value: Any) -> str:
        if isinstance(value, list):
            value = ", ".join(map(str, value))
        text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else value
        text = escape(clipped(text, _MOST_CHARACTERS))
        return f'<{tag} style="text-align: start">{text}</{tag}>'

    head = f"<thead><tr>{''.join(cell('th', name) for name in names)}</tr></thead>" * any(names)
    body = "".join(f"<tr>{''.join(cell('td', value) for value in row)}</tr>" for row in rows)
    # A notebook takes what stands between two dollar signs for a formula, unless told not to.
    return f'<table class="tex2jax_ignore mathjax_ignore">{head}<tbody>{body}</tbody></table>'


def _frame(frame: pl.DataFrame) -> str:
    shown = frame[:_MOST_ROWS, :_MOST_COLUMNS]
    columns = [
        list(map(share, each)) if each.name in _SHARES and each.dtype.is_float() else each.to_list()
        for each in shown
    ]
    left = {"rows": frame.height - shown.height, "columns": frame.width - shown.width}
    more = " and ".join(f"{n:,} more {what}" for what, n in left.items() if n)
    return _table(shown.columns, zip(*columns, strict=True)) + f"<p>And {more}.</p>" * bool(more)


class Findings(pl.DataFrame):
    """A polars frame with a line for each of some rows, which also carries those rows.

    A notebook shows each finding beside its row. A frame that is made from this one, as by
    `filter`, has the findings alone, so call `with_cells` first.

    Attributes
    ----------
    cells : polars.DataFrame
        The rows' cells, in the same order. It has no columns for sparse or Dask rows.
    index : pandas.Index or None
        The rows' index, if they came from pandas.
    """

    cells: pl.DataFrame = pl.DataFrame()
    index: Any = None

    @classmethod
    def of(cls, found: pl.DataFrame, X: Any, source: Source) -> Self:
        """The findings about some of the caller's rows X, which `source` was made of."""
        findings, rows, cells = cls(found), found["row"].to_numpy(), list[pl.Series]()
        if type(X).__module__.startswith("pandas"):
            part = X.iloc[rows]
            columns = part.items() if part.ndim == 2 else [(part.name or TEXT_COLUMN, part)]
            findings.index, cells = part.index, [_as_given(*column) for column in columns]
        elif isinstance(X, pl.DataFrame):
            cells = X[rows].get_columns()
        elif isinstance(source, MemorySource) and not source.schema.sparse:
            if isinstance(data := source.table.take(rows).data, np.ndarray):
                data = [series_of(each, source.schema.name(j)) for j, each in enumerate(data.T)]
            cells = list(data)
        findings.cells = pl.DataFrame(cells)
        return findings

    def with_cells(self) -> pl.DataFrame:
        """The findings, the index and the cells, side by side.

        Returns
        -------
        polars.DataFrame
            A column whose name is taken gets a number, as in `label_2`.
        """
        levels = [
            _as_given("index" if name is None else name, self.index.get_level_values(at))
            for at, name in enumerate([] if self.index is None else self.index.names)
        ]
        added = [*levels, *self.cells]
        names = unique_names((each.name for each in added), taken=self.columns)
        return Findings([*self, *map(pl.Series.alias, added, names)])

    def _repr_html_(self, **_: Any) -> str:
        return _frame(self.with_cells())

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (pl.DataFrame(self.get_columns()), self.cells, self.index)


def _restored(found: pl.DataFrame, cells: pl.DataFrame, index: Any) -> Findings:
    findings = Findings(found)
    findings.cells, findings.index = cells, index
    return findings


def _as_given(name: Any, values: Any) -> pl.Series:
    """A column of objects that polars has no type for is given as text."""
    try:
        return series_of(values, str(name))
    except (ValueError, TypeError):
        return pl.Series(str(name), list(map(str, values)), pl.String)


class _Shown:
    @classmethod
    def like(cls, result: Any) -> Self:
        return cls(**{field.name: getattr(result, field.name) for field in fields(result)})


class ShownEvaluation(_Shown, Evaluation):
    def _repr_html_(self) -> str:
        warning = caution(self)
        mistakes = self.mistakes(_MOST_WORDS)
        parts = [
            f"<p><b>Scores on {self.n_rows:,} rows.</b> {escape(warning or '')}</p>",
            _table([""] * 3, headline(self)),
            _frame(self.by_class),
            _table(["label", "mistaken for", "rows"], mistakes) * bool(mistakes),
        ]
        return "".join(parts)


class ShownOverview(_Shown, Overview):
    def _repr_html_(self) -> str:
        words = [
            (name, [word for _, _, word, _ in group][:_MOST_WORDS])
            for name, group in groupby(self.words.rows(), lambda line: line[0])
        ]
        pairs = ["parent", "child"] if self.directed else ["column", "with"]
        frames = {
            "Evidence, in bits a row": self.columns.with_columns(pl.col("bits").round(2)),
            "Words for each class": pl.DataFrame(words, ["class", "words"], orient="row"),
            "Dependencies": pl.DataFrame(self.dependencies, pairs, orient="row"),
        }
        return "".join(f"<p><b>{name}</b></p>{_frame(f)}" for name, f in frames.items() if len(f))

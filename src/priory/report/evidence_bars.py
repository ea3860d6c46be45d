"""An explanation in a terminal: signed bars, and a text with its words in color."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl
from rich.text import Text

from priory.data.schema import Kind
from priory.data.table import Table
from priory.features.text.corpus import fold, split
from priory.features.text.spans import Spans
from priory.model.evidence import PRIOR
from priory.model.explanation import explain, explain_tags
from priory.model.model import Model
from priory.report.terminal import SafeConsole, clipped, table, visible

FOR, AGAINST = "green", "red"

_SIDE = 14  # characters of the longest bar
_MOST_CHARACTERS = 600
_FAINT, _STRONG = 0.1, 0.5  # of the bits of a text's strongest word


def show_explanations(
    console: SafeConsole,
    model: Model,
    rows: Table,
    against: str | None,
    n_terms: int,
    typed: Mapping[str, Sequence[str]] | None = None,
    labels: Sequence[str] | None = None,
) -> None:
    """Each row's strongest terms. The rest are added into one, so the lines still add up.

    `typed` has some columns' cells as the user wrote them, such as "Yes" for true.
    """
    if model.tagging is None:
        confidence = model.predict_proba(rows).max(axis=1)
        parts = explain(model, rows, against).partition_by("row")
    else:
        columns = "row", "term", "value", "bits", "tag", pl.lit("not having it")
        parts = explain_tags(model, rows, against).select(columns).partition_by("row", "tag")
    numbers = rows.row_numbers(np.arange(rows.n_rows)).tolist()
    for lines in parts:
        row, *_, predicted, rival = lines.row(0)
        at, total = numbers.index(row), float(lines["bits"].sum())
        chance = confidence[at] if model.tagging is None else 1 / (1 + 2**-total)
        console.say(
            (f"Row {row + 1:,}: ", "bold"),
            (clipped(predicted, 60), f"bold {FOR}"),
            f" ({percent(chance)}), {total:.1f} bits over ",
            (clipped(rival, 60), f"bold {AGAINST}"),
            (f"; its label is {clipped(labels[at], 60)}" if labels and labels[at] else "", "dim"),
        )
        for column in model.schema.of_kind(Kind.TEXT).tolist():
            words = lines.filter(pl.col("term") == model.schema.name(column)).drop_nulls("value")
            if text := rows.texts(column)[at]:
                console.say("  ", colored(text, dict(words.select("value", "bits").rows())))
        shown = [
            (term, typed[term][at] if typed and term in typed and value else value, bits)
            for term, value, bits in _strongest(lines, n_terms)
        ]
        longest = max((abs(bits) for *_, bits in shown if np.isfinite(bits)), default=1)
        width = max((console.width - 2 * _SIDE - 16) // 2, 8)
        cells = [
            ["  " + clipped(term, width), clipped(value, width), *_signed(console, bits, longest)]
            for term, value, bits in shown
        ]
        console.print(table([""] * 4, cells, right=[2]))
        console.say()


def percent(probability: float) -> str:
    """A probability that is not rounded into a certainty.

    >>> percent(0.8), percent(0.99996), percent(1e-9)
    ('80.0%', '>99.9%', '<0.1%')
    """
    if 0.001 <= probability <= 0.999:
        return f"{probability:.1%}"
    return ">99.9%" if probability > 0.5 else "<0.1%"


def _strongest(lines: pl.DataFrame, n_terms: int) -> list[tuple[str, str, float]]:
    terms = lines[1:].filter(pl.col("bits") != 0).sort(pl.col("bits").abs(), descending=True)
    kept = terms if len(terms) <= n_terms + 1 else terms[:n_terms]
    shown = [
        (term, _spelled(value), bits)
        for _, term, value, bits, *_ in kept.sort(-pl.col("bits")).rows()
    ]
    if len(rest := terms[len(kept) :]):
        shown.append((f"{len(rest):,} more", "", float(rest["bits"].sum())))
    return [*shown, (PRIOR, "", lines["bits"][0])]


def _spelled(value: object) -> str:
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def _signed(console: SafeConsole, bits: float, longest: float) -> tuple[str, Text]:
    mark, axis = "#|" if console.options.ascii_only else "█│"
    bar = mark * round(_SIDE * min(abs(bits) / (longest or 1), 1))
    left, right = ("", bar) if bits > 0 else (bar, "")
    return f"{bits:+.2f}", Text.assemble((left.rjust(_SIDE), AGAINST), (axis, "dim"), (right, FOR))


def colored(text: str, bits: Mapping[str, float]) -> Text:
    """The start of a text, with each telling word in the color of the class that it favors."""
    start = unicodedata.normalize("NFC", text[:_MOST_CHARACTERS])
    strongest = max((abs(amount) for amount in bits.values() if np.isfinite(amount)), default=1)
    painted, done = Text(), 0
    for word, first, stop in words_of(start):
        amount = bits.get(word, 0.0)
        if first >= done and abs(amount) > _FAINT * strongest:
            style = "bold " * (abs(amount) > _STRONG * strongest) + (FOR if amount > 0 else AGAINST)
            painted.append(visible(start[done:first])).append(visible(start[first:stop]), style)
            done = stop
    return painted.append(visible(start[done:]) + "..." * (len(text) > _MOST_CHARACTERS))


def words_of(text: str) -> Iterator[tuple[str, int, int]]:
    """Each word as models spell it, and where it starts and stops in the text."""
    folded = pl.Series(fold(pl.Series(list(text), dtype=pl.String)), dtype=pl.String)
    owner = np.arange(len(text)).repeat(folded.str.len_bytes().to_numpy())  # of each folded byte
    words, _ = split(Spans.of(folded.str.join("")))
    places = owner[words.starts].tolist(), (owner[words.stops - 1] + 1).tolist()
    return zip(words.strings(), *places, strict=True)

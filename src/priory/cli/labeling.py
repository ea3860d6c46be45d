"""`suggest --interactive`: show a row, take its label, save, and learn from it."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
import polars as pl

from priory.cli import steps
from priory.data.labels import Labels, class_series, encode_labels
from priory.data.series import as_text
from priory.data.source import MemorySource, Source
from priory.data.typer.spellings import MISSING, value_key
from priory.io.files.answers import Answers
from priory.io.files.messages import counted
from priory.report.evidence_bars import percent
from priory.report.row_listing import show_fields
from priory.report.terminal import clipped, out, visible
from priory.workflow.recipe import Recipe
from priory.workflow.suggestions import suggest

_ROUND = 10  # answers, after which the model learns anew
_ALWAYS_LISTED = 12
_BACK, _LIST = "<", "?"
_HELP = (
    f"Type a label. Enter skips a row, {_BACK} goes back, {_LIST} lists the labels, Ctrl-C stops."
)


class _Pick(NamedTuple):
    row: int
    prediction: str | None
    confidence: float | None


class Interview:
    def __init__(
        self,
        answers: Answers,
        source: Source,
        recipe: Recipe,
        columns: Sequence[str],
    ) -> None:
        self.answers, self.recipe, self.columns = answers, recipe, columns
        self.sample = source.sample()
        self.known = as_text(class_series(source.classes)).to_list()
        self.picks: list[_Pick] = []

    @property
    def classes(self) -> list[str]:
        """New ones come last, so that the number of each stays the same."""
        return list(dict.fromkeys([*self.known, *self.answers.given.values()]))

    def run(self, n: int) -> None:
        out.say(_HELP, style="dim")
        n, at = min(n, len(self.sample.labels.unlabeled)), 0
        self._complete_with_tab()
        try:
            while at < n:
                if at == len(self.picks):
                    self._pick(min(_ROUND, n - at))
                self._show(self.picks[at], f"{at + 1} of {n}")
                answer = self._ask()
                if answer == _BACK:
                    at = max(at - 1, 0)
                else:
                    self.answers.record(self.picks[at].row, answer or None)
                    at += 1
        except (KeyboardInterrupt, EOFError):
            out.say()
        finally:
            self.answers.close()
        if n_given := len(self.answers.given):
            saved = f"\nSaved {counted(n_given, 'label')} in "
            out.say(saved, (visible(self.answers.output), "bold"))
        else:
            out.say("\nNo label was given.")

    def _pick(self, n: int) -> None:
        """More rows, chosen in the light of every answer. A skipped row does not come back."""
        table, labels = self.sample
        numbers, given = table.row_numbers(np.arange(table.n_rows)), self.answers.given
        names = np.array([*self.known, None], object)[labels.index]
        names[np.searchsorted(numbers, list(given))] = list(given.values())
        skipped = [pick.row for pick in self.picks if pick.row not in given]
        kept = np.flatnonzero(~np.isin(numbers, skipped))
        classes, index = encode_labels(pl.Series(names[kept].tolist(), dtype=pl.String))
        labels = Labels(index, labels.weight[kept], len(classes))
        source = MemorySource(table.take(kept), labels, classes)
        with steps.working("Choosing rows"):
            self.picks += map(_Pick._make, suggest(source, self.recipe, n).rows())

    def _show(self, pick: _Pick, place: str) -> None:
        out.say("\n", (f"Row {pick.row + 1:,}", "bold"), (f"  ({place})", "dim"))
        show_fields(out, self.answers.cells[pick.row][list(self.columns)])
        if (earlier := self.answers.given.get(pick.row)) is not None:
            out.say("You said ", (clipped(earlier, 60), "bold"), "; Enter takes that back.")
        elif pick.confidence is not None:
            out.say(
                f"Guess: {clipped(pick.prediction, 60)} ({percent(pick.confidence)})", style="dim"
            )
        if len(self.classes) <= _ALWAYS_LISTED:
            self._list()

    def _numbered(self) -> dict[str, str]:
        """A number for each class, unless a number could be taken for a class itself."""
        if any(label.strip("+-.0123456789") == "" for label in self.classes):
            return {}
        return {str(number): label for number, label in enumerate(self.classes, 1)}

    def _list(self) -> None:
        numbers = {label: f"{number} " for number, label in self._numbered().items()}
        parts = [((numbers.get(c, ""), "cyan"), clipped(c, 60) + "   ") for c in self.classes]
        if parts:
            out.say(*(part for pair in parts for part in pair))

    def _ask(self) -> str:
        """A label, `_BACK`, or nothing for a skip. What may be a slip must be typed twice."""
        doubted = None
        while True:
            typed = input(f"{clipped(self.answers.column, 30)}> ").strip()
            if not sys.stdin.isatty():
                out.say(visible(typed))
            by_key = {value_key(label): label for label in self.classes}
            if typed in ("", _BACK, *self.classes):
                return typed
            if label := by_key.get(value_key(typed)) or self._numbered().get(typed):
                return label
            if typed == _LIST:
                out.say(_HELP, style="dim")
                self._list()
            elif typed in MISSING:
                out.say(f"{typed} would be read as no label. Enter skips the row.")
            elif typed != visible(typed) or not self.answers.can_hold(typed):
                out.say(f"This column cannot hold {clipped(typed, 60)!r}.")
            else:
                near = get_close_matches(value_key(typed), by_key, n=3, cutoff=0.75)
                is_stray = typed.isdigit() and bool(self._numbered())
                if typed == doubted or (len(self.known) < 2 and not near and not is_stray):
                    return typed
                hint = " or ".join(repr(by_key[key]) for key in near)
                hint = f"Did you mean {hint}? " if near else ""
                out.say(visible(f"{hint}To add {typed!r} as a new label, type it again."))
                doubted = typed

    def _complete_with_tab(self) -> None:
        def completion(start: str, at: int) -> str | None:
            safe = (label for label in self.classes if label == visible(label))
            fitting = [label for label in safe if label.casefold().startswith(start.casefold())]
            return fitting[at] if at < len(fitting) else None

        if sys.stdin.isatty():
            with suppress(ImportError):  # Windows has none
                import readline

                readline.set_completer_delims("")
                readline.set_completer(completion)
                readline.parse_and_bind("tab: complete")

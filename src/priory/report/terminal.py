"""Output for a terminal. No markup and no escape code from the data gets through.

Plain strings are never parsed as markup. Color comes from `rich.text.Text` and `style=`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from rich.console import Console
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

# Control characters but the line end, marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(value: object) -> str:
    r"""One line of text in which control characters show, instead of acting.

    >>> print(visible("red\x1b[31m\nline"))
    red\x1b[31m line
    """
    return _escaped(re.sub(r"[\t\r\n]", " ", str(value)))


def clipped(value: object, width: int) -> str:
    text = visible(str(value)[: width + 1])
    return text if len(text) <= width else text[: width - 3] + "..."


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


class SafeConsole(Console):
    """Whatever is printed, by any route, has its control characters escaped."""

    def __init__(self, **options: Any) -> None:
        super().__init__(markup=False, emoji=False, highlight=False, **options)

    def render(self, *arguments: Any, **options: Any) -> Iterable[Segment]:
        for segment in super().render(*arguments, **options):
            if segment.control:
                yield segment
            else:
                text = _escaped(segment.text).encode(self.encoding, "replace").decode(self.encoding)
                yield Segment(text, segment.style)

    def say(self, *parts: str | Text | tuple[str, str], style: str = "") -> None:
        """Print one line, which the terminal wraps. A part may be a pair of text and style."""
        self.print(Text.assemble(*parts, style=style), soft_wrap=True)


out = SafeConsole()  # results
err = SafeConsole(stderr=True)  # progress, notes and errors


def table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[int] = ()
) -> Table:
    """A plain table. `right` lists the columns to align right; a cell may be a `Text`."""
    made = Table(box=None, header_style="bold", pad_edge=False, show_header=any(columns))
    for at, column in enumerate(columns):
        side: Literal["left", "right"] = "right" if at in right else "left"
        made.add_column(Text(visible(column)), justify=side, overflow="fold")
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else Text(visible(cell)) for cell in row))
    return made


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        err.say(("Note: ", "yellow"), visible(note))


@contextmanager
def progress(task: str) -> Iterator[Callable[[str, float | None], None]]:
    """A bar on standard error. The block gets `update(task, share done or None)`.

    Where standard error is no terminal, a line every few seconds stands in for the bar.
    """
    if not err.is_terminal:
        yield _logged()
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    name = TextColumn("{task.description}", markup=False)
    parts = name, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*parts, console=err, transient=True, redirect_stdout=False) as bar:
        line = bar.add_task(visible(task), total=None)

        def update(task: str, done: float | None) -> None:
            bar.tasks[line].total = None if done is None else 1.0
            # A bar that is full stops its clock, but another pass may follow.
            bar.update(line, description=visible(task), completed=min(done or 0.0, 0.999))

        yield update


def _logged() -> Callable[[str, float | None], None]:
    from time import monotonic

    last = monotonic()

    def update(task: str, done: float | None) -> None:
        nonlocal last
        if monotonic() - last > 5:
            last = monotonic()
            err.say(visible(task), "" if done is None else f": {done:.0%}")

    return update

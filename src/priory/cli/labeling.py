"""A labeling session on the command line: opening one, and `suggest --interactive`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path

from priory.cli import findings, steps
from priory.cli.label_finish import LABELED
from priory.cli.options import FileOptions, TrainingOptions
from priory.data.source import MemorySource
from priory.data.typer.spellings import value_key
from priory.errors import InputError
from priory.io.files import DataFile
from priory.io.files.answers import LabeledCopy
from priory.io.files.messages import counted
from priory.io.files.output import check_output, usual_ending
from priory.report.evidence_bars import percent
from priory.report.row_listing import show_fields
from priory.report.terminal import clipped, out, show_notes, visible
from priory.workflow.session import Session, spelled

_PATIENCE = 1.0  # seconds for the copy and for the refit; slower ones go on behind the next row
_ALWAYS_LISTED = 12
_BACK, _LIST = "<", "?"
_HELP = (
    f"Type a label. Enter skips a row, {_BACK} goes back, {_LIST} lists the labels, Ctrl-C stops."
)


def open_to_label(
    path: str, label: str | None, training: TrainingOptions, reading: FileOptions
) -> tuple[DataFile, str]:
    """The file and its label column, which may be a new one."""
    if path == "-":
        raise InputError("labels are saved beside their file, so name one in place of -")
    try:
        file = steps.open_to_train(path, label, training, reading)
    except InputError:
        file = steps.open_to_train(path, None, training, reading, needs_label=False)
        if label is None or file.label is not None or not file.names.is_new(label):
            raise
    return file, file.label or label or ""


def copy_name(file: DataFile, column: str, output: str | None) -> str:
    """Where the labels go. A copy that is given as the input goes on in place."""
    if output == "-":
        raise InputError("labels are saved as they come, so -o takes a file in place of -")
    has_column = column in file.columns
    if output is None:
        ending = usual_ending(file) if has_column or file.rows.headed else ".csv"
        goes_on = len(file.parts) == 1 and file.name.endswith(LABELED + ending)
        output = file.name if goes_on else steps.beside(file, LABELED + ending, may_exist=True)
    if not has_column:
        findings.require_columns(output, file)
    check_output(output, file)
    return output


@contextmanager
def session_of(
    file: DataFile, column: str, output: str, training: TrainingOptions
) -> Iterator[Session]:
    """At the end, however it comes, the copy is brought up to date."""
    with steps.working(f"Reading {file.name}"):
        copy = LabeledCopy(file, column, output)
    with steps.learning(file, training, "Starting") as source:
        assert isinstance(source, MemorySource)  # since the copy holds every row
    session = Session(copy, source, steps.recipe(file, training))
    show_notes(session.journal.notes)
    first = session.labels
    try:
        yield session
    finally:
        session.close()
        if n_given := int(session.labels.differs_from(first).sum()):
            out.say(f"\nSaved {counted(n_given, 'label')} in ", (visible(output), "bold"))
        else:
            out.say("\nNo label was given.")
            if Path(output).exists() and not copy.in_place:
                out.say("Your earlier labels are in ", (visible(output), "bold"))


class Interview:
    """Show a row, take its label, and go on."""

    def __init__(self, session: Session, columns: Sequence[str]) -> None:
        self.session, self.columns = session, columns
        self._is_fresh = len(self.classes) < 2

    @property
    def classes(self) -> list[str]:
        """New ones come last, so that the number of each stays the same."""
        return list(self.session.labels.classes)

    def run(self, n: int) -> None:
        session = self.session
        out.say(_HELP, style="dim")
        if not session.labels.are_open.any():
            session.bring_back_skipped()
        n, n_before = min(n, int(session.labels.are_open.sum())), len(session.steps)
        self._complete_with_tab()
        try:
            with steps.working("Choosing rows"):
                session.learning.wait()
            while (at := len(session.steps) - n_before) < n:
                if (row := session.next_row()) is None:
                    break
                self._show(row, f"{at + 1} of {n}")
                self._take(self._ask(), row, may_go_back=at > 0)
                session.writing.wait(_PATIENCE)
                session.learning.wait(_PATIENCE)
        except (KeyboardInterrupt, EOFError):
            out.say()

    def _take(self, answer: str, row: int, may_go_back: bool) -> None:
        if not answer:
            self.session.skip(row)
        elif answer != _BACK:
            self.session.label(row, [answer])
        elif may_go_back:
            out.say("Taken back: ", visible(self.session.undo().text), style="dim")

    def _show(self, row: int, place: str) -> None:
        out.say("\n", (f"Row {row + 1:,}", "bold"), (f"  ({place})", "dim"))
        show_fields(out, self.session.copy.cells[row][list(self.columns)])
        if (reading := self.session.reading(row)) and reading.guess:
            chance = percent(reading.chances[reading.guess[0]])
            out.say(f"Guess: {clipped(spelled(reading.guess), 60)} ({chance})", style="dim")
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
            typed = input(f"{clipped(self.session.copy.column, 30)}> ").strip()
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
            elif refusal := self._refusal(typed):
                out.say(visible(f"{refusal[0].upper()}{refusal[1:]}. Enter skips the row."))
            else:
                near = get_close_matches(value_key(typed), by_key, n=3, cutoff=0.75)
                is_stray = typed.isdigit() and bool(self._numbered())
                if typed == doubted or (self._is_fresh and not near and not is_stray):
                    return typed
                hint = " or ".join(repr(by_key[key]) for key in near)
                hint = f"Did you mean {hint}? " if near else ""
                out.say(visible(f"{hint}To add {typed!r} as a new label, type it again."))
                doubted = typed

    def _refusal(self, typed: str) -> str | None:
        try:
            self.session.class_named(typed)
        except InputError as error:
            return str(error)
        return None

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

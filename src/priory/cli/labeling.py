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
from priory.io.databases.address import address_of
from priory.io.files import DataFile
from priory.io.files.answers import LabeledCopy
from priory.io.files.messages import counted
from priory.io.files.output import check_output, usual_ending
from priory.io.files.tag_cells import NO_TAGS
from priory.report.evidence_bars import percent
from priory.report.row_listing import show_fields
from priory.report.terminal import clipped, out, show_notes, visible
from priory.workflow.session import Session
from priory.workflow.session_labels import spelled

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
    file = steps.open_to_train(path, label, training, reading, adds_label=True)
    return file, file.label or ""


def copy_name(file: DataFile, output: str | None) -> str:
    """Where the labels go. A copy that is given as the input goes on in place."""
    if output == "-" or (output and address_of(output)):
        raise InputError("labels are saved as they come, so -o takes the name of a file")
    has_column = file.label is not None and not file.adds_label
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
    with steps.learning(
        file, training, "Starting", weighs_bulk=False
    ) as source:  # the journal does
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
        if session.has_tags:
            out.say(f"Put a comma between tags. {NO_TAGS} says that a row has none.", style="dim")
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

    def _take(self, answer: list[str] | str, row: int, may_go_back: bool) -> None:
        if isinstance(answer, list):
            self.session.label(row, answer)
        elif answer != _BACK:
            self.session.skip(row)
        elif may_go_back:
            out.say("Taken back: ", visible(self.session.undo().text), style="dim")

    def _show(self, row: int, place: str) -> None:
        out.say("\n", (f"Row {row + 1:,}", "bold"), (f"  ({place})", "dim"))
        show_fields(out, self.session.copy.cells[row][list(self.columns)])
        if (reading := self.session.reading(row)) and reading.guess:
            chances = (f"{clipped(c, 60)} ({percent(reading.chances[c])})" for c in reading.guess)
            out.say("Guess: ", spelled(tuple(chances)), style="dim")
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

    def _ask(self) -> list[str] | str:
        """Names, `_BACK`, or nothing for a skip. What may be a slip must be typed twice."""
        before = None
        while True:
            typed = input(f"{clipped(self.session.copy.column, 30)}> ").strip()
            if not sys.stdin.isatty():
                out.say(visible(typed))
            if typed in ("", _BACK):
                return typed
            if typed == _LIST and typed not in self.classes:
                out.say(_HELP, style="dim")
                self._list()
                continue
            parts = [typed]
            if self.session.has_tags and typed not in self.classes:
                parts = [p.strip() for p in typed.split(",") if p.strip() not in ("", NO_TAGS)]
            try:
                return [self._class_meant(part, is_repeated=typed == before) for part in parts]
            except InputError as error:
                out.say(visible(str(error)[0].upper() + str(error)[1:] + "."))
            before = typed

    def _class_meant(self, typed: str, is_repeated: bool) -> str:
        name = self.session.class_named(self._numbered().get(typed, typed))
        by_key = {value_key(label): label for label in self.classes}
        near = get_close_matches(value_key(typed), by_key, n=3, cutoff=0.75)
        is_stray = typed.isdigit() and bool(self._numbered())
        if name in self.classes or is_repeated or (self._is_fresh and not near and not is_stray):
            return name
        hint = " or ".join(repr(by_key[key]) for key in near)
        hint = f"Did you mean {hint}? " if near else ""
        raise InputError(f"{hint}To add {typed!r} as a new label, type it again")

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

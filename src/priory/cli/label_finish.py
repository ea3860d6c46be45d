"""The page's last step. It runs the very commands that it shows."""

import shlex
from dataclasses import fields, replace
from itertools import count
from pathlib import Path
from typing import Any

from priory.cli import steps
from priory.cli.options import FileOptions, TrainingOptions
from priory.io.files.answers import weight_column
from priory.io.files.output import usual_ending
from priory.workflow.session import Session

LABELED = "-labeled"
_OF_THE_FORMAT = "format", "encoding", "separator", "header", "decimal", "sheet", "table", "query"


class Finish:
    def __init__(self, session: Session, training: TrainingOptions, reading: FileOptions) -> None:
        self.session, self.training, self.reading = session, training, reading

    def plan(self, accuracy: float | None) -> dict[str, Any]:
        filled, model, commands = self._commands(accuracy)
        shown = [shlex.join(["priory", *command]) for command in commands]
        return {"filled": filled, "model": model, "commands": shown}

    def run(self, accuracy: float | None) -> dict[str, Any]:
        self.session.save(even_unchanged=True)
        n_unlabeled = int((~self.session.labels.is_labeled).sum())
        plan, journal = self.plan(accuracy), self.session.journal
        *outputs, commands = self._commands(accuracy)
        for output, command in zip(outputs, commands, strict=True):
            _run(command)
            journal.note(results=journal.facts.get("results", {}) | {output: _stamp(output)})
        column, reading = self.session.copy.column, self._reading()
        filled = steps.open_to_train(outputs[0], column, self._training(), reading)
        n_blank = 0
        for batch in filled.batches(features=False):
            labels = filled.labels_as_typed(batch.cells)
            n_blank += int((filled.tags.is_open(labels) if filled.tags else labels.is_null()).sum())
        return plan | {"guessed": n_unlabeled - n_blank, "blank": n_blank}

    def _commands(self, accuracy: float | None) -> tuple[str, str, list[list[str]]]:
        copy, reading = self.session.copy, self._reading()
        name = Path(copy.output).name
        stem = Path(name.removesuffix(".gz")).stem
        ending = name.removeprefix(stem) or usual_ending(copy.file)
        stem = str(Path(copy.output).with_name(stem.removesuffix(LABELED) or stem))
        filled, model = self._free(stem + "-filled", ending), self._free(stem, ".priory")
        shared = [
            copy.output,
            *label_flags(self.session),
            *_flags(self._training()),
            *_flags(reading),
        ]
        wanted = [] if accuracy is None else ["--accuracy", f"{accuracy:g}"]
        fill, train = ["fill", *shared, *wanted, "-o", filled], ["train", *shared, "-o", model]
        return filled, model, [fill, train]

    @property
    def _is_weighed(self) -> bool:
        return self.session.copy.has_weights or bool(self.session.labels.is_bulk.any())

    def _reading(self) -> FileOptions:
        """How to read the copy."""
        own = self.reading
        if self.session.has_tags and not own.tags:  # the input's format may have implied it
            own = replace(own, tags=self.session.copy.file.tag_sign)
        if own.header is False and (self._is_weighed or self.session.copy.file.adds_label):
            own = replace(own, header=True)  # a file that gains a column gains names
        if self.session.copy.keeps_format:
            return own
        return replace(own, **dict.fromkeys(_OF_THE_FORMAT))

    def _training(self) -> TrainingOptions:
        """With the weights of labels in bulk, and the classes under their present names."""
        session, training = self.session, self.training
        if self._is_weighed:
            ignored = [*(training.ignore or ()), *filter(None, [training.weight])]
            weight = weight_column(session.copy.column)
            training = replace(training, weight=weight, ignore=ignored or None)
        named, classes = session.recipe.options.get("classes"), session.labels.classes
        if not named or set(map(str, named)) <= classes.keys():
            return training
        return replace(training, classes=",".join(name.replace(",", "\\,") for name in classes))

    def _free(self, stem: str, ending: str) -> str:
        """A name that is free, or that has an earlier result which nobody has changed."""
        ours = self.session.journal.facts.get("results", {})
        names = (f"{stem}{f'-{n}' * (n > 1)}{ending}" for n in count(1))
        return next(n for n in names if not Path(n).exists() or ours.get(n) == _stamp(n))


def label_flags(session: Session) -> list[str]:
    columns = session.copy.fixed_tags or [session.copy.column]
    return [part for column in columns for part in ("--label", column)]


def _run(command: list[str]) -> None:
    from typer.main import get_command

    from priory.cli import application

    get_command(application(command[:1]))(command, prog_name="priory", standalone_mode=False)


def _stamp(path: str) -> list[int]:
    return [(found := Path(path).stat()).st_mtime_ns, found.st_size]


def _flags(options: TrainingOptions | FileOptions) -> list[str]:
    """The options as they are typed, but for those at their defaults."""
    flags = []
    for field in fields(FileOptions if isinstance(options, FileOptions) else options):
        if (value := getattr(options, field.name)) == field.default:
            continue
        name = field.name.replace("_", "-")
        if isinstance(value, bool):
            flags.append(f"--{name}" if value else f"--no-{name}")
            continue
        for each in value if isinstance(value, list | tuple) else [value]:
            flags += [f"--{name}", str(each)]
    return flags

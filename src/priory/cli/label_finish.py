"""The page's last step. It runs the very commands that it shows."""

import shlex
from dataclasses import fields, replace
from itertools import count
from pathlib import Path
from typing import Any

from priory.cli import steps
from priory.cli.options import FileOptions, TrainingOptions
from priory.io.files.output import check_output, usual_ending
from priory.workflow.session import Session

LABELED = "-labeled"


class Finish:
    def __init__(self, session: Session, training: TrainingOptions, reading: FileOptions) -> None:
        self.session, self.training, self.reading = session, training, reading

    def plan(self, accuracy: float | None) -> dict[str, Any]:
        filled, model, commands = self._commands(accuracy)
        shown = [shlex.join(["priory", *command]) for command in commands]
        return {"filled": filled, "model": model, "commands": shown}

    def run(self, accuracy: float | None) -> dict[str, Any]:
        self.session.save()
        plan, journal = self.plan(accuracy), self.session.journal
        *outputs, commands = self._commands(accuracy)
        for output, command in zip(outputs, commands, strict=True):
            _run(command)
            journal.note(results=journal.facts.get("results", {}) | {output: _stamp(output)})
        column, reading = self.session.copy.column, self._input()[1]
        filled = steps.open_to_train(outputs[0], column, self._training(), reading)
        n_blank = sum(
            filled.labels_as_typed(batch.cells).null_count()
            for batch in filled.batches(features=False)
        )
        return plan | {"guessed": filled.n_guessed, "blank": n_blank}

    def _commands(self, accuracy: float | None) -> tuple[str, str, list[list[str]]]:
        copy, (source, reading) = self.session.copy, self._input()
        name = Path(copy.output).name
        stem = Path(name.removesuffix(".gz")).stem
        ending = name.removeprefix(stem) or usual_ending(copy.file)
        stem = str(Path(copy.output).with_name(stem.removesuffix(LABELED) or stem))
        filled, model = self._free(stem + "-filled", ending), self._free(stem, ".priory")
        shared = [source, "--label", copy.column, *_flags(self._training()), *_flags(reading)]
        wanted = [] if accuracy is None else ["--accuracy", f"{accuracy:g}"]
        fill, train = ["fill", *shared, *wanted, "-o", filled], ["train", *shared, "-o", model]
        return filled, model, [fill, train]

    def _input(self) -> tuple[str, FileOptions]:
        """The file that has every label, and how to read it."""
        copy, reading = self.session.copy, self.reading
        if not self.session.labels.revision and not Path(copy.output).exists():
            return copy.file.name, reading
        if check_output(copy.output, copy.file) is not type(copy.file.rows):
            reading = FileOptions(dates=reading.dates, missing=reading.missing)
        return copy.output, reading

    def _training(self) -> TrainingOptions:
        """With the classes under the names that they have now."""
        named, classes = self.session.recipe.options.get("classes"), self.session.labels.classes
        if not named or set(map(str, named)) <= classes.keys():
            return self.training
        return replace(self.training, classes=",".join(n.replace(",", "\\,") for n in classes))

    def _free(self, stem: str, ending: str) -> str:
        """A name that is free, or that has an earlier result which nobody has changed."""
        ours = self.session.journal.facts.get("results", {})
        names = (f"{stem}{f'-{n}' * (n > 1)}{ending}" for n in count(1))
        return next(n for n in names if not Path(n).exists() or ours.get(n) == _stamp(n))


def _run(command: list[str]) -> None:
    from typer.main import get_command

    from priory.cli import application

    get_command(application(command[:1]))(command, prog_name="priory", standalone_mode=False)


def _stamp(path: str) -> list[int]:
    return [(found := Path(path).stat()).st_mtime_ns, found.st_size]


def _flags(options: TrainingOptions | FileOptions) -> list[str]:
    """The options as they are typed, but for those at their defaults."""
    flags = []
    for field in fields(options):
        if (value := getattr(options, field.name)) == field.default:
            continue
        name = field.name.replace("_", "-")
        if isinstance(value, bool):
            flags.append(f"--{name}" if value else f"--no-{name}")
            continue
        for each in value if isinstance(value, list | tuple) else [value]:
            flags += [f"--{name}", str(each)]
    return flags

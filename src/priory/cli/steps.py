"""The steps that commands share: open a file, train on it, predict for it, deliver the rows.

Import this inside a command's function: it loads polars and numba.
"""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from numba.core import event

from priory.cli.classes import listed, named_classes
from priory.cli.options import FileOptions, TrainingOptions
from priory.data.convert import as_table
from priory.data.label_checks import listed_tags, refuse_unlikely_classes
from priory.data.labels import class_series
from priory.data.source import Sample, Source
from priory.data.table import Table
from priory.errors import InputError
from priory.features.vectors.encoders import open_encoder, watching
from priory.io.cluster import connected
from priory.io.databases.address import without_password
from priory.io.files import Batch, DataFile, Reading, write
from priory.io.files.answers import weight_column
from priory.io.files.file_format import Origin
from priory.io.files.file_source import source_of
from priory.io.files.model_columns import wants_of
from priory.io.files.origins import Found
from priory.model.model import Model
from priory.report import terminal
from priory.workflow.leaks import leak_warning
from priory.workflow.recipe import Recipe
from priory.workflow.training import Fitted, train

Update = Callable[[str, float | None], None]

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 20, 6


class _CompilingNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: Any) -> None:
        if not _CompilingNotice.said:
            _CompilingNotice.said = True
            terminal.err.say("Compiling. That is done once for each kind of data.", style="dim")

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def working(task: str) -> Iterator[Update]:
    """Show progress, and say so if kernels have to be compiled."""
    with (
        event.install_listener("numba:compile", _CompilingNotice()),
        terminal.progress(task) as bar,
    ):
        yield bar


def opened(path: str | Found, reading: FileOptions, **options: Any) -> DataFile:
    with working(f"Opening {without_password(path if isinstance(path, str) else path.name)}"):
        return DataFile(path, Reading(**asdict(reading)), **options)


def open_to_train(
    path: str | Found,
    label: str | None,
    training: TrainingOptions,
    reading: FileOptions,
    needs_label: bool = True,
    new: Sequence[Origin] = (),
    adds_label: bool = False,
) -> DataFile:
    types = {name: "ignore" for names in training.ignore or () for name in listed(names)}
    for given in training.type or ():
        name, equals, kind = given.rpartition("=")
        if not equals:
            raise InputError(f"--type takes COLUMN=KIND, such as zip=category, not {given!r}")
        types[name] = kind.strip().lower()
    for column, kind in ((training.group, "category"), (training.weight, "number")):
        types = ({column: kind} if column else {}) | types
    if training.model != "auto" and (training.classes or training.encoder):
        raise InputError("--classes and --encoder go with the default model only")
    adds_label |= bool(training.classes)
    file = opened(path, reading, label=label, types=types, new=new, adds_label=adds_label)
    if file.label is None and needs_label:
        raise InputError(f"name the label column with --label; {file.title} has {file.names}")
    if not file.features and not file.rows.sparse:
        shared = " that the rows to fill have too" if new else ""
        raise InputError(f"{file.title} has no column to learn from{shared} besides {file.label!r}")
    if training.encoder:  # now, while a download can show its own progress
        open_encoder(training.encoder)
    return file


@contextmanager
def learning(
    file: DataFile,
    training: TrainingOptions,
    task: str,
    scheduler: str | None = None,
    weighs_bulk: bool = True,
) -> Iterator[Source]:
    """The file's rows to learn from, with progress; afterward, notes and warnings about them."""
    doing, n_passes, so_far = f"Reading {file.name}", 1, 0.0

    def watch(done: float) -> None:
        nonlocal n_passes, so_far
        n_passes, so_far = n_passes + (done < so_far), done
        update(doing if n_passes == 1 else f"{doing}, pass {n_passes} over the file", done)

    with working(doing) as update, connected(scheduler):
        if scheduler is None:
            source = source_of(file, watch)
        else:
            from priory.io.cluster.file_partitions import spread

            if file.tags:
                raise InputError("tags are learned on one machine; leave out --scheduler")
            source = spread(file)
        if file.types.get(file.label or "") != "category" and not file.tags:
            _refuse_combinations(source, file)
            remedy = f"pass --type {file.label}=category"
            refuse_unlikely_classes(source.classes, source.n_labeled, source.n_rows, remedy)
        weight = training.weight and file.names.find(training.weight)
        if (bulk := weight_column(file.label or "")) in (source.schema.names or ()):
            weight = weight or (bulk if weighs_bulk else None)
            source = source.ignoring([bulk] * (weight != bulk))
        if weight:
            source = source.mapped(partial(Sample.weighted_by, column=weight))
        source = (how := recipe(file, training)).widened(source)
        update(doing := task, None)

        def encoded(done: float) -> None:
            update(*(("Encoding the texts", done) if done < 1 else (task, None)))

        with watching(encoded):
            yield source
        leak = leak_warning(source, how.group)
    terminal.show_notes(file.notes)
    if leak:
        terminal.err.say(("Warning: ", "bold yellow"), terminal.visible(leak))


def _refuse_combinations(source: Source, file: DataFile) -> None:
    if found := listed_tags(source.classes):
        sign, example = found
        raise InputError(
            f"labels such as {example!r} look like lists of tags. Pass --tags {sign!r} to learn "
            f"each tag, or --type {file.label}=category to learn each cell as one class"
        )


def recipe(file: DataFile, training: TrainingOptions) -> Recipe:
    """The model that the options ask for."""
    kind: str = training.model
    options: dict[str, Any] = {"types": file.feature_types or None}
    if kind in ("auto", "neural"):
        options["random_state"] = training.seed
    elif kind != "naive":
        kind, options["structure"] = "augmented", kind
    if kind == "auto":
        classes = None if training.classes is None else named_classes(training.classes)
        options |= {"classes": classes, "encoder": training.encoder}
    group, time = (name and file.names.find(name) for name in (training.group, training.time))
    return Recipe(kind, options, training.seed, file.label, group, time)


def require_labels(file: DataFile, source: Source) -> None:
    if source.n_labeled == 0:
        why = ", but for those that fill wrote" if file.n_guessed else ""
        raise InputError(
            f"no row of {file.title} has a label in {file.label!r}{why}; label a few first"
        )


def trained(
    file: DataFile, training: TrainingOptions, scheduler: str | None = None
) -> tuple[Fitted, Source]:
    """Fit a model and estimate its accuracy."""
    with learning(file, training, "Training", scheduler) as source:
        if not training.classes:
            require_labels(file, source)
        fitted = train(source, recipe(file, training))
        _ = fitted.assessed  # while the progress shows
        return fitted, source


def open_to_predict(
    path: str | Found,
    model: Model,
    reading: FileOptions,
    label: str | None = None,
    adds_label: bool = False,
) -> DataFile:
    """The file as the model types it. With `label`, labels are spelled as the model's classes."""
    if model.kind == "regression":
        raise InputError("this model predicts numbers, not classes; open it with priory.load")
    known, classes = wants_of(model.schema, model.scorers), class_series(model.classes)
    file = opened(
        path,
        reading,
        label=label,
        known=known,
        classes=classes,
        adds_label=adds_label,
        form=model.tagging and model.tagging.form,
    )
    if file.rows.sparse and not model.schema.sparse:
        raise InputError(f"{file.name} is an svmlight file, but the model was trained on a table")
    if model.schema.sparse and not file.rows.sparse:
        raise InputError(f"the model was trained on sparse rows, so {file.name} must be svmlight")
    return file


def table_of(batch: Batch, model: Model) -> Table:
    features = batch.features
    if model.schema.sparse:  # an index that training never saw gives no evidence
        features = features.copy()
        features.resize((features.shape[0], len(model.schema)))
    table = as_table(features, model.schema)
    table.origin = batch.first_row  # for errors to name the row
    return table


def beside(file: DataFile, ending: str, may_exist: bool = False) -> str:
    """A name for an output that the user has not named. It never replaces a file."""
    source = Path(file.name if len(file.parts) == 1 else "all").resolve()
    stem = Path(source.name.removesuffix(".gz")).stem if source.is_file() else source.name
    if file.rows.origin.database and len(file.parts) == 1:
        stem = re.sub(r"[^\w -]", "_", file.rows.stem)
    path = Path(stem + ending) if not source.exists() else source.with_name(stem + ending)
    name = os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
    if path.exists() and not may_exist:
        raise InputError(f"{name} exists; to replace it, pass -o {name}")
    return name


def answered(
    file: DataFile, task: str, answer: Callable[[Batch], pl.DataFrame]
) -> Iterator[pl.DataFrame]:
    """The rows to write for each batch, with progress."""
    with working(task) as update:
        for batch in file.batches():
            yield answer(batch)
            update(task, file.done)


def deliver(output: str, frames: Iterable[pl.DataFrame], file: DataFile) -> None:
    """Write the rows. A terminal gets the first few in a table, and never the raw cells."""
    if output != "-" or not sys.stdout.isatty():
        write(output, frames, file)
        return
    frames = iter(frames)
    first = next(frames)
    height = first.height + sum(frame.height for frame in frames)
    added = [name for name in first.columns if name not in file.columns]
    own = file.columns[: max(1, _PREVIEW_COLUMNS - len(added))]
    shown = [*own, *added[: 2 * _PREVIEW_COLUMNS]]
    rows = zip(*(first[name].head(_PREVIEW_ROWS) for name in shown), strict=True)
    width = max(10, (terminal.out.width - 12 * len(added)) // len(own) - 2)
    cells = (
        [terminal.clipped("" if cell is None else cell, width) for cell in row] for row in rows
    )
    terminal.out.print(terminal.table(shown, cells))
    if height > _PREVIEW_ROWS or len(shown) < first.width:
        terminal.out.say(f"Part of {height:,} rows. Pass -o FILE to save them all.", style="dim")

"""The arguments of commands that take a saved model and a file, or one file to train on."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from priory.cli.options import FileOptions, TrainingOptions
from priory.errors import InputError

if TYPE_CHECKING:
    from priory.io.files import DataFile
    from priory.model.model import Model

First = Annotated[
    str,
    Argument(metavar="MODEL|FILE", help="A saved model, or with --label a file to train on."),
]
Second = Annotated[str | None, Argument(metavar="[FILE]", help="After a model: rows for it.")]
Folds = Annotated[int, Option(min=2, metavar="N", help="Folds of cross-validation.")]


def is_model(path: str) -> bool:
    """By its name, or by the JSON header after the first eight bytes of a safetensors file."""
    from pathlib import Path

    if path.endswith(".priory") or not Path(path).is_file():
        return path.endswith(".priory")
    with Path(path).open("rb") as file:
        return file.read(10)[4:] == b'\0\0\0\0{"'


def saved_model(path: str, training: TrainingOptions) -> "Model":
    from priory.model.storage.files import load

    model = load(path, training.encoder)
    for option in ("model", "ignore", "type", "classes", "group", "time", "weight"):
        if getattr(training, option) != getattr(TrainingOptions(), option):
            raise InputError(f"--{option} is for training, and {path} is already trained")
    return model


def labeled_file(
    path: str | None, model: "Model", label: str | None, reading: FileOptions
) -> "DataFile":
    """The file to judge a model by. Its label column has the name that it had in training."""
    from priory.cli import steps

    if path is None:
        raise InputError("name a labeled file after the model")
    file = steps.open_to_predict(path, model, reading, label or model.training.label)
    if file.label is None:
        raise InputError(f"name the label column with --label; {file.name} has {file.names}")
    return file

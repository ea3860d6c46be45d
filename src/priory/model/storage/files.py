"""Model files: safetensors with JSON metadata, so that loading runs no code from the file."""

import hashlib
import json
import os
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from polars.exceptions import PanicException
from safetensors import safe_open

from priory.data.stored import require
from priory.errors import InputError
from priory.features.vectors.encoders import Reference
from priory.features.views import views_in
from priory.io.atomic import replacing
from priory.model.model import Model
from priory.model.storage.binding import as_record, from_record
from priory.model.storage.codec import Arrays, decode, encode
from priory.model.storage.migrations import format_version, upgrade

_KEY = "priory"
_OPENING = b'{"__metadata__":{"priory"'  # after the eight bytes of the header's length


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write the file whole, or leave what was there."""
    if not isinstance(model.options.get("random_state", 0), Integral):
        model = replace(model, options=model.options | {"random_state": None})  # a generator
    arrays = encode(as_record(model))
    # Better to hear now, with the model still at hand, that its file would not open.
    _model_in(arrays, format_version(), "this model cannot be saved")
    content = packed(arrays, format_version())
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def load(path: str | os.PathLike[str], encoder: Any = None) -> Model:
    """A model's encoder must be at hand, or be given. Nothing else is downloaded."""
    model = _model_in(*read(Path(path)), f"{path} is not a valid priory model")
    for reference in encoders_of(model):
        reference.attach(encoder)
    return model


def encoders_of(model: Model) -> list[Reference]:
    return views_in((model.scorers, model.assessment), Reference)


def packed(arrays: Arrays, version: int) -> bytes:
    header = json.dumps({"version": version, "sha256": _digest(arrays, version)})
    return safetensors.numpy.save(arrays, {_KEY: header})


def read(path: Path) -> tuple[Arrays, int]:
    """The file's arrays and format version, once its checksum is found in order."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file, as a priory model must be")
    with path.open("rb") as file:
        was_ours = file.read(8 + len(_OPENING)).endswith(_OPENING)
    try:
        with safe_open(path, "numpy") as tensors:
            header = json.loads(tensors.metadata()[_KEY])
            require(type(version := header["version"]) is int and version > 0, "version")
            # A later version may keep its arrays and checksum in other ways.
            if version <= format_version():
                arrays = {name: tensors.get_tensor(name) for name in tensors.offset_keys()}
                is_intact = header["sha256"] == _digest(arrays, version)
    except (MemoryError, OSError):
        raise
    except Exception:
        cause = "is cut short or damaged" if was_ours else "is not a priory model file"
        raise InputError(f"{path} {cause}") from None
    if version > format_version():
        raise InputError(
            f"{path} has format version {version}, and this priory reads up to "
            f"{format_version()}; upgrade priory"
        )
    if not is_intact:
        raise InputError(f"{path} was altered or damaged after it was saved")
    return arrays, version


def _model_in(arrays: Arrays, version: int, refusal: str) -> Model:
    try:
        with np.errstate(all="ignore"):
            root = decode(arrays)
            upgrade(root, version)
            model = from_record(root)
            if not isinstance(model, Model):
                raise InputError("it holds something else")
            model.check()
    # Whatever goes wrong with records that anyone may have written has the same remedy.
    except (Exception, PanicException) as error:
        cause = error if isinstance(error, InputError) else f"{error!r:.200}"
        raise InputError(f"{refusal}: {cause}") from error
    return model


def _digest(arrays: Arrays, version: int) -> str:
    digest = hashlib.sha256(f"{version}\n".encode())
    for name, array in sorted(arrays.items()):
        shape = ",".join(map(str, array.shape))
        digest.update(f"{name} {array.dtype.kind}{array.itemsize} {shape}\n".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()

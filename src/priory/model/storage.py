"""Model files: safetensors with JSON metadata, so that loading runs no code from the file."""

import hashlib
import importlib
import json
import os
import pkgutil
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from priory.data.atomic import replacing
from priory.data.stored import require
from priory.errors import InputError
from priory.model.codec import Arrays, Decoder, Encoder
from priory.model.model import Model

FORMAT_VERSION = 1
_KEY = "priory"


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write the file whole, or leave what was there."""
    encoder = Encoder()
    encoder.encode(model)
    write(encoder.objects, encoder.arrays, Path(path))


def write(objects: object, arrays: Arrays, path: Path) -> None:
    described = json.dumps(objects, separators=(",", ":")).encode()
    arrays = arrays | {"objects": np.frombuffer(described, np.uint8)}
    header = json.dumps({"version": FORMAT_VERSION, "sha256": _digest(arrays)})
    content = safetensors.numpy.save(arrays, {_KEY: header})
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def load(path: str | os.PathLike[str]) -> Model:
    path = Path(path)
    arrays = read(path)
    _import_stored_classes()
    try:
        model = Decoder(json.loads(arrays["objects"].tobytes()), arrays).objects[-1]
        require(isinstance(model, Model), "contents")
        with np.errstate(all="ignore"):
            model.check()
    # Whatever goes wrong with a file that anyone may have written has the same remedy.
    except Exception as error:
        raise InputError(f"{path} is not a valid priory model: {error}") from None
    assert isinstance(model, Model)
    return model


def read(path: Path) -> Arrays:
    """The file's arrays, once its version and checksum are found in order."""
    path.open("rb").close()  # a missing or unreadable file gets the system's own error
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[_KEY])
            version, digest = int(header["version"]), header["sha256"]
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, ArithmeticError, AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{path} is not a priory model file, or it is cut short") from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this priory reads up to {FORMAT_VERSION}; "
            "upgrade priory"
        )
    if version < 1 or digest != _digest(arrays):
        raise InputError(f"{path} was altered or damaged after it was saved")
    return arrays


def _digest(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


@cache
def _import_stored_classes() -> None:
    """Importing a class is what registers it."""
    for package in ("priory.factors", "priory.backprop", "priory.model"):
        for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
            importlib.import_module(f"{package}.{module.name}")

"""Marks the classes that a model file may hold, and helps them check what was loaded."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from priory.errors import InputError

Class = TypeVar("Class", bound=type)


class Form(NamedTuple):
    """How a class appears in model files."""

    tag: str
    names: dict[str, str]  # from each attribute to its name in the file


CLASSES: dict[str, type] = {}
FORMS: dict[type, Form] = {}


def stored(tag: str, /, **renamed: str) -> Callable[[Class], Class]:
    """Let a dataclass into model files, as a record of its fields.

    Files know the tag and not the class, which may be renamed or moved. So may a field, given
    `attribute="name in the file"`. Any other change to the fields needs a migration.
    """

    def register(cls: Class) -> Class:
        if CLASSES.setdefault(tag, cls) is not cls:
            raise TypeError(f"two classes are stored as {tag!r}")
        attributes = [field.name for field in dataclasses.fields(cls) if field.init]
        FORMS[cls] = Form(tag, {name: renamed.get(name, name) for name in attributes})
        return cls

    return register


def require(holds: object, what: str) -> None:
    if not holds:
        raise InputError(f"bad {what}")


def require_shape(array: NDArray[Any], shape: tuple[int, ...], what: str) -> None:
    require(array.shape == shape, f"shape of {what}")


def require_finite(array: NDArray[Any], shape: tuple[int, ...], what: str) -> None:
    require_shape(array, shape, what)
    require(np.isfinite(array).all(), f"numbers in {what}")


def require_logs(array: NDArray[Any], shape: tuple[int, ...], what: str) -> None:
    """Logarithms of probabilities may be minus infinity, but not NaN or plus infinity."""
    require_shape(array, shape, what)
    require((array < np.inf).all(), f"numbers in {what}")


def require_within(indices: NDArray[Any], low: int, stop: int, what: str) -> None:
    require(indices.size == 0 or (low <= indices.min() and indices.max() < stop), what)


def require_offsets(offsets: NDArray[Any], n_parts: int, total: int, what: str) -> None:
    """Offsets cut `total` items into `n_parts` runs."""
    require_shape(offsets, (n_parts + 1,), what)
    require(offsets[0] == 0 and offsets[-1] == total and (offsets[1:] >= offsets[:-1]).all(), what)

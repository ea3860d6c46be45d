"""Between the objects of a model and plain records. Fields must be as their classes declare."""

from __future__ import annotations

import math
import pkgutil
import types
import typing
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl

from priory.data.stored import CLASSES, FORMS, require
from priory.model.storage.codec import Record

_HOMES = ("priory.features", "priory.likelihoods", "priory.experts", "priory.neural")


def as_record(root: object) -> Record:
    def convert(value: Any) -> Any:
        if (form := FORMS.get(type(value))) is None:
            return value
        fields = {name: each(getattr(value, attribute)) for attribute, name in form.names.items()}
        return Record(form.tag, fields)

    each = _throughout(convert)
    return typing.cast(Record, each(root))


def from_record(root: Record) -> object:
    def convert(value: Any) -> Any:
        if not isinstance(value, Record):
            return value
        cls = class_of(value.tag)
        names, declared = FORMS[cls].names, field_types(cls)
        # A default never stands in for a field, since a later release may change it.
        require(value.fields.keys() == set(names.values()), f"fields of {value.tag!r}")
        fields = {attribute: each(value.fields[name]) for attribute, name in names.items()}
        for attribute, field in fields.items():
            is_sound = not isinstance(field, float) or math.isfinite(field)
            what = f"{names[attribute]!r} in {value.tag!r}"
            require(is_sound and _fits(field, declared[attribute]), what)
        return cls(**fields)

    each = _throughout(convert)
    return each(root)


def records_in(root: Record) -> list[Record]:
    """Each record once, after those that it holds."""
    found: list[Record] = []

    def visit(value: Any) -> None:
        if isinstance(value, Record):
            each(value.fields)
            found.append(value)

    each = _throughout(visit)
    each(root)
    return found


def _throughout(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """`convert` for whatever lies in nested containers; what is shared is converted once."""
    done: dict[int, tuple[object, Any]] = {}

    def each(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return (tuple if isinstance(value, tuple) else list)(map(each, value))
        if isinstance(value, dict):
            return {key: each(item) for key, item in value.items()}
        if id(value) not in done:
            done[id(value)] = value, convert(value)
        return done[id(value)][1]

    return each


def class_of(tag: str) -> type:
    if tag not in CLASSES:
        import_stored_classes()
    require(tag in CLASSES, f"type of record, {tag!r:.50}")
    return CLASSES[tag]


def import_stored_classes() -> None:
    """Importing a class is what registers it. A file never names a module."""
    for package in _HOMES:
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            import_module(module.name)


@cache
def field_types(cls: type) -> dict[str, Any]:
    return typing.get_type_hints(cls, localns={"pl": pl})


def _fits(value: Any, annotation: Any) -> bool:
    """Whether a value is of the annotated type, down to the element type of arrays."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is Any:
        return True
    if origin in (typing.Union, types.UnionType):
        return any(_fits(value, option) for option in arguments)
    if origin is typing.Literal:
        return any(type(value) is type(option) and value == option for option in arguments)
    if annotation in (int, float):
        is_whole = type(value) is int and abs(value) < 2**63
        return is_whole or type(value) is annotation is float
    if not isinstance(value, origin or annotation):
        return False
    if origin is np.ndarray:
        (element,) = typing.get_args(arguments[1])
        return element is Any or bool(value.dtype == element)
    if origin is list or (origin is tuple and arguments[-1] is ...):
        return all(_fits(item, arguments[0]) for item in value)
    if origin is tuple:
        return len(value) == len(arguments) and all(map(_fits, value, arguments))
    if origin is dict:
        return all(all(map(_fits, pair, arguments)) for pair in value.items())
    return True

"""Turns stored classes into JSON plus named arrays, and back, trusting nothing that it reads."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import json
import types
import typing
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from priory.data.stored import CLASSES, TAGS, require
from priory.errors import InputError

Arrays = dict[str, NDArray[Any]]

# Labels and options may be of these types. A datetime is also a date, so it comes first.
_SPELLED: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "duration": (
        datetime.timedelta,
        lambda span: [span.days, span.seconds, span.microseconds],
        lambda parts: datetime.timedelta(*parts),
    ),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}


class Encoder:
    """Objects and arrays that are shared stay shared: each is written once and then numbered."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []  # each refers only to earlier ones
        self.arrays: Arrays = {}
        self._written: dict[int, tuple[object, Any]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if id(value) not in self._written:
            self._written[id(value)] = value, self._encode(value)
        return self._written[id(value)][1]

    def _encode(self, value: Any) -> Any:
        if type(value) in TAGS:
            names = [field.name for field in dataclasses.fields(value) if field.init]
            fields = {name: self.encode(getattr(value, name)) for name in names}
            self.objects.append({"class": TAGS[type(value)], "fields": fields})
            return {"object": len(self.objects) - 1}
        if isinstance(value, np.ndarray):
            if value.dtype.kind in "biuf":
                return {"array": self._keep(value)}
            items = value.astype(np.int64) if value.dtype.kind in "mM" else value
            dtype = value.dtype.kind if value.dtype.kind in "US" else value.dtype.str
            return {"items": [dtype, self.encode(items.tolist())]}
        if isinstance(value, pl.Series) and value.dtype == pl.String:
            text = json.dumps(value.to_list(), ensure_ascii=False, separators=(",", ":"))
            return {"strings": self._keep(np.frombuffer(text.encode(), np.uint8))}
        if isinstance(value, list | tuple):
            return {"list" if isinstance(value, list) else "tuple": list(map(self.encode, value))}
        if isinstance(value, Mapping):
            return {"dict": [list(map(self.encode, pair)) for pair in value.items()]}
        for name, (kind, spell, _) in _SPELLED.items():
            if isinstance(value, kind):
                return {name: spell(value)}
        raise InputError(f"a model file cannot hold a {type(value).__name__}, such as {value!r}")

    def _keep(self, array: NDArray[Any]) -> str:
        name = str(len(self.arrays))
        self.arrays[name] = np.require(array, requirements="C")
        return name


class Decoder:
    def __init__(self, objects: list[dict[str, Any]], arrays: Arrays) -> None:
        self._arrays = arrays
        self.objects: list[Any] = []
        for described in objects:
            cls = CLASSES[described["class"]]
            fields = {name: self._decode(value) for name, value in described["fields"].items()}
            for name, value in fields.items():
                require(_fits(value, _annotations(cls)[name]), f"type of {TAGS[cls]}.{name}")
            self.objects.append(cls(**fields))

    def _decode(self, encoded: Any) -> Any:
        if not isinstance(encoded, dict):
            require(not isinstance(encoded, list), "value")
            return encoded
        ((form, content),) = encoded.items()
        match form:
            case "object":
                return self.objects[content]
            case "array":
                return np.require(self._arrays[content], requirements=["C", "W", "A"])
            case "items":
                dtype, items = np.dtype(content[0]), self._decode(content[1])
                require(dtype.kind in "OmM" or content[0] in ("U", "S"), "array type")
                return np.array(items, dtype)
            case "strings":
                return pl.Series(json.loads(self._arrays[content].tobytes()), dtype=pl.String)
            case "list" | "tuple":
                return (list if form == "list" else tuple)(map(self._decode, content))
            case "dict":
                return {self._decode(key): self._decode(value) for key, value in content}
        return _SPELLED[form][2](content)


@cache
def _annotations(cls: type) -> dict[str, Any]:
    return typing.get_type_hints(cls, localns={"pl": pl})


def _fits(value: Any, annotation: Any) -> bool:
    """Whether a value is of the annotated type, down to the element type of arrays."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is Any or isinstance(annotation, typing.TypeVar):
        return True
    if origin in (typing.Union, types.UnionType):
        return any(_fits(value, option) for option in arguments)
    if origin is typing.Literal:
        return value in arguments
    if annotation is float:
        return isinstance(value, int | float)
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

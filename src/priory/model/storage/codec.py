"""Turns records into JSON plus named arrays, and back, trusting nothing that it reads.

Nothing here knows what a record means, so this reads every version of the format.
"""

from __future__ import annotations

import datetime
import decimal
import fractions
import json
import math
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from priory.data.stored import require
from priory.errors import InputError

Arrays = dict[str, NDArray[Any]]

RECORDS = "records"  # the array that holds the JSON

_DEEPEST = 32
_LONGEST_AXIS = 2**31  # an empty array could otherwise claim any shape
_MOST_LABEL_BYTES = 2**28
_LABEL_DTYPE = re.compile(r"\|O|\|S\d+|<U\d+|<[mM]8(\[\w+\])?")
# Records may share parts, so a small file could unfold into endless work. Count that work in bytes.
_COST_OF_A_RECORD = 1000
_MOST_COST_A_BYTE = 1000


@dataclass(eq=False)
class Record:
    """One object of a model, as plain data. A field holds a value, or further records."""

    tag: str
    fields: dict[str, Any]


class _Spelling(NamedTuple):
    kind: type
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


# What labels and options may be, beyond JSON's own. A datetime is also a date, so it comes first.
_SPELLINGS = {
    "float": _Spelling(float, repr, float),
    "datetime": _Spelling(
        datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat
    ),
    "date": _Spelling(datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": _Spelling(datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "duration": _Spelling(
        datetime.timedelta,
        lambda span: [span.days, span.seconds, span.microseconds],
        lambda parts: datetime.timedelta(*parts),
    ),
    "datetime64": _Spelling(np.datetime64, str, np.datetime64),
    "timedelta64": _Spelling(
        np.timedelta64,
        lambda span: [int(span.astype(np.int64)), np.datetime_data(span.dtype)[0]],
        lambda parts: np.timedelta64(*parts),
    ),
    "decimal": _Spelling(decimal.Decimal, str, decimal.Decimal),
    "fraction": _Spelling(
        fractions.Fraction,
        lambda ratio: [ratio.numerator, ratio.denominator],
        lambda parts: fractions.Fraction(parts[0], parts[1]),
    ),
    "bytes": _Spelling(bytes, bytes.hex, bytes.fromhex),
    "uuid": _Spelling(uuid.UUID, str, uuid.UUID),
}


def encode(root: Record) -> Arrays:
    encoder = _Encoder()
    encoder.encode(root)
    return encoder.arrays | {RECORDS: as_json(encoder.records)}


def decode(arrays: Arrays) -> Record:
    return _Decoder(arrays).root()


def as_json(value: object) -> NDArray[np.uint8]:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return np.frombuffer(text.encode(errors="backslashreplace"), np.uint8)


class _Encoder:
    """Records and arrays that are shared stay shared: each is written once, and then named."""

    def __init__(self) -> None:
        self.records: list[dict[str, Any]] = []  # each refers only to earlier ones
        self.arrays: Arrays = {}
        self._written: dict[int, tuple[object, Any]] = {}  # the object keeps its id taken

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind not in "mM":
            value = float(value) if isinstance(value, np.floating) else value.item()
        if value is None or isinstance(value, bool | int | str):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
        if id(value) not in self._written:
            self._written[id(value)] = value, self._encode(value)
        return self._written[id(value)][1]

    def _encode(self, value: Any) -> Any:
        for form, spelling in _SPELLINGS.items():
            if isinstance(value, spelling.kind):
                return {form: spelling.write(value)}
        if isinstance(value, Record):
            fields = {name: self.encode(field) for name, field in value.fields.items()}
            self.records.append({"type": value.tag, "fields": fields})
            return {"record": len(self.records) - 1}
        if isinstance(value, pl.Series) and value.dtype == pl.String:
            return {"strings": self._keep(as_json(value.to_list()))}
        if isinstance(value, Mapping):
            return {"dict": [list(map(self.encode, pair)) for pair in value.items()]}
        if isinstance(value, Sequence):
            items = list(map(self.encode, value))
            return {"list": items} if isinstance(value, list) else items
        if hasattr(value, "__array__"):
            return self._array(np.asarray(value))
        raise InputError(
            f"a model file cannot hold a label or option of type {type(value).__name__}, such as "
            f"{value!r}; use strings, numbers or dates"
        )

    def _array(self, array: NDArray[Any]) -> Any:
        array = array.astype(array.dtype.newbyteorder("<"), copy=False)
        if array.dtype.kind in "biuf":
            return {"array": self._keep(array.astype("<f8") if array.itemsize > 8 else array)}
        items = array.astype(np.int64) if array.dtype.kind in "mM" else array
        return {"items": [array.dtype.str, array.shape, self.encode(tuple(items.flat))]}

    def _keep(self, array: NDArray[Any]) -> str:
        name = str(len(self.arrays))
        self.arrays[name] = np.require(array, requirements="C")
        return name


class _Decoded(NamedTuple):
    value: Any
    cost: int
    depth: int


class _Decoder:
    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self._records: list[_Decoded] = []
        self._named: dict[tuple[str, str], Any] = {}
        self._cost = self._depth = 0  # of the record being read, with all that it refers to

    def root(self) -> Record:
        budget = _MOST_COST_A_BYTE * sum(array.nbytes for array in self._arrays.values())
        for described in json.loads(self._arrays[RECORDS].tobytes()):
            self._cost, self._depth = _COST_OF_A_RECORD, 0
            fields = {name: self._decode(field, 1) for name, field in described["fields"].items()}
            require(self._cost <= budget, "sharing of records")
            record = Record(described["type"], fields)
            self._records.append(_Decoded(record, self._cost, self._depth))
        require(self._records, "list of records")
        return record

    def _decode(self, encoded: Any, depth: int) -> Any:
        self._reach(depth)
        if isinstance(encoded, list):
            return tuple(self._decode(item, depth + 1) for item in encoded)
        if not isinstance(encoded, dict):
            return encoded
        ((form, content),) = encoded.items()
        match form:
            case "record":
                require(type(content) is int and 0 <= content < len(self._records), "reference")
                record, cost, below = self._records[content]
                self._cost += cost
                self._reach(depth + below)
                return record
            case "array" | "strings":
                array = self._arrays[content]
                self._cost += array.nbytes
                if (form, content) not in self._named:
                    self._named[form, content] = (_numbers if form == "array" else _strings)(array)
                return self._named[form, content]
            case "items":
                dtype, shape, items = content
                return _items(dtype, shape, self._decode(items, depth))
            case "list":
                return list(self._decode(content, depth))
            case "dict":
                return dict(self._decode(content, depth))
        require(form in _SPELLINGS, "form of a value")
        return _SPELLINGS[form].read(content)

    def _reach(self, depth: int) -> None:
        require(depth <= _DEEPEST, "depth of nesting")
        self._depth = max(self._depth, depth)


def _numbers(array: NDArray[Any]) -> NDArray[Any]:
    require(array.dtype.kind in "biuf", "type of an array")
    require(max(array.shape, default=0) < _LONGEST_AXIS, "shape of an array")
    require(array.dtype != bool or array.view(np.uint8).max(initial=0) <= 1, "booleans")
    return np.require(array, requirements=["C", "W", "A"])


def _strings(array: NDArray[Any]) -> pl.Series:
    strings = json.loads(array.tobytes())
    require(type(strings) is list and set(map(type, strings)) <= {str, type(None)}, "strings")
    return pl.Series(strings, dtype=pl.String)


def _items(dtype: str, shape: list[int], items: tuple[Any, ...]) -> NDArray[Any]:
    require(_LABEL_DTYPE.fullmatch(dtype), "type of an array")
    require(np.dtype(dtype).itemsize * len(items) <= _MOST_LABEL_BYTES, "size of an array")
    return np.fromiter(items, dtype, len(items)).reshape(shape)

"""What a model knows about its columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from enum import IntEnum
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.data.stored import require, require_shape, require_within, stored
from priory.data.typer.notation import Notation
from priory.errors import InputError
from priory.kernels.arrays import Bytes, Flags, Ints


class Kind(IntEnum):
    """How a column is modeled."""

    NUMBER = 0
    CATEGORY = 1
    TEXT = 2
    DATE = 3
    IGNORE = 4
    VECTOR = 5


class Holds(IntEnum):
    """What a column's cells are. All but strings and vectors reach the kernels as numbers."""

    FLOATS = 0
    INTEGERS = 1
    BOOLEANS = 2
    STRINGS = 3
    DATES = 4  # as seconds since 1970
    TIMES = 5  # as seconds since midnight
    DURATIONS = 6  # as seconds
    VECTORS = 7


@stored("schema")
@dataclass(frozen=True, eq=False)
class Schema:
    """Names and kinds, in arrays, because a sparse matrix may have millions of columns."""

    names: tuple[str, ...] | None  # None where columns go by position
    kinds: Bytes  # a Kind for each column
    holds: Bytes  # a Holds for each column
    sparse: bool = False
    declared: Flags = field(default_factory=lambda: np.empty(0, bool))  # the user gave the kind
    # For the columns that came as strings. The strings of any other are taken as they stand.
    notations: dict[int, Notation] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.declared.size:
            object.__setattr__(self, "declared", np.zeros(self.kinds.shape, bool))

    def __len__(self) -> int:
        return len(self.kinds)

    def name(self, column: int) -> str:
        return f"x{column}" if self.names is None else self.names[column]

    def of_kind(self, *kinds: Kind) -> Ints:
        """The positions of the columns of these kinds."""
        return np.flatnonzero(np.array([kind in kinds for kind in Kind])[self.kinds])

    @cached_property
    def strings(self) -> Flags:
        return np.asarray(self.holds == Holds.STRINGS)

    @cached_property
    def with_figures(self) -> list[int]:
        """The columns of numbers in which one, such as -999, marks a missing cell."""
        marked = (column for column, notation in self.notations.items() if notation.has_figures)
        return [column for column in marked if self.holds[column] <= Holds.INTEGERS]

    @cached_property
    def has_vectors(self) -> bool:
        return bool((self.holds == Holds.VECTORS).any())

    @cached_property
    def takes_numbers(self) -> bool:
        """Whether numbers in all of these columns need no converting."""
        return not self.strings.any() and not self.with_figures and not self.has_vectors

    @cached_property
    def _row_shape(self) -> tuple[int] | None:
        return (len(self),) if self.takes_numbers else None

    def fits(self, array: NDArray[Any]) -> bool:
        """Whether the array is numbers in just these columns, and so needs no converting."""
        return array.shape[1:] == self._row_shape and array.dtype.kind in "biuf"

    @cached_property
    def used(self) -> list[tuple[int, str, int]]:
        """The position, name and `Holds` of each column that is not ignored."""
        columns, holds = np.flatnonzero(self.kinds != Kind.IGNORE).tolist(), self.holds.tolist()
        return [(column, self.name(column), holds[column]) for column in columns]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {self.name(column): column for column in range(len(self))}

    def position(self, column: object) -> int:
        """Where a column is, given its name or its position."""
        if isinstance(column, Integral) and 0 <= int(column) < len(self):
            return int(column)
        if isinstance(column, str) and column in self._positions:
            return self._positions[column]
        near = get_close_matches(str(column), self.names or (), n=1)
        hint = f"; did you mean {near[0]!r}?" if near else ""
        raise InputError(f"there is no column {column!r}{hint}")

    def with_types(self, types: Mapping[Any, str] | None) -> Schema:
        """This schema with the user's overrides, such as `{"zip": "category"}`."""
        if types is None:
            return self
        if not isinstance(types, Mapping):
            raise InputError(f"types must be a dict from column to kind, not {types!r}")
        kinds, holds, declared = self.kinds.copy(), self.holds.copy(), self.declared.copy()
        for column, name in types.items():
            if str(name).upper() not in Kind.__members__:
                choices = ", ".join(kind.name.lower() for kind in Kind)
                raise InputError(f"column {column!r} cannot be a {name!r}; choose from {choices}")
            position, kind = self.position(column), Kind[name.upper()]
            kinds[position], declared[position] = kind, True
            if holds[position] == Holds.VECTORS and kind not in (Kind.VECTOR, Kind.IGNORE):
                raise InputError(f"column {column!r} holds lists, so it cannot be a {name!r}")
            if kind == Kind.VECTOR:
                if holds[position] not in (Holds.STRINGS, Holds.VECTORS):
                    raise InputError(f"column {column!r} holds no lists, so it cannot be a vector")
                holds[position] = Holds.VECTORS
            elif kind == Kind.TEXT:
                holds[position] = Holds.STRINGS
            elif self.strings[position] and kind in (Kind.NUMBER, Kind.DATE):
                holds[position] = Holds.FLOATS if kind == Kind.NUMBER else Holds.DATES
        return replace(self, kinds=kinds, holds=holds, declared=declared)

    def check(self) -> None:
        require_shape(self.kinds, (self.kinds.size,), "column kinds")
        require_shape(self.holds, self.kinds.shape, "column contents")
        require_shape(self.declared, self.kinds.shape, "declared kinds")
        require_within(self.kinds, 0, len(Kind), "column kinds")
        require_within(self.holds, 0, len(Holds), "column contents")
        require(len(self) and self.strings[self.kinds == Kind.TEXT].all(), "column kinds")
        fitting = (self.kinds == Kind.VECTOR) == (self.holds == Holds.VECTORS)
        require(fitting[self.kinds != Kind.IGNORE].all(), "column kinds")
        for column, notation in self.notations.items():
            require(0 <= column < len(self), "notations")
            notation.check()
        names = self.names
        require(names is None or len(set(names)) == len(names) == len(self), "column names")

"""What several kinds of view share: keys that grow with the data, and codes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from priory.data.schema import Schema
from priory.data.stored import require, stored
from priory.data.table import Table, View
from priory.kernels.arrays import Codes, Ints, Singles
from priory.symbolic import Graph, Tensor

if TYPE_CHECKING:
    import polars as pl


Found = TypeVar("Found")


class Keyed(ABC):
    """A view whose levels or words come from the data, so that two batches may differ in them."""

    @property
    @abstractmethod
    def keys(self) -> pl.DataFrame:
        """One distinct row for each level or word, in the order of the statistics."""

    @abstractmethod
    def with_keys(self, keys: pl.DataFrame) -> Self:
        """The same view over other keys: a subset in the same order, or a sorted union."""

    @abstractmethod
    def survey(self, table: Table) -> Self:
        """The same view over (at least) the keys that this table holds."""


class DenseView(View[Singles]):
    """Gives (rows, features) numbers, in which similar rows lie close."""

    is_direction: ClassVar[bool] = False  # whether only a row's direction counts, as in a text's

    @property
    @abstractmethod
    def n_features(self) -> int: ...


def views_in(part: object, kind: Callable[..., Found]) -> list[Found]:
    """The distinct views of this kind that scorers, or other stored parts, are made of."""
    found: dict[int, Any] = {}

    def visit(part: object) -> None:
        if id(part) not in found:
            found[id(part)] = part
            if is_dataclass(part):
                part = tuple(getattr(part, field.name) for field in fields(part))
            for each in part if isinstance(part, tuple) else ():
                visit(each)

    visit(part)
    return [each for each in found.values() if isinstance(each, kind)]  # type: ignore[arg-type]


class CodeView(View[Codes]):
    """Gives (rows, columns) codes below `sizes`, with -1 for a cell that gives no evidence."""

    @property
    @abstractmethod
    def sizes(self) -> Ints:
        """How many codes each column has."""

    def decode(self, codes: Codes, rng: np.random.Generator) -> list[pl.Series]:
        """For each column, values that have these codes."""
        raise NotImplementedError

    def code_names(self) -> list[list[str]]:
        """For each column, what each code stands for."""
        raise NotImplementedError


@stored("joined")
@dataclass(frozen=True, eq=False)
class Joined(CodeView):
    """The codes of several views, side by side."""

    parts: tuple[CodeView, ...]

    @cached_property
    def columns(self) -> Ints:  # type: ignore[override]
        return np.concatenate([part.columns for part in self.parts])

    @cached_property
    def sizes(self) -> Ints:
        return np.concatenate([part.sizes for part in self.parts])

    def read(self, table: Table) -> Codes:
        codes = [table.read(part) for part in self.parts]
        return codes[0] if len(codes) == 1 else np.concatenate(codes, axis=1)

    def export(self, graph: Graph) -> Tensor:
        return graph.join([graph.read(part) for part in self.parts if len(part.columns)])

    def code_names(self) -> list[list[str]]:
        return [names for part in self.parts for names in part.code_names()]

    def decode(self, codes: Codes, rng: np.random.Generator) -> list[pl.Series]:
        cuts = np.cumsum([len(part.columns) for part in self.parts])[:-1]
        pieces = zip(self.parts, np.split(codes, cuts, axis=1), strict=True)
        return [series for part, piece in pieces for series in part.decode(piece, rng)]

    def check(self, schema: Schema) -> None:
        require(self.parts, "list of views")
        for part in self.parts:
            part.check(schema)

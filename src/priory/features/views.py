"""What several kinds of view share: keys that grow with the data, and codes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from priory.data.schema import Schema
from priory.data.stored import require, stored
from priory.data.table import Table, View
from priory.kernels.arrays import Codes, Ints

if TYPE_CHECKING:
    import polars as pl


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


class CodeView(View[Codes]):
    """Gives (rows, columns) codes below `sizes`, with -1 for a cell that gives no evidence."""

    @property
    @abstractmethod
    def sizes(self) -> Ints:
        """How many codes each column has."""

    def decode(self, codes: Codes, rng: np.random.Generator) -> list[pl.Series]:
        """For each column, values that have these codes."""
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

    def decode(self, codes: Codes, rng: np.random.Generator) -> list[pl.Series]:
        cuts = np.cumsum([len(part.columns) for part in self.parts])[:-1]
        pieces = zip(self.parts, np.split(codes, cuts, axis=1), strict=True)
        return [series for part, piece in pieces for series in part.decode(piece, rng)]

    def check(self, schema: Schema) -> None:
        require(self.parts, "list of views")
        for part in self.parts:
            part.check(schema)

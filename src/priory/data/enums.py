"""A polars Enum as NumPy codes, which spares each batch of a file a visit to polars' threads."""

from typing import NamedTuple

import numpy as np
import polars as pl

from priory.kernels.arrays import Codes, Ints
from priory.kernels.bookkeeping import mark_seen


class Enumerated(NamedTuple):
    levels: pl.Series
    places: Codes  # of each cell among the levels, and one past them for a null

    @classmethod
    def of(cls, cells: pl.Series) -> "Enumerated | None":
        """None for other types, and where the levels outnumber the cells."""
        dtype = cells.dtype
        if not isinstance(dtype, pl.Enum) or not 0 < len(dtype.categories) < len(cells):
            return None
        physical = cells.to_physical()
        if not cells.null_count():
            return cls(dtype.categories, physical.to_numpy().astype(np.int32))
        places = physical.fill_null(strategy="zero").to_numpy().astype(np.int32)
        np.copyto(places, len(dtype.categories), where=cells.is_null().to_numpy())
        return cls(dtype.categories, places)

    def used(self) -> Ints:
        """The levels that some cell has."""
        seen = np.zeros(len(self.levels) + 1, bool)
        mark_seen(self.places, seen)
        return np.flatnonzero(seen[:-1])

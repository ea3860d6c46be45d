"""EM counts a text's own words toward its class, so a model is too sure of the rows it saw."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from priory.data.stored import require, stored
from priory.data.table import Table
from priory.kernels.arrays import Bytes, Flags, Floats, Ints
from priory.kernels.softmax import softmax
from priory.model.prints import row_keys

_SHARPNESS = np.linspace(0.2, 1, 33)
_PLACES_A_ROW = 8  # with two hashes, one new row in twenty passes for a known one
_NEGLIGIBLE = 0.005  # of confidence


@stored("echo")
@dataclass(frozen=True, eq=False)
class Echo:
    """A Bloom filter of those rows, and the factor on their evidence that calibrates it."""

    bits: Bytes
    sharpness: float

    @classmethod
    def of(cls, rows: Table, logs: Floats, own: Floats) -> Echo | None:
        """`logs` are the scores of a few of the rows, and `own` what each owes to itself."""
        honest = _powered(logs - own, 1).max(axis=1).mean()
        if _powered(logs, 1).max(axis=1).mean() - honest < _NEGLIGIBLE:
            return None
        gaps = [abs(_powered(logs, factor).max(axis=1).mean() - honest) for factor in _SHARPNESS]
        marks = np.zeros(_PLACES_A_ROW * rows.n_rows, bool)
        marks[_places(rows, len(marks))] = True
        return cls(np.packbits(marks), float(_SHARPNESS[np.argmin(gaps)]))

    def knows(self, block: Table) -> Flags:
        places = _places(block, 8 * len(self.bits))
        return np.asarray((self.bits[places >> 3] >> (7 - (places & 7)) & 1).all(axis=0))

    def calibrated(self, block: Table, probabilities: Floats) -> Floats:
        known, out = self.knows(block), probabilities.copy()
        out[known] = _powered(np.log(probabilities[known].clip(1e-300)), self.sharpness)
        return out

    def check(self) -> None:
        require(self.bits.ndim == 1 and self.bits.size and 0 < self.sharpness <= 1, "echo")


def _places(rows: Table, n_places: int) -> Ints:
    keys = row_keys(rows)
    return np.stack([keys & 0x7FFFFFFF, keys >> 32 & 0x7FFFFFFF]) % n_places


def _powered(logs: Floats, factor: float) -> Floats:
    softmax(probabilities := np.ascontiguousarray(factor * logs, np.float64))
    return probabilities

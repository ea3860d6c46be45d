"""Products with boolean columns, eight at a time: a table lookup stands in for eight terms."""

from typing import Any, TypeGuard

import numpy as np

from priory.data.labels import Labels
from priory.kernels.arrays import Codes, Flags, Floats
from priory.kernels.tables import gather, pack
from priory.likelihoods.lookup import count_cells

_BITS_OF_BYTES = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float64)


def are_worth_packing(amounts: Any) -> TypeGuard[Flags]:
    """Whether there are enough boolean rows to pay for the tables."""
    return isinstance(amounts, np.ndarray) and amounts.dtype == np.bool_ and len(amounts) >= 2048


def _packed(bits: Flags) -> Codes:
    cells = np.empty((len(bits), -(-bits.shape[1] // 8)), np.int32)
    pack(bits.view(np.uint8), cells)
    return cells


def add_product(bits: Flags, weights: Floats, scores: Floats) -> None:
    n_classes = weights.shape[1]
    by_byte = np.concatenate([weights, np.zeros((-len(weights) % 8, n_classes))])
    table = _BITS_OF_BYTES @ by_byte.reshape(-1, 8, n_classes)
    gather(_packed(bits), table.reshape(-1, n_classes), scores)


def sum_by_responsibility(bits: Flags, labels: Labels) -> Floats:
    cells = _packed(bits)
    counts = count_cells(cells, 256 * cells.shape[1], labels).reshape(-1, 256, labels.n_classes)
    return (_BITS_OF_BYTES.T @ counts).reshape(-1, labels.n_classes)[: bits.shape[1]]

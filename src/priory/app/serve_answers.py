"""A model's answers and explanations, as the objects that `priory serve` sends."""

import math
from typing import Any

import numpy as np

from priory.data.table import Table
from priory.kernels.arrays import Floats
from priory.model.answers import answers
from priory.model.explanation import explain
from priory.model.model import Model

Answer = dict[str, Any]


class Answerer:
    def __init__(self, model: Model) -> None:
        self.model = model
        classes = model.classes.tolist()
        self.names = list(map(str, classes))
        self.classes = [c if isinstance(c, int | float) else str(c) for c in classes]

    def predictions(self, table: Table) -> list[Answer]:
        if self.model.kind == "regression":
            return [{"prediction": number} for number in self._numbers(table).tolist()]
        found = answers(self.model, table, probabilities=True)
        columns = found.chosen, found.confidence, found.novelty, found.probabilities
        return [
            {
                "prediction": self.classes[chosen],
                "confidence": confidence,
                "novelty": novelty,
                "probabilities": dict(zip(self.names, shares, strict=True)),
            }
            for chosen, confidence, novelty, shares in zip(
                *(each.tolist() for each in columns), strict=True
            )
        ]

    def _numbers(self, table: Table) -> Floats:
        parts = self.model.each_block(table, lambda block, _: self.model.block_scores(block))
        return np.concatenate(parts)[:, 0]

    def explanations(self, table: Table, against: str | None = None) -> list[Answer]:
        """The predictions, each with its rival class and its terms, the strongest first."""
        lines, found = explain(self.model, table, against), self.predictions(table)
        class_of = dict(zip(self.names, self.classes, strict=True))
        columns = (lines[name].to_list() for name in ("row", "against", "term", "value", "bits"))
        for row, rival, term, value, bits in zip(*columns, strict=True):
            found[row]["against"] = class_of[rival]
            terms = found[row].setdefault("explanation", [])
            terms.append({"term": term, "value": value, "bits": _finite(bits)})
        for answer in found:
            answer["explanation"].sort(key=lambda term: -abs(term["bits"]))
        return found


def _finite(bits: float) -> float:
    """JSON has no infinity, which is what a term gives where it rules a class out."""
    return bits if math.isfinite(bits) else 0.0 if math.isnan(bits) else math.copysign(1e308, bits)

"""A model's answers and explanations, as the objects that `priory serve` sends."""

import math
from typing import Any

import numpy as np

from priory.data.table import Table
from priory.kernels.arrays import Floats
from priory.model.answers import answers
from priory.model.explanation import explain, explain_tags
from priory.model.model import Model
from priory.model.tag_answers import tag_answers

Answer = dict[str, Any]


class Answerer:
    def __init__(self, model: Model) -> None:
        self.model = model
        classes = model.classes.tolist()
        self.names = list(map(str, classes))
        self.classes = [c if isinstance(c, int | float) else str(c) for c in classes]
        self.focus = "against" if model.tagging is None else "tag"  # the parameter of /explain

    def predictions(self, table: Table) -> list[Answer]:
        if self.model.kind == "regression":
            return [{"prediction": number} for number in self._numbers(table).tolist()]
        if self.model.tagging is not None:
            return self._tags(table)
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

    def _tags(self, table: Table) -> list[Answer]:
        found, probabilities = tag_answers(self.model, table), self.model.predict_proba(table)
        chosen = np.split(found.chosen.indices, found.chosen.starts[1:-1])
        return [
            {
                "prediction": [self.classes[tag] for tag in tags.tolist()],
                "confidence": confidence,
                "probabilities": dict(zip(self.names, shares, strict=True)),
            }
            for tags, confidence, shares in zip(
                chosen, found.confidence.tolist(), probabilities.tolist(), strict=True
            )
        ]

    def _numbers(self, table: Table) -> Floats:
        parts = self.model.each_block(table, lambda block, _: self.model.block_scores(block))
        return np.concatenate(parts)[:, 0]

    def explanations(self, table: Table, focus: str | None = None) -> list[Answer]:
        """The predictions, each with its terms, the strongest first.

        `focus` is the rival class, or the one tag to explain.
        """
        side, found = self.focus, self.predictions(table)
        lines = (explain_tags if side == "tag" else explain)(self.model, table, focus)
        class_of = dict(zip(self.names, self.classes, strict=True))
        columns = (lines[name].to_list() for name in ("row", side, "term", "value", "bits"))
        for row, name, term, value, bits in zip(*columns, strict=True):
            line = {"term": term, "value": value, "bits": _finite(bits)}
            (line if side == "tag" else found[row])[side] = class_of[name]
            found[row].setdefault("explanation", []).append(line)
        for answer in found:
            answer["explanation"].sort(key=lambda term: -abs(term["bits"]))
        return found


def _finite(bits: float) -> float:
    """JSON has no infinity, which is what a term gives where it rules a class out."""
    return bits if math.isfinite(bits) else 0.0 if math.isnan(bits) else math.copysign(1e308, bits)

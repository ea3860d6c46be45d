"""A bias for each class that only rows with some known term get. The others keep the prior."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priory.data.schema import Schema
from priory.data.sparse import Sparse
from priory.data.stored import require, require_finite, stored
from priory.data.table import Table, View
from priory.features.text.tfidf import TextTerms
from priory.kernels.arrays import Codes, Floats, Ints
from priory.kernels.softmax import add_multiples
from priory.likelihoods.bag_of_words import ANY_TEXT
from priory.likelihoods.base import Joint, Scorer, Terms


@stored("has text")
@dataclass(frozen=True, eq=False)
class HasText(View[Floats]):
    """1 for a row in which any of these views finds a term, and otherwise 0."""

    parts: tuple[TextTerms, ...]

    @cached_property
    def columns(self) -> Ints:  # type: ignore[override]
        return np.concatenate([part.columns for part in self.parts])

    def read(self, table: Table) -> Floats:
        found = np.zeros(table.n_rows)
        for part in self.parts:
            amounts = table.read(part).amounts
            assert isinstance(amounts, Sparse)
            found[amounts.starts[1:] > amounts.starts[:-1]] = 1
        return found

    def check(self, schema: Schema) -> None:
        require(self.parts, "list of views")
        for part in self.parts:
            part.check(schema)


@stored("any text")
@dataclass(frozen=True, eq=False)
class AnyText(Scorer[Floats]):
    view: HasText
    bias: Floats

    def evidence(self, cells: Floats, scores: Floats) -> None:
        add_multiples(cells, self.bias, scores)

    def terms(self, cells: Floats, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        return [Joint(ANY_TEXT, cells * (self.bias[chosen] - self.bias[rival]))]

    def check(self, schema: Schema, n_classes: int) -> None:
        self.view.check(schema)
        require_finite(self.bias, (n_classes,), "bias")


def keeping_prior(
    bias: Floats, scorers: list[Scorer[Any]], prior: Floats
) -> tuple[Floats, list[Scorer[Any]]]:
    """For rows of text alone: the same scores, except that a row with no known term gets the prior.

    The learned bias corrects the evidence, so it is wrong where there is none.
    """
    views = tuple(scorer.view for scorer in scorers if isinstance(scorer.view, TextTerms))
    if not views:
        return bias if scorers else prior, scorers
    return prior, [*scorers, AnyText(HasText(views), bias - prior)]

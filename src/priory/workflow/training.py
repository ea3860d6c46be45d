"""The one door to every fit, and what follows a fit, for the commands and the estimators alike."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

from priory.data.source import LabeledRows, MemorySource, Source
from priory.generative.updates import can_forget
from priory.model.model import Model
from priory.parallel import serial_blas
from priory.validation.cross_validation import Judged
from priory.workflow.recipe import Recipe

_REFITTED_ROWS = 20_000
_SUBTRACTED_ROWS = 2_000  # from a model of more rows, which they then judge whole
_KEPT_LABELED, _KEPT_UNLABELED = 10_000, 4_000  # of a fit that has judged itself
_RANKED_ROWS, _RANKED_ROWS_A_CLASS = 500, 30


class Fitted:
    """A model, and its ranking and assessment, which are worked out when first asked for.

    They can cost several fits, and most programs only predict. Until then, this keeps a copy of
    the few rows that they need.
    """

    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    def ranked(self) -> Model:
        """With a ranking of its columns and words, unless it can draw rows to rank them on."""
        return self.model

    @property
    def assessed(self) -> Model:
        """With that, its expected accuracy, and what its confidence needs."""
        return self.model

    @property
    def complete(self) -> Model:
        """With its accuracy on other kinds of rows too, as it is saved."""
        return self.model

    def __reduce__(self) -> tuple[Any, ...]:
        return Fitted, (self.complete,)  # a pickle holds no rows


class _Fresh(Fitted):
    def __init__(self, model: Model, judged: Judged | None, source: Source, recipe: Recipe) -> None:
        super().__init__(model)
        self._recipe, self._judged = (
            recipe,
            judged and judged.bounded(_KEPT_LABELED, _KEPT_UNLABELED),
        )
        limit = _SUBTRACTED_ROWS if can_forget(model) else _REFITTED_ROWS
        sample = self._judged.sample if self._judged else source.sample(limit).copy()
        self._rows = MemorySource(*sample, source.classes, source.form)

    @cached_property
    def _with_ranking(self) -> Model:
        from priory.model.ranking import rank

        n_rows = max(_RANKED_ROWS, _RANKED_ROWS_A_CLASS * len(self.model.classes))
        return replace(self.model, ranking=rank(self.model, self._rows.sample(n_rows).table))

    @property
    def ranked(self) -> Model:
        return self._with_ranking if self.model.summary is None else self.model

    @cached_property
    def assessed(self) -> Model:
        from priory.workflow.assessing import assess
        from priory.workflow.tag_evaluation import assess_tags

        if self._rows.n_labeled < 2:
            return self.ranked
        with serial_blas:
            judged = self._judged or self._recipe.judge(self.model, self._rows)
            if self.model.tagging is not None:
                return assess_tags(self.ranked, judged, self._recipe)
            return replace(assess(self._with_ranking, judged), ranking=self.ranked.ranking)

    @cached_property
    def complete(self) -> Model:
        from priory.workflow.outlooks import outlooks

        model, recipe = self.assessed, self._recipe
        is_named = recipe.group is not None or recipe.time is not None
        if model.assessment is None or model.tagging is not None or is_named:
            return model
        sample = LabeledRows(self._rows).sample()
        source = MemorySource(*sample, model.classes)

        def judge(**named: Any) -> Judged:
            other = replace(recipe, **named)
            fitted, judged = other.fit(source)
            return judged or other.judge(fitted, source)

        low = (model.training.accuracy_interval or (1.0,))[0]
        found = tuple(
            each for each in outlooks(sample, judge) if each[1] < low
        )  # others add nothing
        return replace(model, assessment=replace(model.assessment, outlooks=found))


def train(source: Source, recipe: Recipe) -> Fitted:
    model, judged = recipe.fit(source)
    return Fitted(model) if model.kind == "regression" else _Fresh(model, judged, source, recipe)

"""The one door to every fit, and what follows a fit, for the commands and the estimators alike."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from numbers import Integral
from typing import Any

from priory.data.folds import FoldPlan
from priory.data.source import MemorySource, Sample, Source
from priory.errors import InputError
from priory.generative.updates import can_forget, left_out_logs
from priory.model.model import Model
from priory.parallel import jobs, serial_blas
from priory.validation.cross_validation import (
    accuracy_and_interval,
    held_out_probabilities,
    hits,
    plan_folds,
)

# For each kind of model, its module and function. They are imported only when used.
_FITS = {
    "auto": ("ensemble.recipe", "fit_default"),
    "naive": ("generative.naive", "fit_naive"),
    "augmented": ("generative.augmented", "fit_augmented"),
    "neural": ("neural.fitting", "fit_neural"),
    "regression": ("neural.fitting", "fit_regression"),
}
_REFITTED_ROWS = 20_000
_SUBTRACTED_ROWS = 2_000  # from a model of more rows, which they then judge whole
_RANKED_ROWS, _RANKED_ROWS_A_CLASS = 500, 30
_TINY_ROWS, _TINY_WIDTH = 120, 500  # such a fit is done before a pool of threads has started


@dataclass(frozen=True)
class Recipe:
    """How to fit. The options are the estimators' parameters; a source has applied `types`."""

    kind: str = "auto"
    options: dict[str, Any] = field(default_factory=dict)
    seed: int | None = 0  # of the folds and the samples around a fit
    label: str | None = None  # the label column's name, for a file

    @classmethod
    def of(cls, kind: str, options: dict[str, Any], label: str | None = None) -> Recipe:
        seed = options.get("random_state", 0)
        return cls(kind, options, int(seed) if isinstance(seed, Integral) else None, label)

    @classmethod
    def like(cls, model: Model) -> Recipe:
        """As this model was fitted, with the unlabeled weight that it settled on."""
        options = dict(model.options)
        if model.summary is not None:
            options["unlabeled_weight"] = model.training.unlabeled_weight
        return cls.of(model.kind, options)

    def __call__(self, source: Source) -> Model:
        if source.n_labeled == 0:
            raise InputError("no row has a label, so there are no classes to learn")
        module, name = _FITS[self.kind]
        fit: Callable[..., Model] = getattr(import_module(f"priory.{module}"), name)
        is_tiny = source.n_rows < _TINY_ROWS and source.sample().table.width < _TINY_WIDTH
        with jobs(1 if is_tiny else None), serial_blas:
            model = fit(source, **{k: v for k, v in self.options.items() if k != "types"})
        options = deepcopy(self.options | {"types": self.options.get("types")})
        training = replace(model.training, label=self.label)
        return replace(model, kind=self.kind, options=options, training=training)

    def folds(self, sample: Sample, n_folds: int = 5) -> FoldPlan:
        return plan_folds(sample, n_folds, self.seed or 0)


class Fitted:
    """A model, and its estimate and ranking, which are worked out when first asked for.

    They can cost several fits, and most programs only predict. Until then, this keeps a copy of
    the few rows that they need.
    """

    def __init__(self, model: Model, source: Source | None = None) -> None:
        self.model, self._rows = model, None
        if source is not None and model.kind != "regression":
            limit = _SUBTRACTED_ROWS if can_forget(model) else _REFITTED_ROWS
            limit = limit if model.training.expected_accuracy is None else _ranked_rows(model)
            self._rows = MemorySource(*source.sample(limit).copy(), source.classes)

    @cached_property
    def assessed(self) -> Model:
        """With an expected accuracy: by cross-validation, where the fit did not give one."""
        model, rows = self.model, self._rows
        if model.training.expected_accuracy is not None or rows is None or rows.n_labeled < 2:
            return model
        sample, recipe = rows.sample(), Recipe.like(model)
        plan = recipe.folds(sample)
        if can_forget(model) and rows.n_labeled < model.training.n_labeled:
            scores = left_out_logs(model, sample, plan)
        else:
            scores = held_out_probabilities(sample, rows.classes, recipe, plan)
        weight = sample.labels.weight[sample.labels.labeled]
        accuracy, interval = accuracy_and_interval(hits(scores, sample.labels), weight)
        training = replace(model.training, expected_accuracy=accuracy, accuracy_interval=interval)
        return replace(model, training=training)

    @cached_property
    def ranked(self) -> Model:
        """With a ranking of its columns and words, unless it can draw rows to rank them on."""
        from priory.model.ranking import rank

        model, rows = self.model, self._rows
        if model.summary is not None or rows is None:
            return model
        return replace(model, ranking=rank(model, rows.sample(_ranked_rows(model)).table))

    @property
    def complete(self) -> Model:
        """With both, as it is saved."""
        return replace(self.ranked, training=self.assessed.training)

    def __reduce__(self) -> tuple[Any, ...]:
        return Fitted, (self.complete,)  # a pickle holds no rows


def _ranked_rows(model: Model) -> int:
    return max(_RANKED_ROWS, _RANKED_ROWS_A_CLASS * len(model.classes))


def train(source: Source, recipe: Recipe) -> Fitted:
    return Fitted(recipe(source), source)

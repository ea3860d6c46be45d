"""How to fit: a kind of model, its options, and what the user said about the rows."""

from __future__ import annotations

import os
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from priory.data.class_names import described, with_named
from priory.data.folds import FoldPlan
from priory.data.schema import Kind
from priory.data.source import MemorySource, Sample, Source
from priory.ensemble.structure import structure_of
from priory.errors import InputError
from priory.generative.updates import can_forget, left_out_logs
from priory.model.model import Model
from priory.parallel import jobs, serial_blas
from priory.validation.cross_validation import HeldOut, Judged, held_out_probabilities
from priory.validation.drift import forward_check
from priory.validation.structure import Structure

if TYPE_CHECKING:
    from priory.experts.base import Known

# For each kind of model, its module and function. They are imported only when used.
_FITS = {
    "auto": ("ensemble.recipe", "fit_default"),
    "naive": ("generative.naive", "fit_naive"),
    "augmented": ("generative.augmented", "fit_augmented"),
    "neural": ("neural.fitting", "fit_neural"),
    "regression": ("neural.fitting", "fit_regression"),
}
_TINY_ROWS, _TINY_WIDTH = 120, 500  # such a fit is done before a pool of threads has started


@dataclass(frozen=True)
class Recipe:
    """The options are the estimators' parameters. A source has already applied `types`."""

    kind: str = "auto"
    options: dict[str, Any] = field(default_factory=dict)
    seed: int | None = 0  # of the folds and the samples around a fit
    label: str | None = None  # the label column's name, for a file
    group: Any = None
    time: Any = None

    @classmethod
    def of(cls, kind: str, options: dict[str, Any]) -> Recipe:
        """From an estimator's parameters."""
        seed, options = options.get("random_state", 0), dict(options)
        named = {name: options.pop(name, None) for name in ("group", "time")}
        return cls(kind, options, int(seed) if isinstance(seed, Integral) else None, **named)

    def settled(self, model: Model) -> Recipe:
        """With the weight of unlabeled rows that this model chose."""
        chosen = {"unlabeled_weight": model.training.unlabeled_weight} if model.summary else {}
        return replace(self, options=self.options | chosen)

    def __call__(self, source: Source) -> Model:
        return self.fit(source)[0]

    def fit(self, source: Source) -> tuple[Model, Judged | None]:
        """The model, and where its fit holds rows out anyway, what it made of those."""
        source = self.widened(source)
        if source.n_labeled == 0 and self.options.get("classes") is None:
            raise InputError("no row has a label, so there are no classes to learn")
        if source.form and self.kind != "auto":
            raise InputError("only the default model learns several tags a row")
        if not len(source.classes):
            raise InputError("no row has a tag, so there are no tags to learn")
        module, name = _FITS[self.kind]
        options = {name: value for name, value in self.options.items() if name != "types"}
        fit = partial(getattr(import_module(f"priory.{module}"), name), **options)
        stored, judged = self.options | {"types": self.options.get("types")}, None
        is_tiny = source.n_rows < _TINY_ROWS and source.sample().table.width < _TINY_WIDTH
        with jobs(1 if is_tiny else None), serial_blas:
            if self.kind == "auto":
                stored |= (named := {"group": self.group, "time": self.time})
                model, judged = fit(source, **named)
            else:
                model = fit(self._without_unused(source))
        training = replace(model.training, label=self.label)
        return replace(model, kind=self.kind, options=_kept(stored), training=training), judged

    def _without_unused(self, source: Source) -> Source:
        """Only the default model reads vectors."""
        vectors = source.schema.of_kind(Kind.VECTOR).tolist()
        if vectors and len(vectors) == len(source.schema.used):
            raise InputError("only the default model learns from a column of vectors")
        unused = vectors + ([] if self.group is None else [self.group])
        return source.ignoring(unused) if unused else source

    def widened(self, source: Source) -> Source:
        """With the named classes beside those of the labels."""
        return with_named(source, self.options.get("classes"))

    def known(self, source: Source) -> Known:
        from priory.experts.base import Known

        return Known.of(source, self.options.get("classes"), self.options.get("encoder"))

    def structure(self, sample: Sample) -> Structure:
        return structure_of(sample, self.group, self.time)

    def folds(self, sample: Sample, n_folds: int = 5) -> FoldPlan:
        return self.structure(sample).plan(n_folds, self.seed or 0)

    def judge(self, model: Model, source: MemorySource) -> Judged:
        """By cross-validation, for a model whose fit held no rows out."""
        sample, learner = source.sample(), self.settled(model)

        def cross_validated(source: Source, found: Structure) -> HeldOut:
            plan = found.plan(5, self.seed or 0)
            scores = held_out_probabilities(source.sample(), source.classes, learner, plan)
            return HeldOut.of(source.sample(), plan, scores[plan.validation])

        found, drift = self.structure(sample), None
        is_sampled = can_forget(model) and source.n_labeled < model.training.n_labeled
        if is_sampled and found.group is None and found.times is None:
            plan = found.plan(5, self.seed or 0)
            held = HeldOut.of(
                sample, plan, np.exp(left_out_logs(model, sample, plan))[plan.validation]
            )
        else:
            held = cross_validated(source, found)
        if found.times is not None:
            drift = forward_check(
                sample,
                source.classes,
                found,
                lambda early, among: (learner(early), cross_validated(early, among)),
                tempered=False,
            )
        return Judged(sample, replace(found, unused=()), held, drift)


def _kept(options: dict[str, Any]) -> dict[str, Any]:
    """A copy in plain values, which the caller cannot change. An encoder's object is left out."""
    kept = deepcopy({name: options[name] for name in options.keys() - {"classes", "encoder"}})
    if (classes := options.get("classes")) is not None:
        kept["classes"] = described(classes) if isinstance(classes, Mapping) else list(classes)
    if (encoder := options.get("encoder")) is not None:
        kept["encoder"] = os.fspath(encoder) if isinstance(encoder, str | os.PathLike) else None
    return options | kept

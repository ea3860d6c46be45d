"""The one door to every fit."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from priory.data.source import Source
from priory.errors import InputError
from priory.model.cross_validation import (
    Learner,
    accuracy_and_interval,
    held_out_probabilities,
    hits,
)
from priory.model.model import Model
from priory.parallel import jobs, serial_blas

KINDS = ("auto", "naive", "chain", "tree", "forest", "kdb", "averaged", "neural")
_ASSESSED_ROWS = 20_000
_TINY_ROWS, _TINY_WIDTH = 120, 500  # such a fit is done before a pool of threads has started


def fit(
    source: Source,
    kind: str = "auto",
    *,
    types: Any = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Model:
    """Fit one of `KINDS`, or "augmented" with a `structure`. Options are the estimators' own.

    The source has already applied `types`; they are only recorded.
    """
    if source.n_labeled == 0:
        raise InputError("no row has a label, so there are no classes to learn")
    is_tiny = source.n_rows < _TINY_ROWS and source.sample().table.width < _TINY_WIDTH
    with jobs(n_jobs), jobs(1 if is_tiny else None), serial_blas:
        if kind == "auto":
            from priory.ensemble.recipe import fit_default

            model = fit_default(source, **options)
        elif kind == "naive":
            from priory.generative.naive import fit_naive

            model = fit_naive(source, **options)
        elif kind == "neural":
            from priory.neural.fitting import fit_neural

            model = fit_neural(source, **options)
        else:
            from priory.generative.augmented import fit_augmented

            if kind != "augmented":
                kind, options = "augmented", options | {"structure": kind}
            model = fit_augmented(source, **options)
    return replace(model, kind=kind, options=deepcopy(options | {"types": types}))


def learner_like(model: Model) -> Learner:
    """Fits other rows as this model was fitted, with the unlabeled weight that it settled on."""
    options = dict(model.options)
    if model.summary is not None:
        options["unlabeled_weight"] = model.training.unlabeled_weight
    return lambda source: fit(source, model.kind, **options)


def assessed(model: Model, source: Source) -> Model:
    """The model with its expected accuracy, by cross-validation where its fit did not give one."""
    if model.training.expected_accuracy is not None or source.n_labeled < 2:
        return model
    sample = source.sample(_ASSESSED_ROWS)
    probabilities = held_out_probabilities(sample, source.classes, learner_like(model))
    weight = sample.labels.weight[sample.labels.labeled]
    accuracy, interval = accuracy_and_interval(hits(probabilities, sample.labels), weight)
    training = replace(model.training, expected_accuracy=accuracy, accuracy_interval=interval)
    return replace(model, training=training)

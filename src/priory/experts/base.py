"""What an expert is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from priory.data.class_names import descriptions
from priory.data.folds import FoldPlan
from priory.data.labels import Labels
from priory.data.messages import note
from priory.data.source import Sample, Source
from priory.data.tag_labels import TagLabels
from priory.features.vectors.encoders import Reference, open_encoder
from priory.features.vectors.views import text_columns
from priory.kernels.arrays import Floats, Ints, Singles
from priory.likelihoods.base import Factor, Scorer

Shared = TypeVar("Shared")
Scorers = Sequence[Scorer[Any]]

_MOST_UNLABELED = 16_000  # more would change little, and each may have to be encoded


class Known(NamedTuple):
    """What is known before any label."""

    encoder: Reference | None = None
    names: Sequence[str] | None = None  # a text for each class
    is_closed: bool = False  # whether the tags were listed, and not only found in the rows

    @classmethod
    def of(cls, source: Source, classes: Any = None, encoder: Any = None) -> Known:
        """From the parameters of `Classifier`. Without a text, no encoder is fetched."""
        is_needed = encoder is not None and len(text_columns(source.schema))
        if encoder is not None and not is_needed:
            note("No column holds text, so the encoder is not used.")
        is_closed = classes is not None or bool(source.form and source.form.kind != "lists")
        if classes is None and source.form and any(isinstance(tag, str) for tag in source.classes):
            classes = source.classes.tolist()  # a tag's name always tells something
        return cls(
            open_encoder(encoder).reference if is_needed else None,
            None if classes is None else descriptions(classes, source.classes),
            is_closed,
        )


def some_unlabeled(labels: Labels, most: int = _MOST_UNLABELED) -> Ints:
    """Evenly spaced among all rows, so that they stay the same while labels are added."""
    most, n_rows = min(most, _MOST_UNLABELED), len(labels)
    if len(unlabeled := labels.unlabeled) <= most:
        return unlabeled
    n_picked = most * 2 ** int(np.log2(n_rows / len(unlabeled)))
    picked = np.arange(n_picked) * n_rows // n_picked
    return np.intersect1d(picked, unlabeled)


class TrainingData:
    """The rows of one fit, labeled or not, with the plan of which to hold out."""

    def __init__(self, sample: Sample, plan: FoldPlan, known: Known | None = None) -> None:
        self.sample, self.plan, self.schema = sample, plan, sample.table.schema
        self.known = known or Known()
        self._shared: dict[object, Any] = {}

    @cached_property
    def labeled(self) -> Sample:
        """The rows that the plan counts among. Their weights have a mean of 1."""
        labels = self.sample.labels
        return self.sample.take(labels.labeled) if len(labels.unlabeled) else self.sample

    @property
    def labels(self) -> Labels:
        return self.labeled.labels

    @property
    def tags(self) -> TagLabels | None:
        """The labels, where a row has several tags. Evidence is then in log-odds, tag by tag."""
        return self.labels if isinstance(self.labels, TagLabels) else None

    def shared(self, prepare: Callable[[TrainingData], Shared]) -> Shared:
        """`prepare(self)`, worked out once for all the experts that ask."""
        if prepare not in self._shared:
            self._shared[prepare] = prepare(self)
        return self._shared[prepare]  # type: ignore[no-any-return]


@dataclass(frozen=True)
class OutOfFold:
    """One expert's out-of-fold evidence, and how to finish its scorers.

    Attributes
    ----------
    evidence : (validation rows, terms, classes)
        Each row is scored without the labels of its group. Each term gets a weight.
    prior : float or (terms,)
        The weight to expect before any label is seen.
    finish : callable
        Takes the terms' weights and the scorers estimated for `factors`, and gives scorers with
        the weights folded in. It is not called when every weight is 0. For tags, the weights are
        (terms, tags), which `weighted` folds in.
    factors : tuple
        Those to count on every row of the source, beyond the sample.
    penalty : float or (terms,)
        A weight costs `penalty / 2 * (weight - prior) ** 2` nats. The default lets some fifty
        labels move a weight about as far as the priors of the experts differ.
    intercepts : (terms, classes)
        A constant part of the evidence that the scorers leave out.
    min_gain : float
        With many labels, the share of the held-out loss that it must save to be kept.
    echo : rows of the sample, and (rows, classes)
        For a few unlabeled rows, the evidence of the last term that each owes to itself.
    """

    evidence: Singles
    prior: float | Floats
    finish: Callable[[Floats, Scorers], Scorers]
    factors: tuple[Factor[Any, Any], ...] = ()
    penalty: float | Floats = 20.0
    intercepts: Singles | None = None
    min_gain: float = 0.002
    echo: tuple[Ints, Singles] | None = None


def weighted(values: NDArray[Any], weight: Any) -> NDArray[Any]:
    """(..., classes) values with a term's weight folded in.

    Tags have a weight each, and gain the class without evidence that `model.tagging` describes.
    """
    scaled = np.ascontiguousarray(values * np.asarray(weight, values.dtype))
    if np.ndim(weight):
        return np.concatenate([scaled, np.zeros_like(scaled[..., :1])], axis=-1)
    return scaled


class Expert(Protocol):
    """A frozen dataclass, whose fields are its settings.

    Defaults were chosen on the data in benchmarks/accuracy, where `settings.py` tries others.
    """

    threaded: ClassVar[bool] = False  # it spreads its own work; the others run side by side

    def suits(self, data: TrainingData) -> bool:
        """Whether to fit it. This runs before any thread starts, so it prepares what is shared."""

    def fit(self, data: TrainingData, rng: np.random.Generator) -> list[OutOfFold]:
        """Evidence for the rows of `data.plan.validation`."""

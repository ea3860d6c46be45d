"""The names as a prior: one term of evidence, and imagined labels where real ones lack."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from priory.data.source import Sample
from priory.data.tag_labels import TagLabels
from priory.errors import InputError
from priory.experts.base import Known, OutOfFold, some_unlabeled
from priory.experts.names.em import Guess, NamesEM
from priory.features.vectors.views import text_columns
from priory.kernels.arrays import Codes, Floats, Ints


@dataclass(frozen=True)
class Names:
    """It runs before the experts, since they learn from its imagined labels."""

    enough: int = 40  # labels of every class, past which the names add nothing
    fewest: int = 5  # labels that a class is made up to
    min_precision: float = 0.35  # of a name on the labeled rows, under which it labels nothing
    labels_a_class: float = 2.0  # that count as much as the names
    kept: float = 0.3  # the share of the names' weight that is expected to last
    penalty: float = 8.0
    max_scores: int = 2**22  # unlabeled rows times classes, which bounds the memory
    em: NamesEM = field(default_factory=NamesEM)

    def fit(self, sample: Sample, known: Known) -> Prior | None:
        labels = sample.labels
        if isinstance(labels, TagLabels):  # their names are terms of the experts themselves
            return None
        if known.names is None or labels.class_rows().min() >= self.enough:
            return None
        guess, unlabeled = None, some_unlabeled(labels, self.max_scores // labels.n_classes)
        has_text = len(text_columns(sample.table.schema))
        if has_text and labels.n_classes > 1:
            table = sample.table.take(np.r_[labels.labeled, unlabeled])
            guess = self.em.fit(table, known.names, known.encoder)
        if guess is None:
            if len(labels.labeled):
                return None
            raise InputError(_helpless(labels.n_classes, bool(has_text)))
        real, scores = labels.index[labels.labeled], guess.evidence + guess.bias
        sizes = np.bincount(scores[len(real) :].argmax(axis=1), minlength=labels.n_classes)
        # Of a class with no label, there would be this many if labels were drawn at random.
        lacking = (labels.class_rows() == 0) * len(real) * sizes / max(sizes.sum(), 1)
        rows, index = self._imagined(scores, real, np.maximum(lacking, self.fewest))
        # The less chance explains that lack, the more its imagined labels stand in as judges.
        say = lacking * -np.expm1(-lacking / 2) / np.bincount(index, minlength=len(sizes)).clip(1)
        order = np.argsort(np.r_[labels.labeled, unlabeled[rows]])
        return Prior(
            settings=self,
            guess=guess,
            trust=len(real) / (len(real) + self.labels_a_class * labels.n_classes),
            rows=sample.table.row_numbers(unlabeled[rows]),
            index=index,
            scores=scores[np.r_[np.arange(len(real)), len(real) + rows][order]],
            say=np.r_[labels.weight[labels.labeled], say[index].clip(max=1)][order],
        )

    def _imagined(self, scores: Floats, real: Codes, wanted: Floats) -> tuple[Ints, Codes]:
        """Unlabeled rows that the names are surest of, as far as the real labels bear them out."""
        n_classes = len(wanted)
        checked, guessed = np.split(scores.argmax(axis=1), [len(real)])
        right = np.bincount(real[checked == real], minlength=n_classes)
        overall = (right.sum() + 3) / (len(real) + 3)
        precision = (right + 3 * overall) / (np.bincount(checked, minlength=n_classes) + 3)
        have, sizes = (np.bincount(each, minlength=n_classes) for each in (real, guessed))
        wanted = np.ceil((wanted - have).clip(0) * precision * (precision >= self.min_precision))
        two = np.sort(scores[len(real) :])[:, -2:]
        order, chosen = np.argsort(two[:, 0] - two[:, 1], kind="stable"), []
        for k in range(n_classes):
            surer = order[guessed[order] == k][: (sizes[k] + 1) // 2]
            n_rows = min(int(wanted[k]), len(surer)) * bool(len(real))
            chosen.append(surer[np.arange(n_rows) * len(surer) // max(n_rows, 1)])
        return (rows := np.concatenate(chosen)), guessed[rows].astype(np.int32)


def _helpless(n_classes: int, has_text: bool) -> str:
    if n_classes < 2:
        return "no row has a label, so name at least two classes"
    if not has_text:
        return (
            "no row has a label, and the names of classes can only be matched with text; label a "
            "few rows, or declare a column to be text"
        )
    return (
        "no row has a label, and no text has a word in common with the names of the classes; give "
        "them keywords, use an encoder, or label a few rows"
    )


@dataclass(frozen=True)
class Prior:
    settings: Names
    guess: Guess
    trust: float  # in the experts that learn from labels: from 0 without any, toward 1
    rows: Ints  # the numbers of those with an imagined label
    index: Codes
    # Of the rows with a label, real or imagined:
    scores: Floats
    say: Floats  # in what weight each term gets

    @property
    def imagine(self) -> partial[Sample]:
        """Adds the imagined labels to any batch of rows."""
        return partial(_imagine, self.rows, self.index)

    def term(self, rows: Ints) -> OutOfFold:
        """For these labeled rows, real or imagined."""
        guess, settings = self.guess, self.settings
        return OutOfFold(
            self.scores[rows].astype(np.float32)[:, None],
            1 - (1 - settings.kept) * self.trust,
            lambda weights, _: guess.scorers(float(weights[0])),
            penalty=settings.penalty,
            intercepts=guess.bias.astype(np.float32)[None],
        )


def _imagine(numbers: Ints, imagined: Codes, sample: Sample) -> Sample:
    (table, labels), index = sample, sample.labels.index.copy()
    own = table.row_numbers(np.arange(table.n_rows))
    _, here, there = np.intersect1d(own, numbers, return_indices=True)
    index[here] = imagined[there]
    return Sample(table, replace(labels, index=index))

"""What the experts on numbers, categories and dates share: the encoded rows, and feature scales."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priory.data.folds import FoldPlan
from priory.data.labels import Labels
from priory.data.tag_labels import TagLabels
from priory.experts.base import Expert, OutOfFold, TrainingData
from priory.experts.microaggregation import close_groups
from priory.experts.screening import screened_columns
from priory.features.binned_table import Features
from priory.features.text.components import TextComponents
from priory.kernels.arrays import Bytes, Codes, Floats, Ints, Singles
from priory.likelihoods.base import Scorer
from priory.likelihoods.lookup import grouped

# Three regimes, by the number of labels.
SOME_LABELS = 120  # from here on, experts with many parameters have enough to learn from
FEW_LABELS = 400  # up to here, kernel methods are cheap, and unlabeled rows still teach
MANY_LABELS = 3_000  # from here on, one held-out part judges as well as all folds

_BINS = 64, 128, 250  # with few labels, with more, and with many in a narrow table
_NARROW = 32  # columns; histograms of more would not stay in cache at the finest bins
_UNLABELED_ROWS, _MOMENT_ROWS, _RELEVANCE_ROWS = 1_000, 2_000, 20_000  # more change nothing
_IMAGINED_ROWS = 0.5  # of each class, so that one which a fold lacks stays possible


@dataclass(frozen=True, eq=False)
class TabularData:
    """The labeled rows, encoded without a look at their labels."""

    view: Features
    codes: Bytes
    features: Singles
    labels: Labels
    plan: FoldPlan
    unlabeled: Singles  # the features of a few unlabeled rows
    variance: Floats  # of each feature, over labeled and unlabeled rows

    @classmethod
    def of(
        cls,
        data: TrainingData,
        columns: Ints,
        plan: FoldPlan,
        texts: Mapping[TextComponents, Codes] | None = None,
    ) -> TabularData | None:
        """None if no column varies. `texts` are further columns, with the labeled rows' codes."""
        (table, labels), whole = data.labeled, data.sample.table
        is_tall = len(labels) >= MANY_LABELS and len(columns) <= _NARROW
        n_bins = _BINS[(len(labels) > FEW_LABELS) + is_tall]
        view = Features.of(whole, columns, n_bins, list(texts or ()))
        if view.n_features == 0:
            return None
        if texts:
            table = table.with_schema(table.schema)  # so that no other reader gets these codes
            for text, own in texts.items():
                table.remember(text, own)
        codes, features = table.read(view.codes), table.read(view)
        unlabeled = data.sample.labels.unlabeled
        n_others = min(len(unlabeled), _UNLABELED_ROWS)
        evenly = np.arange(n_others) * len(unlabeled) // max(n_others, 1)
        others = whole.take(unlabeled[evenly]).read(view)
        seen = np.concatenate([features[:: len(features) // _MOMENT_ROWS + 1], others])
        variance = seen.var(axis=0, dtype=np.float64) + 1e-6
        return cls(view, codes, features, labels, plan, others, variance)

    @cached_property
    def center(self) -> Singles:
        return np.asarray(self.features[:: len(self.features) // _MOMENT_ROWS + 1].mean(axis=0))

    @cached_property
    def all_features(self) -> Singles:
        """Those of the labeled rows, then of the unlabeled."""
        return np.concatenate([self.features, self.unlabeled])

    @cached_property
    def close_rows(self) -> Ints:
        """A small group for each of those rows, whose mean a scorer may keep."""
        return close_groups(self.all_features)

    @cached_property
    def weights(self) -> Floats:
        """(fits, rows): a fit without each part, and last one with all rows."""
        return self.plan.training_weights(self.labels.weight)

    @property
    def has_tags(self) -> bool:
        return isinstance(self.labels, TagLabels)

    @cached_property
    def signs(self) -> Singles:
        return self.labels.signs()

    def class_prior(self, fit: int) -> Floats:
        """The share of each class, or of the rows that have each tag."""
        if isinstance(self.labels, TagLabels):
            return replace(self.labels, weight=self.weights[fit]).rates()
        totals = np.bincount(self.labels.index, self.weights[fit], self.labels.n_classes)
        return np.asarray((totals + _IMAGINED_ROWS) / (totals + _IMAGINED_ROWS).sum())

    @cached_property
    def _relevances(self) -> list[Floats]:
        if len(self.plan.parts) == 1:  # the last fit has too few further rows to choose again
            return [self._relevance(self.weights[0])] * 2
        return list(map(self._relevance, self.weights))

    def _relevance(self, weight: Floats) -> Floats:
        """The share of each feature's variance that lies between the classes."""
        features, index, n_classes = self.features, self.labels.index, self.labels.n_classes
        some: slice | Ints = slice(None)
        if len(index) > _RELEVANCE_ROWS:
            some, stands_for = self.plan.subsample(_RELEVANCE_ROWS, np.random.default_rng(0))
            features, index, weight = features[some], index[some], weight[some] * stands_for
        weighted = features * weight[:, None]
        if isinstance(self.labels, TagLabels):
            members, total = self.labels[some].members().to_scipy().T, max(weight.sum(), 1e-30)
            rows, sums, mean = members @ weight, members @ weighted, weighted.sum(axis=0) / total
        else:
            rows, sums = np.bincount(index, weight, n_classes), grouped(weighted, index, n_classes)
            total = max(rows.sum(), 1e-30)
            mean = sums.sum(axis=0) / total
        spread = np.einsum("rf,rf->f", weighted, features) / total
        spread = np.maximum(spread - mean * mean, 0) + 0.1 * self.variance + 0.02
        between = 1 / (rows * (1 - rows / total) + 1) @ (sums - np.outer(rows, mean)) ** 2
        if self.has_tags:  # a row counts once for each of its tags
            between /= max(rows.sum() / total, 1)
        own = np.minimum(between / (total * spread), 0.95) + 1e-9
        # The indicators of one column lend each other half of their evidence.
        owners = self.view.owners
        column = np.bincount(owners, own * self.variance) / np.bincount(owners, self.variance)
        return np.asarray((own + column[owners]) / 2)

    def scale(self, fit: int, power: float, floor: float) -> Floats:
        """Feature scales from one fit's labels, under which two random rows lie about 1 apart.

        A squared scale goes by relevance to this `power`, above a `floor`.
        """
        squares = self._relevances[fit] ** power
        squares = squares * (self.variance.sum() / (squares @ self.variance)) + floor
        return np.asarray(np.sqrt(squares / (2 * squares @ self.variance)))

    def strongest(self, scale: Floats, most: int) -> Ints:
        """The features that count most under these scales, the strongest first."""
        return np.argsort(-scale * scale * self.variance, kind="stable")[:most]

    def evidence_of(self, scorers: Sequence[Scorer[Singles]]) -> Singles:
        """(validation rows, 1, classes): each part as scored by the fit that went without it."""
        pieces = [np.zeros((len(part), self.labels.n_classes)) for part in self.plan.parts]
        for scorer, part, scores in zip(scorers, self.plan.parts, pieces, strict=False):
            scorer.evidence(self.features[part], scores)
        return np.concatenate(pieces, dtype=np.float32)[:, None]


def encoded_tables(data: TrainingData) -> list[TabularData]:
    """One encoding; of a wide table, one for each choice of columns. None where nothing varies."""
    tables = [TabularData.of(data, *choice) for choice in data.shared(screened_columns)]
    return [table for table in tables if table] if all(tables) else []


class TabularExpert(Expert, ABC):
    """An expert that learns from `TabularData`."""

    def suits_table(self, table: TabularData) -> bool:
        return True

    @abstractmethod
    def fit_table(self, table: TabularData, rng: np.random.Generator) -> OutOfFold: ...

    def suits(self, data: TrainingData) -> bool:
        tables = data.shared(encoded_tables)
        return bool(tables) and all(map(self.suits_table, tables))

    def fit(self, data: TrainingData, rng: np.random.Generator) -> list[OutOfFold]:
        fits = [self.fit_table(table, rng) for table in data.shared(encoded_tables)]
        evidence = np.concatenate([fit.evidence for fit in fits], dtype=np.float32)
        return [replace(fits[0], evidence=evidence)]

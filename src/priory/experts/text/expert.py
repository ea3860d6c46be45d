"""The expert for text columns.

Every term is linear in one view of the column, so their weighted sum is a single table.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np

from priory.backprop.losses import softmax_cross_entropy
from priory.data.labels import Labels
from priory.data.schema import Kind
from priory.data.sparse import Sparse
from priory.experts.base import Expert, OutOfFold, Scorers, TrainingData
from priory.experts.strings import text_views
from priory.experts.text.em import ECHO_ROWS, EMSettings, fit_em
from priory.experts.text.linear_svm import SVMSettings, fit_multiclass, fit_one_vs_rest
from priory.experts.text.multinomials import Multinomials, add_left_out, inverse_background
from priory.experts.text.sparse_rows import Rows, pruned
from priory.experts.text.tags import TagTerms
from priory.features.text.tfidf import TextTerms
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.simd import aligned
from priory.likelihoods.bag_of_words import TextLinear
from priory.likelihoods.linear import Linear
from priory.parallel import run_all

_FACTORS = 0.0, 0.03, 0.06, 0.12, 0.2, 0.3, 0.45, 0.7, 1.0, 1.5, 2.2, 3.3


@dataclass(frozen=True)
class Text(Expert):
    threaded: ClassVar[bool] = True

    # The weights to expect of each term at unit spread.
    multinomial_prior: float = 0.1
    svm_prior: float = 0.4
    plain_svm_prior: float = 0.2
    em_prior: float = 2.0  # times the share of unlabeled rows
    penalty: float = 4.0
    # In a table, columns share the trust by the nats that each saves alone on held-out rows.
    table_share: float = 0.7  # of the weights that would suit a text alone; other experts echo it
    doubt: float = 3.0  # nats that go to no column, since chance gives about that many
    min_share: float = 0.02  # so that the weights can still raise a column that has none
    min_nats: float = 1.0  # for a category to be read as text too
    min_code_nats: float = 8.0  # for an id; far beyond chance, as predicting then needs the column
    background: float = 0.02  # its strength in each class's multinomial
    emphasis: tuple[float, ...] = (1.0, 1.0, 2.0, 0.12)  # words, pairs, pieces and the intercept
    min_unlabeled: float = 0.25  # for each labeled row; with fewer, EM adds nothing
    max_em_scores: int = 2**22  # unlabeled rows times classes, which bounds the memory
    max_weights: int = 2_400_000  # in the model, which bounds its size
    svm: SVMSettings = field(default_factory=SVMSettings)
    em: EMSettings = field(default_factory=EMSettings)
    tags: TagTerms = field(default_factory=TagTerms)

    def suits(self, data: TrainingData) -> bool:
        return bool(data.shared(text_views))

    def fit(self, data: TrainingData, rng: np.random.Generator) -> list[OutOfFold]:
        views, kinds = data.shared(text_views), data.schema.kinds
        if data.tags is not None:
            return [self.tags.fit(data, view, 1 / len(data.schema.used), rng) for view in views]
        fits = [self._fit_column(data, view, rng) for view in views]
        if len(data.schema.used) == len(views) == 1 and kinds[views[0].columns[0]] == Kind.TEXT:
            return fits
        # A text that stands alone is surely about the class. One column of many may be noise.
        least = {Kind.TEXT: 0.0, Kind.CATEGORY: self.min_nats, Kind.IGNORE: self.min_code_nats}
        found = [(fit, *_strength(data, fit)) for fit in fits]
        found = [f for f, v in zip(found, views, strict=True) if f[2] >= least[kinds[v.columns[0]]]]
        total, trusted = self.doubt + sum(nats for *_, nats in found), []
        for fit, factor, nats in found:
            share = nats / total
            prior = fit.prior * factor * share * self.table_share
            penalty = fit.penalty / (share + self.min_share)
            # Where the levels tell as much, the pieces are still needed for values that are new.
            min_gain = -fit.min_gain if nats > self.min_code_nats else fit.min_gain
            trusted.append(replace(fit, prior=prior, penalty=penalty, min_gain=min_gain))
        return trusted

    def _fit_column(
        self, data: TrainingData, view: TextTerms, rng: np.random.Generator
    ) -> OutOfFold:
        (table, every), labels, plan = data.sample, data.labels, data.plan
        # In the same order for every column, so that their echoes are of the same rows.
        unlabeled = np.random.default_rng(0).permutation(every.unlabeled)[
            : self.max_em_scores // labels.n_classes
        ]
        first = unlabeled[:ECHO_ROWS]
        amounts, known = table.read(view).amounts, slice(len(labels))
        assert isinstance(amounts, Sparse)
        rows = Rows.of(amounts)[np.r_[every.labeled, first, np.sort(unlabeled[ECHO_ROWS:])]]
        kinds = rows.by_kind(view.kind_ends)
        whole_words = replace(kinds[0], stops=kinds[1].stops, span=range(view.kind_ends[1]))
        backgrounds = run_all(inverse_background, kinds)
        scales = [background / self.background for background in backgrounds]
        scorers = [partial(_left_out, k[known], s) for k, s in zip(kinds, scales, strict=True)]
        evidence = run_all(partial(plan.leave_one_out, labels), scorers)
        priors = [self.multinomial_prior] * len(kinds) + [self.svm_prior, self.plain_svm_prior]

        emphasis = view.by_feature(self.emphasis)
        fits = [fit_one_vs_rest(self.svm, rows[known], labels, plan, rng, emphasis)]
        # Without idf, for classes that common words tell apart, as sentiment and style do.
        emphasis = view.idf[: len(whole_words.span)] ** -2.0
        fit_plain = fit_multiclass if labels.n_classes > 2 else fit_one_vs_rest
        fits.append(fit_plain(self.svm, whole_words[known], labels, plan, rng, emphasis))
        if len(unlabeled) > self.min_unlabeled * len(labels):
            fits.append(fit_em(self.em, kinds, backgrounds, labels, plan))
            priors.append(self.em_prior * len(unlabeled) / len(rows))

        terms = np.stack(evidence + [fit.held_out[plan.validation] for fit in fits], axis=1)
        units = np.array([unit_spread(terms[:, term]) for term in range(terms.shape[1])])
        finish = _Sum(view, [fit.weights for fit in fits], self.max_weights)
        factors = (Multinomials(view, np.concatenate([*scales, [0]])),)
        penalty = self.penalty / units.clip(1e-9) ** 2
        if data.schema.kinds[view.columns[0]] == Kind.IGNORE:  # later passes do not read ids
            sums = factors[0].summarize(data.labeled.table.read(view), labels)
            counted = [factors[0].estimate(sums, labels.class_weights())]
            return OutOfFold(terms, units * priors, lambda w, _: finish(w, counted), (), penalty)
        echo = None if fits[-1].echo is None else (first, fits[-1].echo)
        return OutOfFold(terms, units * priors, finish, factors, penalty, echo=echo)


def _strength(data: TrainingData, fit: OutOfFold) -> tuple[float, float]:
    """The factor on its prior weights that suits a text alone, and the nats that it then saves."""
    evidence = np.einsum("rtc,t->rc", fit.evidence, fit.prior)
    held = data.labels[data.plan.validation]
    prior = np.log(data.labels.class_weights() + 1)
    losses = np.array(
        [softmax_cross_entropy(prior + f * evidence, held.index, held.weight) for f in _FACTORS]
    )
    return _FACTORS[losses.argmin()], float(losses[0] - losses.min())


def _left_out(kind: Rows, scale: Singles, labels: Labels, rows: Ints) -> Singles:
    weights, scores = (aligned(len(labels), labels.n_classes) for _ in range(2))
    weights[np.arange(len(labels)), labels.index] = labels.weight
    add_left_out(kind, scale, weights, 1.0, scores)
    return scores[rows, : labels.n_classes]


def unit_spread(scores: Singles) -> float:
    """The factor that brings the differences between classes to unit spread; 0 without any."""
    n_classes = scores.shape[1]
    centered = scores - (scores @ np.full(n_classes, 1 / n_classes, np.float32))[:, None]
    spread = np.sqrt(np.vdot(centered, centered) / max(centered.size, 1))
    return float(1 / spread) if spread > 1e-5 else 0.0


@dataclass(frozen=True)
class _Sum:
    """Adds up the multinomials, one term for each kind, and then the other factors' tables."""

    view: TextTerms
    tables: list[Singles]
    max_weights: int

    def __call__(self, weights: Floats, scorers: Scorers) -> Scorers:
        (multinomials,) = scorers
        assert isinstance(multinomials, Linear) and isinstance(multinomials.weights, Sparse)
        gains = multinomials.weights
        by_kind, by_table = np.split(weights, [-len(self.tables)])
        total = np.zeros(gains.shape, np.float32)
        terms = gains.rows()
        total[terms, gains.indices] = self.view.by_feature([*by_kind, 0])[terms] * gains.values
        for table, weight in zip(self.tables, by_table, strict=True):
            if weight:
                total[: len(table)] += np.float32(weight) * table
        return [TextLinear(self.view, pruned(total, self.view.idf, self.max_weights))]

"""The default classifier's recipe for text columns.

Every factor is linear in one view of the column, so their weighted sum is a single table.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priory.data.labels import Labels
from priory.data.source import Sample
from priory.data.sparse import Sparse
from priory.ensemble.stacking import Candidate
from priory.experts.text.any_text import AnyText, HasText
from priory.experts.text.em import fit_em
from priory.experts.text.linear_svm import Folds, fit_against_rest, fit_against_rivals
from priory.experts.text.multinomials import Profiles, add_left_out, inverse_background
from priory.experts.text.sparse_rows import Rows
from priory.features.text.tfidf import TextTerms
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.simd import aligned
from priory.likelihoods.bag_of_words import TextLinear
from priory.likelihoods.base import Scorer
from priory.likelihoods.linear import Linear, seen_cells
from priory.parallel import run_all

_STRENGTH = 0.02  # of the background in a class's profile
_EMPHASIS = (1.0, 1.0, 2.0, 0.12)  # of each kind of term, in the margins over all of them
_EM_CELLS = 2**22  # unlabeled rows times classes
_MANY_LABELS, _FEW_CLASSES = 6_000, 4
_KEPT_WEIGHTS = 2_400_000

# The weights to expect of evidence at unit spread, and what it costs to depart from them.
_PROFILE, _MARGINS, _PLAIN_MARGINS, _EM = 0.1, 0.4, 0.2, 2.0
_PENALTY = 4.0


def judges_of(labels: Labels, rng: np.random.Generator) -> Ints:
    """The labeled rows to hold out: all, or a part if they are many and each fold is costly."""
    everyone = np.arange(len(labels))
    if len(labels) < _MANY_LABELS or labels.n_classes <= _FEW_CLASSES:
        return everyone
    stride = max(4, len(labels) // _MANY_LABELS)
    return np.flatnonzero(Folds.of(labels, everyone, rng).turns % stride == stride // 2)


def text_candidates(
    sample: Sample, columns: Ints, judges: Ints, rng: np.random.Generator
) -> list[Candidate]:
    """A candidate for each column that has any term, with evidence for the judges."""
    folds = Folds.of(sample.labels[sample.labels.labeled], judges, rng)
    views = [TextTerms.of(sample.table, column, sample.labels.n_classes) for column in columns]
    views = [view for view in views if view.n_features > 1]
    return [_candidate(sample, view, folds, 1 / len(views), rng) for view in views]


def keeping_prior(
    bias: Floats, scorers: list[Scorer[Any]], class_weights: Floats
) -> tuple[Floats, list[Scorer[Any]]]:
    """For rows of text alone: the same scores, except that a row with no known term gets the prior.

    The learned bias corrects the evidence, so it is wrong where there is none.
    """
    prior = np.log((class_weights / class_weights.sum()).clip(1e-12))
    views = tuple(scorer.view for scorer in scorers if isinstance(scorer.view, TextTerms))
    return prior, [*scorers, AnyText(HasText(views), bias - prior)] if views else scorers


def _candidate(
    sample: Sample, view: TextTerms, folds: Folds, trust: float, rng: np.random.Generator
) -> Candidate:
    labeled, labels = sample.labels.labeled, sample.labels[sample.labels.labeled]
    unlabeled = np.sort(rng.permutation(sample.labels.unlabeled)[: _EM_CELLS // labels.n_classes])
    with_em, known = len(unlabeled) > len(labeled) / 4, slice(len(labeled))
    amounts = sample.table.read(view).amounts
    assert isinstance(amounts, Sparse)
    rows = Rows.of(amounts)[np.concatenate([labeled, unlabeled])]
    whole_words, rest = rows.split(view.kind_ends[1])
    kinds = [*whole_words.split(view.kind_ends[0]), rest.split(view.kind_ends[2])[0]]
    backgrounds = run_all(inverse_background, kinds)
    scales = [background / _STRENGTH for background in backgrounds]

    evidence = _profile_evidence([kind[known] for kind in kinds], scales, labels)
    emphasis = view.by_feature(_EMPHASIS)
    margins = fit_against_rest(rows[known], labels, folds, rng, emphasis)
    # Without idf, for classes that common words tell apart, as sentiment and style do.
    emphasis = view.rarity[: len(whole_words.span)] ** -2.0
    fit_plain = fit_against_rivals if labels.n_classes > 2 else fit_against_rest
    plain = fit_plain(whole_words[known], labels, folds, rng, emphasis)
    evidence += [margins.held_out, plain.held_out]
    tables = [margins.weights, plain.weights]
    priors = [_PROFILE] * len(kinds) + [_MARGINS, _PLAIN_MARGINS]
    if with_em:
        em = fit_em(kinds, backgrounds, labels, folds.turns)
        evidence.append(em.held_out)
        tables.append(em.weights)
        priors.append(_EM * len(unlabeled) / len(rows))

    terms, factors = zip(*(_standardized(each[folds.judges]) for each in evidence), strict=True)
    finish = _Sum(view, tables, np.array(factors))
    profiles = Profiles(view, np.concatenate([*scales, [0]]))
    return Candidate(np.stack(terms, 1), trust * np.array(priors), _PENALTY, finish, (profiles,))


def _profile_evidence(kinds: list[Rows], scales: list[Singles], labels: Labels) -> list[Singles]:
    shares = aligned(len(labels), labels.n_classes)
    shares[np.arange(len(labels)), labels.index] = labels.weight

    def of_kind(kind: int) -> Singles:
        scores = aligned(*shares.shape)
        add_left_out(kinds[kind], scales[kind], shares, 1.0, scores)
        return scores[:, : labels.n_classes]

    return run_all(of_kind, range(len(kinds)))


def _standardized(scores: Singles) -> tuple[Singles, float]:
    """The scores centered in each row and at unit spread, and the factor that scaled them."""
    n_classes = scores.shape[1]
    centered = scores - (scores @ np.full(n_classes, 1 / n_classes, np.float32))[:, None]
    spread = np.sqrt(np.vdot(centered, centered) / max(centered.size, 1))
    factor = float(1 / spread) if spread > 1e-5 else 0.0
    centered *= factor
    return centered, factor


@dataclass(frozen=True)
class _Sum:
    """Adds up the profiles, one term for each kind, and then the other factors' tables."""

    view: TextTerms
    tables: list[Singles]
    factors: Floats  # what brought each term's evidence to unit spread

    def __call__(self, weights: Floats, scorers: Sequence[Scorer[Any]]) -> list[Scorer[Any]]:
        (profiles,) = scorers
        assert isinstance(profiles, Linear) and isinstance(profiles.weights, Sparse)
        gains = profiles.weights
        by_kind, by_table = np.split(weights * self.factors, [-len(self.tables)])
        total = np.zeros(gains.shape, np.float32)
        terms = gains.rows()
        total[terms, gains.indices] = self.view.by_feature([*by_kind, 0])[terms] * gains.values
        for table, weight in zip(self.tables, by_table, strict=True):
            if weight:
                total[: len(table)] += np.float32(weight) * table
        return [TextLinear(self.view, _pruned(total, self.view.rarity))]


def _pruned(table: Singles, rarity: Floats) -> Floats | Sparse:
    """A small table whole; of a large one, the weights that move the most evidence."""
    if table.size <= _KEPT_WEIGHTS:
        return table.astype(np.float64)
    effect = np.abs(table)
    effect *= (rarity * np.exp(-rarity / 2)).astype(np.float32)[:, None]  # idf times the root of df
    table *= effect > np.quantile(effect[::17], 1 - _KEPT_WEIGHTS / table.size)
    return seen_cells(table)

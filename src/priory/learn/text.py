"""The default classifier's recipe for text columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from priory.data.labels import Labels
from priory.data.rows import Rows
from priory.data.source import Sample
from priory.data.sparse import Sparse
from priory.data.table import Table
from priory.data.terms import TextTerms
from priory.data.tokens import corpus_of
from priory.factors.base import Scorer
from priory.factors.ngram import ngram, seen_cells
from priory.factors.profile import Profiles, fit_profiles, inverse_background
from priory.factors.text import TextLinear
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.threads import run_all
from priory.learn.margins import N_FOLDS, deal_folds, fit_margins
from priory.learn.text_em import fit_em, standardized
from priory.learn.weights import Candidate

_STRENGTH = 0.1
_EMPHASIS = (1.0, 1.0, 1.0, 0.12)  # of each kind of term, in the discriminative factor
_PENALTY = 4.0
_PRIORS = {"profile": 0.1, "margins": 0.4, "plain margins": 0.2, "chain": 0.1, "em": 2.0}
_EM_CELLS = 2**22  # unlabeled rows times classes
_CHAIN_TOKENS = 2**20
_KEPT_WEIGHTS = 2_400_000


def text_candidates(sample: Sample, columns: Ints, rng: np.random.Generator) -> list[Candidate]:
    labels = sample.labels[sample.labels.labeled]
    folds = deal_folds(labels, rng)
    candidates = []
    for column in columns.tolist():
        candidates += _terms(sample, column, folds, rng)
        candidates += _chain(sample.table.take(sample.labels.labeled), labels, column, folds)
    return candidates


def _terms(sample: Sample, column: int, folds: Ints, rng: np.random.Generator) -> list[Candidate]:
    """Factors over one view, whose weighted sum becomes a single table."""
    n_classes, labeled = sample.labels.n_classes, sample.labels.labeled
    view = TextTerms.of(corpus_of(sample.table, column), column, n_classes)
    if view.n_features == 1:
        return []
    labels = sample.labels[labeled]
    unlabeled = np.sort(rng.permutation(sample.labels.unlabeled)[: _EM_CELLS // n_classes])
    with_em = len(unlabeled) > len(labeled) / 4
    rows = Rows.of(sample.table.read(view).amounts)[np.concatenate([labeled, unlabeled])]
    first, rest = rows.split(view.kind_ends[1])
    kinds = [*first.split(view.kind_ends[0]), rest.split(view.kind_ends[2])[0]]
    backgrounds = run_all(inverse_background, kinds)
    n = len(labeled)

    shares = np.zeros((n, n_classes), np.float32)
    shares[np.arange(n), labels.index] = labels.weight
    scales = [background / _STRENGTH for background in backgrounds]
    evidence = run_all(lambda i: fit_profiles(kinds[i][:n], scales[i], shares)[1], range(3))
    priors = [_PRIORS["profile"]] * 3

    margins = fit_margins(
        rows[:n], labels, folds, rng, view.by_feature(_EMPHASIS), rows if with_em else None
    )
    plain = fit_margins(first[:n], labels, folds, rng, view.rarity[: len(first.span)] ** -2.0)
    fitted: list[Any] = [margins, plain]
    priors += [_PRIORS["margins"], _PRIORS["plain margins"]]
    if with_em:
        fitted.append(fit_em(kinds, backgrounds, labels, folds, margins.others))
        priors.append(_PRIORS["em"] * len(unlabeled) / len(rows))
    evidence, factors = zip(
        *map(standardized, evidence + [f.held_out for f in fitted]), strict=True
    )

    def finish(weights: Floats, scorers: Sequence[Scorer[Any]]) -> list[Scorer[Any]]:
        weights = weights * factors
        table = np.zeros((view.n_features, n_classes), np.float32)
        for part, weight in zip(fitted, weights[3:], strict=True):
            table[: len(part.weights)] += np.float32(weight) * part.weights
        gains = scorers[0].weights
        terms = gains.rows()
        table[terms, gains.indices] += view.by_feature([*weights[:3], 0])[terms] * gains.values
        return [TextLinear(view, _pruned(table, view.rarity))]

    profiles = Profiles(view, np.concatenate([*scales, [0]]))
    return [Candidate(np.stack(evidence, 1), np.array(priors), _PENALTY, finish, (profiles,))]


def _pruned(table: Singles, rarity: Floats) -> Floats | Sparse:
    """A small table whole; of a large one, the weights that move the most evidence."""
    if table.size <= _KEPT_WEIGHTS:
        return table.astype(np.float64)
    effect = np.abs(table)
    effect *= (rarity * np.exp(-rarity / 2)).astype(np.float32)[:, None]
    table[effect <= np.quantile(effect.ravel()[::7], 1 - _KEPT_WEIGHTS / table.size)] = 0
    cells = seen_cells(table)
    return cells.with_values(cells.values.astype(np.float64))


def _chain(table: Table, labels: Labels, column: int, folds: Ints) -> list[Candidate]:
    """The chain over words. Word order adds little to long texts, and costs most there."""
    if not 0 < len(corpus_of(table, column).tokens) <= _CHAIN_TOKENS:
        return []
    chain = ngram(column, 1.0, by_word=True)
    chain = replace(chain, source=replace(chain.source, damped=True).survey(table))
    counts = replace(chain.source, damped=False).read(table)
    cells = chain.source.read(table)
    evidence = np.empty((len(labels), labels.n_classes), np.float32)

    def score(fold: int) -> None:
        unseen = np.flatnonzero(folds == fold)
        seen = labels.hiding(unseen)
        scores = np.zeros((len(unseen), labels.n_classes))
        scorer = chain.estimate(chain.summarize(counts, seen), seen.class_weights())
        scorer.evidence(cells[unseen], scores)
        evidence[unseen] = scores

    run_all(score, range(N_FOLDS))
    evidence, factor = standardized(evidence)

    def finish(weights: Floats, scorers: Sequence[Scorer[Any]]) -> list[Scorer[Any]]:
        gains = chain.estimate(chain.summarize(counts, labels), labels.class_weights()).weights
        return [TextLinear(chain.source, gains.with_values(weights[0] * factor * gains.values))]

    return [Candidate(evidence[:, None], _PRIORS["chain"], _PENALTY, finish)]

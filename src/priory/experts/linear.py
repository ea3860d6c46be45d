"""The two experts that judge each column by itself: naive Bayes, and a straight line."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory.ensemble.stacking import Candidate
from priory.experts.logistic_solver import Dense, fit_logistic
from priory.experts.naive_bayes import STRENGTH, Smoothed
from priory.experts.tabular import Trial
from priory.kernels.arrays import Floats
from priory.likelihoods.base import Scorer
from priory.likelihoods.lookup import Lookup

_VARIANCES = (5.0, 200.0)  # of a row's scores before any label is seen, in squared nats
_PRIORS = (0.08, 0.01)
_STEPS = 8
_MOST_ROWS = 4_000


def naive(trial: Trial, rng: np.random.Generator) -> Candidate:
    labels, factor = trial.labels, Smoothed(trial.view.grid, trial.view)
    cells, totals = trial.codes + trial.view.codes.starts[:-1], labels.class_weights()
    statistics = factor.summarize(cells, labels)
    cells, held = cells[trial.held], labels[trial.held]
    evidence = np.zeros((len(held), labels.n_classes))
    factor.estimate(statistics, totals).evidence(cells, evidence)
    # Leaving a row out changes only its own class's side of each ratio.
    counts = factor.spread(statistics)[cells, held.index[:, None]]
    own, weight = totals[held.index, None], held.weight[:, None]
    seen = counts * (totals.sum() / own)
    unseen = np.maximum(counts - weight, 0) * (totals.sum() / np.maximum(own - weight, 1e-9 * own))
    change = np.log((unseen + STRENGTH) / (seen + STRENGTH)).sum(axis=1)
    evidence[np.arange(len(held)), held.index] += change
    damping = 2.5 / np.sqrt(cells.shape[1])  # columns echo each other

    def finish(weight: Floats, counted: Sequence[Scorer[Any]]) -> list[Lookup]:
        (lookup,) = counted
        assert isinstance(lookup, Lookup)
        return [Lookup(lookup.view, lookup.table * (damping * weight[0]))]

    return trial.candidate(damping * evidence[:, None], 0.06, finish, (factor,))


def linear(trial: Trial, rng: np.random.Generator) -> Candidate:
    """Logistic regression under a strong ridge and a weak one."""
    labels, view = trial.labels, trial.view
    rows, stands_for = trial.subset(_MOST_ROWS, rng)
    center = stands_for @ trial.features[rows] / len(rows)
    matrix, ridge = (
        trial.features[rows] - center,
        np.diag(np.full(len(center), trial.variance.sum())),
    )
    weights = trial.weights[:, rows] * stands_for
    fits = np.stack(
        [
            fit_logistic(design, labels.index[rows], weights, labels.n_classes, _STEPS)
            for design in (Dense(matrix, (ridge / v).astype(np.float32)) for v in _VARIANCES)
        ],
        axis=1,
    )
    evidence = [
        np.tensordot(trial.features[part] - center, fit, (1, 2))
        for part, fit in zip(trial.parts, fits, strict=False)
    ]

    def finish(weight: Floats, _: object) -> list[Lookup]:
        slopes = np.tensordot(weight, fits[-1], 1).T
        means = np.zeros((len(view.codes.kept), labels.n_classes))
        np.add.at(means, view.owners, center[:, None] * slopes)
        table = view.amounts[:, None] * slopes[view.places] - means[view.grid.term_of_cell]
        return [Lookup(view.grid, table)]

    return trial.candidate(np.concatenate(evidence), np.array(_PRIORS), finish)

"""A discriminative linear factor over sparse rows, with evidence from folds that it never saw."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from priory.data.labels import Labels
from priory.data.rows import Rows
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.term_tables import count_information, sum_squares, widen_margins
from priory.kernels.threads import in_order

N_FOLDS = 4
_PASSES = 3
_SLACK = 0.5


class Margins(NamedTuple):
    weights: Singles  # (features, classes): the mean of the folds' models
    held_out: Singles  # (labeled rows, classes)
    others: list[Singles]  # each fold's scores for further rows


def deal_folds(labels: Labels, rng: np.random.Generator) -> Ints:
    """A fold for each of these labeled rows, with each class spread evenly."""
    order = rng.permutation(len(labels))
    folds = np.empty(len(labels), np.int64)
    folds[order[np.argsort(labels.index[order], kind="stable")]] = np.arange(len(labels)) % N_FOLDS
    return folds


def fit_margins(
    rows: Rows,
    labels: Labels,
    folds: Ints,
    rng: np.random.Generator,
    emphasis: Floats | float = 1.0,
    others: Rows | None = None,
) -> Margins:
    """A support vector machine for each fold of these labeled rows, fitted to the other folds.

    Features that say more about the class are penalized less, as in Wang and Manning's NBSVM
    (2012); `emphasis` multiplies that. The span of the rows must start at the first feature.
    """
    seeds = rng.spawn(N_FOLDS)

    def fit(fold: int) -> tuple[Singles, Singles, Singles]:
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        table = _fit(rows[seen], labels[seen], emphasis, seeds[fold])
        return table, rows[unseen].times(table), (others or rows[:0]).times(table)

    weights = np.zeros((len(rows.span), labels.n_classes), np.float32)
    margins = Margins(weights, np.empty((len(rows), labels.n_classes), np.float32), [])
    for fold, (table, held_out, scores) in enumerate(in_order(fit, range(N_FOLDS))):
        weights += table
        margins.held_out[folds == fold] = held_out
        margins.others.append(scores)
    weights /= N_FOLDS
    return margins


def _fit(rows: Rows, labels: Labels, emphasis: Floats | float, rng: np.random.Generator) -> Singles:
    n_features, n_classes = len(rows.span), labels.n_classes
    table = np.zeros((n_features, n_classes), np.float32)
    shares = labels.class_rows() / max(len(labels), 1)
    counts, nats = np.zeros((2, n_features))
    count_information(*rows.arrays[:3], labels.index, shares, table, counts, nats)
    freedom = (emphasis * np.sqrt(nats.clip(0))).astype(np.float32)
    squares = np.empty(len(rows))
    sum_squares(*rows.arrays, freedom, squares)
    if not squares.any():
        return table
    freedom /= squares.mean()
    squares /= squares.mean()
    slack = _SLACK / labels.weight.clip(1e-12)
    duals = np.zeros((len(rows), n_classes), np.float32)
    state = duals, table, np.empty(n_classes, np.float32), np.empty(n_classes, np.int64)
    for _ in range(_PASSES):
        order = rng.permutation(len(rows))
        widen_margins(*rows.arrays, labels.index, order, freedom, squares, slack, *state)
    return table

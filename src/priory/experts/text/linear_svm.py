"""Discriminative linear factors over sparse rows, with evidence from folds that they never saw.

The span of the rows must start at the first feature.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from priory.data.labels import Labels
from priory.experts.text.sparse_rows import Rows
from priory.experts.text.svm_kernels import (
    find_freedom,
    part_from_rest,
    part_from_rivals,
    sum_squares,
)
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.simd import LANES, aligned, padded
from priory.parallel import in_order

_FOLDS = 4
_PASSES, _RIVAL_PASSES = 3, 2
_SLACK = 0.5  # over a row's mean squared length; more of it regularizes more
_BALANCE = 0.3  # 1 would give a class as much weight as all the rest


class Fitted(NamedTuple):
    weights: Singles  # (features, classes)
    held_out: Singles  # (labeled rows, classes); only the judges' rows count


class Folds(NamedTuple):
    """Which rows each of several fits must not see."""

    turns: Ints  # an order of the labeled rows in which any stride has the classes in proportion
    judges: Ints  # the rows whose held-out evidence is wanted

    @classmethod
    def of(cls, labels: Labels, judges: Ints, rng: np.random.Generator) -> Folds:
        order = rng.permutation(len(labels))
        return cls(np.argsort(order[np.argsort(labels.index[order], kind="stable")]), judges)

    def dealt(self, n_folds: int) -> tuple[Ints, int]:
        """Each row's fold, and how many there are. Some judges need only a fit without them, and
        another with every row; the rest are then in no fold, -1."""
        if len(self.judges) == len(self.turns):
            return self.turns % n_folds, n_folds
        folds = np.full(len(self.turns), -1)
        folds[self.judges] = 0
        return folds, 2


def fit_against_rest(
    rows: Rows, labels: Labels, plan: Folds, rng: np.random.Generator, emphasis: Floats
) -> Fitted:
    """A support vector machine for each class and fold; the weights are the mean over folds.

    Features that tell a class from the rest are penalized less, as in Wang and Manning's NBSVM
    (2012); `emphasis` multiplies that.
    """
    folds, n_folds = plan.dealt(max(LANES // labels.n_classes, _FOLDS))  # spare lanes are free
    fitted, step = _empty(rows, labels), LANES // n_folds
    judges, freedom = rows[plan.judges], emphasis.astype(np.float32)

    def fit(job: tuple[int, np.random.Generator]) -> None:
        classes = np.arange(job[0], min(job[0] + step, labels.n_classes))
        lanes = np.arange(len(classes) * n_folds)
        signs = np.where(labels.index[:, None] == classes[lanes // n_folds], 1, -1)
        signs = padded(signs * (folds[:, None] != lanes % n_folds))
        table = _against_rest(rows, signs, labels.weight, freedom, job[1])
        mean = (np.arange(LANES)[:, None] // n_folds == np.arange(len(classes))) / n_folds
        fitted.weights[:, job[0] : job[0] + step] = table @ mean.astype(np.float32)
        unseen = folds[plan.judges, None] + lanes[::n_folds]
        scores = np.take_along_axis(judges.times(table), unseen, axis=1)
        fitted.held_out[plan.judges, job[0] : job[0] + step] = scores

    firsts = range(0, labels.n_classes, step)
    list(in_order(fit, list(zip(firsts, rng.spawn(len(firsts)), strict=True))))
    return fitted


def _against_rest(
    rows: Rows, signs: Singles, weight: Floats, emphasis: Singles, rng: np.random.Generator
) -> Singles:
    table, freedom = aligned(len(emphasis)), aligned(len(emphasis))
    squares, duals = aligned(len(rows)), aligned(len(rows))
    plus, minus = signs.clip(0), (-signs).clip(0)
    ones, lengths = np.ones(len(rows), np.float32), (rows.stops - rows.starts).astype(np.float32)
    odds = np.log((lengths @ plus + len(table)) / (lengths @ minus + len(table)))
    find_freedom(*rows.arrays, signs, odds[None], emphasis, table, freedom, squares)
    n_plus, n_minus = ones @ plus + 0.1, ones @ minus + 0.1
    slack = _SLACK * (ones @ (squares * (plus + minus))) / (n_plus + n_minus) + 1e-9
    slacks = padded(slack * (1 + plus * ((n_plus / n_minus) ** _BALANCE - 1)))
    slacks /= weight.clip(1e-12)[:, None]
    for _ in range(_PASSES):
        order = rng.permutation(len(rows))
        part_from_rest(*rows.arrays, order, signs, slacks, squares, freedom, duals, table)
    return table


def fit_against_rivals(
    rows: Rows, labels: Labels, plan: Folds, rng: np.random.Generator, emphasis: Floats
) -> Fitted:
    """One machine for all classes in each fold. It spends itself on the classes that are alike."""
    folds, n_folds = plan.dealt(_FOLDS)
    n_classes, seeds = labels.n_classes, rng.spawn(n_folds)
    freedom, squares = emphasis.astype(np.float32), np.zeros(len(rows))
    sum_squares(*rows.arrays, freedom, squares)
    slacks: Floats = (_SLACK * squares.mean() + 1e-9) / labels.weight.clip(1e-12)

    def fit(fold: int) -> tuple[Singles, Singles]:
        table, scratch = aligned(len(freedom), n_classes), aligned(1, n_classes)
        duals = np.zeros((len(rows), n_classes), np.float32)
        fixed = *rows.arrays, labels.index, slacks, squares, freedom
        for _ in range(_RIVAL_PASSES):
            order = seeds[fold].permutation(np.flatnonzero(folds != fold))
            part_from_rivals(*fixed, order, duals, table, scratch)
        return table, rows[np.flatnonzero(folds == fold)].times(table)

    weights, held_out = _empty(rows, labels)
    for fold, (table, scores) in enumerate(in_order(fit, range(n_folds))):
        weights += table[:, :n_classes]
        held_out[folds == fold] = scores[:, :n_classes]
    weights /= n_folds
    return Fitted(weights, held_out)


def _empty(rows: Rows, labels: Labels) -> Fitted:
    return Fitted(
        *(np.zeros((n, labels.n_classes), np.float32) for n in (len(rows.span), len(rows)))
    )

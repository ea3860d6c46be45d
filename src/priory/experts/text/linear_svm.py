"""Linear support vector machines over sparse rows, with out-of-fold margins.

The span of the rows must start at the first feature.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from priory.data.folds import FoldPlan
from priory.data.labels import Labels
from priory.experts.text.sparse_rows import Rows
from priory.experts.text.svm_kernels import (
    binary_dual_step,
    find_freedom,
    multiclass_dual_step,
    sum_squares,
)
from priory.kernels.arrays import Floats, Singles
from priory.kernels.simd import LANES, aligned, padded
from priory.parallel import in_order


@dataclass(frozen=True)
class SVMSettings:
    n_folds: int = 4  # at least; few classes leave lanes to spare, and further folds are free
    n_passes: int = 3  # averaging over the folds makes up for stopping this early
    n_multiclass_passes: int = 2
    slack: float = 0.5  # over a row's mean squared length; more of it regularizes more
    balance: float = 0.3  # 1 would give a class as much weight as all the rest


class Fitted(NamedTuple):
    weights: Singles  # (features, classes)
    held_out: Singles  # (labeled rows, classes); only validation rows count
    echo: Singles | None = None  # (first unlabeled rows, classes): what each owes to itself


def fit_one_vs_rest(
    settings: SVMSettings,
    rows: Rows,
    labels: Labels,
    plan: FoldPlan,
    rng: np.random.Generator,
    emphasis: Floats,
) -> Fitted:
    """A support vector machine for each class and fold; the weights are the mean over folds.

    Features that tell a class from the rest are penalized less, as in Wang and Manning's NBSVM
    (2012); `emphasis` multiplies that.
    """
    folds, n_folds = plan.fold_of_rows(
        max(LANES // labels.n_classes, settings.n_folds)
    )  # spare lanes are free
    fitted, step = _empty(rows, labels), LANES // n_folds
    validation, freedom = rows[plan.validation], emphasis.astype(np.float32)

    def fit(job: tuple[int, np.random.Generator]) -> None:
        classes = np.arange(job[0], min(job[0] + step, labels.n_classes))
        lanes = np.arange(len(classes) * n_folds)
        signs = labels.signs(slice(job[0], job[0] + step))[:, lanes // n_folds]
        signs = padded(signs * (folds[:, None] != lanes % n_folds))
        table = _one_vs_rest(settings, rows, signs, labels.weight, freedom, job[1])
        mean = (np.arange(LANES)[:, None] // n_folds == np.arange(len(classes))) / n_folds
        fitted.weights[:, job[0] : job[0] + step] = table @ mean.astype(np.float32)
        unseen = folds[plan.validation, None] + lanes[::n_folds]
        scores = np.take_along_axis(validation.times(table), unseen, axis=1)
        fitted.held_out[plan.validation, job[0] : job[0] + step] = scores

    firsts = range(0, labels.n_classes, step)
    list(in_order(fit, list(zip(firsts, rng.spawn(len(firsts)), strict=True))))
    return fitted


def _one_vs_rest(
    settings: SVMSettings,
    rows: Rows,
    signs: Singles,
    weight: Floats,
    emphasis: Singles,
    rng: np.random.Generator,
) -> Singles:
    table, freedom = aligned(len(emphasis)), aligned(len(emphasis))
    squares, duals = aligned(len(rows)), aligned(len(rows))
    plus, minus = signs.clip(0), (-signs).clip(0)
    ones, lengths = np.ones(len(rows), np.float32), (rows.stops - rows.starts).astype(np.float32)
    n_terms = max(len(table), 1)
    odds = np.log((lengths @ plus + n_terms) / (lengths @ minus + n_terms))
    find_freedom(*rows.arrays, signs, odds[None], emphasis, table, freedom, squares)
    n_plus, n_minus = ones @ plus + 0.1, ones @ minus + 0.1
    slack = settings.slack * (ones @ (squares * (plus + minus))) / (n_plus + n_minus) + 1e-9
    slacks = padded(slack * (1 + plus * ((n_plus / n_minus) ** settings.balance - 1)))
    slacks /= weight.clip(1e-12)[:, None]
    for _ in range(settings.n_passes):
        order = rng.permutation(len(rows))
        binary_dual_step(*rows.arrays, order, signs, slacks, squares, freedom, duals, table)
    return table


def fit_multiclass(
    settings: SVMSettings,
    rows: Rows,
    labels: Labels,
    plan: FoldPlan,
    rng: np.random.Generator,
    emphasis: Floats,
) -> Fitted:
    """One machine for all classes in each fold. It spends itself on the classes that are alike."""
    folds, n_folds = plan.fold_of_rows(settings.n_folds)
    n_classes, seeds = labels.n_classes, rng.spawn(n_folds)
    freedom, squares = emphasis.astype(np.float32), np.zeros(len(rows))
    sum_squares(*rows.arrays, freedom, squares)
    slacks: Floats = (settings.slack * squares.mean() + 1e-9) / labels.weight.clip(1e-12)

    def fit(fold: int) -> tuple[Singles, Singles]:
        table, scratch = aligned(len(freedom), n_classes), aligned(1, n_classes)
        duals = np.zeros((len(rows), n_classes), np.float32)
        fixed = *rows.arrays, labels.index, slacks, squares, freedom
        for _ in range(settings.n_multiclass_passes):
            order = seeds[fold].permutation(np.flatnonzero(folds != fold))
            multiclass_dual_step(*fixed, order, duals, table, scratch)
        return table, rows[np.flatnonzero(folds == fold)].times(table)

    weights, held_out, _ = _empty(rows, labels)
    for fold, (table, scores) in enumerate(in_order(fit, range(n_folds))):
        weights += table[:, :n_classes]
        held_out[folds == fold] = scores[:, :n_classes]
    weights /= n_folds
    return Fitted(weights, held_out)


def _empty(rows: Rows, labels: Labels) -> Fitted:
    return Fitted(
        *(np.zeros((n, labels.n_classes), np.float32) for n in (len(rows.span), len(rows)))
    )

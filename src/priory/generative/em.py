"""Expectation-maximization over unlabeled rows, for any factors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from priory.data.blocks import blocks_of
from priory.data.labels import Labels
from priory.data.source import Source
from priory.data.table import Table
from priory.generative.counting import count, count_pooled
from priory.kernels.arrays import Floats
from priory.kernels.softmax import e_step_in_place
from priory.likelihoods.base import Scorer, log
from priory.likelihoods.summary import AnyFactor, Summary
from priory.model.model import fill_scores
from priory.parallel import in_order, serial_blas


class Expected(NamedTuple):
    """What an E step finds."""

    summary: Summary
    log_likelihood: float

    def plus(self, other: Expected) -> Expected:
        return Expected(self.summary + other.summary, self.log_likelihood + other.log_likelihood)


@dataclass(frozen=True)
class EStep:
    """Shares each unlabeled row among the classes, and summarizes all rows under `factors`."""

    bias: Floats
    scorers: Sequence[Scorer[Any]]
    factors: tuple[AnyFactor, ...]
    unlabeled_weight: float

    def __call__(self, table: Table, labels: Labels) -> Expected:
        width = sum(factor.view.width(table) for factor in self.factors) + labels.n_classes
        result_cells = sum(factor.n_keys for factor in self.factors) * labels.n_classes
        spans = blocks_of(table.n_rows, width, result_cells) or [(0, 0)]
        with serial_blas:
            return reduce(Expected.plus, in_order(partial(self._block, table, labels), spans))

    def _block(self, table: Table, labels: Labels, span: tuple[int, int]) -> Expected:
        block, labels = table.slice(*span), labels[slice(*span)]
        responsibilities = np.empty((block.n_rows, labels.n_classes))
        fill_scores(self.bias, self.scorers, block, responsibilities)
        class_weights, class_rows, log_likelihood = e_step_in_place(
            responsibilities, self.bias, labels.index, labels.weight, self.unlabeled_weight
        )
        soft = Labels(labels.index, labels.weight, labels.n_classes, responsibilities)
        statistics = tuple(each.summarize(block.read(each.view), soft) for each in self.factors)
        return Expected(
            Summary(self.factors, statistics, class_weights, class_rows), log_likelihood
        )


class EMResult(NamedTuple):
    summary: Summary
    objective: tuple[float, ...]  # log likelihood plus log prior, before each round
    converged: bool


def log_prior_of(summary: Summary, class_prior: Floats | None) -> Floats:
    weights = summary.class_weights if class_prior is None else class_prior
    return log(weights / weights.sum())


def start(source: Source, factors: Sequence[AnyFactor]) -> Summary:
    """The labeled fit, over the levels and words of all rows, with shrinkage targets fixed."""
    pooled = count_pooled(source, factors)
    source.keep(factor.view for factor in pooled.factors)
    labeled = count(source, pooled.factors)
    parts = zip(labeled.factors, labeled.statistics, pooled.statistics, strict=True)
    held = tuple(
        factor.held(ours, overall, pooled.class_weights) for factor, ours, overall in parts
    )
    source.keep(factor.view for factor in held)
    return replace(labeled, factors=held)


def run_em(
    source: Source,
    summary: Summary,
    *,
    unlabeled_weight: float,
    class_prior: Floats | None,
    tol: float,
    max_iter: int,
) -> EMResult:
    """Repeat E and M steps from `summary` until no parameter moves by `tol`."""
    objective: list[float] = []
    before = None
    while True:
        bias = log_prior_of(summary, class_prior)
        parts = zip(summary.factors, summary.statistics, strict=True)
        steps = [factor.step(statistics, summary.class_weights) for factor, statistics in parts]
        now = np.concatenate([np.exp(bias), *(step.parameters.ravel() for step in steps)])
        converged = before is not None and bool(np.abs(now - before).max() < tol)
        if converged or len(objective) >= max_iter:
            return EMResult(summary, tuple(objective), converged)
        e_step = EStep(bias, [step.scorer for step in steps], summary.factors, unlabeled_weight)
        summary, log_likelihood = source.reduce(e_step, Expected.plus)
        objective.append(float(log_likelihood + sum(step.log_prior for step in steps)))
        before = now

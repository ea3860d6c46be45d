"""Stacking under the sigmoid link. The weights are hierarchical, so that tags learn together.

A term has one weight for rare tags and one for common tags, learned from the cells of all tags. A
tag with enough rows then departs from those. A second round, on the first one's held-out scores,
learns what the other tags of a row say.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from priory.data.folds import FoldPlan
from priory.data.labels import Labels
from priory.data.sparse import Sparse
from priory.data.tag_labels import TagLabels, smoothed_rates
from priory.ensemble.stacking import Weights, minimize
from priory.experts.base import OutOfFold
from priory.kernels.arrays import Floats, Ints, Singles
from priory.kernels.sigmoid import sigmoid
from priory.model.tagging import IMAGINED_ROWS, Tagging, company

_THRESHOLDS = np.linspace(0.02, 0.9, 89)


@dataclass(frozen=True)
class TagStacking:
    half_common: float = 12.0  # rows, at which a tag takes half of each weight
    apart: float = 0.5  # the variance between a term's two weights, over that of their mean
    max_cells: int = 2**16  # from which the shared weights are learned
    min_rows: int = 4  # held out, for a tag to depart from them
    departure: float = 0.35  # its standard deviation, as a share of the weight
    bias_departure: float = 0.5  # in nats
    blur: float = 0.04  # of the threshold, over which F1 is averaged, since its peak is noisy
    doubt: float = 0.02  # F1 that a threshold must gain for each unit of log-odds from theory's

    def learn(
        self, fits: Sequence[OutOfFold], labels: TagLabels, plan: FoldPlan, named: bool
    ) -> Weights:
        """`named` says that tags exist without any row, so that a tag's only row can be judged."""
        held, totals = labels[plan.validation], labels.class_weights()
        has, own = held.truth(), held.weight.astype(np.float32)[:, None]
        # Each cell goes by the other rows' count of its tag, as a new row would.
        others = (totals.astype(np.float32) - has * own).clip(0)
        judged = labels.judged_weights()
        weight = held.judged() * own * ((others > 1e-3) | named)
        rates = labels.rates()
        log_prior = _logit(smoothed_rates(others, (judged - own).astype(np.float32)))
        cells = _Cells(has, weight, others / (others + self.half_common), log_prior)
        final = _Cells(has, weight, totals / (totals + self.half_common), _logit(rates))

        evidence = [fit.evidence[:, t] for fit in fits for t in range(fit.evidence.shape[1])]
        sizes = [fit.evidence.shape[1] for fit in fits]
        prior = np.array([v for f, n in zip(fits, sizes, strict=True) for v in np.full(n, f.prior)])
        penalty = np.array(
            [v for f, n in zip(fits, sizes, strict=True) for v in np.full(n, f.penalty)]
        )
        terms, bias, scores = self._fit(evidence, prior, penalty, len(prior), cells, final, 1.0)

        together = _together(labels)
        said = _company_left_out(sigmoid(scores), labels, plan, rates.astype(np.float32))
        prior, penalty = np.array([1.0, 0, 0]), np.array([100.0, 20, 20])
        among, shift, scores = self._fit([scores, *said], prior, penalty, 1, cells, final, 0.0)
        scores[(others <= 1e-3) & (not named)] = -np.inf  # no model would know that tag
        tagging = Tagging(together, totals, rates, np.vstack([among, shift]))
        tagging = self._with_threshold(tagging, probabilities := sigmoid(scores), held)
        tagging = _with_sureness(tagging, probabilities, held)
        by_fit = np.split(terms, np.cumsum(sizes, dtype=int))[:-1]
        for fit, weights in zip(fits, by_fit, strict=True):
            if fit.intercepts is not None:
                bias = bias + (weights * fit.intercepts).sum(axis=0)
        return Weights(by_fit, np.append(bias, 0), scores.astype(np.float64), tagging)

    def _fit(
        self,
        evidence: list[Singles],
        prior: Floats,
        penalty: Floats,
        n_positive: int,
        cells: _Cells,
        final: _Cells,
        prior_slope: float,
    ) -> tuple[Floats, Floats, Singles]:
        """The (terms, tags) weights, the tags' biases, and the held-out scores.

        The first `n_positive` terms cannot get a shared weight below 0.
        """
        ones = np.broadcast_to(np.float32(1), cells.has.shape)
        evidence = [*evidence, cells.log_prior, ones]
        center, penalty = np.r_[prior, prior_slope, 0], np.r_[penalty, 10, 1]
        drawn, stands_for = self._draw(_sum(evidence, center), cells)
        design = np.stack([term[drawn] for term in evidence])
        common = cells.common[drawn]
        design = design.repeat(2, axis=0)
        design[::2] *= 1 - common
        design[1::2] *= common
        pair = np.linalg.inv(1 + self.apart / 2 * np.array([[1, -1], [-1, 1]]) / 2)
        problem = _Shared(design, cells.has[drawn], stands_for, 2 * n_positive)
        best, _ = minimize(problem, center.repeat(2), np.kron(np.diag(penalty), pair))
        rare, gain = best[::2], best[1::2] - best[::2]
        scores = _sum(evidence, rare) + cells.common * _sum(evidence, gain)
        weights = rare[:, None] + gain[:, None] * final.common

        spreads = self.departure * np.abs(weights)
        spreads[-2], spreads[-1] = 0, self.bias_departure
        if not prior_slope:
            spreads[0], spreads[1:3] = 0.05, spreads[1:3] + 0.1
        for tag in np.flatnonzero((cells.has * cells.weight).sum(axis=0) >= self.min_rows):
            free = np.flatnonzero(spreads[:, tag])
            design = np.stack([evidence[term][:, tag] for term in free], dtype=np.float64)
            design *= spreads[free, tag, None]
            own = scores[:, tag], cells.has[:, tag], cells.weight[:, tag]
            moves, scores[:, tag] = _depart(design, *own)
            weights[free, tag] += moves * spreads[free, tag]
        return weights[:-2], weights[-2] * final.log_prior + weights[-1], scores

    def _draw(self, scores: Singles, cells: _Cells) -> tuple[tuple[Ints, ...], Singles]:
        """Cells, mostly of tags that a row has or may have, and the weight that each stands for."""
        chance = (cells.weight > 0).astype(np.float32)
        if chance.sum() > self.max_cells:
            likely = np.sqrt(sigmoid(scores)) * chance
            likely *= self.max_cells / 2 / likely.sum()
            sure = min(1, self.max_cells / 2 / max(cells.has.sum(), 1))
            chance *= np.where(cells.has > 0, sure, np.minimum(likely + likely.mean() / 4, 1))
        drawn = np.nonzero(np.random.default_rng(0).random(chance.shape, np.float32) < chance)
        return drawn, cells.weight[drawn] / chance[drawn]

    def _with_threshold(self, tagging: Tagging, probabilities: Singles, held: TagLabels) -> Tagging:
        """The one of best held-out F1, drawn toward half that F1, which is the best for calibrated
        probabilities (Lipton and others, 2014)."""
        weight = held.judged() * held.weight[:, None]
        has = held.truth() * weight
        if not has.any():  # halfway, on a log scale, from the usual rate to certainty
            return replace(tagging, threshold=min(float(tagging.rates.mean()) ** 0.5, 0.5))
        rows, tags = np.nonzero(probabilities >= _THRESHOLDS[0])
        bins = np.searchsorted(_THRESHOLDS, probabilities[rows, tags], "right") - 1
        hits, chosen = (
            np.bincount(bins, each[rows, tags], len(_THRESHOLDS))[::-1].cumsum()[::-1]
            for each in (has, weight)
        )
        near = np.exp(-0.5 * ((_THRESHOLDS[:, None] - _THRESHOLDS) / self.blur) ** 2)
        f1 = near @ (2 * hits / (chosen + has.sum())) / near.sum(axis=1)
        theory = np.clip((f1.max() * has.sum() + 3) / (has.sum() + 3) / 2, 0.02, 0.5)
        merit = f1 - (self.doubt + 1 / has.sum()) * np.abs(_logit(_THRESHOLDS) - _logit(theory))
        found = replace(tagging, threshold=float(_THRESHOLDS[merit.argmax()]))

        def f1_of(way: Tagging) -> float:
            decided = way.decide(probabilities)
            return float(2 * has[decided].sum() / (weight[decided].sum() + has.sum()))

        forced = replace(found, at_least_one=True)
        return forced if has.any(axis=1).all() and f1_of(forced) >= f1_of(found) else found


class _Cells(NamedTuple):
    """(held-out rows, tags), or what broadcasts to that."""

    has: Singles
    weight: Singles
    common: Any  # from 0 for a tag without rows, toward 1
    log_prior: Any


@dataclass(frozen=True)
class _Shared:
    """Log loss as a function of the weights that all tags share."""

    design: Singles  # (weights, cells)
    has: Singles
    weight: Singles
    n_terms: int

    def loss(self, point: Floats) -> tuple[float, Floats]:
        scores = point.astype(np.float32) @ self.design
        losses = np.logaddexp(0, scores) - self.has * scores
        return float((self.weight * losses).sum(dtype=np.float64)), sigmoid(scores)

    def derivatives(self, shares: Floats) -> tuple[Floats, Floats]:
        gradient = self.design @ (self.weight * (shares - self.has))
        scaled = self.design * np.sqrt(self.weight * shares * (1 - shares))
        return gradient.astype(np.float64), (scaled @ scaled.T).astype(np.float64)


def _depart(design: Any, start: Any, has: Any, weight: Any) -> tuple[Floats, Floats]:
    """One tag's departures, which are standard normal a priori, and its scores as they would be
    without each row."""
    moves = np.zeros(len(design))
    for _ in range(8):
        shares = sigmoid(start + moves @ design)
        slopes = weight * (shares - has)
        spread = np.linalg.inv(
            (design * (weight * shares * (1 - shares))) @ design.T + np.eye(len(moves))
        )
        step = spread @ (design @ slopes + moves)
        moves -= step / max(1, (longest := np.abs(step).max()) / 2)
        if longest < 0.05:
            break
    reach = np.einsum("tr,tr->r", spread @ design, design)
    leverage = np.minimum(reach * weight * shares * (1 - shares), 0.9)
    return moves, start + moves @ design + slopes * reach / (1 - leverage)


def _with_sureness(tagging: Tagging, probabilities: Singles, held: TagLabels) -> Tagging:
    """Tags are not independent, so the product of their chances needs calibrating."""
    odds = tagging.odds_of_sets(probabilities)
    right = ((tagging.decide(probabilities) * 2 - 1) * held.signs() >= 0).all(axis=1)
    spreads = np.array([0.15, 0.7])
    design = np.stack([odds, np.ones_like(odds)]) * spreads[:, None]
    slope, shift = (_depart(design, odds, right, held.weight)[0] * spreads).tolist()
    return replace(tagging, sureness=(max(1 + slope, 0.1), shift))


def _together(labels: TagLabels) -> Sparse:
    from scipy.sparse import diags_array

    has = labels.members().to_scipy()
    both = has.T @ diags_array(labels.weight) @ has
    return Sparse.from_scipy((both - diags_array(both.diagonal())).tocsr())


def _company_left_out(own: Singles, labels: TagLabels, plan: FoldPlan, rates: Singles) -> Singles:
    """(2, held-out rows, tags): the terms of `company`, each from counts without the row."""
    places = np.empty(len(labels), np.int64)
    places[plan.validation] = np.arange(len(own))

    def left_out(known: Labels, rows: Ints) -> Singles:
        assert isinstance(known, TagLabels)
        shares, has = own[places[rows]], known[rows].truth()
        mine = has * known.weight[rows, None].astype(np.float32)
        each = shares / (known.class_weights().astype(np.float32) - mine + IMAGINED_ROWS)
        foretold = each @ _together(known).to_scipy().astype(np.float32)
        foretold -= mine * (np.vecdot(each, has)[:, None] - each)
        return np.stack(company(shares, foretold, IMAGINED_ROWS * each, rates), axis=1)

    return np.asarray(plan.leave_one_out(labels, left_out).swapaxes(0, 1))


def _sum(evidence: list[Singles], weights: Floats) -> Singles:
    total = np.zeros(evidence[0].shape, np.float32)
    for term, weight in zip(evidence, weights.tolist(), strict=True):
        if weight:
            total += weight * term
    return total


def _logit(shares: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(shares / (1 - shares)))

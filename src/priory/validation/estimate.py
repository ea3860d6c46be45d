"""The accuracy to expect on the rows being filled, and the confidence that promises a given one."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from priory.kernels.arrays import Floats
from priory.validation.cross_validation import Drift, HeldOut, wilson_interval

_TRUST = 200  # labels at which their accuracy counts as much as the model's confidence
_EXTRAPOLATION = 0.25  # the error of a correction, as a share of its size
_UNSEEN = 0.02  # the variance, times the labels, between a fit and those that lacked a fold
_NEW_SHARE_ERROR = 0.3  # of its size
_RISK = 0.1  # that a promise fails
_STEPS = 200  # cut-offs that a model keeps


class Estimate(NamedTuple):
    accuracy: float
    interval: tuple[float, float]  # 95%


class Target(NamedTuple):
    """The rows to fill."""

    confidence: Floats  # the top probability of a sample of them
    n_rows: int
    new_share: float = 0.0  # of no known class


def estimate(held: HeldOut, target: Target | None = None, drift: Drift | None = None) -> Estimate:
    """Held-out accuracy, moved by as much as the model is surer or less sure of the target.

    Rows that were chosen for labeling are harder than the rest, and the model's confidence shows
    by how much (the difference of confidences; Guillory et al., 2021).
    """
    weight = held.labels.weight / held.labels.weight.sum()
    # Where nothing is learned, leaving a row out tips a tie against it; chance is the floor.
    chance = (held.labels.class_weights() / held.labels.weight.sum())[held.probabilities.argmax(1)]
    accuracy = max(held.accuracy, float(weight @ chance))
    n_rows = _effective_rows(held, held.right)
    variance = 0.0
    if drift is not None:
        accuracy, variance = accuracy - drift.loss, drift.error**2
    elif target is not None:
        sure = float(weight @ held.confidence)
        shift, gap = float(target.confidence.mean()) - sure, accuracy - sure
        # Few labels show their accuracy less exactly than calibrated confidence does, so a gap
        # between the two is partly luck, unless it is too wide for that.
        noise = (weight @ np.square(held.right - held.confidence) + 1e-9) / n_rows
        luck = gap * _TRUST / (n_rows + _TRUST) / (1 + (gap**2 / (12 * noise)) ** 2)
        accuracy += shift - luck
        variance = (_EXTRAPOLATION * shift) ** 2 + _UNSEEN / n_rows
    if target is not None:
        variance += (accuracy * min(target.new_share, 0.5) * _NEW_SHARE_ERROR) ** 2
        accuracy *= 1 - target.new_share
    accuracy = float(np.clip(accuracy, 0, 1))
    spread = max(accuracy * (1 - accuracy), 1 / (n_rows + 2))
    rarity = 1 / n_rows + variance / spread
    if target is not None:  # those rows are a draw of their own, in groups like these
        rarity += len(weight) / n_rows / target.n_rows
    return Estimate(accuracy, wilson_interval(accuracy, 1 / rarity))


def _effective_rows(held: HeldOut, right: Floats) -> float:
    """How many independent rows of equal weight would tell as much (Kish, 1965)."""
    weight = held.labels.weight / held.labels.weight.sum()
    misses = weight * (right - weight @ right)
    together, apart = np.square(np.bincount(held.groups, misses)).sum(), misses @ misses
    n_groups = np.count_nonzero(np.bincount(held.groups))
    effect = max(together / apart, 1) if apart else len(weight) / n_groups
    return float(1 / (weight @ weight) / effect)


def promises(
    held: HeldOut, confidence: Floats, others: Floats, novelty: Floats
) -> tuple[Floats, Floats]:
    """Falling cut-offs, and a lower bound on the accuracy of the rows at or above each.

    `confidence` is that of the held-out rows; `others` and `novelty` are of the rows to fill. The
    bound is Wilson's, which holds for each cut-off; taking the lowest that passes assumes that
    accuracy does not fall as confidence rises.
    """
    order = np.argsort(-confidence, kind="stable")
    ranked, weight = confidence[order], held.labels.weight[order]
    ends = np.flatnonzero(np.r_[ranked[1:] < ranked[:-1], True])
    ends = ends[np.unique(np.linspace(0, len(ends) - 1, _STEPS).astype(int))]
    total = np.cumsum(weight)[ends]
    accuracy = np.cumsum(weight * held.right[order])[ends] / total
    n_rows = total / weight.sum() * _effective_rows(held, held.right)
    z = NormalDist().inv_cdf(1 - _RISK)
    bounds = np.array([wilson_interval(a, n, z)[0] for a, n in zip(accuracy, n_rows, strict=True)])
    if len(others):  # no held-out row is of a new class, but some of these are
        kept = others >= ranked[ends, None]
        bounds *= 1 - kept @ novelty / kept.sum(axis=1).clip(1)
    return ranked[ends], bounds

"""Neighbors through an anchor graph (Liu, He and Chang, 2010).

Each row is linked to its few nearest anchors, which are the centers of small clusters. Labels
spread over anchors that share rows, so the unlabeled rows show them the way.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.data.labels import Labels
from priory.experts.embeddings.kernels import keep_largest
from priory.experts.embeddings.linear import one_hot
from priory.experts.microaggregation import GROUP_SIZE
from priory.features.vectors.geometry import unit_length
from priory.kernels.arrays import Floats, Ints, Singles
from priory.parallel import run_all, spans

# Saved models depend on these three.
_LINKS = 4
_TEMPERATURE = 0.1  # in cosines
_SMOOTHING = 0.3  # of the classes' shares

_ROWS_AT_A_TIME = 512


def links(points: NDArray[Any], anchors: Singles, n_links: int = _LINKS) -> Any:
    """Sparse (rows, anchors), in which a row sums to 1, or to 0 if its vector is missing."""
    from scipy.sparse import csr_array

    n_links, across = min(n_links, len(anchors)), anchors.T.astype(points.dtype)
    nearest = np.zeros((len(points), n_links), np.int32)
    cosines = np.full((len(points), n_links), -np.inf)

    def find(span: tuple[int, int]) -> None:
        rows = slice(*span)
        keep_largest(points[rows] @ across, nearest[rows], cosines[rows])

    run_all(find, spans(len(points), _ROWS_AT_A_TIME))
    shares = np.exp((cosines - cosines[:, :1]) / _TEMPERATURE)
    shares *= (points.any(axis=1) / shares.sum(axis=1))[:, None]
    entries = shares.astype(points.dtype).ravel(), nearest.ravel()
    return csr_array((*entries, np.arange(len(points) + 1) * n_links), (len(points), len(anchors)))


def log_shares(votes: NDArray[Any]) -> Floats:
    """Of each row's votes, against equal shares; zeros where there are no votes."""
    totals = votes.sum(axis=1, keepdims=True)
    shares = np.divide(votes * votes.shape[1], totals, out=np.ones_like(votes), where=totals > 1e-9)
    return np.asarray(np.log((shares + _SMOOTHING) / (1 + _SMOOTHING)))


@dataclass(frozen=True, eq=False)
class AnchorGraph:
    anchors: Singles
    labeled: Any  # the links of the labeled rows
    reach: Singles  # (anchors, anchors): how much of a label at one arrives at another
    balance: float

    @classmethod
    def of(
        cls, points: Singles, seeds: Singles, n_labeled: int, onward: float, balance: float
    ) -> AnchorGraph:
        """The first points are labeled. `onward` is the share of a label that takes each step."""
        members = links(points, seeds, 2).T.sign()
        # A model keeps the anchors, so each is the plain mean of several rows.
        anchors = unit_length((members @ points)[members.sum(axis=1) >= GROUP_SIZE])
        linked = links(points, anchors)
        if not onward:
            return cls(anchors, linked[:n_labeled], np.eye(len(anchors), dtype="f"), balance)
        steps = (linked.T @ linked).toarray()
        np.fill_diagonal(steps, 0)
        scales = (steps.sum(axis=1) + 1e-3) ** -0.5
        steps *= np.outer(-onward * scales, scales)
        np.fill_diagonal(steps, 1)
        return cls(anchors, linked[:n_labeled], _inverse(steps).clip(0), balance)

    def _sums(self, labels: Labels) -> Singles:
        return np.asarray(self.reach @ (self.labeled.T @ one_hot(labels)))

    def votes(self, labels: Labels) -> Singles:
        """Less for a large class, which would otherwise win wherever labels have come from far."""
        sizes = labels.class_weights().clip(1)
        return np.asarray(self._sums(labels) / sizes**self.balance, np.float32)

    def left_out(self, labels: Labels, rows: Ints) -> Floats:
        """These rows' evidence, each without the part of its own label that comes back to it."""
        linked, own = self.labeled[rows], one_hot(labels[rows])
        at, shares = (each.reshape(len(rows), -1) for each in (linked.indices, linked.data))
        back = np.einsum("ra,rab,rb->r", shares, self.reach[at[:, :, None], at[:, None]], shares)
        sums = linked @ self._sums(labels)
        rest = sums - back[:, None] * own
        rest *= rest > 1e-4 * sums  # less is rounding
        return log_shares(rest / (labels.class_weights() - own).clip(1) ** self.balance)


def _inverse(matrix: Singles) -> Singles:
    from scipy.linalg import lapack

    upper = lapack.spotri(lapack.spotrf(matrix)[0])[0]
    return np.asarray(upper + np.triu(upper, 1).T)

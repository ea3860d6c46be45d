"""Summing amounts by class, and scoring them with weights. Either side may be sparse."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from priory.data.labels import Labels
from priory.data.schema import Schema
from priory.data.sparse import Sparse, offsets_of
from priory.data.stored import require, require_finite, stored
from priory.data.table import for_kernels
from priory.features.numeric.values import ExportedValues, Matrix, Values, ValueView
from priory.kernels import linear
from priory.kernels.arrays import Codes, Floats
from priory.kernels.softmax import add_multiples, add_to_rows
from priory.likelihoods import bits
from priory.likelihoods.base import ByCell, ByColumn, ByWord, Joint, Scorer, Terms, margin
from priory.likelihoods.counts import Counts, zeros
from priory.symbolic import IMPOSSIBLE, Tensor

DENSE_CELLS = 2**22  # features times classes; past this, sums of sparse rows stay sparse


def sum_by_class(amounts: Matrix, labels: Labels, may_be_sparse: bool = False) -> Floats | Sparse:
    """(features, classes): the weighted sum of each class's rows."""
    n_features, n_classes = amounts.shape[1], labels.n_classes
    if labels.responsibilities is not None:
        if bits.are_worth_packing(amounts):
            return bits.sum_by_responsibility(amounts, labels)
        if not isinstance(amounts, Sparse):
            return np.ascontiguousarray(
                (labels.responsibilities.T @ amounts.astype(np.float64, copy=False)).T
            )
        sums = zeros(n_features, n_classes)
        linear.sum_by_responsibility(
            amounts.starts, amounts.indices, amounts.values, labels.responsibilities, sums
        )
        return sums
    if not isinstance(amounts, Sparse):
        sums = zeros(n_classes, n_features)
        linear.sum_dense_by_class(for_kernels(amounts), labels.index, labels.weight, sums)
        return np.ascontiguousarray(sums.T)
    if may_be_sparse and n_features * n_classes > DENSE_CELLS:
        rows = labels.labeled
        members = Sparse(
            offsets_of(labels.index >= 0), labels.index[rows], labels.weight[rows], n_classes
        )
        return Sparse.from_scipy((members.to_scipy().T.tocsr() @ amounts.to_scipy()).T.tocsr())
    sums = zeros(n_features, n_classes)
    starts, indices, values = amounts.starts, amounts.indices, amounts.values
    linear.sum_by_class(starts, indices, values, labels.index, labels.weight, sums)
    return sums


def seen_cells(totals: Matrix) -> Sparse:
    """The nonzero cells of a (features, classes) table."""
    if isinstance(totals, Sparse):
        return totals
    cells = np.flatnonzero(totals != 0)
    features, classes = np.divmod(cells, totals.shape[1])
    starts = offsets_of(np.bincount(features, minlength=len(totals)))
    values = totals.ravel()[cells].astype(np.float64, copy=False)
    return Sparse(starts, classes.astype(np.int32), values, totals.shape[1])


def sum_present(cells: Values, labels: Labels) -> Counts:
    """The sums of a likelihood that must also know how many cells each class had."""
    missing = None if cells.missing is None else sum_by_class(cells.missing, labels)
    assert not isinstance(missing, Sparse)
    return Counts(sum_by_class(cells.amounts, labels), missing=missing)


def present_weight(statistics: Counts, class_weights: Floats) -> Floats:
    """The weight of the rows that had each cell: (features, classes), or (classes,) for all."""
    if statistics.missing is None:
        return class_weights
    present = class_weights - statistics.missing
    return np.where(present > 1e-12 * class_weights, present, 0)


def add_product(amounts: Matrix, weights: Floats | Sparse, scores: Floats) -> None:
    """Add (rows, features) amounts times (features, classes) weights to the scores."""
    if bits.are_worth_packing(amounts) and not isinstance(weights, Sparse):
        bits.add_product(amounts, weights, scores)
        return
    if not isinstance(amounts, Sparse):
        dense = amounts.astype(np.float64, copy=False)
        scores += dense @ (weights.to_scipy() if isinstance(weights, Sparse) else weights)
        return
    rows = amounts.starts, amounts.indices, amounts.values
    if isinstance(weights, Sparse):
        linear.times_sparse(*rows, weights.starts, weights.indices, weights.values, scores)
    elif scores.shape[1] <= 4:
        linear.times_narrow(*rows, weights, scores)
    else:
        linear.times_dense(*rows, weights, scores)


def row_sums(amounts: Matrix) -> Floats:
    if isinstance(amounts, Sparse):
        return np.bincount(amounts.rows(), amounts.values, len(amounts)).astype(np.float64)
    return np.asarray(amounts.sum(axis=1, dtype=np.float64))


@stored("linear")
@dataclass(frozen=True, eq=False)
class Linear(Scorer[Values]):
    """A present cell adds `amount * (weights + shared) + at_zero`. All of these are finite."""

    view: ValueView
    weights: Floats | Sparse  # (features, classes)
    shared: Floats | None = None  # (classes,): the part of every weight that sparse ones leave out
    at_zero: Floats | None = None  # (features, classes)
    barrier: Linear | None = None  # a class is impossible where this scores above zero

    @cached_property
    def intercept(self) -> Floats | None:
        return None if self.at_zero is None else self.at_zero.sum(axis=0)

    def evidence(self, cells: Values, scores: Floats) -> None:
        add_product(cells.amounts, self.weights, scores)
        if self.shared is not None:
            add_multiples(row_sums(cells.amounts), self.shared, scores)
        if self.at_zero is not None:
            add_to_rows(cast(Floats, self.intercept), scores)
            if cells.missing is not None:
                add_product(cells.missing, -self.at_zero, scores)
        if self.barrier is not None:
            scores += self._barred(cells, scores.shape[1])

    def export(self, cells: ExportedValues) -> Tensor:
        scores = cells.amounts @ self.dense_weights()
        if self.at_zero is not None:
            scores += self.at_zero.sum(axis=0)
            if cells.missing is not None:
                scores -= cells.missing @ self.at_zero
        if self.barrier is not None:
            scores += (self.barrier.export(cells) > 0).choose(IMPOSSIBLE, 0)
        return scores

    def _barred(self, cells: Values, n_classes: int) -> Floats:
        assert self.barrier is not None
        violations = np.zeros((len(cells), n_classes))
        self.barrier.evidence(cells, violations)
        return np.where(violations > 0, -np.inf, 0)

    def dense_weights(self) -> Floats:
        """(features, classes), with the shared part in."""
        weights = self.weights
        dense = weights.to_scipy().toarray() if isinstance(weights, Sparse) else weights
        return np.asarray(dense if self.shared is None else dense + self.shared)

    def weights_at(self, features: Codes, classes: Codes) -> Floats:
        """The weight, with the shared part in, of each pair of a feature and a class."""
        weights = self.weights
        if isinstance(weights, Sparse):
            found = np.empty(len(features))
            table = weights.starts, weights.indices, weights.values
            linear.look_up_sparse(*table, features, classes, found)
        else:
            found = weights[features, classes]
        return found if self.shared is None else found + self.shared[classes]

    def terms(self, cells: Values, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        if isinstance(cells.amounts, Sparse):
            terms = self._sparse_terms(cells, cells.amounts, chosen, rival)
        else:
            weights = self.dense_weights().T
            nats = cells.amounts * (weights[chosen] - weights[rival])
            if self.at_zero is not None:
                present = 1 if cells.missing is None else cells.missing == 0
                nats += present * (self.at_zero.T[chosen] - self.at_zero.T[rival])
            terms = [ByColumn(self.view.columns, nats)]
        if self.barrier is not None:
            barred = margin(self._barred(cells, n_classes), chosen, rival)
            terms.append(Joint("never seen in a class", barred))
        return terms

    def _sparse_terms(
        self, cells: Values, amounts: Sparse, chosen: Codes, rival: Codes
    ) -> list[Terms]:
        rows, features = amounts.rows(), amounts.indices
        ours, theirs = chosen[rows], rival[rows]
        nats = amounts.values * (
            self.weights_at(features, ours) - self.weights_at(features, theirs)
        )
        rest: list[Terms] = []
        if self.at_zero is not None and self.intercept is not None:
            stored_part = self.at_zero[features, ours] - self.at_zero[features, theirs]
            zero_part = self.intercept[chosen] - self.intercept[rival]
            rest = [Joint("zero cells", zero_part - row_sums(amounts.with_values(stored_part)))]
            blank = cells.missing.values if isinstance(cells.missing, Sparse) else 0
            nats += stored_part * (1 - blank)
        if (words := self.view.words) is not None:
            return [ByWord(int(self.view.columns[0]), rows, words.gather(features), nats), *rest]
        return [ByCell(rows, self.view.columns[features], nats), *rest]

    def check(self, schema: Schema, n_classes: int) -> None:
        self.view.check(schema)
        shape = (self.view.n_features, n_classes)
        if isinstance(self.weights, Sparse):
            self.weights.check(shape)
        else:
            require_finite(self.weights, shape, "weights")
        if self.shared is not None:
            require_finite(self.shared, (n_classes,), "weights")
        if self.at_zero is not None:
            require_finite(self.at_zero, shape, "weights")
        if self.barrier is not None:
            require(self.barrier.view is self.view, "barrier")
            self.barrier.check(schema, n_classes)


def finite_log(probabilities: Floats) -> Floats:
    """The logarithm, but 0 at zero, where a barrier takes over."""
    return np.log(
        probabilities if probabilities.all() else np.where(probabilities > 0, probabilities, 1)
    )


def barrier_at_zeros(view: ValueView, rates: Floats) -> Linear | None:
    """Rules a class out wherever a row has an amount whose rate in that class is zero."""
    return None if rates.all() else Linear(view, (rates == 0).astype(np.float64))

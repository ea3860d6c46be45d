"""Which labeled rows are held out together. Every expert, stopping rule and score asks here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.data.labels import Labels
from priory.kernels.arrays import Codes, Flags, Floats, Ints, Singles


@dataclass(frozen=True, eq=False)
class FoldPlan:
    """Stratified folds that never split a group. Rows count among the labeled ones.

    Groups are put in one order, class by class, and dealt out like cards. So any number of folds
    comes from the same plan, and each gets its share of every class.

    >>> plan = FoldPlan.of(np.array([0, 0, 0, 1, 1, 1]), 2, groups=np.array([7, 7, 8, 9, 5, 5]))
    >>> [part.tolist() for part in plan.parts]
    [[0, 1, 4, 5], [2, 3]]
    """

    turns: Ints  # the place of each row's group in that order
    strata: Codes  # the classes that the order went by
    parts: list[Ints]  # the rows to hold out in turn: all folds, or only one

    @classmethod
    def of(
        cls, classes: Codes, n_folds: int, seed: Any = 0, groups: Ints | None = None
    ) -> FoldPlan:
        """`groups` has a number for each row; without it, each row is a group of its own."""
        first = group = np.arange(len(classes))
        if groups is not None:
            _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        order = np.random.default_rng(seed).permutation(len(first))
        # Large groups go first, so that the folds come out about equal.
        order = order[np.lexsort((-np.bincount(group)[order], classes[first[order]]))]
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return cls(places[group], classes, []).split(n_folds)

    def split(self, n_folds: int) -> FoldPlan:
        """The same groups in this many folds, or in one each where they are fewer."""
        folds = self.turns % n_folds
        return replace(
            self, parts=[np.flatnonzero(folds == k) for k in range(min(n_folds, self.n_groups))]
        )

    def holdout(self, share: float) -> FoldPlan:
        """Only one part is held out: about this share of the groups, spread over the classes."""
        chosen = np.diff(np.floor(np.arange(self.n_groups + 1) * share + 0.5)) > 0
        chosen[self.n_groups // 2] |= not chosen.any()
        return replace(self, parts=[np.flatnonzero(chosen[self.turns])])

    def among(self, kept: Flags) -> FoldPlan:
        """The same parts, of only these rows."""
        places = np.cumsum(kept) - 1
        parts = [places[part[kept[part]]] for part in self.parts]
        return FoldPlan(self.turns[kept], self.strata[kept], parts)

    @cached_property
    def n_groups(self) -> int:
        return int(self.turns.max(initial=-1)) + 1

    @cached_property
    def validation(self) -> Ints:
        """The rows of all parts, one part after another. Held-out evidence comes in this order."""
        return np.concatenate(self.parts)

    @property
    def is_holdout(self) -> bool:
        """Whether some rows are never held out."""
        return len(self.validation) < len(self.turns)

    def fold_of_rows(self, n_folds: int) -> tuple[Ints, int]:
        """For a solver with a number of fits of its own: each row's fit, and that number.

        A holdout needs one fit without its rows and one with all; the other rows are then in -1.
        """
        if not self.is_holdout:
            return self.turns % n_folds, n_folds
        folds = np.full(len(self.turns), -1)
        folds[self.validation] = 0
        return folds, 2

    def training_weights(self, weight: Floats) -> Floats:
        """(parts + 1, rows): the rows' weights without each part, and then with all."""
        weights = np.tile(weight, (len(self.parts) + 1, 1))
        for own, part in zip(weights, self.parts, strict=False):
            own[part] = 0
        return weights

    def leave_one_out(
        self, labels: Labels, score: Callable[[Labels, Ints], NDArray[Any]]
    ) -> NDArray[Any]:
        """Evidence for the validation rows from `score`, which takes each row's own weight out.

        That is not enough for a row of a group, so it is scored again without that whole group.
        """
        evidence, start = score(labels, self.validation), 0
        for part in self.parts:
            if (grouped := self._in_company[part]).any():
                rows = part[grouped]
                evidence[start + np.flatnonzero(grouped)] = score(labels.without(rows), rows)
            start += len(part)
        return evidence

    @cached_property
    def _in_company(self) -> Flags:
        return np.asarray(np.bincount(self.turns)[self.turns] > 1)

    def subsample(self, most: int, rng: np.random.Generator) -> tuple[Ints, Singles]:
        """Random rows that favor rare classes, and how many each stands for, with a mean of 1."""
        strata, sizes = self.strata, np.bincount(self.strata)
        if len(strata) <= most:
            return np.arange(len(strata)), np.ones(len(strata), np.float32)
        draws = rng.random(len(strata)) * np.sqrt(sizes)[strata]
        rows = np.sort(np.argpartition(draws, most)[:most])
        stands_for = sizes[strata[rows]] / np.bincount(strata[rows])[strata[rows]]
        return rows, (stands_for / stands_for.mean()).astype(np.float32)

"""Gradient boosting with early stopping: the expert for thresholds and interactions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from priory.data.sparse import offsets_of
from priory.experts.base import OutOfFold, weighted
from priory.experts.boosting import kernels, tag_kernels
from priory.experts.boosting.scorer import Trees
from priory.experts.boosting.splitting import LANES, MOST_DEPTH, MOST_IN_SET, grow
from priory.experts.tabular import FEW_LABELS, MANY_LABELS, TabularData, TabularExpert
from priory.kernels.arrays import Bytes, Codes, Floats, Ints, Singles

Tree = tuple[Bytes, Singles]  # its nodes, and their (classes, nodes) values


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The settings that depend on the number of labels."""

    depth: int = MOST_DEPTH
    first_rate: float  # noisy classes need short steps, and are learned in a few rounds
    rate: float
    min_rounds: int
    max_rounds: int
    patience: int  # rounds without a gain before it stops
    leaf_ridge: float = 1.0
    # On cuts and leaves, times the square of the held-out loss over the prior's: small leaves
    # learn noise where classes overlap, and rare patterns where they do not.
    noise_ridge: float = 50.0
    significance: float = 0.5  # the least gain of a cut, over what chance gives one


@dataclass(frozen=True)
class Boosting(TabularExpert):
    """One booster for each held-out part, all stopped at the same round and then averaged."""

    prior: float = 0.28
    # Few labels cannot tell when to stop, so shallow trees run for a fixed number of rounds.
    few: Schedule = Schedule(
        depth=3,
        first_rate=0.35,
        rate=0.35,
        min_rounds=28,
        max_rounds=28,
        patience=28,
        noise_ridge=0.0,
        significance=0.0,
    )
    some: Schedule = Schedule(
        first_rate=0.15, rate=0.35, min_rounds=12, max_rounds=100, patience=12
    )
    many: Schedule = Schedule(
        first_rate=0.08, rate=0.25, min_rounds=8, max_rounds=300, patience=16, leaf_ridge=0.5
    )
    ramp: int = 60  # rounds in which the rate grows by its first value
    rounds_a_check: int = 4  # a look at the held-out loss costs about as much as a tree
    min_progress: float = 1e-4  # nats a row; less is noise
    last_rounds: float = 0.3  # after a holdout, as a share of the first: its rows teach too
    drawn_share: float = 0.7  # of the rows, from which a tree's cuts are chosen, so trees differ
    drawn_cells: int = 2**21  # and at most this many cells, which place a cut well enough
    cut_ridge: float = 1.0
    level_toll: float = 0.5  # for each level that a cut groups, over what chance gains a cut
    max_work: float = 1.2e8  # rows times classes times rounds, which bounds the time
    max_values: int = 2**22  # nodes times classes, which bounds the model's size
    max_scores: int = 2**24  # rows times classes, which bounds the memory

    def suits_table(self, table: TabularData) -> bool:
        return len(table.labels) * table.labels.n_classes <= self.max_scores

    def _schedule(self, n_rows: int, n_classes: int) -> Schedule:
        if n_rows <= FEW_LABELS:
            return self.few
        schedule = self.some if n_rows < MANY_LABELS else self.many
        affordable = max(int(self.max_work / (n_rows * n_classes)), schedule.patience)
        return replace(schedule, max_rounds=min(schedule.max_rounds, affordable))

    def fit_table(self, table: TabularData, rng: np.random.Generator) -> OutOfFold:
        labels = table.labels
        kind = _TagGrower if table.has_tags else _Grower
        grower = kind(self, self._schedule(len(labels), labels.n_classes), table, rng)
        boosters = [_Booster(table, fit) for fit in range(len(table.plan.parts))]
        n_rounds = self._boost(grower, boosters, table)
        evidence = [grower.evidence(b.probabilities[:, b.part], b.prior).T for b in boosters]

        def finish(weight: Floats, _: object) -> list[Trees]:
            if len(boosters) == 1:
                boosters[0].weight = labels.weight.astype(np.float32)
                boosters[0].add_trees(grower, round(self.last_rounds * n_rounds))
            grown = [tree for booster in boosters for tree in booster.trees if len(tree[0]) > 1]
            if not grown:
                return []
            nodes, values = zip(*grown, strict=True)
            scaled = weighted(np.hstack(values).T, weight[0] / len(boosters))
            offsets = offsets_of(list(map(len, nodes)))
            return [Trees(grower.view, np.concatenate(nodes), offsets, scaled)]

        return OutOfFold(np.concatenate(evidence)[:, None], self.prior, finish)

    def _boost(self, grower: "_Grower", boosters: list["_Booster"], table: TabularData) -> int:
        """Leaves the boosters as they were at the round of least held-out loss, which it gives."""
        schedule, step = grower.schedule, self.rounds_a_check
        weight = table.labels.weight / table.labels.weight[table.plan.validation].sum()
        prior_loss = grower.entropy(boosters[0].prior)
        best_loss, best_rounds, best = np.inf, 0, []
        for rounds in range(step, schedule.max_rounds + 1, step):
            loss = 0.0
            for booster in boosters:
                booster.add_trees(grower, step)
                loss -= weight[booster.part] @ grower.logs(booster.probabilities, booster.part)
            grower.unexplained = min(loss / prior_loss, 1.0)
            if loss < best_loss - self.min_progress or rounds <= schedule.min_rounds:
                best_loss, best_rounds = loss, rounds
                best = [booster.probabilities.copy() for booster in boosters]
            size = sum(values.size for booster in boosters for _, values in booster.trees)
            if rounds >= best_rounds + schedule.patience or size > self.max_values:
                break
        for booster, probabilities in zip(boosters, best, strict=True):
            booster.trees, booster.probabilities = booster.trees[:best_rounds], probabilities
        return best_rounds


class _Grower:
    """The work space that all boosters of one fit share, under the softmax link."""

    def __init__(
        self, settings: Boosting, schedule: Schedule, table: TabularData, rng: np.random.Generator
    ) -> None:
        self.settings, self.schedule, self.rng = settings, schedule, rng
        self.view, self.index = table.view.codes, np.ascontiguousarray(table.labels.index)
        self.codes, self.columns = table.codes, np.ascontiguousarray(table.codes.T)
        n_rows, depth = len(self.index), schedule.depth
        self.own = self.index.astype(np.int64) * n_rows + np.arange(n_rows)
        self.lanes, self.size = np.zeros((n_rows, LANES), np.float32), np.zeros(n_rows, np.float32)
        self.rows, self.leaves = np.zeros(n_rows + 1, np.int32), np.zeros(n_rows, np.uint8)
        self.counts = np.zeros(((depth + 1) * self.view.starts[-1], LANES), np.float32)
        self.stack = np.zeros((depth + 1, 4), np.int32)
        self.nodes = np.zeros((2 ** (depth + 1), kernels.NODE_BYTES), np.uint8)
        self.ranked = np.zeros((MOST_IN_SET, 2), np.float32)
        self.contrasts = self._contrasts(table.labels.n_classes)
        self.n_drawn = min(settings.drawn_cells / len(self.columns), settings.drawn_share * n_rows)
        self.unexplained = 1.0  # the held-out loss, as a share of the prior's

    def add_tree(self, probabilities: Singles, weight: Singles, rate: float) -> Tree:
        """Grow a tree on the residuals, and update the (classes, rows) probabilities."""
        schedule, (start, turn) = self.schedule, self.rng.random(2).tolist()
        total = self._measure(probabilities, weight)
        step = max(total / self.n_drawn, 0.01)
        ridge = schedule.noise_ridge * self.unexplained**2
        rows = self.rows[: kernels.draw(self.size, step, start, self.rows)]
        contrasts = self.contrasts[int(turn * len(self.contrasts))]
        chance = self._sketch(rows, probabilities, weight, step, contrasts)
        n_nodes = grow(
            self.codes,
            self.view.starts,
            self.view.ordered,
            rows,
            self.lanes,
            schedule.depth,
            self.settings.cut_ridge + ridge,
            max(schedule.significance * chance, 1e-3),
            self.settings.level_toll * chance,
            self.ranked,
            self.counts,
            self.stack,
            self.nodes,
        )
        nodes = self.nodes[:n_nodes].copy()
        values = np.zeros((len(probabilities), n_nodes), np.float32)
        if n_nodes > 1:
            kernels.route(self.columns, nodes, self.leaves)
            sums, ridge = np.zeros((*values.shape, 2)), schedule.leaf_ridge + ridge
            self._advance(probabilities, weight, nodes, ridge, rate, sums, values)
        return nodes, values

    def evidence(self, probabilities: Singles, prior: Singles) -> Singles:
        return np.asarray(np.log(probabilities / prior))

    def entropy(self, prior: Singles) -> float:
        return float(-(prior * np.log(prior)).sum())

    def logs(self, probabilities: Singles, rows: Ints) -> Singles:
        """The log likelihood of each of these rows."""
        return np.asarray(np.log(probabilities.take(self.own[rows]) + 1e-6))

    def _contrasts(self, n_classes: int) -> Singles:
        """(turns, classes, 3), orthonormal. Past four classes, each tree draws its own three."""
        rank = min(n_classes - 1, LANES - 1)
        drawn = self.rng.standard_normal((1 if n_classes <= LANES else 128, n_classes, rank))
        contrasts = np.zeros((*drawn.shape[:2], LANES - 1), np.float32)
        contrasts[:, :, :rank] = np.linalg.qr(drawn - drawn.mean(axis=1, keepdims=True))[0]
        return contrasts

    def _measure(self, shares: Singles, weight: Singles) -> float:
        return kernels.measure(shares.reshape(-1), self.own, weight, self.size)

    def _sketch(
        self, rows: Codes, shares: Singles, weight: Singles, step: float, contrasts: Singles
    ) -> float:
        return kernels.sketch(
            rows, shares, self.index, weight, self.size, step, contrasts, self.lanes
        )

    def _advance(self, shares: Singles, *step: Any) -> None:
        kernels.newton_values(self.leaves, shares, self.index, *step)
        kernels.advance(self.leaves, np.exp(step[-1]), shares, self.size)


class _TagGrower(_Grower):
    """Under the sigmoid link. All tags share each tree's cuts."""

    def __init__(
        self, settings: Boosting, schedule: Schedule, table: TabularData, rng: np.random.Generator
    ) -> None:
        super().__init__(settings, schedule, table, rng)
        self.signs = np.ascontiguousarray(table.signs.T)
        self.slopes, self.mass = np.empty_like(self.signs), np.empty_like(self.size)

    def evidence(self, probabilities: Singles, prior: Singles) -> Singles:
        return np.log(probabilities / prior * (1 - prior) / (1 - probabilities))

    def entropy(self, prior: Singles) -> float:
        return super().entropy(prior) + super().entropy(1 - prior)

    def logs(self, probabilities: Singles, rows: Ints) -> Singles:
        signs = self.signs[:, rows]
        return np.asarray(np.log(signs * probabilities[:, rows] + (signs <= 0)).sum(axis=0))

    def _contrasts(self, n_classes: int) -> Singles:
        return super()._contrasts(n_classes + 1)[:, 1:]

    def _measure(self, shares: Singles, weight: Singles) -> float:
        tag_kernels.residuals(shares, self.signs, self.slopes, self.mass)
        return float(np.multiply(weight, np.sqrt(self.mass), out=self.size).sum())

    def _sketch(
        self, rows: Codes, shares: Singles, weight: Singles, step: float, contrasts: Singles
    ) -> float:
        scale = weight[rows] * np.maximum(step / self.size[rows].clip(1e-30), 1)
        lanes = np.c_[self.mass[rows], (contrasts.T @ self.slopes).T[rows]] * scale[:, None]
        self.lanes[rows] = lanes
        return float(np.square(lanes[:, 1:]).sum() / (lanes[:, 0].sum() + 1e-30))

    def _advance(self, shares: Singles, *step: Any) -> None:
        tag_kernels.newton_values(self.leaves, shares, self.signs, *step)
        tag_kernels.advance(self.leaves, np.exp(step[-1]), shares)


class _Booster:
    """The trees of the fit that goes without one part of the rows."""

    def __init__(self, table: TabularData, fit: int) -> None:
        self.part, self.weight = table.plan.parts[fit], table.weights[fit].astype(np.float32)
        self.prior = table.class_prior(fit).astype(np.float32)[:, None]
        self.probabilities = np.repeat(self.prior, len(self.weight), axis=1)
        self.trees: list[Tree] = []

    def add_trees(self, grower: _Grower, n_rounds: int) -> None:
        schedule, ramp = grower.schedule, grower.settings.ramp
        for _ in range(n_rounds):
            rate = min(schedule.first_rate * (1 + len(self.trees) / ramp), schedule.rate)
            self.trees.append(grower.add_tree(self.probabilities, self.weight, rate))

"""Small tables counted on each other's residuals: the expert for thresholds and interactions."""

from typing import NamedTuple

import numpy as np

from priory.data.sparse import offsets_of
from priory.ensemble.stacking import Candidate
from priory.experts.boosting import kernels as trees
from priory.experts.boosting.scorer import Trees
from priory.experts.boosting.splitting import LANES, MOST_DEPTH, MOST_IN_SET, NODE_BYTES, grow
from priory.experts.tabular import FEW_LABELS, MANY_LABELS, Trial
from priory.kernels.arrays import Bytes, Floats, Ints, Singles

_PRIOR = 0.28
_ROUNDS_A_CHECK = 4
_MOST_VALUES = 2**22  # nodes times classes in the model
_MOST_WORK = 1.2e8  # rows times classes times rounds
_DRAWN_SHARE, _DRAWN_CELLS = 0.7, 2**21  # at most, of the rows from which a tree's cuts are chosen
_CUT_RIDGE = 1.0
_TOLL = 0.5  # for each level that a cut may group, as a share of what chance gains a cut
_LEAST_GAIN = 1e-4  # nats a row
_RAMP = 60  # rounds in which the rate grows by its first value
_LAST_ROUNDS = 0.3  # as a share of the first; they let the held-out rows teach too


class _Plan(NamedTuple):
    depth: int
    first_rate: float  # noisy classes need short steps, and are learned in a few rounds
    rate: float
    least_rounds: int
    most_rounds: int
    patience: int  # rounds without a gain before it stops
    leaf_ridge: float = 1.0
    noise_ridge: float = 50.0  # on cuts and leaves, times the square of the share left unexplained
    significance: float = 0.5  # the least gain of a cut, over what chance gives one


def _plan(trial: Trial) -> _Plan:
    n_rows, n_classes = len(trial.labels), trial.labels.n_classes
    if n_rows <= FEW_LABELS:
        return _Plan(3, 0.35, 0.35, 28, 28, 28, noise_ridge=0.0, significance=0.0)
    most = int(np.clip(_MOST_WORK / (n_rows * n_classes), 16, 300))
    if n_rows < MANY_LABELS:
        return _Plan(MOST_DEPTH, 0.15, 0.35, 12, min(most, 100), 12)
    return _Plan(MOST_DEPTH, 0.08, 0.25, 8, most, 16, leaf_ridge=0.5)


class _Grower:
    """The work space that all boosters of one trial share."""

    def __init__(self, trial: Trial, plan: _Plan, rng: np.random.Generator) -> None:
        self.plan, self.rng, self.view = plan, rng, trial.view.codes
        self.codes, self.columns = trial.codes, np.ascontiguousarray(trial.codes.T)
        self.index = np.ascontiguousarray(trial.labels.index)
        n_rows, n_classes = len(self.index), trial.labels.n_classes
        self.own = self.index.astype(np.int64) * n_rows + np.arange(n_rows)
        self.lanes, self.size = np.zeros((n_rows, LANES), np.float32), np.zeros(n_rows, np.float32)
        self.rows, self.leaves = np.zeros(n_rows + 1, np.int32), np.zeros(n_rows, np.uint8)
        self.counts = np.zeros(((plan.depth + 1) * self.view.starts[-1], LANES), np.float32)
        self.stack = np.zeros((plan.depth + 1, 4), np.int32)
        self.nodes = np.zeros((2 ** (plan.depth + 1), NODE_BYTES), np.uint8)
        self.ranked = np.zeros((MOST_IN_SET, 2), np.float32)
        self.contrasts = _contrasts(n_classes, rng)
        self.n_drawn = min(_DRAWN_CELLS / len(self.columns), _DRAWN_SHARE * n_rows)
        # Small leaves learn noise where classes overlap, and rare patterns where they do not.
        self.unexplained = 1.0  # the held-out loss, as a share of the prior's

    def add_tree(self, shares: Singles, weight: Singles, rate: float) -> tuple[Bytes, Singles]:
        """Grow a tree on the residuals and update `shares`. Gives its nodes and their values."""
        plan, (start, turn) = self.plan, self.rng.random(2).tolist()
        total = trees.measure(shares.reshape(-1), self.own, weight, self.size)
        step = max(total / self.n_drawn, 0.01)
        ridge = plan.noise_ridge * self.unexplained**2
        rows = self.rows[: trees.draw(self.size, step, start, self.rows)]
        contrasts = self.contrasts[int(turn * len(self.contrasts))]
        chance = trees.sketch(
            rows, shares, self.index, weight, self.size, step, contrasts, self.lanes
        )
        n_nodes = grow(
            self.codes,
            self.view.starts,
            self.view.ordered,
            rows,
            self.lanes,
            plan.depth,
            _CUT_RIDGE + ridge,
            max(plan.significance * chance, 1e-3),
            _TOLL * chance,
            self.ranked,
            self.counts,
            self.stack,
            self.nodes,
        )
        nodes, values = self.nodes[:n_nodes].copy(), np.zeros((len(shares), n_nodes), np.float32)
        if n_nodes > 1:
            trees.route(self.columns, nodes, self.leaves)
            sums, ridge = np.zeros((*values.shape, 2)), plan.leaf_ridge + ridge
            trees.newton_values(
                self.leaves, shares, self.index, weight, nodes, ridge, rate, sums, values
            )
            trees.advance(self.leaves, np.exp(values), shares, self.size)
        return nodes, values


def _contrasts(n_classes: int, rng: np.random.Generator) -> Singles:
    """(turns, classes, 3), orthonormal. Past four classes, each tree draws its own three."""
    rank = min(n_classes - 1, LANES - 1)
    drawn = rng.standard_normal((1 if n_classes <= LANES else 128, n_classes, rank))
    contrasts = np.zeros((*drawn.shape[:2], LANES - 1), np.float32)
    contrasts[:, :, :rank] = np.linalg.qr(drawn - drawn.mean(axis=1, keepdims=True))[0]
    return contrasts


class _Booster:
    """The trees of the fit that goes without one part of the rows."""

    def __init__(self, trial: Trial, part: Ints, weight: Floats) -> None:
        self.part, self.weight = part, weight.astype(np.float32)
        prior = trial.labels.class_weights() + 1e-6
        self.prior = (prior / prior.sum()).astype(np.float32)[:, None]
        self.shares = np.repeat(self.prior, len(weight), axis=1)
        self.trees: list[tuple[Bytes, Singles]] = []

    def add_trees(self, grower: _Grower, n_rounds: int) -> None:
        plan = grower.plan
        for _ in range(n_rounds):
            rate = min(plan.first_rate * (1 + len(self.trees) / _RAMP), plan.rate)
            self.trees.append(grower.add_tree(self.shares, self.weight, rate))


def boosted(trial: Trial, rng: np.random.Generator) -> Candidate:
    """One booster for each held-out part, all stopped at the same round and then averaged."""
    plan, labels = _plan(trial), trial.labels
    grower = _Grower(trial, plan, rng)
    boosters = [_Booster(trial, *fit) for fit in zip(trial.parts, trial.weights, strict=False)]
    held_weight = sum(labels.weight[part].sum() for part in trial.parts)
    prior_loss = float(-(boosters[0].prior * np.log(boosters[0].prior)).sum())
    best_loss, best_rounds, best_shares = np.inf, 0, []
    for rounds in range(_ROUNDS_A_CHECK, plan.most_rounds + 1, _ROUNDS_A_CHECK):
        loss = 0.0
        for booster in boosters:
            booster.add_trees(grower, _ROUNDS_A_CHECK)
            own = booster.shares.take(grower.own[booster.part])
            loss -= labels.weight[booster.part] @ np.log(own + 1e-6) / held_weight
        grower.unexplained = min(loss / prior_loss, 1.0)
        if loss < best_loss - _LEAST_GAIN or rounds <= plan.least_rounds:
            best_loss, best_rounds = loss, rounds
            best_shares = [booster.shares.copy() for booster in boosters]
        size = sum(values.size for booster in boosters for _, values in booster.trees)
        if rounds >= best_rounds + plan.patience or size > _MOST_VALUES:
            break
    evidence = []
    for booster, shares in zip(boosters, best_shares, strict=True):
        booster.trees, booster.shares = booster.trees[:best_rounds], shares
        evidence.append(np.log(shares[:, booster.part] / booster.prior).T)

    def finish(weight: Floats, _: object) -> list[Trees]:
        if len(boosters) == 1:
            boosters[0].weight = labels.weight.astype(np.float32)
            boosters[0].add_trees(grower, round(_LAST_ROUNDS * best_rounds))
        grown = [tree for booster in boosters for tree in booster.trees if len(tree[0]) > 1]
        if not grown:
            return []
        nodes, values = zip(*grown, strict=True)
        scaled = np.ascontiguousarray(np.hstack(values).T * np.float32(weight[0] / len(boosters)))
        return [
            Trees(grower.view, np.concatenate(nodes), offsets_of(list(map(len, nodes))), scaled)
        ]

    return trial.candidate(np.concatenate(evidence)[:, None], _PRIOR, finish)

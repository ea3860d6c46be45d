"""The kernels and optimizers behind the default recipe, each against a slow twin."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from priory.backprop.losses import softmax_cross_entropy
from priory.backprop.network import Network
from priory.data.convert import as_table
from priory.ensemble.stacking import learn_weights
from priory.experts.base import OutOfFold
from priory.experts.boosting import kernels as trees
from priory.experts.boosting import splitting as growing
from priory.experts.logistic_solver import Dense, fit_logistic
from priory.experts.mlp import kernels as layers
from priory.features.binned_table import Features
from priory.features.numeric.calendar import Calendar


def best_gain(codes, ordered, lanes):
    def worth(rows):
        sums = lanes[rows].sum(axis=0, dtype=float)
        return sums[1:] @ sums[1:] / (sums[0] + 1)

    ranges = [(low, high) for low in (0, 1) for high in range(low, 6)]
    return max(
        worth(inside := (low <= column) & (column <= high)) + worth(~inside)
        for column, is_ordered in zip(codes.T, ordered, strict=True)
        for low, high in (ranges if is_ordered else [(code, code) for code in range(6)])
        if 0 < np.sum((low <= column) & (column <= high)) < len(column)
    ), worth


@pytest.mark.parametrize("seed", range(5))
def test_every_cut_is_the_best_one(seed):
    rng, depth = np.random.default_rng(seed), 3
    codes, ordered = rng.integers(6, size=(300, 4), dtype=np.uint8), np.arange(4) < 2
    lanes = np.column_stack([np.ones(300), rng.normal(size=(300, 3))]).astype(np.float32)
    nodes, starts = np.zeros((16, 12), np.uint8), np.arange(0, 25, 6, dtype=np.int32)
    n_nodes = growing.grow(
        *(codes, starts, ordered, np.arange(300, dtype=np.int32), lanes, depth),
        *(1.0, 1e-3, 1e9, np.zeros((64, 2), np.float32)),
        *(np.zeros((4 * 24, 4), np.float32), np.zeros((4, 4), np.int32), nodes),
    )
    reached = np.zeros(300, np.uint8)
    for node, (column, low, width, child) in enumerate(nodes[:n_nodes, :4].tolist()):
        if child:
            here = reached == node
            inside = (low <= codes[here, column]) & (codes[here, column] <= low + width)
            gain, worth = best_gain(codes[here], ordered, lanes[here])
            assert worth(inside) + worth(~inside) == pytest.approx(gain, rel=1e-4)
            reached[here] = child + ~inside
    leaves = np.empty(300, np.uint8)
    trees.route(np.ascontiguousarray(codes.T), nodes[:n_nodes], leaves)
    assert n_nodes > 7
    assert np.array_equal(leaves, reached)


def test_a_cut_groups_levels_that_act_alike():
    rng, high = np.random.default_rng(0), [1, 7, 8, 30, 63]
    codes, lanes = rng.integers(64, size=(3_000, 1), dtype=np.uint8), np.zeros((3_000, 4), "f4")
    lanes[:, 0], lanes[:, 2] = 1, np.isin(codes[:, 0], high) + rng.normal(0, 0.1, 3_000)
    nodes, leaves = np.zeros((4, 12), np.uint8), np.empty(3_000, np.uint8)
    growing.grow(
        *(codes, np.array([0, 64], np.int32), np.array([False]), np.arange(3_000, dtype=np.int32)),
        *(lanes, 1, 1.0, 1e-3, 0.01, np.zeros((64, 2), np.float32)),
        *(np.zeros((2 * 64, 4), np.float32), np.zeros((2, 4), np.int32), nodes),
    )
    trees.route(np.ascontiguousarray(codes.T), nodes[:3], leaves)
    assert np.array_equal(leaves == 2, np.isin(codes[:, 0], high))


def test_a_round_of_boosting():
    rng = np.random.default_rng(0)
    shares = np.ascontiguousarray(rng.dirichlet(np.ones(3), 50).T, np.float32)
    index, weight = rng.integers(3, size=50, dtype=np.int32), rng.random(50, np.float32)
    leaves = rng.integers(1, 3, size=50, dtype=np.uint8)
    nodes = np.array([[0, 0, 0, 1], [0, 0, 0, 0], [0, 0, 0, 0]], np.uint8)
    values = np.zeros((3, 3), np.float32)
    trees.newton_values(leaves, shares, index, weight, nodes, 1.0, 0.5, np.zeros((3, 3, 2)), values)
    members = np.column_stack([leaves > 0, leaves == 1, leaves == 2]) * weight[:, None]
    residuals = np.eye(3)[:, index] - shares
    steps = residuals @ members / (shares * (1 - shares) @ members + 1)
    assert np.allclose(values, 0.5 * steps, atol=1e-6)

    expected = shares * np.exp(values)[:, leaves]
    trees.advance(leaves, np.exp(values), shares, np.empty(50, np.float32))
    assert np.allclose(shares, expected / expected.sum(axis=0))


def test_rows_are_drawn_in_proportion_to_their_size():
    size, rows, drawn = np.array([0, 0.1, 2, 0.5, 0, 0.25], np.float32), np.zeros(6, np.int32), []
    for start in (np.arange(100) + 0.5) / 100:
        drawn += rows[: trees.draw(size, 1.0, start, rows)].tolist()
    assert np.bincount(drawn).tolist() == [0, 10, 100, 50, 0, 25]


def test_conjugate_gradients_reach_the_minimum_of_each_fit():
    rng = np.random.default_rng(0)
    matrix, index = rng.normal(size=(80, 4)).astype(np.float32), rng.integers(3, size=80)
    row_weights = rng.random((2, 80))
    fits = fit_logistic(Dense(matrix, np.eye(4, dtype="f4")), index, row_weights, 3, 25)
    for fit, weight in zip(fits, row_weights, strict=True):

        def loss(flat, weight=weight):
            scores = matrix @ flat.reshape(3, 4).T + np.log(np.bincount(index, weight) + 0.5)
            return -weight @ log_softmax(scores, axis=1)[np.arange(80), index] + flat @ flat / 2

        assert np.allclose(fit.ravel(), minimize(loss, np.zeros(12)).x, atol=1e-3)


@pytest.mark.parametrize("n_layers", [1, 2, 3])
def test_a_step_of_the_network_follows_the_gradient_of_backpropagation(n_layers):
    rng, width = np.random.default_rng(0), layers.WIDTH
    table = as_table(pl.DataFrame({"a": rng.normal(size=9), "b": list("xyzxyzxyz")}))
    view, index = Features.of(table, np.arange(2)), rng.integers(3, size=9, dtype=np.int32)
    weight, log_shares = rng.random(9, np.float32), np.log([0.2, 0.3, 0.5], dtype=np.float32)
    sizes = [view.n_features, *[width] * n_layers, 3]
    network = Network.random(sizes, "relu", True, rng)
    network.biases[-1][:] = log_shares
    outputs, values = network.forward(table.read(view))
    softmax_cross_entropy(outputs, index, weight.astype(float))

    def stacked(arrays):
        hidden = [arrays[f"{name}{i + 1}"] for i in range(n_layers) for name in "wb"]
        return np.vstack([*hidden, arrays[f"w{n_layers + 1}"].T])

    gradient, before = stacked(network.graph.backward(values, outputs)), stacked(network.parameters)
    after, decays = before.copy(), rng.random(len(before), np.float32)
    work = [(3, *after.shape), (n_layers, 9, width), (n_layers, 9, width), (9, 3), (width, width)]
    layers.descend(
        *(table.read(view.codes), view.codes.starts, view.places, view.amounts),
        *(
            index,
            np.empty((0, 0), np.float32),
            weight,
            log_shares,
            np.arange(9, dtype=np.int32)[None],
        ),
        *(np.array([0.5], np.float32), decays, after, *(np.zeros(s, np.float32) for s in work)),
    )
    move = 0.1 * gradient / (np.abs(gradient) + 0.01) + decays[:, None] * before
    assert np.allclose(after, before - 0.5 * move, atol=1e-4)


def noisy_votes(n_rows):
    """Terms whose true weights are 2 and 0, and one that points the wrong way."""
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=n_rows, dtype=np.int32)
    evidence = rng.normal(size=(n_rows, 3, 3)) + np.eye(3)[classes, None] * [[2], [0], [-1]]
    return evidence.astype(np.float32), classes


def weights_of(evidence, classes, weight, intercepts=None):
    candidate = OutOfFold(evidence, 0.3, None, penalty=1.0, intercepts=intercepts)
    return learn_weights([candidate], classes, weight, np.full(3, 100.0))


def test_weights_are_calibrated_and_never_negative():
    evidence, classes = noisy_votes(5000)
    (terms,) = weights_of(evidence, classes, np.ones(5000)).terms
    assert terms == pytest.approx([2, 0, 0], abs=0.1)
    assert terms[2] == 0


def test_held_out_scores_come_close_to_refitting_without_the_row():
    evidence, classes = noisy_votes(40)
    whole = weights_of(evidence, classes, np.ones(40))
    refits = [weights_of(evidence, classes, 1.0 * (np.arange(40) != row)) for row in range(40)]
    exact = np.array([r.terms[0] @ row + r.bias for r, row in zip(refits, evidence, strict=True)])
    seen = whole.terms[0] @ evidence + whole.bias

    def loss(scores):
        return -log_softmax(scores, axis=1)[np.arange(40), classes].sum()

    assert abs(loss(whole.held_out) - loss(exact)) < (loss(exact) - loss(seen)) / 2


def test_intercepts_go_to_the_bias():
    evidence, classes = noisy_votes(100)
    plain = weights_of(evidence, classes, np.ones(100))
    moved = weights_of(evidence, classes, np.ones(100), np.eye(3, dtype=np.float32))
    assert np.allclose(moved.bias - plain.bias, plain.terms[0])


def test_calendar_against_polars():
    seconds = np.random.default_rng(0).integers(-4e9, 4e9, 200)
    dates = pl.Series("at", (1000 * seconds).astype("M8[ms]")).scatter(0, None)
    parts = [dates.dt.hour(), dates.dt.weekday() - 1, dates.dt.day() - 1, dates.dt.month() - 1]
    codes = as_table(dates.to_frame()).read(Calendar(np.array([0])))
    assert np.array_equal(codes.T, [part.fill_null(-1).to_numpy() for part in parts])


def test_features_keep_the_order_of_numbers_and_tell_levels_apart():
    sizes = np.sort(np.random.default_rng(0).lognormal(size=300)) + 1e9
    frame = pl.DataFrame({"size": sizes, "same": 1, "color": ["red", "green", "blue"] * 100})
    table = as_table(frame)
    view = Features.of(table, np.arange(3))
    features = table.read(view)
    assert view.columns.tolist() == [0, 2, 2, 2]
    assert (np.diff(features[:, 0]) >= 0).all()
    assert features[:, 0].std() == pytest.approx(1, abs=0.15)
    assert (features[:3, 1:] > 0).tolist() == np.eye(3, dtype=bool)[::-1].tolist()
    unseen = as_table(frame[:1].with_columns(size=None, color=pl.lit("pink")), table.schema)
    assert not unseen.read(view).any()

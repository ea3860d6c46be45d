import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax

from priory.data.folds import FoldPlan
from priory.data.labels import Labels
from priory.data.sparse import Sparse
from priory.experts.text import em_kernels as kernels
from priory.experts.text import linear_svm as margins
from priory.experts.text.multinomials import add_left_out, log_ratios
from priory.experts.text.sparse_rows import Rows
from priory.kernels.simd import LANES, aligned, padded


def random_rows(n_rows, n_features):
    dense = sparse.random_array(
        (n_rows, n_features), density=0.5, random_state=np.random.default_rng(0)
    ).toarray()
    return dense, Rows.of(Sparse.from_scipy(sparse.csr_array(dense)))


def test_lanes_fill_whole_cache_lines():
    for n_columns, width in [(1, LANES), (LANES, LANES), (LANES + 1, 2 * LANES)]:
        table = aligned(3, n_columns)
        assert (table.shape, table.ctypes.data % 64) == ((3, width), 0)


def test_rows_split_by_feature():
    dense, rows = random_rows(20, 19)
    chosen, identity = np.array([5, 2, 19]), padded(np.eye(19))
    for part, kept in zip(rows[chosen].split(4), (range(4), range(4, 19)), strict=True):
        expected = dense[chosen] * np.isin(np.arange(19), kept)
        np.testing.assert_allclose(part.times(identity)[:, :19], expected, rtol=1e-6)


def test_profile_scores_equal_a_fit_without_the_row():
    dense, rows = random_rows(15, 12)
    rng = np.random.default_rng(0)
    shares = rng.random((15, 20)) * (rng.random((15, 20)) < 0.6)
    scale = rng.uniform(5, 5000, 12).astype(np.float32)

    def slow_ratios(kept):
        sums = dense[kept].T @ shares[kept]
        return np.log1p(sums / sums.sum(axis=0) * scale[:, None])

    scores, ratios = aligned(15, 20), np.empty((12, 20), np.float32)
    add_left_out(rows, scale, padded(shares), 1.0, scores)
    log_ratios(rows, scale, padded(shares), ratios)
    expected = [dense[row] @ slow_ratios(np.arange(15) != row) for row in range(15)]
    np.testing.assert_allclose(scores[:, :20], expected, atol=3e-3)
    np.testing.assert_allclose(ratios, slow_ratios(slice(None)), atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 16, 21])
def test_shares_agree_with_their_slow_twin(n_classes):
    rng = np.random.default_rng(0)
    raw = rng.normal(0, 9, size=(50, n_classes))
    factors, centered = rng.random((1, n_classes)), raw - raw.mean(axis=1, keepdims=True)
    scores, pulls = padded(raw), aligned(1, n_classes)
    square = kernels.center(scores, padded(factors > 0), n_classes)
    assert square == pytest.approx(np.sum(centered**2), rel=1e-4)

    expected = softmax(0.7 * centered + np.log(factors), axis=1)
    kernels.exponentiate(scores, 0.7)
    kernels.sum_pulls(scores, padded(factors), pulls)
    np.testing.assert_allclose(pulls[:, :n_classes] * factors, [expected.sum(axis=0)], rtol=1e-3)
    kernels.share_out(scores, padded(factors), 2.0, 0.1)
    expected *= 2 * (expected > 0.1 * expected.max(axis=1, keepdims=True))
    np.testing.assert_allclose(scores, padded(expected), rtol=1e-3)


def test_each_lane_minimizes_its_own_squared_hinge():
    settings = margins.SVMSettings(n_passes=300, balance=0)
    dense, rows = random_rows(30, 6)
    rng = np.random.default_rng(0)
    signs, weight = rng.integers(-1, 2, size=(30, 3)), rng.uniform(0.5, 2, 30)
    emphasis = rng.uniform(0.5, 2, 6).astype(np.float32)
    found = margins._one_vs_rest(settings, rows, padded(signs), weight, emphasis, rng)
    for lane, sign in enumerate(signs.T):
        plus, minus = (1 + (dense[sign == side] > 0).sum(axis=0) for side in (1, -1))
        freedom = emphasis * np.abs(np.log(plus / plus.sum() / (minus / minus.sum())))
        slack = settings.slack * (dense[sign != 0] ** 2 @ freedom).mean()

        def objective(w, sign=sign, freedom=freedom, slack=slack):
            shortfall = (sign**2 - sign * (dense @ w)).clip(0)
            return (w**2 / freedom).sum() + weight @ shortfall**2 / slack

        np.testing.assert_allclose(found[:, lane], minimize(objective, np.zeros(6)).x, atol=0.02)


def test_the_multiclass_machine_minimizes_its_squared_hinge():
    settings = margins.SVMSettings(n_multiclass_passes=300)
    dense, rows = random_rows(40, 4)
    rng = np.random.default_rng(0)
    index, weight = rng.integers(18, size=40).astype(np.int32), rng.uniform(0.5, 2, 40)
    freedom, members = rng.uniform(0.5, 2, 4), np.eye(18)[index]
    slack = settings.slack * (dense**2 @ freedom).mean()

    def objective(flat, seen):
        table = flat.reshape(4, 18)
        scores = dense @ table
        shortfall = (1 + scores - (scores * members).sum(axis=1, keepdims=True)).clip(0)
        hinge = (weight * seen) @ ((1 - members) * shortfall**2).sum(axis=1)
        return (table**2 / freedom[:, None]).sum() + hinge / slack

    turns = np.arange(40)
    plan = FoldPlan(turns, index, [turns])
    found = margins.fit_multiclass(settings, rows, Labels(index, weight, 18), plan, rng, freedom)
    tables = [minimize(objective, np.zeros(72), turns % 4 != f).x.reshape(4, 18) for f in range(4)]
    np.testing.assert_allclose(found.weights, np.mean(tables, axis=0), atol=5e-3)
    np.testing.assert_allclose(found.held_out[1::4], dense[1::4] @ tables[1], atol=5e-3)


@pytest.mark.parametrize("fit", [margins.fit_one_vs_rest, margins.fit_multiclass])
@pytest.mark.parametrize(("n_classes", "stride"), [(2, 1), (3, 1), (7, 1), (3, 4), (19, 4)])
def test_held_out_margins_never_saw_their_own_label(fit, n_classes, stride):
    _, rows = random_rows(40, 30)
    index = (np.arange(40) % n_classes).astype(np.int32)

    def held_out(index):
        labels, rng = Labels(index, np.ones(40), n_classes), np.random.default_rng(0)
        plan = FoldPlan(np.arange(40), index, [np.arange(0, 40, stride)])
        return fit(margins.SVMSettings(), rows, labels, plan, rng, np.ones(30)).held_out

    relabeled = np.where(np.arange(40) == 0, np.int32(1), index)
    np.testing.assert_allclose(held_out(relabeled)[0], held_out(index)[0], atol=1e-6)
    assert held_out(index)[::stride].all()

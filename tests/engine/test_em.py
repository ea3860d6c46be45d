import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import COUNT_LIKELIHOODS, STRUCTURES, counts, generative, hidden, mixed

from priory import InputError, NaiveBayes


@pytest.mark.parametrize("name", [n for n in COUNT_LIKELIHOODS + STRUCTURES if n != "complement"])
@pytest.mark.parametrize("weight", [1, 0.2])
@pytest.mark.parametrize("seed", range(2))
def test_em_never_lowers_its_objective(name, weight, seed):
    X, y = counts(seed, 300, missing=0 if name in STRUCTURES else 0.1)
    model = generative(name, unlabeled_weight=weight, tol=0, max_iter=25).fit(X, hidden(y, 30))
    history = model.objective_history_
    assert (model.n_iter_, len(history), model.converged_) == (25, 25, False)
    assert history[-1] > history[0]
    assert (np.diff(history) > -1e-9 * np.abs(history[1:])).all()


def test_em_equals_the_textbook_loop():
    X, y = counts(n_rows=200, n_classes=2)
    X, shares = (X > 0) * 1.0, np.eye(2)[y]
    shares[20:], objective = 0, []
    for _ in range(8):
        prior, ones = shares.sum(0) / shares.sum(), (X.T @ shares + 1) / (shares.sum(0) + 2)
        joint = prior * np.exp(X @ np.log(ones) + (1 - X) @ np.log(1 - ones))
        shares[20:] = joint[20:] / joint[20:].sum(1, keepdims=True)
        likelihoods = np.r_[joint[np.arange(20), y[:20]], joint[20:].sum(1)]
        objective.append(np.log(likelihoods).sum() + np.log(ones * (1 - ones)).sum())
    model = NaiveBayes("bernoulli", unlabeled_weight=1, tol=0, max_iter=7).fit(X, hidden(y, 20))
    assert_allclose(model.predict_proba(X[20:]), shares[20:])
    assert_allclose(model.objective_history_, objective[:7])


def test_em_stops_at_tol():
    X, y = mixed()
    loose, tight = (NaiveBayes(unlabeled_weight=1, tol=t).fit(X, hidden(y, 9)) for t in (0.1, 1e-9))
    assert loose.converged_
    assert tight.converged_
    assert loose.n_iter_ < tight.n_iter_


@pytest.mark.parametrize("name", ["auto", "categorical", "binned", "tree"])
def test_weight_zero_ignores_unlabeled_rows(name):
    X, y = counts()
    model = generative(name, unlabeled_weight=0).fit(X, hidden(y, 40))
    assert_array_equal(
        model.predict_proba(X), generative(name).fit(X[:40], y[:40]).predict_proba(X)
    )


def test_auto_uses_unlabeled_rows_where_the_model_is_right():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    X = rng.normal(0.25 * y[:, None], 1, (3000, 200))
    model = NaiveBayes().fit(X, hidden(y, 40))
    assert model.unlabeled_weight_ > 0
    assert model.score(X, y) > NaiveBayes().fit(X[:40], y[:40]).score(X, y) + 0.1


def test_auto_declines_where_clusters_are_not_the_classes():
    rng = np.random.default_rng(0)
    y, cluster = rng.integers(2, size=(2, 2000))
    X = np.c_[rng.normal(4 * y), rng.normal(4 * cluster[:, None], 1, (2000, 12))]
    assert NaiveBayes(unlabeled_weight=1).fit(X, hidden(y, 40)).score(X, y) < 0.6
    model = NaiveBayes().fit(X, hidden(y, 40))
    assert model.unlabeled_weight_ == 0
    assert model.score(X, y) > 0.9


def test_partial_fit_shares_out_unlabeled_rows_once():
    X, y = counts()
    model = NaiveBayes("multinomial", unlabeled_weight=0.5).fit(X[:40], y[:40])
    model.partial_fit(X[40:], [None] * 80)
    once = NaiveBayes("multinomial", unlabeled_weight=0.5, max_iter=1).fit(X, hidden(y, 40))
    assert_allclose(model.predict_proba(X), once.predict_proba(X))


def test_no_labels_is_an_error():
    with pytest.raises(InputError, match="no row has a label"):
        NaiveBayes().fit([[1.0], [2.0]], [None, np.nan])

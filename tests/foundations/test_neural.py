import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import counts, hidden, mixed
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

import priory
from priory import InputError, NeuralClassifier, NeuralRegressor


def shuffling_breaks_equivalence(estimator):
    reason = "a weighted row and its copies fall into different batches"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(
    [NeuralClassifier(), NeuralRegressor()], expected_failed_checks=shuffling_breaks_equivalence
)
def test_estimator_checks(estimator, check):
    check(estimator)


def quadrants(n_rows=1200, seed=0):
    X = np.random.default_rng(seed).uniform(-1, 1, (n_rows, 2))
    return X, X[:, 0] * X[:, 1] > 0


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"activation": "sigmoid", "learning_rate": 0.05, "hidden_layer_sizes": 20},
        {"solver": "sgd", "learning_rate": 0.05, "hidden_layer_sizes": (16, 16)},
        {"solver": "sgd", "momentum": 0, "learning_rate": 0.3, "biases": False},
    ],
)
def test_hidden_layers_learn_what_no_line_can(options):
    model = NeuralClassifier(max_iter=80, **options).fit(*quadrants())
    assert model.score(*quadrants(seed=1)) > 0.93
    assert bool(model.network_.biases) == options.get("biases", True)
    assert NeuralClassifier((), max_iter=20).fit(*quadrants()).score(*quadrants(seed=1)) < 0.7


def test_regression_in_any_units_skips_missing_targets_and_reaches_past_its_data():
    X = np.random.default_rng(0).uniform(0, 1, (1000, 2))
    y = 1e9 + 1e4 * (X[:, 0] + np.abs(X[:, 1] - 0.5))
    targets = hidden(y, 900)
    model = NeuralRegressor().fit(X * [1e-6, 1e6], targets)
    assert model.score(X[900:] * [1e-6, 1e6], y[900:]) > 0.99
    assert model.score(X * [1e-6, 1e6], targets) > 0.99
    assert model.predict([[1.3e-6, 0.25e6]]) == pytest.approx(1e9 + 1.55e4, abs=1e3)


@pytest.mark.parametrize("column", ["size", "color", "flag", "day", "note"])
def test_each_kind_of_column_carries_evidence(column):
    (X, y), (X_new, y_new) = mixed(n_rows=600), mixed(seed=1, n_rows=600)
    model = NeuralClassifier(max_iter=30).fit(X.select(column), y)
    assert model.score(X_new.to_pandas(), y_new) > 0.56


def test_missingness_and_thousands_of_levels_carry_evidence():
    codes = np.random.default_rng(0).integers(900, size=9000)
    X = pl.DataFrame(
        {"code": [f"c{n}" for n in codes], "x": np.where(codes % 2, np.nan, codes % 3)}
    )
    for column, y in [("code", codes % 3), ("x", codes % 2)]:
        assert NeuralClassifier(8, max_iter=15).fit(X.select(column), y).score(X, y) > 0.98


@pytest.mark.parametrize("wild", [1e9, 1e308, np.inf, -np.inf])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_wild_cell_does_no_harm(wild, layout):
    X, y = quadrants()
    X[0, 0] = wild
    model = NeuralClassifier(max_iter=30).fit(layout(X), y)
    assert np.isfinite(model.predict_proba(layout(X))).all()
    assert model.score(X, y) > 0.93


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_dense_and_sparse_rows_get_the_same_answer(layout):
    X, y = counts(missing=0.1)
    model = NeuralClassifier(max_iter=5).fit(layout(X), y)
    assert_allclose(model.predict_proba(X), model.predict_proba(sparse.csr_array(X)))


def test_without_a_usable_column_the_answer_is_the_prior():
    X, y = np.column_stack([np.ones(100), np.full(100, np.nan)]), np.arange(100) < 25
    assert_allclose(NeuralClassifier().fit(X, y).predict_proba([[7, 7]]), [[0.75, 0.25]], atol=0.02)


def test_weights_shift_the_answer_and_unlabeled_rows_leave_no_trace():
    X, y = np.ones((100, 1)), np.arange(100) % 2
    model = NeuralClassifier().fit(X, y, sample_weight=1 + 3 * y)
    assert_allclose(model.predict_proba([[1]]), [[0.2, 0.8]], atol=0.02)
    X, y = counts()
    assert_array_equal(
        NeuralClassifier(max_iter=5).fit(X, hidden(y, 60)).predict_proba(X),
        NeuralClassifier(max_iter=5).fit(X[:60], y[:60]).predict_proba(X),
    )


def test_early_stopping_keeps_a_network_from_learning_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 30)), rng.integers(2, size=600)
    stopped, free = (NeuralClassifier(early_stopping=e).fit(X, y) for e in (True, False))
    assert stopped.converged_ and stopped.n_iter_ < free.n_iter_
    assert stopped.score(X, y) < 0.8 < 0.99 < free.score(X, y)
    assert free.loss_curve_[-1] < 0.1 * free.loss_curve_[0]


@pytest.mark.parametrize("kind", [NeuralClassifier, NeuralRegressor])
def test_a_saved_network_predicts_bit_for_bit_the_same(kind, tmp_path):
    X, y = mixed()
    model = kind((8, 4), "sigmoid", max_iter=3, n_jobs=1).fit(X, y == "spam")
    model.save(tmp_path / "m.priory")
    loaded = priory.load(tmp_path / "m.priory")
    method = "predict_proba" if kind is NeuralClassifier else "predict"
    assert type(loaded) is kind and loaded.hidden_layer_sizes == (8, 4)
    assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X))
    threaded = kind((8, 4), "sigmoid", max_iter=3, n_jobs=3).fit(X, y == "spam")
    assert_array_equal(getattr(threaded, method)(X), getattr(model, method)(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hidden_layer_sizes": (4, 0)}, "hidden_layer_sizes"),
        ({"hidden_layer_sizes": (10**6, 10**6)}, "limit"),
        ({"activation": "tanh"}, "activation"),
        ({"solver": "lbfgs"}, "solver"),
        ({"batch_size": 0}, "batch_size"),
        ({"validation_fraction": 1}, "validation_fraction"),
        ({"solver": "sgd", "learning_rate": 1e6}, "diverged"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        NeuralRegressor(**options).fit(*counts())


def test_targets_must_be_numbers():
    with pytest.raises(InputError, match="numbers"):
        NeuralRegressor().fit([[1], [2]], ["a", "b"])
    with pytest.raises(InputError, match="no row has a target"):
        NeuralRegressor().fit([[1], [2]], [None, None])

"""What must hold for every likelihood and structure, on seeded data."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import COUNT_LIKELIHOODS, STRUCTURES, counts, generative, hidden, mixed
from scipy import sparse

from priory import AugmentedNaiveBayes, InputError, NaiveBayes
from priory.data import blocks
from priory.likelihoods import linear

EVERY = COUNT_LIKELIHOODS + STRUCTURES
ADDITIVE = [name for name in COUNT_LIKELIHOODS if name != "binned"]


def assert_same(ours, theirs, X):
    assert_array_equal(ours.classes_, theirs.classes_)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("seed", range(3))
def test_weights_are_copies(name, seed):
    X, y = counts(seed, missing=0.1)
    weight = np.random.default_rng(seed).choice([0, 1, 3], len(y))
    X[0], y[0], weight[0] = 99, 9, 0  # a level and a class that must leave no trace
    copies = generative(name).fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert_same(generative(name).fit(X, y, sample_weight=weight), copies, X)


@pytest.mark.parametrize("name", EVERY)
def test_row_order_does_not_matter(name):
    X, y = counts(missing=0.1)
    order = np.random.default_rng(1).permutation(len(y))
    assert_same(generative(name).fit(X[order], y[order]), generative(name).fit(X, y), X)


@pytest.mark.parametrize("name", EVERY)
def test_blocks_add_up_and_threads_change_no_bit(name, monkeypatch):
    X, y = counts(n_rows=1500, missing=0.1)
    y, options = hidden(y, 900), {"unlabeled_weight": 0.5, "max_iter": 3}
    whole = generative(name, **options).fit(X, y)
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 1)
    one, three = (generative(name, n_jobs=n, **options).fit(X, y) for n in (1, 3))
    assert_array_equal(one.predict_proba(X), three.predict_proba(X))
    assert_same(one, whole, X)


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("n_labeled", [120, 40])
def test_sparse_equals_dense(name, n_labeled):
    X, y = counts(missing=0.05)
    y, rows = hidden(y, n_labeled), sparse.csr_array(X)
    dense, thin = (generative(name, unlabeled_weight=1, max_iter=3).fit(x, y) for x in (X, rows))
    assert_allclose(thin.predict_proba(rows), dense.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("likelihood", ["multinomial", "complement"])
def test_sparse_tables_equal_dense_ones(likelihood, monkeypatch):
    X, y = counts(n_columns=30, n_classes=6)
    X = sparse.csr_array(X * (np.arange(30) % 6 <= y[:, None]))
    dense = NaiveBayes(likelihood).fit(X[:80], y[:80])
    monkeypatch.setattr(linear, "DENSE_CELLS", 0)
    thin = NaiveBayes(likelihood).fit(X[y < 3], y[y < 3]).partial_fit(X[y >= 3], y[y >= 3])
    thin.forget(X[80:], y[80:])
    assert not isinstance(thin.model_.scorers[0].weights, np.ndarray)
    assert_same(thin, dense, X)
    assert_same(thin, dense, X.toarray())


@pytest.mark.parametrize("likelihood", ADDITIVE)
@pytest.mark.parametrize("alpha", [0, 1])
def test_chunks_merges_and_forgetting_equal_one_batch(likelihood, alpha):
    X, y = counts(missing=0.1)
    weight = np.random.default_rng(0).uniform(0.1, 2, len(y))
    X[:60, 4], X[100:, 0], y[110:] = 0.1, 50, -5
    a, b = (X[:60], y[:60]), (X[60:], y[60:])

    def fitted(rows, weight):
        return NaiveBayes(likelihood, alpha).fit(*rows, sample_weight=weight)

    whole, first = fitted((X, y), weight), fitted(a, weight[:60])
    assert_same(fitted(a, weight[:60]).partial_fit(*b, sample_weight=weight[60:]), whole, X)
    assert_same(fitted(b, weight[60:]).merge(first), whole, X)
    if (likelihood, alpha) != ("complement", 0):
        assert_same(whole.forget(*b, sample_weight=weight[60:]), first, X)


def test_levels_and_words_arrive_and_vanish_by_value():
    X, y = mixed()
    new = X[:2].with_columns(color=np.array(["amber", "teal"]), note=np.array(["aa zz", "zz the"]))
    first, model = NaiveBayes().fit(X, y), NaiveBayes().fit(X, y).partial_fit(new, ["new", "ham"])
    assert_same(model, NaiveBayes().fit(X.vstack(new), [*y, "new", "ham"]), X.vstack(new))
    assert_same(model.forget(new, ["new", "ham"]), first, X.vstack(new))


@pytest.mark.parametrize("likelihood", ADDITIVE)
def test_forgetting_strangers_is_refused_and_changes_nothing(likelihood):
    X, y = np.array([[1.0, 0], [1, 0], [1, 0], [0, 1]]), [0, 0, 0, 1]
    model = NaiveBayes(likelihood).fit(X, y)
    for rows in ([[[0, 9]], [0]], [[[1, 0]], [5]], [X[[3, 3]], [1, 1]]):
        with pytest.raises(InputError, match="has not learned"):
            model.forget(*rows)
    assert_array_equal(model.predict_proba(X), NaiveBayes(likelihood).fit(X, y).predict_proba(X))


def test_mismatched_merges_and_forgetting_after_em_are_refused():
    X, y = counts()
    for ours, theirs in [("gaussian", "poisson"), ("binned", "binned")]:
        with pytest.raises(InputError, match="likelihoods, alpha or bins differ"):
            NaiveBayes(ours).fit(X, y).merge(NaiveBayes(theirs).fit(X + 0.25, y))
    with pytest.raises(InputError, match="after EM"):
        NaiveBayes(unlabeled_weight=1).fit(X, hidden(y, 50)).forget(X[:1], y[:1])


@pytest.mark.parametrize("structure", ["chain", "tree", "forest", [(3, 0), (3, 1), (1, 4)]])
@pytest.mark.parametrize("alpha", [0, 1])
def test_missing_cells_equal_brute_force_summation(structure, alpha):
    X, y = counts(n_rows=400)
    X = np.minimum(X, 2)
    model = AugmentedNaiveBayes(structure, alpha).fit(X, y)
    every = np.array(list(itertools.product(range(3), repeat=5)), float)
    joint = np.exp(model.model_.block_scores(model._table(every)))
    assert_allclose(joint.sum(), 1)
    gappy = np.where(np.array(list(itertools.product([0, 1], repeat=5))), np.nan, X[:32])
    matches = ((every == gappy[:, None]) | np.isnan(gappy[:, None])).all(axis=2)
    expected = matches @ joint
    assert_allclose(
        model.predict_proba(gappy), expected / expected.sum(axis=1)[:, None], atol=1e-12
    )


def test_a_hub_with_thousands_of_children_does_not_underflow():
    X, y = counts(n_rows=300, n_columns=3000, n_classes=2)
    model = AugmentedNaiveBayes([(0, j) for j in range(1, 3000)]).fit(X, y)
    X[:, 0] = np.nan
    assert model.score(X, y) == 1


def test_unsmoothed_chain_is_maximum_likelihood():
    X, y = counts(n_rows=300, n_columns=2, n_classes=2)
    X = np.minimum(X, 1)
    share = [y[(row == X).all(axis=1)].mean() for row in X]
    assert_allclose(AugmentedNaiveBayes("chain", alpha=0).fit(X, y).predict_proba(X)[:, 1], share)


def test_samples_of_a_mixture_follow_its_probabilities():
    X, y = counts(n_rows=3000, n_columns=3)
    model = AugmentedNaiveBayes("averaged").fit(np.minimum(X, 1), y)
    X, y = model.sample(200_000, random_state=0)
    rows = np.unique(X, axis=0)
    shares = [np.eye(3)[y[(row == X).all(axis=1)]].mean(axis=0) for row in rows]
    assert_allclose(shares, model.predict_proba(rows), atol=0.015)


@pytest.mark.parametrize("name", [n for n in EVERY if n not in ("complement", "averaged")])
def test_samples_give_back_the_model(name):
    X, y = counts(n_rows=3000, n_columns=3)
    X = np.minimum(X, 2)
    model = generative(name).fit(X, y)
    again = generative(name).fit(*model.sample(60_000, random_state=0))
    assert np.abs(again.predict_proba(X) - model.predict_proba(X)).mean() < 0.01


def test_samples_of_a_frame_keep_its_types():
    X, y = mixed()
    drawn, labels = NaiveBayes().fit(X, y).sample(500, random_state=0)
    assert drawn.columns == X.columns
    assert NaiveBayes().fit(drawn, labels).score(X, y) > 0.95


@pytest.mark.parametrize("likelihood", ["bernoulli", "multinomial", "complement", "poisson"])
def test_the_linear_form_is_the_log_odds(likelihood):
    X, y = counts(n_classes=2)
    X = np.minimum(X, 1)
    model = NaiveBayes(likelihood).fit(X, y)
    weights, bias = model.linear_form()
    assert_allclose(X @ weights - bias, np.diff(model.predict_log_proba(X))[:, 0])
    X, y = counts(n_classes=4)
    weights, bias = model.fit(X > 0, y).linear_form()
    assert_array_equal(((X > 0) @ weights.T - bias).argmax(axis=1), model.predict(X > 0))
    with pytest.raises(InputError, match="not linear"):
        NaiveBayes("gaussian").fit(X, y).linear_form()

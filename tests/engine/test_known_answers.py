"""Small inputs whose right answers can be worked out by hand."""

import datetime
import itertools
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from samples import COUNT_LIKELIHOODS, STRUCTURES, counts, generative
from scipy import sparse

from priory import AugmentedNaiveBayes, InputError, NaiveBayes


def test_an_unseen_level_gives_no_evidence():
    model = NaiveBayes("categorical").fit([[0, 0], [0, 0], [1, 1]], [0, 0, 1])
    assert_allclose(model.predict_proba([[2, 0]]), [[9 / 11, 2 / 11]])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_missing_cell_gives_no_evidence(form):
    X = form(np.array([[1, 1], [1, nan], [0, 0], [0, 1]]))
    model = NaiveBayes("bernoulli").fit(X, [0, 0, 1, 1])
    assert_allclose(model.predict_proba(form(np.array([[nan, 1]]))), [[4 / 7, 3 / 7]])


@pytest.mark.parametrize("name", COUNT_LIKELIHOODS + STRUCTURES)
def test_a_row_of_missing_cells_gets_the_prior(name):
    X, y = counts(missing=0.1)
    model = generative(name).fit(X, y)
    assert_allclose(model.predict_proba([[nan] * 5])[0], np.bincount(y) / len(y))


def test_a_bernoulli_column_of_ones_still_knows_zero():
    model = NaiveBayes("bernoulli").fit([[1], [1], [1]], [0, 0, 1])
    assert_allclose(model.predict_proba([[0]]), [[0.6, 0.4]])


@pytest.mark.parametrize(("scale", "shift"), [(1e6, 0), (1, 1e9), (1e-30, 0)])
@pytest.mark.parametrize("column", [0, 1])
def test_gaussian_units_do_not_matter(scale, shift, column):
    X, y = np.array([[0, -1], [0.1, 1], [1, -1], [1.1, 1]]), [0, 0, 1, 1]
    moved = X.copy()
    moved[:, column] = moved[:, column] * scale + shift
    expected = NaiveBayes("gaussian").fit(X, y).predict_proba(X)
    assert_allclose(NaiveBayes("gaussian").fit(moved, y).predict_proba(moved), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["gaussian", "categorical", "binned", "auto", *STRUCTURES])
@pytest.mark.parametrize("value", [1, 0.1, 1e9 + 0.1, nan])
def test_a_constant_or_empty_column_gives_no_evidence(name, value):
    model = generative(name).fit([[value]] * 3, [0, 1, 1], sample_weight=[0.3, 0.5, 0.1])
    assert_allclose(model.predict_proba([[value], [7]]), [[1 / 3, 2 / 3]] * 2)


@pytest.mark.parametrize("likelihood", ["gaussian", "auto", "categorical", "poisson"])
def test_one_row_at_a_time_in_any_order(likelihood):
    X, y = np.array([[0.0], [0], [1], [2]]), np.array([0, 0, 1, 1])
    expected = NaiveBayes(likelihood).fit(X, y).predict_proba(X)
    for order in itertools.permutations(range(4)):
        model = NaiveBayes(likelihood)
        for row in order:
            model.partial_fit(X[[row]], y[[row]])
        assert_allclose(model.predict_proba(X), expected)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_unsmoothed_counts_rule_classes_out_without_nan(form):
    model = NaiveBayes("multinomial", alpha=0).fit(form([[2, 0], [0, 2], [0, 2]]), [0, 1, 1])
    assert_array_equal(model.predict_proba(form([[1, 0]])), [[1, 0]])
    assert_allclose(model.predict_proba(form([[1, 1]])), [[1 / 3, 2 / 3]])
    assert_allclose(np.exp(model.predict_log_proba(form([[1, 1]]))), [[1 / 3, 2 / 3]])
    assert model.predict(form([[1, 1]])) == [1]


@pytest.mark.parametrize(
    "pair",
    [
        (-1, 1),
        (3, 7),
        (False, True),
        ("-", "None"),
        (0.5, 1.5),
        (2**60, 2**60 + 1),
        (datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)),
    ],
)
@pytest.mark.parametrize("form", [list, np.array, pl.Series, lambda y: pd.Series(y, dtype=object)])
def test_labels_come_back_as_given(pair, form):
    labels = [pair[0], pair[0], pair[1], pair[1]]
    X = [[0.0], [0.1], [5.0], [5.1]]
    if form is not np.array:
        X, labels = [*X, [0.2]], [*labels, None]
    predicted = NaiveBayes().fit(X, form(labels)).predict([[0.0], [5.0]]).tolist()
    assert predicted == list(pair)
    assert type(predicted[0]) is type(pair[0])


def test_complement_honors_the_prior():
    model = NaiveBayes("complement", class_prior=[0.9, 0.1]).fit([[2, 0], [0, 2]], [0, 1])
    assert_allclose(model.predict_proba([[1, 1]]), [[0.9, 0.1]])


@pytest.mark.parametrize("likelihood", ["multinomial", "complement", "poisson"])
def test_a_negative_count_is_named(likelihood):
    X = pd.DataFrame({"words": [1, 2, 3], "z": [0.5, -1.25, -2.0]})
    with pytest.raises(InputError, match=r"column 'z', row 1 .*-1\.25"):
        NaiveBayes(likelihood).fit(X, [0, 1, 1])
    assert NaiveBayes().fit(X, [0, 1, 1]).score(X, [0, 1, 1]) == 1


def test_independent_columns_get_no_edges_and_ties_break_one_way():
    rows = np.array(list(itertools.product([0, 1], repeat=4)) * 20)
    X, y = rows[:, :3], rows[:, 3]
    assert AugmentedNaiveBayes("forest").fit(X, y).edges_ == []
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(y))
        assert AugmentedNaiveBayes("tree").fit(X[order], y[order]).edges_ == [(0, 1), (0, 2)]


@pytest.mark.parametrize("name", COUNT_LIKELIHOODS + STRUCTURES)
@pytest.mark.parametrize("value", [1e9, 1e308, np.inf])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_huge_cell_gives_no_nan(name, value, form):
    X, y = counts()
    clean = generative(name).fit(form(X), y)
    X[7, 2] = value
    for attempt in (lambda: clean, lambda: generative(name).fit(form(X), y)):
        if value == np.inf and name in ("gaussian", "multinomial", "complement", "poisson"):
            with pytest.raises(InputError, match="column 'x2', row 7"):
                attempt().predict_proba(form(X))
        else:
            assert_allclose(attempt().predict_proba(form(X)).sum(axis=1), 1)


@pytest.mark.parametrize("likelihood", ["multinomial", "bernoulli", "complement", "gaussian"])
def test_many_classes_build_no_rows_by_classes_matrix(likelihood):
    X = sparse.random_array(
        (20_000, 50), density=0.05, format="csr", random_state=np.random.default_rng(0)
    )
    y = np.arange(20_000) % 1_000
    NaiveBayes(likelihood).fit(X[:9], y[:9])  # compiling takes memory of its own
    tracemalloc.start()
    NaiveBayes(likelihood).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 1_000


def test_a_tie_goes_to_the_first_class():
    assert NaiveBayes().fit([[1.5], [1.5]], ["b", "a"]).predict([[1.5]]) == ["a"]

import itertools
import subprocess
import sys
from fractions import Fraction as F

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import priory
from priory import AugmentedNaiveBayes, InputError, NaiveBayes
from priory.cli import run
from priory.textbook import (
    Tables,
    classify,
    compare,
    em,
    generate,
    maxlike,
    naive_source,
    xor_chain,
)
from priory.textbook.experiment import bayes_error_of_alike_columns, mean_and_error


def slow_joint(X, p, p0, p1):
    return [prior * np.where(X, q, 1 - q).prod(axis=1) for prior, q in [(1 - p, p0), (p, p1)]]


def slow_estimate(X, q):
    return q.mean(), (1 - q) @ X / (1 - q).sum(), q @ X / q.sum()


def random_tables(levels, links, n_classes=3, seed=0):
    rng = np.random.default_rng(seed)
    shapes = [(n_classes, levels[j - 1])[: 1 + (j in links)] for j in range(len(levels))]
    columns = [rng.dirichlet(np.ones(n), shape) for n, shape in zip(levels, shapes, strict=True)]
    return Tables(rng.dirichlet(np.ones(n_classes)), columns)


@pytest.mark.parametrize("seed", range(4))
def test_the_three_functions_follow_their_formulas(seed):
    X, _, z = generate(n=4, t=200, p=0.3, pm=0.7, random_state=seed)
    expected = slow_estimate(X[z >= 0], z[z >= 0])
    assert_allclose(np.hstack(maxlike(X, z)), np.hstack(expected))
    moved = np.inf
    while moved >= 1e-5:
        zero, one = slow_joint(X, *expected)
        before, expected = expected, slow_estimate(X, np.where(z < 0, one / (zero + one), z))
        moved = np.abs(np.hstack(before) - np.hstack(expected)).max()
    assert_allclose(np.hstack(em(X, z, 1e-5)), np.hstack(expected))
    zero, one = slow_joint(X, *expected)
    assert_array_equal(classify(X, *expected), one >= zero)


def test_a_tie_gives_one_whatever_the_rounding():
    X = np.array(list(itertools.product((0, 1), repeat=6)))
    assert_array_equal(classify(X, 0.5, [0.33] * 6, [0.67] * 6), X.sum(axis=1) >= 3)


@pytest.mark.parametrize("z", [[0, 1, -1, -1], [1, -1, -1, -1], [0, 0, 0, 0], [-1] * 4])
def test_zero_counts_and_unlabeled_classes_give_no_nan(z):
    X = [[0, 0, 0], [1, 1, 0], [0, 1, 0], [1, 1, 1]]
    for parameters in (maxlike(X, z), em(X, z, 0)):
        flat = np.hstack(parameters)
        assert ((flat >= 0) & (flat <= 1)).all()
        assert set(classify(X, *parameters)) <= {0, 1}


def test_em_finds_a_class_that_has_no_label():
    X, y, z = generate(n=8, t=2000, p0=0.2, p1=0.8, pm=0.98, random_state=0)
    assert (classify(X, *em(X, np.where(z == 1, -1, z))) == y).mean() > 0.95


def test_the_generator_honors_each_parameter():
    X, y, z = generate(n=2, t=40_000, p=0.8, p0=[0.1, 0.5], p1=0.9, pm=0.25, random_state=0)
    assert_allclose(np.hstack(maxlike(X, y)), [0.8, 0.1, 0.5, 0.9, 0.9], atol=0.015)
    assert (z < 0).mean() == pytest.approx(0.25, abs=0.01)
    assert_array_equal(z[z >= 0], y[z >= 0])


@pytest.mark.parametrize("n", [2, 3, 40])
def test_what_a_wrong_assumption_costs(n):
    source = xor_chain(n)
    naive = source.project()
    assert (naive.n_parameters, source.n_parameters) == (2 * n + 1, 4 * n - 1)
    assert NaiveBayes.from_tables(naive).predict(source.joint()[0]).all()
    assert source.error(NaiveBayes.from_tables(naive)) == F(1, 3)
    assert source.error(AugmentedNaiveBayes.from_tables(source)) == 0
    assert source.error(source.decision_rule()) == source.bayes_error() == 0
    assert source.error(lambda rows: rows[:, 0] + rows[:, 1] >= 1 / 2) == F(1, 6)


@pytest.mark.parametrize(
    ("kind", "levels", "links"),
    [
        (NaiveBayes, [2, 2, 2], []),
        (NaiveBayes, [3, 2, 4], []),
        (AugmentedNaiveBayes, [3, 2, 4], [1, 2]),
        (AugmentedNaiveBayes, [2, 3, 2, 2], [1, 3]),
        (AugmentedNaiveBayes, [3], []),
    ],
)
def test_a_model_from_tables_is_a_fitted_model_like_any_other(kind, levels, links, tmp_path):
    tables = random_tables(levels, links)
    kind.from_tables(tables).save(tmp_path / "m.priory")
    model, (rows, masses) = priory.load(tmp_path / "m.priory"), tables.joint()
    assert_allclose(model.predict_proba(rows), masses / masses.sum(axis=1, keepdims=True))
    assert tables.error(model) == pytest.approx(tables.bayes_error())
    assert_allclose(model.tables().joint()[1], masses)
    for X, y in (model.sample(30_000, 0), tables.sample(30_000, 0)):
        refitted = kind(**model.get_params()).fit(X, y)
        assert_allclose(refitted.tables().joint()[1], masses, atol=0.01)


def test_tables_count_as_the_rows_they_are_said_to_be_worth():
    model = NaiveBayes.from_tables(Tables.boolean(0.5, [0.2], [0.6]), n_rows=10)
    assert_allclose(model.partial_fit([[1]], [0]).tables().columns[0][:, 1], [2 / 6, 0.6])


def test_the_projection_has_the_chains_own_marginals():
    chain = random_tables([3, 2, 4], [1, 2])
    rows, masses = chain.joint()
    for column, table in zip(rows.T, chain.project().columns, strict=True):
        assert_allclose(table.T * chain.prior, np.eye(table.shape[1])[column].T @ masses)


def test_the_decision_rule_is_the_log_odds():
    chain = random_tables([2] * 5, [1, 2, 4], n_classes=2)
    (rows, masses), rule = chain.joint(), chain.decision_rule()
    assert_allclose(rule.log_odds(rows), np.log(masses[:, 1] / masses[:, 0]))
    assert_array_equal(rule.products != 0, [True, True, False, True])
    naive = chain.project()
    form = NaiveBayes.from_tables(naive).linear_form()
    assert_allclose(np.hstack(form), [*naive.decision_rule().linear, naive.decision_rule().bias])


def test_the_spam_example():
    spam = [[1, 0, 0], [1, 0, 0], [0, 1, 0], [1, 0, 0]]
    ham = [[0, 0, 0], [0, 0, 0], [0, 1, 0], [1, 1, 1]]
    X, y = np.array(spam + ham), ["spam"] * 4 + ["ham"] * 4
    assert_allclose(NaiveBayes(alpha=0).fit(X[:, :2], y).predict_proba([[1, 1]]), [[2 / 5, 3 / 5]])
    assert_allclose(NaiveBayes(alpha=1).fit(X, y).predict_proba([[1, 1, 1]]), [[3 / 5, 2 / 5]])


def test_the_bayes_error():
    assert naive_source().bayes_error() == pytest.approx(0.205, abs=5e-4)
    settings = 7, 0.3, 0.1, 0.6
    exact = naive_source(*settings).bayes_error()
    assert bayes_error_of_alike_columns(*settings) == pytest.approx(exact)


def test_em_beats_the_labeled_rows_alone():
    found = compare(naive_source(), repeats=250)
    for errors, expected in [(found.training, [0.253, 0.245]), (found.test, [0.276, 0.265])]:
        means, standard_errors = mean_and_error(errors)
        assert (np.abs(means[:2] - expected) < 3 * standard_errors[:2]).all()
    assert means[2] < -2 * standard_errors[2]


def test_the_command_prints_both_tables_without_importing_scikit_learn():
    script = (
        "import sys; from priory.cli import run; status = run(['experiment', '--repeats', '3']);"
        "sys.exit(status or 'sklearn' in sys.modules)"
    )
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert all(part in said for part in (b"Training error", b"Test error", b"Bayes error: 0.205"))


def test_the_command_sweeps_the_chain_into_a_plot(tmp_path, capsys):
    plot = tmp_path / "errors.svg"
    assert run(["experiment", "--source", "chain", "--repeats", "2", "--sweep", str(plot)]) == 0
    said = capsys.readouterr().out
    assert said.count("95%") == 2 and "Bayes error: 0.000" in said
    assert "share of labels hidden" in plot.read_text()
    assert run(["experiment", "--sweep", str(tmp_path / "errors.txt")]) == 1
    assert run(["experiment", "--source", "chain", "--p0", "0.1"]) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: classify([[2]], 0.5, [0.5], [0.5]), "only 0 and 1"),
        (lambda: classify([[1]], 0.5, [0.5, 0.5], [0.5, 0.5]), "2 columns"),
        (lambda: classify([[1]], 0.5, [1.5], [0.5]), "from 0 to 1"),
        (lambda: maxlike([[1]], [2]), "hidden label"),
        (lambda: em([[1]], [0, 1]), "2 labels"),
        (lambda: generate(n=2, p0=[0.1, 0.2, 0.3]), "n = 2"),
        (lambda: Tables([0.5, 0.5], [[[0.5, 0.6], [0.5, 0.5]]]), "table 0 add up to 1.1"),
        (lambda: Tables.boolean(0.5, [(0.1, 0.2)], [(0.3, 0.4)]), "table 0 must have the shape"),
        (lambda: NaiveBayes.from_tables(xor_chain()), "project"),
        (lambda: NaiveBayes().fit([[0.5], [2.5]], [0, 1]).tables(), "no table"),
        (lambda: AugmentedNaiveBayes([(1, 0)]).fit([[0, 1], [1, 0]], [0, 1]).tables(), "chain"),
        (lambda: xor_chain().error(lambda rows: rows.sum(axis=1)), "a class from 0 to 1"),
        (lambda: random_tables([2000, 2000], []).bayes_error(), "too many rows"),
        (lambda: random_tables([2], []).decision_rule(), "two classes"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()

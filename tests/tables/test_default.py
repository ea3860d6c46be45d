"""What users may expect of `Classifier` on tables."""

import numpy as np
import polars as pl
import pytest
from samples import hidden, mixed
from scipy import sparse

import priory
from priory.data.source import MemorySource
from priory.ensemble.recipe import held_out_probabilities
from priory.errors import InputError
from priory.experts.base import Known
from priory.validation.structure import Structure

pytestmark = pytest.mark.filterwarnings("ignore:.*gives the label away")


def blobs(n_rows, n_columns=4, seed=0, gap=2.0):
    """Two classes whose best accuracy is 0.84 at a gap of 2."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n_rows)
    X = rng.normal(size=(n_rows, n_columns))
    X[:, 0] += gap * y
    return X, y


def accuracy(X, y, n_train, **options):
    model = priory.Classifier(**options).fit(X[:n_train], y[:n_train])
    return model.score(X[n_train:], y[n_train:])


@pytest.mark.parametrize(("n_labels", "least"), [(50, 0.8), (600, 0.82), (4000, 0.83)])
def test_comes_near_the_best_possible_accuracy_and_knows_it(n_labels, least):
    X, y = blobs(n_labels + 5000)
    model = priory.Classifier().fit(X[:n_labels], y[:n_labels])
    reached = model.score(X[n_labels:], y[n_labels:])
    low, high = model.expected_accuracy_interval_
    assert reached > least
    assert low < model.expected_accuracy_ < high
    assert low < reached < high


def test_learns_interactions_that_no_single_column_shows():
    X = np.random.default_rng(0).normal(size=(3000, 6))
    assert accuracy(X, (X[:, 0] > 0) ^ (X[:, 1] > 0), 1000) > 0.97


def test_learns_a_sharp_threshold_in_a_thin_tail():
    X = np.random.default_rng(0).normal(size=(12_000, 3))
    model = priory.Classifier().fit(X, X[:, 1] > 2.7)
    assert model.predict([[0, 2.5, 0], [0, 2.9, 0]]).tolist() == [False, True]


def test_missing_cells_can_mean_something():
    X, y = blobs(900, gap=0)
    X[y == 1, 2] = np.nan
    assert accuracy(X, y, 300) == 1


def test_finds_the_weekday_and_the_hour_in_a_date():
    hours = np.random.default_rng(0).integers(24 * 3000, size=2000).astype("M8[h]")
    frame = pl.DataFrame({"at": hours.astype("M8[ms]")})
    y = (frame["at"].dt.weekday() >= 6) | (frame["at"].dt.hour() < 6)
    assert accuracy(frame, y, 1000) > 0.99


@pytest.mark.parametrize("coded", [str, int])
def test_categories_with_thousands_of_levels(coded):
    rng = np.random.default_rng(0)
    levels = rng.integers(2000, size=14_000)
    frame = pl.DataFrame({"shop": levels, "noise": rng.normal(size=len(levels))})
    y = rng.integers(3, size=2000)[levels]
    assert accuracy(frame.cast({"shop": coded}), y, 12_000) > 0.98


def test_text_beside_other_columns():
    frame, y = mixed(n_rows=400)
    assert accuracy(frame, y, 100) > 0.97 > accuracy(frame.drop("note"), y, 100) > 0.7


@pytest.mark.parametrize("ids", [pl.int_range(300), pl.format("row{}", pl.int_range(300))])
def test_ids_change_nothing_even_when_rows_are_sorted_by_label(ids, tmp_path):
    X, y = blobs(300)
    frame, y = pl.DataFrame(X[np.argsort(y)]), np.sort(y)
    plain, tagged = (priory.Classifier().fit(f, y) for f in (frame, frame.with_columns(id=ids)))
    assert np.array_equal(
        plain.predict_proba(frame), tagged.predict_proba(frame.with_columns(id=ids))
    )
    plain.save(tmp_path / "plain")
    tagged.save(tmp_path / "tagged")
    assert (tmp_path / "tagged").stat().st_size < (
        tmp_path / "plain"
    ).stat().st_size + 500  # its name and notation


@pytest.mark.parametrize("wild", [1e9, 1e308, -1e308, np.inf])
@pytest.mark.parametrize("n_columns", [4, 300])
def test_one_wild_cell_does_no_harm(wild, n_columns):
    X, y = blobs(1200, n_columns)
    X[3, 0] = X[-1, 0] = wild
    model = priory.Classifier().fit(X[:200], y[:200])
    assert np.isfinite(model.predict_proba(X)).all()
    assert model.score(X[200:], y[200:]) > 0.79


def test_copies_of_a_column_count_once():
    X, y = blobs(300, 1)
    one, ten = (priory.Classifier().fit(Z, y).predict_proba(Z) for Z in (X, X * np.arange(1, 11)))
    assert np.allclose(one, ten)


def test_near_copies_of_a_column_do_not_make_it_sure():
    X, y = blobs(300, 1)
    copies = X + 0.02 * np.random.default_rng(1).normal(size=(300, 10))
    one, ten = (priory.Classifier().fit(Z, y).predict_proba(Z) for Z in (X, copies))
    assert np.abs(one - ten).mean() < 0.04


@pytest.mark.parametrize("n_rows", [3_000, 30_000])
def test_rare_positives_stay_calibrated(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows + 30_000, 5))
    chance = 1 / (1 + np.exp(5.7 - 1.5 * X[:, 0]))
    y = rng.random(len(X)) < chance
    guess = priory.Classifier().fit(X[:n_rows], y[:n_rows]).predict_proba(X[n_rows:])[:, 1]
    assert guess.mean() == pytest.approx(y[:n_rows].mean(), rel=0.2)
    top = guess > np.quantile(guess, 0.95)
    assert guess[top].mean() == pytest.approx(chance[n_rows:][top].mean(), rel=0.35)


def test_class_weight_multiplies_the_odds():
    X, y = blobs(500)
    y[:300] = 0

    def odds(class_weight):
        shares = priory.Classifier(class_weight=class_weight).fit(X, y).predict_proba(X)
        return shares[:, 1] / shares[:, 0]

    assert np.allclose(odds({1: 3}), 3 * odds(None))
    assert np.allclose(odds("balanced"), odds(None) * np.sum(y == 0) / np.sum(y == 1))


@pytest.mark.parametrize(
    "options",
    [
        {"class_weight": "even"},
        {"class_weight": {"one": 2}},
        {"class_weight": {0: -1}},
        {"class_weight": {0: 0, 1: 0}},
        {"random_state": -1},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        priory.Classifier(**options).fit(*blobs(20))


def test_sample_weight_decides_between_rows_that_disagree():
    X, y = blobs(1000)
    y[500:] = 1 - y[500:]
    weight = np.repeat([1.0, 0.01], 500)
    model = priory.Classifier().fit(X, y, weight)
    assert model.score(*blobs(2000, seed=1)) > 0.8
    scaled = priory.Classifier().fit(X, y, weight * 2**20)
    assert np.allclose(model.predict_proba(X), scaled.predict_proba(X))


@pytest.mark.parametrize("n_rows", [300, 6000])
def test_threads_change_nothing(n_rows):
    X, y = blobs(n_rows, 120 if n_rows < 1000 else 8)
    one, three = (priory.Classifier(n_jobs=n).fit(X, y).predict_proba(X) for n in (1, 3))
    assert np.array_equal(one, three)
    assert not np.array_equal(one, priory.Classifier(random_state=1).fit(X, y).predict_proba(X))


def test_one_class():
    model = priory.Classifier().fit([[1.0], [2.0]], ["a", "a"])
    assert model.predict_proba([[5.0]]).tolist() == [[1.0]]


def test_one_row_of_each_class():
    model = priory.Classifier().fit([[0.0, 1], [5, 1], [9, 3]], ["a", "b", "c"])
    assert model.predict([[0.0, 1], [5, 1], [9, 3]]).tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("n_rows", [60, 600, 4000])
def test_a_class_with_a_single_row(n_rows):
    X, y = blobs(n_rows + 1000)
    y[0] = 2
    assert accuracy(X, y, n_rows) > 0.8


def test_useless_columns_give_the_class_shares():
    X = np.column_stack([np.ones(40), np.full(40, np.nan)])
    model = priory.Classifier().fit(X, np.arange(40) < 10)
    assert np.allclose(model.predict_proba([[7.0, 7.0]]), [[0.75, 0.25]])


@pytest.mark.parametrize("n_columns", [30, 3000])
def test_noise_does_not_look_like_skill(n_columns):
    expected = [
        priory.Classifier().fit(*blobs(60, n_columns, seed, gap=0)).expected_accuracy_
        for seed in range(4)
    ]
    assert np.mean(expected) < 0.6


def test_wide_table_with_a_little_evidence_in_every_column():
    X, y = blobs(1000, 2000, gap=0)
    assert accuracy(X + 0.13 * y[:, None], y, 400) > 0.95


def test_wide_sparse_table_with_an_interaction():
    X = sparse.random_array(
        (5000, 10_000), density=0.002, random_state=np.random.default_rng(0), format="lil"
    )
    a, b = np.random.default_rng(0).random((2, 5000)) < 0.3
    X[:, [7]], X[:, [9000]] = a[:, None], b[:, None]
    assert accuracy(X.tocsr(), a ^ b, 4000) > 0.99


def test_wide_table_of_categories():
    letters = np.random.default_rng(0).choice(list("acgt"), (700, 250))
    assert accuracy(pl.DataFrame(letters), letters[:, 222] == "g", 500) > 0.99


def test_sparse_and_dense_give_the_same_model():
    X, y = blobs(200)
    X[X < 0.5] = 0
    dense, thin = (priory.Classifier().fit(Z, y) for Z in (X, sparse.csr_array(X)))
    assert np.allclose(dense.predict_proba(X), thin.predict_proba(sparse.csr_array(X)))


def test_unlabeled_rows_help_where_classes_form_clusters():
    gains = []
    for seed in range(4):
        X, y = blobs(2000, 30, seed, gap=0)
        X += 0.7 * y[:, None]
        both = priory.Classifier().fit(X[:1000], hidden(y[:1000], 20)).score(X[1000:], y[1000:])
        gains.append(both - priory.Classifier().fit(X[:20], y[:20]).score(X[1000:], y[1000:]))
    assert np.mean(gains) > 0.01


@pytest.mark.parametrize("n_rows", [200, 3500])
def test_held_out_probabilities_expose_wrong_labels(n_rows):
    X, y = blobs(n_rows, gap=8)
    wrong = np.arange(5, n_rows, 40)
    y[wrong] = 1 - y[wrong]
    sample = MemorySource.of(X, y).sample()
    shares = held_out_probabilities(sample, Structure.of(sample), Known())
    assert set(np.argsort(shares[np.arange(n_rows), y])[: len(wrong)]) == set(wrong)


def test_the_model_does_not_keep_the_training_rows(tmp_path):
    X, y = blobs(60_000, 10)
    priory.Classifier().fit(X, y).save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < X.nbytes / 20


def test_among_many_columns_it_finds_a_pair_and_a_class_at_both_ends():
    X = np.random.default_rng(0).normal(size=(3_000, 1_000))
    for y in ((X[:, 0] > 0) ^ (X[:, 999] > 0.7), np.abs(X[:, 500]) > 0.7):
        assert priory.Classifier().fit(X[:2_000], y[:2_000]).score(X[2_000:], y[2_000:]) > 0.95

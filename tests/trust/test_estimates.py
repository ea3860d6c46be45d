"""The expected accuracy holds on the rows that are filled, however the labeled ones came about."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score

from priory import Classifier, InputError, LabeledKFold, NaiveBayes


def coin_flips(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, 6)), rng.choice(["heads", "tails"], n_rows).astype(object)


def customers(n=200):
    """Ten near-equal rows each, and a label that belongs to the customer alone."""
    X, y = coin_flips(n)
    noise = np.random.default_rng(1).normal(scale=0.05, size=(10 * n, 6))
    frame = pd.DataFrame(X.repeat(10, axis=0) + noise).add_prefix("x")
    return frame, y.repeat(10), np.arange(n).repeat(10)


def turning(n_rows=3_000):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, n_rows))
    angle = np.linspace(0, 2.2, n_rows)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n_rows) // 3, "D")
    y = np.where(a * np.cos(angle) + b * np.sin(angle) > 0, "up", "down").astype(object)
    return pd.DataFrame({"day": days, "a": a, "b": b}), y


def first(y, n):
    return np.where(np.arange(len(y)) < n, y, None)


def holds(model, X, y):
    low, high = model.expected_accuracy_interval_
    return low <= model.score(X, y) <= high


@pytest.mark.parametrize("kind", [Classifier, NaiveBayes])
def test_copies_of_noise_are_still_noise(kind):
    X, y = coin_flips()
    assert kind().fit(np.r_[X, X], np.r_[y, y]).expected_accuracy_ == pytest.approx(0.5, abs=0.1)


@pytest.mark.filterwarnings("error")
def test_copies_change_no_probability_and_no_audit():
    X, y = coin_flips()
    twice = np.r_[X, X], np.r_[y, y]
    others = coin_flips(seed=1)[0]
    np.testing.assert_allclose(
        Classifier().fit(*twice).predict_proba(others),
        Classifier().fit(X, y).predict_proba(others),
        atol=1e-6,
    )
    assert len(Classifier().audit(*twice)) == len(Classifier().audit(X, y)) == 0


def test_near_copies_are_held_out_together():
    X, y, _ = customers()
    model = Classifier().fit(X, first(y, 1_000))
    assert model.expected_accuracy_ == pytest.approx(0.5, abs=0.12)
    assert model.confidence(X[1_000:]).mean() < 0.65


def test_near_copies_count_when_the_rows_to_fill_have_them_too():
    X, y, _ = customers()
    shown = np.arange(len(y)) % 2 == 0
    model = Classifier().fit(X, np.where(shown, y, None))
    assert model.score(X[~shown], y[~shown]) > 0.9
    assert model.expected_accuracy_ > 0.9


@pytest.mark.filterwarnings("ignore::priory.LeakWarning")
def test_a_named_group_is_held_out_and_not_used():
    X, y = coin_flips(1_000)
    patient = np.arange(1_000) % 100
    frame = pd.DataFrame(X).add_prefix("x").assign(patient=[f"p{n}" for n in patient])
    assert Classifier().fit(frame, y[patient]).expected_accuracy_ > 0.95
    model = Classifier(group="patient").fit(frame, y[patient])
    assert model.expected_accuracy_ == pytest.approx(0.5, abs=0.15)
    assert model.predict_proba(frame.drop(columns="patient")).max() < 0.8


@pytest.mark.filterwarnings("ignore::priory.LeakWarning")
def test_a_group_that_is_not_named_is_found_or_pointed_out(priory):
    X, y = coin_flips(1_000)
    patient = np.arange(1_000) // 10
    frame = pd.DataFrame(X).add_prefix("x").assign(patient=[f"p{n}" for n in patient])
    assert Classifier().fit(frame, first(y[patient], 700)).expected_accuracy_ < 0.65
    frame.assign(side=y[patient]).to_csv("visits.csv", index=False)
    assert "rows with a new 'patient'" in "".join(priory("train", "visits.csv", "-l", "side"))


def test_drift_widens_the_interval_and_lowers_confidence():
    X, y = turning()
    model = Classifier().fit(X, first(y, 1_500))
    assert holds(model, X[1_500:], y[1_500:])
    assert model.confidence(X[1_500:]).mean() < 0.9


def test_a_named_time_judges_on_later_rows():
    X, y = turning()
    mixed = Classifier().fit(X, y).expected_accuracy_
    assert Classifier(time="day").fit(X, y).expected_accuracy_ < mixed - 0.1
    X = X.assign(day=X["day"].iloc[0])
    with pytest.raises(InputError, match="two different times in 'day'"):
        Classifier(time="day").fit(X, y)


def test_suggested_labels_do_not_lower_the_estimate_or_get_disputed():
    X, y = load_digits(return_X_y=True)
    y, known = y.astype(str).astype(object), np.arange(len(y)) < 20
    for _ in range(3):
        known[Classifier().suggest(X, np.where(known, y, None), n=30)["row"].to_numpy()] = True
    shown = np.where(known, y, None)
    model = Classifier().fit(X, shown)
    assert model.expected_accuracy_ == pytest.approx(model.score(X[~known], y[~known]), abs=0.08)
    assert len(Classifier().audit(X, shown)) < known.sum() / 8


def test_noise_with_a_rare_class_is_called_noise(priory):
    X, _ = coin_flips(800)
    y = np.where(np.arange(800) % 40 < 3, "yes", "no")
    pd.DataFrame(X).add_prefix("x").assign(fraud=y).to_csv("noise.csv", index=False)
    for command in ("train", "evaluate"):
        assert "no better than guessing" in " ".join(
            "".join(priory(command, "noise.csv", "-l", "fraud")).split()
        )
    assert len(Classifier().audit(X, y)) == 0


def test_labeled_folds_honor_groups():
    X, y, customer = customers(60)
    y = first(y, 500)
    for train, test in LabeledKFold(5).split(X, y, customer):
        assert not set(customer[train]) & set(customer[test])
    scores = cross_val_score(Classifier(), X, y, groups=customer, cv=LabeledKFold(3))
    assert scores.mean() < 0.75

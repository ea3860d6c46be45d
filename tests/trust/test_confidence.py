"""Confidence allows for rows that the model was not made for, and can promise an accuracy."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from priory import Classifier, ShiftWarning, load


def overlapping(n_rows, seed=0, share=0.5):
    rng = np.random.default_rng(seed)
    is_fraud = rng.random(n_rows) < share
    X = rng.normal(size=(n_rows, 3)) + is_fraud[:, None]
    return pd.DataFrame(X).add_prefix("x"), np.where(is_fraud, "fraud", "fine").astype(object)


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    order = np.argsort(y, kind="stable")
    X, y = X[order], y[order].astype(str).astype(object)
    return X, y, Classifier().fit(X, np.where(np.arange(len(y)) < 400, y, None))


def test_rows_of_classes_without_a_label_are_marked(digits):
    X, y, model = digits
    new = ~np.isin(y, model.classes_)
    assert (model.novelty(X[new]) > 0.5).mean() > 0.6
    assert (model.confidence(X[new]) >= 0.9).mean() < 0.05
    assert (model.novelty(X[:400]) > 0.9).mean() < 0.1
    assert model.expected_accuracy_ < 0.35


def test_rows_of_other_writers_are_no_new_class():
    X, y = load_digits(return_X_y=True)
    model = Classifier().fit(X, np.where(np.arange(len(y)) < 400, y.astype(str), None))
    assert (model.novelty(X[400:]) > 0.5).mean() < 0.1
    assert model.expected_accuracy_ > 0.8


def test_a_saved_model_has_the_same_doubts(digits, tmp_path):
    X, _, model = digits
    model.save(tmp_path / "digits.priory")
    saved = load(tmp_path / "digits.priory")
    np.testing.assert_array_equal(saved.novelty(X), model.novelty(X))
    np.testing.assert_array_equal(saved.confidence(X), model.confidence(X))


def test_fill_counts_new_rows_and_can_leave_them_blank(digits, priory):
    X, y, model = digits
    shown = np.where(np.arange(len(y)) < 400, y, None)
    pd.DataFrame(X).add_prefix("p").assign(digit=shown).to_csv("digits.csv", index=False)
    printed = priory("fill", "digits.csv", "-l", "digit", "--min-confidence", 0.8)
    assert "no known class" in " ".join("".join(printed).split())
    filled = pd.read_csv("digits-filled.csv")["digit"]
    assert filled[~np.isin(y, model.classes_)].notna().mean() < 0.1


@pytest.mark.filterwarnings("ignore::priory.LeakWarning")
@pytest.mark.parametrize("region", [["N", "S", "E"] * 20, [None] * 60], ids=["codes", "blank"])
def test_a_changed_column_is_named_and_lowers_confidence(region, priory):
    X = pd.DataFrame({"region": ["north", "south", "east"] * 100, "x": overlapping(300)[0]["x0"]})
    model = Classifier().fit(X, ["a", "b", "c"] * 100)
    assert model.confidence(X).mean() > 0.9
    changed = X[:60].assign(region=region)
    with pytest.warns(ShiftWarning, match="'region'"):
        assert model.confidence(changed).max() < 0.5
    model.save("regions.priory")
    changed.to_csv("new.csv", index=False)
    assert "'region'" in priory("predict", "regions.priory", "new.csv").err


def test_values_far_out_of_range_lower_confidence():
    X, y = overlapping(500)
    model = Classifier().fit(X, y)
    with pytest.warns(ShiftWarning):
        assert model.confidence(X[:50] * 0 + 1_000).max() < 0.6


def test_a_model_knows_the_rows_that_it_learned_from(priory):
    X, y = overlapping(300)
    X.assign(kind=y).to_csv("all.csv", index=False)
    X.assign(kind=y)[1:].to_csv("most.csv", index=False)
    overlapping(300, seed=1)[0].assign(kind=y).to_csv("other.csv", index=False)
    priory("train", "all.csv", "-l", "kind")
    assert "learned from" in " ".join("".join(priory("evaluate", "all.priory", "most.csv")).split())
    assert "learned from" not in "".join(priory("evaluate", "all.priory", "other.csv"))


def test_a_promised_accuracy_holds_and_is_not_timid():
    held, covered = [], []
    for seed in range(10):
        X, y = overlapping(3_000, seed)
        model = Classifier().fit(X, np.where(X.index < 600, y, None))
        kept = model.confidence(X[600:]) >= model.confidence_for(0.9)
        held.append((model.predict(X[600:]) == y[600:])[kept].mean() >= 0.9)
        covered.append(kept.mean())
    assert sum(held) >= 8
    assert np.mean(covered) > 0.4


def test_too_few_labels_promise_nothing(priory):
    X, y = overlapping(300)
    shown = np.where(X.index < 20, y, None)
    assert Classifier().fit(X, shown).confidence_for(0.99) > 1
    X.assign(kind=shown).to_csv("few.csv", index=False)
    printed = priory("fill", "few.csv", "-l", "kind", "--accuracy", 0.99)
    assert "cannot promise 99%" in " ".join("".join(printed).split())
    assert pd.read_csv("few-filled.csv")["kind"].notna().sum() == 20


def test_costs_change_decisions_and_not_probabilities(priory):
    X, y = overlapping(1_000, share=0.1)
    X.assign(kind=np.where(X.index < 500, y, None)).to_csv("cards.csv", index=False)
    priory("fill", "cards.csv", "-l", "kind", "--proba", "-o", "plain.csv")
    priory("fill", "cards.csv", "-l", "kind", "--proba", "--cost", "fraud=20", "-o", "wary.csv")
    plain, wary = (pd.read_csv(name)[500:] for name in ("plain.csv", "wary.csv"))
    fraud = next(name for name in plain if name.endswith("fraud"))
    assert plain[fraud].equals(wary[fraud])
    clear = (wary[fraud] - 1 / 21).abs() > 1e-3
    assert ((wary["kind"] == "fraud") == (wary[fraud] > 1 / 21))[clear].all()
    assert (wary["kind"] == "fraud").sum() > 2 * (plain["kind"] == "fraud").sum()


def test_a_column_of_weights_is_sample_weight(priory):
    X, y = overlapping(300)
    X, weight = X.round(3), np.where(y == "fraud", 5, 1)
    X.assign(n=weight, kind=y).to_csv("counts.csv", index=False)
    priory("train", "counts.csv", "-l", "kind", "--weight", "n", "--model", "naive")
    saved = load("counts.priory")
    expected = type(saved)().fit(X, y, sample_weight=weight).predict_proba(X)
    np.testing.assert_allclose(saved.predict_proba(X), expected, atol=1e-5)


def test_the_weights_of_labels_in_bulk_are_used_unasked(priory):
    X, y = overlapping(300)
    X.assign(kind=y, kind_bulk_weight=np.where(y == "fraud", 0.1, 1)).to_csv("a.csv", index=False)
    priory("train", "a.csv", "-l", "kind", "--model", "naive", "-o", "unasked")
    priory("train", "a.csv", "-l", "kind", "--model", "naive", "--weight", "kind_bulk_weight")
    np.testing.assert_array_equal(
        load("unasked").predict_proba(X), load("a.priory").predict_proba(X)
    )

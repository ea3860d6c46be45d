"""A string column as a level and as a text, and what a saved model keeps of its rows."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from priory import Classifier, load
from priory.data.folds import FoldPlan
from priory.data.source import MemorySource, Sample
from priory.experts.base import TrainingData
from priory.experts.microaggregation import GROUP_SIZE, close_groups
from priory.experts.text.with_columns import table_with_text

pytestmark = pytest.mark.filterwarnings("ignore:.*gives the label away")

BRANDS = np.array(["shell", "texaco", "tesco", "lidl", "hilton", "marriott"])
ACCOUNTS = np.array(["fuel", "fuel", "food", "food", "hotel", "hotel"])


def purchases(n_rows, branches=range(20), seed=0):
    rng = np.random.default_rng(seed)
    brands = rng.integers(len(BRANDS), size=n_rows)
    merchants = [f"{BRANDS[brand]} {rng.choice(branches)}" for brand in brands]
    return pl.DataFrame({"merchant": merchants, "amount": rng.random(n_rows)}), ACCOUNTS[brands]


@pytest.mark.parametrize("n_rows", [40, 400, 4_000])
def test_an_unseen_value_is_judged_by_its_pieces_at_any_number_of_rows(n_rows):
    new = purchases(200, range(700, 900), seed=1)
    assert Classifier().fit(*purchases(n_rows)).score(*new) > 0.95


def test_a_declared_category_is_only_a_category():
    model = Classifier(types={"merchant": "category"}).fit(*purchases(400))
    assert model.score(*purchases(200, range(700, 900), seed=1)) < 0.5


def test_trees_see_a_text_beside_a_number(tmp_path):
    frame, accounts = purchases(4_000, range(5_000))
    y = (accounts == "fuel") ^ (frame["amount"].to_numpy() > 0.5)
    model = Classifier().fit(frame[:3_500], y[:3_500])
    assert model.score(frame[3_500:], y[3_500:]) > 0.95
    model.save(tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").predict_proba(frame), model.predict_proba(frame))


def test_no_held_out_label_reaches_the_margins_that_trees_get():
    table, labels = MemorySource.of(*purchases(600)).sample()
    plan, index = FoldPlan.of(labels.index, 5).holdout(0.2), labels.index.copy()
    index[plan.validation] = 0
    before, after = (
        table_with_text(TrainingData(Sample(table, each), plan))
        for each in (labels, replace(labels, index=index))
    )
    assert np.array_equal(before.codes, after.codes)


def test_the_prefix_of_a_code_counts_and_its_counter_does_not():
    kinds = np.repeat(["I", "C", "R"], 100)
    codes = [f"{kind}{row:05}" for row, kind in enumerate(kinds)]
    frame = pl.DataFrame({"code": codes, "noise": np.random.default_rng(0).random(300)})
    new = pl.DataFrame({"code": ["R00001", "I00299", "C77777"], "noise": [0.5] * 3})
    model = pickle.loads(pickle.dumps(Classifier().fit(frame, kinds)))
    assert model.predict(new).tolist() == ["R", "I", "C"]
    assert model.expected_accuracy_ > 0.95
    counters = frame.with_columns(code=pl.Series([f"row-{row:05}" for row in range(300)]))
    model = Classifier().fit(counters, kinds)
    assert model.expected_accuracy_ < 0.45
    assert len(model.predict(counters.drop("code"))) == 300


@pytest.mark.parametrize("tail", ["", " paid by card at the till"], ids=["category", "text"])
def test_explanations_give_a_column_one_line_or_its_words(tail):
    frame, y = purchases(500)
    frame = frame.with_columns(pl.col("merchant") + tail)
    model = Classifier().fit(frame, y)
    lines, cell = model.explain(frame[:1]), frame["merchant"][0]
    values = lines.filter(pl.col("term") == "merchant")["value"]
    assert sorted(values) == sorted(cell.split() if tail else [cell])
    second, first = np.sort(model.predict_log_proba(frame[:1])[0])[-2:]
    assert lines["bits"].sum() == pytest.approx((first - second) / np.log(2), abs=1e-3)


@pytest.mark.parametrize("beside", [False, True], ids=["alone", "in a table"])
def test_a_model_keeps_no_term_of_one_row_but_the_plain_words_of_labeled_ones(beside):
    rng = np.random.default_rng(0)
    cards = rng.integers(10**15, 10**16, 300).astype(str)
    names = ["".join(rng.choice(list("abcdefghij"), 14)) for _ in cards]
    y = rng.choice(["refund", "invoice"], 300).tolist()
    texts = [f"{k} for {n} {n}, card {c} {c}" for k, n, c in zip(y, names, cards, strict=True)]
    X = pl.DataFrame({"note": texts, "size": rng.random(300)}) if beside else texts
    model = Classifier().fit(X, y[:100] + [None] * 200)
    model.predict(X)
    kept = pickle.dumps(model)
    assert not [secret for secret in [*cards, *names[100:]] if secret.encode() in kept]
    assert names[0].encode() in kept


@pytest.mark.parametrize("n_unlabeled", [0, 200])
def test_a_model_keeps_no_row(n_unlabeled):
    X = np.random.default_rng(0).normal(size=(300 + n_unlabeled, 6))
    y = (np.sin(2 * X[:300, 0]) * X[:300, 1] > 0).tolist() + [None] * n_unlabeled
    table = MemorySource.of(X, y).table
    scorers = [s for s in Classifier().fit(X, y).model_.scorers if hasattr(s, "points")]
    assert scorers
    for scorer in scorers:
        rows = table.read(scorer.view)[:, getattr(scorer, "features", slice(None))]
        assert np.abs(rows[:, None] - scorer.points).max(axis=2).min() > 0.01


@pytest.mark.parametrize("n_rows", [3, 5, 100, 3_004])
def test_groups_are_small_and_close(n_rows):
    rows = np.random.default_rng(0).random((n_rows, 2))
    groups = close_groups(rows)
    sizes = np.bincount(groups)
    assert sizes.min() >= GROUP_SIZE and sizes.max() < 2 * GROUP_SIZE
    means = np.bincount(groups, rows[:, 0]) / sizes
    assert np.square(rows[:, 0] - means[groups]).mean() < 1.5 / n_rows

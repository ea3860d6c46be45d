import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from dishes import DISHES, questions
from encoders import Thesaurus
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.utils import estimator_checks

import priory
from priory import InputError, LeakWarning, MultiLabelClassifier

TAGS = np.array(["big", "both", "red", "tall"])


def table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n_rows))
    color = rng.choice(["red", "green", "blue"], n_rows)
    noisy = np.c_[a, b] + 0.4 * rng.normal(size=(n_rows, 2)) > 0.3
    Y = np.c_[noisy[:, 0], noisy.all(axis=1), color == "red", noisy[:, 1]].astype(int)
    return pl.DataFrame({"a": a, "b": b, "color": color}), Y


def lists(Y):
    return [TAGS[row > 0].tolist() for row in Y]


@pytest.fixture(scope="module")
def fitted():
    X, Y = table(500)
    return MultiLabelClassifier().fit(X, lists(Y))


@pytest.mark.parametrize("n_rows", [60, 500, 3_200])
def test_it_learns_is_calibrated_and_knows_its_f1(n_rows):
    (X, Y), (new, truth) = table(n_rows), table(3_000, 1)
    model = MultiLabelClassifier().fit(X, Y)
    scores = model.evaluate(new, truth)
    assert scores.f1 > (0.75 if n_rows < 100 else 0.83)
    assert scores.calibration_error < (0.1 if n_rows < 100 else 0.04)
    low, high = model.expected_f1_interval_
    assert low - 0.01 < scores.f1 < high + 0.01
    assert model.confidence(new).mean() == pytest.approx(scores.exact_match, abs=0.12)


def test_noise_promises_nothing():
    X, Y = table(300)[0], np.random.default_rng(1).random((300, 20)) < 0.1
    model = MultiLabelClassifier().fit(X, Y)
    assert model.expected_f1_ < 0.22
    assert np.quantile(model.predict_proba(table(300, 2)[0]), 0.99) < 0.25


@pytest.mark.parametrize(
    "form",
    [
        lambda Y: Y.astype(bool),
        lambda Y: Y.astype(np.float32),
        sparse.csr_array,
        lambda Y: pd.DataFrame(Y, columns=list("zyxw")),
        lambda Y: pl.DataFrame(Y, list("zyxw")),
    ],
)
def test_a_matrix_is_answered_in_kind(form):
    X, Y = table(80)
    plain, model = (MultiLabelClassifier().fit(X, y) for y in (Y.tolist(), form(Y)))
    said, wanted = model.predict(X), form(plain.predict(X))
    assert type(said) is type(wanted)
    assert np.array_equal(model.predict_proba(X), plain.predict_proba(X))
    assert repr(said) == repr(wanted)


@pytest.mark.parametrize("form", [pl.Series, pd.Series, lambda y: [r and set(r) for r in y]])
def test_lists_may_come_in_a_column(form):
    X, Y = table(80)
    y = lists(Y)[:70] + [None] * 10
    plain, model = (MultiLabelClassifier().fit(X, each) for each in (y, form(y)))
    assert model.predict(X) == plain.predict(X)
    assert model.model_.training.n_labeled == 70
    assert model.classes_.tolist() == TAGS.tolist()
    assert [] in model.predict(X)


def test_a_cell_that_was_not_judged_is_not_a_zero():
    (X, Y), (new, truth) = table(600), table(1_000, 1)
    gaps = np.where(np.random.default_rng(0).random(Y.shape) < [0.7, 0, 0.5, 0], np.nan, Y)
    model = MultiLabelClassifier().fit(X, gaps)
    assert np.allclose(model.predict_proba(new).mean(axis=0), truth.mean(axis=0), atol=0.05)
    assert model.evaluate(new, truth).f1 > 0.8


def test_a_tag_with_one_row_or_none_is_found_by_its_name():
    texts, tags = questions(100)
    unlabeled = questions(20, 1, ["saffron", "quince"])[0]
    X, y = [*texts, "why is my saffron old", *unlabeled], [*tags, ["saffron"], *[None] * 20]
    model = MultiLabelClassifier(classes={"fruit": "quince"}).fit(X, y)
    assert model.predict(["how to store saffron", "cook quince"]) == [["saffron"], ["fruit"]]


def test_names_alone_tag_texts():
    texts, tags = questions(200)
    model = MultiLabelClassifier(classes=DISHES).fit(texts, None)
    assert model.evaluate(texts, tags).f1 > 0.9
    assert model.expected_f1_ is None


def test_a_blank_text_is_no_evidence_for_any_tag():
    model = MultiLabelClassifier().fit(*questions(300))
    shares = model.predict_proba([""])
    assert shares.min() > 0.05 and shares.max() < 1.5 / len(DISHES)


def test_a_tag_hears_from_the_others():
    texts, tags = questions(400)
    y = [row + ["meal"] * ("pasta" in row or "curry" in row) for row in tags]
    model = MultiLabelClassifier().fit(texts, y)
    assert set(model.predict(["how do i cook the best pasta"])[0]) == {"pasta", "meal"}
    assert "other tags" in model.explain(["pasta"])["term"].to_list()


@pytest.mark.parametrize("rows", [table(300), questions(300)])
def test_the_bits_add_up_to_the_log_odds(rows):
    X, y = rows
    model = MultiLabelClassifier().fit(X, y)
    shares, names = model.predict_proba(X[:30]), list(map(str, model.classes_))
    for tag in None, model.classes_[1]:
        sums = model.explain(X[:30], tag).group_by("row", "tag").agg(pl.col("bits").sum())
        own = shares[sums["row"], [names.index(name) for name in sums["tag"]]]
        assert np.allclose(1 / (1 + 2 ** -sums["bits"].to_numpy()), own, atol=1e-5)
        assert sums["row"].n_unique() == 30
    assert model.explain(pl.DataFrame({"text": X} if isinstance(X, list) else X)[:0]).columns == [
        "row",
        "tag",
        "term",
        "value",
        "bits",
    ]


def test_the_scores_are_those_of_scikit_learn(fitted):
    X, Y = table(700, 3)
    scores, shares = fitted.evaluate(X, lists(Y)), fitted.predict_proba(X)
    said = np.array([np.isin(TAGS, row) for row in fitted.predict(X)])
    assert scores.f1 == pytest.approx(metrics.f1_score(Y, said, average="micro"))
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(Y, said, average="macro"))
    assert scores.recall == pytest.approx(metrics.recall_score(Y, said, average="micro"))
    assert fitted.score(X, Y) == pytest.approx(metrics.accuracy_score(Y, said))
    wanted = metrics.average_precision_score(Y, shares, average="micro")
    assert scores.average_precision == pytest.approx(wanted, abs=1e-3)
    halves = fitted.evaluate(X[:300], Y[:300]) + fitted.evaluate(X[300:], Y[300:])
    assert halves.f1_interval == pytest.approx(scores.f1_interval)
    with_new = fitted.evaluate(X, [[*row, "new"] for row in lists(Y)])
    assert with_new.unknown == {"new"} and with_new.recall < scores.recall


def test_scoring_on_the_training_rows_warns(fitted):
    with pytest.warns(LeakWarning, match="learned from these rows"):
        fitted.evaluate(*table(500))


def test_a_saved_model_gives_the_same_answers(fitted, tmp_path):
    X = table(50, 4)[0]
    fitted.save(tmp_path / "model")
    for again in priory.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted)):
        assert type(again) is MultiLabelClassifier
        assert again.predict(X) == fitted.predict(X)
        assert np.array_equal(again.confidence(X), fitted.confidence(X))
        assert again.expected_f1_ == fitted.expected_f1_


def test_threads_change_nothing():
    texts, tags = questions(400)
    one, two = (MultiLabelClassifier(n_jobs=n).fit(texts, tags) for n in (1, 2))
    assert np.array_equal(one.predict_proba(texts), two.predict_proba(texts))


def test_audit_finds_a_missing_tag_and_an_extra_one():
    texts, tags = questions(400)
    lost, extra = tags[5].pop(), next(dish for dish in DISHES if dish not in tags[9])
    tags[9].append(extra)
    found = MultiLabelClassifier().audit(texts, tags).sort("row")
    assert found.select("row", "missing", "extra").rows() == [(5, [lost], []), (9, [], [extra])]
    assert MultiLabelClassifier().audit(texts, tags, every_row=True).height == 400


def test_suggest_asks_about_unlabeled_rows():
    texts, tags = questions(200)
    found = MultiLabelClassifier().suggest(texts, tags[:40] + [None] * 160, n=5)
    assert found["row"].min() >= 40 and found.schema["prediction"] == pl.List(pl.String)
    for y in None, [[]] + [None] * 199:
        assert MultiLabelClassifier().suggest(texts, y, n=5)["prediction"].null_count() == 5


def test_groups_are_held_out_whole():
    rng = np.random.default_rng(0)
    group = np.arange(600) // 10
    X = pl.DataFrame(rng.normal(size=(60, 4))[group] + 0.05 * rng.normal(size=(600, 4)))
    X, Y = X.with_columns(who=group), (rng.random((60, 5)) < 0.3)[group]
    model = MultiLabelClassifier(group="who")
    assert model.fit(X, Y).expected_f1_ < 0.6
    assert model.cross_validate(X, Y, 3).f1 < 0.6


def test_drift_lowers_the_expected_f1():
    X, Y = table(600)
    Y[450:] = 1 - Y[450:]
    X = X.with_columns(day=np.arange(600))
    assert MultiLabelClassifier(time="day").fit(X, Y).expected_f1_ < 0.5


def test_rows_that_differ_only_in_a_common_tag_are_no_copies():
    texts, tags = questions(100)
    y = [[*row, "all"] for row in tags] + tags
    model = MultiLabelClassifier().fit(texts * 2, y)
    assert model.predict_proba(texts)[:, 0].mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("X", [table(6)[0], questions(6)[0], np.zeros((6, 2)), sparse.eye(6, 300)])
@pytest.mark.parametrize(
    "y", [[["a"], *[None] * 5], [["a"]] * 6, [["a", "b"], [], *[None] * 4], [[1], [2, 7]] * 3]
)
def test_the_fewest_labels_give_a_model(X, y, tmp_path):
    MultiLabelClassifier().fit(X, y).save(tmp_path / "model")
    shares = priory.load(tmp_path / "model").predict_proba(X)
    assert ((shares > 0) & (shares < 1)).all()


def test_a_wide_table_and_a_column_of_vectors():
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(900, 220))
    Y = wide[:, :3] > 0.5
    for X in wide, pl.DataFrame({"vector": wide[:, :16]}):
        assert MultiLabelClassifier().fit(X[:600], Y[:600]).evaluate(X[600:], Y[600:]).f1 > 0.85


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a, b", "b"], "must be a list of tags"),
        (np.array([[0, 2], [1, 0]]), "row 0 has 2"),
        ([[], []], "no row has a tag"),
        ([None, None], "no row has a label"),
        ([["a"]], "2 rows"),
        ([["a"], [3]], "one type"),
    ],
)
def test_bad_tags_are_named(y, message):
    with pytest.raises(InputError, match=message):
        MultiLabelClassifier().fit(["one text", "another"], y)


def test_classes_name_the_columns_of_an_array():
    X, Y = table(60)
    model = MultiLabelClassifier(classes=list("dcba")).fit(X, Y)
    assert model.classes_.tolist() == list("dcba")
    assert model.predict(X).shape == Y.shape


@pytest.mark.parametrize(
    "check",
    [
        "classifiers_multilabel_representation_invariance",
        "classifiers_multilabel_output_format_predict",
        "classifiers_multilabel_output_format_predict_proba",
        "no_attributes_set_in_init",
        "estimators_unfitted",
        "set_params",
    ],
)
def test_the_conventions_of_scikit_learn(check):
    getattr(estimator_checks, f"check_{check}")("MultiLabelClassifier", MultiLabelClassifier())


def test_it_works_in_model_selection():
    X, Y = table(150)
    X, model = X.to_pandas(), clone(MultiLabelClassifier())
    assert cross_val_score(model, X, Y, cv=2, scoring="f1_micro").min() > 0.7
    assert cross_val_score(model, X, Y, cv=2, scoring="average_precision").min() > 0.7
    assert cross_val_predict(model, X, Y, cv=2, method="predict_proba").shape == Y.shape


def test_an_encoder_is_one_more_expert(tmp_path):
    (texts, tags), (new, truth) = questions(80), questions(200, 1)
    model = MultiLabelClassifier(encoder=Thesaurus()).fit(texts, tags)
    model.save(tmp_path / "model")
    assert priory.load(tmp_path / "model", Thesaurus()).evaluate(new, truth).f1 > 0.9
    named = MultiLabelClassifier(classes=DISHES, encoder=Thesaurus()).fit(texts, None)
    assert named.evaluate(texts, tags).average_precision > 0.9


def test_classifier_points_to_tags():
    texts, tags = questions(60)
    with pytest.warns(UserWarning, match="look like lists of tags"):
        priory.Classifier().fit(texts, [", ".join(row) for row in tags])
    with pytest.raises(InputError, match="MultiLabelClassifier"):
        priory.Classifier().fit(texts, tags)

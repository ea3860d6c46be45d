"""Classes that are known by their names."""

import numpy as np
import polars as pl
import pytest
from encoders import SYNONYMS, Thesaurus, tickets
from numpy.testing import assert_allclose
from sklearn.base import clone

import priory
from priory import Classifier
from priory.errors import InputError

NAMES = list(SYNONYMS)
TEST = tickets(seed=1)


def first(y, n_labels):
    return [*y[:n_labels].tolist(), *[None] * (len(y) - n_labels)]


@pytest.mark.parametrize("encoder", [None, Thesaurus()])
def test_names_alone_classify_texts_that_do_not_hold_them(encoder):
    model = Classifier(classes=NAMES[::-1], encoder=encoder).fit(tickets()[0], None)
    assert model.classes_.tolist() == NAMES
    assert model.score(*TEST) > 0.95
    assert model.predict(["the courier is late", "faulty swap"]).tolist() == NAMES[1:]
    assert model.expected_accuracy_ is None
    assert 0.5 < model.confidence(TEST[0]).mean() < 0.8


def test_keywords_stand_for_names_of_any_type():
    texts, y = tickets()
    model = Classifier(classes={2: ["fee"], 1: "a late parcel", 0: {"broken"}}).fit(texts, None)
    assert np.mean(np.array(NAMES)[2 - model.predict(texts)] == y) > 0.95


def test_a_keyword_counts_even_if_no_training_text_has_it():
    classes = {"billing": "vat", "delivery": "dhl", "returns": "rma"}
    model = Classifier(classes=classes).fit(tickets()[0], None)
    assert model.predict(["vat", "dhl", "rma"]).tolist() == NAMES


def test_a_handful_of_rows():
    texts = ["billing is wrong", "where is my delivery", "billing question", "how do returns work"]
    model = Classifier(classes=NAMES).fit(texts, None)
    assert model.predict(texts).tolist() == ["billing", "delivery", "billing", "returns"]


def test_classes_of_very_different_sizes():
    texts, y = tickets(900, shares=[0.85, 0.12, 0.03], n_topical=3)
    guesses = Classifier(classes=NAMES).fit(texts, None).predict(texts)
    assert min(np.mean(guesses[y == name] == name) for name in NAMES) > 0.85


@pytest.mark.parametrize("n_labels", [1, 2, 5, 30])
def test_the_first_labels_do_no_harm(n_labels):
    texts, y = tickets()
    assert Classifier(classes=NAMES).fit(texts, first(y, n_labels)).score(*TEST) > 0.95


def test_labels_overrule_wrong_keywords():
    texts, y = tickets()
    wrong = dict(zip("abc", NAMES[1:] + NAMES[:1], strict=True))
    letters = np.array(list("abc"))[np.searchsorted(NAMES, y)]
    assert Classifier(classes=wrong).fit(texts, first(letters, 40)).score(texts, letters) > 0.9


def test_a_named_class_without_a_label_is_predicted():
    texts, y = tickets(600)
    labels = [None if label == "returns" else label for label in first(y, 200)]
    model = Classifier(classes=NAMES, class_weight="balanced").fit(texts, labels)
    assert model.score(*TEST) > 0.9
    assert model.confidence(TEST[0])[TEST[1] == "returns"].mean() > 0.5


def test_labels_keep_their_spelling_and_their_other_classes():
    texts, y = tickets()
    model = Classifier(classes=["BILLING", "other"]).fit(texts, first(y, 30))
    assert model.classes_.tolist() == ["billing", "delivery", "other", "returns"]


def test_imagined_labels_are_never_scored():
    texts, y = tickets()
    model, labels = Classifier(classes=NAMES), first(y, 8)
    assert model.audit(texts, labels, every_row=True)["row"].sort().to_list() == list(range(8))
    assert model.cross_validate(texts, labels).confusion.sum() == 8
    assert model.suggest(texts, n=5)["prediction"].null_count() == 0


def test_a_table_with_a_text_explains_and_saves(tmp_path):
    texts, _ = tickets()
    frame = pl.DataFrame({"age": np.arange(300) % 7, "note": texts})
    model = clone(Classifier(classes=dict.fromkeys(NAMES))).fit(frame, None)
    logs = np.sort(model.predict_log_proba(frame))
    bits = model.explain(frame).group_by("row").agg(pl.col("bits").sum()).sort("row")["bits"]
    assert_allclose(bits, (logs[:, -1] - logs[:, -2]) / np.log(2), atol=1e-6)
    model.save(tmp_path / "m")
    assert_allclose(priory.load(tmp_path / "m").predict_proba(frame), model.predict_proba(frame))


@pytest.mark.parametrize(
    ("classes", "X", "message"),
    [
        ("a,b", TEST[0], "must be a list"),
        ([], TEST[0], "names no class"),
        (["a", None], TEST[0], "has no name"),
        ({"a": 3, "b": ""}, TEST[0], "describe the class 'a'"),
        (["billing"], TEST[0], "at least two"),
        (["xq", "zj"], TEST[0], "give them keywords"),
        (NAMES, np.eye(9), "only be matched with text"),
    ],
)
def test_names_that_cannot_work(classes, X, message):
    with pytest.raises(InputError, match=message):
        Classifier(classes=classes).fit(X, None)

import numpy as np
import polars as pl
import pytest
from samples import counts, generative, hidden, mixed
from scipy.sparse import csr_array

from priory import Classifier, InputError, NaiveBayes
from priory.workflow import audit

FLIPPED = [5, 60, 111]


def mislabeled():
    X, y = mixed()
    y[FLIPPED] = np.where(y[FLIPPED] == "ham", "spam", "ham")
    return X, y


@pytest.mark.parametrize(
    "model", [Classifier(), NaiveBayes(), NaiveBayes(unlabeled_weight=1), generative("tree")]
)
def test_flipped_labels_come_first(model):
    X, y = mislabeled()
    found = model.audit(X, hidden(y, 150))
    assert sorted(found["row"][:3]) == FLIPPED
    assert found["label"].to_list() == y[found["row"]].tolist()
    assert (found["likelier"] != found["label"]).all()
    np.testing.assert_allclose(found["probability"] + found["confidence"], 1)
    assert not hasattr(model, "model_")


@pytest.mark.parametrize(
    ("name", "form"),
    [("gaussian", np.asarray), ("categorical", np.asarray), ("multinomial", csr_array)],
)
def test_probability_is_that_of_a_fit_without_the_row(name, form):
    X, y = counts(n_rows=60)
    distinct = np.sort(np.unique(X, axis=0, return_index=True)[1])[:30]  # copies leave together
    X, y = X[distinct], y[distinct]
    found = generative(name).audit(form(X), y, every_row=True)
    assert found["probability"].is_sorted()
    assert sorted(found["row"]) == list(range(30))
    for row, label, probability, likelier, _ in found.rows():
        rest = generative(name).fit(form(np.delete(X, row, 0)), np.delete(y, row))
        (shares,) = rest.predict_proba(form(X[[row]]))
        assert probability == pytest.approx(shares[label])
        assert likelier == (None if shares.argmax() == label else shares.argmax())


@pytest.mark.parametrize("model", [Classifier(), NaiveBayes()])
def test_a_misspelled_label_is_found(model):
    X, y = mixed()
    y[7] = y[7][::-1]
    assert model.audit(X, y)["row"][0] == 7


def test_rows_beyond_the_sample_are_judged_too(monkeypatch):
    monkeypatch.setattr(audit, "MOST_SCORES", 120)
    found = NaiveBayes().audit(*mislabeled(), every_row=True)
    assert sorted(found["row"]) == list(range(200))
    assert sorted(found["row"][:3]) == FLIPPED


def test_one_class_is_refused():
    with pytest.raises(InputError, match="every label is the same"):
        Classifier().audit([[1], [2]], ["a", "a"])


def test_command_shows_and_writes_the_rows(priory):
    X, y = mislabeled()
    X.with_columns(kind=y, row=pl.lit("\x1b[2J[red]")).write_csv("mail.csv")
    shown = priory("audit", "mail.csv", "-l", "kind", "-n", 3).out
    assert "of 200 labels" in shown
    assert all(X["note"][row][:20] in shown for row in FLIPPED)
    priory("audit", "mail.csv", "-l", "kind", "-o", "check.csv")
    check = pl.read_csv("check.csv")
    assert sorted(check["row_2"][:3] - 1) == FLIPPED
    assert check["note"].to_list() == X["note"][check["row_2"] - 1].to_list()
    assert (
        "is the input" in priory("audit", "mail.csv", "-l", "kind", "-o", "mail.csv", status=1).err
    )

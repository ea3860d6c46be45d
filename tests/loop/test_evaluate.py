import json

import numpy as np
import polars as pl
import pytest
from samples import counts, hidden
from sklearn import metrics

from priory import InputError, NaiveBayes, load
from priory.data.source import MemorySource
from priory.workflow.evaluation import cross_validate
from priory.workflow.training import Recipe


def test_scores_match_scikit_learn():
    X, y = counts(n_rows=500)
    model = NaiveBayes().fit(X[:60], y[:60])
    scores, said, shares = model.evaluate(X, y), model.predict(X), model.predict_proba(X)
    assert scores.accuracy == metrics.accuracy_score(y, said)
    assert scores.log_loss == pytest.approx(metrics.log_loss(y, shares))
    np.testing.assert_array_equal(scores.confusion, metrics.confusion_matrix(y, said))
    ours = scores.by_class.select("precision", "recall", "f1", "rows").to_numpy().T
    np.testing.assert_allclose(ours, metrics.precision_recall_fscore_support(y, said))
    sure = shares.max(axis=1).round(4)
    gaps = np.bincount(np.minimum(sure * 10, 9).astype(int), (said == y) - sure)
    assert scores.calibration_error == pytest.approx(np.abs(gaps).sum() / len(y))
    for least, rows, coverage, accuracy in scores.coverage().filter(pl.col("rows") > 0).rows():
        assert (rows, coverage) == ((sure >= least).sum(), (sure >= least).mean())
        assert accuracy == (said == y)[sure >= least].mean()


def test_batches_add_up_even_with_labels_that_the_model_lacks():
    X, y = counts(n_classes=4)
    model = NaiveBayes().fit(X[y > 0], y[y > 0])
    whole = model.evaluate(X, y)
    parts = model.evaluate(X[y > 1], y[y > 1]) + model.evaluate(X[y <= 1], y[y <= 1])
    np.testing.assert_array_equal(parts.confusion, whole.confusion)
    assert parts.log_loss == pytest.approx(whole.log_loss)
    assert parts.calibration_error == whole.calibration_error
    assert parts.unknown == {0}
    assert whole.accuracy == model.score(X, y)
    assert whole.by_class.row(0) == (0, (y == 0).sum(), None, 0, 0)


def test_labels_of_another_kind_or_none_are_refused():
    X, y = counts()
    model = NaiveBayes().fit(X, y)
    with pytest.raises(InputError, match="not the labels that the model learned"):
        model.evaluate(X, y.astype(str))
    with pytest.raises(InputError, match="no row has a label"):
        model.evaluate(X, hidden(y, 0))


def test_cross_validation_keeps_unlabeled_rows_and_holds_labels_out():
    X, y = counts()
    seen = []

    class Watched(Recipe):
        def __call__(self, source):
            seen.append((source.n_rows, source.n_labeled))
            return super().__call__(source)

    recipe = Watched("naive", {"unlabeled_weight": 0})
    assert cross_validate(MemorySource.of(X, hidden(y, 40)), recipe, 4).n_rows == 40
    assert seen == [(120, 30)] * 4
    ids = np.arange(120)[:, None]
    assert NaiveBayes("categorical").cross_validate(ids, y).accuracy < 0.5


def test_command_scores_a_model_or_cross_validates(priory, mail):
    priory("train", "mail.csv", "--label", "kind", "-o", "model", "--model", "naive")
    found = json.loads(priory("evaluate", "model", "mail.csv", "--json").out)
    expected = load("model").evaluate(mail[:120], mail["kind"][:120])
    assert found == json.loads(json.dumps(expected.to_dict()))
    shown = priory("evaluate", "mail.csv", "--label", "kind", "--folds", 3).out
    for part in ("120 labeled rows", "3 folds", "Recall", "True \\ predicted", "--min-confidence"):
        assert part in shown


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_file_without_labels_is_an_error(priory, mail, flags):
    priory("train", "mail.csv", "--label", "kind", "-o", "m.priory", "--model", "naive")
    mail[120:].write_csv("blank.csv")
    mail.drop("kind").write_csv("none.csv")
    for arguments, message in [
        (["m.priory", "blank.csv"], "no row of blank.csv has a label"),
        (["blank.csv", "--label", "kind"], "no row of blank.csv has a label"),
        (["m.priory", "none.csv"], "no column 'kind'"),
    ]:
        printed = priory("evaluate", *arguments, *flags, status=1)
        assert message in printed.err
        assert not printed.out


def test_files_of_a_glob_are_scored_batch_by_batch(priory, mail):
    priory("train", "mail.csv", "--label", "kind", "-o", "m.priory", "--model", "naive")
    for number, part in enumerate(mail.sort("kind").iter_slices(70)):
        part.write_csv(f"part{number}.csv")
    whole, parts = (
        json.loads(priory("evaluate", "m.priory", name, "--json").out)
        for name in ("mail.csv", "part*.csv")
    )
    assert parts["confusion"] == whole["confusion"]
    assert parts["log_loss"] == pytest.approx(whole["log_loss"])

import json
import tracemalloc

import numpy as np
import polars as pl
import pytest
from samples import counts, hidden
from scipy.special import softmax
from sklearn import metrics

from priory import InputError, NaiveBayes, load
from priory.data.source import MemorySource
from priory.workflow.evaluation import cross_validate
from priory.workflow.recipe import Recipe
from priory.workflow.scores import Evaluation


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
    assert whole.by_class.row(0)[:6] == (0, (y == 0).sum(), None, 0, 0, 0.5)
    assert parts.roc_auc == pytest.approx(whole.roc_auc)
    assert parts.average_precision == pytest.approx(whole.average_precision)


def test_labels_of_another_kind_or_none_are_refused():
    X, y = counts()
    model = NaiveBayes().fit(X, y)
    with pytest.raises(InputError, match="not the labels that the model learned"):
        model.evaluate(X, np.char.add("class ", y.astype(str)))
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


def test_folds_of_a_fully_labeled_file_run_no_em(monkeypatch):
    monkeypatch.setattr("priory.generative.em.run_em", lambda *_, **__: pytest.fail("ran EM"))
    assert NaiveBayes().cross_validate(*counts()).n_rows == 120


def test_with_many_labels_the_unlabeled_weight_is_chosen_once(monkeypatch):
    choices = []
    choose = "priory.generative.semi_supervised._helpful_weight"
    monkeypatch.setattr(choose, lambda source, *_: choices.append(source.n_labeled) or 0.1)
    X, y = counts(n_rows=600)
    NaiveBayes().cross_validate(X, hidden(y, 500))
    NaiveBayes().cross_validate(X, hidden(y, 50))
    assert choices == [500, 40, 40, 40, 40, 40]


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


def predictions(shares, n_rows, signal, sharpness=1, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice(len(shares), n_rows, p=shares)
    scores = signal * (signal * (y[:, None] == np.arange(len(shares))))
    scores = scores + (signal or 1) * rng.normal(size=scores.shape) + np.log(shares)
    return np.arange(len(shares)), y, softmax(sharpness * scores, axis=1)


@pytest.mark.parametrize(
    ("shares", "sharpness"), [([0.97, 0.03], 1), ([0.9, 0.1], 8), ([1 / 150] * 150, 1)]
)
def test_weighted_rankings_and_given_decisions_match_scikit_learn(shares, sharpness):
    classes, y, p = predictions(shares, 3000, 1.5, sharpness)
    w, said = np.random.default_rng(1).exponential(size=len(y)), (p / shares).argmax(axis=1)
    sure = (0.9 * p.max(axis=1)).round(4)
    first, second = (
        Evaluation.of(classes, y[part], p[part], w[part], said[part], sure[part])
        for part in (slice(1000), slice(1000, None))
    )
    scores, by = first + second, {"sample_weight": w}
    own = (y == 1, p[:, 1]) if len(shares) == 2 else (y[:, None] == classes, p)
    assert scores.roc_auc == pytest.approx(metrics.roc_auc_score(*own, **by), abs=1e-4)
    expected = metrics.average_precision_score(*own, **by)
    assert scores.average_precision == pytest.approx(expected, abs=2e-3)
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(y, said, **by))
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(y, said, **by))
    assert scores.log_loss == pytest.approx(metrics.log_loss(y, p, **by))
    np.testing.assert_allclose(scores.confusion, metrics.confusion_matrix(y, said, **by))
    for _, least, _, *found in scores.cutoffs(1, [0.002, 0.07]).rows():
        each = metrics.precision_recall_fscore_support(y == 1, p[:, 1] >= least, **by)
        assert found == pytest.approx([each[0][1], each[1][1]])
    assert (scores.n_rows, scores.coverage([0.3])["rows"][0]) == (3000, (sure >= 0.3).sum())


@pytest.mark.parametrize("shares", [[0.925, 0.075], [0.8, 0.15, 0.05], [0.02] * 50])
def test_noise_seldom_beats_guessing_and_a_weak_signal_does(shares):
    runs = [Evaluation.of(*predictions(shares, 300, 0, seed=seed)) for seed in range(60)]
    assert sum(run.beats_guessing for run in runs) <= 2
    weak = Evaluation.of(*predictions(shares, 3000, 0.3))
    assert weak.beats_guessing
    if len(shares) == 2:
        assert weak.accuracy == weak.baseline  # it never names the rare class


def test_ten_thousand_classes_add_up_in_little_memory():
    batch = predictions([1e-4] * 10_000, 100, 2)
    tracemalloc.start()
    total = Evaluation.of(*batch) + Evaluation.of(*batch)
    assert (total.n_rows, total.beats_guessing, len(total.by_class)) == (200, True, 10_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # a dense confusion matrix alone takes 800 MB


def test_command_leads_with_ranking_for_a_rare_class_and_owns_up_to_noise(priory):
    rng = np.random.default_rng(0)
    y = rng.random(1000) < 0.075
    for shift in (0, 1):
        columns = {"x": rng.normal(shift * y), "y": np.where(y, "fraud", "fine")}
        pl.DataFrame(columns).write_csv("rare.csv")
        shown = priory("evaluate", "rare.csv", "-l", "y").out
        assert ("no better than guessing" in shown) == (shift == 0)
        assert shown.index("ROC AUC") < shown.index("Accuracy") < shown.index("Cut-off for fraud")

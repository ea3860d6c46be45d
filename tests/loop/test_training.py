"""A model is the same whichever door it was trained through."""

import pickle
from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest
from samples import hidden, mixed

import priory
from priory.cli import run

ESTIMATORS = {
    "auto": priory.Classifier(),
    "naive": priory.NaiveBayes(),
    "tree": priory.AugmentedNaiveBayes(),
    "neural": priory.NeuralClassifier(),
}


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_the_command_and_the_estimator_agree(kind, tmp_path):
    frame, y = mixed()
    path, saved = str(tmp_path / "a.parquet"), str(tmp_path / "a.priory")
    frame.with_columns(y=pl.Series(hidden(y, 120))).write_parquet(path)
    assert run(["train", path, "-l", "y", "--model", kind, "-o", saved]) == 0
    theirs, ours = priory.load(saved), ESTIMATORS[kind].fit(frame, hidden(y, 120))
    assert ours.expected_accuracy_ == theirs.expected_accuracy_ > 0.8
    assert ours.expected_accuracy_interval_ == theirs.expected_accuracy_interval_
    assert repr(ours.summary()) == repr(theirs.summary())


def test_the_estimate_is_of_the_rows_as_they_were_and_no_pickle_holds_them():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=5_000)
    X = rng.normal(size=(5_000, 20)) + y[:, None]
    model = priory.NaiveBayes().fit(X, y)
    X[:], y[:] = 0, 0
    assert len(pickled := pickle.dumps(model)) < X.nbytes / 20
    assert pickle.loads(pickled).expected_accuracy_ > 0.97


@pytest.mark.parametrize(
    ("labels", "is_refused"),
    [
        ([f"id{n}" for n in range(150)], True),
        ([f"{n % 60}.5" for n in range(150)], True),
        ([500 * (n % 120) for n in range(150)], True),
        ([n % 120 for n in range(150)], False),
        ([500 * (n % 70) for n in range(150)], False),
    ],
)
def test_both_refuse_the_same_labels(labels, is_refused, tmp_path):
    X, y = pl.DataFrame({"x": np.arange(150) % 7}), pl.Series("y", labels)
    X.with_columns(y).write_csv(path := tmp_path / "a.csv")
    assert run(["train", str(path), "-l", "y", "--model", "naive"]) == is_refused
    with pytest.raises(priory.InputError, match="categorical") if is_refused else nullcontext():
        priory.NaiveBayes().fit(X, y)
    priory.NaiveBayes().fit(X, y.cast(pl.String).cast(pl.Categorical))

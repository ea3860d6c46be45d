"""Columns of vectors."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import priory
from priory import Classifier, NaiveBayes
from priory.data.folds import FoldPlan
from priory.data.labels import Labels
from priory.data.schema import Kind
from priory.errors import InputError
from priory.experts.embeddings.linear import fit_ridge


def blobs(n_rows=600, seed=0, n_classes=4, n_blobs=4, size=24, noise=1.0):
    rng, centers = np.random.default_rng(seed), np.random.default_rng(7).normal(size=(99, size))
    blob = np.arange(n_rows) % n_blobs
    return 5 + centers[blob] + noise * rng.normal(size=(n_rows, size)), blob % n_classes


def first(y, n_labels):
    return np.where(np.arange(len(y)) < n_labels, y, np.nan)


CONTAINERS = {
    "polars arrays": lambda X: pl.DataFrame({"v": X}),
    "polars lists": lambda X: pl.DataFrame({"v": X.tolist()}),
    "arrow": lambda X: pl.DataFrame({"v": X.tolist()}).to_arrow(),
    "pandas": lambda X: pd.DataFrame({"v": list(X)}),
    "a series": lambda X: pd.Series(X.tolist()),
    "dicts": lambda X: [{"v": tuple(row)} for row in X],
    "a dict": lambda X: {"v": X},
    "strings": lambda X: pd.DataFrame({"v": list(map(json.dumps, X.tolist()))}),
}


@pytest.mark.parametrize("wrap", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_model(wrap):
    X, y = blobs(120)
    model, plain = (Classifier().fit(rows, first(y, 20)) for rows in (wrap(X), {"v": X}))
    assert model.model_.schema.kinds.tolist() == [Kind.VECTOR]
    assert_allclose(model.predict_proba(wrap(X)), plain.predict_proba(X), atol=1e-9)


def test_unlabeled_rows_help():
    (X, y), (tests, truth) = blobs(noise=2), blobs(seed=1, noise=2)
    alone = Classifier().fit({"v": X[:8]}, y[:8]).score(tests, truth)
    assert Classifier().fit({"v": X}, first(y, 8)).score(tests, truth) > alone + 0.08


def test_classes_of_many_clusters_need_the_neighbors():
    shape = {"n_classes": 2, "n_blobs": 60, "size": 12, "noise": 0.3}
    (X, y), (tests, truth) = blobs(1_200, **shape), blobs(seed=1, **shape)
    assert Classifier().fit({"v": X}, first(y, 400)).score(tests, truth) > 0.97


def test_length_is_not_lost():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    X = rng.normal(size=(400, 20)) * (1 + 2 * y[:, None])
    assert Classifier().fit({"v": X[:200]}, y[:200]).score(X[200:], y[200:]) > 0.95


def test_wide_vectors_beside_other_columns_with_gaps(tmp_path):
    X, y = blobs(200, size=500, noise=3)
    rows = [None if at % 9 == 0 else row for at, row in enumerate(X.tolist())]
    frame = pl.DataFrame({"v": rows, "age": np.arange(200) % 7})
    model = Classifier().fit(frame, first(y, 60))
    assert model.score(frame, y) > 0.88
    lines, logs = model.explain(frame), np.sort(model.predict_log_proba(frame))
    bits = lines.group_by("row").agg(pl.col("bits").sum()).sort("row")["bits"]
    assert_allclose(bits, (logs[:, -1] - logs[:, -2]) / np.log(2), atol=1e-5)
    assert lines.filter(row=0, term="v")["bits"].to_list() == [0]
    model.save(tmp_path / "m")
    for at in (0, 1):
        one = priory.load(tmp_path / "m").predict_proba_one(frame.row(at, named=True))
        assert_allclose(list(one.values()), model.predict_proba(frame)[at], atol=1e-5)


def test_suggest_and_novelty_use_the_vectors():
    X, y = blobs(n_classes=6, n_blobs=6, noise=0.5)
    assert len(set(y[Classifier().suggest({"v": X}, n=6)["row"]])) == 6
    model = Classifier().fit({"v": X}, np.where(y == 5, np.nan, first(y, 120)))
    novelty = model.novelty({"v": X})
    assert novelty[y == 5].mean() > 0.8 and novelty[y < 5].mean() < 0.2


def test_leaving_one_out_equals_a_refit():
    X, y = blobs(30)
    X, labels = (X - 5).astype(np.float32), Labels(y.astype(np.int32), np.linspace(0.5, 2, 30), 4)
    plan, penalties = FoldPlan.of(labels.index, 5), np.full(24, 2.0)
    row = plan.validation[:1]
    refit = fit_ridge(X, labels.without(row), plan, penalties)
    held_out = fit_ridge(X, labels, plan, penalties).held_out
    assert_allclose(held_out[0], X[row[0]] @ refit.weights + refit.bias, atol=1e-3)


@pytest.mark.parametrize("n_rows", [2, 3, 5])
@pytest.mark.parametrize("spread", [0, 1e-30, 1, 1e30])
def test_few_or_odd_vectors(n_rows, spread):
    X, y = blobs(n_rows)
    assert np.isfinite(Classifier().fit({"v": spread * X}, y % 2).predict_proba(X)).all()


def test_errors_name_the_cause():
    X, y = blobs(40)
    with pytest.raises(InputError, match="'v' holds lists of 2 and of 3 numbers"):
        Classifier().fit(pl.DataFrame({"v": [[1.0, 2], [1.0, 2, 3]]}), [0, 1])
    with pytest.raises(InputError, match="vectors of 24 numbers in training, but of 5 here"):
        Classifier().fit({"v": X}, y).predict({"v": X[:, :5]})
    with pytest.raises(InputError, match="holds lists, so it cannot be a 'text'"):
        Classifier(types={"v": "text"}).fit({"v": X}, y)
    with pytest.raises(InputError, match="only the default model"):
        NaiveBayes().fit({"v": X}, y)

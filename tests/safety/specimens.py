"""One small fit for each kind of model. Between them they hold every type that a file can."""

import datetime as dt
from functools import cache
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl
from encoders import Thesaurus, tickets
from samples import COUNT_LIKELIHOODS, STRUCTURES, counts, hidden, mixed
from scipy import sparse

import priory
from priory import (
    AugmentedNaiveBayes,
    Classifier,
    MultiLabelClassifier,
    NaiveBayes,
    NeuralClassifier,
    NeuralRegressor,
)

N_PROBES = 24
ENCODER = Thesaurus()
# Prediction also rests on rules that no file holds, such as how text is cut into words and where
# outliers are clipped. The probes reach those rules, so that the saved answers pin them.
ODD_TEXTS = [
    "",
    None,
    "CHEAP Pills!!! $5, e-mail: ＯＦＦＥＲ@now.com isn't 3.50 \N{GRINNING FACE}",  # noqa: RUF001
    "Straße cafe\N{COMBINING ACUTE ACCENT} 会議の議題\tagenda\r\nmeetings\0at 12",
    "the meeting now " * 200 + "cheap pills offer " * 100,
    "pills" * 400,
]
ODD_WORDS = [
    "$",
    "5",
    "3.50",
    "e-mail",
    "isn't",
    "strasse",
    "café",
    "会議",
    "\N{GRINNING FACE}",
    "!",
]


def array(seed, n_rows):
    X, y = counts(seed=0, n_rows=300, missing=0.05)
    X, y = X[150 * seed :][:n_rows], y[150 * seed :][:n_rows]
    if seed:
        X[0], X[1, 0], X[2, 1] = np.nan, 40, 0.5
    return X, y


def wide(seed, n_rows):
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3
    X = rng.poisson(np.where(np.arange(240) % 3 == y[:, None], 0.1, 0.03)).astype(float)
    if seed:
        X[0], X[1, :6] = 0, 1e6
    return sparse.csr_array(X), y


def texts(seed, n_rows):
    rng = np.random.default_rng(seed)
    frame, y = mixed(seed, n_rows)
    notes = [
        f"{note} {rng.choice(ODD_WORDS[int(label == 'ham') :: 2])}"
        for note, label in zip(frame["note"], y, strict=True)
    ]
    if seed:
        notes[: len(ODD_TEXTS)] = ODD_TEXTS
    return pl.DataFrame({"text": notes}), y


def frame(seed, n_rows):
    """Every kind of column, with a smooth boundary, a sharp one, and a column of many levels."""
    rng = np.random.default_rng(seed)
    table, y = mixed(seed, n_rows)
    is_ham, gap = y == "ham", rng.random(n_rows) < 0.1
    size = np.where(gap, np.nan, table["size"])
    town = 2 * rng.integers(20, size=n_rows) + (is_ham ^ (rng.random(n_rows) < 0.1))
    if seed:
        size[:3], town[3] = (1e9, -30, 8), 99
    return table.drop("note").with_columns(
        size=size,
        swing=rng.normal(0, 1 + 2 * is_ham),
        town=pl.Series([f"town {code}" for code in town]),
        hour=pl.Series([dt.time(hour) for hour in rng.integers(12, size=n_rows) + 4 * is_ham]),
        key=pl.Series([f"k{row}" for row in range(n_rows)]),
    ), y


def embedded(seed, n_rows):
    """A text for the encoder and the names, and a column of vectors with a gap."""
    notes, y = tickets(n_rows, seed)
    vectors = np.random.default_rng(seed).normal(size=(n_rows, 6)) + 2 * (y == "billing")[:, None]
    return pl.DataFrame({"note": notes, "picture": [None, *vectors[1:].tolist()]}), y


def spans(seed, n_rows):
    """Two close columns, whose difference tells the class."""
    rng = np.random.default_rng(seed)
    start, length = rng.uniform(0, 1_000, n_rows), rng.uniform(0, 9, n_rows)
    return np.c_[start, np.where(rng.random(n_rows) < 0.1, np.nan, start + length)], length > 4


def vague(seed, n_rows):
    """Texts of mostly rare words, which EM is too sure of once it has counted them."""
    rng, y = np.random.default_rng(seed), np.arange(n_rows) % 2
    words = np.c_[
        rng.integers(8, size=(n_rows, 3)) + 4 * y[:, None], rng.integers(120, size=(n_rows, 9))
    ]
    spelled = [["".join(chr(97 + int(d)) for d in f"{word:03}") for word in row] for row in words]
    return pl.DataFrame({"text": [" ".join(row) for row in spelled]}), y


def annotated(seed, n_rows):
    table, y = frame(seed, n_rows)
    return table.hstack(texts(seed, n_rows)[0]), y


def tagged(seed, n_rows):
    table, y = annotated(seed, n_rows)
    return table, [
        [label, *["wide"] * (swing > 1)] for label, swing in zip(y, table["swing"], strict=True)
    ]


class Specimen(NamedTuple):
    estimator: Any
    data: Any
    n_rows: int = 120
    n_labeled: int | None = None


EM = {"unlabeled_weight": 1, "max_iter": 3}
SPECIMENS = {
    **{name: Specimen(NaiveBayes(name), array) for name in COUNT_LIKELIHOODS},
    **{name: Specimen(NaiveBayes(name), texts, 30) for name in ("text", "ngram", "word-ngram")},
    **{name: Specimen(AugmentedNaiveBayes(name, n_bins=3), array) for name in STRUCTURES},
    "naive-frame": Specimen(NaiveBayes(class_prior={"ham": 1, "spam": 2}), annotated),
    "naive-sparse": Specimen(NaiveBayes(), wide),
    "unsmoothed": Specimen(NaiveBayes("bernoulli", alpha=0), array, 12),
    "gaussian-em": Specimen(NaiveBayes("gaussian", **EM), array, n_labeled=40),
    "poisson-em": Specimen(NaiveBayes("poisson", **EM), array, n_labeled=40),
    "tree-em": Specimen(AugmentedNaiveBayes(n_bins=3, **EM), annotated, n_labeled=60),
    "default-array": Specimen(Classifier(), array, n_labeled=60),
    "default-frame": Specimen(Classifier(class_weight="balanced"), frame, 400),
    "default-sparse": Specimen(Classifier(), wide),
    "default-text": Specimen(Classifier(), texts, 60, n_labeled=30),
    "default-spans": Specimen(Classifier(), spans, 60),
    "default-vague": Specimen(Classifier(), vague, 60, n_labeled=12),
    "default-known": Specimen(
        Classifier(classes=["billing", "returns"], encoder=ENCODER), embedded, 60, 30
    ),
    "tags": Specimen(MultiLabelClassifier(), tagged),
    "neural": Specimen(NeuralClassifier((4, 3), max_iter=5), annotated, 60),
    "neural-sparse": Specimen(NeuralClassifier(3, "sigmoid", biases=False, max_iter=5), wide),
    "regressor": Specimen(NeuralRegressor(4, max_iter=5), array),
}


def fit(name):
    estimator, data, n_rows, n_labeled = SPECIMENS[name]
    X, y = data(0, n_rows)
    fresh = type(estimator)(**estimator.get_params())
    # Only a model far too large to keep here would otherwise have sparse counts.
    with patch("priory.likelihoods.linear.DENSE_CELLS", 500):
        return fresh.fit(X, y if n_labeled is None else hidden(y, n_labeled))


fitted = cache(fit)  # for those who leave it as it is


def load(path):
    return priory.load(path, ENCODER)


def probes(name):
    """Rows that the model has not seen, with their labels."""
    return SPECIMENS[name].data(1, N_PROBES)


def answers(estimator, X):
    return getattr(estimator, "predict_proba", estimator.predict)(X)

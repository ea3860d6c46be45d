"""Each kind of input and model, at several sizes, beside the fastest peer that can do the job.

python benchmarks/doors.py [--rows 100 100000 10000000] [--only WORD ...]

The data are generated, and no default was tuned on them. A peer's time includes the steps that it
needs to take the same input, such as coding strings or filling blanks.
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from timing import best_seconds, duration, header, row

from priory import AugmentedNaiveBayes, Classifier, NaiveBayes, NeuralClassifier

COLUMNS = 12


def numbers(rng, y, columns=COLUMNS):
    X = rng.standard_normal((len(y), columns))
    X[:, :8] += rng.normal(0, 0.6, (y.max() + 1, 8))[y]
    return X


def codes(rng, y, levels=9):
    X = rng.integers(levels, size=(len(y), COLUMNS))
    X[:, :4] = (X[:, :4] // 2 + y[:, None]) % levels
    return X


def strings(rng, y, levels=9):
    words = pl.Series([f"level {level}" for level in range(levels)])
    columns = codes(rng, y, levels).T
    return pl.DataFrame({f"c{j}": words.gather(column) for j, column in enumerate(columns)})


def blanks(rng, y):
    X = numbers(rng, y)
    X[rng.random(X.shape, np.float32) < 0.3] = np.nan
    return X


def word_numbers(rng, y, length, vocabulary):
    ranks = (vocabulary ** rng.random((len(y), length), np.float32)).astype(np.int32)
    return (ranks + 50 * y[:, None].astype(np.int32) * (ranks > 20)) % vocabulary


def counts(rng, y, length=12, vocabulary=30_000):
    words, starts = word_numbers(rng, y, length, vocabulary), np.arange(len(y) + 1) * length
    entries = np.ones(words.size), words.ravel(), starts.astype(np.int32)
    X = sparse.csr_array(entries, (len(y), vocabulary))
    X.sum_duplicates()
    return X


def texts(rng, y, length=6, vocabulary=30_000):
    letters = np.array(list("etaoinshrdlucmfwypvbgk"))
    words = pl.Series(["".join(rng.choice(letters, n)) for n in rng.integers(2, 10, vocabulary)])
    columns = [words.gather(column) for column in word_numbers(rng, y, length, vocabulary).T]
    return pl.select(pl.concat_str(columns, separator=" ")).to_series().to_list()


def frame(rng, y, columns=COLUMNS):
    return pd.DataFrame(numbers(rng, y, columns)).add_prefix("x")


class Coded:
    """A peer behind the quickest coding of strings that their own frame library has."""

    def __init__(self, peer):
        self.peer = peer

    def fit(self, X, y):
        if isinstance(X, pl.DataFrame):
            self.levels = {column.name: pl.Enum(column.unique().sort()) for column in X}
        else:
            self.levels = {name: pd.CategoricalDtype(X[name].unique()) for name in X}
        self.peer.fit(self.coded(X), y)

    def coded(self, X):
        if isinstance(X, pl.DataFrame):
            return X.cast(self.levels).select(pl.all().to_physical()).to_numpy()
        return np.column_stack(
            [X[name].astype(kind).cat.codes for name, kind in self.levels.items()]
        )

    def predict(self, X):
        return self.peer.predict(self.coded(X))


def tree_of_pyagrum():
    from pyagrum import skbn

    return skbn.createBNClassifier(learningMethod="TAN")


def boosting():
    return LGBMClassifier(verbose=-1)


class Door(NamedTuple):
    model: Callable
    input: str
    make: Callable
    peer_name: str
    peer: Callable
    classes: int = 4
    rows: tuple[int, int] = (0, 10**7)  # the fewest that make sense, and the most a peer can take


def naive(likelihood):
    return partial(NaiveBayes, likelihood)


def then(convert, make):
    return lambda rng, y: convert(make(rng, y))


GAUSSIAN = "GaussianNB", GaussianNB
CATEGORICAL = "CategoricalNB", CategoricalNB
CODED = "codes, CategoricalNB", lambda: Coded(CategoricalNB())
IMPUTED = "imputer, GaussianNB", lambda: make_pipeline(SimpleImputer(), GaussianNB())
WORDS = "CountVectorizer, MultinomialNB", lambda: make_pipeline(CountVectorizer(), MultinomialNB())
SVM = "tf-idf of words and pairs, SVM", lambda: make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LinearSVC())  # fmt: skip # noqa: E501
BOOSTING = "LightGBM", boosting
SOME, MANY = (0, 10**5), (10**5, 10**5)
single = then(lambda X: X.astype(np.float32), numbers)
wide, wide_frame = partial(numbers, columns=5_000), partial(frame, columns=5_000)
pandas_strings, thousands = then(pl.DataFrame.to_pandas, strings), partial(strings, levels=3_000)
as_categories = then(lambda X: X.to_pandas().astype("category"), thousands)

DOORS = [
    Door(NaiveBayes, "NumPy float64", numbers, *GAUSSIAN),
    Door(NaiveBayes, "NumPy float32", single, *GAUSSIAN),
    Door(NaiveBayes, "NumPy, Fortran order", then(np.asfortranarray, numbers), *GAUSSIAN),
    Door(NaiveBayes, "NumPy, 30% missing", blanks, *IMPUTED),
    Door(NaiveBayes, "NumPy, 5,000 columns", wide, *GAUSSIAN, rows=SOME),
    Door(NaiveBayes, "NumPy, 500 classes", numbers, *GAUSSIAN, 500, MANY),
    Door(NaiveBayes, "NumPy booleans", then(lambda X: X > 0, numbers), "BernoulliNB", BernoulliNB),
    Door(naive("categorical"), "NumPy codes", codes, *CATEGORICAL),
    Door(naive("categorical"), "NumPy, 3,000 levels", partial(codes, levels=3_000), *CATEGORICAL),
    Door(naive("multinomial"), "NumPy counts", codes, "MultinomialNB", MultinomialNB),
    Door(NaiveBayes, "sparse counts", counts, "MultinomialNB", MultinomialNB),
    Door(NaiveBayes, "sparse, 500 classes", counts, "MultinomialNB", MultinomialNB, 500, MANY),
    Door(NaiveBayes, "pandas numbers", frame, *GAUSSIAN),
    Door(NaiveBayes, "pandas, 5,000 columns", wide_frame, *GAUSSIAN, rows=SOME),
    Door(NaiveBayes, "pandas strings", pandas_strings, *CODED),
    Door(NaiveBayes, "polars numbers", then(pl.from_pandas, frame), *GAUSSIAN),
    Door(NaiveBayes, "polars strings", strings, *CODED),
    Door(NaiveBayes, "polars, 3,000 levels", thousands, *CODED, rows=(10**5, 10**7)),
    Door(NaiveBayes, "list of texts", texts, *WORDS),
    Door(AugmentedNaiveBayes, "pandas strings", pandas_strings, "pyAgrum", tree_of_pyagrum, rows=SOME),  # noqa: E501
    Door(Classifier, "NumPy float32", single, *BOOSTING),
    Door(Classifier, "pandas, 30% missing", then(pd.DataFrame, blanks), *BOOSTING, rows=SOME),
    Door(Classifier, "pandas, 3,000 levels", as_categories, *BOOSTING, rows=MANY),
    Door(Classifier, "NumPy, 5,000 columns", wide, *BOOSTING, 2, SOME),
    Door(Classifier, "NumPy, 500 classes", numbers, *BOOSTING, 500, MANY),
    Door(Classifier, "sparse counts", counts, *BOOSTING, rows=SOME),
    Door(Classifier, "list of texts", texts, *SVM, rows=SOME),
    Door(NeuralClassifier, "NumPy float32", single, "MLPClassifier", partial(MLPClassifier, early_stopping=True), rows=SOME),  # noqa: E501
]  # fmt: skip

PEER_SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.naive_bayes import GaussianNB
rows = pd.read_csv("rows.csv", engine="pyarrow")
X = rows.drop(columns="label")
if sys.argv[1] == "train":
    pickle.dump(GaussianNB().fit(X, rows["label"]), open("peer.pickle", "wb"))
else:
    model = pickle.load(open("peer.pickle", "rb"))
    probabilities = model.predict_proba(X)
    rows["prediction"] = model.classes_[probabilities.argmax(axis=1)]
    rows["confidence"] = probabilities.max(axis=1)
    rows.to_parquet("peer.parquet")
"""


def show(model, given, n_rows, peer, ours, theirs):
    cells = []
    for our_work, their_work in zip(ours, theirs, strict=True):
        our_time, their_time = best_seconds(our_work, 0.2), best_seconds(their_work, 0.2)
        cells += [duration(our_time), f"{their_time / our_time:.1f}x"]
    row(model, given, f"{n_rows:,}", peer, *cells)


def through_python(door, n_rows):
    if "5,000 columns" in door.input or (door.model is Classifier and door.classes > 100):
        n_rows = min(n_rows, 10_000)
    rng = np.random.default_rng(n_rows)
    y = rng.integers(door.classes, size=n_rows)
    X = door.make(rng, y)
    # pyAgrum predicts a row at a time.
    asked = X[:2_000] if door.peer is tree_of_pyagrum else X
    ours, theirs = door.model(), door.peer()
    jobs = [(partial(each.fit, X, y), partial(each.predict, asked)) for each in (ours, theirs)]
    show(type(ours).__name__, door.input, n_rows, door.peer_name, *jobs)


def through_the_command_line(n_rows):
    rng = np.random.default_rng(n_rows)
    y = rng.integers(4, size=n_rows)
    with tempfile.TemporaryDirectory() as folder:
        rows = pl.DataFrame(numbers(rng, y)).with_columns(label=y)
        rows.write_csv(Path(folder) / "rows.csv", float_precision=4)

        def python(*arguments):
            command = [sys.executable, *arguments]
            return partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)

        lines = "train rows.csv --label label --model naive -o m.priory", "predict m.priory rows.csv -o ours.parquet"  # fmt: skip # noqa: E501
        ours = [python("-m", "priory", *line.split()) for line in lines]
        theirs = [python("-c", PEER_SCRIPT, task) for task in ("train", "predict")]
        show("`--model naive`", "command line, CSV", n_rows, "pandas, GaussianNB", ours, theirs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 10**5, 10**7])
    parser.add_argument("--only", nargs="+", default=[], help="words that a line must all have")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    header("Model", "Input", "Rows", "Peer", "Fit", "Faster", "Predict", "Faster")
    for n_rows in arguments.rows:
        for door in DOORS:
            line = f"{type(door.model()).__name__} {door.input}"
            if door.rows[0] <= n_rows <= door.rows[1] and all(w in line for w in arguments.only):
                through_python(door, n_rows)
        if all(word in "command line" for word in arguments.only):
            through_the_command_line(n_rows)

"""NaiveBayes, the tree and EM beside their peers, through the public API.

python benchmarks/engine.py [--data FOLDER] [--only NAME ...]

FOLDER holds tables/connect-4.parquet and tables/adult.parquet; without it, their rows are left out.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from timing import best_seconds, compare, duration, header, peak_megabytes, row

from priory import AugmentedNaiveBayes, Classifier, NaiveBayes

ROWS, COLUMNS = 1_000_000, 40
rng = np.random.default_rng(0)


def against_scikit_learn(name, ours, theirs, X, y):
    ours.fit(X, y)
    size = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    memory = f"{peak_megabytes(lambda: ours.fit(X, y)):.0f} of {size / 1e6:.0f} MB"
    compare(
        f"{name}: fit", lambda: ours.fit(X, y), "scikit-learn", lambda: theirs.fit(X, y), memory
    )
    predictions = lambda: ours.predict_proba(X), "scikit-learn", lambda: theirs.predict_proba(X)
    compare(f"{name}: probabilities", *predictions, "")


def categorical(_):
    y = rng.integers(5, size=ROWS)
    X = (rng.integers(6, size=(ROWS, COLUMNS)) + y[:, None]) % 8
    against_scikit_learn("Categorical 1M x 40", NaiveBayes("categorical"), CategoricalNB(), X, y)


def gaussian(_):
    y = rng.integers(5, size=ROWS)
    X = rng.normal(0.1 * y[:, None], size=(ROWS, COLUMNS))
    against_scikit_learn("Gaussian 1M x 40", NaiveBayes("gaussian"), GaussianNB(), X, y)


def multinomial(_):
    n_rows, n_words, length = 200_000, 100_000, 60
    frequency = 1 / np.arange(10, n_words + 10)  # Zipf's law, in no particular column order
    words = rng.choice(n_words, n_rows * length, p=rng.permutation(frequency / frequency.sum()))
    starts = np.arange(n_rows + 1, dtype=np.int32) * length
    X = sparse.csr_array((np.ones(len(words)), words.astype(np.int32), starts), (n_rows, n_words))
    X.sum_duplicates()
    name, y = "Sparse multinomial 200k x 100k, 20 classes", rng.integers(20, size=n_rows)
    against_scikit_learn(name, NaiveBayes("multinomial"), MultinomialNB(), X, y)


def tree(data):
    if data is None:
        return
    from pyagrum import skbn

    X = pd.read_parquet(data / "tables" / "connect-4.parquet").astype("str")
    y = X.pop("label")
    asked = X[:10_000]
    ours, theirs = AugmentedNaiveBayes("tree"), skbn.createBNClassifier(learningMethod="TAN")
    fits = lambda: ours.fit(X, y), "pyAgrum", lambda: theirs.fit(X, y)
    compare("Tree on connect-4, strings: fit", *fits, "")
    predictions = lambda: ours.predict_proba(asked), "pyAgrum", lambda: theirs.predict_proba(asked)
    compare("Tree on connect-4, strings: probabilities of 10k rows", *predictions, "")


def em(_):
    y = rng.integers(2, size=ROWS)
    X = rng.random((ROWS, COLUMNS)) < 0.45 + 0.1 * y[:, None]
    labels = np.where(np.arange(ROWS) < ROWS // 100, y, np.nan)

    def fitting(rounds):
        model = NaiveBayes("bernoulli", unlabeled_weight=1, tol=0, max_iter=rounds)
        return best_seconds(lambda: model.fit(X, labels))

    floats, known = X.astype(np.float64), np.eye(2)[y[: ROWS // 100]]
    ones, prior = rng.uniform(0.4, 0.6, (COLUMNS, 2)), np.array([0.5, 0.5])

    def with_blas():
        scores = floats @ np.log(ones / (1 - ones)) + np.log(1 - ones).sum(axis=0) + np.log(prior)
        shares = np.exp(scores - scores.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        shares[: len(known)] = known
        return (floats.T @ shares + 1) / (shares.sum(axis=0) + 2)

    ours, theirs = (fitting(21) - fitting(1)) / 20, best_seconds(with_blas)
    name, ratio = "One EM round, 1M x 40 booleans, 1% labeled", f"{theirs / ours:.1f}x"
    row(name, duration(ours), "NumPy with BLAS", duration(theirs), ratio, "")


def one_row(data):
    y = rng.integers(3, size=1_000)
    X = rng.poisson(1 + y[:, None], (1_000, COLUMNS)).astype(float)
    peers = {
        "gaussian": GaussianNB(),
        "multinomial": MultinomialNB(),
        "categorical": CategoricalNB(),
    }

    def each(predict, rows):
        return best_seconds(lambda: [predict(row) for row in rows], 0.3) / len(rows)

    for name, peer in peers.items():
        models = NaiveBayes(name).fit(X, y), peer.fit(X, y)
        ours, theirs = (each(model.predict_proba, X[:200, None]) for model in models)
        cells = duration(ours), "scikit-learn", duration(theirs), f"{theirs / ours:.1f}x"
        row(f"One NumPy row of 40, {name}: probabilities", *cells, "")
    if data is not None:
        X = pd.read_parquet(data / "tables" / "adult.parquet")
        y = X.pop("label")
        ours = each(Classifier().fit(X, y).predict_proba_one, X[:500].to_dict("records"))
        row("`predict_proba_one` of `Classifier` on adult", duration(ours), "", "", "", "")


def limits(_):
    y = rng.integers(5, size=2 * ROWS)
    numbers, codes = rng.normal(size=(len(y), COLUMNS)), rng.integers(8, size=(len(y), COLUMNS))
    with ThreadPoolExecutor(2) as pool:
        summing = best_seconds(lambda: list(pool.map(np.sum, np.array_split(numbers, 2))), 0.3)
    alone = best_seconds(numbers.sum, 0.3)
    cells = (
        "",
        f"one thread, against {duration(summing)}",
        duration(alone),
        f"{alone / summing:.2f}x",
    )
    row("2M x 40 on two threads, NumPy's sum", *cells, "")
    for name, X in {"gaussian": numbers, "multinomial": codes, "categorical": codes}.items():
        models = [NaiveBayes(name, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2)]
        fits = [best_seconds(partial(model.fit, X, y), 0.5) for model in models]
        asks = [best_seconds(partial(model.predict_proba, X), 0.5) for model in models]
        work = f"2M x 40 on two threads, {name}"
        against = "NumPy's sum", duration(summing), f"{summing / fits[1]:.2f}x"
        row(f"{work}: fit", duration(fits[1]), *against, "")
        for task, (one, two) in {"fit": fits, "probabilities": asks}.items():
            row(
                f"{work}: {task}",
                duration(two),
                "one thread",
                duration(one),
                f"{one / two:.2f}x",
                "",
            )


if __name__ == "__main__":
    parts = categorical, gaussian, multinomial, tree, em, one_row, limits
    benchmarks = {each.__name__: each for each in parts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=benchmarks)
    arguments = parser.parse_args()
    header("Work", "priory", "Peer", "Its time", "Ratio", "Extra memory, of the input's")
    for name in arguments.only:
        benchmarks[name](arguments.data)

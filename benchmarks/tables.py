"""The default classifier on tables against default LightGBM: fit plus predict, on every core.

    python benchmarks/tables.py DATA          the scoreboard's tables, then 1M x 40
    python benchmarks/tables.py DATA --all    also shapes that nothing was tuned on

accuracy/README.md describes the folder DATA.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
from accuracy.protocol import tasks
from lightgbm import LGBMClassifier
from scipy import sparse
from timing import duration, header, peak_megabytes, row

import priory


def ours(X, y, X_test):
    return priory.Classifier().fit(X, y).predict(X_test)


def theirs(X, y, X_test):
    if hasattr(X, "select_dtypes"):
        kinds = dict.fromkeys(X.select_dtypes(exclude="number"), "category")
        X, X_test = (Z.astype(kinds).set_axis(range(Z.shape[1]), axis=1) for Z in (X, X_test))
    return LGBMClassifier(verbose=-1).fit(X, y).predict(X_test)


def race(splits):
    """For priory and LightGBM: the total seconds and the mean accuracy."""
    results = np.zeros((2, 2))
    for X, y, X_test, y_test in splits:
        for result, learner in zip(results, (ours, theirs), strict=True):
            start = time.perf_counter()
            predicted = learner(X, y, X_test)
            result += time.perf_counter() - start, np.mean(predicted == y_test) / len(splits)
    return results


def report(name, splits):
    (our_time, our_accuracy), (their_time, their_accuracy) = race(splits)
    largest = max(splits, key=lambda split: split[0].size)
    peak = peak_megabytes(partial(ours, *largest[:3]))
    times = duration(our_time), duration(their_time), f"{their_time / our_time:.1f}x"
    row(name, *times, f"{our_accuracy:.3f}", f"{their_accuracy:.3f}", f"{peak:.0f} MB")


def synthetic(n_rows, n_columns, n_classes, missing=0.0, density=None):
    """Classes drawn from a random network of the columns. A fifth as many rows again test."""
    rng, n_all = np.random.default_rng(0), n_rows + n_rows // 5
    if density:
        X = sparse.random_array((n_all, n_columns), density=density, format="csr", random_state=rng)
    else:
        X = rng.standard_normal((n_all, n_columns))
    inputs = rng.standard_normal((n_columns, 12)) * (rng.random((n_columns, 12)) < 0.2)
    hidden = X @ inputs
    scores = np.maximum(hidden / hidden.std(), 0) @ rng.standard_normal((12, n_classes))
    y = (2 * (scores - scores.mean(axis=0)) + rng.gumbel(size=scores.shape)).argmax(axis=1)
    if missing:
        X[rng.random(X.shape) < missing] = np.nan
    return [(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--all", action="store_true")
    args = parser.parse_args()

    public = [(t.X, t.y, t.X_test, t.y_test) for t in tasks(args.data, ["tables/all"])]
    race(public[:2])  # compiles, and loads both libraries
    header("Data", "priory", "LightGBM", "Ratio", "Accuracy", "LightGBM's", "priory allocates")
    report(f"{len(public)} public tables", public)
    report("1M x 40, 2 classes", synthetic(1_000_000, 40, 2))
    if args.all:
        report("1M x 40, 5 classes", synthetic(1_000_000, 40, 5))
        report("100k x 40, 30% missing", synthetic(100_000, 40, 3, missing=0.3))
        report("20k x 30, 100 classes", synthetic(20_000, 30, 100))
        report("5k x 5,000", synthetic(5_000, 5_000, 2))
        report("50k x 10,000, sparse", synthetic(50_000, 10_000, 3, density=0.003))
        report("100 x 10", synthetic(100, 10, 2))


if __name__ == "__main__":
    main()

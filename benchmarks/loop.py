"""The labeling loop on public data: python benchmarks/loop.py DATA speed|audit|suggest

DATA holds tables/*.parquet and text/*.parquet, each with a column named label.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from timing import best_seconds, duration, header, row

import priory

FLIPPED_SHARE = 0.05
BATCH, BUDGET = 20, 100
TEST_ROWS = 3_000
EXPLAINED_ROWS = 100_000


def load(path, seed=0):
    """Shuffled rows and their labels."""
    frame = pl.read_parquet(path)
    if path.parent.name == "text":
        frame = frame.select("text", "label").unique("text", keep="first", maintain_order=True)
    frame = frame[np.random.default_rng(seed).permutation(len(frame))]
    return frame.drop("label"), frame["label"].cast(pl.String)


def data_sets(options):
    paths = [
        path
        for kind in ("tables", "text")
        for path in sorted(options.data.glob(f"{kind}/*.parquet"))
    ]
    return [
        path
        for path in paths
        if not options.only or {path.stem, path.parent.name} & set(options.only)
    ]


def tabulate(options, names, measure, digits):
    """A line for each data set, as a mean over seeds, and then the means of those lines."""
    header("Data", *names)
    lines = {"tables": [], "text": []}

    def show(name, figures):
        row(name, *(f"{figure:.{n}f}" for figure, n in zip(figures, digits, strict=True)))

    for path in data_sets(options):
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        lines[path.parent.name].append(np.mean([measure(path, seed) for seed in seeds], axis=0))
        show(path.stem, lines[path.parent.name][-1])
    for kind, own in (*lines.items(), ("all", lines["tables"] + lines["text"])):
        if own:
            show(f"**mean of {len(own)}: {kind}**", np.mean(own, axis=0))


def flipped(y, seed):
    """The labels with some changed to another class, and which those are."""
    # The shuffle's own seed would undo the shuffle, and flip the file's first rows.
    rng = np.random.default_rng([seed, 1])
    classes, index = np.unique(y.to_numpy(), return_inverse=True)
    wrong = rng.permutation(len(y)) < FLIPPED_SHARE * len(y)
    index = (index + wrong * rng.integers(1, len(classes), len(y))) % len(classes)
    return np.unique(index, return_inverse=True)[1], wrong


def cleanlab_scores(X, y):
    """Label quality by cleanlab's two main scores, over five folds of logistic regression."""
    from cleanlab.rank import get_label_quality_scores

    if X.columns == ["text"]:
        features = TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform(X["text"].to_list())
        regression = LogisticRegression(C=10, max_iter=1000)
    else:
        numbers = make_pipeline(SimpleImputer(), StandardScaler())
        features = make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")), remainder=OneHotEncoder()
        ).fit_transform(X.to_pandas())
        regression = LogisticRegression(max_iter=1000)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    shares = cross_val_predict(regression, features, y, cv=folds, method="predict_proba")
    methods = "self_confidence", "normalized_margin"
    return [get_label_quality_scores(y, shares, method=method) for method in methods]


def audit(options):
    """Average precision in finding flipped labels, and processor seconds."""

    def measure(path, seed):
        X, y = (part[: options.rows] for part in load(path, seed))
        y, wrong = flipped(y, seed)
        start = time.process_time()
        found = priory.Classifier().audit(X, y, every_row=True)
        middle = time.process_time()
        theirs = cleanlab_scores(X, y)
        seconds = middle - start, time.process_time() - middle
        qualities = found.sort("row")["probability"].to_numpy(), *theirs
        return [*(average_precision_score(wrong, -quality) for quality in qualities), *seconds]

    for path in {path.parent: path for path in data_sets(options)}.values():
        measure(path, 0)  # imports and compiles
    names = "priory", "cleanlab, confidence", "cleanlab, margin", "priory, s", "cleanlab, s"
    tabulate(options, names, measure, [3, 3, 3, 2, 2])


def suggest(options):
    """Test accuracy. The first batch is random for all; two thirds of a set are the pool."""

    def measure(path, seed):
        X, y = load(path, seed)
        cut = len(y) * 2 // 3
        test, pool = slice(cut, cut + TEST_ROWS), X[: min(cut, options.rows)]
        model = priory.Classifier()

        def shown(rows):
            return y[: len(pool)].clear(len(pool)).scatter(rows, y[rows])

        rows = np.arange(BATCH)
        while len(rows) < BUDGET:
            rows = np.r_[rows, model.suggest(pool, shown(rows), BATCH)["row"].to_numpy()]
        choices = np.arange(BUDGET), rows, np.arange(2 * BUDGET)
        return [model.fit(pool, shown(rows)).score(X[test], y[test]) for rows in choices]

    tabulate(options, ["100 random", "100 suggested", "200 random"], measure, [4, 4, 4])


def speed(options):
    header(f"Explain {EXPLAINED_ROWS:,} rows", "Model", "Predict", "Explain", "Ratio")
    models = {
        "default": priory.Classifier,
        "naive": priory.NaiveBayes,
        "tree": priory.AugmentedNaiveBayes,
    }
    for name in (
        "tables/adult",
        "tables/letter",
        "tables/spambase",
        "text/sms-spam",
        "text/banking77",
    ):
        X, y = load(options.data / f"{name}.parquet")
        rows = X[np.arange(EXPLAINED_ROWS) % len(X)]
        for kind, estimator in models.items():
            if kind != "tree" or name.startswith("tables"):
                model = estimator().fit(X[:10_000], y[:10_000])
                works = model.predict_proba, model.explain
                plain, full = (best_seconds(partial(work, rows), 0.5) for work in works)
                row(name, kind, duration(plain), duration(full), f"{full / plain:.1f}x")
    print()
    header("Data", "Rows", "Audit", "cleanlab", "Ratio", "Suggest 20, from 100 labels")
    for name in (
        "tables/credit-g",
        "tables/adult",
        "tables/letter",
        "text/sms-spam",
        "text/ag-news-test",
    ):
        X, y = load(options.data / f"{name}.parquet")
        few, (noisy, _) = y[:BUDGET].extend_constant(None, len(y) - BUDGET), flipped(y, 0)
        ours = best_seconds(partial(priory.Classifier().audit, X, noisy), 0.5)
        theirs = best_seconds(partial(cleanlab_scores, X, noisy), 0.5)
        picking = best_seconds(partial(priory.Classifier().suggest, X, few), 0.5)
        times = duration(ours), duration(theirs), f"{theirs / ours:.1f}x", duration(picking)
        row(name, f"{len(y):,}", *times)


if __name__ == "__main__":
    benchmarks = {work.__name__: work for work in (speed, audit, suggest)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--only", nargs="+", help="names of data sets, or tables or text")
    parser.add_argument("--rows", type=int, default=5_000, help="the most to audit or choose from")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    benchmarks[options.benchmark](options)

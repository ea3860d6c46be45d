"""Whether the figures that priory reports hold on the rows that it fills.

    python benchmarks/accuracy/trust.py DATA                  every scenario
    python benchmarks/accuracy/trust.py DATA groups --each    one, with a line for each data set

No scenario tells the model what is odd about its data.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from protocol import PROBABILITY_FLOOR, tasks
from sklearn.metrics import roc_auc_score

import priory

MAX_ROWS = 4_000


def pools(data, tracks=("tables/all", "text/all", "messy/all"), seeds=1):
    for task in tasks(data, tracks, seeds=seeds):
        yield task.dataset, task.X[:MAX_ROWS], task.y[:MAX_ROWS]


def estimate(model, X, y):
    accuracy, (low, high) = model.score(X, y), model.expected_accuracy_interval_
    error = model.expected_accuracy_ - accuracy
    inside = low <= accuracy <= high
    return {"accuracy": accuracy, "error": error, "distance": abs(error), "inside": inside}


def log_loss(model, X, y):
    truth = y.to_numpy()[:, None] == model.classes_
    return -np.log((model.predict_proba(X) * truth).sum(axis=1).clip(PROBABILITY_FLOOR)).mean()


def random(data):
    """The plain case: 100 random rows have labels."""
    for name, X, y in pools(data, seeds=2):
        model = priory.Classifier().fit(X, y.where(y.index < 100, None))
        yield name, estimate(model, X[100:], y[100:])


def copies(data):
    """The same, but the file holds each labeled row three times."""
    for name, X, y in pools(data):
        shown, rows = y.where(y.index < 100, None), np.r_[:100, :100, : len(X)]
        once = priory.Classifier().fit(X, shown)
        model = priory.Classifier().fit(X.iloc[rows], shown.iloc[rows])
        ratio = log_loss(model, X[100:], y[100:]) / log_loss(once, X[100:], y[100:])
        yield name, estimate(model, X[100:], y[100:]) | {"log_loss_ratio": ratio}


def groups(data):
    """The rows to fill are of other groups than the labeled ones, or come later."""
    group_columns = json.loads((data / "grouped/groups.json").read_text())
    for path in sorted((data / "grouped").glob("*.parquet")):
        X = pd.read_parquet(path)
        y = X.pop("label").astype(object)
        if column := group_columns.get(path.stem):
            codes = pd.factorize(X[column])[0]
            known = np.random.RandomState(0).permutation(codes.max() + 1)[codes] % 3 > 0
        else:
            known = X.index < len(X) * 2 // 3
        model = priory.Classifier().fit(X, y.where(known, None))
        figures = estimate(model, X[~known], y[~known])
        yield path.stem, figures | {"log_loss": log_loss(model, X[~known], y[~known])}


def suggested(data):
    """20 random labels, then 80 that priory asked for."""
    for name, X, y in pools(data):
        known = np.arange(len(X)) < 20
        for _ in range(4):
            picks = priory.Classifier().suggest(X, y.where(known, None), n=20)
            known[picks["row"].to_numpy()] = True
        model = priory.Classifier().fit(X, y.where(known, None))
        yield name, estimate(model, X[~known], y[~known])


def novel(data):
    """A quarter of the classes have no label; the others have up to 20 each."""
    for name, X, y in pools(data):
        counts = y.value_counts()
        classes = np.sort(counts.index[counts >= 25])
        if len(classes) < 8:
            continue
        new = y.isin(np.random.RandomState(0).permutation(classes)[: len(classes) // 4])
        known = ~new & (y.groupby(y).cumcount() < 20)
        model = priory.Classifier().fit(X, y.where(known, None))
        rest, new = X[~known], new[~known].to_numpy()
        doubt, sure = model.novelty(rest), model.confidence(rest) >= 0.9
        right = model.predict(rest) == y[~known].to_numpy()
        yield (
            name,
            {
                "auc": roc_auc_score(new, doubt),
                "new_but_sure": sure[new].mean(),
                "sure": sure.mean(),
                "right_when_sure": right[sure].mean() if sure.any() else None,
            },
        )


def promise(data):
    """With 300 labels, ask for the rows that can be filled with 90% accuracy."""
    for name, X, y in pools(data, seeds=2):
        if len(X) < 1_000:
            continue
        model = priory.Classifier().fit(X, y.where(y.index < 300, None))
        rest, truth = X[300:], y[300:].to_numpy()
        confidence, right = model.confidence(rest), model.predict(rest) == truth
        kept = confidence >= model.confidence_for(0.9)
        running = np.cumsum(right[np.argsort(-confidence)]) / np.arange(1, len(right) + 1)
        yield (
            name,
            {
                "held": right[kept].sum() >= 0.9 * kept.sum(),
                "coverage": kept.mean(),
                "best_coverage": np.flatnonzero(running >= 0.9).max(initial=0) / len(right),
            },
        )


SCENARIOS = {f.__name__: f for f in (random, copies, groups, suggested, novel, promise)}


def results(scenario: str, data: Path) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):
        names, rows = zip(*SCENARIOS[scenario](data), strict=True)
    return pd.DataFrame(rows, index=names).astype(float).groupby(level=0).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--each", action="store_true")
    args = parser.parse_args()
    for scenario in args.scenarios:
        rows = results(scenario, args.data)
        if args.each:
            print(rows.round(3).to_string())
        print(scenario, rows.mean().round(3).to_dict(), flush=True)

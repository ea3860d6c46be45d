"""NeuralClassifier against scikit-learn's MLPClassifier: accuracy, and time an epoch.

    python benchmarks/neural.py DATA/tables [--quick]

DATA/tables holds Parquet files whose class column is `label`. Both networks have one hidden layer
of 100 ReLU units, Adam and batches of 200. Accuracy is on a held-out third (of a small table, up
to five of them), each with its default settings; priory reads the raw frame, and scikit-learn gets
it imputed, standardized and one-hot. For time, both get that same matrix and run a fixed number of
epochs on all its rows; scikit-learn is timed in both precisions.
"""

import argparse
import time
import warnings
from pathlib import Path

import environment  # noqa: F401
import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from priory import NeuralClassifier


def encoder():
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=levels
    )


def plain(column):
    """In the types that scikit-learn's encoders take."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    return column.astype(object).fillna("?").astype(str)


def epoch_time(model, X, y, clock):
    """Milliseconds of a whole fit for each epoch, input checks included; the best of three."""
    epochs = max(10, 40_000 // len(X))
    model.set_params(max_iter=epochs, n_iter_no_change=epochs, early_stopping=False)
    times = []
    for _ in range(3):
        start = clock()
        model.fit(X, y)
        times.append(1000 * (clock() - start) / model.n_iter_)
    return min(times)


def measure(path, most_rows, clock):
    frame = pd.read_parquet(path)
    frame = frame.sample(min(len(frame), most_rows), random_state=0)
    y = frame.pop("label").astype(str).to_numpy(object)
    accuracies = []
    for seed in range(np.clip(5000 // len(frame), 1, 5)):  # one split of a small table is noise
        split = train_test_split(frame, y, test_size=1 / 3, random_state=seed)
        train, test, y_train, y_test = split
        fitted = encoder().fit(train.apply(plain))
        X, X_test = (fitted.transform(part.apply(plain)) for part in (train, test))
        ours = NeuralClassifier().fit(train, y_train).score(test, y_test)
        theirs = MLPClassifier(random_state=0).fit(X, y_train).score(X_test, y_test)
        accuracies.append((ours, theirs))
    codes = np.unique(y_train, return_inverse=True)[1]
    return [
        *np.mean(accuracies, axis=0),
        epoch_time(NeuralClassifier(), X, codes, clock),
        epoch_time(MLPClassifier(random_state=0), X, codes, clock),
        epoch_time(MLPClassifier(random_state=0), X.astype(np.float32), codes, clock),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", type=Path)
    parser.add_argument("--quick", action="store_true", help="at most 3,000 rows of each table")
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", "Skipping features without any observed values")

    print("| Table | Accuracy | scikit-learn | ms an epoch | vs float64 | vs float32 |")
    print("|---|--:|--:|--:|--:|--:|")
    results = []
    for path in sorted(arguments.tables.glob("*.parquet")):
        ours, theirs, ms, double, single = measure(path, 3000 if arguments.quick else 10**9, clock)
        results.append((ours, theirs, double / ms, single / ms))
        cells = f"{ours:.3f} | {theirs:.3f} | {ms:.2f} | {double / ms:.1f}x | {single / ms:.1f}x"
        print(f"| {path.stem} | {cells} |", flush=True)
    accuracies, ratios = np.hsplit(np.array(results), 2)
    means = [*accuracies.mean(axis=0), *np.exp(np.log(ratios).mean(axis=0))]
    print(
        "| **mean** (geometric for ratios) | {:.4f} | {:.4f} | | {:.1f}x | {:.1f}x |".format(*means)
    )
    print("| **worst** | | | | {:.1f}x | {:.1f}x |".format(*ratios.min(axis=0)))


if __name__ == "__main__":
    main()

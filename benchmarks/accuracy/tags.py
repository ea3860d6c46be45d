"""Several tags a row: `MultiLabelClassifier` beside its peers, on the same splits.

    python tags.py DATA            accuracy; DATA/multilabel/*.parquet have lists in `label`
    python tags.py DATA --peers    the peers' too, which takes minutes and needs skrub
    python tags.py DATA --speed    beside an SVM and one `Classifier`, and with ever more tags

Both figures are micro averages. priory's F1 is that of its own `predict`; a peer gets the one
threshold that is best on the test rows, which flatters it.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import protocol  # noqa: F401  (it sets up the environment)
from sklearn.impute import SimpleImputer
from sklearn.metrics import average_precision_score, f1_score, precision_recall_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler

import priory

MAX_ROWS = 12_000
FEW = 200


def splits(data):
    for path in sorted((data / "multilabel").glob("*.parquet")):
        X = pd.read_parquet(path).sample(frac=1, random_state=0)[:MAX_ROWS].reset_index(drop=True)
        tags = [list(row) for row in X.pop("label")]
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "str"))
        cut = len(X) * 2 // 3
        for track, n in ("few", FEW), ("all", cut):
            yield track, path.stem, X[:cut], tags[:n] + [None] * (cut - n), X[cut:], tags[cut:]


def ours(X, tags, X_test):
    model = priory.MultiLabelClassifier().fit(X, tags)
    return model.classes_, model.predict_proba(X_test), model.predict(X_test)


def peer(estimator, dense=False):
    def learner(X, tags, X_test):
        from peers import words_and_characters
        from skrub import TableVectorizer

        encoder = words_and_characters()
        if list(X) != ["text"] or dense:
            encoder = make_pipeline(TableVectorizer(), SimpleImputer(), StandardScaler())
        known, coder = [row is not None for row in tags], MultiLabelBinarizer()
        Y = coder.fit_transform([row for row in tags if row is not None])
        estimator.fit(encoder.fit(X).transform(X[known]), Y)
        score = getattr(estimator, "decision_function", estimator.predict)
        return coder.classes_, score(encoder.transform(X_test)), None

    return learner


def peers():
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.svm import LinearSVC

    return {
        "svm": peer(OneVsRestClassifier(LinearSVC(C=0.5, max_iter=200, random_state=0))),
        "logistic": peer(OneVsRestClassifier(LogisticRegression(C=0.1)), dense=True),
        "extra-trees": peer(ExtraTreesRegressor(max_features="sqrt", random_state=0), dense=True),
    }


def measure(learners, data):
    for track, name, X, tags, X_test, truth in splits(data):
        for model, learner in learners.items():
            start = time.perf_counter()
            classes, known, chosen = learner(X, tags, X_test)
            seconds = time.perf_counter() - start
            coder = MultiLabelBinarizer().fit([*truth, classes])
            Y = coder.transform(truth)
            scores = np.full(Y.shape, known.min() - 1.0)  # for tags that no labeled row has
            scores[:, np.searchsorted(coder.classes_, classes)] = known
            if chosen is None:
                precision, recall, _ = precision_recall_curve(Y.ravel(), scores.ravel())
                f1 = (2 * precision * recall / (precision + recall).clip(1e-12)).max()
            else:
                f1 = f1_score(Y, coder.transform(chosen), average="micro")
            precision = average_precision_score(Y.ravel(), scores.ravel())
            yield track, name, model, round(f1, 4), round(precision, 4), round(seconds, 2)


def table(learners, data):
    columns = ["track", "dataset", "model", "f1", "average_precision", "seconds"]
    with warnings.catch_warnings(action="ignore"):
        return pd.DataFrame(measure(learners, data), columns=columns)


def seconds(work, *arguments, repeats=3):
    def once():
        start = time.perf_counter()
        work(*arguments)
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def made_up(n_tags, n_rows=20_000):
    """Texts with three tags each, which some of their words give away."""
    rng = np.random.default_rng(0)
    odds = 1 / np.arange(10, n_tags + 10)
    tags = rng.choice(n_tags, (n_rows, 3), p=odds / odds.sum())
    words = np.c_[3 * tags + rng.integers(3, size=tags.shape), -rng.zipf(1.3, (n_rows, 9)) % 30_000]
    spelled = np.array(
        ["".join(rng.choice(list("abcdefghiklmnoprstuw"), 7)) for _ in range(30_000)]
    )
    return [" ".join(row) for row in spelled[words]], tags.tolist()


def speed(data):
    def tagger(X, tags, X_test):
        return priory.MultiLabelClassifier().fit(X, tags).predict(X_test)

    for track, name, X, tags, X_test, _ in splits(data):
        if track == "all":
            own, first = seconds(tagger, X, tags, X_test), [row[0] if row else "" for row in tags]
            if list(X) == ["text"]:
                other, theirs = "SVM", seconds(peers()["svm"], X, tags, X_test, repeats=1)
            else:
                other, theirs = "one Classifier fit", seconds(priory.Classifier().fit, X, first)
            print(f"{name}: {own:.2f} s; {other}: {theirs:.2f} s", flush=True)
    for n_tags in (50, 500, 5_000):
        texts, tags = made_up(n_tags)
        print(f"{n_tags:,} tags: {seconds(tagger, texts, tags, texts[:4_000], repeats=1):.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--speed", action="store_true")
    args = parser.parse_args()
    if args.speed:
        with warnings.catch_warnings(action="ignore"):
            speed(args.data)
    else:
        found = table({"priory": ours} | (peers() if args.peers else {}), args.data)
        print(found.to_string(index=False))
        print(found.groupby(["track", "model"]).mean(numeric_only=True).round(3))

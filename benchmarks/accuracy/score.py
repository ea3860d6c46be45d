"""Score priory.Classifier beside the peers' recorded results, on the same splits.

    python score.py DATA                     every track
    python score.py DATA tables/50 --each    one track, with a line for each data set
    python score.py DATA text/few --harm     with the unlabeled rows against without them

README.md describes the folder DATA. Figures are means over seeds, then over data sets.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from protocol import SEEDS, measure, tasks

import priory

PEERS = [
    "sklearn-nb", "logistic", "random-forest", "lightgbm", "catboost",
    "self-training", "fasttext", "tfidf-svm", "minilm-logistic", "minilm-names",
    "skrub-boosting", "skrub-logistic", "skrub-catboost",
]  # fmt: skip
NO_PROBABILITIES = ["tfidf-svm"]
HARM_SEEDS = {
    "tables": 10,
    "messy": 3,
    "text": 3,
}  # a small table's test set is only a hundred rows


def scored(task, labeled_only=False, encoder=None):
    classes = sorted(set(task.y_test)) if task.track == "text/none" else None
    model = priory.Classifier(classes=classes, encoder=encoder)

    def learner(task):
        model.fit(*(task.labeled() if labeled_only else (task.X, task.y)))
        return model.classes_, model.predict_proba(task.X_test)

    return measure("priory", learner, task) | {"expected_accuracy": model.expected_accuracy_}


def results(data, track, only, encoder):
    ours = pd.DataFrame(scored(task, encoder=encoder) for task in tasks(data, [track], only))
    if not (data / "peers.csv").exists():
        return ours
    peers = pd.read_csv(data / "peers.csv")
    peers = peers[(peers.track == track) & peers.dataset.isin(ours.dataset)]
    peers = peers[peers.model.isin(PEERS)].copy()
    peers.loc[peers.model.isin(NO_PROBABILITIES), "log_loss"] = None
    return pd.concat([ours, peers])


def gain_from_unlabeled(data, track, only):
    gains = [
        (task.dataset, scored(task)["accuracy"] - scored(task, labeled_only=True)["accuracy"])
        for task in tasks(data, [track], only, HARM_SEEDS[track.split("/")[0]])
    ]
    gain = pd.DataFrame(gains, columns=["dataset", "gain"]).groupby("dataset").mean()
    gain = gain.sort_values("gain")
    gain.loc["mean"] = gain.mean()
    return gain


def show(frame):
    cells = frame.map(lambda value: "" if pd.isna(value) else f"{value:.4f}").reset_index()
    print()
    for row in [cells.columns, ["---"] * cells.shape[1], *cells.to_numpy()]:
        print("| " + " | ".join(row) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("tracks", nargs="*", default=list(SEEDS))
    parser.add_argument("--only", nargs="*", default=[], help="data sets")
    parser.add_argument("--each", action="store_true")
    parser.add_argument("--harm", action="store_true")
    parser.add_argument("--encoder")
    args = parser.parse_args()
    warnings.simplefilter("ignore", priory.LeakWarning)

    for track in args.tracks:
        print(f"\n## {track}")
        if args.harm:
            show(gain_from_unlabeled(args.data, track, args.only))
            continue
        rows = results(args.data, track, args.only, args.encoder)
        means = rows.drop(columns=["seed", "seconds"]).groupby("model").mean(numeric_only=True)
        show(means.sort_values("accuracy"))
        if args.each:
            show(rows.pivot_table(index="dataset", columns="model", values="accuracy"))


if __name__ == "__main__":
    main()

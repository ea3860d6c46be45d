"""Time fit plus predict on the messy tables, beside skrub's default pipeline, in one run.

    python speed.py DATA [TRACK...]

Both are warmed up on the first table, so that imports and compiling do not count.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from peers import PEERS
from protocol import measure, tasks
from score import show

import priory


def classifier(task):
    model = priory.Classifier().fit(task.X, task.y)
    return model.classes_, model.predict_proba(task.X_test)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tracks", nargs="*", default=["messy/200", "messy/all"])
    parser.add_argument("--only", nargs="*", default=[], help="data sets")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    learners = {"priory": classifier, "skrub": PEERS["messy"]["skrub-boosting"]}
    for track in args.tracks:
        every = list(tasks(args.data, [track], args.only, seeds=1))
        for learner in learners.values():
            learner(every[0])
        rows = pd.DataFrame(measure(*pair, task) for task in every for pair in learners.items())
        seconds = rows.pivot_table(index="dataset", columns="model", values="seconds")
        seconds.loc[track] = seconds.sum()
        show(seconds.assign(ratio=seconds.skrub / seconds.priory))


if __name__ == "__main__":
    main()

"""The splits and metrics that priory and every peer are scored on."""

import runpy
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

runpy.run_path(str(Path(__file__).parents[1] / "environment.py"))

SEEDS = {"tables/50": 3, "tables/200": 2, "tables/all": 1, "text/few": 2, "text/all": 1}
SEEDS |= {"messy/200": 2, "messy/all": 1, "text/none": 1}
MAX_ROWS = {"text": 24_000, "messy": 12_000}
PROBABILITY_FLOOR = 1e-4  # a class that no labeled row has would otherwise cost infinity


@dataclass(frozen=True)
class Task:
    track: str
    dataset: str
    seed: int
    X: pd.DataFrame
    y: pd.Series  # None where the label is hidden
    X_test: pd.DataFrame
    y_test: pd.Series

    def labeled(self) -> tuple[pd.DataFrame, pd.Series]:
        known = self.y.notna()
        return self.X[known], self.y[known]


# Takes a task; returns the classes and one row of probabilities for each test row.
Learner = Callable[[Task], tuple[Sequence[str], np.ndarray]]


def tasks(
    data: Path, tracks: Sequence[str], only: Sequence[str] = (), seeds: int | None = None
) -> Iterator[Task]:
    """Two thirds of each shuffled set train, the first few of those keep their labels."""
    for track in tracks:
        kind, budget = track.split("/")
        for path in sorted((data / kind).glob("*.parquet")):
            if only and path.stem not in only:
                continue
            if budget == "none" and path.stem not in (data / "text/named.txt").read_text().split():
                continue
            whole = pd.read_parquet(path)
            whole = whole.astype(dict.fromkeys(whole.select_dtypes(exclude="number"), "str"))
            if kind == "text":
                whole = whole[["text", "label"]].drop_duplicates("text")
            for seed in range(seeds or SEEDS[track]):
                order = np.random.RandomState(seed).permutation(len(whole))
                X = whole.iloc[order[: MAX_ROWS.get(kind)]]
                X = X.reset_index(drop=True)
                y = X.pop("label").astype(object)
                cut = len(X) * 2 // 3
                few = max(100, 5 * y.nunique())
                labels = {"none": 0, "50": 50, "200": 200, "few": few, "all": cut}[budget]
                shown = y[:cut].where(np.arange(cut) < labels, None)
                yield Task(track, path.stem, seed, X[:cut], shown, X[cut:], y[cut:])


def measure(name: str, learner: Learner, task: Task) -> dict[str, object]:
    start = time.perf_counter()
    classes, proba = learner(task)
    seconds = time.perf_counter() - start
    if proba.shape != (len(task.y_test), len(classes)) or not np.isfinite(proba).all():
        raise ValueError(f"{name} gave unusable probabilities on {task.dataset}")
    truth = task.y_test.to_numpy()[:, None] == np.asarray(classes, dtype=object)
    p_truth = (proba * truth).sum(axis=1) / proba.sum(axis=1)
    right = truth[np.arange(len(proba)), proba.argmax(axis=1)]
    confidence = proba.max(axis=1)
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), weights=right - confidence)
    return {
        "track": task.track,
        "dataset": task.dataset,
        "seed": task.seed,
        "model": name,
        "accuracy": round(right.mean(), 5),
        "log_loss": round(-np.log(np.maximum(p_truth, PROBABILITY_FLOOR)).mean(), 5),
        "calibration_error": round(abs(gaps).sum() / len(right), 5),
        "seconds": round(seconds, 3),
    }

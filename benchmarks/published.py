"""Error rates beside those of Zaidi, Cerquides, Carman and Webb, JMLR 14 (2013), Table 20.

python benchmarks/published.py FOLDER

FOLDER holds tables/NAME.parquet, with the class in the column `label`.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from timing import header, row

from priory import AugmentedNaiveBayes, NaiveBayes

PUBLISHED = {
    "kr-vs-kp": (0.127, 0.077, 0.092),
    "splice": (0.046, 0.061, 0.040),
    "nursery": (0.098, 0.069, 0.074),
    "car": (0.156, 0.081, 0.107),
    "connect-4": (0.279, 0.237, 0.244),
}
MODELS = NaiveBayes(), AugmentedNaiveBayes("tree"), AugmentedNaiveBayes("averaged")


def error(model, X, y, repeats=10):
    """By repeated 2-fold cross-validation."""
    errors = []
    for seed in range(repeats):
        halves = np.array_split(np.random.default_rng(seed).permutation(len(y)), 2)
        for train, test in (halves, halves[::-1]):
            errors.append(1 - model.fit(X[train], y[train]).score(X[test], y[test]))
    return np.mean(errors)


if __name__ == "__main__":
    header("Data", "Naive", "Tree", "Averaged")
    for name, figures in PUBLISHED.items():
        table = pl.read_parquet(Path(sys.argv[1], "tables", f"{name}.parquet")).cast(pl.String)
        X, y = table.drop("label"), table["label"]
        pairs = zip(MODELS, figures, strict=True)
        row(name, *(f"{error(model, X, y):.3f} ({figure:.3f})" for model, figure in pairs))

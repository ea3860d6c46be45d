"""Small seeded data sets, and the models that every law must hold for."""

import numpy as np
import polars as pl

from priory import AugmentedNaiveBayes, NaiveBayes

COUNT_LIKELIHOODS = [
    "gaussian", "categorical", "bernoulli", "multinomial", "complement", "poisson", "binned",
]  # fmt: skip
STRUCTURES = ["chain", "tree", "forest", "kdb", "averaged"]


def generative(name, **options):
    if name in STRUCTURES:
        return AugmentedNaiveBayes(name, **options)
    return NaiveBayes(name, **options)


def counts(seed=0, n_rows=120, n_columns=5, n_classes=3, missing=0.0):
    """Small counts that depend on the class and on their neighbors; any likelihood takes them."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n_rows)
    X = rng.poisson(rng.uniform(0.2, 2.5, (n_classes, n_columns))[y]).astype(float)
    X[:, 1:] = np.where(rng.random((n_rows, n_columns - 1)) < 0.4, X[:, :-1], X[:, 1:])
    X[rng.random(X.shape) < missing] = np.nan
    return X, y


def mixed(seed=0, n_rows=200):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n_rows)
    topics = [["cheap", "pills", "offer", "the", "now"], ["meeting", "agenda", "the", "now", "at"]]
    frame = pl.DataFrame(
        {
            "size": rng.normal(y, 1),
            "color": np.array(["red", "green", "blue"])[rng.binomial(2, 0.3 + 0.4 * y)],
            "flag": rng.random(n_rows) < 0.3 + 0.4 * y,
            "day": (rng.integers(400, size=n_rows) + 100 * y).astype("datetime64[D]"),
            "note": [" ".join(rng.choice(topics[k], 7)) for k in y],
        }
    )
    return frame, np.array(["spam", "ham"])[y]


def hidden(y, n_labeled):
    return [label if row < n_labeled else None for row, label in enumerate(y.tolist())]

"""Small random data sets of the shapes and values at which kernels meet their edges."""

import warnings
from contextlib import suppress

import numpy as np
import polars as pl
from safety.mutations import pick
from safety.specimens import answers
from samples import COUNT_LIKELIHOODS, STRUCTURES
from scipy import sparse

import priory
from priory import (
    AugmentedNaiveBayes,
    Classifier,
    InputError,
    NaiveBayes,
    NeuralClassifier,
    NeuralRegressor,
)

EXTREMES = [np.nan, np.inf, -np.inf, 1e308, -1e308, 5e-324, 2.0**53, 2.0**63, -1, 0]
PIECES = ["", *" a\0\n\té\u0301会\U0010ffffß", "bb", "ǆ" * 40, "..."]


def numbers(rng, n_rows):
    match rng.integers(6):
        case 0:
            column = np.full(n_rows, pick(rng, EXTREMES), float)
        case 1:
            column = rng.permutation(n_rows).astype(float)
        case 2:
            column = rng.normal(size=n_rows) * pick(rng, [1, 1e-300, 1e300])
        case _:
            column = rng.integers(pick(rng, [2, 3, 256, 300]), size=n_rows).astype(float)
    column[rng.random(n_rows) < pick(rng, [0, 0, 0.02, 0.5])] = pick(rng, EXTREMES)
    return column


def strings(rng, n_rows):
    most, blank = pick(rng, [1, 2, 9, 40]), pick(rng, [0, 0.1, 1])
    pieces = np.array(PIECES, object)
    cells = ["".join(rng.choice(pieces, rng.integers(most))) for _ in range(n_rows)]
    return pl.Series([None if rng.random() < blank else cell for cell in cells], dtype=pl.String)


def table(rng, form, n_rows, width):
    if form == "text":
        return pl.DataFrame({"x0": strings(rng, n_rows)})
    if form == "frame":
        makers = [numbers, strings, numbers]
        return pl.DataFrame({f"x{j}": makers[j % 3](rng, n_rows) for j in range(min(width, 9))})
    X = np.column_stack([numbers(rng, n_rows) for _ in range(width)])
    return X if form == "dense" else sparse.csr_array(np.where(rng.random(X.shape) < 0.2, X, 0))


def case(rng):
    """An estimator, what to fit it on, and other rows with their labels."""
    form, width = pick(rng, ["dense", "sparse", "frame", "text"]), pick(rng, [1, 2, 3, 8, 9, 210])
    n_rows, n_classes = pick(rng, [1, 2, 3, 9, 17, 65, 130, 500]), pick(rng, [1, 2, 2, 3, 13, 33])
    kinds = ["number", "number", "category", "date", *["text"] * (form == "frame")]
    common = {"types": {0: "text" if form == "text" else pick(rng, kinds)}}
    em = {"unlabeled_weight": pick(rng, [0, 1, "auto"]), "max_iter": 2, "alpha": pick(rng, [0, 1])}
    likelihoods = {"text": ["text", "ngram", "word-ngram"], "frame": ["auto", "categorical"]}
    models = [
        Classifier(**common),
        Classifier(**common),
        NaiveBayes(pick(rng, likelihoods.get(form, COUNT_LIKELIHOODS)), **em, **common),
        AugmentedNaiveBayes(pick(rng, STRUCTURES), **em, **common),
        pick(rng, [NeuralClassifier, NeuralRegressor])(3, max_iter=1, **common),
    ]
    y = rng.integers(n_classes, size=n_rows).astype(float)
    y[1:][rng.random(n_rows - 1) < pick(rng, [0, 0, 0.5, 0.95])] = np.nan
    weight = pick(rng, [None, None, rng.choice([0, 1e-300, 1, 1e99], n_rows)])
    n_others = pick(rng, [1, 16, 17, 129])
    others = table(rng, form, n_others, width), rng.integers(n_classes, size=n_others)
    return pick(rng, models), (table(rng, form, n_rows, width), y, weight), others


def try_case(seed, path):
    """Whether the data was taken. Whatever is taken must be usable in full."""
    model, training, (X, y) = case(np.random.default_rng(seed))
    with warnings.catch_warnings(action="ignore"):
        try:
            found = answers(model.fit(*training), X)
        except InputError:
            return False
        assert np.isfinite(found).all()
        model.save(path)
        assert np.array_equal(answers(priory.load(path), X), found)
        if hasattr(model, "explain"):
            assert model.explain(X)["row"].n_unique() == len(y)
        with suppress(InputError):
            getattr(model, "partial_fit", model.score)(X, y)
        model.save(path)
    return True

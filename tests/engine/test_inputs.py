"""The same rows give the same answer in every container, a few at a time or many."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import counts, mixed

from priory import AugmentedNaiveBayes, Classifier, NaiveBayes
from priory.data.source import MemorySource
from priory.errors import InputError


def named(X):
    return pd.DataFrame(X).add_prefix("x")


NUMBERS = {
    "float32": lambda X: X.astype(np.float32),
    "int16": lambda X: X.astype(np.int16),
    "Fortran order": np.asfortranarray,
    "every other column": lambda X: X.repeat(2, axis=1)[:, ::2],
    "lists": np.ndarray.tolist,
    "pandas by position": pd.DataFrame,
    "pandas": named,
    "pandas of mixed types": lambda X: named(X).astype({"x0": "i1", "x1": "f4", "x2": "u8"}),
    "pandas nullable": lambda X: named(X).astype("Int64"),
    "polars": pl.DataFrame,
    "polars of mixed types": lambda X: pl.DataFrame(named(X).astype({"x0": "i1", "x1": "f4"})),
    "polars without a float64": lambda X: pl.DataFrame(named(X).astype("u4").astype({"x0": "f4"})),
    "Arrow": lambda X: pl.DataFrame(X).to_arrow(),
    "records": lambda X: named(X).to_dict("records"),
}


@pytest.mark.parametrize("container", NUMBERS)
@pytest.mark.parametrize("likelihood", ["gaussian", "categorical"])
def test_numbers_in_any_container(container, likelihood):
    X, y = counts()
    given, expected = NUMBERS[container](X), NaiveBayes(likelihood).fit(X, y).predict_proba(X)
    model = NaiveBayes(likelihood).fit(given, y)
    assert_allclose(model.predict_proba(given), expected, atol=1e-12)
    assert_allclose(model.predict_proba(X), expected, atol=1e-12)


def test_large_integers_keep_their_digits_beside_float32():
    X = pl.DataFrame(
        {"code": [2**24, 2**24 + 1] * 5, "x": [0.5] * 10}, {"code": pl.Int32, "x": pl.Float32}
    )
    for given in (X, X.to_pandas()):
        model = NaiveBayes("categorical").fit(given, [0, 1] * 5)
        assert model.predict(given).tolist() == [0, 1] * 5


def test_pandas_columns_match_by_name():
    X, y = counts()
    X = named(X).assign(flag=y > 0)
    model = NaiveBayes().fit(X, y)
    shuffled = X[X.columns[::-1]].assign(extra=1.0)
    assert_array_equal(model.predict_proba(shuffled), model.predict_proba(X))
    with pytest.raises(InputError, match="needs a column 'x1'"):
        model.predict(X.rename(columns={"x1": "other"}))
    with pytest.raises(InputError, match="more than one column named 'x0'"):
        model.predict(X.rename(columns={"x1": "x0"}))


STRINGS = {
    "polars": lambda X: X,
    "categorical": lambda X: X.cast(pl.Categorical),
    "enum": lambda X: X.cast(pl.Enum(["spare", *X["level"].drop_nulls().unique()])),
    "pandas": pl.DataFrame.to_pandas,
    "pandas objects": lambda X: X.to_pandas().astype(object),
    "pandas category": lambda X: X.to_pandas().astype("category"),
}


@pytest.mark.parametrize("container", STRINGS)
@pytest.mark.parametrize("n_rows", [90, 3_000])
def test_strings_count_as_their_codes(container, n_rows):
    words = ["-", "a", "A", "é", "a level of more than twelve bytes", None, "unseen"]
    rng = np.random.default_rng(0)
    codes, asked = rng.integers(6, size=n_rows), rng.integers(7, size=n_rows)
    y = (codes + rng.integers(3, size=n_rows)) % 4

    def strings(codes):
        return STRINGS[container](pl.DataFrame({"level": [words[code] for code in codes]}))

    def numbers(codes):
        return np.where(codes == 5, np.nan, codes)[:, None]

    expected = NaiveBayes("categorical").fit(numbers(codes), y).predict_proba(numbers(asked))
    assert_allclose(NaiveBayes().fit(strings(codes), y).predict_proba(strings(asked)), expected)


@pytest.mark.parametrize("make", [NaiveBayes, AugmentedNaiveBayes, Classifier])
def test_one_row_as_a_dict(make):
    X, y = mixed()
    for columns in (X.columns, ["size", "color", "flag"]):
        model = make().fit(X[columns], y)
        rows = [*X[columns].head(5).to_dicts(), dict.fromkeys(columns)]
        rows[0] |= {"color": "mauve", "unknown column": 1}
        rows[1] |= {"size": "0.25"}
        for row in rows:
            expected = model.predict_proba([row])[0]
            found = model.predict_proba_one(row)
            assert list(found) == ["ham", "spam"]
            assert_allclose(list(found.values()), expected, atol=1e-6)
        with pytest.raises(InputError, match="needs a column 'color', which the row lacks"):
            model.predict_proba_one({name: None for name in columns if name != "color"})


def test_a_pickled_model_predicts_the_same_in_another_process():
    X, y = mixed(n_rows=400)
    models = [NaiveBayes().fit(X, y), Classifier().fit(X, y)]
    expected = [model.predict_proba(X) for model in models]  # which fills their caches
    script = (
        "import pickle, sys; models, X = pickle.load(sys.stdin.buffer);"
        "pickle.dump([model.predict_proba(X) for model in models], sys.stdout.buffer)"
    )
    command = [sys.executable, "-c", script]
    other = subprocess.run(
        command, input=pickle.dumps((models, X)), capture_output=True, check=True
    )
    assert_array_equal(pickle.loads(other.stdout), expected)


def test_names_that_look_like_patterns_are_only_names():
    X, y = mixed()
    odd = pl.DataFrame([column.alias(f"^{column.name}$") for column in X.iter_columns()])
    plain, patterned = NaiveBayes().fit(X, y), NaiveBayes().fit(odd, pl.Series("^y$", y))
    assert np.array_equal(patterned.predict_proba(odd), plain.predict_proba(X))
    assert patterned.explain(odd)["bits"].equals(plain.explain(X)["bits"])
    assert patterned.sample(1)[0].columns == odd.columns


def test_a_sample_is_the_same_whichever_were_drawn_before():
    rng = np.random.default_rng(0)
    y = rng.choice([0, 1, 2, np.nan], 5_000, p=[0.6, 0.09, 0.01, 0.3])
    fresh, used = (MemorySource.of(np.zeros((5_000, 1)), y) for _ in range(2))
    used.sample(1_000)
    assert_array_equal(used.sample(50).table.origin, fresh.sample(50).table.origin)

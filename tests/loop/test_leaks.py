import numpy as np
import polars as pl
import pytest
from samples import mixed
from scipy.sparse import csr_array

from priory import Classifier, LeakWarning
from priory.data.source import MemorySource
from priory.workflow.leaks import leaking_columns

rng = np.random.default_rng(0)
N = 3_000
Y = (rng.random(N) < 0.05).astype(int)
NOISE = rng.normal(size=N)
LEAKS = {
    "copy with slips": np.where(rng.random(N) < 0.003, 1 - Y, Y),
    "threshold": Y + rng.random(N),
    "filled in afterward": np.where(Y, NOISE, np.nan),
    "finer category": [f"c{code}" for code in 2 * rng.integers(100, size=N) + Y],
    "order of a sorted file": np.argsort(np.argsort(Y, kind="stable")),
}
HARMLESS = {
    "strong": NOISE + 2.5 * Y,
    "constant": np.zeros(N),
    "id": np.arange(N),
    "many levels": [f"c{code}" for code in rng.integers(N // 3, size=N)],
}


@pytest.mark.parametrize("name", [*LEAKS, *HARMLESS])
def test_only_columns_that_give_a_rare_label_away_are_found(name):
    X = pl.DataFrame({"noise": NOISE, name: (LEAKS | HARMLESS)[name]})
    assert leaking_columns(MemorySource.of(X, Y)).tolist() == [1] * (name in LEAKS)


def test_sparse_rows_and_too_few_rows():
    X = np.column_stack([NOISE, np.zeros(N), Y])
    assert leaking_columns(MemorySource.of(csr_array(X), Y)).tolist() == [2]
    assert not len(leaking_columns(MemorySource.of([[0, 1], [1, 1]] * 3, [0, 1] * 3)))


def test_training_warns(priory, mail):
    X, y = mixed()
    with pytest.warns(LeakWarning, match="'folder' all but gives the label away"):
        Classifier().fit(X.with_columns(folder=y), y)
    mail.with_columns(folder=y).write_csv("leaky.csv")
    for command in ("train", "fill"):
        assert "'folder' all but gives" in priory(command, "leaky.csv", "-l", "kind").err
    assert "Warning" not in priory("train", "mail.csv", "-l", "kind").err

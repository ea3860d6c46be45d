"""Prediction as a service runs it: on many threads, in forked workers, from a read-only image."""

import faulthandler
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safety.specimens import SPECIMENS, answers, fit, fitted, load, probes
from scipy import sparse

import priory
from priory.parallel import serial_blas

COPIES = 12  # of the probes: past the sizes that take short cuts
KINDS = re.compile("default|naive|neural|regressor")
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")


def repeated(X):
    if isinstance(X, pl.DataFrame):
        return pl.concat([X] * COPIES, rechunk=False)
    return (sparse.vstack if sparse.issparse(X) else np.vstack)([X] * COPIES)


@pytest.fixture
def small_blocks(monkeypatch):
    """So that these few rows are spread over threads."""
    monkeypatch.setattr("priory.data.blocks.BLOCK_CELLS", 1)
    monkeypatch.setattr("priory.data.blocks.blocks_of.__defaults__", (0, 64))


@pytest.mark.parametrize("name", SPECIMENS)
def test_many_threads_share_a_model_from_its_first_prediction(name, tmp_path, small_blocks):
    X = repeated(probes(name)[0])
    batches = [X[start : start + size] for start, size in enumerate([1, 3, 20, 280] * 2)]
    expected = [answers(fitted(name), batch) for batch in batches]
    fitted(name).save(tmp_path / "m.priory")
    model, gate = load(tmp_path / "m.priory"), threading.Barrier(len(batches))

    def serve(batch):
        gate.wait()
        return answers(model, batch)

    with ThreadPoolExecutor(len(batches)) as pool:
        for found, wanted in zip(pool.map(serve, batches), expected, strict=True):
            assert_array_equal(found, wanted)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_log_proba"])
def test_a_prediction_keeps_to_its_model_when_the_estimator_is_fitted_meanwhile(method):
    model, (X, y) = fit("categorical"), probes("categorical")
    expected = getattr(model, method)(X)

    class Interrupted:
        def __array__(self, dtype=None, copy=None):
            model.fit(X[:, :2], y + 10)
            return X

    assert_array_equal(getattr(model, method)(Interrupted()), expected)


def test_blas_is_held_to_one_thread_and_given_back_whichever_thread_leaves_last():
    def counts():
        return {each["num_threads"] for each in serial_blas._controller.info()}

    with serial_blas:
        pass
    before = counts()
    with ThreadPoolExecutor(1) as other:
        other.submit(serial_blas.__enter__).result()
        assert counts() == {1}
        with serial_blas:
            other.submit(serial_blas.__exit__).result()
            assert counts() == {1}
        assert counts() == before


def containers(X):
    """The rows in each form that a worker may be handed."""
    yield X
    yield X[:2]
    if not isinstance(X, pl.DataFrame):
        return
    yield from (X.to_pandas(), X.to_arrow(), X.to_dict(as_series=False), X[:3].to_dicts())
    yield X.drop("key", strict=False)
    yield X.with_columns(pl.exclude("picture").cast(pl.String))
    if "color" in X:
        color = pl.col("color").shift()
        yield X.with_columns(color.cast(pl.Enum(["red", "green", "blue"])), town=pl.col("size"))
        yield X.with_columns(color.cast(pl.Categorical)).to_pandas()
    elif "text" in X:
        yield X["text"].to_list()


def in_a_child(work):
    if (child := os.fork()) == 0:
        status = 1
        try:
            faulthandler.register(signal.SIGALRM, sys.__stderr__, chain=True)
            signal.alarm(30)
            work()
            status = 0
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


@forks
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", ["categorical", "ngram", *filter(KINDS.match, SPECIMENS)])
def test_a_forked_worker_loads_and_predicts(name, tmp_path, small_blocks):
    model, X = fitted(name), repeated(probes(name)[0])
    model.save(tmp_path / "m.priory")
    cases = [(rows, answers(model, rows)) for rows in containers(X)]
    records = X[:4].to_dicts() if isinstance(X, pl.DataFrame) else []
    ones = [(record, model.predict_proba_one(record)) for record in records]
    pl.DataFrame({"a": [1.0], "b": [2.0]}).to_numpy()  # starts the pool of threads of polars

    def serve():
        for each in (model, load(tmp_path / "m.priory")):
            for rows, expected in cases:
                assert_array_equal(answers(each, rows), expected)
            assert all(each.predict_proba_one(record) == expected for record, expected in ones)

    in_a_child(serve)


@forks
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_reads_strings_and_fits_or_names_spawn():
    X = {
        "amount": [f"${number:,}" for number in range(900, 1200)],
        "day": [f"{1 + number % 28}/01/2024" for number in range(300)],
        "member": ["yes", "No", "?"] * 100,
        "side": ["north", "North ", "south"] * 100,
    }
    y, later = [0, 0, 1] * 100, X | {"day": ["01/31/2024"] * 300, "side": ["SOUTH"] * 300}
    model, numbers = priory.Classifier().fit(X, y), np.arange(600).reshape(300, 2) % 7
    expected = model.predict_proba(later)

    def serve():
        assert_array_equal(model.predict_proba(later), expected)
        for rows in (pl.DataFrame(X), X["side"], pl.DataFrame(numbers)):
            for fresh in (priory.Classifier(), priory.NaiveBayes("categorical")):
                with pytest.raises(RuntimeError, match="spawn"):
                    fresh.fit(rows, y)
        priory.NaiveBayes().fit(numbers, y)
        with pytest.raises(RuntimeError, match="spawn"):
            model.explain(X)

    in_a_child(serve)


def test_an_install_with_nowhere_to_keep_compiled_code_predicts(tmp_path):
    """Permissions do not stop root, so a file stands wherever numba would make its directory."""
    site, wall = tmp_path / "site", tmp_path / "wall"
    unwanted = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(priory.__file__).parent, site / "priory", ignore=unwanted)
    for blocker in [wall, *(path.with_name("__pycache__") for path in site.rglob("__init__.py"))]:
        blocker.touch()
    fitted("bernoulli").save(tmp_path / "m.priory")
    before = set(tmp_path.rglob("*"))
    script = """
import os, numpy, priory
from priory.data.convert import as_table
from priory.model.storage.files import load
assert priory.__file__.startswith(os.environ["PYTHONPATH"])
model = load("m.priory")
print(*model.predict_proba(as_table(numpy.ones((1, 5)), model.schema))[0])
"""
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(wall / "x"))
    environment = os.environ | homes | {"PYTHONPATH": str(site)}
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    expected = fitted("bernoulli").predict_proba(np.ones((1, 5)))[0]
    assert_allclose(list(map(float, said.split())), expected)
    assert set(tmp_path.rglob("*")) == before

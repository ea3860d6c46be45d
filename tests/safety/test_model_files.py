import datetime as dt
import pickle
import subprocess
import sys
import uuid
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal, assert_equal
from safety.specimens import SPECIMENS, answers, fit, fitted, load, probes
from samples import counts

import priory
from priory import AugmentedNaiveBayes, InputError, NaiveBayes, NeuralClassifier
from priory.data import stored
from priory.model.storage import migrations
from priory.model.storage.binding import as_record, from_record
from priory.model.storage.codec import Record
from priory.model.storage.files import packed, read

UPDATABLE = [name for name, each in SPECIMENS.items() if isinstance(each.estimator, NaiveBayes)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.priory"


@pytest.fixture
def content(path):
    fitted("multinomial").save(path)
    return path.read_bytes()


def reloaded(model, path):
    model.save(path)
    return load(path)


@pytest.mark.parametrize("name", SPECIMENS)
def test_a_model_comes_back_bit_for_bit(name, path):
    model, (X, _) = fitted(name), probes(name)
    loaded = reloaded(model, path)
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    assert answers(loaded, X).tobytes() == answers(model, X).tobytes()
    learned = [a for a in dir(model) if a.endswith("_") and a[0] != "_" and hasattr(model, a)]
    for attribute in set(learned) - {"fitted_", "model_", "network_"}:
        assert_equal(getattr(loaded, attribute), getattr(model, attribute))
    if hasattr(model, "explain"):
        assert loaded.explain(X).equals(model.explain(X))
    if loaded.model_.ranking is not None:
        assert repr(loaded.summary()) == repr(model.summary())
    first = path.read_bytes()
    loaded.save(path)
    assert path.read_bytes() == first


@pytest.mark.parametrize("name", UPDATABLE)
def test_a_loaded_model_goes_on_learning_as_the_original_does(name, path):
    model, (X, y) = fit(name), probes(name)
    steps = [lambda m: m.partial_fit(X, y), lambda m: m.merge(fitted(name))]
    if not model.unlabeled_weight_:
        steps.append(lambda m: m.forget(X, y))
    for step in steps:
        before = model.predict_log_proba(X)
        loaded, model = step(reloaded(model, path)), step(model)
        assert_array_equal(loaded.predict_log_proba(X), model.predict_log_proba(X))
        assert not np.array_equal(model.predict_log_proba(X), before)


@pytest.mark.parametrize(
    "labels",
    [
        [-1, 1],
        [False, True],
        [2**70, 2**71],
        ["-", 'é\0"\n\ud800'],
        [b"a", b"\xff"],
        [("a", 1), ("a", 2)],
        [Decimal("0.10"), Decimal("Infinity")],
        [Fraction(1, 3), Fraction(1, 2)],
        [uuid.UUID(int=1), uuid.UUID(int=2)],
        [dt.date(1999, 1, 1), dt.date(2024, 2, 29)],
        [dt.datetime(2020, 1, 1, tzinfo=dt.UTC), dt.datetime(2021, 1, 1, 2, 3, 4, 5, dt.UTC)],
        [dt.time(1), dt.time(2, 30)],
        [dt.timedelta(-1), dt.timedelta(2, 3, 4)],
        [np.datetime64(1, "ns"), np.datetime64(2, "ns")],
        [np.timedelta64(1, "h"), np.timedelta64(2, "h")],
        *(np.array([1, 2]).astype(t) for t in ["u1", ">i4", "u8", "f2", ">f8", "S3", "U5", ">U2"]),
        *(np.array([1, 2]).astype(t) for t in ["M8[D]", ">M8[ns]", "m8[s]"]),
    ],
    ids=ascii,
)
def test_labels_come_back_as_given(labels, path):
    y = labels if isinstance(labels, np.ndarray) else np.fromiter(labels, object)
    model = NaiveBayes(class_prior=dict.fromkeys(y.tolist(), 1)).fit([[0.5], [7.5]], y)
    loaded = reloaded(model, path)
    assert loaded.classes_.dtype == model.classes_.dtype.newbyteorder("=")
    assert list(map(repr, loaded.classes_)) == list(map(repr, model.classes_))
    assert loaded.class_prior == model.class_prior
    assert_array_equal(loaded.partial_fit([[0.5], [7.5]], y).predict([[0.5], [7.5]]), y)


@pytest.mark.parametrize(
    ("model", "option", "expected"),
    [
        (NaiveBayes(alpha=np.float32(0.5)), "alpha", 0.5),
        (NaiveBayes(alpha=Fraction(1, 2)), "alpha", Fraction(1, 2)),
        (NaiveBayes(class_prior=pd.Series([1, 2, 3])), "class_prior", [1, 2, 3]),
        (NaiveBayes({np.int64(1): "poisson"}), "likelihood", {1: "poisson"}),
        (NaiveBayes(n_jobs=1), "n_jobs", None),
        (AugmentedNaiveBayes(np.array([["x0", "x1"]])), "structure", [["x0", "x1"]]),
        (NeuralClassifier(range(2, 4), max_iter=1), "hidden_layer_sizes", (2, 3)),
        (NeuralClassifier(random_state=np.random.default_rng(0), max_iter=1), "random_state", None),
    ],
)
def test_whatever_options_a_fit_takes_can_be_saved(model, option, expected, path):
    assert_equal(getattr(reloaded(model.fit(*counts()), path), option), expected)


def test_a_model_that_would_not_open_is_not_written(path, content):
    of_ranges = NaiveBayes().fit([[0.5], [7.5]], pd.cut(pd.Series([1, 9]), 2))
    with pytest.raises(InputError, match="type Interval"):
        of_ranges.save(path)
    broken = NaiveBayes.of(replace(fitted("gaussian").model_, bias=np.full(3, np.nan)))
    with pytest.raises(InputError, match=r"cannot be saved.*class prior"):
        broken.save(path)
    assert path.read_bytes() == content and list(path.parent.iterdir()) == [path]


def test_a_file_cut_anywhere_or_grown_is_refused(path, content):
    for damaged in [content + b"\0", *(content[:size] for size in range(40, len(content), 23))]:
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"m\.priory is cut short"):
            priory.load(path)


def test_a_change_to_any_byte_is_refused(path, content):
    bits = np.random.default_rng(0).integers(8, size=len(content)).tolist()
    file = np.memmap(path, np.uint8, "r+")
    for at, bit in enumerate(bits):
        file[at] ^= 1 << bit
        with pytest.raises(InputError, match=r"damaged|not a priory model|format version"):
            priory.load(path)
        file[at] ^= 1 << bit
    priory.load(path)


def test_a_newer_file_asks_for_an_upgrade(path, content):
    arrays, version = read(path)
    path.write_bytes(packed(arrays, version + 1))
    with pytest.raises(InputError, match=rf"format version {version + 1}.*upgrade priory"):
        priory.load(path)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_other_files_are_not_models_and_a_pickle_is_not_run(path):
    weights = safetensors.numpy.save({"w": np.ones(3)}, {"format": "np"})
    for other in [b"", b"a,b\n1,2\n" * 9, b"\xff" * 99, weights, pickle.dumps(Touches(path / "x"))]:
        path.write_bytes(other)
        with pytest.raises(InputError, match="is not a priory model file"):
            priory.load(path)
    with pytest.raises(InputError, match="not a regular file"):
        priory.load(path.parent)
    with pytest.raises(FileNotFoundError):
        priory.load(path.with_name("absent"))


def test_an_older_file_passes_through_each_later_migration_once(path, content, monkeypatch):
    def doubled_smoothing(record):
        if record.tag == "multinomial":
            record.fields["alpha"] *= 2

    def counted_rows(record):
        if record.tag == "model":
            fields = record.fields["training"].fields
            record.fields["training"] = Record(
                "training", fields | {"n_rows": fields["n_rows"] + 1}
            )

    later = [*migrations.MIGRATIONS, doubled_smoothing, counted_rows]
    monkeypatch.setattr(migrations, "MIGRATIONS", later)
    upgraded = priory.load(path)
    for model in (upgraded.model_, reloaded(upgraded, path).model_):
        assert (model.summary.factors[0].alpha, model.training.n_rows) == (2, 121)
    assert read(path)[1] == len(later) + 1


def test_classes_and_attributes_may_be_renamed_without_touching_the_format():
    @stored.stored("test pair", left="first")
    @dataclass
    class Renamed:
        left: int
        second: int = 0

    try:
        assert as_record(Renamed(1, 2)).fields == {"first": 1, "second": 2}
        assert from_record(Record("test pair", {"first": 1, "second": 2})) == Renamed(1, 2)
        with pytest.raises(InputError, match="fields of 'test pair'"):
            from_record(Record("test pair", {"first": 1}))
    finally:
        del stored.FORMS[stored.CLASSES.pop("test pair")]


def test_a_new_process_finds_every_stored_type_without_scikit_learn():
    script = """
import importlib, pkgutil, sys, priory
from priory.model.storage.binding import CLASSES, import_stored_classes
import_stored_classes()
found = set(CLASSES)
assert "sklearn" not in sys.modules and "scipy.sparse" not in sys.modules
for module in pkgutil.walk_packages(priory.__path__, "priory."):
    if module.name.split(".")[1] in ("data", "factors", "model", "learn"):
        importlib.import_module(module.name)
assert found == set(CLASSES), set(CLASSES) - found
"""
    subprocess.run([sys.executable, "-c", script], check=True)

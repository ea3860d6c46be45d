"""A right checksum proves nothing about a file. Run these with NUMBA_BOUNDSCHECK=1 too."""

import os
import zlib
from functools import cache

import numba
import numpy as np
import pytest
from safety.mutations import (
    KERNEL_OUT_OF_BOUNDS,
    copied,
    faults,
    forge,
    is_serious,
    mutate_anything,
    mutate_field,
    mutate_json,
)
from safety.specimens import SPECIMENS, fitted, probes

import priory
from priory import InputError
from priory.data.stored import CLASSES
from priory.kernels.softmax import fill_rows
from priory.model.storage.binding import as_record, import_stored_classes, records_in
from priory.model.storage.codec import RECORDS, Record, as_json, encode
from priory.model.storage.files import packed
from priory.model.storage.migrations import format_version

import_stored_classes()
TRIES_A_FIELD = 3


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.priory"


@cache
def root_of(name):
    return as_record(fitted(name).model_)


@cache
def donors():
    return [record for name in SPECIMENS for record in records_in(root_of(name))]


def first(tag, root):
    return next((record for record in records_in(root) if record.tag == tag), None)


def assert_harmless(path, name):
    for use, error in faults(path, *probes(name)) or []:
        if is_serious(use, error):
            raise error
    path.unlink()


@pytest.mark.skipif(os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="bounds checks are off")
def test_the_bounds_checks_are_compiled_in():
    assert numba.config.BOUNDSCHECK
    with pytest.raises(IndexError, match=f"^{KERNEL_OUT_OF_BOUNDS}$"):
        fill_rows(np.zeros(8)[:2], np.zeros((1, 3)))


@pytest.mark.parametrize("tag", sorted(CLASSES))
def test_any_change_to_any_field_is_refused_or_harmless(tag, path):
    holders = [name for name in SPECIMENS if first(tag, root_of(name))]
    for name in holders[:1]:
        for field in first(tag, root_of(name)).fields:
            rng = np.random.default_rng(zlib.crc32(f"{tag}.{field}".encode()))
            for _ in range(TRIES_A_FIELD):
                root = copied(root_of(name))
                mutate_field(first(tag, root), field, rng, donors())
                forge(root, path)
                assert_harmless(path, name)


@pytest.mark.parametrize("name", SPECIMENS)
def test_several_changes_at_once_and_changes_to_the_json_are_too(name, path):
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    for _ in range(4):
        root = copied(root_of(name))
        path.write_bytes(packed(mutate_json(encode(root), rng), format_version()))
        assert_harmless(path, name)
        for _ in range(2):
            mutate_anything(root, rng, donors())
        forge(root, path)
        assert_harmless(path, name)


@pytest.mark.parametrize(
    ("name", "tag", "field", "change", "cause"),
    [
        ("gaussian", "measurements", "columns", lambda columns: columns + 1, "columns"),
        ("gaussian", "measurements", "columns", lambda columns: columns - 1, "columns"),
        ("gaussian", "normals", "mean", lambda mean: mean[:, :2], "shape of Gaussian"),
        ("gaussian", "normals", "mean", lambda mean: mean.astype("f4"), "'mean' in 'normals'"),
        ("gaussian", "gaussian", "alpha", lambda _: np.nan, "'alpha' in 'gaussian'"),
        ("gaussian", "gaussian", "alpha", lambda _: -1.0, "smoothing"),
        ("gaussian", "model", "classes", np.zeros_like, "class order"),
        ("gaussian", "model", "options", lambda _: {"shell": "ls"}, "options"),
        ("gaussian", "summary", "class_weights", np.negative, "class counts"),
        ("binned", "bins", "offsets", lambda offsets: offsets[::-1], "bin edges"),
        ("tree", "grid", "members", lambda members: members[:, [0, 0]], "ycle"),
        ("kdb", "grid", "members", lambda _: np.empty((0, 2**30), np.int64), "terms"),
        ("naive-sparse", "sparse", "indices", lambda indices: indices + 1, "sparse indices"),
        ("naive-sparse", "sparse", "n_columns", lambda _: 2**70, "'n_columns' in 'sparse'"),
        # A regressor keeps one score a row, and these weights would be added to three.
        ("naive-sparse", "model", "kind", lambda _: "regression", "number of outputs"),
        ("neural", "network", "weights", lambda weights: weights[1:], "biases"),
    ],
)
def test_a_refusal_names_what_is_wrong(name, tag, field, change, cause, path):
    root = copied(root_of(name))
    fields = first(tag, root).fields
    fields[field] = change(fields[field])
    forge(root, path)
    with pytest.raises(InputError, match=rf"m\.priory is not a valid priory model: .*{cause}"):
        priory.load(path)


def test_statistics_must_be_those_of_their_factor(path):
    root = copied(root_of("gaussian"))
    first("summary", root).fields["statistics"] = (first("counts", root_of("poisson")),)
    forge(root, path)
    with pytest.raises(InputError, match="kind of statistics"):
        priory.load(path)


@pytest.mark.parametrize(("copies", "levels", "cause"), [(9, 9, "sharing"), (1, 99, "depth")])
def test_a_small_file_cannot_unfold_into_endless_work(copies, levels, cause, path):
    root = copied(root_of("chain"))
    fields = first("grid", root).fields
    for _ in range(levels):
        fields["codes"] = Record("joined", {"parts": (fields["codes"],) * copies})
    forge(root, path)
    with pytest.raises(InputError, match=cause):
        priory.load(path)


@pytest.mark.parametrize(
    ("tag", "value", "cause"),
    [
        ("os.system", "ls", "type of record, 'os.system'"),
        ("model", {"pickle": ""}, "form of a value"),
        ("model", {"record": 0}, "reference"),
        ("model", {"record": -1}, "reference"),
        ("model", {"items": ["<U500000000", [1], ["a"]]}, "size of an array"),
        ("model", {"items": ["O,O", [1], ["a"]]}, "type of an array"),
        ("model", {"array": "flags"}, "booleans"),
        ("model", {"strings": RECORDS}, "strings"),
    ],
)
def test_a_file_can_ask_only_for_plain_values(tag, value, cause, path):
    arrays = {RECORDS: as_json([{"type": tag, "fields": {"x": value}}])}
    path.write_bytes(packed(arrays | {"flags": np.uint8([7]).view(bool)}, format_version()))
    with pytest.raises(InputError, match=cause):
        priory.load(path)

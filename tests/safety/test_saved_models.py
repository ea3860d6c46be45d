"""Models that any version saved still open, and answer as they did."""

import json

import pytest
from numpy.testing import assert_allclose
from safety.saved import MODELS, behavior, facts, folder_of, layout, read_rows
from safety.specimens import load

from priory.model.storage.codec import RECORDS
from priory.model.storage.files import read
from priory.model.storage.migrations import format_version


@pytest.mark.parametrize(
    "path", sorted(MODELS.glob("v*/*.priory")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_kept_model_answers_as_it_did(path, tmp_path):
    kept = json.loads(path.with_suffix(".json").read_text())
    X, y = read_rows(path.with_name(kept.pop("rows"))), kept.pop("labels")
    model = load(path)
    assert kept.pop("facts").items() <= facts(model).items()
    if hasattr(model, "explain"):
        assert model.explain(X)["row"].n_unique() == len(y)
    model.save(again := tmp_path / "again.priory")
    for found in (behavior(model, X, y), behavior(load(again), X, y)):
        for name, values in kept.items():
            # Single-precision sums come out differently on another processor.
            assert_allclose(found[name].ravel(), values, rtol=1e-4, atol=1e-4, err_msg=name)


def test_every_version_has_kept_models():
    for version in range(1, format_version() + 1):
        versions = {read(path)[1] for path in folder_of(version).glob("*.priory")}
        assert versions == {version}, "run: cd tests && python -m safety.saved"


def test_the_format_changes_only_with_its_version():
    kept = json.loads((folder_of(format_version()) / "layout.json").read_text())
    assert layout() == kept, "add a migration; docs/model-files.md says how"


def test_every_stored_type_is_in_a_kept_model():
    paths = folder_of(format_version()).glob("*.priory")
    records = (json.loads(read(path)[0][RECORDS].tobytes()) for path in paths)
    found = {record["type"] for some in records for record in some}
    assert found == set(layout()["records"])

"""Keeps a small model of each kind in the present format, with what it must always answer.

    cd tests && python -m safety.saved

Run it once after adding a migration. The folder of a released version is never made again: its
files stand for those that users hold.
"""

import json
import shutil
import sys
import tempfile
import types
import typing
from pathlib import Path

import numpy as np
import polars as pl
from safety.specimens import N_PROBES, SPECIMENS, annotated, answers, fitted, load, probes
from scipy import sparse

from priory.cli import run
from priory.data.schema import Holds, Kind
from priory.data.stored import FORMS
from priory.model.storage.binding import field_types, import_stored_classes
from priory.model.storage.migrations import format_version

MODELS = Path(__file__).with_name("models")
LEARNED = (
    "classes_", "n_features_in_", "feature_names_in_", "expected_accuracy_", "edges_", "n_iter_",
    "unlabeled_weight_",
)  # fmt: skip


def folder_of(version):
    return MODELS / f"v{version}"


def layout():
    """All that a file of the present version may hold, in words that name nothing in the code."""
    import_stored_classes()
    records = {
        form.tag: {name: _words(field_types(cls)[field]) for field, name in form.names.items()}
        for cls, form in sorted(FORMS.items(), key=lambda pair: pair[1].tag)
    }
    codes = {"kinds": Kind, "holds": Holds}
    named = {field: {code.name.lower(): int(code) for code in of} for field, of in codes.items()}
    return {"records": records, "codes of the schema": named}


def _words(annotation):
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return " or ".join(sorted(set(map(_words, arguments))))
    if origin is typing.Literal:
        return " or ".join(map(json.dumps, arguments))
    if np.ndarray in (origin, annotation):
        (element,) = typing.get_args(arguments[1]) if arguments else [typing.Any]
        return "array" if element is typing.Any else f"{np.dtype(element)} array"
    if origin in (tuple, list, dict):
        return f"{origin.__name__}[{', '.join(map(_words, arguments))}]"
    plain = {...: "...", typing.Any: "any", type(None): "null", pl.Series: "strings"}
    return plain.get(annotation) or (
        annotation.__name__ if annotation in (bool, int, float, str) else "record"
    )


def facts(model):
    learned = {name: getattr(model, name) for name in LEARNED if hasattr(model, name)}
    plain = {name: np.asarray(value).tolist() for name, value in learned.items()}
    options = {name: repr(value) for name, value in model.model_.options.items()}
    return {"estimator": type(model).__name__, **options, **plain}


def behavior(model, X, y):
    """Logarithms, since a probability near 0 or 1 would hide a change. This updates the model."""
    if not hasattr(model, "predict_log_proba"):
        return {"predictions": answers(model, X)}
    found = {"log probabilities": model.predict_log_proba(X)}
    if hasattr(model, "partial_fit"):
        found["after partial_fit"] = model.partial_fit(X[::2], y[::2]).predict_log_proba(X)
    return found


def read_rows(path):
    return {".npy": np.load, ".npz": sparse.load_npz, ".parquet": pl.read_parquet}[path.suffix](
        path
    )


def _write_rows(X, stem):
    if isinstance(X, pl.DataFrame):
        X.write_parquet(path := stem.with_suffix(".parquet"))
    elif sparse.issparse(X):
        sparse.save_npz(path := stem.with_suffix(".npz"), X)
    else:
        np.save(path := stem.with_suffix(".npy"), X)
    return path


def _train_by_command(path, scratch):
    X, y = annotated(0, 80)
    X.drop("hour").with_columns(kind=y).write_csv(file := scratch / "mail.csv")
    assert run(["train", str(file), "--label", "kind", "--model", "naive", "-o", str(path)]) == 0


def _keep(path, data, X, y):
    rows, model = _write_rows(X, path.with_name(data.__name__)), load(path)
    kept = {
        "rows": rows.name,
        "labels": y if isinstance(y, list) else y.tolist(),
        "facts": facts(model),
    }
    for name, values in behavior(model, X, y).items():
        kept[name] = [float(f"{value:.8g}") for value in values.flat]
    _write_json(kept, path.with_suffix(".json"))


def _write_json(content, path):
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main():
    if (target := folder_of(format_version())).exists():
        sys.exit(f"{target} exists. Add a migration first, or delete it if it was never released.")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "models")).mkdir()
        for name, specimen in SPECIMENS.items():
            fitted(name).save(path := folder / f"{name}.priory")
            _keep(path, specimen.data, *probes(name))
        _train_by_command(path := folder / "by-command.priory", Path(scratch))
        _keep(path, annotated, *annotated(1, N_PROBES))
        (folder / "layout.json").write_text(json.dumps(layout(), indent=1) + "\n")
        shutil.copytree(folder, target)
    print(f"Wrote {target}")


if __name__ == "__main__":
    main()

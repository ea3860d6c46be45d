"""Model files as someone might forge them: changed, and with the checksum made right again.

The changes follow a value's type alone, so they reach every stored type by themselves.
"""

import copy
import json
import warnings

import numpy as np
import polars as pl
from safety.specimens import load
from scipy import sparse

from priory import InputError
from priory.data.stored import FORMS
from priory.model.storage.binding import records_in
from priory.model.storage.codec import RECORDS, Record, as_json, encode
from priory.model.storage.files import packed
from priory.model.storage.migrations import format_version

KERNEL_OUT_OF_BOUNDS = "index is out of bounds"  # as numba words it
DTYPES = ["f8", "f4", "f2", "i8", "i4", "i1", "u1", "u8", "?"]
FLOATS = [np.nan, np.inf, -np.inf, 0, -1, 1e308, -1e308, 5e-324, 0.5]
SCALARS = [None, True, False, 0, 1, -1, 2, 17, 300, 2**31, 2**62, 2**70, 0.0, -2.5, 1e308, np.inf]
WORDS = ["", "x", "naive", "augmented", "auto", "neural", "regression", "sigmoid", "\0", "\t \t"]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def forge(root, path):
    path.write_bytes(packed(encode(root), format_version()))


def copied(root):
    return copy.deepcopy(root)


def mutate_field(record, field, rng, donors):
    """Change one field in place. `donors` are records that may take the place of others."""
    record.fields[field] = _changed(record.fields[field], rng, donors)


def mutate_anything(root, rng, donors):
    records = records_in(root)
    record = pick(rng, records)
    match rng.integers(8):
        case 0:
            _resize_together(records_in(pick(rng, [root, record])), rng)
        case 1:
            alike = [f.tag for f in FORMS.values() if set(f.names.values()) == set(record.fields)]
            record.tag = pick(rng, alike)
        case _:
            mutate_field(record, pick(rng, list(record.fields)), rng, donors)


def mutate_json(arrays, rng):
    """Change one node of the JSON itself, below the level of records."""

    def places(node):
        for key in range(len(node)) if isinstance(node, list) else node:
            yield node, key
            if isinstance(node[key], list | dict):
                yield from places(node[key])

    document = json.loads(arrays[RECORDS].tobytes())
    every = list(places(document))
    (node, key), (other, other_key) = pick(rng, every), pick(rng, every)
    forms = ["record", "array", "strings", "items", "dict", "list", "float", "decimal", "fraction"]
    junk = pick(rng, [*SCALARS[:-1], *WORDS, RECORDS, [], {}, copy.deepcopy(other[other_key])])
    node[key] = pick(rng, [junk, {pick(rng, forms): junk}])
    return arrays | {RECORDS: as_json(document)}


def _changed(value, rng, donors):
    if rng.random() < 0.05:
        return pick(rng, [None, (), pick(rng, SCALARS), np.zeros(2), copied(pick(rng, donors))])
    if isinstance(value, np.ndarray):
        numeric = value.dtype.kind in "biuf"
        return _other_cells(value, rng) if numeric and rng.random() < 0.6 else _reshaped(value, rng)
    if isinstance(value, pl.Series):
        return pl.Series(_other_items(value.to_list(), rng, _other_string), dtype=pl.String)
    if isinstance(value, Record):
        kin = [donor for donor in donors if donor.fields.keys() & value.fields.keys()]
        return copied(pick(rng, kin or donors))
    if isinstance(value, tuple | list):
        return type(value)(_other_items(value, rng, lambda item, _: _changed(item, rng, donors)))
    if isinstance(value, dict):
        key = pick(rng, [*value, "n_jobs", "unknown"])
        return value | {key: _changed(value.get(key), rng, donors)}
    if value is None:
        return pick(rng, [*SCALARS, *pick(rng, donors).fields.values()])
    return pick(rng, WORDS if isinstance(value, str) else SCALARS)


def _other_string(string, rng):
    return pick(rng, [None, *WORDS, "é" * 300, f"{string} {string}"])


def _other_items(items, rng, change):
    items = list(items)
    if not items:
        return [change(None, rng)]
    at, other = rng.integers(len(items), size=2)
    changed = [*items[:at], change(items[at], rng), *items[at + 1 :]]
    repeated = [*items[:at], items[other], *items[at + 1 :]]
    return pick(rng, [changed, changed, repeated, items[::-1], items[1:], items + items[:1], []])


def _other_cells(array, rng):
    cells = array.flatten()
    if not cells.size:
        return np.ones(1, array.dtype)
    at = pick(rng, [0, -1, rng.integers(cells.size), rng.integers(cells.size), slice(None)])
    if array.dtype.kind == "f":
        values = FLOATS
    else:
        top, near = int(cells.max()), int(pick(rng, cells))
        values = [0, -1, -2, top, top + 1, top + 2, near, near + 1, cells.size, 255, 2**31 - 1]
        values += [-(2**31), 2**32, 2**63 - 1, -(2**63)]
    if rng.random() < 0.15:
        rng.shuffle(cells)
    else:
        with np.errstate(all="ignore"):
            cells[at] = np.array(pick(rng, values)).astype(array.dtype)
    return cells.reshape(array.shape)


def _reshaped(array, rng):
    if rng.random() < 0.2 and array.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            return array.astype(pick(rng, DTYPES))
    if rng.random() < 0.4 or not array.size or not array.ndim:
        shapes = [array.T, array.ravel(), array[None], array[..., None], np.zeros((), array.dtype)]
        return pick(rng, [*shapes, np.empty((0, 2**30), array.dtype)])
    axis = rng.integers(array.ndim)
    return _resized(array, axis, pick(rng, [0, 1, array.shape[axis] - 1, array.shape[axis] + 1]))


def _resized(array, axis, length):
    return array.take(np.arange(length).clip(max=array.shape[axis] - 1), axis=axis)


def _resize_together(records, rng):
    """Give every axis of one length another, so that shapes still agree with each other."""
    fields = [(record.fields, name) for record in records for name in record.fields]
    lengths = [n for owner, name in fields for n in getattr(owner[name], "shape", ())]
    old = pick(rng, [n for n in lengths if 0 < n < 2**30] or [1])
    new = pick(rng, [0, 1, old - 1, old + 1, 2 * old])
    for owner, name in fields:
        if isinstance(value := owner[name], np.ndarray):
            for axis in np.flatnonzero(np.equal(value.shape, old)):
                owner[name] = _resized(owner[name], axis, new)
        elif isinstance(value, pl.Series) and len(value) == old:
            owner[name] = value.gather(np.arange(new).clip(max=old - 1))
        elif type(value) is int and value == old:
            owner[name] = new


def uses(model, X, y):
    """Everything that a user may ask of a loaded model, by name."""
    predict = getattr(model, "predict_proba", model.predict)
    yield "predict", lambda: predict(X)
    if isinstance(X, pl.DataFrame):
        row = X.row(2, named=True)
    else:
        other = X.toarray() if sparse.issparse(X) else sparse.csr_array(X)
        row = dict(enumerate(sparse.csr_array(X)[[2]].toarray()[0]))
        yield "predict", lambda: predict(other)
    arguments = {
        "predict_proba_one": [row],
        "explain": [X],
        "summary": [],
        "sample": [5, 0],
        "tables": [],
        "linear_form": [],
        "partial_fit": [X, y],
        "forget": [X, y],
        "merge": [model],
    }
    for name in filter(lambda name: hasattr(model, name), arguments):
        yield name, lambda name=name: getattr(model, name)(*arguments[name])
    yield "predict", lambda: predict(X)


def is_serious(use, error):
    """Absurd numbers may make NumPy refuse to draw a sample, say, and that is allowed."""
    return use.startswith("predict") or str(error) == KERNEL_OUT_OF_BOUNDS


def faults(path, X, y):
    """None if the file is refused. Else what went wrong in use, other than by a clear error."""
    try:
        model = load(path)
    except InputError:
        return None
    found = []
    with warnings.catch_warnings(action="ignore"):
        for name, use in uses(model, X, y):
            try:
                use()
            except InputError:
                pass
            except (Exception, pl.exceptions.PanicException) as error:
                found.append((name, error))
    return found

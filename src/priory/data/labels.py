"""Labels as the kernels take them, and back to what the user gave."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from priory.data.blocks import blocks_of
from priory.data.enums import Enumerated
from priory.data.forks import require_threads
from priory.data.limits import MAX_CLASSES
from priory.data.series import as_series, is_categorical, is_missing
from priory.data.typer.classes import matches, spelled_classes, typed_like
from priory.data.typer.spellings import MISSING, are_distinct_values
from priory.errors import InputError, LimitError
from priory.kernels.arrays import Codes, Floats, Ints, Singles
from priory.kernels.bookkeeping import copy_small, is_identity, tally
from priory.parallel import run_all

Classes = NDArray[Any]  # sorted, and of the type that the user gave

_SMALL = 2**12


@dataclass(frozen=True, eq=False)
class Labels:
    """Each row's class and weight, or in EM its share of weight in each class."""

    index: Codes  # -1 for an unlabeled row
    weight: Floats
    n_classes: int
    responsibilities: Floats | None = None  # (rows, classes), weighted; overrides the others
    targets: Floats | None = None  # for a regression, whose one class means that there is one

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: slice | Ints) -> Labels:
        responsibilities = None if self.responsibilities is None else self.responsibilities[rows]
        targets = None if self.targets is None else self.targets[rows]
        return Labels(
            self.index[rows], self.weight[rows], self.n_classes, responsibilities, targets
        )

    @property
    def labeled(self) -> Ints:
        return np.flatnonzero(self.index >= 0)

    @property
    def unlabeled(self) -> Ints:
        return np.flatnonzero(self.index < 0)

    @cached_property
    def _tallies(self) -> tuple[Ints, Floats]:
        return tallied(self.index, self.weight, self.n_classes)

    def class_weights(self) -> Floats:
        if self.responsibilities is not None:
            return np.ones(len(self)) @ self.responsibilities
        return self._tallies[1][1:].copy()

    def class_rows(self) -> Ints:
        return self._tallies[0][1:].copy()

    def signs(self, classes: slice = slice(None)) -> Singles:
        """(rows, classes): 1 where a row is of the class, -1 where not, and 0 if unknown."""
        is_of = self.index[:, None] == np.arange(self.n_classes)[classes]
        return np.where(is_of, np.float32(1), np.float32(-1) * (self.index[:, None] >= 0))

    def as_one_class(self) -> Labels:
        """Every labeled row with weight 1 in a single class, which makes sums count rows."""
        return Labels(np.minimum(self.index, 0), np.ones(len(self)), 1)

    def without(self, rows: Ints) -> Labels:
        """These rows keep their places, and weigh nothing."""
        weight = self.weight.copy()
        weight[rows] = 0
        return Labels(self.index, weight, self.n_classes)

    def hiding(self, rows: Ints) -> Labels:
        index = self.index.copy()
        index[rows] = -1
        return Labels(index, self.weight, self.n_classes)


def tallied(index: Codes, weight: Floats, n_classes: int) -> tuple[Ints, Floats]:
    """The rows and the weight of the unlabeled rows, and then of each class."""

    def of_run(run: slice) -> tuple[Ints, Floats]:
        rows, weights = np.zeros(n_classes + 1, np.int64), np.zeros(n_classes + 1)
        tally(index[run], weight[run], rows, weights)
        return rows, weights

    rows, weights = zip(*run_all(of_run, _runs(len(index))), strict=True)
    return reduce(np.add, rows), reduce(np.add, weights)


def encode_labels(y: Any) -> tuple[Classes, Codes]:
    """The sorted classes, and each row's position among them: -1 for None, NaN or null."""
    is_column = type(y).__module__.startswith(("pandas", "polars", "pyarrow"))
    if is_column and _is_exotic(y):
        y = y.to_pylist() if hasattr(y, "to_pylist") else y.astype(object).to_numpy()
    elif is_column and (series := as_series(y)) is not None:
        return _encode_series(series.alias("y"))
    array = y if isinstance(y, np.ndarray) else np.asarray(y, dtype=object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"y should be a 1d array with one label a row, not of shape {array.shape}")
    if isinstance(array, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(array), np.array(None), array.data.astype(object))
    return _encode_objects(array) if array.dtype.kind in "OT" else _encode_array(np.asarray(array))


def _is_exotic(column: Any) -> bool:
    """Whether polars would give these labels back as something else."""
    name = str(getattr(column, "type", None) or getattr(column, "dtype", ""))
    return name.startswith(("period", "interval", "decimal256")) or "+" in name or "-" in name


def read_labels(y: Any, known: Classes | None = None) -> tuple[Classes, Codes]:
    """As `encode_labels`, but by value, as the labels of a file are read."""
    found, index = encode_labels(y)
    if known is not None and len(known):
        return _among(known, found, index, is_categorical(y))
    if found.dtype.kind not in "OU":
        return found, index
    if (values := _spelled(found, index, is_categorical(y))) == list(found):
        return found, index
    classes, places = _encode_objects(values)
    return classes.astype(found.dtype), _moved(index, places)


def _among(known: Classes, found: Classes, index: Codes, listed: bool) -> tuple[Classes, Codes]:
    """A label that matches one of a model's classes becomes that class. No mark is a new class."""
    places = np.array(matches(_comparable(found, known), known.tolist()), np.int32)
    marks = {""} if listed else MISSING
    others = zip(np.flatnonzero(places < 0), found[places < 0].tolist(), strict=True)
    new = [at for at, label in others if not (isinstance(label, str) and label.strip() in marks)]
    used = np.unique(places[places >= 0])
    classes, places = known[used], np.where(places < 0, -1, np.searchsorted(used, places))
    if new:
        values, matched = _spelled(found, index, listed), classes
        added = found[[at for at in new if values[at] == found[at]]]
        if isinstance(known[0], str) != isinstance(found[0], str):
            added = _encode_objects([typed_like(each, known[0]) for each in added.tolist()])[0]
        classes = united(matched, added)
        places = renumbered(places, matched, classes)
        places[new] = matches(_comparable(found[new], classes), classes.tolist())
    return classes, _moved(index, places)


def _moved(index: Codes, places: NDArray[Any]) -> Codes:
    return np.append(places, -1).astype(np.int32)[index]


def _spelled(found: Classes, index: Codes, listed: bool) -> list[Any]:
    labels = found.tolist()
    if not all(isinstance(each, str) for each in labels) or are_distinct_values(labels, MISSING):
        return list(found)
    nulls, *counts = tallied(index, np.empty(0), len(labels))[0].tolist()
    classes = spelled_classes(dict(zip(labels, counts, strict=True)), nulls > 0, listed)
    return [classes[label] for label in labels]


def _comparable(classes: Classes, among: Classes) -> list[Any]:
    same_unit = classes.dtype.kind == among.dtype.kind == "M"
    return list((classes.astype(among.dtype) if same_unit else classes).tolist())


def _encode_array(array: NDArray[Any]) -> tuple[Classes, Codes]:
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported: labels must be real")
    if array.dtype.kind in "iub" and (small := _encode_small(array)) is not None:
        return small
    present = array == array  # NaN and NaT differ from themselves
    classes = np.sort(np.unique_values(array[present]))
    if array.dtype.kind == "f" and np.isinf(classes).any():
        raise InputError("y contains infinity, which cannot be a label")
    return classes, np.where(present, np.searchsorted(classes, array), -1).astype(np.int32)


def _encode_small(array: NDArray[Any]) -> tuple[Classes, Codes] | None:
    """Integers from 0 up need no sorting. None if there are others."""
    index, seen = np.empty(len(array), np.int32), np.zeros(_SMALL, bool)

    def copy(rows: slice) -> bool:
        own = np.zeros_like(seen)  # threads that wrote to one array would slow each other down
        fits = copy_small(np.require(array[rows], np.int64, ["C", "W"]), index[rows], own)
        seen[own] = True
        return fits

    if not all(run_all(copy, _runs(len(array)))):
        return None
    classes = np.flatnonzero(seen)
    if not is_identity(classes):
        index = (np.cumsum(seen, dtype=np.int32) - 1)[index]
    return classes.astype(array.dtype), index


def _runs(n_rows: int) -> list[slice]:
    return [slice(*span) for span in blocks_of(n_rows, 2)] or [slice(0, 0)]


def _encode_series(series: Any) -> tuple[Classes, Codes]:
    if (cells := Enumerated.of(series)) is not None:
        used, index = cells.used(), np.full(len(cells.levels) + 1, -1, np.int32)
        classes, index[used] = _encode_objects(cells.levels.to_numpy()[used])
        return classes, index.take(cells.places)
    if series.dtype in (pl.String, pl.Categorical, pl.Enum):
        require_threads("reading a column of labels")
        series = series.cast(pl.String) if series.dtype == pl.Enum else series
        words = series.unique().drop_nulls().cast(pl.String).sort()
        index = series.cast(pl.Enum(words), strict=False).to_physical().cast(pl.Int32)
        return words.to_numpy(), index.fill_null(-1).to_numpy(writable=True)
    if not (series.dtype.is_integer() or series.dtype.is_float() or series.dtype == pl.Boolean):
        return _encode_objects(series.to_list())
    classes, known = _encode_array(series.drop_nulls().to_numpy())
    index = np.full(len(series), -1, np.int32)
    index[series.is_not_null().to_numpy()] = known
    return classes, index


def _encode_objects(objects: Any) -> tuple[Classes, Codes]:
    try:
        codes = dict.fromkeys(objects, -1)
        values = sorted(value for value in codes if not is_missing(value))
    except TypeError:
        types = sorted({type(value).__name__ for value in objects if not is_missing(value)})
        advice = "; for tags, use MultiLabelClassifier" * bool(
            {"list", "set", "ndarray"} & {*types}
        )
        raise InputError(
            "Unknown label type: labels must be single values of one type, "
            f"not {', '.join(types)}{advice}"
        ) from None
    codes.update({value: code for code, value in enumerate(values)})
    # Each NaN may be a new object that equals no key.
    index = np.fromiter(map(codes.get, objects, repeat(-1)), np.int32, len(objects))
    numeric = values and all(
        isinstance(value, int | float | np.number | np.bool_) for value in values
    )
    return (np.array(values) if numeric else np.fromiter(values, object, len(values))), index


def require_one_label_a_row(n_rows: int, n_labels: int, of: str = "") -> None:
    if n_labels != n_rows:
        raise InputError(f"{of}X has {n_rows:,} rows, but {of}y has {n_labels:,} labels")


def encode_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        ones = np.empty(n_rows)
        run_all(lambda run: ones[run].fill(1), _runs(n_rows))  # new memory is slow to touch
        return ones
    try:
        weight = np.array(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}") from None
    if weight.ndim == 0:
        weight = np.full(n_rows, weight)
    if weight.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weight.shape}, but there are {n_rows} rows")
    if (bad := np.flatnonzero(~((weight >= 0) & (weight < 1e100)))).size:
        raise InputError(
            f"sample_weight must be from 0 to 1e100, but row {bad[0]} has {weight[bad[0]]}"
        )
    return weight


def class_series(classes: Classes) -> pl.Series:
    return pl.Series(classes.tolist() if classes.dtype.kind in "OU" else classes)


def united(ours: Classes, theirs: Classes) -> Classes:
    """The classes of both, sorted."""
    if not len(ours) or not len(theirs):
        return theirs if len(theirs) else ours
    if not (is_new := positions(theirs, ours) < 0).any():
        return ours
    theirs, kinds = theirs[is_new], {ours.dtype.kind, theirs.dtype.kind}
    if kinds <= set("biuf") or kinds in ({"U"}, {"M"}):
        return np.union1d(ours, theirs)
    return _encode_objects([*ours.tolist(), *theirs.tolist()])[0]


def positions(classes: Classes, among: Classes) -> Codes:
    """Where each class stands among others, by value, or -1. No two take the same place."""
    ours, theirs = _comparable(classes, among), among.tolist()
    places = np.array(matches(ours, theirs), np.int32)
    for at in np.flatnonzero((np.bincount(places + 1)[places + 1] > 1) & (places >= 0)):
        if ours[at] != theirs[places[at]] and np.count_nonzero(places == places[at]) > 1:
            places[at] = -1
    return places


def renumbered(index: Codes, classes: Classes, among: Classes) -> Codes:
    """Indices into `classes` as indices into `among`; -1 stays -1."""
    return _moved(index, positions(classes, among))


def within_limit(classes: Classes) -> Classes:
    if len(classes) > MAX_CLASSES:
        raise LimitError(f"that would make {len(classes):,} classes; the limit is {MAX_CLASSES:,}")
    return classes

"""An opened file, which gives typed batches again and again."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from priory.data.convert import as_table, parsed_table
from priory.data.table import Table
from priory.data.tags import TagForm
from priory.data.typer.inference import ColumnSpec
from priory.data.typer.parser import ColumnParser, are_too_many
from priory.data.vectors import are_vectors
from priory.errors import InputError
from priory.io.files.cell_block import CellBlock
from priory.io.files.column_names import ColumnNames
from priory.io.files.file_format import Origin
from priory.io.files.file_inference import FileInference
from priory.io.files.fill_marks import FillMarks, Guesses, bare, fill_columns
from priory.io.files.formats import open_rows
from priory.io.files.messages import counted, quoted
from priory.io.files.multi_file import MultiFile
from priory.io.files.origins import Paths, find_origins, name_of
from priory.io.files.pass_log import PassLog
from priory.io.files.reading import Reading
from priory.io.files.tag_cells import TagCells
from priory.io.files.tag_detection import in_columns, in_one_column, tag_columns
from priory.kernels.arrays import Ints

__all__ = ["Batch", "DataFile", "fill_columns"]

KINDS = ("number", "category", "text", "date", "vector", "ignore")

_TAGS = "tags"  # what several label columns are called together
_Strays = dict[str, tuple[int, str]]  # by column: how many cells could not be read, and the first


@dataclass(frozen=True)
class Batch:
    block: CellBlock
    features: Any  # a typed polars frame; for svmlight, a CSR matrix
    labels: pl.Series | None  # null where blank, and where `fill` wrote the label
    first_row: int = 0
    guesses: Guesses | None = None  # in a file that was filled
    weights: None = None  # every row of a file counts once

    @property
    def cells(self) -> pl.DataFrame:
        """Every column, as it was typed."""
        return self.block.cells


class DataFile:
    """A file, a glob of files or a folder.

    `types` maps columns, by name or position, to kinds. For predicting, `known` says what the
    model wants of each of its columns, and `classes` are its classes. `new` are further
    files, which hold rows to fill. With `adds_label`, an absent label column counts as blank.
    `form` is that of a model with tags.
    """

    def __init__(
        self,
        path: Paths,
        reading: Reading | None = None,
        *,
        label: str | None = None,
        types: Mapping[str, str] | None = None,
        known: Mapping[str, ColumnSpec] | None = None,
        classes: pl.Series | None = None,
        new: Sequence[Origin] = (),
        adds_label: bool = False,
        form: TagForm | None = None,
    ) -> None:
        reading, types = reading or Reading(), types or {}
        ticked = (
            tag_columns(reading, form, classes)
            if label in (None, _TAGS) or reading.tag_columns
            else ()
        )
        ticked, label = (ticked, None) if ticked and label else ((), label)
        expected = [*([label] if label else []), *ticked, *types, *(known or ())]
        origins = find_origins(path)
        reading.check_applies(any(origin.database for origin in [*origins, *new]), origins[0].name)
        self.parts = [open_rows(origin, reading, expected) for origin in [*origins, *new]]
        self.rows = self.parts[0]
        self._all = MultiFile(self.parts, len(new))
        n_columns, own = len(self._all.columns), ColumnNames(self._all.columns, self.rows.title)
        for name in ticked if adds_label and classes is not None else ():
            self._all.add_column(name, pl.String())
        if adds_label and label and classes is not None:
            self._all.add_column(label, pl.String() if form else classes.dtype)
        elif adds_label and label and not self.rows.label and own.is_new(label):
            self._all.add_column(label, pl.String())
        self.adds_label = len(self._all.columns) > n_columns
        self.columns = self._all.columns
        self.name = name_of(path, origins)
        self.title = self.rows.title if len(origins) == 1 else self.name  # which names the sheet
        if new:
            self.name = f"{self.title} and {self.parts[-1].title}"
        self.names = ColumnNames(self.columns, self.title, self.rows.headed)
        self.label = self.rows.label if label is None else self.names.find(label)
        self.types = {self.names.find(name): _kind(name, kind) for name, kind in types.items()}
        self.tags: TagCells | None = None
        if ticked:
            self.label, self.tags = _TAGS, in_columns(self._all, self.names, reading, ticked)
        self.marks = FillMarks(self.names, self.label)
        self._mark = self.marks.mark
        self._notes = self._all.notes(self.label)
        self._strays: _Strays = {}

        # Features go by the model's names, and `_sources` has the file's own for each.
        self._sources = self._own_features() if known is None else self._known_features(known)
        wants = {
            source: known[name] if known is not None else ColumnSpec(self.types.get(source))
            for name, source in self._sources.items()
        }
        if self.label and not ticked:
            wants[self.label] = ColumnSpec("label", classes)
        if self._mark:
            wants[self._mark] = ColumnSpec(levels=pl.Series([True]))
        sample, self._whole = self._all.sample(list(wants))
        is_class = classes is not None or self.types.get(self.label or "") == "category"
        if self.label and not ticked and (form or reading.tags or not is_class):
            if classes is not None and form is None:
                raise InputError("--tags does not apply: the model gives one label a row")
            self.tags = in_one_column(self._all, self.label, sample[self.label], reading, form)
            if self.tags:
                del wants[self.label]
        form = self.tags.form if self.tags else form
        self.tag_sign = form.sign if form else None
        # A model that had them would ask for them in every file.
        blank = [name for name in self._sources if known is None and not len(sample[name])]
        self.empty = [name for name in blank if sample[name].dtype == pl.String]
        for name in self.empty:
            del self._sources[name], wants[name]
        chooser = FileInference(self._all, reading, self.was_filled)
        self._columns = chooser.choose(sample, wants)
        self._notes += chooser.notes
        self.decimal = chooser.decimal
        self.number_columns = {n for n, c in self._columns.items() if c.holds == "numbers"}
        self._cached: Batch | None = None
        self.n_guessed = 0  # rows that an earlier `fill` labeled, as of the last whole pass
        if self._mark and not self.marks.record and not self.tags:
            self.marks.learn_classes(batch.labels for batch in self.batches(features=False))
            self._cached = None

    def _own_features(self) -> dict[str, str]:
        if self.rows.sparse:
            return {}
        left_out = {self.label, *self.rows.no_features, *self._all.one_sided()}
        left_out.update(self.marks.columns, self.tags.columns if self.tags else ())
        for name, dtype in self._all.schema.items():
            is_odd = (dtype.is_nested() or dtype == pl.Binary) and name not in left_out
            if self.label and is_odd and not self._holds_vectors(name):
                left_out.add(name)
                self._notes.append(
                    f"Ignored {quoted(name)}, which holds {dtype.base_type()} cells."
                )
        kept = (name for name in self.columns if self.types.get(name) != "ignore")
        return {name: name for name in kept if name not in left_out}

    def _holds_vectors(self, name: str) -> bool:
        return self.types.get(name) == "vector" or are_vectors(self._all.sample([name])[0][name])

    def _known_features(self, known: Mapping[str, ColumnSpec]) -> dict[str, str]:
        if self.rows.sparse:
            return {}
        used = [name for name, want in known.items() if want.kind != "ignore"]
        found = {name: match for name in used if (match := self.names.get(name)) is not None}
        if len(found) == len(used):
            return found
        own = [c for c in self.columns if c not in (self.label, *self.rows.no_features)]
        for names in (list(known), used) if not self.rows.headed else ():
            if len(names) == len(own):
                if len(own) > 1:
                    self._notes.append("Matched the columns to the model's by their order.")
                return {name: c for name, c in zip(names, own, strict=True) if name in used}
        absent = next(name for name in used if name not in found)
        raise self.names.absent(absent, ", which the model needs")

    @property
    def features(self) -> list[str]:
        return list(self._sources)

    @property
    def feature_types(self) -> dict[str, str]:
        """The kinds that the user gave to features."""
        return {name: kind for name, kind in self.types.items() if name in self._sources}

    @property
    def was_filled(self) -> bool:
        """Whether this is the output of an earlier `fill`."""
        return self._mark is not None

    @property
    def in_memory(self) -> bool:
        """Whether the file is small enough to have been read as one batch."""
        return self._whole is not None

    @property
    def text_bytes(self) -> int:
        """About how much running text a row holds."""
        return self._all.text_bytes

    @property
    def done(self) -> float:
        """The share of the file that the current pass has read."""
        return self._all.done

    def batches(
        self,
        part: int | None = None,
        *,
        quick: bool = False,
        features: bool = True,
        unused: Collection[str] = (),
    ) -> Iterator[Batch]:
        """Every row from the start, or the rows of one file of a glob.

        With `quick`, values come sooner and cells later, and strings may come as a polars Enum.
        Columns that are `unused` may be left out of the features.
        """
        if self._whole is not None and part is None:
            if self._cached is None:
                [self._cached] = self._typed([CellBlock(self._whole)], self._columns)
            return iter([self._cached])
        columns = {name: column for name, column in self._columns.items() if name not in unused}
        if not features:
            columns = {n: c for n, c in columns.items() if n in (self.label, self._mark)}
        return self._typed(self._all.blocks(part, columns if quick else None), columns)

    def whole(self) -> Batch:
        """Every row in one batch."""
        if self._whole is None:
            self._whole = pl.concat(block.cells for block in self._all.blocks())
        return next(self.batches())

    def typed(self, cells: pl.DataFrame, rows: Ints) -> pl.DataFrame:
        """The features of a sample, whose rows have these numbers."""
        strays: _Strays = {}
        features = self._features(_read(CellBlock(cells), self._columns, rows, strays))
        self._accept(strays, cells.height)
        return features

    def table(self, features: Any) -> Table:
        """Features to train on, with a schema that remembers how this file writes them."""
        if self.rows.sparse:
            return as_table(features, types=self.feature_types)
        notations = {name: self._columns[own].notation for name, own in self._sources.items()}
        return parsed_table(features, notations, self.feature_types)

    def _features(self, values: Mapping[str, pl.Series]) -> pl.DataFrame:
        return pl.DataFrame({n: values[own] for n, own in self._sources.items() if own in values})

    def _typed(
        self, blocks: Iterable[CellBlock], columns: Mapping[str, ColumnParser]
    ) -> Iterator[Batch]:
        strays: _Strays = {}
        height = guessed = 0
        for block in blocks:
            values = _read(block, columns, range(height, height + block.height), strays)
            labels = values[self.label] if self.label and not self.tags else None
            guesses = None
            if labels is not None and self._mark:
                marked = values[self._mark].cast(pl.Boolean).fill_null(False) & labels.is_not_null()
                guesses = self.marks.guesses(block.cells, labels, marked)
                marked &= ~guesses.edited
                labels, guessed = labels.set(marked, None), guessed + int(marked.sum())
            if self.tags:
                labels = self.tags.read(block.cells)
                if self.marks.record:
                    labels, marked = self.tags.without_guesses(labels, self.record_of(block.cells))
                    guessed += int(marked.sum())
            labels = None if labels is None else labels.alias(self.label or "")
            features = self.rows.matrix(block.cells) if self.rows.sparse else self._features(values)
            yield Batch(block, features, labels, height, guesses)
            height += block.height
        self.n_guessed = guessed
        self._accept(strays, height)

    def _accept(self, strays: _Strays, height: int) -> None:
        self._strays = strays
        for name, (count, first) in strays.items():
            if are_too_many(count, height) and name not in self.types:
                raise InputError(
                    f"{self.title}: {count:,} cells of {quoted(name)} are not "
                    f"{self._columns[name].holds}, such as {first}; "
                    f"mend them, or train with --type {name}=category"
                )

    def row_weights(self) -> pl.Series | None:
        return self._all.row_weights()

    def labels_as_typed(self, cells: pl.DataFrame) -> pl.Series:
        """A batch's labels, with those that an earlier `fill` wrote."""
        assert self.label
        if self.tags:
            return self.tags.read(cells)
        return self._columns[self.label].read(cells[self.label])[0]

    def record_of(self, cells: pl.DataFrame) -> pl.Series:
        """The tags that an earlier `fill` guessed, in the rows that still bear its mark."""
        assert self.marks.record
        record = bare(cells[self.marks.record])
        if not self._mark:
            return record
        marked = self._columns[self._mark].read(cells[self._mark])[0].cast(pl.Boolean)
        return record.set(~marked.fill_null(False), None)

    def __getstate__(self) -> dict[str, Any]:
        """A copy reads the rows for itself."""
        return vars(self) | {"_whole": None, "_cached": None}

    def pass_log(self) -> PassLog:
        """What the last pass came across, for a copy of this file that did not make it."""
        spelled = {n: c.spellings.cells for n, c in self._columns.items() if c.spellings}
        notes = [note for part in self.parts for note in part.notes.values()]
        return PassLog(spelled, self._strays, self.n_guessed, notes)

    def absorb(self, pass_log: PassLog) -> None:
        for name, cells in pass_log.spellings.items():
            self._columns[name].read(pl.Series(cells, dtype=pl.String))
        self._strays, self.n_guessed = pass_log.strays, pass_log.n_guessed
        known = self.notes
        self._notes += [note for note in pass_log.notes if note not in known]

    @property
    def notes(self) -> list[str]:
        """What was skipped, merged or guessed. They are complete after one pass over the rows."""
        notes = list(dict.fromkeys(note for part in self.parts for note in part.notes.values()))
        notes += self._notes
        if self.n_guessed:
            notes.append(self.marks.note(self.n_guessed))
        for name, column in self._columns.items():
            if column.spellings and (merged := column.spellings.merged):
                pairs = [f"{quoted(cell)} as {quoted(value)}" for cell, value in merged.items()]
                more = f" and {len(pairs) - 3} more" if len(pairs) > 3 else ""
                notes.append(f"In {quoted(name)}, read {', '.join(pairs[:3])}{more}.")
        for name, (count, first) in self._strays.items():
            notes.append(
                f"In {quoted(name)}, a column of {self._columns[name].holds}, "
                f"read {counted(count, 'other cell')} as missing, such as {first}."
            )
        return notes


def _read(
    block: CellBlock, columns: Mapping[str, ColumnParser], rows: range | Ints, strays: _Strays
) -> dict[str, pl.Series]:
    values = {}
    for name, column in columns.items():
        values[name], failed = block.read(name, column)
        if len(failed):
            if name not in strays:
                cell, row = block.cells[name][failed[0]], rows[failed[0]] + 1
                strays[name] = 0, f"{quoted(cell)} in row {row:,}"
            strays[name] = strays[name][0] + len(failed), strays[name][1]
    return values


def _kind(name: str, kind: str) -> str:
    if kind not in KINDS:
        raise InputError(f"the type of {name!r} must be one of {', '.join(KINDS)}, not {kind!r}")
    return kind

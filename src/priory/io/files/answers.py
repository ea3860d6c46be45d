"""A copy of a file, with the labels that a user gave."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from priory.data.series import as_text
from priory.io.files.cells import flattened, unnamed
from priory.io.files.datafile import DataFile
from priory.io.files.formats import format_class
from priory.io.files.output import check_output, write
from priory.io.files.tag_cells import ManyColumns
from priory.kernels.arrays import Floats, Ints

Answers = Sequence[tuple[str, ...] | None]

_BETWEEN = "\0"  # tags, while they are compared as one string
_WITH_COLUMNS = ("csv", "parquet", "xlsx", "jsonl", "arff")


def weight_column(label: str) -> str:
    """The column that says how much each label counts, once some were given in bulk."""
    return f"{label}_bulk_weight"


class LabeledCopy:
    """An answer is a tuple: of one class, or of any number of tags in sorted order.

    The input has the distinct `answers`, and `places` has each row's among them, or -1. Those
    that `fill` wrote are `guessed`.
    """

    def __init__(self, file: DataFile, column: str, output: str) -> None:
        self.file, self.column, self.output = file, column, output
        batch = file.whole()
        self.cells = batch.cells
        self._before = labels = pl.repeat(None, self.cells.height, dtype=pl.String, eager=True)
        self.fixed_tags = file.tags.names if isinstance(file.tags, ManyColumns) else []
        self.guessed = np.zeros(self.cells.height, bool)
        self._examples: dict[str | None, int] = {}  # a row for each label, to spell it alike
        if batch.labels is not None and file.tags is not None:
            labels = self._joined(file.labels_as_typed(self.cells))
            self.guessed = (labels.is_not_null() & file.tags.is_open(batch.labels)).to_numpy()
        elif batch.labels is not None:
            labels = as_text(unnamed(file.labels_as_typed(self.cells)))
            self.guessed = (labels.is_not_null() & batch.labels.is_null()).to_numpy()
            firsts = labels.is_first_distinct() & labels.is_not_null()
            self._examples = dict(zip(labels.filter(firsts), firsts.arg_true(), strict=True))
            if (own := unnamed(self.cells[column])).null_count() < len(own):
                self._before = own.cast(pl.String) if own.dtype == pl.Enum else own
        distinct = labels.unique().drop_nulls()
        self.answers = [tuple(filter(None, label.split(_BETWEEN))) for label in distinct]
        places = labels.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32)
        self.places = places.fill_null(-1).to_numpy()
        self.has_weights = weight_column(column) in self.cells.schema
        taken = [weight_column(column), *file.marks.columns]
        taken += file.tags.columns if file.tags else [column]
        self.columns = [name for name in self.cells.columns if name not in taken]
        self._format = check_output(output, file)

    def _joined(self, tags: pl.Series) -> pl.Series:
        """Each row's tags as one string. A row with a blank among its 0/1 columns has none yet."""
        if not self.fixed_tags:
            return unnamed(tags).list.unique().list.sort().list.join(_BETWEEN)
        marks, names = tags.struct.unnest().to_numpy(), np.array(self.fixed_tags, object)
        joined = [
            None if np.isnan(m).any() else _BETWEEN.join(sorted(names[m == 1])) for m in marks
        ]
        return pl.Series(joined, dtype=pl.String)

    @property
    def takes_columns(self) -> bool:
        return self._format in map(format_class, _WITH_COLUMNS)

    @property
    def keeps_format(self) -> bool:
        return self._format is type(self.file.rows)

    @property
    def in_place(self) -> bool:
        path, own = Path(self.output), self.file.rows.origin.path
        return path.exists() and own.exists() and path.samefile(own)

    def digest(self) -> str | None:
        """Of the copy as it is on disk, if it is there."""
        if not (path := Path(self.output)).exists():
            return None
        with path.open("rb") as written:
            return hashlib.file_digest(written, "sha256").hexdigest()

    def can_hold(self, label: str) -> bool:
        """Whether the column has room for this label, as one of numbers has for no word."""
        try:
            if tags := self.file.tags:
                written = pl.DataFrame(
                    self._with_tags(np.zeros(1, int), [(label,)], self.cells[:1])
                )
                return bool(self._joined(tags.read(written))[0] == label)
            return label in self._examples or not self._as_cells([label]).has_nulls()
        except pl.exceptions.PolarsError:
            return False

    def texts(self, rows: Ints | slice = slice(None)) -> pl.DataFrame:
        """These rows' cells as text, but for the label."""
        cells = flattened(pl.DataFrame([self._by_name[name] for name in self.columns])[rows])
        return pl.DataFrame({each.name: unnamed(each).cast(pl.String) for each in cells})

    def lines(self, rows: Ints | slice = slice(None)) -> pl.Series:
        """Each row's `texts` in one string."""
        joined = pl.concat_str(pl.all(), separator="\n", ignore_nulls=True)
        return self.texts(rows).select(joined).to_series()

    @cached_property
    def _by_name(self) -> dict[str, pl.Series]:
        return self.cells.to_dict()

    def write(self, rows: Ints, answers: Answers, vouched: Ints, weights: Floats | None) -> None:
        """With these answers in these rows. The `vouched` rows lose the mark of a guess."""
        height, changed = (
            self.cells.height,
            self._with_tags if self.file.tags else self._with_labels,
        )
        cells = self._by_name | changed(rows, answers, self.cells)
        for name in self.file.marks.columns:
            cells[name] = cells[name].gather(pl.Series(np.arange(height)).scatter(vouched, None))
        if (record := self.file.marks.record) and len(renamed := np.setdiff1d(rows, vouched)):
            # Or a guess of a renamed class would pass for one that a person corrected.
            kept = as_text(unnamed(cells[record])).clone()
            cells[record] = kept.scatter(renamed, self._records(cells, rows, answers)[renamed])
        if weights is not None:
            cells[weight_column(self.column)], self.has_weights = pl.Series(weights), True
        write(self.output, [pl.DataFrame(cells)], self.file)

    def _with_labels(
        self, rows: Ints, answers: Answers, cells: pl.DataFrame
    ) -> dict[str, pl.Series]:
        labels = [answer[0] if answer else None for answer in answers]
        new = [label for label in dict.fromkeys(labels) if label not in self._examples]
        places = self._examples | {label: cells.height + at for at, label in enumerate(new)}
        taken = np.arange(cells.height)
        taken[rows] = [places[label] for label in labels]
        choices = pl.concat([self._before, self._as_cells(new)]) if new else self._before
        return {self.column: choices.gather(taken)}

    def _with_tags(self, rows: Ints, answers: Answers, cells: pl.DataFrame) -> dict[str, pl.Series]:
        return self._filled(rows, answers, cells)[0]

    def _filled(
        self, rows: Ints, answers: Answers, cells: pl.DataFrame
    ) -> tuple[dict[str, pl.Series], pl.Series]:
        """Tags as `fill` writes them, had these rows been blank."""
        assert self.file.tags is not None
        distinct = {answer: at for at, answer in enumerate(dict.fromkeys([None, *answers]))}
        taken, is_given = np.zeros(cells.height, int), np.zeros(cells.height, bool)
        taken[rows], is_given[rows] = [distinct[answer] for answer in answers], True
        lists = pl.Series(list(distinct), dtype=pl.List(pl.String)).gather(taken)
        blank = self.file.tags.read(cells.clear(cells.height))
        return self.file.tags.filled(cells, blank, lists, pl.Series(is_given))

    def _records(self, cells: dict[str, pl.Series], rows: Ints, answers: Answers) -> pl.Series:
        """How `fill` would note that it guessed these answers."""
        if self.file.tags is None:
            return as_text(unnamed(cells[self.column]))
        return self._filled(rows, answers, self.cells)[1]

    def _as_cells(self, labels: Sequence[str | None]) -> pl.Series:
        return pl.Series(labels, dtype=pl.String).cast(self._before.dtype, strict=False)

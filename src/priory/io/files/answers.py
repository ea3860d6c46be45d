"""A copy of a file, with the labels that a user gave."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from priory.data.series import as_text
from priory.io.files.cells import flattened, unnamed
from priory.io.files.datafile import DataFile, fill_columns
from priory.io.files.output import write
from priory.kernels.arrays import Ints


class LabeledCopy:
    """`labels` are the input's, as text; those that `fill` wrote are `guessed`."""

    def __init__(self, file: DataFile, column: str, output: str) -> None:
        self.file, self.column, self.output = file, column, output
        batch = file.whole()
        self.cells = batch.cells
        self.labels = self._before = pl.repeat(None, self.cells.height, dtype=pl.String, eager=True)
        self.guessed = np.zeros(self.cells.height, bool)
        self._examples: dict[str, int] = {}  # a row for each label, to spell it as the file does
        if column in self.cells.schema and batch.labels is not None:
            self.labels = as_text(unnamed(file.labels_as_typed(self.cells)))
            self.guessed = (self.labels.is_not_null() & batch.labels.is_null()).to_numpy()
            firsts = self.labels.arg_unique()
            self._examples = dict(zip(self.labels.gather(firsts), firsts, strict=True))
            if (own := unnamed(self.cells[column])).null_count() < len(own):
                self._before = own.cast(pl.String) if own.dtype == pl.Enum else own
        added = fill_columns(column) if file.was_filled else ()
        self._marks = [file.names.find(name) for name in added]
        self.columns = [name for name in self.cells.columns if name not in (column, *self._marks)]

    @property
    def in_place(self) -> bool:
        path = Path(self.output)
        return path.exists() and path.samefile(self.file.rows.origin.path)

    def digest(self) -> str | None:
        """Of the copy as it is on disk, if it is there."""
        if not (path := Path(self.output)).exists():
            return None
        with path.open("rb") as written:
            return hashlib.file_digest(written, "sha256").hexdigest()

    def can_hold(self, label: str) -> bool:
        """Whether the column has room for this label, as one of numbers has for no word."""
        try:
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

    def write(self, rows: Ints, labels: Sequence[str | None], vouched: Ints) -> None:
        """With these labels in these rows. The `vouched` rows lose the mark of a guess."""
        height = self.cells.height
        new = [label for label in dict.fromkeys(labels) if label not in self._examples]
        places = self._examples | {label: height + at for at, label in enumerate(new)}
        taken = np.arange(height)
        taken[rows] = [places[label] for label in labels]
        choices = pl.concat([self._before, self._as_cells(new)]) if new else self._before
        cells = self._by_name | {self.column: choices.gather(taken)}
        for name in self._marks:
            cells[name] = cells[name].gather(pl.Series(np.arange(height)).scatter(vouched, None))
        write(self.output, [pl.DataFrame(cells)], self.file)

    def _as_cells(self, labels: Sequence[str | None]) -> pl.Series:
        return pl.Series(labels, dtype=pl.String).cast(self._before.dtype, strict=False)

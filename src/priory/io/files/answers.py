"""Labels that a user gives one at a time, kept in a copy of the file."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from priory.data.series import as_text
from priory.errors import InputError
from priory.io.files.cells import unnamed
from priory.io.files.datafile import DataFile, fill_columns
from priory.io.files.output import write

_PATIENCE = 1.0  # seconds; a large file goes on being written while the next row is read


class Answers:
    """`given` maps rows to labels. The file is written on a thread, which Ctrl-C does not stop."""

    def __init__(self, file: DataFile, column: str, output: str) -> None:
        self.file, self.column, self.output = file, column, output
        self.cells = file.whole().cells
        self.given: dict[int, str] = {}
        self._before = pl.repeat(None, self.cells.height, dtype=pl.String, eager=True)
        self._examples: dict[str, int] = {}  # a row for each label, to spell it as the file does
        if file.label is not None:
            labels = as_text(unnamed(file.labels_as_typed(self.cells)))
            self._examples = {labels[row]: row for row in labels.arg_unique()}
            if (own := unnamed(self.cells[column])).null_count() < len(own):
                self._before = own.cast(pl.String) if own.dtype == pl.Enum else own
        self._stamp = self._stamp_now()
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def can_hold(self, label: str) -> bool:
        """Whether the column has room for this label, as one of numbers has for no word."""
        try:
            return label in self._examples or not self._as_cells([label]).has_nulls()
        except pl.exceptions.PolarsError:
            return False

    def record(self, row: int, label: str | None) -> None:
        """Set a row's label or take the answer back, and save."""
        if self.given.get(row) == label:
            return
        if label is None:
            del self.given[row]
        else:
            self.given[row] = label
        if self._writing is not None:
            self._writing.cancel()  # if it has not begun, this one makes it needless
        self._writing = self._writer.submit(self._write, dict(self.given))
        with suppress(TimeoutError):
            self._writing.result(_PATIENCE)

    def close(self) -> None:
        """Wait until every answer is in the file."""
        self._writer.shutdown()
        if self._writing is not None:
            self._writing.result()

    def _write(self, given: dict[int, str]) -> None:
        if self._stamp_now() != self._stamp:
            raise InputError(
                f"another program changed {self.output}, so the last answer is unsaved"
            )
        write(self.output, [self._with(given)], self.file)
        self._stamp = self._stamp_now()

    def _stamp_now(self) -> tuple[int, int] | None:
        path = Path(self.output)
        return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None

    def _as_cells(self, labels: list[str]) -> pl.Series:
        return pl.Series(labels, dtype=pl.String).cast(self._before.dtype, strict=False)

    def _with(self, given: dict[int, str]) -> pl.DataFrame:
        height, rows = self.cells.height, list(given)
        new = [label for label in dict.fromkeys(given.values()) if label not in self._examples]
        places = self._examples | {label: height + at for at, label in enumerate(new)}
        taken = np.arange(height)
        taken[rows] = [places[label] for label in given.values()]
        choices = pl.concat([self._before, self._as_cells(new)]) if new else self._before
        cells = self.cells.to_dict() | {self.column: choices.gather(taken)}
        if self.file.was_filled:  # an answer is no guess, so it loses the mark of one
            kept = pl.Series(np.arange(height)).scatter(rows, None)
            for name in map(self.file.names.find, fill_columns(self.column)):
                cells[name] = cells[name].gather(kept)
        return pl.DataFrame(cells)

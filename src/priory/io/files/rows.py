"""What every format gives: named columns, and blocks of cells as they were typed."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from priory.data.limits import MAX_COLUMNS
from priory.errors import InputError
from priory.io.files.block import Block, unnamed
from priory.io.files.reading import Reading

if TYPE_CHECKING:
    from priory.io.files.columns import Column
    from priory.io.files.datafile import DataFile

MAX_CELL_BYTES = 16_000_000
MAX_LOADED_CELLS = 100_000_000  # in a format that is read whole
BLOCK_BYTES = 8 << 20
MOST_THREADS = 4  # in each stage of a pass, since each holds a few blocks in memory

# The columns whose values a pass needs, where it has little use for the cells as typed.
Wanted = Mapping[str, "Column"] | None


@dataclass(frozen=True)
class Origin:
    """Where a file's bytes are, and what to call it in messages."""

    path: Path
    name: str


class Rows(ABC):
    """One file in one format. `expected` holds names that may help to recognize a header."""

    label: str | None = None  # where the format itself has a place for the label
    headed = True  # whether the names come from the file
    separator: str | None = None
    declared: frozenset[str] = frozenset()  # columns that the file says are strings
    no_features: tuple[str, ...] = ()  # columns that only say where a row is from
    sparse = False  # whether the features come from `matrix`

    def __init__(self, origin: Origin, reading: Reading, expected: Sequence[str]) -> None:
        self.origin = origin
        self.reading = reading
        self.notes: dict[str, str] = {}  # by topic, so that a second pass repeats nothing
        self.titles: dict[str, str] = {}  # the header's own cell, where a name differs from it
        self.done = 0.0  # the share of the file that the current pass has read
        self.columns = self.open(expected)
        self.check_width(len(self.columns))

    @abstractmethod
    def open(self, expected: Sequence[str]) -> list[str]:
        """Look at the file, and return the names of its columns."""

    @abstractmethod
    def blocks(self, wanted: Wanted = None) -> Iterator[Block]:
        """Read the file from its start. Every block has the same columns and types."""

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema(dict.fromkeys(self.columns, pl.String))

    def matrix(self, cells: pl.DataFrame) -> Any:
        raise NotImplementedError

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: "DataFile", name: str) -> None:
        """Write `frames` to `path` for a file called `name`, in the manner of their source."""
        raise InputError(f"{name}: this format cannot be written; use .csv or .parquet")

    def leads(self, frame: pl.DataFrame) -> bool:
        """Whether a frame to write has this file's columns, and any others after them."""
        return frame.columns[: len(self.columns)] == self.columns

    def header(self, frame: pl.DataFrame) -> list[str]:
        return [self.titles.get(column, column) for column in frame.columns]

    def unwritten(self) -> str:
        """What the file holds that writing its rows back would lose, such as "its comments"."""
        return ""

    def loses(self, what: str) -> InputError:
        return self.error(f"writing over it would lose {what}; name another file with -o")

    def check_width(self, n_columns: int) -> None:
        if n_columns > MAX_COLUMNS:
            raise self.error(f"it has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}")

    def check_size(self, n_cells: int, advice: str) -> None:
        if n_cells > MAX_LOADED_CELLS:
            raise self.error(
                f"{n_cells:,} cells are over the limit of {MAX_LOADED_CELLS:,}: {advice}"
            )

    def error(self, cause: object) -> InputError:
        return InputError(f"{self.origin.name}: {str(cause).partition(chr(10))[0][:300]}")


class LoadedRows(Rows):
    """A format that is read whole."""

    def open(self, expected: Sequence[str]) -> list[str]:
        self.cells = self.load(expected)
        self.done = 1.0
        return self.cells.columns

    @abstractmethod
    def load(self, expected: Sequence[str]) -> pl.DataFrame: ...

    @property
    def schema(self) -> pl.Schema:
        return self.cells.schema

    def blocks(self, wanted: Wanted = None) -> Iterator[Block]:
        yield Block(self.cells)


def narrowed(cells: pl.DataFrame) -> pl.DataFrame:
    """Whole numbers as integers and midnights as days, for formats that do not tell them apart."""
    return pl.DataFrame(
        {column.name: _narrowed(unnamed(column)) for column in cells.iter_columns()}
    )


def _narrowed(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Null:
        return column.cast(pl.String)
    if column.dtype == pl.Float64:
        whole = (column == column.round()) & (column.abs() < 2**53)
        return column.cast(pl.Int64) if whole.all() and whole.any() else column
    if column.dtype == pl.Datetime and (column.dt.time() == time()).all():
        return column.cast(pl.Date)
    return column


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(value: object) -> str:
    """A cell as a message shows it: short, and with nothing that a terminal would act on."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:37] + "...")

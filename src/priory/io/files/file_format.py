"""The base class of file formats: named columns, and blocks of unparsed cells."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from priory.data.limits import MAX_COLUMNS
from priory.data.typer.parser import ColumnParser
from priory.errors import InputError
from priory.io.databases.address import Address
from priory.io.files.cell_block import CellBlock
from priory.io.files.fill_marks import FillMarks
from priory.io.files.reading import Reading

MAX_CELL_BYTES = 16_000_000
MAX_LOADED_CELLS = 100_000_000  # in a format that is read whole
BLOCK_BYTES = 8 << 20
MOST_THREADS = 4  # in each stage of a pass, since each holds a few blocks in memory

# The columns whose values a pass needs, where it has little use for the cells as typed.
Projection = Mapping[str, ColumnParser] | None


@dataclass
class Origin:
    """Where a file's bytes are, and what to call it in messages."""

    path: Path
    name: str
    sheet: str | None = None  # in place of the one in the options for reading
    partition: tuple[tuple[str, str | None], ...] = ()  # columns that its folders name: key=value
    database: Address | None = None

    def stamp(self) -> tuple[int, int, int] | None:
        """What differs once the file has been written to."""
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_mtime_ns, status.st_size, status.st_ino


def extension(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


class Original(Protocol):
    """The file that rows came from, whose conventions a writer follows."""

    rows: "FileFormat"
    parts: list["FileFormat"]
    number_columns: set[str]
    decimal: str
    tag_sign: str | None
    label: str | None
    marks: FillMarks


class FileFormat(ABC):
    """One file in one format. `expected` holds names that may help to recognize a header."""

    label: str | None = None  # where the format itself has a place for the label
    tag_sign: str | None = None  # where that place holds several tags
    headed = True  # whether the names come from the file
    separator: str | None = None
    sheet: str | None = None
    declared: frozenset[str] = frozenset()  # columns that the file says are strings
    no_features: tuple[str, ...] = ()  # columns that only say where a row is from
    sparse = False  # whether the features come from `matrix`

    def __init__(self, origin: Origin, reading: Reading, expected: Sequence[str]) -> None:
        self.origin = origin
        self.stamp = origin.stamp()  # from before the first byte is read
        self.title = origin.name  # what messages call it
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
    def blocks(self, wanted: Projection = None) -> Iterator[CellBlock]:
        """Read the file from its start. Every block has the same columns and types."""

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema(dict.fromkeys(self.columns, pl.String))

    @property
    def size(self) -> int:
        """About how many bytes the rows take."""
        return self.origin.path.stat().st_size

    @property
    def stem(self) -> str:
        """A name for what is made from these rows."""
        return Path(Path(self.origin.name).name.removesuffix(".gz")).stem

    def row_weights(self) -> pl.Series | None:
        """How much each row counts, where the format has a place for that."""
        return None

    def matrix(self, cells: pl.DataFrame) -> Any:
        raise NotImplementedError

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: Original, name: str) -> None:
        """Write `frames` to `path` for a file called `name`, in the manner of their source."""
        raise InputError(f"{name}: this format cannot be written; use .csv or .parquet")

    def ending(self) -> str:
        """The extension under which these rows are written in their own format."""
        return extension(self.origin.name)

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
        return InputError(f"{self.title}: {str(cause).partition(chr(10))[0][:300]}")


class InMemoryFormat(FileFormat):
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

    def blocks(self, wanted: Projection = None) -> Iterator[CellBlock]:
        yield CellBlock(self.cells)

    def holds(self, frame: pl.DataFrame) -> bool:
        """Whether a frame to write is this file's table, with some cells changed or added."""
        return self.leads(frame) and frame.height == self.cells.height

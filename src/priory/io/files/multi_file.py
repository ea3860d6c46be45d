"""One or more files as one run of rows, and the sample on which their columns are typed."""

from collections.abc import Iterator, Sequence

import polars as pl

from priory.data.typer.parser import STRIPPED
from priory.io.files.cell_block import CellBlock
from priory.io.files.cells import unnamed
from priory.io.files.column_names import ColumnNames
from priory.io.files.file_format import MAX_CELL_BYTES, FileFormat, Projection
from priory.io.files.messages import counted, listed, quoted

# The sample is the file's first rows, so no decision depends on where blocks end.
SAMPLE_ROWS = 100_000
_SAMPLE_BYTES = 32 << 20
_SHORT = 16  # bytes that a number or a word takes in memory
_LATE_CELLS = 1_000
_LARGE_BYTES = 32 << 20  # past this no sample is most of the file, so a smaller one does as well


class MultiFile:
    """Columns are matched in any order and letter case, and are blank where a file lacks them.

    The last `n_new` files hold rows to fill, which are kept apart from the labeled rows.
    """

    def __init__(self, parts: Sequence[FileFormat], n_new: int = 0) -> None:
        self.parts, self._n_new = parts, n_new
        self.columns: list[str] = []
        self._own_names = [self._match(part) for part in parts]
        self.schema = parts[0].schema
        if len(parts) > 1 or parts[0].origin.partition:
            empty = [self._aligned(at, pl.DataFrame(schema=p.schema)) for at, p in enumerate(parts)]
            try:
                schema = pl.concat(empty, how="vertical_relaxed").schema
            except pl.exceptions.PolarsError as error:
                raise parts[0].error(f"the files' columns differ in type ({error})") from None
            self.schema = pl.Schema(
                {n: pl.String if t == pl.Null else t for n, t in schema.items()}
            )
        self.done = 0.0
        self.text_bytes = 0  # in a row's long cells, going by the first rows

    def _match(self, part: FileFormat) -> dict[str, str]:
        """The file's own name for each column that it has. Those that are new are added."""
        own = list(dict.fromkeys([*part.columns, *dict(part.origin.partition)]))
        names, first = ColumnNames(own, part.title), self.parts[0]
        found = {c: name for c in self.columns if (name := names.get(c)) is not None}
        if part is not first:
            fewest = min(len(own), len(first.columns))
            by_place = not (part.headed and first.headed) and len(part.columns) != len(
                first.columns
            )
            if 2 * len(found) < fewest or (by_place and not part.label):
                raise part.error(f"it is not the same table as {first.title}; it has {names}")
        matched = set(found.values())
        new = [name for name in own if name not in matched]
        self.columns += new
        return found | {name: name for name in new}

    def add_column(self, name: str, dtype: pl.DataType) -> None:
        """Add a blank column, unless there is one of that name."""
        if ColumnNames(self.columns, self.parts[0].title).get(name) is None:
            self.columns.append(name)
            self.schema = pl.Schema({**self.schema, name: dtype})

    def one_sided(self) -> list[str]:
        """The columns that only the labeled files have, or only the new ones."""
        if not self._n_new:
            return []
        old, new = self._own_names[: -self._n_new], self._own_names[-self._n_new :]
        shared = set[str]().union(*old) & set[str]().union(*new)
        return [name for name in self.columns if name not in shared]

    def notes(self, label: str | None) -> list[str]:
        notes, left_out = [], self.one_sided()
        if unused := [quoted(name) for name in left_out if name != label]:
            notes.append(f"Left out {listed(unused)}, which the labeled or the new rows lack.")
        used = [
            c for c in self.columns if c not in left_out and any(c in o for o in self._own_names)
        ]
        lacks = [
            (part.title, absent)
            for part, own in zip(self.parts, self._own_names, strict=True)
            if (absent := [quoted(name) for name in used if name not in own])
        ]
        if lacks:
            (title, absent), more = lacks[0], counted(len(lacks) - 1, "other file")
            others = f", as do columns absent from {more}" if len(lacks) > 1 else ""
            notes.append(f"{title} lacks {listed(absent)}; those cells count as blank{others}.")
        return notes

    def row_weights(self) -> pl.Series | None:
        """How much each row counts, if any file says so."""
        given = [part.row_weights() for part in self.parts]
        if all(weights is None for weights in given):
            return None
        heights = (sum(block.height for block in part.blocks()) for part in self.parts)
        pairs = zip(given, heights, strict=True)
        return pl.concat(pl.ones(n, eager=True) if own is None else own for own, n in pairs)

    def _aligned(self, at: int, block: pl.DataFrame) -> pl.DataFrame:
        own, constants = self._own_names[at], dict(self.parts[at].origin.partition)
        cells = block.to_dict()

        def column(name: str | None) -> pl.Series:
            if name in cells:
                return cells[name]
            return pl.repeat(constants.get(name or ""), block.height, eager=True)

        return pl.DataFrame({name: column(own.get(name)) for name in self.columns})

    def blocks(self, only: int | None = None, wanted: Projection = None) -> Iterator[CellBlock]:
        """The rows of every file, or of one."""
        for at, part in enumerate(self.parts):
            if only not in (None, at):
                continue
            alike = part.schema == self.schema and part.columns == self.columns
            for block in part.blocks(wanted if alike else None):
                if type(block) is CellBlock:
                    _check_cells(part, block.cells)
                self.done = (at + part.done) / len(self.parts)
                if block.height and alike:
                    yield block
                elif block.height:
                    cells = self._aligned(at, block.cells)
                    yield CellBlock(
                        pl.DataFrame([cells[n].cast(t) for n, t in self.schema.items()])
                    )

    def sample(self, columns: Sequence[str]) -> tuple[dict[str, pl.Series], pl.DataFrame | None]:
        """The first cells of these columns, and all rows if that many have been read anyway."""
        blocks = (block.cells for block in self.blocks())
        large = sum(part.size for part in self.parts) > _LARGE_BYTES
        held, height, wanted = [], 0, SAMPLE_ROWS
        for block in blocks:
            held.append(block)
            if height < 100 <= height + block.height:
                self.text_bytes = _text_bytes(pl.concat(held).head(100))
                most = min(SAMPLE_ROWS, _SAMPLE_BYTES // (self.text_bytes + _SHORT * block.width))
                wanted = max(100, most // (5 if large else 1))
            height += block.height
            if height > wanted and (large or height > wanted + block.height):
                cells, whole = pl.concat(held), None
                break
        else:
            if not held:
                raise self.parts[0].error("it has no rows of data")
            cells = whole = pl.concat(held)
        sample = {name: unnamed(cells[name]).head(wanted).drop_nulls() for name in columns}
        if height > wanted and (late := [name for name in columns if not len(sample[name])]):
            sample |= self._first_cells([n for n in late if cells[n].dtype == pl.String], whole)
        return sample, whole

    def _first_cells(self, columns: list[str], whole: pl.DataFrame | None) -> dict[str, pl.Series]:
        """For columns that are blank in the sample."""
        found = {name: pl.Series("cell", dtype=pl.String) for name in columns}
        wanted = dict.fromkeys(columns, STRIPPED)
        for block in self.blocks(wanted=wanted) if whole is None else [CellBlock(whole)]:
            for name in columns:
                cells = block.read(name, STRIPPED)[0].drop_nulls().cast(pl.String)
                found[name] = pl.concat([found[name], cells]).head(_LATE_CELLS)
            if all(len(cells) == _LATE_CELLS for cells in found.values()):
                break
        return found


def _text_bytes(rows: pl.DataFrame) -> int:
    texts = (unnamed(cells) for cells in rows.iter_columns() if cells.dtype == pl.String)
    sizes = (int(cells.str.len_bytes().sum()) // rows.height for cells in texts)
    return sum(size for size in sizes if size > 2 * _SHORT)


def _check_cells(part: FileFormat, block: pl.DataFrame) -> None:
    if block.estimated_size() <= MAX_CELL_BYTES:
        return
    for cells in block.iter_columns():
        if cells.dtype == pl.String and (unnamed(cells).str.len_bytes() > MAX_CELL_BYTES).any():
            limit = f"{MAX_CELL_BYTES // 10**6} MB"
            raise part.error(f"a cell of {quoted(cells.name)} is over the limit of {limit}")

"""One or more files as one run of rows, and the sample on which their columns are typed."""

from collections.abc import Iterator, Sequence

import polars as pl

from priory.data.typer.parser import STRIPPED
from priory.io.files.cell_block import CellBlock
from priory.io.files.cells import unnamed
from priory.io.files.column_names import ColumnNames
from priory.io.files.file_format import MAX_CELL_BYTES, FileFormat, Projection
from priory.io.files.messages import quoted

# The sample is the file's first rows, so no decision depends on where blocks end.
SAMPLE_ROWS = 100_000
_SAMPLE_BYTES = 32 << 20
_SHORT = 16  # bytes that a number or a word takes in memory
_LATE_CELLS = 1_000
_LARGE_BYTES = 32 << 20  # past this no sample is most of the file, so a smaller one does as well


class MultiFile:
    """Later files have the first one's columns, in any order and letter case."""

    def __init__(self, parts: Sequence[FileFormat]) -> None:
        self.parts = parts
        self.columns = parts[0].columns
        self._own_names = [self._match(part) for part in parts]
        self._schema = None
        if len(parts) > 1:
            empty = [self._aligned(at, pl.DataFrame(schema=p.schema)) for at, p in enumerate(parts)]
            try:
                self._schema = pl.concat(empty, how="vertical_relaxed").schema
            except pl.exceptions.PolarsError as error:
                raise parts[0].error(f"the files' columns differ in type ({error})") from None
        self.done = 0.0
        self.text_bytes = 0  # in a row's long cells, going by the first rows

    def _match(self, part: FileFormat) -> list[str]:
        names, first = ColumnNames(part.columns, part.origin.name), self.parts[0].origin.name
        found = {column: names.get(column) for column in self.columns}
        for column, own in found.items():
            if own is None:
                raise names.absent(column, f", which {first} has")
        if extra := set(part.columns).difference(found.values()):
            raise part.error(f"it has the column {min(extra)!r}, which {first} lacks")
        return [own for own in found.values() if own is not None]

    def _aligned(self, at: int, block: pl.DataFrame) -> pl.DataFrame:
        if self._own_names[at] != self.columns or block.columns != self.columns:
            pairs = zip(self.columns, self._own_names[at], strict=True)
            block = pl.DataFrame({column: block[own] for column, own in pairs})
        if self._schema is not None and block.schema != self._schema:
            block = pl.DataFrame([block[name].cast(kind) for name, kind in self._schema.items()])
        return block

    def blocks(self, only: int | None = None, wanted: Projection = None) -> Iterator[CellBlock]:
        """The rows of every file, or of one."""
        for at, part in enumerate(self.parts):
            if only not in (None, at):
                continue
            alike = part.schema == (self._schema or part.schema) and part.columns == self.columns
            for block in part.blocks(wanted if alike else None):
                if type(block) is CellBlock:
                    _check_cells(part, block.cells)
                self.done = (at + part.done) / len(self.parts)
                if block.height:
                    yield block if alike else CellBlock(self._aligned(at, block.cells))

    def sample(self, columns: Sequence[str]) -> tuple[dict[str, pl.Series], pl.DataFrame | None]:
        """The first cells of these columns, and all rows if that many have been read anyway."""
        blocks = (block.cells for block in self.blocks())
        large = sum(part.origin.path.stat().st_size for part in self.parts) > _LARGE_BYTES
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

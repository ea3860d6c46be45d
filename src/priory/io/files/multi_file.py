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
    """Columns are matched in any order and letter case, and are blank where a file lacks them."""

    def __init__(self, parts: Sequence[FileFormat]) -> None:
        self.parts = parts
        self.columns: list[str] = []
        self._own_names = [self._match(part) for part in parts]
        self.schema, self.notes = parts[0].schema, list(self._notes())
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

    def _notes(self) -> Iterator[str]:
        lacks = [
            (part.title, listed([quoted(column) for column in self.columns if column not in own]))
            for part, own in zip(self.parts, self._own_names, strict=True)
            if len(own) < len(self.columns)
        ]
        if lacks:
            others = f" Columns are absent from {counted(len(lacks) - 1, 'more file')}."
            yield "{} lacks {}; those cells count as blank.".format(*lacks[0]) + others * (
                len(lacks) > 1
            )

    def shared_columns(self) -> list[str]:
        """Those that every file has."""
        return [name for name in self.columns if all(name in own for own in self._own_names)]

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

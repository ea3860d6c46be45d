"""A table or a query of a database, read as a file is."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import polars as pl

from priory.errors import InputError
from priory.io.databases import writing
from priory.io.databases.address import Address
from priory.io.databases.connection import TableName, transaction
from priory.io.databases.snapshot import Snapshot
from priory.io.files.cell_block import CellBlock
from priory.io.files.cells import flattened
from priory.io.files.column_names import unique_names
from priory.io.files.file_format import FileFormat, Original, Projection
from priory.io.files.messages import counted, listed, quoted
from priory.parallel import one_behind


class Database(FileFormat):
    def open(self, expected: Sequence[str]) -> list[str]:
        assert self.origin.database
        self.address = self.origin.database
        self.table: TableName | None = None
        wanted = self.origin.sheet or self.reading.table
        query = None if self.origin.sheet else self.reading.query
        with transaction(self.address) as database:
            if query is None:
                self.table = self._choose_table(database.tables(), wanted)
                self.sheet = str(self.table)
            self.title += f" (table {quoted(self.sheet)})" if self.table else " (the query)"
            self.key = database.key(self.table) if self.table else []
            rows = database.read(self.table or query or "")
            names = unique_names(rows.names)
            self._declared = dict(zip(names, rows.types, strict=True))
            self._snapshot = Snapshot()
            named = (pl.DataFrame(dict(zip(names, frame, strict=True))) for frame in rows.frames)
            one_behind(self._snapshot.add, named)
        if not self._snapshot.height:
            raise self.error("it has no rows of data")
        self._schema = self._snapshot.schema(blank_as_text=self.address.kind == "sqlite")
        self._stored = self._snapshot, self._schema  # the table as priory last saw or left it
        return names

    def _choose_table(self, tables: list[TableName], wanted: str | None) -> TableName:
        if not tables:
            raise self.error("it has no table")
        has = listed([quoted(str(table)) for table in tables])
        if wanted is None:
            if len(tables) > 1:
                raise self.error(f"name a table with --table, or pass --query; it has {has}")
            return tables[0]
        usual = "public" if self.address.kind == "postgresql" else "main"
        for spell in (str, str.casefold):
            for table in tables:
                if spell(wanted) in (spell(str(table)), spell(f"{usual}.{table}")):
                    return table
        raise self.error(f"no table {wanted!r}; it has {has}")

    @property
    def schema(self) -> pl.Schema:
        return self._schema

    @property
    def size(self) -> int:
        return self._snapshot.size

    @property
    def stem(self) -> str:
        return self.table.name if self.table else "query"

    def blocks(self, wanted: Projection = None) -> Iterator[CellBlock]:
        height = 0
        for frame in self._snapshot.frames(self._schema):
            height += frame.height
            self.done = height / self._snapshot.height
            yield CellBlock(frame)

    def ending(self) -> str:
        return ".csv"

    def __getstate__(self) -> None:
        raise self.error("a cluster reads only files")

    def check_update(self, label: str | None) -> TableName:
        advice = "name a new table with --into"
        if self.table is None:
            raise self.error(f"the rows of a query cannot be filled in place; {advice}")
        if not self.key:
            raise self.error(f"it has no primary key to find its rows by; {advice}")
        if label in self.key:
            raise self.error(f"{quoted(label)} is part of its primary key; {advice}")
        return self.table

    def update(self, frames: Iterable[pl.DataFrame], like: Original) -> None:
        """Write the labels of `frames`, and the columns that go with them, into the table."""
        table, written = self.check_update(like.label), Snapshot()
        first = next(frames := iter(frames))
        added = [name for name in first.columns if name not in self.columns]
        own = dict.fromkeys([like.label, *like.marks.columns, *added])
        columns = [name for name in own if name is not None and name in first.schema]

        def kept() -> Iterator[pl.DataFrame]:
            for frame in chain([first], frames):
                written.add(pl.DataFrame([frame[name] for name in (*self.key, *columns)]))
                yield frame

        stored, schema = self._stored
        pairs = writing.paired(stored.frames(schema), kept())
        missed = writing.update(self.address, table, pairs, columns, self._declared, self.key)
        self._stored = written, written.schema()
        if missed:
            self.notes["missed"] = (
                f"Left {counted(missed, 'row')} alone, which someone labeled or deleted meanwhile."
            )


def in_place(address: Address, table: str | None, like: Original) -> Database | None:
    """The source, if that is what is to be written to."""
    for part in like.parts:
        if isinstance(part, Database) and part.address == address and table in (None, part.sheet):
            if len(like.parts) > 1:
                raise InputError(f"{address.name} is one of several inputs; pass --into TABLE")
            return part
    return None


def new_table(address: Address, table: str | None, like: Original) -> TableName:
    """Without a name, it is called as the source is."""
    if table is None:
        return TableName("", like.rows.stem)
    schema, dot, name = table.partition(".")
    return TableName(schema, name) if dot and address.kind != "sqlite" else TableName("", table)


def check_table(address: Address, table: str | None, like: Original) -> None:
    if source := in_place(address, table, like):
        source.check_update(like.label)
    else:
        writing.check_new(address, new_table(address, table, like))


def write_table(
    address: Address, table: str | None, frames: Iterable[pl.DataFrame], like: Original
) -> None:
    if source := in_place(address, table, like):
        source.update(frames, like)
        return
    origin, declared, key = like.rows, {}, []
    first = next(frames := iter(frames))
    frames = chain([first], frames)
    if isinstance(origin, Database) and len(like.parts) == 1 and origin.leads(first):
        key = origin.key
        declared = origin._declared if origin.address.kind == address.kind else {}
    if not (declared and address.kind == "duckdb"):
        frames = (flattened(frame, keep_bytes=True) for frame in frames)
    writing.write_new(address, new_table(address, table, like), frames, declared, key)

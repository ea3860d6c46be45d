"""SQLite. Python's driver writes, and ADBC reads, since it makes no object for each cell."""

import sqlite3
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import adbc_driver_manager as adbc
import adbc_driver_sqlite
import polars as pl

from priory.io.databases.address import Address
from priory.io.databases.connection import Connection, Rows, TableName, batch_rows, identifier
from priory.parallel import in_order, thread_count

_MOST_READERS = 4
_PATIENCE = 10  # seconds to wait for another program's lock
_COPY = TableName("temp", "priory_rows")


class SQLite(Connection):
    errors = (sqlite3.Error, adbc.Error, OverflowError)
    same = "IS"

    def __init__(self, address: Address, writes: bool) -> None:
        self._uri = f"{Path(address.place).as_uri()}?mode={'rwc' if writes else 'ro'}"
        self.driver = sqlite3.connect(self._uri, _PATIENCE, uri=True, isolation_level=None)
        self._opened = ExitStack()
        if writes:
            self.run("PRAGMA foreign_keys = ON")
            self.run("BEGIN")

    def run(self, sql: str, *values: object) -> list[Any]:
        return list(self.driver.execute(sql, values))

    def tables(self) -> list[TableName]:
        found = self.run(
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
            " AND name NOT GLOB 'sqlite_*' ORDER BY 1"
        )
        return [TableName("", name) for (name,) in found]

    def key(self, table: TableName) -> list[str]:
        found = self.run("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", table.name)
        return [name for (name,) in found]

    def type_for(self, dtype: pl.DataType) -> str:
        return "BLOB" if dtype == pl.Binary else super().type_for(dtype)

    def insert(self, table: TableName, frame: pl.DataFrame) -> None:
        frame = frame.with_columns(pl.selectors.temporal().cast(pl.String))
        frame = frame.with_columns(pl.selectors.decimal().cast(pl.Float64))
        places = ", ".join("?" * frame.width)
        self.driver.executemany(f"INSERT INTO {table.sql} VALUES ({places})", frame.iter_rows())

    def read(self, source: TableName | str) -> Rows:
        select = self.select(source)
        if isinstance(source, str):  # which also refuses all but one SELECT
            names = self._names(select)
        if isinstance(source, TableName) and self._has_rowid(source):
            table, readers = source, self._readers(min(thread_count(), _MOST_READERS) + 1)
        else:
            table, readers = _COPY, self._readers(1)
            _fetch(readers[0], f"CREATE TABLE {_COPY.sql} AS {select}")
        literal = "'" + table.name.replace("'", "''") + "'"
        columns = _fetch(
            readers[0], f"SELECT name, type FROM pragma_table_xinfo({literal}) WHERE hidden != 1"
        )
        own, types = columns["name"].to_list(), columns["type"].to_list()
        frames = self._opened.enter_context(closing(_Scan(table, own, types, readers).frames()))
        return Rows(names if isinstance(source, str) else own, types, frames)

    def _readers(self, most: int) -> list[adbc.AdbcConnection]:
        """Connections that see the same rows: only one, if someone wrote while they began."""
        version, readers = self.run("PRAGMA data_version"), []
        database = self._opened.enter_context(adbc_driver_sqlite.connect(self._uri))
        for _ in range(most):
            readers.append(reader := self._opened.enter_context(adbc.AdbcConnection(database)))
            _fetch(reader, f"PRAGMA busy_timeout = {1000 * _PATIENCE}")
            _fetch(reader, "BEGIN")
            _fetch(reader, "SELECT count(*) FROM sqlite_master")
        return readers if self.run("PRAGMA data_version") == version else readers[:1]

    def _names(self, select: str) -> list[str]:
        """A subquery numbers repeated names with a colon."""
        found = self.driver.execute(f"SELECT * FROM ({select}) LIMIT 0").description
        names = [column[0] for column in found]
        stems = [name.rpartition(":") for name in names]
        return [s if s in names and n.isdigit() else s + colon + n for s, colon, n in stems]

    def _has_rowid(self, table: TableName) -> bool:
        try:
            return self.run(f"SELECT _rowid_ FROM {table.sql} LIMIT 1") != [(None,)]
        except sqlite3.OperationalError:
            return False

    def close(self) -> None:
        self._opened.close()
        super().close()


class _Scan:
    """Any cell may have any type, and ADBC fixes types for a query. So each batch is a query."""

    def __init__(
        self,
        table: TableName,
        names: list[str],
        types: list[str],
        readers: list[adbc.AdbcConnection],
    ) -> None:
        self._table, self._names, self._step = table.sql, names, batch_rows(len(names))
        self._texts = {n for n, kind in zip(names, types, strict=True) if kind.upper() == "TEXT"}
        self._n_threads = max(1, len(readers) - 1)
        self._idle: SimpleQueue[adbc.AdbcConnection] = SimpleQueue()
        for reader in readers:
            self._idle.put(reader)

    def frames(self) -> Generator[pl.DataFrame, None, None]:
        yield from in_order(self._batch, self._ranges(), self._n_threads)

    def _ranges(self) -> Iterator[str]:
        start = "1"
        while len(
            last := self._select(
                f"_rowid_ FROM {self._table} WHERE {start}"
                f" ORDER BY _rowid_ LIMIT 1 OFFSET {self._step - 1}"
            )
        ):
            yield f"{start} AND _rowid_ <= {last.item():d}"
            start = f"_rowid_ > {last.item():d}"
        yield start

    def _batch(self, where: str) -> pl.DataFrame:
        rest = f"FROM {self._table} WHERE {where} ORDER BY _rowid_"
        cells = [f"{identifier(name)} AS c{at}" for at, name in enumerate(self._names)]
        frame = self._select(f"{', '.join(cells)} {rest}")
        # Among words, ADBC prints a number with only seven digits.
        mixed = [
            f"CAST({identifier(name)} AS TEXT) AS c{at}"
            for at, name in enumerate(self._names)
            if name not in self._texts and frame.dtypes[at] == pl.String
        ]
        return frame.with_columns(self._select(f"{', '.join(mixed)} {rest}")) if mixed else frame

    def _select(self, sql: str) -> pl.DataFrame:
        reader = self._idle.get()
        try:
            return _fetch(reader, f"SELECT {sql}", self._step + 1)
        finally:
            self._idle.put(reader)


def _fetch(reader: adbc.AdbcConnection, sql: str, n_rows: int = 1 << 15) -> pl.DataFrame:
    with adbc.AdbcStatement(reader) as statement:
        statement.set_options(**{adbc_driver_sqlite.StatementOptions.BATCH_ROWS.value: n_rows})
        statement.set_sql_query(sql)
        if not sql.startswith("SELECT"):
            statement.execute_update()
            return pl.DataFrame()
        return pl.DataFrame(statement.execute_query()[0])

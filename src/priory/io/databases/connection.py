"""What priory needs of a database, and the SQL that all kinds share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import polars as pl

from priory.errors import InputError
from priory.io.databases.address import Address

BATCH_CELLS = 1 << 19
_CLASSES = {"sqlite": "SQLite", "duckdb": "DuckDB", "postgresql": "PostgreSQL"}


def identifier(name: str) -> str:
    """A name as SQL quotes it."""
    return '"' + name.replace('"', '""') + '"'


def identifiers(names: Iterable[str]) -> str:
    return ", ".join(map(identifier, names))


def batch_rows(n_columns: int) -> int:
    return min(max(BATCH_CELLS // max(n_columns, 1), 1), 1 << 15)


class TableName(NamedTuple):
    schema: str  # empty for the one that is searched by default
    name: str

    @property
    def sql(self) -> str:
        return ".".join(map(identifier, filter(None, self)))

    def __str__(self) -> str:
        return ".".join(filter(None, self))


class Rows(NamedTuple):
    """A result. Its frames have the columns in order, under any names, and may differ in type."""

    names: list[str]
    types: list[str]  # as this database declares them
    frames: Iterator[pl.DataFrame]


class Connection(ABC):
    """One transaction. Nothing in it lasts unless `transaction` commits it."""

    errors: ClassVar[tuple[type[Exception], ...]]
    same = "IS NOT DISTINCT FROM"
    types: ClassVar[Mapping[Any, str]] = {
        pl.Boolean: "BOOLEAN",
        pl.Date: "DATE",
        pl.Time: "TIME",
        pl.Datetime: "TIMESTAMP",
        pl.Binary: "BYTEA",
    }
    driver: Any

    @abstractmethod
    def __init__(self, address: Address, writes: bool) -> None: ...

    @abstractmethod
    def key(self, table: TableName) -> list[str]:
        """The columns of the primary key."""

    @abstractmethod
    def read(self, source: TableName | str) -> Rows:
        """The rows of a table, or of a query."""

    @abstractmethod
    def insert(self, table: TableName, frame: pl.DataFrame) -> None: ...

    def run(self, sql: str, *values: object) -> list[Any]:
        cursor = self.driver.execute(sql, values or None)
        return list(cursor.fetchall()) if cursor.description else []

    def update(self, sql: str) -> int:
        """Run an UPDATE, and count its rows."""
        return int(self.driver.execute(sql).rowcount)

    def tables(self) -> list[TableName]:
        """Tables and views."""
        found = self.run(
            "SELECT CASE WHEN table_schema = current_schema() THEN '' ELSE table_schema END,"
            " table_name FROM information_schema.tables"
            " WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1, 2"
        )
        return [TableName(*row) for row in found]

    def select(self, source: TableName | str) -> str:
        """A table comes in the order of its key, so that an update does not renumber its rows."""
        if isinstance(source, str):
            return source.strip().rstrip("; \t\r\n") + "\n"  # it may end in a comment
        key = self.key(source)
        return f"SELECT * FROM {source.sql}" + f" ORDER BY {identifiers(key)}" * bool(key)

    def type_for(self, dtype: pl.DataType) -> str:
        if dtype.is_numeric():
            return "BIGINT" if dtype.is_integer() else "DOUBLE PRECISION"
        if isinstance(dtype, pl.Datetime) and dtype.time_zone:
            return "TIMESTAMPTZ"
        return self.types.get(dtype.base_type(), "TEXT")

    def create(
        self,
        table: TableName,
        types: Mapping[str, str],
        key: Sequence[str] = (),
        temporary: bool = False,
    ) -> None:
        for name in (table.name, *types):
            self.check_name(name)
        parts = [f"{identifier(name)} {kind}" for name, kind in types.items()]
        parts += [f"PRIMARY KEY ({identifiers(key)})"] * bool(key)
        self.run(f"CREATE {'TEMPORARY ' * temporary}TABLE {table.sql} ({', '.join(parts)})")

    def check_name(self, name: str) -> None:
        """Refuse a name for a new table or column that the database would not keep."""
        if "\0" in name:
            raise InputError(f"a database cannot hold the name {name!r}")

    def close(self) -> None:
        self.driver.close()


@contextmanager
def transaction(address: Address, writes: bool = False) -> Iterator[Connection]:
    """Commits if the block succeeds. Closing undoes all else, also after Ctrl-C."""
    try:
        module = import_module(f"priory.io.databases.{address.kind}")
    except ImportError as error:
        extra = "[postgresql]" * (address.kind == "postgresql")
        raise InputError(
            f'{address.name} needs {error.name or "a driver"}: python -m pip install ".{extra}"'
        ) from None
    kind: type[Connection] = getattr(module, _CLASSES[address.kind])
    try:
        with closing(kind(address, writes)) as connection:
            yield connection
            if writes:
                connection.run("COMMIT")
        return
    except kind.errors as error:
        cause = str(error).strip().partition("\n")[0][:300]
    # Out here the driver's error, which holds the connection's settings, is not attached.
    raise InputError(f"{address.name}: {cause}")

"""PostgreSQL. Rows come and go by COPY, as text, which every type survives."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import polars as pl
import psycopg

from priory.errors import InputError
from priory.io.databases.address import Address
from priory.io.databases.connection import Connection, Rows, TableName, identifier

_BATCH_BYTES = 8 << 20
_LONGEST_NAME = 63  # bytes; the server cuts longer ones in silence
_SETTINGS = (
    "SET DateStyle = ISO; SET TimeZone = UTC; SET extra_float_digits = 3; SET bytea_output = hex"
)
_PARSERS: dict[str, Callable[[pl.Series], pl.Series]] = {
    **dict.fromkeys(["int2", "int4", "int8"], lambda cells: cells.cast(pl.Int64)),
    **dict.fromkeys(["float4", "float8"], lambda cells: cells.cast(pl.Float64)),
    "bool": lambda cells: cells == "t",
    "bytea": lambda cells: cells.str.slice(2).str.decode("hex"),
    "date": lambda cells: cells.str.to_date("%Y-%m-%d"),
    "timestamp": lambda cells: cells.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us"),
    "timestamptz": lambda cells: cells.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us"),
}


class PostgreSQL(Connection):
    errors = (psycopg.Error,)

    def __init__(self, address: Address, writes: bool) -> None:
        settings: dict[str, Any] = {"client_encoding": "UTF8", **address.secrets}
        if "connect_timeout" not in address.place:
            settings["connect_timeout"] = 10
        self.driver = psycopg.connect(address.place, autocommit=True, **settings)
        self.run(_SETTINGS)
        self.run("BEGIN" if writes else "BEGIN READ ONLY")

    def tables(self) -> list[TableName]:
        found = self.run(
            "SELECT CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE nspname END, relname"
            " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
            " WHERE relkind IN ('r', 'p', 'v', 'm', 'f')"
            " AND nspname !~ '^pg_' AND nspname != 'information_schema' ORDER BY 1, 2"
        )
        return [TableName(*row) for row in found]

    def key(self, table: TableName) -> list[str]:
        found = self.run(
            "SELECT attname FROM pg_constraint JOIN pg_attribute"
            " ON attrelid = conrelid AND attnum = ANY(conkey)"
            " WHERE conrelid = %s::regclass AND contype = 'p'"
            " ORDER BY array_position(conkey, attnum)",
            table.sql,
        )
        return [name for (name,) in found]

    def read(self, source: TableName | str) -> Rows:
        select = self.select(source)
        # In a prepared statement the server refuses a second command.
        result = self.driver.execute(f"SELECT * FROM ({select}) AS q LIMIT 0", prepare=True)
        described = self.run(
            "SELECT format_type(t, m), typname FROM unnest(%s::oid[], %s::int[])"
            " WITH ORDINALITY AS c(t, m, place) JOIN pg_type ON oid = t ORDER BY place",
            [column.type_code for column in result.description],
            [result.pgresult.fmod(at) for at in range(len(result.description))],
        )
        names = [column.name for column in result.description]
        frames = self._frames(select, [row[1] for row in described])
        return Rows(names, [row[0] for row in described], frames)

    def _frames(self, select: str, kinds: list[str]) -> Iterator[pl.DataFrame]:
        lines = bytearray()
        with self.driver.cursor().copy(f"COPY ({select}) TO STDOUT (FORMAT csv)") as copy:
            for line in copy:
                lines += line
                if len(lines) > _BATCH_BYTES:
                    yield _parsed(lines, kinds)
                    lines.clear()
        if lines:
            yield _parsed(lines, kinds)

    def insert(self, table: TableName, frame: pl.DataFrame) -> None:
        frame = frame.with_columns(("\\x" + pl.col(pl.Binary).bin.encode("hex")).name.keep())
        with self.driver.cursor().copy(f"COPY {table.sql} FROM STDIN (FORMAT csv)") as copy:
            copy.write(frame.write_csv(include_header=False, quote_style="non_numeric"))

    def check_name(self, name: str) -> None:
        super().check_name(name)
        if len(name.encode()) > _LONGEST_NAME:
            raise InputError(f"{identifier(name)} is over PostgreSQL's {_LONGEST_NAME} bytes")


def _parsed(lines: bytearray, kinds: list[str]) -> pl.DataFrame:
    header = ",".join(f"c{at}" for at in range(len(kinds))).encode()
    columns = pl.read_csv(header + b"\n" + lines, infer_schema=False).get_columns()
    for at, kind in enumerate(kinds):
        if kind in _PARSERS:
            with suppress(pl.exceptions.InvalidOperationError):  # such as the date "infinity"
                columns[at] = _PARSERS[kind](columns[at])
    return pl.DataFrame(columns)

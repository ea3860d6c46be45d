"""DuckDB, whose rows come and go as Arrow."""

import re

import duckdb
import polars as pl

from priory.io.databases.address import Address
from priory.io.databases.connection import Connection, Rows, TableName, batch_rows

# The types that polars holds without loss. The others travel as text.
_PLAIN = re.compile(
    r"(BOOLEAN|U?(TINY|SMALL|BIG)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)|VARCHAR|BLOB|DATE|TIME"
    r"|TIMESTAMP(_NS| WITH TIME ZONE)?)(\[\d*\])*"
)


class DuckDB(Connection):
    errors = (duckdb.Error,)

    def __init__(self, address: Address, writes: bool) -> None:
        try:
            self.driver = duckdb.connect(address.place, read_only=not writes)
        except duckdb.ConnectionException:  # this process has it open, and so it must be shared
            self.driver = duckdb.connect(address.place)
        self.run("SET enable_progress_bar = false")
        self.run("BEGIN" if writes else "BEGIN TRANSACTION READ ONLY")

    def key(self, table: TableName) -> list[str]:
        found = self.run(
            "SELECT constraint_column_names FROM duckdb_constraints()"
            " WHERE constraint_type = 'PRIMARY KEY' AND table_name = ?"
            " AND schema_name = coalesce(?, current_schema())",
            table.name,
            table.schema or None,
        )
        return list(found[0][0]) if found else []

    def read(self, source: TableName | str) -> Rows:
        select = self.select(source)
        described = self.run(f"DESCRIBE SELECT * FROM ({select})")
        names, types = [row[0] for row in described], [row[1] for row in described]
        cells = ", ".join(
            f"#{at}{'' if _PLAIN.fullmatch(kind) else '::VARCHAR'} AS c{at}"
            for at, kind in enumerate(types, 1)
        )
        result = self.driver.sql(f"SELECT {cells} FROM ({select})")
        return Rows(names, types, map(pl.DataFrame, result.to_arrow_reader(batch_rows(len(names)))))

    def insert(self, table: TableName, frame: pl.DataFrame) -> None:
        self.driver.register("priory_batch", frame.to_arrow())
        self.run(f"INSERT INTO {table.sql} SELECT * FROM priory_batch")
        self.driver.unregister("priory_batch")

    def update(self, sql: str) -> int:
        return int(self.run(sql)[0][0])

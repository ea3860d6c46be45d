"""Writing rows to a new table, and changed cells to their own, in one transaction each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import polars as pl

from priory.errors import InputError
from priory.io.atomic import replacing
from priory.io.databases.address import Address
from priory.io.databases.connection import Connection, TableName, identifier, transaction

_CHANGES = TableName("", "priory_changes")


def check_new(address: Address, table: TableName) -> None:
    if address.path is None or (address.path.exists() and address.path.stat().st_size):
        with transaction(address) as database:
            database.check_name(table.name)
            if str(table).casefold() in (str(taken).casefold() for taken in database.tables()):
                raise InputError(
                    f"{address.name} has a table {str(table)!r}; name a new one with --into"
                )


def write_new(
    address: Address,
    table: TableName,
    frames: Iterable[pl.DataFrame],
    declared: Mapping[str, str],
    key: Sequence[str],
) -> None:
    """Columns get their `declared` types, or else those of their cells."""
    if address.path is not None and not (address.path.exists() and address.path.stat().st_size):
        with replacing(address.path) as temporary:
            temporary.unlink()  # DuckDB takes no empty file
            _create(replace(address, place=str(temporary)), table, frames, declared, key)
    else:
        _create(address, table, frames, declared, key)


def _create(
    address: Address,
    table: TableName,
    frames: Iterable[pl.DataFrame],
    declared: Mapping[str, str],
    key: Sequence[str],
) -> None:
    first = next(frames := iter(frames))
    with transaction(address, writes=True) as database:
        types = {n: declared.get(n, database.type_for(t)) for n, t in first.schema.items()}
        database.create(table, types, key)
        for frame in chain([first], frames):
            database.insert(table, _numbered(frame))


def _numbered(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Under names that mean nothing to polars or to a database."""
    return pl.DataFrame({f"c{at}": cells for at, cells in enumerate(columns)})


def update(
    address: Address,
    table: TableName,
    pairs: Iterable[tuple[pl.DataFrame, pl.DataFrame]],
    columns: Sequence[str],
    declared: Mapping[str, str],
    key: Sequence[str],
) -> int:
    """Set `columns` in the rows where each pair's new frame differs from its old one.

    A row is left alone if any of those cells is no longer as it was read. Returns how many were.
    The changes are gathered first, so that the table is locked only for the last statements.
    """
    old, new = first = next(pairs := iter(pairs))
    guarded = [name for name in columns if name in old.schema]
    with transaction(address, writes=True) as database:
        types = [declared.get(n, database.type_for(new.schema[n])) for n in (*key, *columns)]
        kind_of = dict(zip((*key, *columns), types, strict=True))
        staged = {f"c{at}": kind_of[name] for at, name in enumerate((*key, *guarded, *columns))}
        database.create(_CHANGES, staged, temporary=True)
        n_changes = 0
        for old, new in chain([first], pairs):
            cells = [*(old[name] for name in (*key, *guarded)), *(new[name] for name in columns)]
            changes = _numbered(cells).filter(_differs(old, new, columns))
            database.insert(_CHANGES, changes)
            n_changes += changes.height
        if not n_changes:
            return 0
        for name in columns:
            if name not in guarded:
                database.check_name(name)
                database.run(f"ALTER TABLE {table.sql} ADD {identifier(name)} {kind_of[name]}")
        return n_changes - database.update(_statement(database, table, key, guarded, columns))


def _differs(old: pl.DataFrame, new: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """A new column's `false` is no reason to touch a row."""
    found = pl.repeat(False, old.height, eager=True)
    for name in columns:
        after = new[name].alias("cell")
        before = old[name].alias("cell") if name in old.schema else after.clear(old.height)
        before = before.cast(after.dtype, strict=False)
        if after.dtype == pl.Boolean and name != columns[0]:
            before, after = before.fill_null(False), after.fill_null(False)
        found |= after.ne_missing(before)
    return found


def _statement(
    database: Connection,
    table: TableName,
    key: Sequence[str],
    guarded: Sequence[str],
    columns: Sequence[str],
) -> str:
    staged = (f"c.c{at}" for at in range(len(key) + len(guarded) + len(columns)))
    tests = [f"t.{identifier(name)} = {next(staged)}" for name in key]
    tests += [f"t.{identifier(name)} {database.same} {next(staged)}" for name in guarded]
    settings = [f"{identifier(name)} = {next(staged)}" for name in columns]
    return (
        f"UPDATE {table.sql} AS t SET {', '.join(settings)}"
        f" FROM {_CHANGES.sql} AS c WHERE {' AND '.join(tests)}"
    )


def paired(
    old: Iterable[pl.DataFrame], new: Iterable[pl.DataFrame]
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Each new frame with the same rows of the old ones, however those are cut."""
    held = next(old := iter(old))
    for frame in new:
        while held.height < frame.height:
            held = pl.concat([held, next(old)])
        yield held.head(frame.height), frame
        held = held.slice(frame.height)

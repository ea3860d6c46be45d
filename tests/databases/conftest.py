"""Each kind of database behind one face. PostgreSQL is a server of the tests' own."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from itertools import count
from pathlib import Path
from urllib.parse import quote

import duckdb
import pytest

from priory.cli import run

PASSWORD = "s3cr@t/w:rd"
_NUMBERS = count()


class Database:
    def __init__(self, kind, name, connect):
        self.kind, self.name, self.connect = kind, name, connect

    def __call__(self, *statements):
        """Run and commit the statements, and return the last one's rows."""
        with closing(self.connect()) as connection:
            for statement in statements:
                cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def tables(self):
        if self.kind == "sqlite":
            found = self("SELECT name FROM sqlite_master WHERE type = 'table'")
        else:
            found = self(
                "SELECT table_name FROM information_schema.tables"
                " WHERE table_schema = current_schema()"
            )
        return {name: self(f'SELECT * FROM "{name}" ORDER BY 1') for (name,) in found}


@pytest.fixture(scope="session")
def server():
    """The folder of a server's socket. It listens on no port."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        (pytest.fail if os.environ.get("PRIORY_POSTGRESQL") else pytest.skip)("no PostgreSQL")
    programs = Path(found).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory(prefix="pg") as folder:  # a socket's path must be short

        def call(program, *arguments):
            line = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(line, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        for path in (folder, f"{folder}/password") if user else ():
            shutil.chown(path, user)
        call(
            "initdb", "-N", "-Uann", "-Ascram-sha-256", "-EUTF8", "--no-locale", "--pwfile=password"
        )
        call("pg_ctl", "start", "-l", "log", "-o", f"-F -k {folder} -c listen_addresses=''")
        try:
            yield folder
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture
def postgresql(server):
    import psycopg

    def connect(name):
        return psycopg.connect(
            host=server, user="ann", password=PASSWORD, dbname=name, autocommit=True
        )

    name = f"shop{next(_NUMBERS)}"
    with connect("postgres") as connection:
        connection.execute(f"CREATE DATABASE {name}")
    url = f"postgresql://ann:{PASSWORD}@{quote(server, safe='')}/{name}"
    return Database("postgresql", url, lambda: connect(name))


@pytest.fixture
def sqlite(tmp_path):
    path = str(tmp_path / "shop.db")
    return Database("sqlite", path, lambda: sqlite3.connect(path, isolation_level=None))


@pytest.fixture
def duck(tmp_path):
    path = str(tmp_path / "shop.duckdb")
    return Database("duckdb", path, lambda: duckdb.connect(path))


@pytest.fixture(params=["sqlite", "duck", "postgresql"])
def db(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, and return what it printed, which has no password."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, status=0):
        found = run(arguments)
        said = "".join(capsys.readouterr())
        assert found == status, said
        assert "s3cr" not in said
        return said

    return command

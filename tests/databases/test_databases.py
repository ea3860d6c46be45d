"""Reading from and writing to SQLite, DuckDB and PostgreSQL."""

import traceback
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest

import priory
from priory.cli.guesses import Guesser
from priory.errors import InputError
from priory.io.databases import connection, postgresql
from priory.io.databases.address import url_address
from priory.io.files import DataFile, file_source, multi_file, write

NAIVE = "--label", "kind", "--model", "naive"
TRUTH = [("cheap",), ("it's dear",)] * 15


def shop(db, key="PRIMARY KEY"):
    """Every third label is blank, as NULL or as ''. The price tells the label."""
    labels, blanks = ["'cheap'", "'it''s dear'"], ["NULL", "''"]
    rows = (
        f"({n}, {1 + 8 * (n % 2)}.{n % 7}, {(labels if n % 3 else blanks)[n % 2]})"
        for n in range(30)
    )
    db(
        f"CREATE TABLE shop (id INTEGER {key}, price DOUBLE PRECISION, kind TEXT)",
        f"INSERT INTO shop VALUES {', '.join(rows)}",
    )
    return db.tables()


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(connection, "BATCH_CELLS", 21)
    monkeypatch.setattr(postgresql, "_BATCH_BYTES", 100)
    monkeypatch.setattr(multi_file, "SAMPLE_ROWS", 10)
    monkeypatch.setattr(file_source, "IN_MEMORY_BYTES", 0)


def meanwhile(monkeypatch, act):
    """Act after the rows were read, and before the last batch is written."""
    filled = Guesser.filled

    def late(self, batch):
        if batch.first_row + batch.block.height == 30:
            act()
        return filled(self, batch)

    monkeypatch.setattr(Guesser, "filled", late)


def test_cells_are_typed_as_in_a_file(db):
    db(
        "CREATE TABLE t (n BIGINT, x FLOAT8, d DATE, s TIMESTAMP, w TEXT, m NUMERIC(6,2))",
        "INSERT INTO t VALUES (9007199254740993, 0.1234567890123456, '2024-02-03',"
        " '2024-02-03 04:05:06', 'a,\"b\"\nc', 1.25), (NULL, NULL, NULL, NULL, NULL, NULL)",
    )
    first = 2**53 + 1, 0.1234567890123456, date(2024, 2, 3), datetime(2024, 2, 3, 4, 5, 6)
    assert priory.read(db.name).rows() == [(*first, 'a,"b"\nc', 1.25), (None,) * 6]


def test_queries_and_views(db):
    before = shop(db)
    query = "SELECT price, kind FROM shop WHERE kind LIKE 'it%' ORDER BY id DESC -- dear"
    assert priory.read(db.name, query=query)["price"].to_list()[:2] == [9.1, 9.4]
    assert priory.read(db.name, query="SELECT id, id FROM shop;").width == 2
    for bad in "DELETE FROM shop", "SELECT 1; DROP TABLE shop", "SELECT nothing_ FROM shop":
        with pytest.raises(InputError):
            priory.read(db.name, query=bad)
    assert db.tables() == before
    db("CREATE VIEW dear AS SELECT price FROM shop WHERE price > 5")
    assert priory.read(db.name, table="DEAR").shape == (15, 1)
    with pytest.raises(InputError, match="--table, or pass --query; it has 'dear', 'shop'"):
        priory.read(db.name)


def test_fill_makes_a_new_table(db, cli, small_batches):
    before = shop(db)
    assert "shop_filled" in cli("fill", db.name, *NAIVE)
    assert db("SELECT kind FROM shop_filled ORDER BY id") == TRUTH
    assert db.tables()["shop"] == before["shop"]
    assert "--into" in cli("fill", db.name, "--table", "shop", *NAIVE, status=1)
    cli("fill", db.name, "--table", "shop_filled", *NAIVE, "-o", db.name)  # it kept the key


def test_fill_in_place_spares_what_was_labeled_meanwhile(db, cli, monkeypatch, small_batches):
    shop(db)
    if db.kind == "duckdb":  # its file has one writer at a time
        monkeypatch.setattr("priory.cli.steps.trained", _then(lambda: _label(db)))
    else:
        meanwhile(monkeypatch, lambda: _label(db))
    assert "Left 2 rows alone" in cli("fill", db.name, *NAIVE, "-o", db.name)
    assert db("SELECT kind FROM shop ORDER BY id") == [("mine",), *TRUTH[1:3], *TRUTH[4:]]
    assert db("SELECT count(*) FROM shop WHERE kind_filled") == [(8,)]
    assert list(db.tables()) == ["shop"]


def _label(db):
    db("UPDATE shop SET kind = 'mine' WHERE id = 0", "DELETE FROM shop WHERE id = 3")


def _then(act):
    from priory.cli.steps import trained

    return lambda *arguments: (trained(*arguments), act())[0]


def test_a_filled_table_is_filled_again(db, cli):
    shop(db)
    cli("fill", db.name, *NAIVE, "-o", db.name)
    db("UPDATE shop SET kind = 'odd' WHERE id = 0", "UPDATE shop SET price = 1.2 WHERE id = 3")
    assert "21 labeled" in cli("fill", db.name, "--table", "shop", *NAIVE, "-o", "shop")
    found = db("SELECT kind, kind_filled_as FROM shop WHERE id IN (0, 3) ORDER BY id")
    assert found == [("odd", None), ("cheap", "cheap")]


@pytest.mark.parametrize("in_place", [False, True])
def test_ctrl_c_leaves_the_database_as_it_was(db, cli, monkeypatch, small_batches, in_place):
    def interrupt():
        raise KeyboardInterrupt

    before = shop(db)
    meanwhile(monkeypatch, interrupt)
    cli("fill", db.name, *NAIVE, *["-o", db.name] * in_place, status=130)
    assert db.tables() == before


def test_a_refused_row_undoes_the_others_and_the_new_columns(db, cli):
    shop(db, key="PRIMARY KEY CHECK (id != 27 OR coalesce(kind, '') = '')")
    before = db.tables()
    assert "check constraint" in cli("fill", db.name, *NAIVE, "-o", db.name, status=1).lower()
    assert db.tables() == before


def test_filling_in_place_needs_a_key(db, cli):
    shop(db, key="")
    assert "no primary key" in cli("fill", db.name, *NAIVE, "-o", db.name, status=1)
    query = "--query", "SELECT * FROM shop"
    assert "--into" in cli("fill", db.name, *query, *NAIVE, "-o", db.name, status=1)
    cli("fill", db.name, *query, *NAIVE, "--into", "done")
    assert db("SELECT kind FROM done ORDER BY id") == TRUTH


def test_names_and_values_stay_text(db, cli):
    table, label = 't"; DROP %s ?', "^k'i\"nd %$"
    rows = ", ".join(
        f"('{n // 2}', {n % 2}, {n % 2}, {n % 2 if n > 3 else 'NULL'})" for n in range(12)
    )
    db(
        'CREATE TABLE "t""; DROP %s ?" ("select" TEXT, b INT, "x y" INT, "^k\'i""nd %$" INT,'
        ' PRIMARY KEY (b, "select"))',
        f'INSERT INTO "t""; DROP %s ?" VALUES {rows}',
    )
    line = "fill", db.name, "--table", table, "-l", label, "--model", "naive"
    cli(*line, "--into", "new; --")
    cli(*line, "-o", db.name)
    for name in table, "new; --":
        found = priory.read(db.name, table=name)
        assert found[label].to_list() == found["b"].to_list()


def test_every_command_reads_a_table(db, cli, tmp_path):
    shop(db)
    cli("train", db.name, *NAIVE)
    for command in "evaluate", "explain", "suggest", "audit", "report":
        cli(command, db.name, *NAIVE)
    assert all(b"s3cr" not in Path(n).read_bytes() for n in ("shop.priory", "shop-report.html"))
    assert "cheap" in cli("predict", "shop.priory", db.name, "-o", "-")
    cli("predict", "shop.priory", db.name)
    assert db("SELECT prediction FROM shop_predicted ORDER BY id") == TRUTH
    cli("predict", "shop.priory", db.name, "--table", "shop", "-o", db.name)
    assert db("SELECT kind FROM shop ORDER BY id") == TRUTH


def test_between_files_and_databases(db, cli):
    shop(db)
    cli("fill", db.name, *NAIVE, "-o", "a.parquet")
    assert pl.read_parquet("a.parquet").select("kind").rows() == TRUTH
    Path("new.csv").write_text("price\n1.1\n9.2\n")
    cli("fill", "new.csv", "--labeled", db.name, "--table", "shop", *NAIVE, "-o", db.name)
    assert db("SELECT kind FROM new") == TRUTH[:2]
    for other in "other.sqlite", "other.duckdb":
        cli("fill", db.name, "--table", "shop", *NAIVE, "-o", other)
        assert priory.read(other, table="shop").select("kind").rows() == TRUTH
    assert "for databases" in cli("fill", "new.csv", "--table", "shop", *NAIVE, status=1)


def test_a_later_write_builds_on_the_last(db):
    shop(db)
    file = DataFile(db.name, label="kind")
    for answer in "first", "second", None:
        cells = file.whole().cells
        write(db.name, [cells.with_columns(cells["kind"].clone().scatter(0, answer))], file)
        assert db("SELECT kind FROM shop WHERE id = 0") == [(answer,)]


def test_sqlite_cells_of_any_type(sqlite, small_batches):
    sqlite("CREATE TABLE t (k PRIMARY KEY, x REAL, late, mixed) WITHOUT ROWID")
    rows = [
        (n, n + 0.123456789, None if n < 20 else n, n if n < 20 else n + 0.5) for n in range(30)
    ]
    with sqlite.connect() as open_one:
        open_one.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
    sqlite("UPDATE t SET x = '' WHERE k = 17")
    rows[17] = 17, None, None, 17
    assert priory.read(f"sqlite:///{sqlite.name}").rows() == rows


def test_the_types_of_postgresql_survive(postgresql, cli):
    shop(db := postgresql)
    db(
        "CREATE SCHEMA s; CREATE TYPE k AS ENUM ('cheap', 'it''s dear')",
        "CREATE TABLE s.t AS SELECT gen_random_uuid() AS u, price, nullif(kind, '')::k AS kind,"
        " '{\"a\": 1}'::jsonb AS j, ARRAY[1, 2] AS a, '\\x00ff'::bytea AS b, '' AS e, true AS f,"
        " 'infinity'::date AS d, now() AS z, 1e-30::numeric AS n, 0.1::real AS r,"
        " '1 day'::interval AS i FROM shop",
        "ALTER TABLE s.t ADD PRIMARY KEY (u)",
    )
    line = "fill", db.name, "--table", "s.t", *NAIVE, "--ignore", "d"
    cli(*line)
    cli(*line, "-o", db.name)
    others = "SELECT u, price, kind, j, a, b, e, f, d, z, n, r, i FROM s.t"
    assert db(f"{others} EXCEPT {others}_filled") == []
    assert "63 bytes" in cli(*line, "--into", "long" * 16, status=1)


def test_the_types_of_duckdb_survive(duck, cli):
    shop(duck)
    duck(
        "CREATE TABLE t AS SELECT uuid() AS u, price, kind, [1, 2] AS a, {'x': 1} AS s,"
        " 1::HUGEINT << 100 AS h, INTERVAL 1 DAY AS i, 'p'::ENUM('p') AS e FROM shop"
    )
    cli("fill", duck.name, "--table", "t", *NAIVE)
    others = "SELECT u, price, a, s, h, i, e FROM t"
    assert duck(f"SELECT count(*) FROM ({others} INTERSECT {others}_filled)") == [(30,)]
    with duck.connect():
        assert priory.read(duck.name, table="t").height == 30


def test_no_error_shows_the_password(postgresql, cli):
    shop(postgresql)
    url = postgresql.name
    assert "authentication failed" in cli("fill", url.replace("w:rd", "x"), *NAIVE, status=1)
    cli("fill", url + "?nonsense=1&sslpassword=s3cr", *NAIVE, status=1)
    cli("fill", url.replace("postgresql", "mysql"), *NAIVE, status=1)
    cli("predict", url, "a.priory", status=1)
    for command in "train", "suggest", "report":
        cli(command, url, *NAIVE, "-o", url, status=1)
    with pytest.raises(InputError) as caught:
        priory.read(url + "_absent")
    assert "s3cr" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("rest", "shown", "password"),
    [
        ("ann:p%40ss@host:5432/shop", "ann@host:5432/shop", "p@ss"),
        ("ann@corp:a?b#c@host/shop?user=x@y", "ann@corp@host/shop?user=x@y", "a?b#c"),
        ("ann:123/4@host/shop", "ann@host/shop", "123/4"),
        ("host:5432/shop?user=a@b&password=c", "host:5432/shop?user=a@b", "c"),
        ("ann@host:5432/shop", "ann@host:5432/shop", None),
    ],
)
def test_where_the_password_is(rest, shown, password):
    address = url_address(f"postgresql+psycopg2://{rest}")
    assert (address.place, address.secrets.get("password")) == (f"postgresql://{shown}", password)

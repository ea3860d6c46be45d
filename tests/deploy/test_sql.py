import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time

import duckdb
import numpy as np
import polars as pl
import pytest
from deploy_samples import customers, new_customers
from samples import COUNT_LIKELIHOODS, STRUCTURES, counts, generative

import priory
from priory.cli import run
from priory.export import sql_steps

TYPES = {
    pl.Float64: "DOUBLE PRECISION",
    pl.Int64: "INTEGER",
    pl.String: "TEXT",
    pl.Boolean: "BOOLEAN",
    pl.Datetime: "TIMESTAMP",
    pl.Date: "DATE",
    pl.Time: "TIME",
}


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def database(request):
    if request.param == "postgresql":
        connection = request.getfixturevalue("postgresql").connect()
    else:
        connection = (sqlite3 if request.param == "sqlite" else duckdb).connect(":memory:")
    with closing(connection):
        yield connection


def load(database, frame, table="data", **types):
    names = ['"' + name.replace('"', '""') + '"' for name in frame.columns]
    kinds = [types.get(each.name) or TYPES[type(each.dtype)] for each in frame]
    columns = ", ".join(map(" ".join, zip(names, kinds, strict=True)))
    database.execute(f"CREATE TEMPORARY TABLE {table} (id INTEGER, {columns})")
    mark = "%s" if "psycopg" in type(database).__module__ else "?"
    cells = [
        str(cell) if isinstance(cell, date | time) else cell
        for at, row in enumerate(frame.rows())
        for cell in (at, *row)
    ]
    row = f"({', '.join([mark] * (frame.width + 1))})"
    database.execute(f"INSERT INTO {table} VALUES {', '.join([row] * len(frame))}", cells)


def query(model, tmp_path, **options):
    model.export(tmp_path / "model.sql", **options)
    return (tmp_path / "model.sql").read_text("utf-8")


def agrees(model, frame, database, tmp_path, stored=None, **types):
    load(database, frame if stored is None else stored, **types)
    rows = sorted(database.execute(query(model, tmp_path, keep=["id"])).fetchall())
    found = np.array([row[2:] for row in rows], float)
    np.testing.assert_allclose(found, model.predict_proba(frame), atol=1e-9, rtol=0)
    assert [row[1] for row in rows] == model.classes_[found.argmax(axis=1)].tolist()


def as_frame(X):
    return pl.DataFrame(X, [f"x{j}" for j in range(X.shape[1])], orient="row").fill_nan(None)


@pytest.mark.parametrize("name", ["auto", *STRUCTURES])
def test_every_kind_of_column_and_levels_with_quotes(name, database, tmp_path):
    agrees(generative(name).fit(*customers()), new_customers(), database, tmp_path)


@pytest.mark.parametrize("name", [*COUNT_LIKELIHOODS, "tree", "averaged"])
def test_every_likelihood_even_where_classes_are_impossible(name, database, tmp_path):
    model = generative(name, alpha=0).fit(*counts(n_rows=25, missing=0.1))
    agrees(model, as_frame(counts(seed=1, n_rows=60, missing=0.25)[0]), database, tmp_path)


@pytest.mark.parametrize(
    ("name", "n_columns", "n_classes"), [("gaussian", 150, 3), ("chain", 20, 2)]
)
def test_wide_and_deep_models(name, n_columns, n_classes, database, tmp_path):
    X, y = counts(n_columns=n_columns, n_classes=n_classes, missing=0.3)
    agrees(generative(name).fit(X, y), as_frame(X[:5]), database, tmp_path)


def test_a_table_of_text_as_a_csv_import_leaves_it(database, tmp_path):
    frame = new_customers()
    stored = frame.cast(pl.String).fill_null("")
    agrees(priory.NaiveBayes().fit(*customers()), frame, database, tmp_path, stored)


def test_a_cell_that_sql_cannot_read_leaves_its_row_without_an_answer(database, tmp_path):
    X, y = customers(missing=0)
    stored = X[:4].cast(pl.String)
    odd = {"size": "$1,200", "joined": "31/03/2024", "opens": "9:30 pm"}
    load(database, stored.with_columns(stored[n].scatter(at, odd[n]) for at, n in enumerate(odd)))
    rows = database.execute(query(priory.NaiveBayes().fit(X, y), tmp_path, keep=["id"])).fetchall()
    assert [row.count(None) for row in sorted(rows)] == [4, 4, 4, 0]


def test_dates_and_time_zones(database, tmp_path):
    moments = [datetime(2024, 2, 29, hour, tzinfo=UTC) for hour in range(24)]
    frame = pl.DataFrame(
        {"at": moments, "day": [date(1900 + 9 * n, 1 + n % 12, 28) for n in range(24)]}
    )
    model = priory.NaiveBayes().fit(frame, [n < 9 for n in range(24)])
    zones = ["2024-02-29T00:00:00Z", "2024-02-29 06:30:00+05:30", "2024-02-28T18:00-0800"]
    stored = frame[:3].with_columns(at=pl.Series(zones))
    agrees(model, frame[:3], database, tmp_path, stored)


def test_by_default_it_gives_the_columns_that_it_read(database, tmp_path):
    X, y = counts(n_columns=2, n_classes=2)
    frame = pl.DataFrame(X, ["prediction", "v1"])
    load(database, frame, '"my ""rows"')
    found = database.execute(query(priory.NaiveBayes().fit(frame, y), tmp_path, table='my "rows'))
    names = [column[0] for column in found.description]
    assert names == ["prediction", "v1", "prediction_2", "p_0", "p_1"]
    assert [row[:2] for row in found.fetchall()] == frame.rows()


def test_a_column_that_the_table_lacks_is_an_error(database, tmp_path):
    X, y = customers()
    load(database, X.drop("region"))
    with pytest.raises(Exception, match="region"):
        database.execute(query(priory.NaiveBayes().fit(X, y), tmp_path))


def test_other_models_are_pointed_elsewhere(tmp_path):
    with pytest.raises(priory.InputError, match=r"only naive and augmented.*ONNX.*priory serve"):
        query(priory.Classifier().fit(*counts()), tmp_path)
    with pytest.raises(priory.InputError, match="1,700 columns"):
        query(priory.NaiveBayes().fit(*counts(n_columns=1700)), tmp_path)


def test_a_step_that_would_be_too_wide_is_split(tmp_path, monkeypatch):
    monkeypatch.setattr(sql_steps, "_MOST_COLUMNS", 70)
    monkeypatch.setattr(sql_steps, "_BATCH", 20)
    X, y = counts(n_classes=9, missing=0.2)
    with closing(sqlite3.connect(":memory:")) as database:
        agrees(generative("chain").fit(X, y), as_frame(X), database, tmp_path)


def test_the_command(tmp_path):
    priory.NaiveBayes().fit(*customers()).save(model := str(tmp_path / "model.priory"))
    options = ["--table", "shop.people", "--keep", "id"]
    assert run(["export", model, "-o", str(tmp_path / "model.sql"), *options]) == 0
    text = (tmp_path / "model.sql").read_text("utf-8")
    assert 'FROM "shop"."people"' in text and 'AS "id"' in text

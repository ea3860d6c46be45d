import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from dishes import DISHES, questions

import priory
from priory.cli import run
from priory.data.label_checks import listed_tags

TEXTS, TAGS = questions(200, dishes=DISHES[:4], fewest=0)
KNOWN = 150
GIVEN = TAGS[:KNOWN] + [None] * 50
EACH = " ".join(f"--label {dish}" for dish in DISHES[:4])


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        found = run(line.split())
        out, err = capsys.readouterr()
        assert found == status, err
        return out if "--json" in line else " ".join((out + err).split())

    return command


def frame(spell=lambda row: row, tags=GIVEN):
    cells = [None if row is None else spell(row) for row in tags]
    return pl.DataFrame({"text": TEXTS, "tags": cells})


def joined(row):
    return "; ".join(row) or "[]"


def ticks(no, yes):
    columns = {
        dish: [None if row is None else yes if dish in row else no for row in GIVEN]
        for dish in DISHES[:4]
    }
    return pl.DataFrame({"text": TEXTS, **columns})


def assert_right(found):
    assert found[:KNOWN] == TAGS[:KNOWN]
    assert [sorted(row) for row in found[KNOWN:]] == TAGS[KNOWN:]


@pytest.mark.parametrize(
    ("name", "write", "read", "options"),
    [
        ("a.parquet", lambda f: frame().write_parquet(f), lambda f: pl.read_parquet(f)["tags"], ""),
        (
            "a.jsonl",
            lambda f: frame().write_ndjson(f),
            lambda f: pl.read_ndjson(f, infer_schema_length=None)["tags"],
            "",
        ),
        (
            "a.csv",
            lambda f: frame(joined).write_csv(f),
            lambda f: [[] if c == "[]" else c.split("; ") for c in pl.read_csv(f)["tags"]],
            "--tags ;",
        ),
        (
            "a.csv",
            lambda f: frame(repr).write_csv(f),
            lambda f: [json.loads(c.replace("'", '"')) for c in pl.read_csv(f)["tags"]],
            "",
        ),
    ],
)
def test_fill_writes_tags_as_they_came(cli, name, write, read, options):
    write(name)
    said = cli(f"fill {name} --label tags {options} -o out{name}")
    assert "Expected F1" in said and "Filled 50 rows" in said
    assert_right([list(row) for row in read(f"out{name}")])
    again = cli(f"fill out{name} --label tags {options} -o again{name}")
    assert "150 labeled" in again and "guessed 50 labels" in again
    assert_right([list(row) for row in read(f"again{name}")])


def test_a_corrected_guess_is_a_label(cli):
    frame(joined).write_csv("a.csv")
    cli("fill a.csv --label tags --tags ; -o b.csv")
    filled = pl.read_csv("b.csv")
    filled[199, "tags"] = "quince"
    filled.write_csv("b.csv")
    said = cli("fill b.csv --label tags --tags ; -o c.csv")
    assert "151 labeled" in said and "Kept 1 corrected label" in said
    last = pl.read_csv("c.csv").row(199, named=True)
    assert (last["tags"], last["tags_filled"], last["tags_filled_as"]) == ("quince", False, None)


@pytest.mark.parametrize(
    ("no", "yes", "ending"), [(0, 1, "csv"), ("No", "Yes", "csv"), (False, True, "parquet")]
)
def test_columns_of_tags_keep_the_cells_that_were_given(cli, no, yes, ending):
    given, read = ticks(no, yes), getattr(pl, f"read_{ending}")
    given[199, "apple"] = wrong = no if "apple" in TAGS[199] else yes
    getattr(given, f"write_{ending}")(f"a.{ending}")
    for old, new in ("ab", "bc"):
        assert "151 labeled" in cli(f"fill {old}.{ending} {EACH} -o {new}.{ending}")
        filled = read(f"{new}.{ending}")
        assert filled[199, "apple"] == wrong
        assert filled["curry"].to_list() == [yes if "curry" in row else no for row in TAGS]
    cli(f"train a.{ending} {EACH} -o m.priory")
    assert json.loads(cli(f"evaluate m.priory a.{ending} --json"))["f1"] > 0.95


def test_ticks_beside_blanks(cli):
    ticks(None, "x").write_csv("a.csv")
    cli(f"fill a.csv {EACH} -o b.csv")
    found, has_tags = pl.read_csv("b.csv")["curry"], np.array(list(map(bool, TAGS)))
    assert set(found) == {"x", None}
    assert found.is_not_null().filter(has_tags).to_list() == ["curry" in r for r in TAGS if r]


def test_fasttext_lines(cli):
    texts, tags = questions(200)
    starts = ["".join(f"__label__{tag} " for tag in row) for row in tags]
    lines = [
        start * (at < KNOWN) + text
        for at, (start, text) in enumerate(zip(starts, texts, strict=True))
    ]
    Path("a.txt").write_text("\n".join(lines))
    cli("fill a.txt")
    assert Path("a-filled.txt").read_text().splitlines()[:KNOWN] == lines[:KNOWN]
    assert priory.read("a-filled.txt")["label"].list.sort().to_list() == tags


def test_a_workbook_and_a_database(cli):
    frame(joined).write_excel("a.xlsx")
    cli("fill a.xlsx --label tags --tags ; -o b.xlsx")
    assert "guessed 50 labels" in cli("train b.xlsx --label tags --tags ;")
    with closing(sqlite3.connect("a.db")) as base:
        base.execute("create table posts (id integer primary key, text text, tags text)")
        base.executemany("insert into posts (text, tags) values (?, ?)", frame(joined).rows())
        base.commit()
        cli("fill a.db --table posts --label tags --tags ; -o posts")
        cells = [cell for (cell,) in base.execute("select tags from posts order by id")]
    assert_right([[] if cell == "[]" else cell.split("; ") for cell in cells])


def test_every_command_takes_tags(cli):
    tags = [list(row) if row is not None else None for row in GIVEN]
    slip = next(at for at, row in enumerate(TAGS) if "apple" in row)
    tags[slip].remove("apple")
    frame(joined, tags).write_csv("a.csv")
    frame(joined, TAGS).write_csv("truth.csv")
    source = "a.csv --label tags --tags ;"
    cli(f"train {source} -o m.priory")
    assert type(priory.load("m.priory")) is priory.MultiLabelClassifier
    cli("predict m.priory a.csv --proba -o p.csv")
    predicted = pl.read_csv("p.csv")
    assert sorted(predicted["prediction"][slip].split(";")) == TAGS[slip]
    assert predicted["p_apple"][slip] > 0.5
    assert "left blank" in cli("predict m.priory a.csv --accuracy 1 -o none.csv")
    assert json.loads(cli("evaluate m.priory truth.csv --json"))["f1"] > 0.95
    assert "Exactly right" in cli(f"evaluate {source} --folds 2")
    assert "bits over not having it" in cli("explain m.priory a.csv --against curry")
    assert "apple" in cli("explain m.priory")
    cli(f"explain {source} -o bits.csv")
    assert pl.read_csv("bits.csv").columns == ["row", "tag", "term", "value", "bits"]
    cli(f"audit {source} -o check.csv")
    assert pl.read_csv("check.csv")["row"].to_list() == [slip + 1]
    assert "50 of 200 rows have no label" in cli(f"suggest {source}")
    for subject in f"{source} --folds 2", "m.priory a.csv":
        cli(f"report {subject} -o page.html")
        assert "Probably missing" in Path("page.html").read_text()


def test_names_fill_a_file_without_labels(cli):
    pl.DataFrame({"text": TEXTS}).write_csv("a.csv")
    cli(f"fill a.csv --label tags --tags | --classes {','.join(DISHES[:4])} -o b.csv")
    cells = pl.read_csv("b.csv")["tags"]
    assert [[] if cell == "[]" else sorted(cell.split("|")) for cell in cells] == TAGS


def test_lists_are_never_learned_as_combinations(cli):
    frame(joined).write_csv("a.csv")
    assert "--tags ';'" in cli("train a.csv --label tags", status=1)
    assert "Expected accuracy" in cli("train a.csv --label tags --type tags=category")
    assert "default model" in cli("train a.csv --label tags --tags ; --model naive -o n", status=1)
    ticks(0, 2).write_csv("b.csv")
    assert "0 or 1" in cli("train b.csv --label apple --label bread -o n", status=1)


@pytest.mark.parametrize(
    "labels",
    [
        ["Salem, Oregon", "Portland, Oregon", "Portland, Maine"],
        ["billing", "billing; refund", "billing; invoice"],
        ["1,5", "5,1", "1", "5"],
        ["yes, often", "no", "yes, rarely"],
    ],
)
def test_labels_with_commas_are_not_all_lists(labels):
    assert listed_tags(np.array(labels, object)) is None


def test_merge_takes_typed_tags_and_no_guesses(cli):
    frame(joined).write_csv("a.csv")
    cli("fill a.csv --label tags --tags ; -o b.csv")
    filled = pl.read_csv("b.csv")
    filled[199, "tags"] = "quince; apple"
    filled.write_csv("b.csv")
    assert "Merged 1 label;" in cli("merge a.csv b.csv --label tags --tags ; -o c.csv")
    assert pl.read_csv("c.csv")["tags"][KNOWN:].drop_nulls().to_list() == ["quince; apple"]

"""Filling a filled file, and merging answers: no label that a person typed is ever lost."""

from datetime import date
from pathlib import Path

import openpyxl
import polars as pl
import pytest
import xlsxwriter

import priory.cli
from priory.io.files import file_format, file_source, multi_file

OPTIONS = "-l kind --model naive"


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        found = priory.cli.run(line.split())
        said = "".join(capsys.readouterr())
        assert found == status, said
        return said

    return command


def shop(a="a", b="b"):
    """Rows 0 to 19 have labels. Those from 40 on are of a town that no label speaks for."""
    towns = ["Rome", "Oslo"] * 20 + ["Lima"] * 20
    return pl.DataFrame({"n": range(60), "town": towns, "kind": [a, b] * 10 + [None] * 40})


def save(frame, name):
    kind = Path(name).suffix[1:]
    getattr(frame, "write_" + {"xlsx": "excel", "jsonl": "ndjson"}.get(kind, kind))(name)


def load(name):
    if name.endswith(".csv"):
        return pl.read_csv(name, infer_schema=False).cast({"n": int}).sort("n")
    readers = {".xlsx": pl.read_excel, ".parquet": pl.read_parquet, ".jsonl": pl.read_ndjson}
    return readers[Path(name).suffix](name).sort("n")


def typed(frame, labels, column="kind"):
    for n, label in labels.items():
        cell = pl.when(pl.col("n") == n).then(pl.lit(label)).otherwise(column)
        frame = frame.with_columns(cell.alias(column))
    return frame


def fill(cli, name, more=""):
    return cli(f"fill {name} {OPTIONS} --ignore n -o {name} {more}")


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.jsonl"])
@pytest.mark.parametrize(
    "pair", ["ab", (3, 7), (False, True), (date(2024, 1, 1), date(2024, 1, 2))]
)
def test_corrections_are_learned_and_the_other_guesses_made_anew(cli, name, pair):
    save(shop(*pair), name)
    fill(cli, name)
    first = load(name)
    other = first["kind"][1]
    assert first["kind"][40] != other
    save(typed(first, {40: other, 41: other}).sample(fraction=1, shuffle=True, seed=0), name)
    said = fill(cli, name)
    assert "22 labeled" in said
    assert "Kept 2 corrected labels" in said
    second = load(name)
    assert second.columns == first.columns
    assert second["kind"].to_list() == [*first["kind"][:40], *[other] * 20]
    assert second["kind_filled_as"].is_null().arg_true().to_list() == [*range(20), 40, 41]
    assert "22 labeled" in fill(cli, name)
    assert load(name).equals(second)


def test_a_file_that_streams(cli, monkeypatch):
    save(pl.concat([shop()] * 9).with_columns(n=pl.int_range(540)), "a.csv")
    fill(cli, "a.csv")
    save(typed(load("a.csv"), {40: "b", 520: "b"}), "a.csv")
    monkeypatch.setattr(multi_file, "SAMPLE_ROWS", 100)
    monkeypatch.setattr("priory.io.files.formats.delimited.SCAN_BYTES", 0)
    monkeypatch.setattr(file_source, "IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(file_format, "BLOCK_BYTES", 1_000)
    assert "182 labeled" in fill(cli, "a.csv")
    assert set(load("a.csv").filter(town="Lima")["kind"]) == {"b"}


def test_a_spreadsheet_respells_a_label_and_its_copy_alike(cli):
    save(shop("007", "012"), "a.csv")
    fill(cli, "a.csv")
    text = Path("a.csv").read_text().replace(",007", ",7").replace(",012", ",12")
    Path("a.csv").write_text(text.replace("true", "TRUE").replace(",", ";").replace(".", ","))
    assert "20 labeled" in fill(cli, "a.csv")


def test_a_confirmed_guess_stays_and_a_doubtful_one_goes(cli):
    save(shop(), "a.csv")
    fill(cli, "a.csv", "--proba")
    save(typed(load("a.csv"), {20: None}, "kind_filled"), "a.csv")
    assert "21 labeled" in fill(cli, "a.csv", "--min-confidence 1")
    after = load("a.csv")
    assert after["kind"].to_list() == [*"ab" * 10, "a", *[None] * 39]
    assert after["kind_p_a"].is_null().sum() == 21


def test_marks_that_a_sort_left_behind_overwrite_nothing(cli):
    save(typed(shop(), {1: "a", 3: "a", 0: "b"}), "a.csv")
    fill(cli, "a.csv")
    first = load("a.csv")
    rows = first[:, :3].sample(fraction=1, shuffle=True, seed=1)
    save(rows.hstack(first[:, 3:]), "a.csv")
    assert "sorted without their marks" in fill(cli, "a.csv")
    fill(cli, "a.csv")
    assert load("a.csv")["kind"].equals(first["kind"])


@pytest.mark.parametrize("table", [False, True])
def test_a_filter_or_an_excel_table_takes_in_the_marks(cli, table):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([shop().columns, *shop().rows()]):
            sheet.write_row(at, 0, row)
        if table:
            sheet.add_table("A1:C61", {"columns": [{"header": name} for name in shop().columns]})
        else:
            sheet.autofilter("A1:C61")
    fill(cli, "a.xlsx")
    sheet = openpyxl.load_workbook("a.xlsx").active
    if table:
        found = sheet.tables["Table1"]
        assert found.ref == found.autoFilter.ref == "A1:F61"
        assert found.column_names == [cell.value for cell in sheet[1]]
    else:
        assert sheet.auto_filter.ref == "A1:F61"


def as_version_one(proba):
    guessed = pl.col("n") >= 20
    frame = shop().with_columns(
        kind=pl.Series([*"ab" * 20, *"a" * 20]),
        kind_confidence=pl.when(guessed).then(0.75),
        kind_filled=guessed,
    )
    share = pl.when(guessed).then(pl.when(kind="a").then(0.75).otherwise(0.25))
    return frame.with_columns(kind_p_a=share, kind_p_b=1 - share) if proba else frame


def test_without_a_record_every_filled_label_is_kept(cli):
    save(edited := typed(as_version_one(proba=False), {20: "b", 21: None, 40: "new"}), "a.csv")
    for _ in range(2):
        said = fill(cli, "a.csv")
        assert "21 labeled" in said
        assert "Left 38 filled labels alone" in said
        assert load("a.csv")["kind"].equals(typed(edited, {21: "b"})["kind"])


def test_probabilities_stand_in_for_the_record(cli):
    save(typed(as_version_one(proba=True), {40: "b", 41: "b"}), "a.csv")
    assert "22 labeled" in fill(cli, "a.csv")
    assert load("a.csv")["kind"].to_list()[40:] == ["b"] * 20


def test_a_column_that_was_there_first_is_no_mark(cli):
    save(shop().with_columns(kind_confidence=pl.lit("high")), "a.csv")
    fill(cli, "a.csv")
    assert "20 labeled" in fill(cli, "a.csv")
    assert set(load("a.csv")["kind_confidence"]) == {"high"}


@pytest.mark.parametrize("answers", ["q.csv", "q.xlsx"])
@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet"])
def test_answers_find_rows_that_moved_and_spare_those_that_changed(cli, name, answers):
    save(shop(), name)
    cli(f"suggest {name} {OPTIONS} -n 6 -o {answers}")
    moved, new, changed, gone, labeled, skipped = load(answers)["n"]
    given = {moved: " b", new: "c", changed: "b", gone: "b", labeled: "b"}
    save(typed(load(answers).cast({"kind": pl.String}), given).reverse(), answers)
    now = typed(typed(shop(), {labeled: "a"}), {changed: "Bonn"}, "town").filter(
        pl.col("n") != gone
    )
    save(now.reverse(), name)
    line = f"merge {name} {answers} -l kind -o {name}"
    said = cli(line)
    assert "Merged 2 labels" in said
    assert "2 answers, since the row has changed or is gone: row 3, 4" in said
    assert "1 answer, since the row has been given another label" in said
    assert load(name).equals(typed(now, {moved: "b", new: "c"}))
    assert skipped in load(name).filter(pl.col("kind").is_null())["n"]
    assert "Merged 0 labels; 2 had been" in cli(line)


def test_an_audit_changes_only_what_was_corrected_in_it(cli):
    whole = shop()[:40].with_columns(kind=pl.Series([*"ab" * 20]))
    save(wrong := typed(whole, {0: "b", 2: "b", 5: "a"}), "a.csv")
    cli(f"audit a.csv {OPTIONS} --ignore n -o q.csv")
    assert "has no new label" in cli("merge a.csv q.csv -l kind", 1)
    save(typed(load("q.csv"), {0: "a", 2: "a"}), "q.csv")
    save(now := typed(wrong, {2: "c", 5: "b"}), "a.csv")
    assert "another label" in cli("merge a.csv q.csv -l kind")
    assert load("a-labeled.csv").equals(typed(now, {0: "a"}))
    assert "would be lost" in cli("merge a.csv q.csv -l kind -o q.csv", 1)


def test_an_answer_confirms_a_guess(cli):
    save(shop(), "a.csv")
    fill(cli, "a.csv")
    cli(f"suggest a.csv {OPTIONS} -n 3 -o q.csv")
    n = (asked := load("q.csv"))["n"][0]
    assert asked["kind"].null_count() == 3
    save(typed(asked, {n: load("a.csv")["kind"][n]}), "q.csv")
    cli("merge a.csv q.csv -l kind -o a.csv")
    assert "21 labeled" in fill(cli, "a.csv")


def test_answers_that_a_spreadsheet_respelled(cli):
    Path("a.csv").write_text(
        "code,day,x,ok,kind\n007,2024-03-01,0.12345678912345,true,\n007,2024-03-02,1.50,true,\n"
        "1234567890123456789,2024-03-01,2,false,\n9,2024-03-01,2,false,01\n"
    )
    Path("q.csv").write_text(
        "row;code;day;x;ok;kind;note\n9;7;01.03.24;0,123456789;TRUE;1;\n"
        "9;7;2024-03-02;1,5;TRUE;2;sure\n9;1,23457E+18;3/1/2024;2;FALSE;1;\n"
    )
    cli("merge a.csv q.csv -l kind -o b.csv")
    assert pl.read_csv("b.csv", infer_schema=False)["kind"].to_list() == ["01", "2", "01", "01"]


def test_equal_rows_go_by_their_numbers_and_the_column_may_be_new(cli):
    Path("a.csv").write_text("town,size\n" + "Rome,1\n" * 3)
    Path("q.csv").write_text("row,town,size,kind\n7,Rome,1,b\n1,Rome,1,a\n")
    cli("merge a.csv q.csv -l kind")
    cli("merge a-labeled.csv q.csv -l kind")
    assert pl.read_csv("a-labeled.csv")["kind"].to_list() == ["a", "b", None]
    Path("other.csv").write_text("row,kind\n1,a\n")
    assert "lacks the columns" in cli("merge a-labeled.csv other.csv -l kind", 1)

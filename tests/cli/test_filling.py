"""fill, train, predict and demo, as a user runs them."""

import io
import re
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
import xlsxwriter

import priory
from priory.cli import run
from priory.data import sampling
from priory.io.files import file_format, file_source, multi_file
from priory.io.files.formats import delimited

NAIVE = "--model naive"


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, and return all that it printed."""
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        found = run(line.split())
        out, err = capsys.readouterr()
        assert found == status, err
        return out + err

    return command


def shop(n_rows=60, blank=3):
    """Every third label is blank. The price tells the label."""
    lines = ["code;price;city;kind"]
    for at in range(n_rows):
        label = "" if at % blank == 0 else ["cheap", "dear"][at % 2]
        price = f"{1 + 8 * (at % 2)},{at % 7}0"
        lines.append(f"00{at % 5};{price};{['Zürich', ' Paris'][at % 4 // 2]};{label}")
    Path("shop.csv").write_bytes("\r\n".join([*lines, ""]).encode("cp1252"))
    return [line.split(";") for line in lines]


def cells(path):
    return [line.split(";") for line in Path(path).read_text("cp1252").splitlines()]


def test_jobs_also_bounds_the_threads_of_polars(cli):
    shop()
    script = f"""
from priory.cli import run
assert run("train shop.csv -l kind {NAIVE} --jobs 1".split()) == 0
import polars
assert polars.thread_pool_size() == 1
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_fill_changes_only_the_blank_labels(cli):
    before = shop()
    said = cli("fill shop.csv --label KIND")
    header, *after = cells("shop-filled.csv")
    assert header == [*before[0], "kind_confidence", "kind_filled", "kind_filled_as"]
    for at, (old, new) in enumerate(zip(before[1:], after, strict=True)):
        assert new[:4] == [*old[:3], ["cheap", "dear"][at % 2]]
        if old[3]:
            assert new[4:] == ["", "false", ""]
        else:
            assert re.fullmatch(rf"[01],\d+;true;{new[3]}", ";".join(new[4:]))
    for fact in [
        "60 rows, 40 labeled",
        "numbers +price",
        "categories +code, city",
        "Filled 20 rows",
    ]:
        assert re.search(fact, said)
    assert "Expected accuracy" in said


def test_an_output_that_was_not_named_replaces_nothing(cli):
    shop()
    Path("shop-filled.csv").write_text("an hour of corrections")
    assert "pass -o shop-filled.csv" in cli("fill shop.csv -l kind", 1)
    assert Path("shop-filled.csv").read_text() == "an hour of corrections"


def test_doubtful_rows_stay_blank(cli):
    Path("a.csv").write_text("x,y\n" + "p,a\nq,b\n" * 20 + "p,\nnew,\n")
    assert "Left 1 blank" in cli(f"fill a.csv -l y -o b.csv --min-confidence 0.8 --proba {NAIVE}")
    sure, doubtful = pl.read_csv("b.csv", infer_schema_length=None).tail(2).rows()
    assert (sure[1], sure[3]) == ("a", True)
    assert doubtful == ("new", None, 0.5, False, 0.5, 0.5, None)


@pytest.mark.parametrize(
    "pair",
    [(-1, 1), (3, 7), (0.5, 1.5), (False, True), ("01", "1"), (date(2024, 1, 1), date(2024, 1, 2))],
)
@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_labels_come_back_as_given(cli, pair, name):
    def save(frame, path):
        frame.write_csv(path) if name == "a.csv" else frame.write_parquet(path)

    def load(path):
        return pl.read_csv(path, infer_schema=False) if name == "a.csv" else pl.read_parquet(path)

    x = ["p", "q"] * 6
    save(pl.DataFrame({"x": x, "y": [*pair * 5, None, None]}), name)
    save(pl.DataFrame({"x": x, "y": pair * 6}), f"whole-{name}")
    cli(f"fill {name} -l y -o filled-{name} {NAIVE}")
    cli(f"train {name} -l y {NAIVE}")
    cli(f"predict a.priory {name} -o predicted-{name}")
    whole = load(f"whole-{name}")["y"]
    assert load(f"filled-{name}")["y"].equals(whole, check_dtypes=True)
    assert load(f"predicted-{name}")["prediction"].equals(whole, check_dtypes=True)


@pytest.mark.parametrize("model", ["auto", "naive", "tree", "neural"])
def test_the_models_schema_types_the_file_to_predict(cli, model):
    Path("a.csv").write_text("code,size,town,y\n" + "01,1,Rome,a\n2,2,Oslo,b\n01,3,Rome,a\n" * 9)
    cli(f"train a.csv -l y --model {model}")
    Path("plain.csv").write_text("code,size,town\n2,,Oslo\n01,,Rome\n")
    Path("other.csv").write_text("TOWN;extra;Size;Code\nOSLO ;1;;2\n")
    plain, other = (cli(f"predict a.priory {name}.csv").splitlines() for name in ("plain", "other"))
    assert other[1].split(";")[-2:] == plain[1].split(",")[-2:]
    assert other[1].startswith("OSLO ;1;;2;b;")
    Path("less.csv").write_text("code,town\n2,Oslo\n")
    assert "no column 'size', which the model needs" in cli("predict a.priory less.csv", 1)


def test_a_model_from_python_predicts_the_same_here(cli):
    frame = pl.DataFrame({"country": ["NA", "ZA"] * 5, "ok": ["Yes", "No"] * 5, "n": range(10)})
    model = priory.NaiveBayes().fit(frame, [3, 7] * 5)
    model.save("m.priory")
    frame.write_csv("a.csv")
    cli("predict m.priory a.csv --proba -o b.csv")
    found = pl.read_csv("b.csv").select("p_3", "p_7").to_numpy()
    np.testing.assert_allclose(found, model.predict_proba(frame), atol=1e-6)


def test_pipes_carry_only_rows(cli, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"x,y\np,a\nq,b\np,\n")))
    assert run(["fill", "-", "-l", "y", "--model", "naive"]) == 0
    assert pl.read_csv(capsys.readouterr().out.encode())["y"].to_list() == ["a", "b", "a"]


def test_text_formats_are_filled_in_their_own_form(cli):
    good, bad = "a fine and lovely film to see", "a dull and awful film to miss"
    Path("a.txt").write_text(f"__label__good {good}\n__label__bad {bad}\n" * 2 + "awful and dull\n")
    cli(f"fill a.txt {NAIVE}")
    assert Path("a-filled.txt").read_text().endswith("\n__label__bad awful and dull\n")
    Path("a.svm").write_text("+1 1:2\n-1 2:3\n" * 3 + "2:2\n")
    cli(f"fill a.svm {NAIVE}")
    assert Path("a-filled.svm").read_text().endswith("\n-1 2:2\n")
    cli(f"train a.svm {NAIVE}")
    assert "would lose its labels" in cli("predict a.priory a.svm -o a.svm", 1)
    Path("new.svm").write_text("1:2 9:1\n")
    assert ",+1," in cli("predict a.priory new.svm")


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.parametrize(("model", "labeled"), [("naive", 0.9), ("tree", 0.02), ("auto", 0.2)])
def test_batches_do_not_change_the_model(cli, monkeypatch, name, model, labeled):
    rng = np.random.default_rng(0)
    y = np.repeat([2, 0, 1], 400)  # sorted by label, and so are the levels of "c"
    columns = {f"x{j}": rng.normal(y, 1.5).round(3) for j in range(4)}
    columns["c"] = [f"level {n}" for n in y + rng.integers(0, 4, len(y))]
    columns["y"] = ["abc"[n] if rng.random() < labeled else None for n in y]
    frame = pl.DataFrame(columns)
    (frame.write_csv if name == "a.csv" else frame.write_parquet)(name)

    def probabilities():
        cli(f"fill {name} -l y -o b.parquet --proba --model {model}")
        return pl.read_parquet("b.parquet").select("^y_p_.*$").to_numpy()

    monkeypatch.setattr(sampling, "_MOST_ROWS", 150)
    in_memory = probabilities()
    monkeypatch.setattr(multi_file, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(delimited, "SCAN_BYTES", 0)
    monkeypatch.setattr(file_source, "IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(file_format, "BLOCK_BYTES", 9_000 if name == "a.csv" else 3_000)
    np.testing.assert_allclose(probabilities(), in_memory, atol=2e-6)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fill absent.csv -l kind", "no file 'absent.csv'"),
        ("fill shop.csv", "--label; shop.csv has 'code', 'price'"),
        ("fill shop.csv -l knid", "did you mean 'kind'"),
        ("fill shop.csv -l kind --ignore code,price --ignore city", "no column to learn from"),
        ("fill shop.csv -l kind --type code", "COLUMN=KIND"),
        ("fill shop.csv -l kind -o nowhere/a.csv", "no folder nowhere"),
        ("fill shop.csv -l kind -o a.pdf", "must end in .csv"),
        ("fill blank.csv -l kind", "no row of blank.csv has a label"),
        ("train shop.csv -l kind -o shop.csv", "no name for a model"),
        ("predict shop.csv shop.csv", "not a priory model"),
        ("predict absent.priory shop.csv", "absent.priory: No such file"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(cli, line, cause):
    shop(blank=1)
    Path("shop.csv").rename("blank.csv")
    shop()
    said = cli(line, 1)
    assert cause in said
    assert said.count("\n") == 1


@pytest.mark.parametrize(
    "spell",
    [lambda n: f"{n % 120},50", lambda n: f"${500 * (n % 120)}", lambda n: f"id{n}"],
    ids=["cents", "dollars", "ids"],
)
def test_a_label_that_is_a_price_or_an_id_is_refused(cli, spell):
    Path("a.csv").write_text("x;y\n" + "".join(f"{n % 7};{spell(n)}\n" for n in range(190)))
    assert "pass --type y=category" in cli("train a.csv -l y", 1)
    cli(f"train a.csv -l y --type y=category {NAIVE}")


def test_many_numbered_classes_are_no_amounts(cli):
    Path("a.csv").write_text("x;y\n" + "".join(f"{n % 7};{n % 120}\n" for n in range(190)))
    cli(f"train a.csv -l y {NAIVE}")


def test_an_empty_column_is_not_asked_of_later_files(cli):
    Path("a.csv").write_text("x,y,\n" + "p,a,\nq,b,\n" * 5)
    assert re.search("empty, unused +column_3", cli(f"train a.csv -l y {NAIVE}"))
    Path("b.csv").write_text("x\nq\n")
    assert "q,b," in cli("predict a.priory b.csv")


def test_a_wrong_option_is_one_line_too(cli):
    assert cli("fill a.csv --min-confidence 90", 2).count("\n") == 1


def test_nothing_in_the_data_steers_the_terminal(cli, monkeypatch):
    Path("a.csv").write_text("[red]x\x1b[2J,y\n" + "p\x1b[2J,[/b]\x1b]0;t\x07\nq,b\n" * 3)
    said = cli(f"train a.csv -l y {NAIVE}")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    said += cli("predict a.priory a.csv")
    assert not re.search("[\x07\x1b]", said)
    assert r"[red]x\x1b[2J" in said


def test_the_demo_beats_chance_by_far(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    said = cli("demo")
    assert "$ priory fill " in said
    assert float(re.search(r"([\d.]+)% right", said)[1]) > 80


@pytest.mark.parametrize(
    ("line", "heavy"),
    [
        ("--help", {"numpy", "polars", "numba", "rich"}),
        ("fill shop.csv -l kind", {"sklearn", "pandas", "pyarrow"}),
        ("fill shop.parquet -l kind", {"sklearn", "pandas"}),
    ],
)
def test_start_up_imports_nothing_heavy(cli, line, heavy):
    shop()
    priory.read("shop.csv", label="kind").write_parquet("shop.parquet")
    cli(line + " -o warm.csv" * line.startswith("fill"))  # compiling imports SciPy
    code = f"import sys, priory.cli; assert not priory.cli.run({line.split()}); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not heavy.intersection(done.stdout.splitlines()[-1].split())


DONE = {"Note": ["x"] * 12, "size": [1, 9] * 6, "team": [3, 7] * 6}


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_labeled_rows_in_another_file(cli, ending):
    def save(cells, name):
        getattr(pl.DataFrame(cells), f"write_{ending}")(f"{name}.{ending}")

    save(DONE, "done")
    save({"who": ["p", "q"], "SIZE": [9, 1]}, "new")
    line = f"fill new.{ending} --labeled done.{ending} -l team {NAIVE}"
    assert "Left out 'Note', 'who'" in cli(line)
    found = getattr(pl, f"read_{ending}")(f"new-filled.{ending}")
    assert found.columns == [
        "who",
        "SIZE",
        "team",
        "team_confidence",
        "team_filled",
        "team_filled_as",
    ]
    assert found["team"].to_list() == [7, 3]
    assert "holds the labeled rows" in cli(f"{line} -o done.{ending}", 1)


@pytest.mark.parametrize("label", [{}, {"team": [None, None]}])
def test_labeled_rows_on_another_sheet(cli, label):
    with xlsxwriter.Workbook("a.xlsx") as book:
        pl.DataFrame(DONE).write_excel(book, "Done")
        pl.DataFrame({"size": [9, 1], **label}).write_excel(book, "New")
    line = f"fill a.xlsx -l team --labeled-sheet Done -o a.xlsx {NAIVE}"
    assert "name the sheet to fill with --sheet" in cli(line, 1)
    assert "a.xlsx (sheet 'New')" in cli("fill a.xlsx -l team --sheet New", 1)
    cli(f"{line} --sheet New")
    done, new = openpyxl.load_workbook("a.xlsx")
    assert list(done.values) == [tuple(DONE), *zip(*DONE.values(), strict=True)]
    assert [row[:2] for row in new.values] == [("size", "team"), (9, 7), (1, 3)]


def test_the_weights_of_arff_count(cli):
    head = "@relation r\n@attribute x {p}\n@attribute y {a,b}\n@data\n"
    Path("a.arff").write_text(head + "p,a\n" * 3 + "p,b,{20}\np,b,{20}\np,?\n")
    cli(f"fill a.arff -l y {NAIVE}")
    assert priory.read("a-filled.arff")["y"][-1] == "b"

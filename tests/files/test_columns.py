from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from priory import NaiveBayes
from priory.data.typer.inference import ColumnSpec
from priory.errors import InputError
from priory.io.files import DataFile, Reading, file_format, multi_file


@pytest.fixture
def column(saved):
    """The values and the notes of a column with these cells."""

    def read(cells, kind=None, **options):
        text = "x\tn\n" + "".join(f"{cell}\t1\n" for cell in cells)
        file = DataFile(saved(text, "a.tsv"), Reading(**options), types={"x": kind} if kind else {})
        return file.whole().features["x"].to_list(), " ".join(file.notes)

    return read


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1e3", "-.5", "+2", "inf"], [1000, -0.5, 2, float("inf")]),
        (["1,5", "1.000,25", "3"], [1.5, 1000.25, 3]),
        (["1 234,5", "1\u00a0000", "1'000"], [1234.5, 1000, 1000]),
        (["1,234,567", "12,34,567"], [1234567, 1234567]),
        (["$1,200.50", "-$3", "(4.5)", "5-", "\u22126"], [1200.5, -3, -4.5, -5, -6]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["12 kg", "7.5 kg"], [12, 7.5]),
        (["1", "NA", "?", " ", "-", "nan"], [1, None, None, None, None, None]),
        (["Yes", "no", "NO", ""], [True, False, False, None]),
        (["TRUE", "False"], [True, False]),
        (["Y", "N"], [True, False]),
        (["F", "F"], ["F", "F"]),
        (["2", "3", "5+", "5+"] * 20, ["2", "3", "5+", "5+"] * 20),
        (["12 kg", "7 lb"], ["12 kg", "7 lb"]),
        (["1.2.3", "1.10.4"], ["1.2.3", "1.10.4"]),
        (["None", "Some"], ["None", "Some"]),
    ],
)
def test_values(column, cells, values):
    assert column(cells)[0] == values


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31",
        "2024/1/31",
        "31/01/2024",
        "1/31/24",
        "31.01.2024",
        "31-Jan-24",
        "January 31, 2024",
        "Wednesday, January 31st, 2024",
        "31st Jan 2024",
        "31JAN2024",
        "2024-Jan-31",
    ],
)
def test_dates(column, cell):
    assert column([cell, ""])[0] == [date(2024, 1, 31), None]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31 13:05",
        "2024-01-31T15:05:00+02:00",
        "1/31/2024 1:05 PM",
        "Wed, 31 Jan 2024 13:05:00 GMT",
        "2024-01-31T13:05:00.0Z",
        "2024/01/31 3:05:00 PM GMT+2",
        "Jan 31, 2024 at 8:05\u202fa.m. EST",
        "Wed Jan 31 18:35:00 +0530 2024",
        "Wed Jan 31 2024 14:05:00 GMT+0100 (Central European Time)",
    ],
)
def test_times(column, cell):
    assert column([cell])[0] == [datetime(2024, 1, 31, 13, 5)]


@pytest.mark.parametrize("cell", ["Oct-93", "October 1993", "1993-10", "10/1993", "1993Q4"])
def test_months(column, cell):
    assert column([cell])[0] == [date(1993, 10, 1)]


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M:%S.%f", "%d/%m/%Y %I:%M:%S.%f %p", "%A, %B %d, %Y %H:%M:%S.%f"]
)
def test_many_times_at_once_are_read_as_python_reads_them(column, form):
    steps = np.random.default_rng(0).integers(2**53, size=300).tolist()
    moments = [datetime(1850, 1, 1) + timedelta(microseconds=step) for step in steps]
    cells = [moment.strftime(form) for moment in moments]
    assert column([*cells, "2023-02-29"])[0] == [*moments, None]


def test_ticked_boxes_are_no_decimals(saved):
    def first_column(*cells):
        text = "x\tn\n" + "".join(f"{cell}\t0.25\n" for cell in cells)
        return DataFile(saved(text, "a.tsv")).whole().features["x"].to_list()

    assert first_column("1", "2", "1,3", "2,5") == ["1", "2", "1,3", "2,5"]
    assert first_column("1", "2", "1,3", "3,3") == [1, 2, 1.3, 3.3]


def test_marks_among_numbers_cost_no_digit(column):
    cells = ["1.1e-10", "?", "#NAME?", "#SPILL!", "2.5e-10"]
    assert column(cells)[0] == [1.1e-10, None, None, None, 2.5e-10]
    assert column(["red", "#REF!"])[0] == ["red", None]


def test_versions_are_no_dates(column):
    assert column(["1.2.3", "10.11.12", "10.11.13"])[0] == ["1.2.3", "10.11.12", "10.11.13"]


def test_day_or_month_first_is_never_guessed(column):
    with pytest.raises(InputError, match=r"'01/02/2024' may have the day .* --dates dmy"):
        column(["01/02/2024"])
    assert column(["01/02/2024"], dates="mdy")[0] == [date(2024, 1, 2)]
    assert column(["01/02/2024", "13/02/2024"])[0][0] == date(2024, 2, 1)


def test_a_doubtful_comma_names_the_option(column):
    values, notes = column(["1,234"])
    assert values == [1234]
    assert "--decimal ','" in notes
    assert column(["1,234"], decimal=",") == ([1.234], "")


def test_codes_stay_codes(column):
    values, notes = column(["007", "12"])
    assert values == ["007", "12"]
    assert "--type x=number" in notes
    assert column(["007", "12"], "number")[0] == [7, 12]
    assert column(["1", "2"], "category")[0] == ["1", "2"]


def test_a_slip_among_numbers_is_missing_and_is_named(column):
    values, notes = column(["1", "2", "about 3", "4"])
    assert values == [1, 2, None, 4]
    assert "'about 3' in row 3" in notes


def test_spellings_merge_into_the_commonest(column):
    values, notes = column(
        ["PARIS", "Paris ", "Paris", "Paris", "M", "m", "Café", "Cafe\u0301", "Café"]
    )
    assert values == ["Paris"] * 4 + ["M", "m"] + ["Café"] * 3
    assert "'PARIS' as 'Paris'" in notes


def test_spaces_are_reported_only_where_they_merge_something(saved):
    file = DataFile(saved("a,b\n" + "x, p\nx, q\nx , p\n"))
    assert file.whole().features.rows() == [("x", "p"), ("x", "q"), ("x", "p")]
    assert file.notes[-1:] == ["In 'a', read 'x ' as 'x'."]


def test_namibia_is_not_lost(column):
    values, notes = column(["ZA", "NA", "BW"])
    assert values == ["ZA", "NA", "BW"]
    assert "--missing NA" in notes
    values, notes = column(["red", "NA"])
    assert values == ["red", None]
    assert "--missing ''" in notes
    assert column(["red", "NA"], missing=[""]) == (["red", "NA"], "")
    assert column(["5", "-999"], missing=["-999"]) == ([5, None], "")


@pytest.mark.parametrize("labels", [["-1", "1"], ["+1", "-1"], ["01", "1"], ["true", "false"]])
def test_labels_stay_as_typed(saved, labels):
    path = saved(f"x,y\n1,{labels[0]}\n2,{labels[1]}\n3, \n")
    assert DataFile(path, label="y").whole().labels.to_list() == [*labels, None]


def test_a_model_types_the_file(saved):
    known = {
        "code": ColumnSpec("category", pl.Series(["01", "2", "NA"])),
        "size": ColumnSpec("number"),
        "answer": ColumnSpec("category", pl.Series(["Yes", "No", "Maybe"])),
        "id": ColumnSpec("ignore"),
    }
    file = DataFile(saved("ANSWER,extra,Size,code\nyes,1,,2\nNo,2,,NA\n"), known=known)
    features = file.whole().features
    assert features.schema == {"code": pl.String, "size": pl.Float64, "answer": pl.String}
    assert features.rows() == [("2", None, "Yes"), ("NA", None, "No")]
    with pytest.raises(InputError, match="no column 'size', which the model needs"):
        DataFile(saved("answer,code\nyes,2\n"), known=known)


@pytest.fixture
def short_sample(monkeypatch):
    monkeypatch.setattr(multi_file, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(file_format, "BLOCK_BYTES", 200)


@pytest.mark.usefixtures("short_sample")
def test_what_comes_after_the_sample(saved):
    text = "late,n,y\n" + ",1,ham\n" * 300 + "2.5,2.5,Spam\n" * 50 + "3,x,SPAM\n"
    file = DataFile(saved(text), label="y")
    assert not file.in_memory
    batches = list(file.batches())
    assert pl.concat(b.features for b in batches).tail(2).rows() == [(2.5, 2.5), (3, None)]
    assert batches[-1].labels[-1] == "Spam"
    assert "'x' in row 351" in file.notes[-1]


@pytest.mark.usefixtures("short_sample")
def test_blank_labels_past_the_sample_make_na_a_class(saved):
    file = DataFile(saved("n,y\n" + "1,Asia\n1,NA\n" * 150 + "1,\n"), label="y")
    assert file.whole().labels.tail(2).to_list() == ["NA", None]


@pytest.mark.usefixtures("short_sample")
def test_a_column_that_turns_to_words_is_refused(saved):
    file = DataFile(saved("n,y\n" + "1,a\n" * 300 + "x,b\n" * 300))
    with pytest.raises(InputError, match=r"300 cells of 'n' are not numbers.*--type n=category"):
        list(file.batches())


def test_short_codes_in_mixed_case_are_classes_of_their_own():
    labels = ["hid", "hId", "hEd", "hed", "Hed", "hed"] * 5
    model = NaiveBayes().fit(np.arange(30.0)[:, None], labels)
    assert sorted(model.classes_) == ["hEd", "hId", "hed", "hid"]

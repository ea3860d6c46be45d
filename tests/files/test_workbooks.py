"""Reading sheets, and changing their cells. openpyxl is the independent reader."""

import re
import zipfile
from datetime import date, datetime, time
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
import xlsxwriter

from priory.errors import InputError
from priory.io.files import DataFile, read, write

SHEET = "xl/worksheets/sheet1.xml"
GRID = [["n", "y"], [1, "a"], [2, None], [3, "b"], [4, None]]


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(path, change, part=SHEET):
    contents = parts(path)
    contents[part] = change(contents[part])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def made(tmp_path):
    """Save a grid, after `more` has added to the workbook and the sheet."""

    def make(grid=GRID, more=lambda book, sheet: None):
        with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
            sheet = book.add_worksheet("Data")
            for at, row in enumerate(grid):
                sheet.write_row(at, 0, row)
            more(book, sheet)
        return path

    return make


def filled(path, labels=("a", "b", "b", "a"), **added):
    file = DataFile(path)
    columns = {name: pl.Series(cells) for name, cells in {"y": labels, **added}.items()}
    write(path, [file.whole().cells.with_columns(**columns)], file)
    return openpyxl.load_workbook(path)["Data"]


@pytest.mark.filterwarnings("ignore:.*extension is not supported")
def test_every_byte_but_those_of_the_filled_cells_stays(made):
    def more(book, sheet):
        lists = book.add_worksheet("Lists")
        lists.write_column(0, 0, ["a", "b", "=SUM(Data!A:A)"])
        sheet.data_validation("B2:B5", {"validate": "list", "source": "=Lists!$A$1:$A$2"})
        sheet.add_sparkline("F1", {"range": "Data!A2:A5"})
        sheet.write_formula("A3", "=A2+1", None, 2)
        sheet.write_comment("A1", "a count")
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Data!$A$2:$A$5"})
        sheet.insert_chart("H1", chart)

    before = parts(path := made(more=more))
    assert [cell.value for cell in filled(path)["B"]] == ["y", "a", "b", "b", "a"]
    after = parts(path)
    after[SHEET] = re.sub(rb'<c r="B[35]".*?</c>', b"", after[SHEET])
    assert after == before


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
        lambda xml: re.sub(rb' r="\w+"', b"", xml),
        lambda xml: xml.replace(b"<c ", b"\n  <c ").replace(b"<row ", b"\n<row "),
    ],
    ids=["prefixes", "no references", "indented"],
)
def test_sheets_as_other_programs_write_them(made, change):
    odd = "<&> =1"
    sheet = filled(rewritten(made(), change), ["a", odd, "b", "a"], sure=[None, 0.5, None, 1.0])
    assert list(sheet.values)[::2] == [("n", "y", "sure"), (2, odd, 0.5), (4, "a", 1)]


def test_a_label_is_stored_as_its_like(made):
    sheet = filled(
        made([["n", "y"], [1, 7], [2, None], [3, "8"], [4, None], [5, "x"]]), list("7788x")
    )
    assert [cell.value for cell in sheet["B"]] == ["y", 7, 7, "8", "8", "x"]


def test_a_formula_that_gave_a_blank_gives_way_and_its_copies_stay(made):
    cells = {
        b'<c r="B3"': b' t="str"><f t="shared" ref="B3:B4" si="0">IF(A3>2,"b","")</f><v></v></c>',
        b'<c r="B4"': b' t="str"><f t="shared" si="0"/><v>b</v></c>',
    }
    path = made([*GRID[:2], [2, "x"], *GRID[3:]])
    rewritten(
        path, lambda xml: re.sub(rb'(<c r="B[34]").*?</c>', lambda c: c[1] + cells[c[1]], xml)
    )
    assert [cell.value for cell in filled(path)["B"]] == ["y", "a", "b", '=IF(A4>2,"b","")', "a"]


def test_new_columns_spare_formulas_that_have_no_value_yet(made):
    book = openpyxl.load_workbook(path := made())
    book["Data"]["C3"] = "=A3*2"
    book.save(path)
    assert list(filled(path, sure=[None, 0.5, None, 1.0]).values)[2] == (2, "b", "=A3*2", 0.5)


def test_a_merged_label_is_that_of_all_its_rows(made):
    def more(book, sheet):
        sheet.merge_range("B2:B3", "a")
        sheet.merge_range("B5:B6", "")

    path = made([*GRID, [5]], more)
    assert read(path)["y"].to_list() == ["a", "a", "b", None, None]
    sheet = filled(path, list("aabab"))
    assert [cell.value for cell in sheet["B"]] == ["y", "a", None, "b", "a", "b"]
    assert list(map(str, sheet.merged_cells.ranges)) == ["B2:B3"]


def test_merged_group_titles_and_a_repeated_header(made):
    def more(book, sheet):
        sheet.merge_range("A1:B1", "Sizes")
        sheet.merge_range("C1:D1", "Answers")

    names, rows = ["w", "h", "why", "y"], [[n, n / 2, f"so {n}", "ab"[n % 2]] for n in range(30)]
    frame = read(made([[], names, *rows[:9], names, *rows[9:]], more))
    assert (frame.columns, frame.rows()) == (names, list(map(tuple, rows)))


@pytest.mark.parametrize("error", [b"#NAME?", b"#SPILL!", b"#DIV/0!"])
def test_an_error_value_is_a_missing_cell(made, error):
    cell = b'<c r="A2" t="e"><f>A9</f><v>%b</v></c>' % error
    path = rewritten(made(), lambda xml: re.sub(rb'<c r="A2".*?</c>', cell, xml))
    assert read(path)["n"].to_list() == [None, 2, 3, 4]
    filled(path)
    assert cell in parts(path)[SHEET]


def test_a_word_among_numbers_costs_them_no_digit(made):
    values = [1.1e-10, 0.123456789012345, 3.0]
    assert read(made([["x"], *([v] for v in values), ["?"]]))["x"].to_list() == [*values, None]


def test_a_hidden_sheet_is_passed_over_and_errors_name_the_sheet(made):
    def more(book, sheet):
        hidden = book.add_worksheet("Old")
        hidden.write_column(0, 0, ["z", *range(50)])
        hidden.hide()

    path = made(more=more)
    assert read(path).columns == ["n", "y"]
    assert read(path, sheet="old").columns == ["z"]
    with pytest.raises(InputError, match=r"a\.xlsx \(sheet 'Data'\) has no column 'z'"):
        read(path, label="z")


def test_times_of_day_have_no_date(made, tmp_path):
    def more(book, sheet):
        sheet.write_column("C2", [time(9, 30)] * 4, book.add_format({"num_format": "hh:mm"}))

    file = DataFile(made([["n", "y", "at"], *GRID[1:]], more))
    write(tmp_path / "b.csv", [file.whole().cells], file)
    assert (tmp_path / "b.csv").read_text().splitlines()[1] == "1,a,09:30:00"


def test_what_a_sheet_cannot_hold_becomes_text(tmp_path):
    long = "1234567890.1234567891"
    cells = {"x": [Decimal(long)], "old": [date(1850, 1, 2)], "new": [date(2020, 1, 2)]}
    pl.DataFrame(cells).write_parquet(tmp_path / "a.parquet")
    file = DataFile(tmp_path / "a.parquet")
    write(tmp_path / "b.xlsx", [file.whole().cells], file)
    row = list(openpyxl.load_workbook(tmp_path / "b.xlsx").active.values)[1]
    assert row == (long, "1850-01-02", datetime(2020, 1, 2))


def test_macros_are_kept(made, tmp_path):
    kinds = (
        b"openxmlformats-officedocument.spreadsheetml.sheet.main",
        b"ms-excel.sheet.macroEnabled.main",
    )
    path = rewritten(made(), lambda xml: xml.replace(*kinds), "[Content_Types].xml")
    file = DataFile(path.rename(tmp_path / "a.xlsm"))
    write(tmp_path / "b.xlsm", [file.whole().cells], file)
    assert parts(tmp_path / "b.xlsm") == parts(tmp_path / "a.xlsm")
    with pytest.raises(InputError, match="lose its macros"):
        write(tmp_path / "b.xlsx", [file.whole().cells], file)

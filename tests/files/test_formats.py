import gzip
import json
import zipfile
from datetime import date

import openpyxl
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from priory.errors import InputError
from priory.io.files import DataFile, file_format, read, write

TABLE = pl.DataFrame(
    {
        "size": [1.5, None, 0.1234567890123],
        "n": [1, 2, 3],
        "color": ["dark red", "it's, blue", None],
        "label": ["a", None, "b"],
    }
)


def copy(source, target, **options):
    file = DataFile(source, **options)
    write(target, (batch.cells for batch in file.batches()), file)
    return target


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for grid in sheets:
        sheet = book.create_sheet()
        for row in grid:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "name", ["a.csv", "a.tsv", "a.csv.gz", "a.parquet", "a.XLSX", "a.jsonl", "a.json", "a.arff.gz"]
)
def test_every_format_gives_back_what_was_written(tmp_path, name):
    TABLE.write_parquet(tmp_path / "source.parquet")
    assert_frame_equal(read(copy(tmp_path / "source.parquet", tmp_path / name)), TABLE)


@pytest.mark.parametrize("index", [range(5, 8), [9, 2, 4]])
def test_the_index_of_pandas_is_kept_and_is_no_feature(tmp_path, index):
    path = tmp_path / "a.parquet"
    pd.DataFrame({"x": [1, 2, 3]}, index=index).to_parquet(path)
    assert DataFile(path).features == ["x"]
    assert pd.read_parquet(copy(path, path)).index.tolist() == list(index)


def test_a_name_may_hold_a_nul(saved, tmp_path):
    path = copy(saved("width\0,b\n1,2\n"), tmp_path / "a.parquet")
    assert read(path).columns == ["width\ufffd", "b"]


def test_a_folder_of_tables_is_one_table(saved, tmp_path):
    for name in ["parts/0.csv", "parts/1.csv", "parts/_SUCCESS"]:
        saved("a,b\n1,2\n", name)
    assert read(tmp_path / "parts").rows() == [(1, 2)] * 2


def test_parquet_with_a_damaged_string_is_refused(tmp_path):
    pl.DataFrame({"word": ["qqqq"]}).write_parquet(
        path := tmp_path / "a", compression="uncompressed"
    )
    path.write_bytes(path.read_bytes().replace(b"qqqq", b"qqq\xd6"))
    with pytest.raises(InputError, match="not a whole Parquet file"):
        read(path)


def test_parquet_streams_in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(file_format, "BLOCK_BYTES", 1)
    TABLE.write_parquet(tmp_path / "a[1].parquet")
    assert_frame_equal(read(tmp_path / "a[1].parquet"), TABLE)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("code;price;label\r\n007;1,50;Zürich\r\n 8 ;2,00; b\r\n", "cp1252"),
        ("Report\n\na,a,,b\n007,1.50,?,é\nTotal,1.50,,\n", "utf-8-sig"),
        ('a\tb\n1\t"two\nlines"\n', "utf-16"),
        ('a\tb\n1\t"Hi" she said\n2\t5" disk\n', "utf-8"),
    ],
)
def test_cells_come_back_as_typed(saved, text, encoding):
    path = saved(text.encode(encoding))
    assert copy(path, path).read_bytes() == text.encode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_first_accent_may_come_late(saved, encoding):
    content = ("a,b\n" + f"{'x' * 99},1\n" * 11_000 + "é,2\n").encode(encoding)
    path = saved(content)
    assert read(path).row(-1) == ("é", 2)
    assert copy(path, path).read_bytes() == content


def test_json_values_come_back_as_typed(saved, tmp_path):
    records = [{"id": 2**70, "tags": ["a"], "x": "007"}, {"id": 1, "tags": {"b": 1}, "x": 7}]
    lines = [json.dumps(record | {"n": n}) for record, n in zip(records, [1, 1.5], strict=True)]
    path = saved("\n".join(lines), "a.jsonl")
    assert copy(path, path).read_text().splitlines() == lines


def test_no_text_becomes_a_formula(saved, tmp_path):
    texts = ["=1+1", "{=A1}", "http://example.org", "007", "<r>x</r>", "@SUM(A1)"]
    path = copy(saved("=x,n\n" + "".join(f"{t},2\n" for t in texts)), tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(path).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [
        (t, "s") for t in ["=x", *texts]
    ]
    assert sheet["B2"].value == 2


def test_a_workbook_as_people_lay_it_out(tmp_path):
    grid = [
        ["Report"],
        [],
        ["day", "n", "code"],
        [date(2024, 1, 2), "1", "01"],
        [],
        [None, 2.5, "2"],
    ]
    path = workbook(tmp_path / "a.xlsx", [["Notes"]], grid)
    assert read(path).rows() == [(date(2024, 1, 2), 1, "01"), (None, 2.5, "2")]
    with pytest.raises(InputError, match="no sheet 'x'"):
        read(path, sheet="x")


def test_a_workbook_keeps_its_layout_its_formats_and_its_other_sheets(tmp_path):
    grid = [
        [None, "Report"],
        [],
        [None, "code", "y"],
        [None, 7, "a"],
        [],
        [None, 8],
        [None, 9, "b"],
    ]
    book = openpyxl.load_workbook(path := workbook(tmp_path / "a.xlsx", grid, [["Notes"]]))
    book.active["B4"].number_format = "000"
    book.active["C3"].font = openpyxl.styles.Font(bold=True)
    book.active.merge_cells("C5:C6")
    book.save(path)
    file = DataFile(path)
    added = {"y": pl.Series(["a", "=b", "b"]), "sure": pl.Series([None, 0.5, None])}
    write(path, [file.whole().cells.with_columns(**added)], file)

    sheet, notes = openpyxl.load_workbook(path)
    assert [row[1:] for row in sheet.values] == [
        ("Report", None, None),
        (None, None, None),
        ("code", "y", "sure"),
        (7, "a", None),
        (None, None, None),
        (8, "=b", 0.5),
        (9, "b", None),
    ]
    assert (sheet["B4"].number_format, sheet["C6"].data_type) == ("000", "s")
    assert sheet["D3"].font.bold
    assert notes["A1"].value == "Notes"


def test_a_stray_cell_in_the_far_corner_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="reaches to XFD1048576"):
        read(tmp_path / "a.xlsx")


def test_records_that_share_no_keys_are_refused(saved):
    with pytest.raises(InputError, match="cells are over the limit"):
        read(saved("".join(f'{{"k{at}": 1}}\n' for at in range(10_001)), "a.jsonl"))


def test_a_derived_table_gets_neither_titles_nor_totals(saved, tmp_path):
    file = DataFile(saved("Report\n\na,b,c\nx,1,p\ny,2,q\nTotal,3,\n"))
    write(tmp_path / "b.csv", [pl.DataFrame({"row": [1]})], file)
    assert (tmp_path / "b.csv").read_text() == "row\n1\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.svm", "# about\n1 1:2\n"),
        ("a.arff", "% about\n@relation r\n@attribute n real\n@data\n1\n"),
    ],
)
def test_comments_are_not_overwritten(saved, name, content):
    with pytest.raises(InputError, match="would lose its comments"):
        copy(saved(content, name), saved(content, name))


def test_sparse_arff(saved):
    text = """% about
@relation r
@attribute 'a b' {0,1}
@attribute n integer
@attribute day date "yyyy-MM-dd"
@data
{0 1, 2 2024-01-02}
{1 2.5, 2 ?}
"""
    assert read(saved(text, "data")).rows() == [("1", 0, date(2024, 1, 2)), ("0", 2.5, None)]


def test_svmlight_stays_sparse(saved):
    path = saved(gzip.compress(b"# about\n+1 qid:1 1:0.5 3:2 # c\n-1\n2:1\n"), "data.gz")
    batch = DataFile(path).whole()
    assert batch.labels.to_list() == ["+1", "-1", None]
    assert batch.features.toarray().tolist() == [[0, 0.5, 0, 2], [0] * 4, [0, 0, 1, 0]]
    assert read(path).columns == ["label", "1", "2", "3"]


def test_fasttext_lines(saved):
    text = "a loose one, with a comma\n__label__good so fine\n__label__bad awful\n"
    path = saved(text, "a.txt")
    assert read(path).rows()[:2] == [(None, "a loose one, with a comma"), ("good", "so fine")]
    assert copy(path, path).read_text() == text


def test_plain_lines(saved):
    lines = ["so fine, so good", "it was awful", "not bad at all"]
    assert read(saved("\n".join(lines), "a.txt"))["text"].to_list() == lines


def test_a_folder_with_a_subfolder_a_class(saved, tmp_path):
    saved("fine", "mail/ham/1.txt")
    saved("café".encode("cp1252"), "mail/spam/old/2.txt")
    saved("loose", "mail/3.txt")
    saved("junk", "mail/.DS_Store")
    saved(bytes(range(256)), "mail/ham/picture.png")
    file = DataFile(tmp_path / "mail")
    assert file.whole().cells.rows() == [
        ("3.txt", "loose", None),
        ("ham/1.txt", "fine", "ham"),
        ("spam/old/2.txt", "café", "spam"),
    ]
    assert file.features == ["text"]
    assert "picture.png" in file.notes[-1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.parquet", "PAR1 cut", "not a whole Parquet file"),
        ("a.xlsx", "PK\x03\x04 cut", "not a whole spreadsheet"),
        ("a.jsonl", '{"a": 1}\n{"a": \n', "line 2 is not JSON"),
        ("a.jsonl", "1\n", "must be an object"),
        ("a.arff", "@relation r\n@attribute a {x}\n@data\ny\n", "line 4 is not valid ARFF"),
        ("a.svm", "1 1:x\n", "'1:x' is not an index:value pair"),
        ("a.txt", "__label__a text __label__b\n", "at its start"),
    ],
)
def test_a_damaged_file_names_the_cause(saved, name, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content, name))


def test_a_failed_write_leaves_the_input_intact(saved):
    path = saved("a,b\n1,2\n")
    file = DataFile(path)

    def frames():
        yield file.whole().cells.with_columns(c=3)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(path, frames(), file)
    assert path.read_text() == "a,b\n1,2\n"


def test_a_file_that_changed_meanwhile_is_not_replaced(saved, tmp_path):
    file = DataFile(path := saved("a,b\n1,\n"))
    path.write_text("a,b\n1,\n2,new\n")
    with pytest.raises(InputError, match=r"was changed .* is in .*data-result\.csv"):
        write(path, [file.whole().cells.fill_null("x")], file)
    assert path.read_text() == "a,b\n1,\n2,new\n"
    assert (tmp_path / "data-result.csv").read_text() == "a,b\n1,x\n"


def test_json_records_change_only_where_they_are_filled(saved):
    lines = [
        '{"x": "1", "n": 1.0, "long": 0.12345678901234567890, "y": "a"}',
        '{"n": 1, "x": 1, "deep": {"k": [1.50, null, true]}}',
    ]
    file = DataFile(path := saved("\n".join(lines), "a.jsonl"))
    write(path, [file.whole().cells.with_columns(y=pl.lit("a"))], file)
    assert path.read_text().splitlines() == [lines[0], lines[1][:-1] + ', "y": "a"}']


@pytest.mark.parametrize("name", ["a.xls", "a.xlsx"])
def test_text_under_the_name_of_a_spreadsheet(saved, name):
    path = saved("a\tb\n1\tx\n", name)
    assert read(path).rows() == [(1, "x")]
    assert copy(path, path).read_text() == "a\tb\n1\tx\n"


@pytest.mark.parametrize(
    ("start", "what"),
    [
        (b"<stata_dta><header>", "a Stata file"),
        (b"\x72\x02\x01\0", "a Stata file"),
        (b"$FL2@(#) SPSS DATA FILE", "an SPSS file"),
        (gzip.compress(b"RDX3\nX\n", mtime=0), "an R data file"),
        (b"<html><table>", "a web page"),
    ],
)
def test_a_file_of_another_kind_is_named(saved, start, what):
    with pytest.raises(InputError, match=f"is {what}"):
        read(saved(start, "a.xls"))


def test_a_zip_archive_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "a,b\n1,2\n")
    with pytest.raises(InputError, match="unpack it"):
        read(tmp_path / "a.zip")


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gb18030", ["这个产品非常好用", "北京市"]),
        ("cp1251", ["хороший товар", "Москва"]),
        ("cp932", ["とても良い商品です", "東京"]),
        ("cp1252", ["ação não", "São Paulo"]),
        ("cp1252", ["£5 “so”", "é"]),
    ],
)
def test_an_encoding_is_found_and_named(saved, encoding, words):
    content = ("n,text\n" + "".join(f"{n},{words[n % 2]}\n" for n in range(20))).encode(encoding)
    file = DataFile(path := saved(content))
    assert file.whole().cells["text"].to_list()[:2] == words
    assert encoding in file.notes[0]
    assert copy(path, path).read_bytes() == content


def test_a_partitioned_folder_is_one_table_with_its_keys(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 3], "c": ["a/b", "d", None], "year": [2023, 2024, 2024]})
    frame.to_parquet(tmp_path / "sales", partition_cols=["c", "year"])
    found = read(tmp_path / "sales").select("x", "c", "year").sort("x")
    assert found.rows() == [(1, "a/b", 2023), (2, "d", 2024), (3, None, 2024)]


def test_arff_as_its_format_says(saved, tmp_path):
    text = """@relation\tr % about
@attribute\tday\tdate "MM.dd.yyyy"
@attribute n numeric % a count
@attribute y {'5% a',b}
@data
01.02.2024,1,'5% a',{5} % heavy
03.04.2024\t2\tb
{0 05.06.2024, 2 b}, {0.5}
"""
    for path in (source := saved(text, "a.arff")), copy(source, tmp_path / "b.arff"):
        days = [date(2024, month, month + 1) for month in (1, 3, 5)]
        assert read(path).rows() == list(zip(days, [1, 2, 0], ["5% a", "b", "b"], strict=True))
        assert DataFile(path).rows.row_weights().to_list() == [5, 1, 0.5]

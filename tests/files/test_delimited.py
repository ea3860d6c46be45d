import gzip
import io

import pytest
from polars.testing import assert_frame_equal

from priory.errors import InputError
from priory.io.files import DataFile, Reading, file_format, read

CLEAN = """name,price,count,city,label
"Café, big",1234.5,12000,Zürich,spam
tea,0.25,3,New York,ham
milk,-12.75,45,Paris,
milk,8.5,,Paris,spam
"""
HEADER, _, BODY = CLEAN.partition("\n")


def separated(mark):
    return CLEAN.replace(",", mark).replace(f'"Café{mark} big"', "Café, big")


TWINS = {
    "semicolons": separated(";"),
    "tabs": separated("\t"),
    "pipes": separated("|"),
    "decimal commas": separated(";").replace(".", ","),
    "thousands points": separated(";")
    .replace(".", ",")
    .replace("1234", "1.234")
    .replace("12000", "12.000"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("12000", '"12,000"'),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "spaces": separated(" , ").replace("Café, big", ' "Café, big"'),
    "blank rows": "\n" + CLEAN.replace("\ntea", "\n\n  \n,,,,\ntea") + "\n\n",
    "title": "Sales in March\n\n" + CLEAN,
    "padded title": "Sales in March,,,,\n,,,,\n" + CLEAN,
    "export details": "Exported,2024-01-02\nBy,someone\n\n" + CLEAN,
    "comments": "# made by a program, for you\n" + CLEAN,
    "separator line": "sep=;\n" + separated(";"),
    "totals": CLEAN + "Total,1230.5,12048,,\n",
    "units": f"{HEADER}\n,EUR,pieces,,\n{BODY}",
    "question mark": CLEAN.replace("8.5,,", "8.5,?,"),
    "NA": CLEAN.replace("8.5,,", "8.5,NA,").replace("Paris,\n", "Paris,NA\n"),
    "separator after each row": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "absent last cell": CLEAN.replace("Paris,\n", "Paris\n"),
    "letter case": CLEAN.replace("Paris,spam", "Paris,spam ").replace("milk,8", " milk,8"),
}


@pytest.mark.parametrize("twin", TWINS)
def test_a_file_reads_as_its_clean_twin(saved, twin):
    clean = read(saved(CLEAN, "clean.csv"))
    assert clean.row(0) == ("Café, big", 1234.5, 12000, "Zürich", "spam")
    assert_frame_equal(read(saved(TWINS[twin])), clean)


@pytest.mark.parametrize(
    ("twin", "word"),
    [("blank rows", "5 blank rows"), ("title", "Sales"), ("totals", "Total"), ("units", "EUR")],
)
def test_no_row_is_dropped_without_a_word(saved, twin, word):
    file = DataFile(saved(TWINS[twin]))
    file.whole()
    assert any(word in note for note in file.notes)


def test_an_unlabeled_last_row_is_no_total(saved):
    assert read(saved("op,n,y\nsum,1,a\nmean,2,b\nsum,4,\n")).height == 3


def test_a_name_that_was_taken_for_data_names_the_option(saved):
    with pytest.raises(InputError, match="pass --header"):
        read(saved("a,y\np,x\nq,y\n"), label="y")


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert read("-").shape == (4, 5)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ('5" disk', '5" disk'),
        ('"Hi" she said', '"Hi" she said'),
        ('"x" or "y"', '"x" or "y"'),
        ('"say ""hi"", then\ngo"', 'say "hi", then\ngo'),
        (r'"say \"hi\", then"', 'say "hi", then'),
        ('"never closed', '"never closed'),
    ],
)
@pytest.mark.parametrize("block", [1, 1000])
def test_quotes(saved, monkeypatch, typed, meant, block):
    monkeypatch.setattr(file_format, "BLOCK_BYTES", block)
    cells = DataFile(saved(f"n,text\n1,{typed}\n2,b\n3,c\n")).whole().cells
    assert cells.rows() == [("1", meant), ("2", "b"), ("3", "c")]


def test_unbalanced_quotes_between_tabs_swallow_no_row(saved):
    text = 'ham\t"Go on\nspam\tWin now"\nham\t"Yes" he said\nham\tfine\n'
    assert read(saved(text, "messages"))["column_2"].to_list()[:2] == ['"Go on', 'Win now"']


def test_a_name_is_never_a_pattern(saved):
    frame = read(saved("^a$,*,^.*$,count\n1 kg,yes,2024-01-02,ab \n2 kg,no,,ab\n"))
    assert frame.columns == ["^a$", "*", "^.*$", "count"]
    assert frame.row(1) == (2, False, None, "ab")


def test_repeated_and_empty_names(saved):
    assert read(saved("a,a,,a_2\n1,2,3,4\n")).columns == ["a", "a_3", "column_3", "a_2"]


@pytest.mark.parametrize(
    ("text", "height"),
    [
        ("1,2.5,a\n3,4.5,b\n", 2),
        ("red,round\nred,long\ngreen,round\n", 3),
        ("0,1,2,label\n5.5,1.5,2.5,a\n3,4.5,1,b\n", 2),
        ("name,2019,2020,2021\nx,1,2,4\ny,3,4,1\n", 2),
        (",text\n0,good\n1,bad\n", 2),
        ("\tgood film\npos\tfine one\npos\tgreat\n", 2),
    ],
)
def test_header_or_none(saved, text, height):
    assert read(saved(text)).height == height


def test_a_doubtful_header_names_the_option_that_settles_it(saved):
    path = saved("apple,fruit\nleek,vegetable\n")
    assert "--no-header" in DataFile(path).notes[0]
    assert read(path, header=False).height == 2
    assert DataFile(path, label="Fruit").notes == []


@pytest.mark.parametrize("label", ["label", "LABEL", " Label", "5", "-1", "last"])
def test_a_label_by_name_or_position(saved, label):
    assert DataFile(saved(CLEAN), label=label).label == "label"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN, {"label": "lable"}, "did you mean 'label'"),
        (CLEAN, {"label": "0"}, "count from 1 to 5"),
        (CLEAN, {"types": {"city": "town"}}, "must be one of number"),
        (CLEAN + "a,1,2,b,c,d\n", {}, "starts 'a,1,2,b,c,d' has 6 cells for 5 columns"),
        ("", {}, "is empty"),
        ("\n \n", {}, "is empty"),
        (HEADER, {}, "no rows of data"),
        (bytes(range(256)), {}, "--encoding"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], {}, "cut short"),
        (CLEAN.encode("cp1252"), {"reading": Reading(encoding="utf-8")}, "not utf-8 throughout"),
    ],
)
def test_bad_input_names_its_cause(saved, content, options, message):
    with pytest.raises(InputError, match=message):
        DataFile(saved(content), **options)


def test_the_limit_on_a_cell(saved):
    with pytest.raises(InputError, match="a cell of 'text' is over the limit of 16 MB"):
        read(saved("n,text\n1," + "a" * (file_format.MAX_CELL_BYTES + 1) + "\n"))


def test_a_glob_lines_up_columns_by_name(saved, tmp_path):
    saved("x,y\n1,a\n", "part1.csv")
    saved("Y;X\nb;2\n", "part2.csv")
    assert read(tmp_path / "part*.csv").rows() == [(1, "a"), (2, "b")]
    saved("x,z\n1,a\n", "part3.csv")
    assert read(tmp_path / "part*.csv").rows() == [(1, "a", None), (2, "b", None), (1, None, "a")]
    assert "part1.csv lacks 'z'" in DataFile(tmp_path / "part*.csv").notes[0]
    saved("p,q\n1,a\n", "part4.csv")
    with pytest.raises(InputError, match=r"part4\.csv: it is not the same table"):
        read(tmp_path / "part*.csv")

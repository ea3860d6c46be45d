"""Where the table is, in files as programs and people lay it out."""

import pytest
from polars.testing import assert_frame_equal

from priory.io.files import DataFile, file_format, multi_file, read, write
from priory.io.files.formats import delimited

NAMES = "id,age,Q1,Q2,label\n"
ROWS = [
    f"R_{n},{20 + n},{'AB'[n % 2]}x,some words {n},{['yes', 'no', 'maybe'][n % 3]}\n"
    for n in range(30)
]
BODY = "".join(ROWS)
QUESTIONS = "Response ID,How old are you?,Which one do you use?,Why?,Would you come back?\n"
IMPORTS = ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(5)) + "\n"
QUOTED = '"id","age","Q1","Q2","label"\n'
DETAILS = 'Account,Checking\nBalance,"1,200.00"\n'


def joined(start, again=None):
    return start + "".join(ROWS[:12]) + (again or start) + "".join(ROWS[12:])


LAYOUTS = {
    "questions": NAMES + QUESTIONS + BODY,
    "questions and import ids": NAMES + QUESTIONS + IMPORTS + BODY,
    "no units": NAMES + ",-,,,\n" + BODY,
    "import ids": NAMES + IMPORTS + BODY,
    "group titles": "Person,,Answers,,Outcome\n" + NAMES + BODY,
    "few group titles": ",,Answers,,\n" + NAMES + BODY,
    "repeated group titles": "Person,Person,Answers,Answers,Answers\n" + NAMES + BODY,
    "names on two tiers": "id,age,Answers,,label\n,,Q1,Q2,\n" + BODY,
    "joined": joined(NAMES),
    "joined, with quotes and a byte order mark": joined(NAMES, "\ufeff" + QUOTED),
    "joined surveys": joined(NAMES + QUESTIONS + IMPORTS),
    "joined reports": joined("Report\n\n" + NAMES),
    "details": DETAILS + "\n" + NAMES + BODY,
    "details without a gap": DETAILS + NAMES + BODY,
    "two blocks of details": DETAILS
    + "\nFrom,To,Days\n2024-01-01,2024-01-31,31\n\n"
    + NAMES
    + BODY,
    "a tab after quotes": NAMES
    + BODY.replace("some words", '"some words')
    .replace(",yes", '"\t,yes')
    .replace(",no", '"\t,no')
    .replace(",maybe", '"\t,maybe'),
    "a tab after each number": NAMES + BODY.replace(",Ax", "\t,Ax").replace(",Bx", "\t,Bx"),
}


@pytest.mark.parametrize("label", [None, "label"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_reads_as_the_plain_table(saved, layout, label):
    plain = read(saved(NAMES + BODY, "plain.csv"), label=label)
    assert plain.shape == (30, 5)
    assert_frame_equal(read(saved(LAYOUTS[layout]), label=label), plain)


def test_a_survey_without_numbers(saved):
    rows = "".join(
        f"{['Agree', 'Neutral'][n % 2]},{['Red', 'Blue'][n % 3 > 0]}\n" for n in range(30)
    )
    assert (
        read(saved("Q1,Q2\nDo you like the new shop?,What is your best color?\n" + rows)).height
        == 30
    )


@pytest.mark.parametrize("first", ["R_x,unknown,Ax,words,no", "R_x,unknown,Cx,words,", "R_x,,,,"])
def test_an_odd_first_row_is_still_data(saved, first):
    assert read(saved(f"{NAMES}{first}\n{BODY}")).height == 31


def test_the_whole_header_is_written_back(saved):
    path = saved(text := "Survey\n\n" + LAYOUTS["questions and import ids"])
    file = DataFile(path)
    write(path, [file.whole().cells], file)
    assert path.read_text() == text


def test_a_repeated_header_is_skipped_in_a_large_file_too(saved, monkeypatch):
    monkeypatch.setattr(file_format, "BLOCK_BYTES", 200)
    monkeypatch.setattr(multi_file, "SAMPLE_ROWS", 5)
    monkeypatch.setattr(delimited, "SCAN_BYTES", 0)
    file = DataFile(saved((NAMES + BODY) * 3), label="label")
    assert sum(batch.block.height for batch in file.batches(quick=True)) == 90
    assert "Skipped 2 rows where the header comes again." in file.notes


def test_a_cell_may_quote_the_header(saved):
    frame = read(saved(f'{NAMES}{BODY}R,1,Ax,"see\n{NAMES}above",no\n'))
    assert frame["Q2"][-1] == f"see\n{NAMES}above"


def test_details_above_a_table_of_short_rows(saved):
    text = DETAILS * 3 + "\nday,what,amount,note,label\n2024-01-02,tea,3.5\n2024-01-03,milk,2,x,a\n"
    assert read(saved(text + "2024-01-04,jam\n")).shape == (3, 5)


@pytest.mark.parametrize(("separator", "name"), [(" ", "a.txt"), ("\t", "a.txt"), (",", "a.csv")])
def test_row_names_as_r_writes_them(saved, separator, name):
    text = '"size"|"kind"\n"a b"|1.5|"big one"\n"c d"|2|"big one"\n"e f"|3|"small one"\n'
    path = saved(text.replace("|", separator), name)
    file = DataFile(path, label="kind")
    assert file.features == ["size"]
    assert read(path).row(0) == ("a b", 1.5, "big one")
    write(path, [file.whole().cells], file)
    assert read(path).columns == ["column_1", "size", "kind"]


@pytest.mark.parametrize(("start", "end"), [(3, 25), (0, 29), (7, 8)])
def test_two_stray_quotes_swallow_no_rows(saved, start, end):
    rows = list(ROWS)
    rows[start] = rows[start].replace("some", '"some')
    rows[end] = rows[end].replace(f"words {end}", 'words 5"')
    file = DataFile(saved(NAMES + "".join(rows)))
    texts = file.whole().cells["Q2"]
    assert (len(texts), texts[start], texts[end]) == (30, f'"some words {start}', 'some words 5"')
    assert any("would enclose whole rows" in note for note in file.notes)


def test_lines_of_a_cell_with_a_comma_each_stay_one_cell(saved):
    letter = "Hi\nThanks, Al\nRome, Italy"
    frame = read(saved("y,text\n" + "ham,good day\nspam,win now\n" * 9 + f'ham,"{letter}"\n'))
    assert (frame.height, frame["text"][-1]) == (19, letter)

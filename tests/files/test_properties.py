"""Laws of the reader. PRIORY_FUZZ=5000 tries that many new examples of each, unseeded."""

import csv
import gzip
import io
import os
from contextlib import suppress
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from priory.errors import InputError
from priory.io.files import DataFile, Reading, file_format, multi_file, read, write
from priory.io.files.formats import csv_quoting, delimited

FUZZ = int(os.environ.get("PRIORY_FUZZ", 0))
law = settings(
    max_examples=FUZZ or 40,
    derandomize=not FUZZ,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
cell = st.text('ab1 ,;\t"\n\\é€.', max_size=6)
PIECES = [
    *',,,;\t|"""\n\n\n\r \\\0-.%$é\ufeff',
    *["\r\n", "1", "2.5", "1,5", "007", "NA", "yes", "no", "abc", "ABC", "^a$", "*", "Total"],
    *[
        "2024-01-02",
        "31/12/99",
        "1:2",
        "12:30",
        "2024-01-02 03:04:05",
        "x" * 59,
        "__label__a ",
        "1e999",
        "sep=",
        "# ",
    ],
]
soup = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


@law
@given(
    grid=st.lists(st.lists(cell, min_size=2, max_size=2), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.integers(1, 60),
)
def test_cells_survive_reading_and_writing(saved, grid, separator, encoding, quoting, block):
    grid = [(str(at), *row) for at, row in enumerate(grid)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([["id", "a", "b"], *grid])
    path = saved(text.getvalue().encode(encoding))
    with patch.object(file_format, "BLOCK_BYTES", block):
        for _ in range(2):
            file = DataFile(path, Reading(separator=separator), label="id")
            cells = file.whole().cells
            assert cells.fill_null("").rows() == grid
            write(path, [cells], file)


def outcome(path, quick=False):
    try:
        file = DataFile(path)
        batches = list(file.batches(quick=quick))
    except InputError:
        return None
    cells = [row for batch in batches for row in batch.cells.rows()]
    if file.rows.sparse:
        return cells
    return cells, [repr(row) for b in batches for row in b.features.rows()], sorted(file.notes)


@law
@given(text=soup, block=st.integers(1, 20))
def test_the_size_of_blocks_changes_nothing(saved, text, block):
    path = saved("a,b,c\n" + text)
    with patch.object(multi_file, "SAMPLE_ROWS", 2):
        whole = outcome(path)
        with patch.object(file_format, "BLOCK_BYTES", block):
            assert outcome(path) == whole


number = st.text("0123456789", min_size=1, max_size=19) | st.text("019.-+e ", max_size=10)
word = cell.map(lambda text: '"' + text.replace('"', '""') + '"') | st.sampled_from(PIECES[20:])
line = st.tuples(number, word, number, word).map(",".join)


@law
@given(
    lines=st.lists(line | line | soup),
    end=st.sampled_from(["\n", "\r\n"]),
    block=st.integers(1, 200),
)
def test_the_kernel_reads_what_polars_reads(saved, lines, end, block):
    path = saved(end.join(["n,a,m,b", *[f"1.5,p,2,{'q' * 50}"] * 9, *lines, ""]))
    with (
        patch.object(multi_file, "SAMPLE_ROWS", 2),
        patch.object(file_format, "BLOCK_BYTES", block),
        patch.object(delimited, "SCAN_BYTES", 0),
    ):
        assert outcome(path, quick=True) == outcome(path)


@law
@given(lines=st.lists(line | soup), separator=st.sampled_from(",; "))
def test_skipping_strict_records_changes_no_quote(lines, separator):
    def strict(stretch):
        with patch.object(csv_quoting, "_STRETCH", stretch):
            return csv_quoting.Quoting(separator).split(text)

    text = "\n".join(['a"', *lines]).encode()  # loose from the start, so a long stretch takes all
    assert strict(0) == strict(len(text))


@pytest.mark.parametrize("name", ["b.csv", "b.parquet", "b.xlsx", "b.jsonl", "b.arff"])
@law
@given(text=soup)
@example(text="^a$\n;")
def test_whatever_is_read_is_written_or_refused(saved, name, text):
    with suppress(InputError):
        file = DataFile(path := saved(text))
        write(target := path.with_name(name), [file.whole().cells], file)
        assert target.stat().st_size


SAMPLES = {
    "a.csv": b'n,day,text\n1.5,2024-01-02,"a, b"\n2,2024-02-03,c\n',
    "a.jsonl": b'{"a": 1, "b": "x"}\n{"a": 2.5, "b": ["y"]}\n',
    "a.arff": b"@relation r\n@attribute a {x,y}\n@attribute n real\n@data\nx,1\n{1 2}\n",
    "a.svm": b"1 1:0.5 2:1\n-1 3:2\n",
    "a.txt": b"__label__a one\n__label__b two\n",
    "a": b"",
}


@pytest.mark.parametrize("name", SAMPLES)
@law
@given(
    at=st.integers(0, 80), cut=st.integers(0, 5), junk=st.binary(max_size=4) | soup.map(str.encode)
)
def test_a_damaged_file_is_read_or_refused(saved, name, at, cut, junk):
    content = SAMPLES[name][:at] + junk + SAMPLES[name][at + cut :]
    with suppress(InputError):
        assert read(saved(content, name)).height <= content.count(b"\n") + content.count(b"\r") + 1


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.csv.gz"])
@law
@given(at=st.floats(0, 1), cut=st.booleans(), junk=st.binary(min_size=1, max_size=4))
def test_a_damaged_binary_file_is_read_or_refused(saved, name, at, cut, junk):
    frame, stream = pl.DataFrame({"n": [1.5, 2], "word": ["a", None]}), io.BytesIO()
    if name == "a.csv.gz":
        stream.write(gzip.compress(frame.write_csv().encode(), mtime=0))
    else:
        (frame.write_excel if name == "a.xlsx" else frame.write_parquet)(stream)
    at = stream.seek(int(at * stream.getbuffer().nbytes))
    stream.truncate() if cut else stream.write(junk)
    with suppress(InputError):
        assert read(saved(stream.getvalue(), name)).height <= 3

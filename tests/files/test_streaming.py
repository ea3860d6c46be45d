from operator import add

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from priory.data import sampling
from priory.data.source import MemorySource
from priory.errors import InputError
from priory.io.files import DataFile, file_format, file_source, multi_file
from priory.io.files.formats import delimited
from priory.io.files.formats.csv_blocks import ScannedBlock
from priory.neural import fitting as neural


@pytest.fixture(autouse=True)
def every_file_is_large(monkeypatch):
    monkeypatch.setattr(multi_file, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(file_format, "BLOCK_BYTES", 4_000)
    monkeypatch.setattr(delimited, "SCAN_BYTES", 0)


def features(batches):
    return pl.concat(batch.features.cast({pl.selectors.enum(): pl.String}) for batch in batches)


def test_the_kernel_reads_numbers_to_the_last_bit(saved):
    rng = np.random.default_rng(0)
    values = rng.normal(size=6_000) * 10.0 ** rng.integers(-9, 12, 6_000)
    cells = [f(v) for v in values.tolist() for f in (repr, "{:.3f}".format, "{:.15E}".format)]
    cells += [".5", "5.", "-0", "0", "12345678", "1234567.", ".1234567", "1e5", "-1.5E-03"]
    file = DataFile(saved("x,y\n" + "".join(f"{cell},a\n" for cell in cells)))
    batches = list(file.batches(quick=True))
    assert all(isinstance(batch.block, ScannedBlock) for batch in batches)
    assert features(batches)["x"].to_list() == [float(cell) for cell in cells]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_quick_way_gives_the_same_values_and_notes(saved, line_end):
    rng = np.random.default_rng(0)
    choices = [
        ["1,5", "-2", "", "NA", " 3", '"4,25"', "1.234,5", "7,", "1e3", "-inf"] * 20
        + ["oops", ",", "1,2,3", "1:"],
        ["red", "RED ", "", '""', '"a;b"', "?", "é"] * 60 + ['"two\nlines"', '5" disk', "a\rb"],
        ["2024-01-02", "", "31/12/2023"],
        ["yes", "No", ""],
    ]
    lines = [";".join(rng.choice(cells) for cells in choices) for _ in range(2_000)]
    lines[700], lines[1_400] = "", "1;short"
    path = saved(line_end.join(["n;word;day;ok", *lines]))
    slow, quick = DataFile(path), DataFile(path)
    batches = list(quick.batches(quick=True))
    assert any(isinstance(batch.block, ScannedBlock) for batch in batches)
    assert_frame_equal(features(batches), features(slow.batches()))
    assert quick.notes == slow.notes


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.parametrize("labeled", [1, 0.02])
def test_a_streamed_file_has_the_sample_of_rows_in_memory(tmp_path, monkeypatch, name, labeled):
    monkeypatch.setattr(file_source, "IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(file_source, "sample_limit", lambda width: 300)
    rng = np.random.default_rng(0)
    labels = np.repeat(["z", "rare", "a"], [2_500, 12, 2_488]).astype(object)  # sorted by label
    labels[rng.random(5_000) > labeled] = None
    frame = pl.DataFrame(
        {"x": rng.random(5_000), "c": rng.choice(["p", "q"], 5_000), "y": list(labels)}
    )
    (frame.write_csv if name == "a.csv" else frame.write_parquet)(tmp_path / name)

    streamed = file_source.source_of(DataFile(tmp_path / name, label="y"))
    whole = MemorySource.of(frame.drop("y"), frame["y"])
    assert isinstance(streamed, file_source.FileSource)
    assert (streamed.n_rows, streamed.n_labeled) == (whole.n_rows, whole.n_labeled)
    assert streamed.classes.tolist() == whole.classes.tolist()
    assert_frame_equal(streamed.sample().table.data, whole.sample(300).table.data)
    assert streamed.sample().labels.index.tolist() == whole.sample(300).labels.index.tolist()
    index = streamed.reduce(lambda table, labels: labels.index.tolist(), add)
    assert index == whole.labels.index.tolist()


def test_a_network_gathers_its_share_of_a_streamed_file(saved, monkeypatch):
    monkeypatch.setattr(neural, "_MOST_GATHERED_CELLS", 5_000)  # at 5 cells a row
    file = DataFile(saved("x,y\n" + "1.5,a\n2.5,b\n" * 2_000), label="y")
    _, examples = neural._examples(file_source.FileSource(file))
    assert 900 < len(examples.targets) < 1_100


def test_the_sample_of_long_texts_is_bounded_in_bytes(saved, monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_TEXT_BYTES", 150_000)
    file = DataFile(saved("x,y\n" + f"{'words ' * 20},a\n" * 4_000), label="y")
    streamed = file_source.source_of(file)
    assert (streamed.n_rows, streamed.sample().table.n_rows) == (4_000, 150_000 // 120)


def test_a_slip_in_the_sample_is_named_even_if_no_pass_follows(saved):
    file = DataFile(saved("x,y\n" + "1,a\n" * 3_000 + "oops,b\n"), label="y")
    file_source.FileSource(file)
    assert "'oops' in row 3,001" in file.notes[-1]


def test_a_label_that_is_an_id_is_refused_before_the_end(saved):
    file = DataFile(saved("x,y\n" + "".join(f"1,id{at}\n" for at in range(40_000))), label="y")
    with pytest.raises(InputError, match="look like ids"):
        file_source.FileSource(file)
    assert file.done < 0.5

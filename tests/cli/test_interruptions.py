"""A run that is stopped, or that runs out of room, leaves the earlier file as it was."""

import signal
import subprocess
import sys

import pytest

from priory.cli import run

resource = pytest.importorskip("resource")

TABLE = "x,y\n" + "".join(f"{at * 7919 % 10007},{['a', 'b', ''][at % 3]}\n" for at in range(3_000))

# The signal comes when the first rows are in the new file.
STOPPED = """
import os, sys
from priory.cli import main, steps

write = steps.write

def frames(rows):
    yield from rows
    os.kill(os.getpid(), {number})

steps.write = lambda output, rows, file: write(output, frames(rows), file)
main()
"""


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "a.csv").write_text(TABLE)
    return path


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_leaves_the_input_intact(table, name):
    number = getattr(signal, name).value
    line = ["fill", "a.csv", "-l", "y", "-o", "a.csv", "--model", "naive"]
    command = [sys.executable, "-c", STOPPED.format(number=number), *line]
    done = subprocess.run(command, capture_output=True, text=True)
    assert table.read_text() == TABLE
    assert "Traceback" not in done.stderr
    if name != "SIGKILL":
        assert done.returncode == 128 + number
        assert list(table.parent.iterdir()) == [table]


@pytest.mark.parametrize(
    "name", ["a.csv", "b.csv.gz", "b.parquet", "b.xlsx", "b.jsonl", "b.arff", "b.priory"]
)
def test_a_full_disk_leaves_the_earlier_file_intact(tmp_path, capsys, monkeypatch, name):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python would keep half a module
    (tmp_path / name).write_text(TABLE)
    before = set(tmp_path.iterdir())
    command = "train" if name == "b.priory" else "fill"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        status = run([command, "a.csv", "-l", "y", "-o", name, "--model", "naive"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1
    assert capsys.readouterr().err.endswith(f"Error: {name}: File too large\n")
    assert (tmp_path / name).read_text() == TABLE
    assert set(tmp_path.iterdir()) == before

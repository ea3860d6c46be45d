"""A file that is read in batches, and is larger than the sample, gives the same findings."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from priory.data import sampling
from priory.io.files import file_format, file_source, multi_file

COMMANDS = {
    "audit.csv": ["audit"],
    "suggest.csv": ["suggest"],
    "explain.csv": ["explain", "--row", 3, "--row", 1400],
    "report.html": ["report"],
}


@pytest.mark.parametrize("output", COMMANDS)
def test_batches_change_nothing(priory, monkeypatch, output):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=1500)
    columns = {f"x{j}": rng.normal(y, 1.5).round(3) for j in range(4)}
    labels = ["abc"[k] if rng.random() < 0.6 else None for k in y]
    pl.DataFrame(columns | {"y": labels}).write_csv("t.csv")

    def written():
        priory(*COMMANDS[output], "t.csv", "-l", "y", "-o", output)
        # Sums in single precision depend on the batches from the seventh digit on.
        return re.sub(r"(\.\d{4})\d+", r"\1", Path(output).read_text("utf-8"))

    monkeypatch.setattr(sampling, "_MOST_ROWS", 100)
    whole = written()
    monkeypatch.setattr(multi_file, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(file_format, "BLOCK_BYTES", 9_000)
    monkeypatch.setattr(file_source, "IN_MEMORY_BYTES", 0)
    assert written() == whole

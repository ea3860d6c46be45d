"""Every command that takes a file works on any number of classes, with every kind of column."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from priory.cli import run


def generated(n_classes):
    """Each column tells something of the class, and every fifth row has no label."""
    rng = np.random.default_rng(n_classes)
    y = rng.permutation(max(100, 3 * n_classes)) % n_classes
    noisy = (y + rng.integers(0, 2, len(y))).tolist()
    columns = {
        "number": np.where(rng.random(len(y)) < 0.1, np.nan, rng.normal(y, 0.3)),
        "count": rng.poisson(1 + y % 7),
        "category": [f"level {k % 15}" for k in noisy],
        "flag": rng.random(len(y)) < 0.2 + 0.6 * (y % 2),
        "day": [date(2020, 1, 1) + timedelta(30 * k) for k in noisy],
        "text": [f"a note about topic{k} and then item{rng.integers(99)} as well" for k in noisy],
        "id": [f"row-{at}" for at in range(len(y))],
        "constant": ["same"] * len(y),
        "y": [f"class {k}" if at % 5 else None for at, k in enumerate(y)],
    }
    return pl.DataFrame(columns, nan_to_null=True)


@pytest.mark.parametrize("n_classes", [*range(1, 13), 40, 300])
def test_every_command_runs(tmp_path, monkeypatch, capsys, n_classes):
    def priory(line, expected=0):
        status, printed = run(line.split()), capsys.readouterr()
        assert status == expected, f"{line}\n{printed.err}"
        return printed.err if expected else printed.out

    monkeypatch.chdir(tmp_path)
    frame = generated(n_classes)
    frame.write_csv("a.csv")
    classes = set(frame["y"].drop_nulls())

    priory("train a.csv --label y -o m.priory")
    priory("fill a.csv --label y -o filled.csv")
    assert set(pl.read_csv("filled.csv")["y"]) == classes
    priory("predict m.priory a.csv --proba -o predicted.csv")
    assert set(pl.read_csv("predicted.csv")["prediction"]) <= classes
    assert json.loads(priory("evaluate m.priory a.csv --json"))["accuracy"] >= 1 / n_classes
    for line in (
        "evaluate m.priory a.csv",
        "explain m.priory",
        "explain m.priory a.csv --row 1",
        "suggest a.csv --label y -n 3",
    ):
        assert priory(line)
    for line in ("audit a.csv --label y", "report a.csv --label y -o page.html"):
        if n_classes == 1:
            assert "every label is the same" in priory(line, expected=1)
        else:
            priory(line)
    assert n_classes == 1 or "</html>" in Path("page.html").read_text("utf-8")

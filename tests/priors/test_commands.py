"""--classes, --encoder and columns of vectors, as a user runs them."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from encoders import SYNONYMS, tickets, write_folder

from priory.cli import run
from priory.cli.classes import named_classes
from priory.io.files import file_format, file_source, multi_file

TEXTS, Y = tickets()
NAMED = "--label topic --classes billing,delivery,returns"
FEW = [*Y[:15].tolist(), *[None] * 285]


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = pl.DataFrame({"id": range(300), "text": TEXTS})
    frame.write_csv("new.csv")
    frame.with_columns(topic=pl.Series(FEW)).write_csv("few.csv")

    def command(line, status=0):
        found = run(line.split())
        out, err = capsys.readouterr()
        assert found == status, err
        return out + err

    return command


@pytest.fixture(params=["in memory", "in batches"])
def any_size(request, monkeypatch):
    if request.param == "in batches":
        monkeypatch.setattr(file_format, "BLOCK_BYTES", 2_000)
        monkeypatch.setattr(multi_file, "SAMPLE_ROWS", 50)
        monkeypatch.setattr(file_source, "IN_MEMORY_BYTES", 0)


def accuracy(path, column="topic"):
    return np.mean(pl.read_csv(path)[column].to_numpy() == Y)


def test_fill_needs_no_label_column(cli, any_size):
    assert "Accuracy is unknown" in cli(f"fill new.csv {NAMED}")
    filled = pl.read_csv("new-filled.csv")
    assert filled.columns == [
        "id",
        "text",
        "topic",
        "topic_confidence",
        "topic_filled",
        "topic_filled_as",
    ]
    assert accuracy("new-filled.csv") > 0.95 and filled["topic_confidence"].mean() < 0.8


def test_plain_lines_are_filled_into_a_table(cli):
    Path("lines.txt").write_text("\n".join(TEXTS))
    cli(f"fill lines.txt {NAMED}")
    assert accuracy("lines-filled.csv") > 0.95


def test_names_beside_labels(cli, any_size):
    said = cli("fill few.csv --label topic --classes Billing,other")
    assert "by name only: other" in said and "Expected accuracy" in said


def test_the_other_commands_without_a_label(cli, monkeypatch):
    assert "Accuracy is unknown" in cli(f"train new.csv {NAMED} -o m.priory")
    cli("predict m.priory new.csv -o out.csv")
    assert accuracy("out.csv", "prediction") > 0.95
    assert "Guess" in cli(f"suggest new.csv {NAMED}")
    assert Y[0] in cli(f"explain new.csv {NAMED} --row 1")
    for command in ("evaluate", "audit", "report"):
        assert "label a few first" in cli(f"{command} new.csv {NAMED}", 1)
    monkeypatch.setattr("builtins.input", lambda prompt: "2")
    cli(f"suggest new.csv {NAMED} -i -n 1")
    assert pl.read_csv("new-labeled.csv")["topic"].drop_nulls().to_list() == ["delivery"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fill few.csv --label topics --classes a,b", "did you mean 'topic'"),
        ("fill few.csv --label topic --classes names.txt", "there is no file names.txt"),
        (f"fill new.csv {NAMED} --model naive", "default model only"),
        ("fill few.csv --label topic --encoder englsh", "is not a folder"),
    ],
)
def test_slips_are_named(cli, line, message):
    assert message in cli(line, 1)


FILES = {
    "c.txt": "# topics\nbilling: fee, tax\n\nother\n",
    "c.yaml": "billing:\n  - fee\n  - tax\nother:\n",
    "c.csv": '\ufeffclass;keywords\r\nbilling;"fee, tax"\r\nother;\r\n',
    "c.tsv": "billing\tfee, tax\nother\n",
    "c.json": json.dumps({"billing": ["fee", "tax"], "other": None}),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_of_classes(name, tmp_path):
    (tmp_path / name).write_text(FILES[name], "utf-8")
    assert named_classes(str(tmp_path / name)) == {"billing": "fee, tax", "other": ""}


def test_an_encoder_is_suggested_used_and_asked_for(cli):
    assert "--encoder english" in cli("fill few.csv --label topic -o plain.csv")
    folder = write_folder(Path("words"))
    assert "--encoder" not in cli("fill few.csv --label topic --encoder words")
    assert accuracy("few-filled.csv") > 0.95
    cli("train few.csv --label topic --encoder words -o m.priory")
    cli("report few.csv --label topic --encoder words")
    folder.rename("moved")
    assert "needs the encoder" in cli("predict m.priory new.csv", 1)
    cli("predict m.priory new.csv --encoder moved -o out.csv")
    assert accuracy("out.csv", "prediction") > 0.95
    assert "Accuracy" in cli("evaluate m.priory few.csv --encoder moved")


@pytest.mark.parametrize("ending", ["parquet", "jsonl", "csv"])
def test_a_column_of_vectors(cli, ending, any_size):
    points = np.random.default_rng(0).normal(size=(300, 3)) + 5 * (Y[:, None] == list(SYNONYMS))
    cells = [*points[:-1].tolist(), None]
    if ending == "csv":
        cells = [cell and json.dumps(cell) for cell in cells]
    frame = pl.DataFrame({"picture": cells, "size": np.arange(300) % 7, "topic": FEW})
    write = {"parquet": frame.write_parquet, "jsonl": frame.write_ndjson, "csv": frame.write_csv}
    write[ending](path := f"v.{ending}")
    assert "vectors  picture" in cli(f"fill {path} --label topic -o out.csv")
    cli(f"train {path} --label topic -o m.priory")
    cli(f"predict m.priory {path} -o predicted.csv")
    assert min(accuracy("out.csv"), accuracy("predicted.csv", "prediction")) > 0.95
    assert "picture" in cli(f"explain m.priory {path} --row 1")
    for command in ("suggest", "audit", "report", "train --model naive"):
        cli(f"{command} {path} --label topic")

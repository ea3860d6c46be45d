import errno
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from encoders import write_folder
from labeling_samples import opened, saved, tagged, tickets

from priory import InputError
from priory.workflow import session_learning
from priory.workflow.session_labels import Origin
from priory.workflow.session_search import Filter, Finder

pytestmark = pytest.mark.usefixtures("priory")
QUICK = {"model": "naive"}


def test_sources_skips_and_classes_last_between_sessions():
    truth = tickets()
    before = Path("tickets.csv").read_bytes()
    with opened(**QUICK) as session:
        session.label(50, ["RETURNS "])
        session.label(51, ["other"])
        session.label_all(np.arange(40, 60), ["billing"])
        session.skip(70)
        session.label(0, ["billing"], checked=True)
        session.label(1, None)
    expected = ["billing", None, *truth[2:45], *["billing"] * 5, "returns", "other"]
    assert saved() == expected + ["billing"] * 8 + [None] * 180
    assert Path("tickets.csv").read_bytes() == before
    for path in ("tickets.csv", "tickets-labeled.csv"):
        with opened(path, **QUICK) as session:
            found = [Origin(session.labels.origins[row]).name for row in (0, 1, 2, 45, 50, 70)]
            assert found == ["CHECKED", "NONE", "FILE", "BULK", "HAND", "SKIPPED"]
            assert list(session.labels.classes) == ["billing", "delivery", "returns", "other"]
    with closing(sqlite3.connect("tickets-labeled.csv.journal")) as journal:
        assert journal.execute("SELECT count(*) FROM answers WHERE source='bulk'").fetchone() == (
            13,
        )


def test_labels_in_bulk_weigh_little_in_the_model_and_in_the_copy():
    tickets()
    with opened() as session:
        session.label_all(np.arange(100, 200), ["billing"])  # two in three are wrong
        session.label_all(np.arange(200, 202), ["returns"])
        session.label(201, ["returns"], checked=True)
        session.learning.wait()
        assert session.lesson.model.training.expected_accuracy > 0.75
    weights = pl.read_csv("tickets-labeled.csv")["topic_bulk_weight"].to_list()
    assert weights == [1] * 100 + [0.1] * 100 + [0.5] + [1] * 39
    with opened("tickets-labeled.csv") as session:
        assert [name for _, name, _ in session.source.schema.used] == ["text"]
        assert session.labels.weights().tolist() == weights


def test_a_table_of_a_database_is_labeled_in_a_file():
    tickets()
    with closing(sqlite3.connect("shop.db")) as database:
        pl.read_csv("tickets.csv").to_pandas().to_sql("tickets", database, index=False)
    for row in (50, 51):
        with opened("shop.db", **QUICK) as session:
            session.label(row, ["mine"])
    assert saved(session.copy.output).count("mine") == 2
    with pytest.raises(InputError, match="name of a file"), opened("shop.db", "shop.db"):
        pass


def test_every_step_can_be_undone():
    tickets()
    with opened(**QUICK) as session:
        first = session.labels
        session.label(50, ["new"])
        session.label_all(np.arange(240), ["billing"], replace=True)
        session.undo()
        session.rename("billing", "Billing")
        session.rename("delivery", "RETURNS")
        session.skip(60)
        session.save()
        assert set(saved()) == {"Billing", "returns", "new", None}
        assert saved().count("returns") == 30
        while session.steps:
            session.undo()
        assert (session.labels.origins == first.origins).all()
        assert list(session.labels.classes) == list(first.classes)
        assert session.next_row() == 50
    assert saved() == saved("tickets.csv")


def test_no_answer_leaves_no_file():
    tickets()
    with opened(**QUICK):
        pass
    assert [path.name for path in Path().iterdir()] == ["tickets.csv"]


def test_two_programs_cannot_label_into_one_file():
    tickets()
    with opened(**QUICK) as session:
        with pytest.raises(InputError, match="another priory"), opened(**QUICK):
            pass
        session.label(50, ["returns"])
    assert saved()[50] == "returns"


def test_labels_follow_their_rows_when_the_input_is_sorted():
    tickets()
    with opened(**QUICK) as session:
        session.label(50, ["mine"])
    pl.read_csv("tickets.csv").reverse().write_csv("tickets.csv")
    with opened(**QUICK):
        pass
    assert saved().index("mine") == 189
    pl.read_csv("tickets.csv")[:100].write_csv("tickets.csv")
    with pytest.raises(InputError, match="1 row that you labeled changed"), opened(**QUICK):
        pass
    assert saved().index("mine") == 189


def test_an_edit_in_a_spreadsheet_and_an_unwritten_answer_both_last():
    tickets()
    with pytest.raises(InputError, match="another program changed"), opened(**QUICK) as session:
        session.label(50, ["returns"])
        session.save()
        copy = pl.read_csv("tickets-labeled.csv")
        copy.with_columns(copy["topic"].scatter(50, "theirs")).write_csv("tickets-labeled.csv")
        session.label(51, ["mine"])
    with pytest.raises(InputError, match="may hold your labels"), opened(**QUICK):
        pass
    with opened("tickets-labeled.csv", **QUICK):
        pass
    assert saved()[50:52] == ["theirs", "mine"]


def test_a_disk_too_full_for_the_copy_loses_nothing(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    tickets()
    with (
        monkeypatch.context() as patch,
        pytest.raises(OSError, match="No space"),
        opened(**QUICK) as session,
    ):
        session.label(50, ["returns"])
        session.save()
        patch.setattr(os, "fsync", full)
        session.label(51, ["billing"])
    assert saved()[50:52] == ["returns", None]
    with opened(**QUICK):
        pass
    assert saved()[50:52] == ["returns", "billing"]


def test_the_input_is_written_only_when_it_is_named_as_the_output():
    tickets()
    for row in (50, 51):
        with opened(output="tickets.csv", **QUICK) as session:
            session.label(row, ["mine"])
    assert saved("tickets.csv").count("mine") == 2
    with pytest.raises(InputError, match="labels for 'topic'"):
        opened(output="tickets.csv", label="mood").__enter__()


def test_a_workbook_gets_a_new_column():
    tickets()
    pl.read_csv("tickets.csv").drop("topic").write_excel("book.xlsx")
    for row in (3, 4):
        with opened("book.xlsx", **QUICK) as session:
            session.label(row, ["=1+1"])
    assert pl.read_excel("book-labeled.xlsx")["topic"].to_list()[2:6] == [
        None,
        "=1+1",
        "=1+1",
        None,
    ]


def test_tags_from_none_keep_the_files_manner():
    truth = tagged(n_labeled=0)
    pl.read_csv("tickets.csv").drop("topic").write_csv("tickets.csv")
    with opened(tags=";") as session:
        for row, tags in enumerate([[], *truth[1:4], *truth[4:30]]):
            session.label(row, tags)
            if row < 3:
                session.want(guesses=True, doubts=True)
                session.learning.wait()
        with pytest.raises(InputError, match="cannot hold"):
            session.label(9, ["a;b"])
        session.rename("returns", "urgent")
        session.learning.wait()
        assert session.reading(31).guess == ("delivery", "urgent")
    assert saved()[:6] == [
        "[]",
        "delivery;urgent",
        "urgent",
        "billing;urgent",
        "delivery",
        "urgent",
    ]


def test_tags_in_lists():
    tagged()
    pl.read_csv("tickets.csv").with_columns(pl.col("topic").str.split("|")).write_parquet(
        "t.parquet"
    )
    with opened("t.parquet") as session:
        session.label(200, ["b, c", "a"])
        session.label(1, None)
    lists = pl.read_parquet("t-labeled.parquet")["topic"].to_list()
    assert [lists[row] for row in (0, 1, 200, 201)] == [["billing"], None, ["a", "b, c"], None]


def test_filters():
    truth = tickets()
    texts = pl.read_csv("tickets.csv")["text"]
    with opened() as session:
        session.label(100, ["billing"])
        session.want(guesses=True)
        session.learning.wait()
        find = Finder(session).find
        wanted = texts.str.contains("invoice") & ~texts.str.contains("card fee")
        assert find(Filter('INVO -"card fee"')).tolist() == wanted.arg_true().to_list()
        assert not len(find(Filter("voice")))
        assert find(Filter(source="hand")).tolist() == [100]
        guessed = find(Filter(name="returns", source="unlabeled", confidence=(0.5, 2)))
        assert len(guessed) > 50
        assert {truth[row] for row in guessed} == {"returns"}
        doubtful = session.learner.guesses.confidence[find(Filter(order="doubtful"))[:194]]
        assert (np.diff(doubtful) >= 0).all()


def test_a_large_file_is_counted_on_a_sample_and_guessed_whole(monkeypatch):
    monkeypatch.setattr(session_learning, "_UNLABELED", 60)
    tickets()
    with opened() as session:
        session.want(guesses=True)
        session.learning.wait()
        assert session.lesson.is_sampled
        assert session.lesson.n_fillable(None) == 195
        assert np.isfinite(session.learner.guesses.confidence).all()


def test_named_classes_guess_before_any_label_and_stay_renamed():
    truth = tickets(n_labeled=0)
    with opened(classes="returns,billing,delivery") as session:
        session.learning.wait()
        right = [session.reading(row).guess == (truth[row],) for row in session.lesson.queue]
        assert np.mean(right) > 0.8
        session.rename("returns", "refund")
    with opened(classes="returns,billing,delivery,other") as session:
        assert list(session.labels.classes) == ["refund", "billing", "delivery", "other"]


def test_an_encoder_takes_part(tmp_path):
    tickets()
    with opened(encoder=str(write_folder(tmp_path / "encoder"))) as session:
        session.learning.wait()
        assert session.lesson.model.options["encoder"]
        assert session.reading(session.next_row()).evidence


def test_a_filled_file_keeps_its_guesses_apart(priory):
    tickets()
    priory("fill", "tickets.csv", "-l", "topic", "-o", "f.csv", "--model", "naive")
    with opened("f.csv", **QUICK) as session:
        assert session.labels.label(50) is None
        session.label(50, session.labels.answer(50))
        session.skip(51)
        session.rename("billing", "bills")
    with opened("f-labeled.csv", "again.csv", **QUICK) as session:
        assert np.flatnonzero(session.labels.is_labeled).tolist() == [*range(45), 50]
    assert saved("f-labeled.csv").count("bills") == 80


def test_rows_of_weight_zero_are_never_suggested():
    tickets(30, 6)
    frame = pl.read_csv("tickets.csv")
    frame.with_columns(w=np.arange(30) % 2 * 2.5).write_csv("tickets.csv")
    with opened(weight="w", **QUICK) as session:
        session.learning.wait()
        assert sorted(session.lesson.queue) == list(range(7, 30, 2))
        assert session.reading(8) is None

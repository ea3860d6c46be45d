import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import counts, hidden, mixed
from scipy.sparse import csr_array

from priory import AugmentedNaiveBayes, Classifier, InputError, NaiveBayes

NAIVE = ("--model", "naive")


def test_without_labels_each_cluster_gets_a_pick():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(5), [200, 100, 50, 30, 30])
    found = Classifier().suggest(np.eye(5)[cluster] * 10 + rng.normal(size=(410, 5)), n=6)
    assert set(cluster[found["row"]]) == {0, 1, 2, 3, 4}
    assert found["prediction"].is_null().all()
    topics = [[f"w{topic}{word}" for word in "abcdefgh"] for topic in range(5)]
    texts = ["", *(" ".join(rng.choice(topics[k], 6)) for k in cluster[1:])]
    assert sorted(cluster[Classifier().suggest(texts, n=5)["row"]]) == [0, 1, 2, 3, 4]


def test_picks_are_in_doubt_and_never_copies():
    X = np.random.default_rng(0).normal(size=(150, 2))
    X, y = np.tile(X, (4, 1)), np.tile(X[:, 0] > 0, 4)
    rows = NaiveBayes(unlabeled_weight=0).suggest(X, hidden(y, 40), n=8)["row"].to_numpy()
    assert len(set(rows % 150)) == 8
    assert (rows % 150 >= 40).all()
    assert np.abs(X[rows, 0]).mean() < 0.5 * np.abs(X[:, 0]).mean()


@pytest.mark.parametrize("model", [Classifier(), NaiveBayes(unlabeled_weight=0)])
def test_picks_repeat_and_carry_the_models_guess(model):
    X, y = mixed()
    found = model.suggest(X, hidden(y, 30), n=500)
    assert sorted(found["row"]) == list(range(30, 200))
    assert found[:5].equals(model.suggest(X, hidden(y, 30), n=5))
    guesses = model.fit(X, hidden(y, 30)).predict(X[found["row"]])
    assert found["prediction"].to_list() == guesses.tolist()


def test_odd_inputs():
    X, y = counts(n_columns=250, missing=0.1)
    assert len(NaiveBayes().suggest(csr_array(X))) == len(NaiveBayes().suggest(X)) == 20
    assert len(AugmentedNaiveBayes().suggest(X[:, :4], hidden(y, 1))) == 20
    assert NaiveBayes().suggest(X, y).is_empty()
    for same in (np.ones((9, 2)), ["", None, "a"] * 3):
        assert Classifier().suggest(same, n=4)["row"].n_unique() == 4
    with pytest.raises(InputError, match="n must be a whole number"):
        Classifier().suggest(X, n=0)


def test_picks_and_doubts_carry_their_cells_and_index():
    X, y = mixed()
    frame = X.rename({"note": "row"}).to_pandas().set_axis([f"r{199 - k}" for k in range(200)])
    model = NaiveBayes()
    for found in (model.suggest(frame, hidden(y, 30)), model.audit(frame, y, every_row=True)):
        assert found.index.equals(frame.index[found["row"].to_list()])
        assert found.cells["row"].to_list() == frame.loc[found.index, "row"].tolist()
        joined = found.with_cells()
        assert joined["index"].to_list() == found.index.tolist()
        assert joined["row_2"].equals(found.cells["row"])
    found = model.suggest(X)
    assert found.columns == ["row", "prediction", "confidence"]
    assert found.cells.equals(X[found["row"]]) and found.index is None
    notes = X["note"].to_list()
    for texts, name in ((notes, "text"), (frame["row"], "row")):
        found = model.suggest(texts, n=3)
        assert found.cells[name].to_list() == [notes[row] for row in found["row"]]
    days = pd.MultiIndex.from_arrays([pd.period_range("2020", periods=200), y], names=["day", None])
    assert model.suggest(frame.set_axis(days)).with_cells().columns[3:5] == ["day", "index"]
    numbers = counts()[0]
    found = model.suggest(numbers)
    assert np.array_equal(found.cells.to_numpy(), numbers[found["row"]])
    assert model.suggest(csr_array(numbers)).with_cells().width == 3


def test_results_have_an_html_form_in_which_text_stays_text():
    X, y = mixed()
    X, y = X.with_columns(note="<i>" + X["note"] + " and so on" * 9), np.char.add("<i>", y.tolist())
    model = NaiveBayes().fit(X, y)
    picks = model.suggest(X, n=40)
    assert picks.cells["note"][0].removeprefix("<i>") in picks._repr_html_()
    assert "10 more rows" in picks._repr_html_()
    assert "<table" in picks.head(3)._repr_html_()
    scores = model.cross_validate(X, y)
    assert f"{scores.accuracy:.1%}" in scores._repr_html_()
    for result in (picks, model.audit(X, y, every_row=True), scores, model.summary()):
        page = pickle.loads(pickle.dumps(result))._repr_html_()
        assert "&lt;i&gt;" in page and "<i>" not in page


def test_command_shows_and_writes_the_rows(priory, mail):
    shown = priory("suggest", "mail.csv", "-l", "kind", "-n", 4, *NAIVE).out
    priory("suggest", "mail.csv", "-l", "kind", "-n", 4, "-o", "next.csv", *NAIVE)
    rows = pl.read_csv("next.csv")
    assert "80 of 200 rows" in shown
    assert (rows["row"] > 120).sum() == 4
    assert rows["note"].to_list() == mail["note"][rows["row"] - 1].to_list()
    assert all(note[:20] in shown for note in rows["note"])
    mail[:120].write_csv("done.csv")
    assert "none to suggest" in priory("suggest", "done.csv", "-l", "kind", status=1).err


@pytest.fixture
def answer(priory, monkeypatch):
    """Runs an interview. A step is a line to type, or a function that is called first."""

    def interview(steps, *arguments, status=0, model=NAIVE):
        steps = iter(steps)

        def typed(prompt):
            for step in steps:
                if isinstance(step, str):
                    return step
                step()
            raise KeyboardInterrupt

        monkeypatch.setattr("builtins.input", typed)
        return priory("suggest", *arguments, "-i", *model, status=status)

    return interview


def new_labels(path="mail-labeled.csv"):
    return sorted(pl.read_csv(path)["kind"][120:].drop_nulls())


def test_each_answer_is_saved_at_once_and_nothing_else_changes(answer, mail):
    before, saved = Path("mail.csv").read_text(), []

    def look():
        saved.append(new_labels())

    shown = answer(["HAM", look, "", "2", look], "mail.csv", "-l", "kind").out
    assert saved == [["ham"], ["ham", "spam"]]
    assert "Saved 2 labels" in shown
    assert Path("mail.csv").read_text() == before
    pairs = zip(before.splitlines(), Path("mail-labeled.csv").read_text().splitlines(), strict=True)
    assert sorted(new.removeprefix(old) for old, new in pairs if old != new) == ["ham", "spam"]

    assert "78 of 200" in answer(["ham"], "mail.csv", "-l", "kind").out
    answer(["ham"] * 11, "mail-labeled.csv", "-l", "kind", "-n", 11)
    assert new_labels() == ["ham"] * 13 + ["spam"]
    for output in ([], ["-o", "mail-labeled.csv"]):
        assert "may hold your labels" in answer([], "mail.csv", "-l", "kind", *output, status=1).err


def test_slips_are_questioned_and_can_be_taken_back(answer, mail):
    steps = ["spma", "spam", "q", "NA", "?", "eggs", "eggs", "ham", "<", "", "a\x1b[2J", "a\x1b[2J"]
    shown = answer(steps, "mail.csv", "-l", "kind").out
    assert "Did you mean 'spam'?" in shown
    assert "\x1b" not in shown
    assert new_labels() == ["eggs", "spam"]


def test_an_edit_by_another_program_is_not_overwritten(answer, mail):
    def edit():
        Path("mail-labeled.csv").write_text("mine")

    assert "another program" in answer(["1", edit, "1"], "mail.csv", "-l", "kind", status=1).err
    assert Path("mail-labeled.csv").read_text() == "mine"


def test_an_answer_replaces_a_guess_of_fill(priory, answer, mail):
    priory("fill", "mail.csv", "-l", "kind", "-o", "f.csv", *NAIVE)
    answer(["ham"], "f.csv", "-l", "kind", "-o", "f.csv")
    after = pl.read_csv("f.csv")
    assert (after["kind_filled"].sum(), after["kind_confidence"].count()) == (79, 79)
    assert "79 of 200" in priory("suggest", "f.csv", "-l", "kind", *NAIVE).out


def test_a_column_of_numbers_stays_one(answer):
    X, y = counts()
    pl.DataFrame(X).with_columns(y=pl.Series(hidden(y + 1, 30))).write_parquet("t.parquet")
    assert "cannot hold 'x'" in answer(["x", "3", "7", "7"], "t.parquet", "-l", "y").out
    assert sorted(pl.read_parquet("t-labeled.parquet")["y"][30:].drop_nulls()) == [3, 7]


def test_tags_are_typed_with_commas_into_their_columns(answer):
    X, y = mixed()
    marks = {name: pl.Series(hidden((y == name).astype(int), 60)) for name in ("ham", "spam")}
    X.with_columns(**marks).write_csv("t.csv")
    steps = ["eggs", "spam, 1", "[]"]
    shown = answer(steps, "t.csv", "-l", "ham", "-l", "spam", model=()).out
    assert "cannot hold 'eggs'" in shown and "--label ham --label spam -i" in shown
    given = pl.read_csv("t-labeled.csv")[60:].select("ham", "spam").drop_nulls()
    assert sorted(given.rows()) == [(0, 0), (1, 1)]


def test_plain_lines_get_a_label_column(answer):
    Path("notes.txt").write_text("\n".join(notes := mixed()[0]["note"]))
    answer(["a", "b"] * 6, "notes.txt", "--new-label", "kind", "-n", 12)
    labeled = pl.read_csv("notes-labeled.csv")
    assert labeled["text"].to_list() == notes.to_list()
    assert labeled["kind"].count() == 12

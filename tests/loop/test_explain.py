import io
from datetime import date, time, timedelta

import numpy as np
import polars as pl
import pytest
from samples import COUNT_LIKELIHOODS, STRUCTURES, counts, generative, mixed
from scipy.sparse import csr_array

from priory import AugmentedNaiveBayes, Classifier, InputError, NaiveBayes, load
from priory.model.evidence_kernels import add_columns, merge_repeats, two_best
from priory.report.evidence_bars import AGAINST, FOR, colored, show_explanations
from priory.report.terminal import SafeConsole


def assert_adds_up(model, X, against=None):
    lines = model.explain(X, against)
    assert lines["row"].is_sorted()
    assert not lines.select("row", "term", "value").is_duplicated().any()
    rows = lines.group_by("row", "predicted", "against", maintain_order=True).agg(pl.sum("bits"))
    assert rows["predicted"].to_list() == [str(label) for label in model.predict(X)]
    logs = model.predict_log_proba(X)
    sides = (rows[side].to_physical().to_numpy() for side in ("predicted", "against"))
    ours, theirs = (logs[np.arange(len(logs)), side] for side in sides)
    np.testing.assert_allclose(rows["bits"], (ours - theirs) / np.log(2), atol=1e-4, rtol=1e-6)
    if against is None:
        np.testing.assert_array_equal(theirs, np.sort(logs)[:, -2])
    return lines


@pytest.mark.parametrize("name", COUNT_LIKELIHOODS + STRUCTURES)
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_terms_add_up_to_the_log_odds(name, form):
    X, y = counts(missing=0.1)
    model = generative(name).fit(form(X), y)
    assert_adds_up(model, form(X))
    assert set(model.summary().columns["term"]) >= {"x0", "x4"}


@pytest.mark.parametrize("model", [Classifier(), NaiveBayes(), NaiveBayes({"note": "ngram"})])
def test_terms_are_the_users_columns_and_words(model):
    X, y = mixed()
    lines = assert_adds_up(model.fit(X, y), X).filter(row=3)
    assert set(lines.filter(term="note")["value"]) <= set(X["note"][3].split())
    values = dict(lines.filter(pl.col("term") != "note").select("term", "value").rows())
    assert values["color"] == X["color"][3]
    assert values["day"] == str(X["day"][3])
    assert values["prior"] is None


def test_default_classifier_on_arrays_dense_and_sparse():
    X, y = counts(n_rows=400, missing=0.05)
    assert_adds_up(Classifier().fit(X, y), X)
    assert_adds_up(Classifier().fit(sparse := csr_array(np.nan_to_num(X)), y), sparse)


def test_bits_by_hand():
    """The prior is 2 to 1, and a red row is 3/4 likely in one class and 1/3 in the other."""
    X = pl.DataFrame({"color": ["red", "red", "blue"]})
    lines = NaiveBayes().fit(X, ["a", "a", "b"]).explain(X[:1])
    assert lines.drop("bits").rows() == [
        (0, "prior", None, "a", "b"),
        (0, "color", "red", "a", "b"),
    ]
    np.testing.assert_allclose(lines["bits"], [1, np.log2(9 / 4)])


def test_values_come_back_as_they_were():
    cells = {"n": 7, "on": True, "d": date(2024, 2, 29), "t": time(9, 30), "s": "x"}
    X = pl.DataFrame([cells | {"long": timedelta(hours=2)}, {}] * 2)
    lines = NaiveBayes("categorical").fit(X, [0, 1, 0, 1]).explain(X[:2])
    expected = [None, "7", "true", "2024-02-29", "09:30:00", "x", "2h", *[None] * 7]
    assert lines["value"].to_list() == expected


def test_named_rival_gives_way_to_the_runner_up_where_it_wins():
    X, y = counts()
    model = NaiveBayes().fit(X, y)
    lines = assert_adds_up(model, X, against=2)
    assert ((lines["against"] == "2") == (lines["predicted"] != "2")).all()
    with pytest.raises(InputError, match="no class 5; it has 0, 1, 2"):
        model.explain(X, against=5)


def test_certain_impossible_lone_and_absent_rows():
    model = NaiveBayes("multinomial", alpha=0).fit([[2, 0], [0, 2], [0, 1]], [0, 1, 1])
    totals = model.explain([[1, 0], [1, 1]]).group_by("row").agg(pl.sum("bits")).sort("row")
    assert totals["bits"].to_list() == pytest.approx([np.inf, 1])
    assert (NaiveBayes().fit([[1.0], [2.0]], ["a", "a"]).explain([[1.0]])["bits"] == 0).all()
    assert model.explain(np.empty((0, 2))).schema == model.explain([[1, 0]]).schema
    texts = NaiveBayes("text").fit(["a b", "c d"], [0, 1])
    assert texts.explain(["", "zzz"])["term"].to_list() == ["prior", "prior"]


def test_many_blocks_keep_their_row_numbers():
    X, y = counts(n_rows=12_000, n_columns=80)
    lines = assert_adds_up(NaiveBayes("poisson").fit(X, y), X)
    np.testing.assert_array_equal(lines.filter(term="x7")["value"], X[:, 7])


def test_kernels_match_numpy():
    rng = np.random.default_rng(0)
    scores, (chosen, rival) = rng.integers(3, size=(200, 4)) * 1.0, np.empty((2, 200), np.int32)
    two_best(scores, chosen, rival)
    np.testing.assert_array_equal([chosen, rival], np.argsort(-scores, kind="stable").T[:2])
    places, totals = np.array([2, 0, 2, 1]), np.zeros((200, 3))
    add_columns(scores, places, totals)
    np.testing.assert_array_equal(totals, scores @ np.eye(3)[places])
    rows, keys, nats = np.sort(rng.integers(9, size=99)), rng.integers(5, size=99), np.ones(99)
    n = merge_repeats(rows, keys, nats, np.full(5, -1), firsts := np.empty(99, np.int64))
    _, expected, sizes = np.unique(rows * 5 + keys, return_index=True, return_counts=True)
    assert firsts[:n].tolist() == sorted(expected)
    np.testing.assert_array_equal(nats[expected], sizes)


@pytest.mark.parametrize("model", [Classifier(), NaiveBayes()])
def test_summary_ranks_columns_and_words_and_is_saved(model, tmp_path):
    X, y = mixed()
    model.fit(X, y).save(tmp_path / "m.priory")
    for summary in (load(tmp_path / "m.priory").summary(), model.summary(X)):
        assert summary.columns["term"][0] == "note"
        best = summary.words.filter(pl.col("class") == "ham")["word"].head(3)
        assert set(best) == {"meeting", "agenda", "at"}
        assert "Words for each class" in repr(summary)


def test_summary_lists_dependencies():
    summary = AugmentedNaiveBayes("chain").fit(*counts(n_columns=3)).summary()
    assert sorted(summary.dependencies) == [("x0", "x1"), ("x1", "x2")]


def test_words_are_colored_where_they_stand():
    wide = "\uff26\uff32\uff25\uff25"  # FREE in full-width letters
    text = colored(
        f"Straße: {wide}, the free 你好", {"strasse": -2, "free": 2, "the": 0.01, "好": 1}
    )
    painted = [(text.plain[span.start : span.end], span.style) for span in text.spans]
    assert painted == [
        ("Straße", f"bold {AGAINST}"),
        (wide, f"bold {FOR}"),
        ("free", f"bold {FOR}"),
        ("好", FOR),
    ]


def test_markup_and_escape_codes_stay_text():
    X = pl.DataFrame({"[bold]a\x1b[2J": ["\x1b]0;x\x07 [red]up[/red]", "down \x9b1m"]})
    model = NaiveBayes("text").fit(X, ["[/]\x1b[5m", "b"])
    console = SafeConsole(file=io.StringIO(), width=200)
    show_explanations(console, model.model_, model._table(X), None, 20)
    for printed in (console.file.getvalue(), repr(model.summary())):
        assert not set(printed) & set("\x1b\x07\x9b")
        assert "[bold]a" in printed


def test_command_shows_rows_writes_terms_and_summarizes(priory, mail):
    priory("train", "mail.csv", "--label", "kind", "-o", "m.priory")
    model = load("m.priory")
    shown = priory("explain", "m.priory", "mail.csv", "--row", 150, "--terms", 2).out
    assert shown.startswith(f"Row 150: {model.predict(mail[149])[0]}")
    assert mail["note"][149] in shown
    assert "more" in shown
    priory("explain", "m.priory", "mail.csv", "-o", "terms.csv")
    np.testing.assert_allclose(pl.read_csv("terms.csv")["bits"], model.explain(mail)["bits"])
    assert pl.read_csv("terms.csv")["row"].max() == 200
    assert priory("explain", "mail.csv", "-l", "kind", "--model", "naive").out.count("Row ") == 3
    for arguments in (["m.priory"], ["m.priory", "mail.csv", "--summary"]):
        assert "Evidence, in bits a row\n  note" in priory("explain", *arguments).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--row", 201], "no row 201"),
        (["--against", "eggs"], "no class 'eggs'"),
        (["-o", "mail.csv"], "is the input"),
    ],
)
def test_command_refuses(priory, mail, arguments, message):
    command = "explain", "mail.csv", "-l", "kind", "--model", "naive"
    assert message in priory(*command, *arguments, status=1).err

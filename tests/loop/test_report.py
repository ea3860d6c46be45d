import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from samples import counts, hidden, mixed
from scipy.sparse import csr_array

from priory import AugmentedNaiveBayes, Classifier, NaiveBayes
from priory.data.source import MemorySource
from priory.model.curves import curves
from priory.workflow.evaluation import contribution
from priory.workflow.recipe import Recipe

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
HOSTILE = '"><img src=x><script>1</script>{{7*7}}\u202e'


def text_of(path):
    body = Path(path).read_text("utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def test_command_tells_what_the_other_commands_tell(priory, mail):
    mail.with_columns(mail["kind"].clone().scatter(9, "eggs")).write_csv("mail.csv")
    priory("report", "mail.csv", "-l", "kind")
    page = text_of("mail-report.html")
    scores = json.loads(priory("evaluate", "mail.csv", "-l", "kind", "--json").out)
    assert f"Accuracy {scores['accuracy']:.1%}" in page
    assert f"Log loss {scores['log_loss']:.3f}" in page
    assert "with and without 80 unlabeled rows" in page
    assert re.search(r"Row \d+ is labeled \w+", page)[0] == "Row 10 is labeled eggs"
    assert mail["note"][9] in page
    assert "agenda" in page.partition("Words for each class")[2][:300]
    assert (
        "no name for a page"
        in priory("report", "mail.csv", "-l", "kind", "-o", "mail.csv", status=1).err
    )


def test_command_judges_a_saved_model(priory, mail):
    priory("train", "mail.csv", "-l", "kind", "--model", "tree", "--ignore", "note")
    assert "too high" in priory("report", "mail.priory", "mail.csv").err
    mail[:50].with_columns(pl.col("size") + 0.01).rename(str.upper).write_csv("test.csv")
    priory("report", "mail.priory", "test.csv", "-o", "r.html")
    page = text_of("r.html")
    assert "50 labeled rows given to the trained model" in page
    assert "read in the light of" in page
    assert "COLOR" in page.partition("Rows to check")[2]
    assert "too high" not in page


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_curve_is_the_models_own_log_ratio(form):
    X, y = counts(n_rows=400, n_classes=2)
    fitted = NaiveBayes("multinomial").fit(form(X), y)
    (curve,) = curves(fitted.model_, fitted._table(form(X)), ["joint", "x1", "x0"], 1)
    shares = np.array([(X[y == k].sum(axis=0) + 1) / (X[y == k].sum() + 5) for k in (0, 1)])
    values = np.unique(X[:, 1])
    assert (curve.column, curve.values) == ("x1", [f"{value:g}" for value in values])
    expected = values * np.log2(shares[1, 1] / shares[0, 1])
    np.testing.assert_allclose(curve.bits[:, 1] - curve.bits[:, 0], expected, atol=1e-9)


def test_contribution_compares_the_same_folds():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    source = MemorySource.of(rng.normal(0.4 * y[:, None], size=(600, 60)), hidden(y, 20))
    found = contribution(source, Recipe("naive", {"unlabeled_weight": 1}), 2)
    assert found.fixed > found.broken
    assert (found.fixed - found.broken) / 20 == pytest.approx(
        found.using.accuracy - found.without.accuracy
    )


def test_odd_models_get_a_page(tmp_path):
    X, y = counts(missing=0.1)
    X[:, 2] = np.nan
    page = tmp_path / "r.html"
    for model, rows in [(NaiveBayes("multinomial", alpha=0), csr_array(X)), (Classifier(), X)]:
        model.report(rows, y, page)
        assert not re.search(r"\b(nan|inf|None)\b", page.read_text("utf-8"))
    NaiveBayes().fit(X[:9], [0] * 9).report(X[y < 2], y[y < 2], page, held_out=True)
    assert f"Accuracy {np.mean(y[y < 2] == 0):.1%}" in text_of(page)


def test_it_opens_with_a_verdict_and_doubts_nothing_on_noise(tmp_path):
    rng, page = np.random.default_rng(0), tmp_path / "r.html"
    y = np.where(rng.random(1000) < 0.075, "fraud", "fine")
    for shift, verdict in [
        (0, "no better than guessing, as far as"),
        (0.5, "can tell which rows are likelier to be “fraud”, but finds none"),
        (3, "% of the “fraud” rows"),
    ]:
        NaiveBayes().report(rng.normal(shift * (y == "fraud"))[:, None], y, page)
        text = text_of(page)
        assert text.index(verdict) < text.index("ROC AUC") < text.index("Finding “fraud”")
        assert ("is labeled" in text) == ("In a spreadsheet, add 1" in text) == (shift > 0)


def test_many_classes_keep_their_names_and_every_mistake(tmp_path):
    rng, page = np.random.default_rng(0), tmp_path / "r.html"
    k = np.arange(1500) % 150
    X = pl.DataFrame({"note": [f"about topic{at + rng.integers(2)} and so on" for at in k]})
    y = [f"Customer service / case {at}x" for at in k]
    model = NaiveBayes("text")
    model.report(X, y, page)
    text, scores = text_of(page), model.cross_validate(X, y)
    assert text.count("Customer service") == 1
    listed = text.partition("Class by class")[2].partition("How far to trust")[0]
    assert all(f" {at}x 10 " in listed for at in range(150))
    counted = re.findall(r'class="cell">[^<]*&nbsp;<b>(\d+)', page.read_text("utf-8"))
    assert sum(map(int, counted)) == 1500 - scores.confusion.trace()


def test_levels_are_chosen_by_evidence_and_months_keep_their_order():
    months = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
    shops = [f"shop {at // 40}" for at in range(800)] + ["rare"] * 16
    y = [at % 2 for at in range(800)] + [1] * 16
    X = pl.DataFrame({"shop": shops, "month": months * 68})
    fitted = NaiveBayes().fit(X, y)
    shop, month = curves(fitted.model_, fitted._table(X), ["shop", "month"], 2)
    assert (shop.values[0], shop.shares[0], shop.n_left_out) == ("rare", 16 / 816, 9)
    assert month.values == months


def test_a_large_report_shares_its_held_out_labels_with_the_audit(tmp_path, monkeypatch):
    X, y = counts()
    monkeypatch.setattr("priory.report.contents._MANY_SCORES", 10)
    monkeypatch.setattr("priory.report.contents.cross_validate", None)
    NaiveBayes().report(X, y, tmp_path / "r.html")
    right = NaiveBayes().audit(X, y, every_row=True)["likelier"].null_count()
    assert f"Accuracy {right / 120:.1%}" in text_of(tmp_path / "r.html")


MEASURE = """<script>onload = () => document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    foreign: page.querySelectorAll("script, img, link, a, [src]").length,
    flat: ["scores", "confusion", "reliability", "verdict", "columns", "words", "check"]
      .filter(id => !(page.getElementById(id)?.offsetHeight > 40)),
    least: Math.min(...[...page.querySelectorAll("text, .name")].map(
      element => element.getBoundingClientRect().height)),
    text: page.body.textContent,
  })))</script>"""


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
def test_in_a_browser_it_fits_the_screen_and_data_stays_text(tmp_path):
    X, y = mixed(n_rows=770)
    X = X.with_columns(pl.col("color", "note") + " " + HOSTILE).rename({"size": HOSTILE + "w" * 99})
    many = [f"{label}_{row % 39}_of_a_long_name{HOSTILE}" for row, label in enumerate(y)]
    frames = []
    for labels in (np.char.add(y, HOSTILE), np.array(many)):
        model = AugmentedNaiveBayes().fit(X[:600], labels[:600])
        model.report(X[600:], labels[600:], tmp_path / "r.html", held_out=True)
        page = html.escape((tmp_path / "r.html").read_text("utf-8"))
        frames += [f'<iframe width="{width}" srcdoc="{page}"></iframe>' for width in (360, 1200)]
    (tmp_path / "all.html").write_text(f"<meta charset=utf-8>{MEASURE}{''.join(frames)}", "utf-8")
    flags = "--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"
    command = [CHROMIUM, *flags, f"--user-data-dir={tmp_path}", (tmp_path / "all.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    pages = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))
    assert len(pages) == 4
    for page in pages:
        assert (page["overflow"], page["foreign"], page["flat"]) == (0, 0, [])
        assert page["least"] >= 10
        assert HOSTILE[:-1] in page["text"]
        assert "\u202e" not in page["text"]

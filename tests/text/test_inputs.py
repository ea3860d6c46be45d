import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from samples import hidden
from text_samples import awkward_texts, seeded, topics

import priory
from priory import Classifier, NaiveBayes
from priory.cli import run
from priory.data import sampling
from priory.data.source import MemorySource
from priory.errors import InputError

MODELS = [Classifier(), NaiveBayes("text"), NaiveBayes("ngram"), NaiveBayes("word-ngram")]


def filled(*arguments, out):
    assert run(["fill", *map(str, arguments), "-o", str(out)]) == 0
    return priory.read(out)


def test_a_folder_with_loose_files_is_filled(tmp_path):
    texts, y = topics(n_documents=120, topical=0.6, n_words=40)
    for row, (text, k) in enumerate(zip(texts, y, strict=True)):
        folder = tmp_path / "mail" / (f"class{k}" if row < 15 else "")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{row}.txt").write_text(text)
    found = dict(filled(tmp_path / "mail", out=tmp_path / "out.csv")["text", "label"].rows())
    assert [found[text] for text in texts] == [f"class{k}" for k in y]


def test_fasttext_lines_without_a_label_are_filled(tmp_path):
    texts, y = topics(n_documents=120, topical=0.6, n_words=40)
    lines = [f"__label__class{y[row]} " * (row < 15) + text for row, text in enumerate(texts)]
    (tmp_path / "lines.txt").write_text("\n".join(lines))
    found = filled(tmp_path / "lines.txt", out=tmp_path / "out.csv")
    assert found["label"].to_list() == [f"class{k}" for k in y]


@pytest.mark.parametrize("model", MODELS)
def test_every_container_gives_the_same_answer(model):
    texts, y = topics(n_documents=60)
    texts[3], texts[4] = None, "Ünïcode " + texts[4].upper()
    expected = model.fit(texts, y).predict_proba(texts)
    chunked = pl.concat([pl.Series(texts[:9]), pl.Series(texts[9:])], rechunk=False)
    containers = np.array(texts, object), pd.Series(texts), chunked, chunked.cast(pl.Categorical)
    for container in containers:
        assert np.array_equal(model.fit(container, y).predict_proba(container), expected)
    for row in (3, 4):
        alone = model.predict_proba_one({"text": texts[row]})
        np.testing.assert_allclose(list(alone.values()), expected[row])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.filterwarnings("error")
@seeded
@given(awkward_texts, awkward_texts)
def test_any_texts_are_learned_and_explained(model, training, asked):
    training = pl.Series([*training, *training, "a"], dtype=pl.String)
    model.fit(training, hidden(np.arange(len(training)) % 3, len(training) // 2 + 1))
    asked = pl.concat([pl.Series(asked, dtype=pl.String), training])
    ranked = np.sort(model.predict_log_proba(asked))
    explanation = model.explain(asked)
    bits = np.bincount(explanation["row"], explanation["bits"])
    np.testing.assert_allclose(bits * np.log(2), ranked[:, -1] - ranked[:, -2], atol=1e-6)


@pytest.mark.parametrize("model", MODELS[:2])
def test_a_lone_surrogate_is_named(model):
    with pytest.raises(InputError, match="lone surrogate"):
        model.fit(["half an emoji \ud83d", "fine"], [0, 1])


def test_a_sample_of_long_texts_is_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_TEXT_BYTES", 150_000)
    source = MemorySource.of(["word " * 20] * 4_000, np.arange(4_000) % 2)
    assert source.sample().table.n_rows == pytest.approx(1_500, rel=0.15)


def test_rows_beyond_the_sample_still_count(monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_ROWS", 60)
    texts, y = topics(n_documents=1500, topical=0.3, length=10, n_words=100)
    alone = Classifier().fit(texts[:60], y[:60]).score(texts[1200:], y[1200:])
    assert Classifier().fit(texts[:1200], y[:1200]).score(texts[1200:], y[1200:]) > alone + 0.03

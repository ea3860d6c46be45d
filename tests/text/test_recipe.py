import numpy as np
import polars as pl
import pytest
from samples import hidden
from text_samples import invented_words, topics, word_order

import priory
from priory import Classifier, NaiveBayes
from priory.ensemble import registry
from priory.experts.text.em import expected_shares
from priory.experts.text.expert import Text
from priory.features.text import corpus


def test_unlabeled_texts_help_and_the_estimate_is_honest():
    texts, y = topics(n_documents=1200, topical=0.3)
    alone = Classifier().fit(texts[:24], y[:24]).score(texts[900:], y[900:])
    model = Classifier().fit(texts[:900], hidden(y[:900], 24))
    accuracy = model.score(texts[900:], y[900:])
    assert accuracy > max(0.93, alone + 0.2)
    assert model.expected_accuracy_ == pytest.approx(accuracy, abs=0.15)


@pytest.mark.parametrize("n_labeled", [100, 600])
def test_labels_that_mean_nothing_give_no_confidence(n_labeled):
    texts, _ = topics(n_documents=800)
    y = np.random.default_rng(0).integers(2, size=600)
    model = Classifier().fit(texts[:600], hidden(y, n_labeled))
    assert model.expected_accuracy_ < 0.62
    assert model.predict_proba(texts[600:]).max(axis=1).mean() < 0.62


def test_topics_that_are_not_the_classes_do_not_take_over():
    texts, _ = topics(n_documents=900, n_classes=2, topical=0.8, length=8)
    y = np.random.default_rng(0).integers(2, size=900)
    texts = [f"{('who', 'when')[k]} {text}" for k, text in zip(y, texts, strict=True)]
    assert Classifier().fit(texts[:700], hidden(y[:700], 60)).score(texts[700:], y[700:]) > 0.95


def test_word_order_counts():
    texts, y = word_order()
    assert Classifier().fit(texts[:200], y[:200]).score(texts[200:], y[200:]) > 0.98


def test_pieces_classify_words_that_were_never_seen():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    texts = [" ".join(w + ("ung", "tion")[k] for w in invented_words(rng, 6)) for k in y]
    assert Classifier().fit(texts[:200], y[:200]).score(texts[200:], y[200:]) == 1


def test_a_script_without_spaces():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    words = [["上海", "人工", "故事"], ["海上", "工人", "事故"]]
    texts = ["".join(rng.choice([*words[k], "我们", "的"], 12)) for k in y]
    assert Classifier().fit(texts[:200], y[:200]).score(texts[200:], y[200:]) > 0.95


def test_subject_body_and_other_columns_are_one_model():
    subjects, y = topics(1, 900, n_classes=2, length=6, topical=0.15, n_words=20)
    bodies, _ = topics(2, 900, n_classes=2, length=20, topical=0.05, n_words=20)
    size = np.random.default_rng(0).normal(1.5 * y)
    frame = pl.DataFrame({"subject": subjects, "body": bodies, "size": size})

    def accuracy(columns):
        return Classifier().fit(frame[:600, columns], y[:600]).score(frame[600:, columns], y[600:])

    assert accuracy(frame.columns) > max(accuracy([name]) for name in frame.columns) + 0.05


def test_threads_and_saving_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "BLOCK_TOKENS", 500)
    texts, y = topics(n_documents=300)
    one, three = (Classifier(n_jobs=n).fit(texts, hidden(y, 30)) for n in (1, 3))
    three.save(tmp_path / "m.priory")
    loaded = priory.load(tmp_path / "m.priory")
    assert np.array_equal(one.predict_proba(texts), loaded.predict_proba(texts))


def test_a_large_table_keeps_the_weights_that_matter(monkeypatch, tmp_path):
    texts, y = topics(n_documents=900, n_classes=20, n_words=30)
    Classifier.of(Classifier().fit(texts[:600], y[:600]).model_).save(tmp_path / "whole")
    monkeypatch.setattr(registry, "EXPERTS", (Text(max_weights=20_000),))
    Classifier.of(Classifier().fit(texts[:600], y[:600]).model_).save(tmp_path / "pruned")
    assert (tmp_path / "pruned").stat().st_size < (tmp_path / "whole").stat().st_size / 2
    assert priory.load(tmp_path / "pruned").score(texts[600:], y[600:]) > 0.97


@pytest.mark.parametrize(
    ("texts", "y"),
    [
        (["a good film", "a bad film"], [0, 1]),
        (["a good film", "a bad film", "good one", "bad one", "one"], [0, 1, None, None, None]),
        (["", "", None, "so so", "so so"], [0, 1, 1, None, None]),
        (["ab", "cd", "ef"], [0, 1, 1]),
        (["the same words"] * 9, [0, 1, 2, 0, 1, None, None, None, None]),
        (["x" * 100_000, "y " * 100_000] * 2, [0, 1, None, 1]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_tiny_and_odd_corpora(texts, y):
    probabilities = Classifier(types={0: "text"}).fit(texts, y).predict_proba([*texts, "new"])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_one_label_a_class_is_enough_to_start():
    texts, y = topics(n_documents=600, topical=0.6, n_words=40)
    assert Classifier().fit(texts[:500], hidden(y[:500], 3)).score(texts[500:], y[500:]) > 0.9


@pytest.mark.parametrize("n_labeled", [40, 400])
def test_an_empty_or_unknown_text_gets_the_prior(n_labeled):
    texts, y = topics(n_documents=400, n_classes=4)
    model = Classifier().fit(texts, hidden(y == 0, n_labeled))
    np.testing.assert_allclose(model.predict_proba(["", None, "猫"]), [[0.75, 0.25]] * 3, atol=1e-3)


def test_only_a_row_that_is_empty_in_every_column_gets_the_prior():
    (subjects, y), (bodies, _) = topics(1, 400, n_classes=4), topics(2, 400, n_classes=4)
    model = Classifier().fit(pl.DataFrame({"subject": subjects, "body": bodies}), y == 0)
    asked = pl.DataFrame({"subject": [None, subjects[0], ""], "body": ["", None, bodies[0]]})
    chances = model.predict_proba(asked)[:, 1]
    assert chances[0] == pytest.approx(0.25)
    assert chances[1:].min() > 0.6


@pytest.mark.parametrize("model", [Classifier(), NaiveBayes("ngram"), NaiveBayes("word-ngram")])
def test_the_evidence_of_words_adds_up_exactly(model, monkeypatch):
    monkeypatch.setattr(corpus, "BLOCK_TOKENS", 50)
    texts, y = topics(n_documents=200, n_classes=2, topical=0.2)
    model.fit(texts, y)
    asked = [*texts[:9], "", texts[0].upper() + "s, 猫", texts[1] * 9]
    log_odds = np.abs(np.diff(model.predict_log_proba(asked))[:, 0])
    explanation = model.explain(asked)
    bits = np.bincount(explanation["row"], explanation["bits"])
    np.testing.assert_allclose(bits, log_odds / np.log(2), atol=1e-8)
    first = explanation.filter(pl.col("row") == 0)
    assert set(texts[0].split()) <= set(first["value"])


def test_class_shares_are_evened_out_only_as_far_as_chance_explains():
    np.testing.assert_allclose(expected_shares(np.array([54.0, 46])), [0.5, 0.5])
    np.testing.assert_allclose(expected_shares(np.array([90.0, 10, 0])), [0.9, 0.1, 0], atol=0.01)

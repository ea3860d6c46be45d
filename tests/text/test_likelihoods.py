from collections import Counter

import numpy as np
import polars as pl
import pytest
from samples import hidden
from scipy.special import softmax
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from text_samples import invented_words, topics, word_order

import priory
from priory import NaiveBayes
from priory.errors import InputError
from priory.likelihoods import linear

each_likelihood = pytest.mark.parametrize("likelihood", ["text", "ngram", "word-ngram"])


@pytest.fixture(params=["dense", "sparse"])
def storage(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(linear, "DENSE_CELLS", 0)


def test_word_counts_equal_scikit_learn(storage):
    texts, y = topics(n_documents=90)
    words = CountVectorizer()
    theirs = MultinomialNB().fit(words.fit_transform(texts[:60]), y[:60])
    ours = NaiveBayes().fit(texts[:60], y[:60])
    expected = theirs.predict_log_proba(words.transform(texts[60:]))
    np.testing.assert_allclose(ours.predict_log_proba(texts[60:]), expected, atol=1e-9)


def slow_witten_bell(training, sequence, order, n_symbols):
    runs = Counter(
        (tuple(line[at - size : at]), line[at])
        for line in training
        for at in range(1, len(line))
        for size in range(min(order, at + 1))
    )
    total = 0.0
    for at in range(1, len(sequence)):
        probability = 1 / n_symbols
        for size in range(min(order, at + 1)):
            context = tuple(sequence[at - size : at])
            if followers := [n for (before, _), n in runs.items() if before == context]:
                reserve = {4: 8, 2: 3}[order] * len(followers)
                count = runs[context, sequence[at]]
                probability = (count + reserve * probability) / (sum(followers) + reserve)
        total += np.log(probability)
    return total


@pytest.mark.parametrize(("likelihood", "order"), [("ngram", 4), ("word-ngram", 2)])
def test_the_chain_is_a_witten_bell_language_model(likelihood, order, storage):
    rng = np.random.default_rng(0)
    words = invented_words(rng, 8, "abc")
    texts, y = [" ".join(rng.choice(words, 5)) for _ in range(24)], np.arange(20) % 2
    lines = [f"\t {text} \t" for text in texts]
    lines = lines if likelihood == "ngram" else [line.split(" ") for line in lines]
    n_symbols = len({symbol for line in lines[:20] for symbol in line})
    scores = [
        [slow_witten_bell(lines[k:20:2], line, order, n_symbols) for k in (0, 1)]
        for line in lines[20:]
    ]
    model = NaiveBayes(likelihood).fit(texts[:20], y)
    np.testing.assert_allclose(model.predict_proba(texts[20:]), softmax(scores, axis=1))


@pytest.mark.parametrize("likelihood", ["ngram", "word-ngram"])
def test_the_chain_sees_the_order_that_a_bag_of_words_misses(likelihood):
    texts, y = word_order()
    assert NaiveBayes("text").fit(texts[:200], y[:200]).score(texts[200:], y[200:]) < 0.65
    assert NaiveBayes(likelihood).fit(texts[:200], y[:200]).score(texts[200:], y[200:]) > 0.98


@each_likelihood
def test_an_empty_or_unknown_text_gets_the_prior(likelihood):
    model = NaiveBayes(likelihood).fit(["a good film", "a good one", "a bad, bad film"], [0, 0, 1])
    np.testing.assert_allclose(model.predict_proba(["", None, " ", "xyz 猫"]), [[2 / 3, 1 / 3]] * 4)


@each_likelihood
def test_batches_merging_and_forgetting_equal_one_fit(likelihood, storage):
    texts, y = topics(n_documents=40)
    y[30:] = 3
    asked = [" ".join(text.split()[:2]) for text in texts]

    def fitted(rows):
        return NaiveBayes(likelihood).fit(texts[rows], y[rows])

    first, rest, whole = slice(20), slice(20, 40), slice(40)
    for model, same in [
        (fitted(first).partial_fit(texts[rest], y[rest]), whole),
        (fitted(rest).merge(fitted(first)), whole),
        (fitted(whole).forget(texts[rest], y[rest]), first),
    ]:
        np.testing.assert_allclose(model.predict_proba(asked), fitted(same).predict_proba(asked))


@each_likelihood
def test_forgetting_an_unseen_word_is_refused(likelihood):
    model = NaiveBayes(likelihood).fit(["good film", "good one", "bad film"], [0, 0, 1])
    with pytest.raises(InputError, match="cannot forget"):
        model.forget(["good zebra"], [0])


@each_likelihood
def test_weight_three_equals_three_copies(likelihood):
    texts, y = ["good film", "bad film", "not good"], [0, 1, 1]
    weighted = NaiveBayes(likelihood).fit(texts, y, sample_weight=[3, 1, 1])
    copied = NaiveBayes(likelihood).fit(texts[:1] * 2 + texts, [0, 0, *y])
    np.testing.assert_allclose(weighted.predict_proba(texts), copied.predict_proba(texts))


@each_likelihood
def test_em_learns_from_unlabeled_texts(likelihood):
    texts, y = topics(n_documents=300, topical=0.8, n_words=60)
    asked = [" ".join(text.split()[:3]) for text in texts[240:]]
    alone, helped = (
        NaiveBayes(likelihood, unlabeled_weight=weight, max_iter=3)
        .fit(texts[:240], hidden(y[:240], 9))
        .score(asked, y[240:])
        for weight in (0, 0.1)
    )
    assert helped > alone


@each_likelihood
def test_a_loaded_model_predicts_the_same(likelihood, storage, tmp_path):
    texts, y = topics(n_documents=30)
    model = NaiveBayes(likelihood).fit(texts, y)
    model.save(tmp_path / "m.priory")
    loaded = priory.load(tmp_path / "m.priory")
    assert np.array_equal(loaded.predict_log_proba(texts), model.predict_log_proba(texts))


@each_likelihood
def test_a_column_without_any_word_gives_no_evidence(likelihood):
    frame = pl.DataFrame({"note": ["", None, " "]})
    model = NaiveBayes({"note": likelihood}).fit(frame, [0, 0, 1])
    np.testing.assert_allclose(model.predict_proba(pl.DataFrame({"note": ["a"]})), [[2 / 3, 1 / 3]])


def test_the_chain_refuses_to_go_unsmoothed():
    with pytest.raises(InputError, match="alpha above 0"):
        NaiveBayes("ngram", alpha=0).fit(["a b", "c d"], [0, 1])


@each_likelihood
def test_sampled_texts_use_the_words_of_their_class(likelihood):
    texts, y = topics(n_documents=90)
    model = NaiveBayes(likelihood, alpha=0.01).fit(texts, y)
    drawn, classes = model.sample(200)
    assert model.score(drawn, classes) > 0.85


def test_the_chain_draws_each_text_as_often_as_it_expects_it():
    lines = [["\t", *text.split(), "\t"] for text in ["a b", "a b", "a", "b b a"]]
    model = NaiveBayes("word-ngram").fit([" ".join(line) for line in lines], [0] * 4)
    shares = Counter(model.sample(20_000)[0]["text"])
    for text in ["", "a", "b", "a b", "b a"]:
        expected = np.exp(slow_witten_bell(lines, ["\t", *text.split(), "\t"], 2, 3))
        assert shares[text] / 20_000 == pytest.approx(expected, abs=0.012)


def test_the_chain_refuses_a_text_that_would_fill_the_memory():
    with pytest.raises(InputError, match="3,000,000 bytes"):
        NaiveBayes("ngram").fit(["x" * 3_000_000, "short"], [0, 1])

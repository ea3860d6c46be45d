import unicodedata
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from text_samples import awkward_text, awkward_texts, seeded

from priory.data.convert import as_table
from priory.features.text import corpus as corpus_module
from priory.features.text.corpus import Corpus, fold
from priory.features.text.ngrams import EDGE, Ngrams
from priory.features.text.spans import Index, Spans
from priory.features.text.tfidf import TextTerms
from priory.features.text.token_kernels import LETTER, MARK, SPACE
from priory.parallel import jobs


def series(strings):
    return pl.Series(strings, dtype=pl.String)


def table_of(strings):
    return as_table(series(strings))


def documents(strings):
    corpus = Corpus.of(series(strings))
    words = corpus.words.strings().to_numpy()[corpus.tokens]
    return [part.tolist() for part in np.split(words, corpus.offsets[1:-1])]


def slow_words(string):
    roles, words, before, last = corpus_module._roles(), [], SPACE, ""
    for character in fold(series([string or ""]))[0]:
        role = roles[ord(character)] if ord(character) < len(roles) else None
        if role == MARK and before != SPACE:
            words[-1] += character
            continue
        if role == before == LETTER or (role != SPACE and character == last < "\x80"):
            words[-1] += character
        elif role != SPACE:
            words.append(character)
        before, last = role, character
    return words


@pytest.mark.parametrize(
    ("string", "words"),
    [
        ("Win $100 now!!!", ["win", "$", "100", "now", "!!!"]),
        ("STRASSE Straße ΟΔΟΣ οδός", ["strasse", "strasse", "οδοσ", "οδόσ"]),
        ("café cafe\u0301 ＣＡＦÉ ﬁn", ["café", "café", "café", "fin"]),
        ("don't don\u2019t", ["don", "'", "t"] * 2),
        ("我爱python。", ["我", "爱", "python", "。"]),
        ("ที่นี่ดี", ["ที่", "นี่", "ดี"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("안녕 세상", ["안녕", "세상"]),
        ("good👍👍", ["good", "👍", "👍"]),
        ("\ufeffa\x00b\u00a0c\r\n", ["a", "b", "c"]),
    ],
)
def test_words_of_any_script(string, words):
    assert documents([string]) == [words]


@seeded
@given(awkward_texts)
def test_the_kernel_agrees_with_its_slow_twin(strings):
    assert documents(strings) == [slow_words(string) for string in strings]


@seeded
@given(awkward_text)
def test_no_visible_character_is_lost(string):
    def visible(characters):
        return [c for c in characters if unicodedata.category(c)[0] in "LMNPS"]

    assert visible("".join(documents([string])[0])) == visible(fold(series([string]))[0])


@seeded
@given(*[st.lists(st.text("ab\x00", max_size=20).map("prefix..".__add__) | awkward_text)] * 2)
def test_equal_strings_and_no_others_share_a_number(known, asked):
    index, numbers = Index.of(series(known)), {s: i for i, s in enumerate(dict.fromkeys(known))}
    assert index.numbers.tolist() == [numbers[string] for string in known]
    assert index.find(Spans.of(series(asked))).tolist() == [numbers.get(s, -1) for s in asked]


def test_a_large_vocabulary_has_no_collisions():
    corpus = Corpus.of(series([f"w{i} longerword{i}" for i in range(100_000)]))
    assert np.array_equal(corpus.tokens, np.arange(200_000))


def test_blocks_and_threads_change_nothing(monkeypatch):
    strings = [f"text {i % 7} and é{i % 11}, " * (i % 4) for i in range(200)]
    whole = documents(strings)
    monkeypatch.setattr(corpus_module, "CELLS_A_BYTE", 5000)
    with jobs(3):
        assert documents(strings) == whole


@seeded
@given(awkward_texts, st.booleans())
def test_runs_agree_with_their_slow_twin(strings, by_word):
    table = table_of(strings)
    view = Ngrams(np.array([0]), series([]), 3, by_word).survey(table)
    amounts = table.read(view).amounts
    for row, words in enumerate(documents(strings)):
        symbols = [EDGE, *words, EDGE] if by_word else " ".join([EDGE, *words, EDGE])
        expected = Counter(
            (" " if by_word else "").join(symbols[stop - size : stop])
            for stop in range(2, len(symbols) + 1 if words else 0)
            for size in range(min(stop, 3) + 1)
        )
        found = amounts[row : row + 1]
        assert dict(zip(view.terms.gather(found.indices), found.values, strict=True)) == expected


def slow_terms(words):
    padded = [f" {word} " for word in words]
    pieces = [w[i : i + n] for w in padded for n in (3, 4, 5) for i in range(len(w) - n + 1)]
    return [Counter(words), Counter(zip([None, *words], words, strict=False)), Counter(pieces)]


@seeded
@given(awkward_texts)
def test_tf_idf_agrees_with_its_slow_twin(strings):
    strings = strings + strings[::2]
    table = table_of(strings)
    view = TextTerms.of(table, 0, 2)
    words = [*view.vocabulary, None, None]
    names = [view.vocabulary, [(words[a], words[b]) for a, b in view.pairs], view.pieces]
    counts = [slow_terms(words) for words in documents(strings)]
    expected = []
    for kind, terms in enumerate(names):
        spread = Counter(term for document in counts for term in document[kind])
        totals = sum((document[kind] for document in counts), Counter())
        assert set(terms) == {term for term, n in totals.items() if n >= 2 or kind == 0}
        tf = np.array([[document[kind][term] for term in terms] for document in counts], float)
        idf = 1 + np.log(len(strings) / np.array([spread[term] for term in terms]))
        block = np.where(tf > 0, 1 + np.log(tf.clip(1)), 0) * idf
        expected.append(block / np.linalg.norm(block, axis=1, keepdims=True).clip(1e-9))
    expected.append(np.hstack(expected).any(axis=1, keepdims=True))
    for cells in (table.read(view), table_of(strings).read(view)):
        np.testing.assert_allclose(cells.amounts.to_scipy().toarray(), np.hstack(expected))


def test_a_long_text_is_encoded_the_same_beside_any_other():
    long = "a " * 150 + "needle " + "x" * 5000
    view = TextTerms.of(table_of([long, "needle", "needles", "xxxx xxxx"] * 2), 0, 2)
    alone, beside = (table_of(rows).read(view).amounts[:1] for rows in ([long], [long, "needle"]))
    assert np.array_equal(alone.indices, beside.indices)
    assert np.array_equal(alone.values, beside.values)

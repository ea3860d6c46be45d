"""Seeded corpora whose classes are known, and texts that try the tokenizer."""

import os

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

# PRIORY_FUZZ=20000 turns these properties into a fuzzer.
FUZZ = int(os.environ.get("PRIORY_FUZZ", 0))
seeded = settings(max_examples=FUZZ or 25, derandomize=not FUZZ, deadline=None, database=None)

AWKWARD = "aAbé\u0301ßİ你好ที่👍\u200d\ufe0f..!- \t\n\x00\u00a0ﬁ\U00020000\U0010ffff"
awkward_text = st.text(AWKWARD, max_size=25) | st.text(max_size=25)
awkward_texts = st.lists(st.none() | awkward_text, min_size=1, max_size=6)


def invented_words(rng, size, letters="abcdefghijklmnopqrstuvwxyz"):
    return ["".join(rng.choice(list(letters), rng.integers(3, 9))) for _ in range(size)]


def topics(seed=0, n_documents=600, n_classes=3, length=20, topical=0.4, n_words=150):
    """Each class has words of its own, too many for a few labels to show them all."""
    rng = np.random.default_rng(seed)
    common, *own = (invented_words(rng, n_words) for _ in range(n_classes + 1))
    y = np.arange(n_documents) % n_classes
    draws = zip(
        y,
        rng.integers(n_words, size=(n_documents, length)),
        rng.random((n_documents, length)) < topical,
        strict=True,
    )
    texts = [
        " ".join((own[k] if is_own else common)[w] for w, is_own in zip(words, flags, strict=True))
        for k, words, flags in draws
    ]
    return texts, y


def word_order(seed=0, n_documents=400):
    """Both classes use the same words equally often: one counts upward, the other downward."""
    rng = np.random.default_rng(seed)
    words = invented_words(rng, 12)
    y = np.arange(n_documents) % 2
    starts = rng.integers(12, size=n_documents)
    texts = [
        " ".join(words[(start + (1 if k else -1) * step) % 12] for step in range(6))
        for start, k in zip(starts, y, strict=True)
    ]
    return texts, y

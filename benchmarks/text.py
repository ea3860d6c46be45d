"""Text beside its peers, from a list of strings, through the public API.

python benchmarks/text.py --data FOLDER [--corpora NAME ...] [--quick]

FOLDER holds text/NAME.parquet, with the columns `text` and `label`. Two thirds of a corpus train.
All of it takes about five minutes; --quick leaves out the two slowest peers on long documents.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import fasttext
import numpy as np
import polars as pl
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from timing import best_seconds, duration, header, row

from priory import Classifier, NaiveBayes
from priory.kernels.threads import thread_count


def split(folder, name):
    frame = pl.read_parquet(folder / "text" / f"{name}.parquet").unique("text", maintain_order=True)
    frame = frame[np.random.RandomState(0).permutation(len(frame))[:24_000]]
    texts, labels, cut = frame["text"].to_list(), frame["label"].to_list(), len(frame) * 2 // 3
    return texts[:cut], labels[:cut], texts[cut:]


def tfidf_svm(texts, labels, asked):
    """The accuracy benchmark's peer. Its vectorizers see the unlabeled texts too."""
    encoder = make_union(
        TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]"),
        TfidfVectorizer(
            sublinear_tf=True,
            analyzer="char_wb",
            ngram_range=(2, 4),
            min_df=2,
            preprocessor=lambda text: text[:600].lower(),
        ),
    )
    known = [i for i, label in enumerate(labels) if label is not None]
    svm = LinearSVC(random_state=0)
    svm.fit(encoder.fit_transform(texts)[known], [labels[i] for i in known])
    return svm.predict(encoder.transform(asked))


def fit_fasttext(texts, labels):
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        for text, label in zip(texts, labels, strict=True):
            file.write(f"__label__{numbers[label]} {' '.join(text.lower().split())}\n")
        file.flush()
        fasttext.train_supervised(
            file.name, epoch=25, lr=1.0, wordNgrams=2, thread=thread_count(), verbose=0
        )


def compare(work, ours, peer, theirs):
    """A peer that takes seconds runs once: it has nothing to compile, and its time is steady."""
    start = time.perf_counter()
    theirs()
    their_time = time.perf_counter() - start
    their_time = their_time if their_time > 2 else best_seconds(theirs)
    our_time = best_seconds(ours)
    row(work, duration(our_time), peer, duration(their_time), f"{their_time / our_time:.1f}x")


def speed(name, texts, labels, asked, quick):
    ours, theirs = NaiveBayes(), make_pipeline(CountVectorizer(), MultinomialNB())
    peer = "CountVectorizer + MultinomialNB"
    compare(
        f"{name}: NaiveBayes fit",
        lambda: ours.fit(texts, labels),
        peer,
        lambda: theirs.fit(texts, labels),
    )
    compare(
        f"{name}: NaiveBayes predict",
        lambda: ours.predict(asked),
        peer,
        lambda: theirs.predict(asked),
    )
    n_few = max(100, 5 * len(set(labels)))
    budgets = {"few": labels[:n_few] + [None] * (len(labels) - n_few)}
    if not quick or sum(map(len, texts)) < 10**7:
        budgets["all"] = labels
        compare(
            f"{name}: Classifier fit, all labels",
            lambda: Classifier().fit(texts, labels),
            "fastText",
            lambda: fit_fasttext(texts, labels),
        )
    for budget, shown in budgets.items():
        compare(
            f"{name}: Classifier fit + predict, {budget} labels",
            lambda shown=shown: Classifier().fit(texts, shown).predict(asked),
            "tf-idf + SVM",
            lambda shown=shown: tfidf_svm(texts, shown, asked),
        )


def footprint(folder, name):
    """Run in a process of its own, whose peak is then that of the fit."""
    texts, labels, _ = split(folder, name)
    with tempfile.TemporaryDirectory() as directory:
        Classifier().fit(texts, labels).save(path := Path(directory, "model.priory"))
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3, path.stat().st_size / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--corpora", nargs="+", default=["20newsgroups", "ag-news-test"])
    parser.add_argument("--quick", action="store_true")
    args = parser.parse_args()
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        peak, size = pool.submit(footprint, args.data, "language-id").result()
    print(f"language-id, all labels: peak memory {peak:.0f} MB, model file {size:.1f} MB\n")
    header("Work", "priory", "Peer", "Peer's time", "Ratio")
    for name in args.corpora:
        speed(name, *split(args.data, name), args.quick)

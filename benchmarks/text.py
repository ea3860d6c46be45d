"""Text beside its peers, from a list of strings, through the public API.

python benchmarks/text.py --data FOLDER [--corpora NAME ...] [--only WORD ...]

FOLDER holds text/NAME.parquet, with the columns `text` and `label`. Two thirds of a corpus train.
--only keeps the rows whose name has one of the words. All of it takes under three minutes.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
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
from priory.parallel import thread_count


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


def seconds(work):
    """A peer that takes seconds runs once: it has nothing to compile, and its time is steady."""
    start = time.perf_counter()
    work()
    once = time.perf_counter() - start
    return once if once > 1.5 else best_seconds(work, budget=0.5)


def races(texts, labels, asked):
    """(work, priory's function, peer, its function)."""
    ours, theirs = NaiveBayes(), make_pipeline(CountVectorizer(), MultinomialNB())
    peer = "CountVectorizer + MultinomialNB"
    for model in (ours, theirs):
        model.fit(texts, labels)
    for work, call in {
        "NaiveBayes fit": lambda model: model.fit(texts, labels),
        "NaiveBayes predict": lambda model: model.predict(asked),
        "NaiveBayes predict, one text": lambda model: model.predict(asked[:1]),
    }.items():
        yield work, partial(call, ours), peer, partial(call, theirs)

    fit = partial(Classifier().fit, texts, labels)
    yield "Classifier fit, all labels", fit, "fastText", partial(fit_fasttext, texts, labels)
    n_few = max(100, 5 * len(set(labels)))
    for budget, shown in {
        "few": labels[:n_few] + [None] * (len(labels) - n_few),
        "all": labels,
    }.items():
        yield (
            f"Classifier fit + predict, {budget} labels",
            lambda shown=shown: Classifier().fit(texts, shown).predict(asked),
            "tf-idf + SVM",
            partial(tfidf_svm, texts, shown, asked),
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
    parser.add_argument("--only", nargs="+", default=[""])
    args = parser.parse_args()

    def wanted(name):
        return any(word in name for word in args.only)

    if wanted("memory"):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            peak, size = pool.submit(footprint, args.data, "language-id").result()
        print(f"language-id, all labels: peak memory {peak:.0f} MB, model file {size:.1f} MB\n")
    header("Corpus", "Work", "priory", "Peer", "Peer's time", "Ratio")
    for name in args.corpora:
        for work, ours, peer, theirs in races(*split(args.data, name)):
            if wanted(work):
                our_time, their_time = best_seconds(ours, budget=0.5), seconds(theirs)
                ratio = f"{their_time / our_time:.1f}x"
                row(name, work, duration(our_time), peer, duration(their_time), ratio)

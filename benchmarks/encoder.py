"""The sentence encoder beside sentence-transformers, and a fit with it beside one without.

python benchmarks/encoder.py --data FOLDER [--only encoding|fitting]

FOLDER is that of the accuracy scoreboard. Encoding needs sentence-transformers, which runs the same
model to the same length. Texts are new to the cache when encoding is timed, and in it for the fits.
"""

import argparse
from functools import partial
from itertools import count
from pathlib import Path

import polars as pl
from timing import best_seconds, duration, header, row

import priory
from priory.features.vectors.encoders import open_encoder

ENCODED = {"trec": 600, "ag-news-test": 200, "20newsgroups": 96}
FITTED = "trec", "banking77", "mr-polarity", "ag-news-test"


def corpus(data, name):
    frame = pl.read_parquet(data / "text" / f"{name}.parquet").unique("text", maintain_order=True)
    return frame.sample(fraction=1, shuffle=True, seed=0)


def encoding(data):
    from sentence_transformers import SentenceTransformer

    theirs = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    theirs.max_seq_length, ours = 128, open_encoder("english")
    header("Texts a second", "priory", "sentence-transformers", "Ratio", "Mean cosine")
    for name, size in ENCODED.items():
        texts, runs = corpus(data, name)["text"][:size].to_list(), count(1)

        def afresh(texts=texts, runs=runs):
            spaces = " " * next(runs)
            ours([text + spaces for text in texts])

        times = [best_seconds(work, 3, 3) for work in (afresh, partial(theirs.encode, texts))]
        cosine = (ours(texts[:50])[:, 0] * theirs.encode(texts[:50])).sum(axis=1).mean()
        speeds = (f"{size / seconds:,.0f}" for seconds in times)
        row(name, *speeds, f"{times[1] / times[0]:.1f}x", f"{cosine:.3f}")


def fitting(data):
    header("Fit", "Labels", "Without an encoder", "With one, after encoding", "Ratio")
    for name in FITTED:
        frame = corpus(data, name)
        texts, labels = frame[: len(frame) * 2 // 3].select("text", "label").get_columns()
        for n_labels in (max(100, 5 * labels.n_unique()), len(labels)):
            shown = labels[:n_labels].extend_constant(None, len(labels) - n_labels)
            open_encoder("english")(texts.to_list())
            fits = (priory.Classifier(encoder=encoder).fit for encoder in (None, "english"))
            times = [best_seconds(partial(fit, texts, shown), 0.7) for fit in fits]
            row(name, f"{n_labels:,}", *map(duration, times), f"{times[1] / times[0]:.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", choices=["encoding", "fitting"])
    arguments = parser.parse_args()
    for part in (encoding, fitting):
        if arguments.only in (None, part.__name__):
            part(arguments.data)


if __name__ == "__main__":
    main()

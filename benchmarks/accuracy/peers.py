"""Score the peers, for score.py to show: python peers.py DATA [TRACK...] > DATA/peers.csv

Needs scikit-learn, lightgbm, catboost, skrub, fasttext-numpy2, onnxruntime, tokenizers<1 and
huggingface_hub. Peers run on default settings unless a line here says otherwise.

Reading the figures: default LightGBM diverges on shuttle (0.58), which lowers its mean with all
labels; MiniLM is an English model, is not fine-tuned and sees 128 tokens; 20newsgroups keeps its
headers.
"""

import argparse
import csv
import functools
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from protocol import SEEDS, measure, tasks
from scipy.special import softmax
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB, MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import LinearSVC


def supervised(model, encoder, task):
    """The encoder sees the unlabeled rows too; the model sees the labeled ones."""
    X, y = task.labeled()
    encoder.fit(task.X)
    model.fit(encoder.transform(X), y)
    test = encoder.transform(task.X_test)
    if hasattr(model, "predict_proba"):
        return model.classes_, model.predict_proba(test)
    margin = model.decision_function(test)
    return model.classes_, softmax(np.c_[-margin, margin] if margin.ndim == 1 else margin, axis=1)


def by_type(task, for_numbers, for_strings):
    numbers = list(task.X.select_dtypes("number"))
    strings = [c for c in task.X if c not in numbers]
    imputed = make_pipeline(SimpleImputer(keep_empty_features=True), for_numbers)
    return make_column_transformer((imputed, numbers), (for_strings, strings))


def one_hot(task):
    strings = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=60)
    return by_type(task, StandardScaler(), strings)


def naive_bayes(task):
    bins = KBinsDiscretizer(8, encode="ordinal", strategy="kmeans", random_state=0)
    codes = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1
    )
    encoder = by_type(task, bins, codes).fit(task.X)
    train, test = encoder.transform(task.X) + 1, encoder.transform(task.X_test) + 1
    known = task.y.notna().to_numpy()
    model = CategoricalNB(min_categories=np.r_[train, test].max(axis=0).astype(int) + 1)
    model.fit(train[known], task.y[known])
    return model.classes_, model.predict_proba(test)


def lightgbm(task):
    from lightgbm import LGBMClassifier

    def prepare(X):
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        return X.set_axis(range(X.shape[1]), axis=1)

    X, y = task.labeled()
    model = LGBMClassifier(verbose=-1, n_jobs=1).fit(prepare(X), y)
    return model.classes_, model.predict_proba(prepare(task.X_test))[:, : len(model.classes_)]


def catboost(task):
    from catboost import CatBoostClassifier

    strings = list(task.X.select_dtypes(exclude="number"))
    blanks = dict.fromkeys(strings, "?")
    X, y = task.labeled()
    # One-hot categories: the default target statistics take minutes on many-class sets.
    model = CatBoostClassifier(
        verbose=0, thread_count=1, allow_writing_files=False, one_hot_max_size=64
    )
    model.fit(X.fillna(blanks), y, cat_features=strings)
    return model.classes_, model.predict_proba(task.X_test.fillna(blanks))


def skrub_pipeline(estimator, task):
    """skrub's recommended pipeline, which parses dates and encodes free strings by n-grams."""
    from skrub import tabular_pipeline

    pipeline = tabular_pipeline(estimator)
    return supervised(pipeline[-1], pipeline[:-1], task)


def skrub_catboost(task):
    from catboost import CatBoostClassifier
    from skrub import TableVectorizer

    # A third of the rounds at a higher rate: the default takes many minutes on these columns.
    model = CatBoostClassifier(
        300, 0.12, border_count=64, verbose=0, thread_count=1, allow_writing_files=False
    )
    encoder = make_pipeline(TableVectorizer(), FunctionTransformer(np.asarray))
    return supervised(model, encoder, task)


def on_text(*vectorizers):
    return make_column_transformer((make_union(*vectorizers), "text"), sparse_threshold=1)


def words_and_characters():
    return on_text(
        TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]"),
        TfidfVectorizer(
            sublinear_tf=True,
            analyzer="char_wb",
            ngram_range=(2, 4),
            min_df=2,
            preprocessor=lambda text: text[:600].lower(),  # whole documents take minutes
        ),
    )


def self_training(task):
    words = CountVectorizer(stop_words="english", min_df=2)
    model = SelfTrainingClassifier(MultinomialNB())
    model.fit(words.fit_transform(task.X["text"]), task.y.where(task.y.notna(), -1).to_numpy())
    return model.classes_, model.predict_proba(words.transform(task.X_test["text"]))


def fasttext(task):
    import fasttext

    def lines(X):
        return [" ".join(text.lower().split()) for text in X["text"]]

    X, y = task.labeled()
    classes = sorted(set(y))
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(
            f"__label__{classes.index(c)} {t}\n" for c, t in zip(y, lines(X), strict=True)
        )
        file.flush()
        epochs = 25 if len(y) > 1000 else 200
        model = fasttext.train_supervised(
            file.name, epoch=epochs, lr=1.0, wordNgrams=2, thread=12, verbose=0
        )
    proba = np.zeros((len(task.X_test), len(classes)))
    for row, labels, p in zip(proba, *model.predict(lines(task.X_test), k=-1), strict=True):
        row[[int(label.removeprefix("__label__")) for label in labels]] = p
    return classes, proba


@functools.cache
def sentence_encoder():
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    name = "Xenova/all-MiniLM-L6-v2"
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    tokenizer.enable_truncation(128)
    tokenizer.no_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(name, "onnx/model.onnx"), options)

    @functools.cache
    def encode(text):
        ids = np.array([tokenizer.encode(text[:2000]).ids])
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vector = session.run(None, feed)[0][0].mean(axis=0)
        return vector / np.linalg.norm(vector)

    return encode


def minilm(task):
    encode = sentence_encoder()
    X, y = task.labeled()
    model = LogisticRegression(C=30, max_iter=500).fit([encode(t) for t in X["text"]], y)
    return model.classes_, model.predict_proba([encode(t) for t in task.X_test["text"]])


def minilm_names(task):
    encode, classes = sentence_encoder(), sorted(set(task.y_test))
    names = np.array([encode(re.sub(r"[_./]", " ", name)) for name in classes])
    odds = np.exp(20 * np.array([encode(text) for text in task.X_test["text"]]) @ names.T)
    return classes, odds / odds.sum(axis=1, keepdims=True)


PEERS = {
    "text/none": {"minilm-names": minilm_names},
    "tables": {
        "sklearn-nb": naive_bayes,
        "logistic": lambda t: supervised(LogisticRegression(max_iter=300), one_hot(t), t),
        "random-forest": lambda t: supervised(
            RandomForestClassifier(random_state=0), one_hot(t), t
        ),
        "lightgbm": lightgbm,
        "catboost": catboost,
    },
    "messy": {
        "skrub-boosting": lambda t: skrub_pipeline("classifier", t),
        "skrub-logistic": lambda t: skrub_pipeline(LogisticRegression(C=0.1, max_iter=300), t),
        "skrub-catboost": skrub_catboost,
    },
    "text": {
        "sklearn-nb": lambda t: supervised(MultinomialNB(), on_text(CountVectorizer()), t),
        "self-training": self_training,
        "tfidf-svm": lambda t: supervised(LinearSVC(random_state=0), words_and_characters(), t),
        "fasttext": fasttext,
        "minilm-logistic": minilm,
    },
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tracks", nargs="*", default=list(SEEDS))
    parser.add_argument("--peers", nargs="*")
    args = parser.parse_args()
    columns = ["track", "dataset", "seed", "model", "accuracy", "log_loss"]
    writer = csv.DictWriter(sys.stdout, columns, extrasaction="ignore")
    writer.writeheader()
    for task in tasks(args.data, args.tracks):
        for name, learner in (PEERS.get(task.track) or PEERS[task.track.split("/")[0]]).items():
            if not args.peers or name in args.peers:
                writer.writerow(measure(name, learner, task))

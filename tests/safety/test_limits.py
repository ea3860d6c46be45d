"""Past a limit comes a refusal that names the cause, before the memory is asked for."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from priory import AugmentedNaiveBayes, Classifier, InputError, NaiveBayes, NeuralClassifier
from priory.data import limits
from priory.parallel import jobs

SPARE_BYTES = 2**30  # beyond what the libraries hold; a dense table at the limit needs twice that
MANY = 300_000


def numbered(n_rows, n_columns=1):
    return np.arange(n_rows * n_columns).reshape(n_rows, n_columns)


def labels(n_rows, n_classes):
    return np.arange(n_rows) % n_classes


def hashed(n_rows, n_columns):
    return sparse.eye_array(n_rows, n_columns, format="csr")


def small_model():
    return NaiveBayes("categorical").fit([[0], [1]], [-2, -1])


def of_many_classes(first):
    return NaiveBayes("categorical").fit(np.ones((12_000, 1)), first + labels(12_000, 6_000))


REFUSALS = {
    "300,000 different values in 300,000 rows, so they look like ids": lambda: Classifier().fit(
        numbered(MANY), [f"id{row}" for row in range(MANY)]
    ),
    "300,000 different measurements": lambda: Classifier().fit(
        numbered(MANY), np.arange(MANY) / 100
    ),
    "the limit is 10,000 classes": lambda: NeuralClassifier().fit(
        numbered(MANY), labels(MANY, 10_001)
    ),
    "make 300,000 classes": lambda: NaiveBayes().partial_fit([[1]], [0], classes=range(MANY)),
    "make 300,002 classes": lambda: small_model().partial_fit([[1]], [0], classes=range(MANY)),
    "make 12,000 classes": lambda: of_many_classes(0).merge(of_many_classes(6_000)),
    "100,001 columns": lambda: Classifier().fit(
        np.broadcast_to(0.0, (MANY, 100_001)), labels(MANY, 2)
    ),
    "50,000,001 columns": lambda: Classifier().fit(hashed(9, 50_000_001), labels(9, 2)),
    "10,000,000,000 rows": lambda: small_model().predict(sparse.coo_array((10**10, 1))),
    "zeros of 1,000,001 sparse": lambda: NaiveBayes("categorical").fit(
        hashed(MANY, 1_000_001), labels(MANY, 2)
    ),
    "zeros of 1,000,002 sparse": lambda: NaiveBayes("binned").fit(
        hashed(MANY, 1_000_002), labels(MANY, 2)
    ),
    "zeros of 20,001 sparse": lambda: AugmentedNaiveBayes().fit(
        hashed(MANY, 20_001), labels(MANY, 2)
    ),
    "column 'x0' has 2,000,001 levels": lambda: NaiveBayes("categorical").fit(
        numbered(2_000_001), labels(2_000_001, 2)
    ),
    "300,001 counts for each of 1,000 classes": lambda: NaiveBayes("categorical").fit(
        numbered(MANY), labels(MANY, 1_000)
    ),
    "1,000,000 counts for each of 1,000 classes": lambda: NaiveBayes("gaussian").fit(
        hashed(2_000, 10**6), labels(2_000, 1_000)
    ),
    "1,000,000 counts for each of 999 classes": lambda: NaiveBayes(unlabeled_weight=1).fit(
        hashed(2_001, 10**6), [*labels(2_000, 999), None]
    ),
    "most of them for column 'x1'": lambda: AugmentedNaiveBayes(
        "chain", types={0: "category", 1: "category"}
    ).fit(numbered(20_000, 2), labels(20_000, 2)),
    "weights; the limit is": lambda: NeuralClassifier((10**5, 10**5)).fit(
        numbered(9), labels(9, 2)
    ),
}


def refuse_each_under_a_cap():
    import resource

    status = Path("/proc/self/status").read_text()
    held = 1024 * int(status.split("VmData:")[1].split()[0])
    resource.setrlimit(resource.RLIMIT_DATA, (held + SPARE_BYTES,) * 2)
    messages = {}
    for cause, attempt in REFUSALS.items():
        try:
            messages[cause] = f"accepted: {attempt()!r}"
        except InputError as error:
            messages[cause] = str(error)
    print(json.dumps(messages))


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is set in Linux's way")
def test_each_refusal_comes_within_a_cap_on_memory():
    environment = os.environ | {"POLARS_MAX_THREADS": "2"}  # the stacks of threads count too
    messages = json.loads(subprocess.check_output([sys.executable, __file__], env=environment))
    assert [said for cause, said in messages.items() if cause not in said] == []
    assert len(messages) == len(REFUSALS)


def test_at_a_limit_a_model_is_still_fitted():
    n_rows = 2 * limits.MAX_CLASSES
    y = labels(n_rows, limits.MAX_CLASSES)
    assert NaiveBayes("gaussian").fit(y[:, None], y).classes_.size == limits.MAX_CLASSES
    X = np.eye(2, limits.MAX_COLUMNS)
    assert NaiveBayes("bernoulli").fit(X, [0, 1]).predict(X).tolist() == [0, 1]


def test_by_default_unlabeled_rows_are_left_out_where_em_would_not_fit():
    X, y = hashed(2_100, 10**6), labels(2_000, 1_000)
    model = NaiveBayes().fit(X, [*y, *[None] * 100])
    assert model.unlabeled_weight_ == 0 and model.score(X[:50], y[:50]) == 1


def test_the_docs_state_each_limit():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text("utf-8")
    values = [value for name, value in vars(limits).items() if name.startswith("MAX_")]
    assert len(values) > 5 and [value for value in values if f"| {value:,}" not in page] == []


if __name__ == "__main__":
    with jobs(2):
        refuse_each_under_a_cap()

"""A call that fails, however far it got, leaves the model as it was."""

import re
import sys
from itertools import count

import numpy as np
import polars as pl
import pytest
from safety.specimens import SPECIMENS, answers, fit, fitted, probes
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from priory import InputError, NaiveBayes
from priory.model.storage.binding import as_record
from priory.model.storage.codec import encode

ENGINE = re.compile(r"priory[/\\](data|factors|learn|model)[/\\]")


def state(model):
    return {name: array.tobytes() for name, array in encode(as_record(model.model_)).items()}


def calls_made(work, stop_at=None):
    """Count the calls into the engine; at number `stop_at`, act as Ctrl-C would."""
    numbers = count()

    def watch(frame, event, _):
        code = frame.f_code
        counts = event == "call" and code.co_name != "<genexpr>" and ENGINE.search(code.co_filename)
        if counts and next(numbers) == stop_at:
            raise KeyboardInterrupt

    sys.setprofile(watch)
    try:
        work()
    finally:
        sys.setprofile(None)
    return next(numbers)


@pytest.mark.parametrize(
    ("name", "verb"),
    [
        *((name, "fit") for name in ("naive-frame", "tree-em", "default-array", "regressor")),
        *(
            (name, verb)
            for name in ("naive-frame", "naive-sparse", "ngram")
            for verb in ("partial_fit", "merge", "forget")
        ),
        ("gaussian-em", "partial_fit"),
    ],
)
def test_an_interruption_at_any_point(name, verb):
    X, y = probes(name)
    arguments = [fitted(name)] if verb == "merge" else [X, y]

    def ready():
        model = fit(name).set_params(n_jobs=1)
        return model.partial_fit(X, y) if verb == "forget" else model

    for rehearsal in (ready(), ready()):  # the first also fills caches
        n_calls = calls_made(lambda model=rehearsal: getattr(model, verb)(*arguments))
    model = ready()
    before, expected = state(model), answers(model, X)
    for stop_at in np.linspace(0, 0.9 * n_calls, 8, dtype=int):
        with pytest.raises(KeyboardInterrupt):
            calls_made(lambda: getattr(model, verb)(*arguments), stop_at)
        assert state(model) == before and np.array_equal(answers(model, X), expected)
    assert state(getattr(model, verb)(*arguments)) == state(rehearsal) != before


def with_last(X, column, value):
    return X.with_columns(X[column].clone().scatter(len(X) - 1, value))


@pytest.mark.parametrize(
    "call",
    [
        lambda model, X, y: model.fit(with_last(X, "size", np.inf), y),
        lambda model, X, y: model.fit(X.drop("size"), [None] * len(y)),
        lambda model, X, y: model.partial_fit(with_last(X, "size", np.inf), y),
        lambda model, X, y: model.partial_fit(X, ["eggs"] * len(y)),  # it has no class prior
        lambda model, X, y: model.partial_fit(X, y, sample_weight=-np.ones(len(y))),
        lambda model, X, y: model.partial_fit(X.with_columns(size=pl.lit("big")), y),
        lambda model, X, y: model.forget(X, y),
        lambda model, X, y: model.forget(*SPECIMENS["naive-frame"].data(0, 120)),
        lambda model, X, y: model.merge(fitted("gaussian")),
        lambda model, X, y: model.merge(NaiveBayes(alpha=2).fit(X, y)),
    ],
)
def test_a_refusal(call):
    model = fit("naive-frame")
    before = state(model)
    with pytest.raises(InputError):
        call(model, *probes("naive-frame"))
    assert state(model) == before


@pytest.mark.parametrize("name", ["gaussian", "tree", "default-array", "regressor"])
def test_a_first_fit_that_fails_leaves_no_model(name):
    model, (X, y) = clone(SPECIMENS[name].estimator), probes(name)
    with pytest.raises(InputError):
        model.fit(X, [None] * len(y))
    with pytest.raises(NotFittedError):
        model.predict(X)

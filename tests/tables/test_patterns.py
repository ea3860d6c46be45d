"""Patterns that bins, samples and trees alone would miss."""

import numpy as np
import polars as pl
import pytest

import priory


def test_a_small_gap_between_large_numbers_or_dates():
    rng = np.random.default_rng(0)
    opening = rng.uniform(10, 1_000, 4_000)
    closing = opening * rng.normal(1, 0.01, 4_000)
    start = np.datetime64("2020-01-01") + rng.integers(1_500, size=4_000)
    days = rng.integers(30, size=4_000)
    for columns, y in [((opening, closing), closing > opening), ((start, start + days), days > 14)]:
        X = pl.DataFrame(dict(zip("ab", columns, strict=True)))
        assert priory.Classifier().fit(X[:2_000], y[:2_000]).score(X[2_000:], y[2_000:]) > 0.98


def test_a_sample_keeps_a_rare_class_whole_and_its_share_right():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1_000_000, 2)), np.zeros(1_000_000, int)
    y[::25_000], y[1::25_000] = 1, 2  # one lies far out, and the other is like any row
    X[y == 1, 0] += 12
    model = priory.Classifier().fit(X, y)
    assert (model.predict(X[y == 1]) == 1).all()
    assert model.predict_proba(X[:20_000])[:, 2].mean() == pytest.approx(40 / len(y), rel=0.5)


def test_pairs_of_many_levels_and_rows_beyond_the_sample():
    rng = np.random.default_rng(0)
    users, items = rng.normal(size=(2, 300, 4))
    user, item = rng.integers(300, size=(2, 420_000))
    odds = np.vecdot(users[user], items[item])
    y = rng.logistic(size=len(odds)) < odds
    X = pl.DataFrame({"user": user, "item": item}).select(
        pl.format("n{}", c).alias(c) for c in ("user", "item")
    )
    best, chances = np.mean((odds > 0)[:20_000] == y[:20_000]), 1 / (1 + np.exp(-odds[:20_000]))
    errors = []
    for stop in (120_000, None):
        model = priory.Classifier().fit(X[20_000:stop], y[20_000:stop])
        assert model.score(X[:20_000], y[:20_000]) > best - 0.02
        errors.append(np.abs(model.predict_proba(X[:20_000])[:, 1] - chances).mean())
    assert errors[1] < 0.7 * errors[0]

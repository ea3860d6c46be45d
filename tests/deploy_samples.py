"""Rows with every kind of column that can be exported, and with every kind of odd cell."""

from datetime import datetime, time, timedelta

import numpy as np
import polars as pl

LEVELS = ["O'Brien", 'say "hi"', "x'); DROP TABLE data; --", "back\\slash 100%", "naïve {0}"]


def customers(seed=0, n_rows=300, n_classes=3, missing=0.1):
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n_rows)
    size, level = rng.normal(y, 1), rng.binomial(4, (1 + y) / (1 + n_classes))
    seconds = rng.integers(-(10**9), 2 * 10**9, n_rows) + y * 5 * 10**8
    columns = {
        "size": size,
        'a "quoted" name': np.array(LEVELS)[level],
        "visits": rng.poisson(1 + level + np.abs(size)),
        "member": rng.random(n_rows) < (1 + y) / (1 + n_classes),
        "paid": np.array(["no", "yes"])[rng.binomial(1, (1 + level) / 6)],
        "region": np.array(["North", "South", "East"])[(y + rng.binomial(1, 0.3, n_rows)) % 3],
        "joined": [datetime(1970, 1, 1) + timedelta(seconds=s + 0.25) for s in seconds.tolist()],
        "opens": [time(h, 30) for h in rng.integers(6 + y, 12 + y).tolist()],
    }
    frame = pl.DataFrame(columns)
    blanks = [np.flatnonzero(rng.random(n_rows) < missing) for _ in columns]
    frame = pl.DataFrame([each.scatter(at, None) for each, at in zip(frame, blanks, strict=True)])
    return frame, np.array(["it's", "b", "c", *map(str, range(20))])[y]


def new_customers():
    """With blanks, a row of nothing else, unseen levels, other spellings and wild numbers."""
    frame, _ = customers(seed=1, n_rows=80, missing=0.3)
    frame = pl.concat([frame, frame.clear(1)])
    return frame.with_columns(
        frame["region"].scatter(range(6), ["West", "nORTh", "south.", " East", "N/A", ""]),
        frame["size"].scatter([6, 7], [-300.0, 1e4]),
        frame["paid"].scatter([8, 9], ["YES", "No"]),
        frame["visits"].scatter([10], [1000]),
    )

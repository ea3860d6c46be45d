"""Times the command line beside pandas and scikit-learn, each in a process of its own.

    python benchmarks/command_line.py              # start-up and a 1 GB file; about two minutes
    python benchmarks/command_line.py --em 10000   # EM and `fill` on 10 GB; about five minutes

A file repeats 60,000 rows with 14 columns of numbers, 6 of categories and a label.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from timing import duration, header, row

PYTHON = [sys.executable, "-c"]
PRIORY = [sys.executable, "-m", "priory"]

# What a careful user of the peer writes: categories are parsed as such, and nothing is one-hot.
PEER_TRAINS = """
import sys, numpy as np, pandas as pd
from sklearn.naive_bayes import CategoricalNB, GaussianNB
words = [f"c{j}" for j in range(6)]
frame = pd.read_csv(sys.argv[1], dtype=dict.fromkeys([*words, "label"], "category"))
y = frame["label"].cat.codes.to_numpy()
known = slice(None) if y.min() >= 0 else y >= 0
codes = np.column_stack([frame[name].cat.codes for name in words])
numbers = frame.select_dtypes("number").to_numpy()
models = CategoricalNB().fit(codes[known], y[known]), GaussianNB().fit(numbers[known], y[known])
"""
PLAIN_PEER_TRAINS = """
import sys, pandas as pd
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.preprocessing import OrdinalEncoder
frame = pd.read_csv(sys.argv[1])
y = frame.pop("label")
CategoricalNB().fit(OrdinalEncoder().fit_transform(frame.select_dtypes(exclude="number")), y)
GaussianNB().fit(frame.select_dtypes("number"), y)
"""
PEER_FILLS = f"""{PEER_TRAINS}
scores = sum(m.predict_joint_log_proba(x[y < 0]) for m, x in zip(models, (codes, numbers)))
guesses = (scores - models[0].class_log_prior_).argmax(axis=1)
frame.loc[y < 0, "label"] = frame["label"].cat.categories[guesses]
frame.to_csv(sys.argv[2], index=False)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float


def _generate(path, megabytes, rows, labeled, repeat_labels, gap):
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    words = pl.Series(["north", "south", "east", "west", "center", "abroad"])
    y = rng.integers(0, 3, rows)
    columns = {f"n{j}": rng.normal(y * j * gap, 1).round(4) for j in range(14)}
    columns |= {f"c{j}": words.gather(rng.integers(0, 4, rows) + y) for j in range(6)}
    label = pl.Series(["low", "middle", "high", None])
    columns["label"] = label.gather(np.where(np.arange(rows) < labeled, y, 3))
    first = pl.DataFrame(columns)
    later = first if repeat_labels else first.with_columns(label=None)
    block = later.write_csv(include_header=False).encode()
    with path.open("wb") as file:
        file.write(first.write_csv().encode())
        while file.tell() < megabytes * 1e6:
            file.write(block)


def generate(path, megabytes=0, rows=60_000, labeled=60_000, repeat_labels=True, gap=1 / 20):
    """In a child: Linux charges a child with its parent's peak memory, so this one stays small."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(_generate, path, megabytes, rows, labeled, repeat_labels, gap).result()
    return path


def run(command, repeats=1, **environment):
    """The fastest of some runs. Python keeps its bytecode, as it does after an install."""
    runs, environment = [], os.environ | environment | {"PYTHONDONTWRITEBYTECODE": ""}
    for _ in range(repeats):
        with tempfile.TemporaryFile() as log:
            start = time.perf_counter()
            child = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            if status:
                log.seek(0)
                sys.exit(log.read().decode())
        runs.append(Run(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)))
    return min(runs)


def show(work, ours, peer=None):
    cells = [
        [duration(r.seconds), f"{r.megabytes:,.0f} MB"] if r else ["", ""] for r in (ours, peer)
    ]
    row(work, *cells[0], *cells[1], f"{peer.seconds / ours.seconds:.1f}x" if peer else "")


def priory(command, path, model="auto"):
    output = path.with_name("model.priory" if command == "train" else "filled.csv")
    return [*PRIORY, command, path, "--label", "label", "--model", model, "-o", output]


def start_up(folder):
    fill = priory("fill", generate(folder / "small.csv", rows=1_000, labeled=200))
    cache = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    imports = run([*PYTHON, "import pandas, sklearn.naive_bayes"], 3)
    show("`--help`", run([*PRIORY, "--help"], 5))
    show("First `fill`, which compiles", run(fill, **cache))
    show("`fill` on 1,000 rows; the peer only imports", run(fill, 3, **cache), imports)


def races(folder, megabytes):
    path = generate(folder / "large.csv", 100, labeled=6_000)
    peer = run([*PYTHON, PEER_FILLS, path, folder / "filled.csv"])
    show("`fill` on 100 MB with 10% labeled", run(priory("fill", path), 2), peer)
    generate(path, megabytes)
    peer = run([*PYTHON, PEER_TRAINS, path], 2)
    for model in ("auto", "naive"):
        ours = run(priory("train", path, model), 3)
        show(f"`train --model {model}` on {megabytes:,} MB", ours, peer)
    plain = run([*PYTHON, PLAIN_PEER_TRAINS, path])
    show("The same, where the peer reads strings and then codes them", ours, plain)


def em(folder, megabytes):
    path = generate(folder / "large.csv", megabytes, labeled=12, repeat_labels=False, gap=1 / 6)
    work = f"`fill --model naive` on {megabytes:,} MB with 12 labels, by EM"
    show(work, run(priory("fill", path, "naive")))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--megabytes", type=int, default=1000, help="0 times only start-up")
    parser.add_argument("--em", type=int, metavar="MEGABYTES", help="run only EM, on this much")
    parser.add_argument("--folder", help="where to put the files, which take twice their size")
    arguments = parser.parse_args()
    header("Work", "priory", "Peak memory", "pandas and scikit-learn", "Peak memory", "Speed-up")
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        if arguments.em:
            em(Path(folder), arguments.em)
            return
        start_up(Path(folder))
        if arguments.megabytes:
            races(Path(folder), arguments.megabytes)


if __name__ == "__main__":
    main()

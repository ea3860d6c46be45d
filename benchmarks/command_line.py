"""Times the command line beside pandas and scikit-learn, each in a process of its own.

    python benchmarks/command_line.py                     # a 1 GB file; about two minutes
    python benchmarks/command_line.py --megabytes 10000 --no-peer

The file has 14 columns of numbers, 6 of categories and a label that is blank in one row of ten.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PRIORY = [sys.executable, "-m", "priory"]

# What a careful user of the peer writes: categories are parsed as such, and nothing is one-hot.
PEER = """
import sys, numpy as np, pandas as pd
from sklearn.naive_bayes import CategoricalNB, GaussianNB
words = [f"c{j}" for j in range(6)]
frame = pd.read_csv(sys.argv[1], dtype=dict.fromkeys([*words, "label"], "category"))
frame = frame[frame["label"].notna()]
y = frame.pop("label").cat.codes
CategoricalNB().fit(np.column_stack([frame.pop(name).cat.codes for name in words]), y)
GaussianNB().fit(frame, y)
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def generate(path, megabytes=None, rows=100_000):
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    words = pl.Series(["north", "south", "east", "west", "center", "abroad"])
    with Path(path).open("wb") as file:
        while file.tell() == 0 or file.tell() < (megabytes or 0) * 1e6:
            y = rng.integers(0, 3, rows)
            columns = {f"n{j}": rng.normal(y * j / 20, 1).round(4) for j in range(14)}
            columns |= {f"c{j}": words.gather(rng.integers(0, 4, rows) + y) for j in range(6)}
            label = pl.Series(["low", "middle", "high", None])
            columns["label"] = label.gather(np.where(rng.random(rows) < 0.1, 3, y))
            pl.DataFrame(columns).write_csv(file, include_header=file.tell() == 0)


def run(command, repeats=1, **environment):
    """The fastest of some runs."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile() as log:
            start = time.perf_counter()
            child = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            if status:
                log.seek(0)
                sys.exit(log.read().decode())
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        runs.append(Run(seconds, usage.ru_utime + usage.ru_stime, megabytes))
    return min(runs)


def show(work, ours, peer=None):
    cells = [work, f"{ours.seconds:.2f}", f"{ours.cpu_seconds:.2f}", f"{ours.megabytes:,.0f}"]
    if peer:
        cells += [f"{peer.seconds:.2f}", f"{peer.cpu_seconds:.2f}", f"{peer.megabytes:,.0f}"]
    cells += [f"{peer.seconds / ours.seconds:.1f}x"] if peer else [""] * 4
    print("|", " | ".join(cells), "|", flush=True)


def in_child(call):
    """Linux charges a child with its parent's peak memory, so this process stays small."""
    code = f"import runpy; runpy.run_path({__file__!r})['generate']({call})"
    subprocess.run([sys.executable, "-c", code], check=True)


def start_up(folder):
    small = str(folder / "small.csv")
    in_child(f"{small!r}, rows=1000")
    fill = [*PRIORY, "fill", small, "--label", "label", "-o", str(folder / "filled.csv")]
    cache = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    imports = run([sys.executable, "-c", "import pandas, sklearn.naive_bayes"], 3)
    show("`--help`", run([*PRIORY, "--help"], 5))
    show("First `fill`, which compiles", run(fill, **cache))
    show("`fill` on 1,000 rows; the peer only imports", run(fill, 3, **cache), imports)


def large_file(folder, megabytes, with_peer):
    large, warm = str(folder / "large.csv"), str(folder / "warm.csv")
    in_child(f"{large!r}, {megabytes}")
    in_child(f"{warm!r}, 40")
    peer = run([sys.executable, "-c", PEER, large]) if with_peer else None
    for model in ("naive", "auto"):
        options = ["--label", "label", "--model", model, "-o", str(folder / "model.priory")]
        run([*PRIORY, "train", warm, *options])  # so that no kernel compiles on the clock
        ours = run([*PRIORY, "train", large, *options])
        show(f"`train --model {model}` on {megabytes:,} MB", ours, peer)
    fill = [*PRIORY, "fill", large, "--label", "label", "-o", str(folder / "filled.csv")]
    show(f"`fill` on {megabytes:,} MB", run(fill))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--megabytes", type=int, default=1000, help="0 times only start-up")
    parser.add_argument("--no-peer", action="store_true", help="for files that pandas cannot hold")
    parser.add_argument("--folder", help="where to put the files, which take twice that size")
    arguments = parser.parse_args()
    print("| Work | Seconds | CPU seconds | Peak MB | Peer's seconds | CPU | Peak MB | Speed-up |")
    print("|---|" + "--:|" * 7)
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        start_up(Path(folder))
        if arguments.megabytes:
            large_file(Path(folder), arguments.megabytes, not arguments.no_peer)


if __name__ == "__main__":
    main()

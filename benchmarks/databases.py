"""Times training from SQLite beside `pandas.read_sql` and scikit-learn, each in its own process.

    python benchmarks/databases.py    # about a minute

The table has the columns of `command_line.py`: 14 of numbers, 6 of categories and a label.
"""

import argparse
import sqlite3
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from command_line import PYTHON, generate, priory, run, show
from timing import header

PEER = """
import sqlite3, sys, numpy as np, pandas as pd
from sklearn.naive_bayes import CategoricalNB, GaussianNB
frame = pd.read_sql("SELECT * FROM rows", sqlite3.connect(sys.argv[1]))
y = pd.factorize(frame.pop("label"))[0]
CategoricalNB().fit(np.column_stack([pd.factorize(frame[f"c{j}"])[0] for j in range(6)]), y)
GaussianNB().fit(frame.select_dtypes("number").to_numpy(), y)
"""
_DISTINCT = 50_000


def _load(text, path, n_rows):
    import polars as pl

    frame = pl.read_csv(text)
    columns = [f"{n} {'REAL' if t.is_float() else 'TEXT'}" for n, t in frame.schema.items()]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE rows ({', '.join(columns)})")
        database.executemany(
            f"INSERT INTO rows VALUES ({','.join('?' * frame.width)})", frame.rows()
        )
        for _ in range(n_rows // _DISTINCT - 1):
            database.execute(f"INSERT INTO rows SELECT * FROM rows WHERE rowid <= {_DISTINCT}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--alone", action="store_true", help="without the peer, for large tables")
    arguments = parser.parse_args()
    header("Work", "priory", "Peak memory", "pandas and scikit-learn", "Peak memory", "Speed-up")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as pool:
        text, path = generate(Path(folder, "rows.csv"), rows=_DISTINCT), Path(folder, "rows.db")
        pool.submit(_load, text, path, arguments.rows).result()
        peer = None if arguments.alone else run([*PYTHON, PEER, path], 2)
        for model in ("auto", "naive"):
            ours = run(priory("train", path, model), 2)
            show(f"`train --model {model}` on {arguments.rows:,} rows", ours, peer)


if __name__ == "__main__":
    main()

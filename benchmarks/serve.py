"""`priory serve` under load from a second process, beside the same server around LightGBM.

    python benchmarks/serve.py TABLE.parquet --label COLUMN              requests a second
    python benchmarks/serve.py TABLE.parquet --label COLUMN --soak N     memory over N requests

Each server runs in a process that this script starts, on a free port of the loopback interface.
"""

import argparse
import json
import re
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
import polars as pl
from timing import duration, header, row

CONNECTIONS = 8
_ROWS = 2_000  # different ones, sent in turn
_LENGTH = re.compile(rb"content-length: (\d+)")


def run_peer(path, label):
    """A scikit-learn pipeline that ends in LightGBM, on priory's server stack."""
    import pandas as pd
    from lightgbm import LGBMClassifier
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OrdinalEncoder
    from starlette.responses import JSONResponse
    from starlette.routing import Route

    from priory.app import server

    X = pd.read_parquet(path)
    y = X.pop(label)
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    strings = make_column_selector(dtype_exclude="number")
    columns = make_column_transformer((encoder, strings), remainder="passthrough")
    pipeline = make_pipeline(columns, LGBMClassifier(verbose=-1, n_jobs=1)).fit(X, y)
    classes = pipeline.classes_.tolist()

    async def predict(request):
        rows = await server.read_json(request, 10**7)
        is_batch = isinstance(rows, list)
        found = pipeline.predict_proba(pd.DataFrame(rows if is_batch else [rows]))
        answers = [
            {"prediction": classes[best], "probabilities": dict(zip(classes, shares, strict=True))}
            for best, shares in zip(found.argmax(axis=1), found.tolist(), strict=True)
        ]
        return JSONResponse(answers if is_batch else answers[0])

    listener = server.listen()
    app = server.application([Route("/predict", predict, methods=["POST"])])
    server.run(app, listener, lambda: print(server.address_of(listener), flush=True))


@contextmanager
def started(*arguments):
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        try:
            yield process.pid, int(re.search(rb"127\.0\.0\.1:(\d+)", process.stdout.readline())[1])
        finally:
            process.send_signal(signal.SIGINT)


def request(path, content):
    body = json.dumps(content, default=str).encode()
    return b"POST %b HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (
        *(path.encode(), len(body), body),
    )


def load(port, requests, n_requests, seconds, connections=CONNECTIONS):
    """Until either limit. Gives requests a second, each one's seconds, and how many failed."""
    requests, times, n_failed, n_sent = cycle(requests), [], 0, 0
    with ExitStack() as stack:
        selector, start = stack.enter_context(selectors.DefaultSelector()), time.perf_counter()
        for n_sent in range(1, min(connections, n_requests) + 1):  # noqa: B007
            link = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            selector.register(link, selectors.EVENT_READ, [time.perf_counter(), b""])
            link.sendall(next(requests))
        while len(times) < n_sent:
            if not (ready := selector.select(60)):
                raise TimeoutError("the server does not answer")
            for key, _ in ready:
                if not (received := key.fileobj.recv(2**20)):
                    raise ConnectionError("the server closed a connection")
                key.data[1] += received
                head, found, body = key.data[1].partition(b"\r\n\r\n")
                if not found or len(body) < int(_LENGTH.search(head)[1]):
                    continue
                times.append((now := time.perf_counter()) - key.data[0])
                n_failed += not (head.startswith(b"HTTP/1.1 200") and b'"prediction"' in body)
                if n_sent < n_requests and now - start < seconds:
                    key.data[:], n_sent = (now, b""), n_sent + 1
                    key.fileobj.sendall(next(requests))
    return len(times) / (time.perf_counter() - start), times, n_failed


def megabytes(pid):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1e3


def compare(port, peer_port, rows):
    single, batch = [request("/predict", each) for each in rows], [request("/predict", rows[:1000])]
    header("Server", "Requests a second", "One row, alone", "1,000 rows", "Errors")
    for name, at in (("priory", port), ("scikit-learn and LightGBM", peer_port)):
        load(at, single, 200, 1)
        rate, _, n_failed = load(at, single, 50_000, 5)
        alone, many = (load(at, each, 2_000, 1.5, connections=1) for each in (single, batch))
        medians = [duration(np.median(each[1])) for each in (alone, many)]
        row(name, f"{rate:,.0f}", *medians, n_failed + alone[2] + many[2])
    explained = load(port, [request("/explain", each) for each in rows], 2_000, 1.5, connections=1)
    print(f"\nOne row explained: {duration(np.median(explained[1]))}, {explained[2]} errors")


def soak(pid, port, rows, n_requests):
    header("Requests", "Resident memory", "Errors")
    single, done, n_failed = [request("/predict", each) for each in rows], 0, 0
    for step in (n_requests // 100, *[n_requests * 11 // 100] * 9):
        _, times, failed = load(port, single, step, seconds=300)
        done, n_failed = done + len(times), n_failed + failed
        row(f"{done:,}", f"{megabytes(pid):.1f} MB", n_failed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--label", default="label")
    parser.add_argument("--soak", type=int)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.peer:
        return run_peer(given.table, given.label)
    import priory

    X = pl.read_parquet(given.table)
    y, rows = X.drop_in_place(given.label), X.head(_ROWS).to_dicts()
    with tempfile.TemporaryDirectory() as folder:
        priory.Classifier().fit(X, y).save(path := Path(folder, "model.priory"))
        with started("-m", "priory", "serve", path, "--port", "0") as (pid, port):
            if given.soak:
                return soak(pid, port, rows, given.soak)
            with started(__file__, given.table, "--label", given.label, "--peer") as (_, peer):
                return compare(port, peer, rows)


if __name__ == "__main__":
    main()

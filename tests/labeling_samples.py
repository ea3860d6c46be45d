"""Tickets to label, and a session or a running page on them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import numpy as np
import polars as pl

from priory.app import server
from priory.app.label import application
from priory.cli import labeling
from priory.cli.label_finish import Finish
from priory.cli.options import FileOptions, TrainingOptions

WORDS = {
    "billing": "invoice charge billing payment card fee",
    "delivery": "parcel courier delivery late tracking address",
    "returns": "refund returns broken exchange warranty damaged",
}
FILLER = "please help today my the order thanks again hello about"


def tickets(n_rows=240, n_labeled=45, path="tickets.csv"):
    """Writes the file, and gives every row's true topic."""
    rng, truth = np.random.default_rng(0), list(WORDS) * (n_rows // 3)
    texts = [
        " ".join([*rng.choice(WORDS[topic].split(), 4), *rng.choice(FILLER.split(), 4)])
        for topic in truth
    ]
    shown = pl.Series(truth[:n_labeled] + [None] * (n_rows - n_labeled), dtype=pl.String)
    pl.DataFrame({"text": texts, "topic": shown}).write_csv(path)
    return truth


def tagged(n_labeled=120, path="tickets.csv"):
    """Tickets of which every other one is urgent too. Gives every row's tags."""
    truth = [[topic, "urgent"][: 1 + row % 2] for row, topic in enumerate(tickets(path=path))]
    texts = pl.read_csv(path)["text"] + pl.Series(["", " asap now"] * 120)
    cells = ["|".join(tags) if row < n_labeled else None for row, tags in enumerate(truth)]
    pl.DataFrame({"text": texts, "topic": pl.Series(cells, dtype=pl.String)}).write_csv(path)
    return truth


def saved(path="tickets-labeled.csv"):
    return pl.read_csv(path, infer_schema=False)["topic"].to_list()


@contextmanager
def opened(path="tickets.csv", output=None, label="topic", tags=None, **options):
    training = TrainingOptions(**options)
    file, column = labeling.open_to_label(path, label, training, FileOptions(tags=tags))
    output = labeling.copy_name(file, output)
    with labeling.session_of(file, column, output, training) as session:
        yield session


@contextmanager
def served(path="tickets.csv", tags=None, **options):
    """The page's address, and its session."""
    with opened(path, tags=tags, **options) as session, server.listen() as listener:
        app = application(
            session, Finish(session, TrainingOptions(**options), FileOptions(tags=tags)), "key"
        )
        running = server.Server(app, (started := Event()).set)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(running.run, [listener])
            try:
                assert started.wait(30)
                session.learning.wait()
                yield f"{server.address_of(listener)}/key/", session
            finally:
                running.should_exit = True

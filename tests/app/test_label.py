"""The requests behind the page, and the command that serves it."""

import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import polars as pl
import pytest
from labeling_samples import saved, served, tickets

from priory import load

pytestmark = pytest.mark.usefixtures("priory")


def client_of(address):
    return httpx.Client(base_url=address, trust_env=False, timeout=100)


def test_only_the_printed_address_is_answered():
    tickets()
    with served(model="naive") as (address, session), client_of(address) as client:
        page = client.get("")
        assert "default-src 'none'" in page.headers["content-security-policy"]
        root, answer = address.removesuffix("key/"), {"row": 50, "label": ["billing"]}
        refused = [
            client.get(root),
            client.post(root + "kez/api/label", json=answer),
            client.post(root + "api/label", json=answer),
            client.post("api/label", json=answer, headers={"host": "example.com"}),
            client.post("api/label", json=answer, headers={"origin": "http://example.com"}),
            client.post("api/label", json=answer, headers={"origin": "null"}),
        ]
        assert [reply.status_code for reply in refused] == [403] * 6
        assert not session.steps
        assert client.post("api/label", json=answer, headers={"origin": root[:-1]}).is_success


def test_bad_requests_are_named_and_change_nothing():
    tickets()
    requests = [
        ("label", [], "JSON object"),
        ("label", {"row": 240, "label": ["a"]}, "no row 241"),
        ("label", {"row": True, "label": ["a"]}, "'row'"),
        ("label", {"row": 50, "label": [1]}, "'label'"),
        ("label", {"row": 50, "label": ["a", "b"]}, "one class"),
        ("label", {"row": 50, "label": ["NA"]}, "no label"),
        ("label", {"row": 50, "label": ["a\x1b"]}, "cannot hold"),
        ("label", {"row": 0, "label": ["returns"]}, "another tab"),
        ("rename", {"old": "x", "new": "y"}, "no class"),
        ("bulk", {"search": "old", "label": ["a"]}, "out of date"),
        ("find", {"source": "x"}, "source"),
        ("undo", {}, "nothing to undo"),
        ("finish", {"accuracy": 7.0}, "accuracy"),
    ]
    with served(model="naive") as (address, session), client_of(address) as client:
        for name, body, message in requests:
            reply = client.post(f"api/{name}", json=body)
            assert reply.is_client_error and message in reply.json()["error"], (name, body)
        assert not session.steps


def test_finishing_does_what_its_commands_do(priory):
    truth = tickets(n_labeled=90)
    Path("tickets-filled.csv").write_text("mine")
    with served(seed=3) as (address, session), client_of(address) as client:
        client.post("api/label", json={"row": 100, "label": [truth[100]]})
        search = client.post("api/find", json={"words": "courier late"}).json()["search"]
        client.post("api/bulk", json={"search": search, "label": ["delivery"]})
        session.learning.wait()
        for accuracy in (None, 0.9):
            done = client.post("api/finish", json={"accuracy": accuracy}).json()
    assert Path("tickets-filled.csv").read_text() == "mine"
    assert (done["filled"], done["model"]) == ("tickets-filled-2.csv", "tickets.priory")
    assert {"accuracy": 0.9, "rows": done["guessed"]} in done["state"]["model"]["fillable"]
    filled = pl.read_csv(done["filled"])
    assert (
        filled["topic_filled"].sum()
        == done["guessed"]
        == 240 - done["state"]["labeled"] - done["blank"]
        > 90
    )
    assert load("tickets.priory").predict(["late parcel"]).tolist() == ["delivery"]
    Path(done["filled"]).unlink()
    assert "--weight topic_bulk_weight --seed 3" in done["commands"][0]
    priory(*shlex.split(done["commands"][0])[1:])
    assert pl.read_csv(done["filled"]).equals(filled)


@contextmanager
def command():
    line = [sys.executable, "-m", "priory", "label", "tickets.csv", "-l", "topic", "--no-browser"]
    with subprocess.Popen(
        [*line, "--model", "naive"], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            address = next(
                found[0] for text in process.stdout if (found := re.search("http.*", text))
            )
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{22}/", address)
            with client_of(address) as client:
                yield process, client
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="sets a limit on another process")
def test_a_full_disk_and_a_kill_lose_no_acknowledged_answer():
    import resource

    tickets()
    with command() as (process, client):

        def answer(row):
            return client.post("api/label", json={"row": row, "label": ["mine"]})

        assert answer(50).is_success
        limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
        assert "nothing could be saved" in answer(51).json()["error"]
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)
        assert answer(52).json()["state"]["labeled"] == 47
    with command() as (process, client):
        assert client.post("api/state", json={}).json()["state"]["sources"]["hand"] == 2
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert saved()[50:53] == ["mine", None, "mine"]


def test_a_slip_in_the_columns_name_adds_no_column(priory):
    tickets()
    assert "did you mean 'topic'" in priory("label", "tickets.csv", "-l", "topics", status=1).err
    assert "--label" in priory("label", "tickets.csv", status=1).err

import errno
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest
from starlette.responses import JSONResponse
from starlette.routing import Route

from priory.app import server
from priory.errors import InputError


async def echo(request):
    return JSONResponse(await server.read_json(request, limit=100))


def full_disk(request):
    raise OSError(errno.ENOSPC, "No space left on device", "out.csv")


def broken(request):
    raise KeyError("private")


@pytest.fixture(scope="module")
def client():
    routes = [Route("/", echo, methods=["POST"]), Route("/full", full_disk), Route("/bug", broken)]
    started = Event()
    running = server.Server(server.application(routes), started.set)
    with server.listen() as listener, ThreadPoolExecutor(1) as pool:
        pool.submit(running.run, [listener])
        assert started.wait(30)
        with httpx.Client(base_url=server.address_of(listener), trust_env=False) as client:
            yield client
        running.should_exit = True


def test_json_comes_back(client):
    assert client.post("/", json={"a": 1}).json() == {"a": 1}


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("POST", "/", b"{", 400, "not JSON"),
        ("POST", "/", b"\xff", 400, "not JSON"),
        ("POST", "/", b" " * 101, 413, "larger than 100 bytes"),
        ("POST", "/", iter([b" " * 60] * 2), 413, "larger than 100 bytes"),
        ("GET", "/", None, 405, "Method Not Allowed"),
        ("GET", "/nothing", None, 404, "Not Found"),
        ("GET", "/full", None, 500, "out.csv: No space left on device"),
        ("GET", "/bug", None, 500, "priory failed"),
    ],
)
def test_every_failure_is_json(client, method, path, body, status, message):
    response = client.request(method, path, content=body)
    assert response.status_code == status
    assert message in response.json()["error"]


def test_a_taken_port_is_named():
    with server.listen() as taken, pytest.raises(InputError, match="already in use"):
        server.listen(port=taken.getsockname()[1])

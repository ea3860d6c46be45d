"""What every server of priory shares: listening, starting, errors as JSON, a limit on bodies."""

import json
import os
import socket
from collections.abc import Callable, Sequence
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import BaseRoute
from starlette.types import ASGIApp

from priory.errors import InputError

LOOPBACK = "127.0.0.1"
_GRACE = 5  # seconds for the requests under way, once the server is told to stop


def application(routes: Sequence[BaseRoute], middleware: Sequence[Middleware] = ()) -> Starlette:
    """An application whose every failure is `{"error": message}`. Bad input has status 400."""
    handlers = dict.fromkeys((HTTPException, InputError, OSError, Exception), _failure)
    return Starlette(routes=routes, middleware=middleware, exception_handlers=handlers)


def error_response(status: int, message: str) -> JSONResponse:
    # A message may quote the input, and JSON lets in halves of characters that UTF-8 cannot hold.
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status)


async def _failure(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        response = error_response(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, InputError):
        return error_response(400, str(error))
    if isinstance(error, OSError) and error.strerror:
        return error_response(500, ": ".join(filter(None, (error.filename, error.strerror))))
    return error_response(500, "priory failed; the terminal that runs it has the details")


async def read_body(request: Request, limit: int) -> bytes:
    """The body, if it has at most `limit` bytes. A larger one is refused before it is held."""
    too_large = HTTPException(413, f"the request is larger than {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise InputError("the request ended too soon") from None
    return bytes(body)


async def read_json(request: Request, limit: int) -> Any:
    body = await read_body(request, limit)
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the request is not JSON: {error}") from None


def listen(host: str = LOOPBACK, port: int = 0) -> socket.socket:
    """A listening socket; port 0 takes a free one. Clients can connect at once, and then wait."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(f"cannot listen on port {port} of {host}: {cause}") from None
    # Connections inherit it. Without it, a response's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    """A quiet uvicorn. From another thread, set `should_exit` to stop it."""

    def __init__(self, app: ASGIApp, on_start: Callable[[], None] = lambda: None) -> None:
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=_GRACE,
        )
        super().__init__(config)
        self._on_start = on_start

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_start()


def run(app: ASGIApp, listener: socket.socket, on_start: Callable[[], None] = lambda: None) -> None:
    """Serve until Ctrl-C, which is the usual way to stop and so no error."""
    with listener:
        try:
            Server(app, on_start).run([listener])
        except KeyboardInterrupt:
            return

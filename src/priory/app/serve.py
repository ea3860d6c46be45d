"""`priory serve`: a model's answers over HTTP."""

import asyncio
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from priory.app import server
from priory.app.serve_answers import Answer, Answerer
from priory.app.serve_openapi import openapi
from priory.app.serve_rows import RowReader
from priory.data.schema import Holds
from priory.data.table import Table
from priory.errors import InputError
from priory.model.model import Model

MOST_ROWS = 10_000  # of a request
_MOST_NUMBERS = 2_000_000  # probabilities and terms in an answer, which bounds its memory
_SMALL_BYTES, _SMALL_ROWS = 16_000, 16  # handing such a request to a thread would double its time
_WARMING_ROWS = (1, 2, 150)  # each size takes other kernels
_WARMING_CELLS: dict[int, Any] = {
    Holds.STRINGS: "Some words, of 2 kinds.",
    Holds.DATES: "2024-03-31",
    Holds.TIMES: "14:30:00",
}

Work = Callable[[Table], list[Answer]]


class Service:
    """Small requests are answered at once. Large ones take turns on another thread, so that small
    ones and the health check still get through, and only one at a time is worked on."""

    def __init__(self, model: Model, most_bytes: int) -> None:
        self.reader, self.answerer = RowReader(model), Answerer(model)
        self.explains = model.kind != "regression"
        width = len(model.classes) + (0 if model.schema.sparse else len(model.schema.used))
        self.most_bytes, self.most_rows = most_bytes, max(min(_MOST_NUMBERS // width, MOST_ROWS), 1)
        self._turn = asyncio.Lock()

    async def predict(self, request: Request) -> Response:
        return await self._respond(request, self.answerer.predictions)

    async def explain(self, request: Request) -> Response:
        focus = request.query_params.get(self.answerer.focus)
        return await self._respond(request, partial(self.answerer.explanations, focus=focus))

    async def _respond(self, request: Request, work: Work) -> Response:
        body = await server.read_body(request, self.most_bytes)
        if len(body) <= _SMALL_BYTES and body.count(b"{") <= _SMALL_ROWS:
            return self._answer(body, work)
        async with self._turn:
            return await run_in_threadpool(self._answer, body, work)

    def _answer(self, body: bytes, work: Work) -> Response:
        try:
            rows = json.loads(body)
        except (ValueError, RecursionError) as error:
            raise InputError(f"the request is not JSON: {error}") from None
        if not isinstance(rows, list):
            return JSONResponse(work(self.reader.table([rows], is_batch=False))[0])
        if len(rows) > self.most_rows:
            message = f"the request has {len(rows):,} rows, and the limit is {self.most_rows:,}"
            raise HTTPException(413, message)
        return JSONResponse(work(self.reader.table(rows)) if rows else [])

    def warm(self) -> None:
        """Load or compile every kernel that a request can need."""
        schema = self.reader.schema
        used = [(0, "x0", 0)] if schema.sparse else schema.used
        full = {name: _WARMING_CELLS.get(holds, 1) for _, name, holds in used}
        for column in (j for j, _, holds in used if holds == Holds.VECTORS):
            full[schema.name(column)] = [1] * self.reader.lengths.get(column, 1)
        for n_rows in _WARMING_ROWS:
            for row in (full, dict.fromkeys(full)):
                self.answerer.predictions(table := self.reader.table([row] * n_rows))
                if self.explains:
                    self.answerer.explanations(table)


def application(model: Model, title: str, most_bytes: int) -> Starlette:
    """With its kernels warm."""
    service = Service(model, most_bytes)
    service.warm()
    routes = [Route("/predict", service.predict, methods=["POST"])]
    if service.explains:
        routes.append(Route("/explain", service.explain, methods=["POST"]))
    pages = {
        "/health": {"status": "ok"},
        "/openapi.json": openapi(service.reader, service.answerer, title, service.most_rows),
    }
    pages["/"] = {"model": title, "post": [route.path for route in routes], "get": list(pages)}
    return server.application(routes + [_page(path, page) for path, page in pages.items()])


def _page(path: str, content: Any) -> Route:
    async def show(request: Request) -> Response:
        return JSONResponse(content)

    return Route(path, show)

"""The labeling page: its static files, and the requests that they make of a session."""

from __future__ import annotations

import mimetypes
import re
import secrets
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any, Protocol, cast

import numpy as np
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from priory.app import label_views as views
from priory.app import server
from priory.app.label_guard import Guard
from priory.app.label_views import Json
from priory.errors import InputError
from priory.kernels.arrays import Ints
from priory.workflow.session import Session
from priory.workflow.session_labels import spelled
from priory.workflow.session_search import Filter, Finder, pattern_of, terms_of

_BODY_LIMIT = 1 << 20
_PAGE = 50  # rows
_KEPT_SEARCHES = 16
_AUDITED_UNASKED = 5_000  # labels; an audit of more would hold up the next refit


class Finisher(Protocol):
    """Fills the rest and saves the model. The command line knows how."""

    def plan(self, accuracy: float | None) -> Json: ...

    def run(self, accuracy: float | None) -> Json: ...


def application(session: Session, finisher: Finisher, token: str) -> Starlette:
    """The page is at `/TOKEN/`."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may have been told otherwise
    page = _Page(session, finisher)
    reads = page.state, page.next, page.row, page.doubt, page.find, page.rows, page.plan
    writes = page.label, page.skip, page.unskip, page.undo, page.bulk, page.rename
    routes = [
        *(page.route(read) for read in (*reads, page.finish)),
        *(page.route(write, changes=True) for write in writes),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return server.application([Mount(f"/{token}", routes=routes)], [Middleware(Guard, token)])


def _field(body: Json, name: str, *kinds: type | None) -> Any:
    value = body.get(name)
    if (None if value is None else type(value)) not in kinds:
        raise InputError(f"the request has no valid {name!r}")
    return value


def _names(body: Json, name: str, *kinds: None) -> Any:
    names = _field(body, name, list, *kinds)
    if not all(isinstance(each, str) for each in names or ()):
        raise InputError(f"the request has no valid {name!r}")
    return names


def _accuracy(body: Json) -> float | None:
    if not 0 <= ((accuracy := _field(body, "accuracy", float, None)) or 0) <= 1:
        raise InputError("the accuracy must be a share from 0 to 1")
    return cast(float | None, accuracy)


class _Page:
    """Each public method answers `POST api/NAME`. Every reply also has the session's state."""

    def __init__(self, session: Session, finisher: Finisher) -> None:
        self.session, self.finisher, self.finder = session, finisher, Finder(session)
        self._searches: dict[str, tuple[Ints, re.Pattern[str]]] = {}
        self._changing, self._finishing = Lock(), Lock()

    def route(self, action: Callable[[Json], Json], changes: bool = False) -> Route:
        def reply(body: Json) -> JSONResponse:
            with self._changing if changes else Lock():
                found = action(body)
            if body.get("next"):  # spares a second request
                found |= self.next(body)
            return JSONResponse(found | {"state": views.state(self.session)})

        async def endpoint(request: Request) -> JSONResponse:
            body = await server.read_json(request, _BODY_LIMIT)
            if not isinstance(body, dict):
                raise InputError("the request must be a JSON object")
            return await run_in_threadpool(reply, body)

        return Route(f"/api/{action.__name__}", endpoint, methods=["POST"])

    def _row(self, body: Json) -> int:
        if not 0 <= (row := _field(body, "row", int)) < self.session.copy.cells.height:
            raise InputError(f"there is no row {row + 1:,}")
        return int(row)

    def _search(self, body: Json) -> tuple[Ints, re.Pattern[str]]:
        if (found := self._searches.get(_field(body, "search", str))) is None:
            raise HTTPException(409, "this list of rows is out of date; search again")
        return found

    def state(self, body: Json) -> Json:
        view, n_labeled = body.get("view"), np.count_nonzero(self.session.labels.is_labeled)
        is_cheap = view != "label" and n_labeled <= _AUDITED_UNASKED
        self.session.want(guesses=view == "browse", doubts=bool(view == "check" or is_cheap))
        return {}

    def next(self, body: Json) -> Json:
        row = self.session.next_row()
        return {"card": None if row is None else views.card(self.session, row)}

    def row(self, body: Json) -> Json:
        return {"card": views.card(self.session, self._row(body))}

    def doubt(self, body: Json) -> Json:
        """The least probable label, but for the rows that are put off."""
        later, doubts = _field(body, "later", list, None) or [], self.session.doubts or []
        first = [doubt for doubt in doubts if doubt.row == body.get("first")]
        if not (doubts := first or [doubt for doubt in doubts if doubt.row not in later]):
            return {"card": None}
        doubt = doubts[0]
        return {"card": views.card(self.session, doubt.row, doubt)}

    def label(self, body: Json) -> Json:
        """`was` is the label that the page showed, so that no tab overwrites another's unseen."""
        row, names = self._row(body), _names(body, "label", None)
        now = self.session.labels.label(row)
        if now is not None and list(now) not in (body.get("was"), sorted(names or ())):
            raise HTTPException(409, f"row {row + 1:,} was labeled {spelled(now)} in another tab")
        self.session.label(row, names, checked=body.get("checked") is True)
        return {}

    def skip(self, body: Json) -> Json:
        self.session.skip(self._row(body))
        return {}

    def unskip(self, body: Json) -> Json:
        self.session.bring_back_skipped()
        return {}

    def undo(self, body: Json) -> Json:
        if self.session.steps and self.session.steps[-1].id != body.get("step"):
            raise HTTPException(409, "another tab has made a change since, so nothing was undone")
        step = self.session.undo()
        rows = step.undoing.rows
        return {"undone": step.text, "row": int(rows[0]) if len(rows) == 1 else None}

    def rename(self, body: Json) -> Json:
        self.session.rename(_field(body, "old", str), _field(body, "new", str))
        return {}

    def find(self, body: Json) -> Json:
        """The matches are kept, so that a refit cannot change what a bulk action labels."""
        low, high = (_field(body, end, int, float, None) for end in ("from", "under"))
        wanted = Filter(
            words=(_field(body, "words", str, None) or "").encode(errors="replace").decode(),
            name=_field(body, "class", str, None),
            source=_field(body, "source", str, None),
            confidence=None if low is None and high is None else (low or 0, high or np.inf),
            novel=body.get("novel") is True,
            order=_field(body, "order", str, None) or "row",
        )
        terms = [term for term, is_wanted in terms_of(wanted.words) if is_wanted]
        self._searches[search := secrets.token_hex(4)] = self.finder.find(wanted), pattern_of(terms)
        for old in list(self._searches)[:-_KEPT_SEARCHES]:
            self._searches.pop(old, None)
        return self.rows({"search": search, "start": 0})

    def rows(self, body: Json) -> Json:
        (rows, wanted), start = self._search(body), max(_field(body, "start", int), 0)
        return views.listing(self.session, rows[start : start + _PAGE], wanted) | {
            "search": body["search"],
            "start": start,
            "size": _PAGE,
            "total": len(rows),
            "labeled": int(np.count_nonzero(self.session.labels.is_labeled[rows])),
        }

    def bulk(self, body: Json) -> Json:
        rows, _ = self._search(body)
        self.session.label_all(rows, _names(body, "label"), replace=body.get("replace") is True)
        return {}

    def plan(self, body: Json) -> Json:
        return self.finisher.plan(_accuracy(body))

    def finish(self, body: Json) -> Json:
        with self._finishing:
            return self.finisher.run(_accuracy(body))

"""What the server answers. No search, and no work on the session, runs on its event loop."""

import asyncio
import json
import threading
from collections.abc import Callable
from typing import TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response

from tdenvs.backgammon import match_text
from tdenvs.backgammon.formats.reading import LARGEST_FILE
from tdenvs.errors import InputError
from tdlab.board.live_match import Json
from tdlab.board.reviews import ReviewedFile, Reviews
from tdlab.board.session import Session
from tdlab.board.storage import Storage
from tdlab.board.view import view
from tdlab.reports.html import POLICY, html_report
from tdlab.terminal import printable

Result = TypeVar("Result")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_REPORT_POLICY = f"{POLICY}; frame-ancestors 'none'"
_LARGEST_REQUEST, _LONGEST_NAME = 10_000, 100
_OWN_MATCH = "Your match"


class Api:
    def __init__(self, session: Session, storage: Storage) -> None:
        self.session, self.storage, self.reviews = session, storage, Reviews(session.coach.player)
        self.is_stopping: Callable[[], bool] = lambda: False
        # A review leaves the session alone, so the game goes on during it.
        self._playing, self._reviewing = threading.Lock(), asyncio.Lock()
        self._actions: dict[str, tuple[Callable[..., None], tuple[str, ...]]] = {
            "move": (session.move, ("source", "target")),
            "undo": (session.undo, ()),
            "confirm": (session.confirm, ()),
            "cube": (session.use_cube, ("choice",)),
            "resign": (session.resign, ("kind",)),
            "hint": (session.hint, ()),
            "follow-hint": (session.follow_hint, ("rank",)),
            "next-game": (session.next_game, ()),
            "new-match": (session.new_match, ("length", "jacoby", "beavers", "cubeless")),
            "position": (session.set_position, ("text",)),
            "quiz": (self._start_quiz, ("review", "player")),
            "question": (session.ask, ("number",)),
            "back": (session.back_to_match, ()),
            "opponent": (session.set_opponent, ("name",)),
            "depth": (session.set_ply, ("ply",)),
        }

    async def state(self, _: Request) -> Response:
        return await self._in_turn(self._answer)

    async def act(self, request: Request) -> Response:
        if request.path_params["action"] not in self._actions:
            return await self._in_turn(self._answer, 404, "there is no such action")
        action, fields = self._actions[request.path_params["action"]]
        details = _json_object(await _body(request, _LARGEST_REQUEST))
        return await self._in_turn(self._act, action, details["version"], *map(details.get, fields))

    async def games(self, _: Request) -> Response:
        headers = HEADERS | {"Content-Disposition": 'attachment; filename="tdlab-games.mat"'}
        return PlainTextResponse(await self._in_turn(self._games), headers=headers)

    async def upload(self, request: Request) -> Response:
        """The body is the file. The reader refuses one that is a byte too large, and says why."""
        name = printable(request.query_params.get("name") or "the file")[:_LONGEST_NAME]
        reviewed = await self._reviewed(request, await _body(request, LARGEST_FILE + 1), name)
        return JSONResponse(reviewed.view(), headers=HEADERS)

    async def progress(self, _: Request) -> Response:
        return JSONResponse(self.reviews.progress, headers=HEADERS)

    async def review(self, request: Request) -> Response:
        """The report of an upload, or with no key, of the match in hand."""
        if key := request.path_params.get("key"):
            reviewed = self.reviews.find(key)
        else:
            reviewed = await self._reviewed(request, await self._in_turn(self._games), _OWN_MATCH)
        page = await run_in_threadpool(html_report, reviewed.report)
        return HTMLResponse(page, headers=HEADERS | {"Content-Security-Policy": _REPORT_POLICY})

    async def refuse(self, request: Request, error: Exception) -> Response:
        if request.method != "POST":  # somebody has followed a link
            return PlainTextResponse(str(error), 404, HEADERS)
        return await self._in_turn(self._answer, 400, str(error))

    async def _reviewed(self, request: Request, content: bytes, name: str) -> ReviewedFile:
        """The work stops if nobody waits for it any more."""
        cancel = threading.Event()
        async with self._reviewing:
            work = asyncio.create_task(run_in_threadpool(self.reviews.add, content, name, cancel))
            while not work.done():
                if self.is_stopping() or await request.is_disconnected():
                    cancel.set()
                await asyncio.wait([work], timeout=0.1)
        return work.result()

    async def _in_turn(self, work: Callable[..., Result], *arguments: object) -> Result:
        def alone() -> Result:
            with self._playing:
                return work(*arguments)

        return await run_in_threadpool(alone)

    def _act(self, action: Callable[..., None], version: object, *arguments: object) -> Response:
        if version != self.session.version:
            return self._answer(409, "the game has moved on, perhaps in another tab: here it is")
        action(*arguments)
        self.session.version += 1
        self.storage.save(self.session)
        return self._answer()

    def _start_quiz(self, review: object, player: object) -> None:
        self.session.start_quiz(self.reviews.find(review).quiz(player))

    def _games(self) -> bytes:
        if not self.session.match.has_record:
            raise InputError("you have not played in this match yet")
        return match_text(self.session.match.record()).encode()

    def _answer(self, status: int = 200, error: str | None = None) -> Response:
        state = view(self.session) | {"warning": self.storage.warning}
        state |= {"error": error} if error else {}
        return Response(json.dumps(state), status, HEADERS, "application/json")


async def _body(request: Request, largest: int) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > largest:
                raise InputError(f"this request is too large: the limit is {largest:,} bytes")
    except ClientDisconnect:
        raise InputError("the request was cut short") from None
    return bytes(body)


def _json_object(body: bytes) -> Json:
    try:
        details = json.loads(body)
    except (ValueError, RecursionError):
        details = None
    if not isinstance(details, dict) or "version" not in details:
        raise InputError("a request is one JSON object, with the version that it saw")
    return details

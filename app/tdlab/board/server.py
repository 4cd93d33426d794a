"""The board's web server, which answers only its own page on this machine."""

import errno
import json
import re
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from tdenvs.backgammon import match_text
from tdenvs.backgammon.render.geometry import LAYOUT
from tdenvs.errors import InputError, whole_number
from tdlab.board.session import Session
from tdlab.board.storage import Storage
from tdlab.board.view import view

Result = TypeVar("Result")
HOST = "127.0.0.1"
_PAGE = Path(__file__).with_name("page")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
_LARGEST_REQUEST = 10_000
_ACTIONS: dict[str, tuple[Callable[..., None], tuple[str, ...]]] = {
    "move": (Session.move, ("source", "target")),
    "undo": (Session.undo, ()),
    "confirm": (Session.confirm, ()),
    "cube": (Session.use_cube, ("choice",)),
    "resign": (Session.resign, ("kind",)),
    "hint": (Session.hint, ()),
    "follow-hint": (Session.follow_hint, ("rank",)),
    "next-game": (Session.next_game, ()),
    "new-match": (Session.new_match, ("length", "jacoby", "beavers", "cubeless")),
    "position": (Session.set_position, ("text",)),
    "question": (Session.ask, ("number",)),
    "back": (Session.back_to_match, ()),
    "opponent": (Session.set_opponent, ("name",)),
    "depth": (Session.set_ply, ("ply",)),
}


class LocalOnly:
    """Refuses other sites' pages, and other names that have been pointed at this machine."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            own = f"http://{headers.get('host')}"
            # Another site may link to the board, but not set off a review with an image.
            is_foreign = (
                headers.get("sec-fetch-site", "").endswith("-site") and scope["path"] != "/"
            )
            if (
                not _LOCAL_HOST.fullmatch(headers.get("host", ""))
                or headers.get("origin", own) != own
                or is_foreign
            ):
                app = PlainTextResponse("This board answers only its own page, on localhost.", 403)
        await app(scope, receive, send)


class _Api:
    """Work on the session is done off the event loop, and for one request at a time."""

    def __init__(self, session: Session, storage: Storage) -> None:
        self.session, self.storage = session, storage
        self._lock = threading.Lock()

    async def state(self, _: Request) -> Response:
        return await self._in_turn(self._answer)

    async def games(self, _: Request) -> Response:
        text = await self._in_turn(lambda: match_text(self.session.match.record()))
        headers = _HEADERS | {"Content-Disposition": 'attachment; filename="tdlab-games.mat"'}
        return PlainTextResponse(text, headers=headers)

    async def act(self, request: Request) -> Response:
        if request.path_params["action"] not in _ACTIONS:
            return await self._in_turn(self._answer, 404, "there is no such action")
        action, fields = _ACTIONS[request.path_params["action"]]
        details = _json_object(await _body(request, _LARGEST_REQUEST))
        return await self._in_turn(self._act, action, details["version"], *map(details.get, fields))

    async def refuse(self, _: Request, error: Exception) -> Response:
        return await self._in_turn(self._answer, 400, str(error))

    async def _in_turn(self, work: Callable[..., Result], *arguments: object) -> Result:
        def alone() -> Result:
            with self._lock:
                return work(*arguments)

        return await run_in_threadpool(alone)

    def _act(self, action: Callable[..., None], version: object, *arguments: object) -> Response:
        if version != self.session.version:
            return self._answer(409, "the game has moved on, perhaps in another tab: here it is")
        action(self.session, *arguments)
        self.session.version += 1
        self.storage.save(self.session)
        return self._answer()

    def _answer(self, status: int = 200, error: str | None = None) -> Response:
        state = view(self.session) | {"warning": self.storage.warning}
        state |= {"error": error} if error else {}
        return Response(json.dumps(state), status, _HEADERS, "application/json")


async def _body(request: Request, largest: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > largest:
            raise InputError(f"a request is at most {largest:,} bytes")
    return bytes(body)


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        details = json.loads(body)
    except (ValueError, RecursionError):
        details = None
    if not isinstance(details, dict) or "version" not in details:
        raise InputError("a request is one JSON object, with the version that it saw")
    return details


def make_app(session: Session, storage: Storage) -> Starlette:
    api = _Api(session, storage)
    # The page's files are read here, once, so that no request leads to the file system.
    files = [
        Route(
            "/" + file.name.removesuffix("index.html"),
            Response(file.read_bytes(), 200, _HEADERS, _TYPES[file.suffix]),
            methods=["GET"],
        )
        for file in _PAGE.iterdir()
        if file.suffix in _TYPES
    ]
    routes = [
        Route("/api/layout", JSONResponse(LAYOUT, 200, _HEADERS), methods=["GET"]),
        Route("/api/state", api.state),
        Route("/api/{action}", api.act, methods=["POST"]),
        Route("/games.mat", api.games),
    ]
    return Starlette(
        routes=[*routes, *files],
        middleware=[Middleware(LocalOnly)],
        exception_handlers={InputError: api.refuse},
    )


def listen(port: int) -> socket.socket:
    """A socket on the loopback address. Port 0 takes any that is free."""
    try:
        listener = socket.create_server((HOST, whole_number("--port", port, 0, 65535)))
    except OSError as error:
        why = "is in use" if error.errno == errno.EADDRINUSE else "is not allowed"
        raise InputError(f"port {port} {why}: choose another with --port, or 0 for any") from None
    # Otherwise each answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(session: Session, storage: Storage) -> uvicorn.Server:
    """Start it with `run([listener])`."""
    config = uvicorn.Config(
        make_app(session, storage), log_level="warning", lifespan="off", ws="none"
    )
    return uvicorn.Server(config)

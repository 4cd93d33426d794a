"""The board's web server, which answers only its own page on this machine."""

import errno
import re
import socket
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from tdenvs.backgammon.render.geometry import LAYOUT
from tdenvs.errors import InputError, whole_number
from tdlab.board.api import HEADERS, Api
from tdlab.board.session import Session
from tdlab.board.storage import Storage

HOST = "127.0.0.1"
_PAGE = Path(__file__).with_name("page")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)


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


def make_app(api: Api) -> Starlette:
    # The page's files are read here, once, so that no request leads to the file system.
    files = [
        Route(
            "/" + file.name.removesuffix("index.html"),
            Response(file.read_bytes(), 200, HEADERS, _TYPES[file.suffix]),
            methods=["GET"],
        )
        for file in _PAGE.iterdir()
        if file.suffix in _TYPES
    ]
    routes = [
        Route("/api/layout", JSONResponse(LAYOUT, 200, HEADERS), methods=["GET"]),
        Route("/api/state", api.state),
        Route("/api/progress", api.progress),
        Route("/api/upload", api.upload, methods=["POST"]),
        Route("/api/{action}", api.act, methods=["POST"]),
        Route("/games.mat", api.games),
        Route("/review", api.review),
        Route("/review/{key}", api.review),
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
    api = Api(session, storage)
    config = uvicorn.Config(make_app(api), log_level="warning", lifespan="off", ws="none")
    server = uvicorn.Server(config)
    api.is_stopping = lambda: server.should_exit
    return server

"""The server behind `tdlab serve`: one line of reply to each board line."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import BinaryIO

from tdagents.errors import EngineError
from tdagents.games.backgammon.external_player import ExternalPlayer
from tdenvs.errors import InputError
from tdlab.terminal import printable, say

LONGEST_LINE = 1024


def serve_forever(listener: socket.socket, new_player: Callable[[], ExternalPlayer]) -> None:
    """Each client has a thread, so one that is idle or slow holds up nobody else."""
    while True:
        try:
            client, _ = listener.accept()
        except OSError as error:  # such as too many open files, until some clients leave
            say(f"tdlab: cannot accept a client: {error.strerror}")
            time.sleep(1)
        else:
            threading.Thread(target=converse, args=[client, new_player()], daemon=True).start()


def converse(client: socket.socket, player: ExternalPlayer) -> None:
    with suppress(ConnectionError), client, client.makefile("rb") as stream:
        for line in _lines(stream):
            try:
                if line is None:
                    raise InputError(f"a line has {LONGEST_LINE:,} bytes at most")
                question = player.read(line)
            except InputError as error:
                say(f"tdlab: refused a line: {error}")
                client.sendall(f"error: {printable(error)}\n".encode())
                continue
            try:
                reply = player.reply(*question)
            except (InputError, EngineError) as error:
                # gnubg would take any reply for a play, and forfeit the turn. This way it stops.
                say(f"tdlab: cannot play this game, so the connection is closed: {error}")
                return
            client.sendall(f"{reply}\n".encode())


def _lines(stream: BinaryIO) -> Iterator[str | None]:
    """None for a line that is too long, as soon as that is known. The rest of it is skipped."""
    while line := stream.readline(LONGEST_LINE + 1):
        if len(line) > LONGEST_LINE:
            yield None
            while line and not line.endswith(b"\n"):
                line = stream.readline(1 << 16)
        elif line != b"\0":  # gnubg sends a NUL after each newline
            yield line.lstrip(b"\0").decode(errors="replace")

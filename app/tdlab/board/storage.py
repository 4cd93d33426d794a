"""Keeping a session on disk: board-N.json to go on from, and games-N.mat for other programs."""

import itertools
import json
import time
import zlib
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from tdagents.runtime.outputs import first_free
from tdenvs.backgammon import match_text
from tdenvs.errors import InputError
from tdenvs.files import locked, write_atomically
from tdlab.board.live_match import Json, LiveMatch
from tdlab.board.session import Session
from tdlab.terminal import say

_FORMAT = 1
_DAMAGE = OSError, ValueError, LookupError, TypeError, RecursionError


class Command(NamedTuple):
    """How the server was started. What the user left open is None."""

    port: int
    player: str | None = None
    rules: str | None = None
    seed: int | None = None

    def fits(self, earlier: "Command") -> bool:
        return self.rules in (None, earlier.rules) and self.seed in (None, earlier.seed)


class _Saved(NamedTuple):
    command: Command
    time: float
    session: Json


class Storage(ExitStack):
    """Holds its file until it is closed, so that no other server can write there."""

    def __init__(self, folder: Path, command: Command) -> None:
        super().__init__()
        self.folder, self.command = folder, command
        self.path: Path | None = None
        self.warning: str | None = None
        """What the page must tell the user, as of the latest save."""
        self._notices: list[str] = []
        self._games = _GamesFile(folder)

    def resume(self, session: Session) -> bool:
        """Go on with the latest match that fits the command. This port's own come first."""
        order = {}
        for path in self.folder.glob("board-*.json"):
            try:
                earlier, when, _ = _read(path)
                if self.command.fits(earlier):
                    order[path] = earlier.port == self.command.port, when
            except _DAMAGE:
                self._set_aside(path)
        paths = sorted(order, key=order.__getitem__, reverse=True)
        return any(self._take_up(path, session) for path in paths)

    def save(self, session: Session) -> None:
        """The game goes on even if this fails."""
        messages, self._notices = self._notices, []
        try:
            self.path = self.path or self.enter_context(_free(self.folder, "board-{}.json"))
            _write(self.path, _Saved(self.command, time.time(), session.saved()))
            self._games.write(session.match)
        except (InputError, OSError) as error:
            messages.append(f"The match is not being saved: {error}. Download it to keep it.")
        if (warning := " ".join(messages) or None) and warning != self.warning:
            say(f"tdlab: {warning}")
        self.warning = warning

    def _take_up(self, path: Path, session: Session) -> bool:
        chosen = session.opponent, session.ply
        try:
            self.enter_context(locked(path))
        except (InputError, OSError):  # another server has it, or nothing can be saved here
            return False
        try:
            earlier, _, saved = _read(path)  # again, now that nobody else can change it
            session.restore(saved)
        except _DAMAGE:
            self.close()
            self._set_aside(path)
            return False
        if self.command.player not in (None, earlier.player):
            session.opponent, session.ply = chosen
        player = self.command.player or earlier.player
        self.path, self.command = path, earlier._replace(port=self.command.port, player=player)
        self._games.find(session.match)
        return True

    def _set_aside(self, path: Path) -> None:
        with (
            suppress(InputError, OSError),  # then it stays where it is, and its name is not reused
            locked(path),
            _free(self.folder, "damaged-board-{}.json") as aside,
        ):
            path.rename(aside)
            self._notices.append(f"The saved match {path} is damaged, and is set aside as {aside}.")


class _GamesFile:
    """One file for each match. One that somebody else has changed is left, for a new name."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._match: LiveMatch | None = None
        self._path: Path | None = None
        self._content, self._events = b"", 0

    def find(self, match: LiveMatch) -> None:
        """The file in which an earlier server left this match."""
        self._match, self._content = match, match_text(match.record()).encode()
        self._path = next(filter(self._is_ours, self.folder.glob("games-*.mat")), None)

    def write(self, match: LiveMatch) -> None:
        if match is not self._match:
            self._match, self._path, self._events = match, None, 0
        if len(match.events) == self._events or not match.has_record:
            return
        content = match_text(match.record()).encode()
        if self._path and self._is_ours(self._path):
            write_atomically(self._path, content)
        else:
            with _free(self.folder, "games-{}.mat") as self._path:
                write_atomically(self._path, content)
            say(f"Saved your games in {self._path}")
        self._content, self._events = content, len(match.events)

    def _is_ours(self, path: Path) -> bool:
        try:
            return path.stat().st_size == len(self._content) and path.read_bytes() == self._content
        except OSError:
            return False


def _free(folder: Path, pattern: str) -> AbstractContextManager[Path]:
    return first_free(folder / pattern.format(n) for n in itertools.count(1))


def _write(path: Path, saved: _Saved) -> None:
    content = {"format": _FORMAT, "checksum": _checksum(saved), "saved": saved}
    write_atomically(path, json.dumps(content).encode())


def _read(path: Path) -> _Saved:
    content = json.loads(path.read_bytes())
    if (content["format"], content["checksum"]) != (_FORMAT, _checksum(content["saved"])):
        raise ValueError("the file is not as it was saved")
    command, when, session = content["saved"]
    return _Saved(Command(*command), when, session)


def _checksum(saved: object) -> int:
    return zlib.crc32(json.dumps(saved).encode())

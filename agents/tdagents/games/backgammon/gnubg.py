"""The program GNU Backgammon as a player."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from tdagents.errors import EngineError
from tdenvs.arrays import Array, Floats, Ints
from tdenvs.backgammon.dice import DICE
from tdenvs.backgammon.formats.fibs import CUBE_REPLIES, board_line, read_play_reply
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.match_state import DOUBLE, MatchState
from tdenvs.backgammon.referee import CubeChoice
from tdenvs.errors import InputError, whole_number
from tdenvs.games.players import TrustedPlayer

Answer = TypeVar("Answer")

MAX_GNUBG_PLY = 5
_LONGEST_MATCH = 64
_LONGEST_ADDRESS = 100  # bytes, which every system allows for a Unix socket
_PATIENCE = 600  # seconds for one answer
_CUBELESS = [MatchState(dice=dice, max_cube=1) for dice in DICE]
_CHOICES = {reply: choice for choice, reply in CUBE_REPLIES.items()}


class _Settings(NamedTuple):
    """What a board line cannot say, and so what a process is started with."""

    ply: int
    is_cubeful: bool
    jacoby: bool

    def commands(self) -> list[str]:
        search = f"plies {self.ply - 1}", f"cubeful {'on' if self.is_cubeful else 'off'}"
        decisions = "chequerplay", "cubedecision"
        return [
            *(f"set evaluation {kind} evaluation {each}" for kind in decisions for each in search),
            f"set jacoby {'on' if self.jacoby else 'off'}",
        ]


class GnubgPlayer(TrustedPlayer):
    """GNU Backgammon as a `Player` and a `MatchPlayer`.

    Its depth is counted as ours is, so 1 is gnubg's "0-ply".

    Each thread that asks at the same time has a process of its own. They start when they are
    first needed, and stop at `close`, or when this object or this program ends.
    """

    game = BACKGAMMON

    def __init__(self, ply: int = 1) -> None:
        self.ply = whole_number("gnubg's ply", ply, 1, MAX_GNUBG_PLY)
        program = shutil.which("gnubg", path=os.pathsep.join([*os.get_exec_path(), "/usr/games"]))
        if program is None:
            raise InputError(
                "GNU Backgammon is not installed: there is no gnubg on the PATH or in /usr/games "
                "(on Debian, apt install gnubg)"
            )
        self._program, self._lock = Path(program).absolute(), threading.Lock()
        self._processes: list[_Process] = []
        weakref.finalize(self, _stop_all, self._processes)

    def cube_choices(self, boards: Array, states: Sequence[MatchState]) -> list[CubeChoice]:
        return [self._ask(_cube_choice, *case) for case in zip(boards, states, strict=True)]

    def match_plays(self, boards: Array, states: Sequence[MatchState], draws: Floats) -> Array:
        results = [self._ask(_best_play, *case) for case in zip(boards, states, strict=True)]
        return np.array(results, np.uint8).reshape(boards.shape)

    def close(self) -> None:
        """Stop its processes. Another question would start new ones."""
        with self._lock:
            _stop_all(self._processes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.ply,)

    def _play(self, states: Array, rolls: Ints, draws: Floats) -> Array:
        return self.match_plays(states, [_CUBELESS[roll] for roll in rolls], draws)

    def _ask(
        self,
        question: Callable[["_Process", Array, MatchState], Answer],
        board: Array,
        state: MatchState,
    ) -> Answer:
        if state.length > _LONGEST_MATCH:
            raise InputError(f"gnubg plays matches to {_LONGEST_MATCH} points at most")
        process = self._reserve(_Settings(self.ply, state.max_cube > 1, state.jacoby))
        try:
            answer = question(process, board, state)
        except BaseException:
            process.stop()  # its late reply would be taken for the answer to the next question
            raise
        process.is_busy = False
        return answer

    def _reserve(self, settings: _Settings) -> "_Process":
        with self._lock:
            for process in self._processes:
                is_mine = process.parent == os.getpid()  # a forked child must start its own
                if is_mine and process.settings == settings and not process.is_busy:
                    break
            else:
                self._processes.append(process := _Process(self._program, settings))
            process.is_busy = True
        return process


def _best_play(process: "_Process", board: Array, state: MatchState) -> Array:
    assert state.dice is not None
    line = board_line(board, state)
    reply = process.ask(line)
    try:
        return read_play_reply(board, state.dice, reply)
    except InputError:
        raise _wrong_reply(reply, line) from None


def _cube_choice(process: "_Process", board: Array, state: MatchState) -> CubeChoice:
    if state.offered > DOUBLE:
        return _answer_to_a_beaver(process, board, state)
    if not state.offered and state.why_no_double:
        return "roll"
    line = board_line(board, state.unchecked(dice=None))
    choice = _CHOICES.get(reply := process.ask(line))
    if choice is None or (choice in ("roll", "double")) == bool(state.offered):
        raise _wrong_reply(reply, line)
    return "take" if choice == "beaver" and not state.may_beaver else choice


def _answer_to_a_beaver(process: "_Process", board: Array, state: MatchState) -> CubeChoice:
    """gnubg would read the line as a double, so it is asked for the equity after a take."""
    taken = board_line(board, state.taken())
    line = f"evaluation fibsboard {taken} plies {process.settings.ply - 1} cubeful prune"
    reply = process.ask(line)
    try:
        equity = float(reply.split()[5]) * (1 if state.decider == state.turn else -1)
    except (ValueError, IndexError):
        raise _wrong_reply(reply, line) from None
    return "beaver" if equity > 0 and state.may_beaver else "take" if equity > -0.5 else "pass"


def _wrong_reply(reply: str, line: str) -> EngineError:
    return EngineError(f"gnubg gave the impossible reply {reply[:80]!r} to {line}")


class _Process:
    """gnubg as a server, on a Unix socket in a private folder that is also its home.

    The folder is removed as soon as we are connected. So however this program ends, gnubg finds
    that it cannot listen again, reads the end of its commands, and exits.
    """

    def __init__(self, program: Path, settings: _Settings) -> None:
        self.settings, self.parent, self.is_busy = settings, os.getpid(), False
        with tempfile.TemporaryDirectory(prefix="gnubg-") as home:
            if len(os.fsencode(address := f"{home}/socket")) > _LONGEST_ADDRESS:
                raise InputError(f"{home} is too long for gnubg's socket: set a shorter TMPDIR")
            self._child = subprocess.Popen(
                [program, "--tty", "--quiet", "--no-rc"],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=home,
                env=os.environ | {"HOME": home, "LC_ALL": "C", "LANGUAGE": "C"},
                start_new_session=True,  # Ctrl-C is for us
            )
            self._socket = socket.socket(socket.AF_UNIX)
            try:
                # It listens only once it has loaded, so that it is not left waiting for a dead us.
                self._command(settings.commands(), until="Jacoby")
                self._command(["external ./socket"], until="Waiting for a connection")
                self._socket.settimeout(_PATIENCE)
                self._socket.connect(address)
            except BaseException:
                self.stop()
                raise

    def ask(self, line: str) -> str:
        reply = b""
        try:
            self._socket.sendall(f"{line}\n".encode())
            while b"\n" not in reply and (more := self._socket.recv(4096)):
                reply += more
        except TimeoutError:
            raise EngineError(f"gnubg has not answered for {_PATIENCE} seconds") from None
        except OSError:
            pass
        if b"\n" not in reply:
            raise EngineError(f"gnubg stopped in the middle of a game: {self._fate()}")
        return reply.decode(errors="replace").strip(" \r\n\0")

    def stop(self) -> None:
        if self.parent == os.getpid():
            self._child.kill()
            self._child.wait()
        for end in self._socket, self._child.stdin, self._child.stdout:
            assert end is not None
            end.close()

    def _command(self, commands: list[str], until: str) -> None:
        assert self._child.stdin is not None
        assert self._child.stdout is not None
        with suppress(BrokenPipeError):  # what it has printed says more
            self._child.stdin.write("".join(f"{command}\n" for command in commands).encode())
        last = ""
        for line in self._child.stdout:
            last = line.decode(errors="replace").strip() or last
            if until in last:
                return
        raise EngineError(f"gnubg did not start: {self._fate()}, after {last[:200]!r}")

    def _fate(self) -> str:
        try:
            status = self._child.wait(timeout=2)
        except subprocess.TimeoutExpired:
            return "it closed the connection"
        return f"it was killed by signal {-status}" if status < 0 else f"its status was {status}"


def _stop_all(processes: list[_Process]) -> None:
    while processes:
        processes.pop().stop()

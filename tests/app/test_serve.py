"""`tdlab serve`, with GNU Backgammon and with other clients."""

import signal
import socket
import subprocess
import sys

import pytest

import tdagents
from match_files import gnubg, needs_gnubg
from tdagents.games.backgammon.external_player import ExternalPlayer
from tdenvs.backgammon import MatchState, Position, read_match
from tdenvs.backgammon.formats.fibs import board_line, read_play_reply
from tdlab.cli import run

START = Position.start()
OPENING = board_line(START.state, MatchState(dice=(3, 1)))
# Two checkers on the ace point are off at once, and those on the 6-point seldom.
WON, LOST = Position({1: 2}, {6: 4}), Position({6: 4}, {1: 2})


@pytest.fixture(scope="module")
def port():
    command = [sys.executable, "-m", "tdlab", "serve", "best@2", "--port", "0", "--beavers"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as server:
        try:
            host, port = server.stdout.readline().removeprefix("Listening on ").split(":")
            assert host == "127.0.0.1"
            yield int(port)
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=60)[1]
            assert server.returncode == 0
        finally:
            server.kill()


@pytest.fixture
def ask(port):
    with socket.create_connection(("127.0.0.1", port), 60) as client, client.makefile() as replies:

        def ask(request):
            client.sendall(request if isinstance(request, bytes) else f"{request}\n\0".encode())
            return replies.readline().removesuffix("\n") if replies.buffer.peek(1) else None

        yield ask


@needs_gnubg
@pytest.mark.parametrize("seat", [0, 1])
def test_gnubg_plays_whole_matches_with_no_forfeited_turn(port, seat, tmp_path):
    script = [
        "set display off",
        f"set player {1 - seat} gnubg",
        f"set player {1 - seat} chequerplay evaluation plies 0",
        f"set player {1 - seat} cubedecision evaluation plies 0",
        f"set player {seat} external 127.0.0.1:{port}",
        f"set seed {seat}",
    ]
    for length in 1, 5, 7:
        script += [f"new match {length}", f"export match mat {length}.mat"]
    assert "badly formed" not in gnubg(script, tmp_path)
    cube_actions = []
    for length in 1, 5, 7:
        match = read_match(tmp_path / f"{length}.mat")  # a forfeited turn is an illegal play
        last = match.games[-1]
        assert last.score[last.winner] + last.points >= length
        cube_actions += [action for game in match.games for action in game.cube_actions]
    assert seat in {action.side for action in cube_actions}


def test_it_answers_as_the_player_would(ask):
    player = tdagents.load("best")
    for state in MatchState(5, (1, 3), dice=(4, 3)), MatchState(5, (1, 3), turn=1, dice=(4, 3)):
        result = read_play_reply(START.state, (4, 3), ask(board_line(START.state, state)))
        assert Position.unchecked(result) == player.choose(START, ply=2, state=state).result
    for position, state, reply in [
        (Position({6: 1}, {1: 1}), MatchState(), "double"),
        (LOST, MatchState(), "roll"),
        (WON, MatchState(5, (0, 4), crawford=True), "roll"),
        (WON, MatchState(offered=1), "drop"),
        (LOST, MatchState(5, offered=1), "take"),
        (LOST, MatchState(offered=1), "beaver"),
        (LOST, MatchState(offered=3, beavers=True), "take"),
        (LOST, MatchState(offered=2, beavers=True), "drop"),
        (WON, MatchState(offered=2, beavers=True), "take"),
        (Position({25: 1}, dict.fromkeys(range(1, 7), 2)), MatchState(dice=(6, 1)), ""),
    ]:
        assert ask(board_line(position.state, state)) == reply


def test_a_bad_line_is_refused_and_the_next_is_answered(ask):
    good = ask(OPENING)
    assert "/" in good
    for bad in (
        b"\n",
        b"hello\n",
        b"\xff\x00\x1b[2J\r\n",
        OPENING[:-9],
        OPENING.replace(":5:", ":9:"),
    ):
        assert ask(bad).startswith("error: ")
        assert ask(OPENING) == good
    assert ask(b"9" * 300_000) == "error: a line has 1,024 bytes at most"
    assert ask(f"{OPENING}\n{OPENING}") == good  # the first is the end of the long line


def test_clients_that_are_idle_or_leave_hold_up_nobody(port, ask):
    with socket.create_connection(("127.0.0.1", port)) as idle:
        idle.sendall(OPENING[:40].encode())
        with socket.create_connection(("127.0.0.1", port)) as hasty:
            hasty.sendall(f"{OPENING}\n".encode() * 5)
        assert "/" in ask(OPENING)


def test_it_hangs_up_on_a_match_longer_than_the_table_since_a_reply_would_forfeit(ask):
    assert ask(board_line(START.state, MatchState(33, dice=(3, 1)))) is None


def test_the_rules_that_are_never_sent_are_settings():
    def state(**rules):
        return ExternalPlayer(None, **rules).read(OPENING)[1]

    assert state() == MatchState(dice=(3, 1), jacoby=True)
    assert state(jacoby=False, beavers=True) == MatchState(dice=(3, 1), beavers=True)
    assert state(cubeless=True).is_cubeless_money


def test_mistakes_are_refused_before_it_listens(port, capsys):
    for arguments, cause in [
        (["nobody"], "no player or file 'nobody'"),
        (["--ply", "5"], "from 1 to 4"),
        (["pubeval@2"], "cannot search"),
        (["pubeval", "--port", str(port)], "is in use"),
    ]:
        assert run(["serve", *arguments]) == 2
        printed = capsys.readouterr()
        assert (printed.out, cause in printed.err) == ("", True)

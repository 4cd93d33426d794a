"""GNU Backgammon as a player. Its own `hint` is the truth."""

import json
import os
import pickle
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import tdagents
from match_files import PUBEVAL, gnubg, needs_gnubg, played_match
from tdagents.errors import EngineError
from tdagents.games.backgammon.gnubg import GnubgPlayer
from tdenvs.backgammon import MatchState, Position
from tdenvs.backgammon.dice import roll_of
from tdenvs.backgammon.formats.fibs import read_play_reply
from tdenvs.errors import InputError
from tdlab.cli import run

START = Position.start().state[None]
STATES = {
    "cubeless": MatchState(max_cube=1),
    "money": MatchState(),
    "jacoby": MatchState(jacoby=True, beavers=True),
    "owned": MatchState(cube=2, owner=1, turn=1),
    "leading": MatchState(5, (2, 1)),
    "trailing": MatchState(5, (2, 1), turn=1),
    "crawford": MatchState(5, (4, 2), turn=1, crawford=True),
    "post-crawford": MatchState(5, (4, 2), turn=1),
}


@cache
def turns():
    games = played_match((PUBEVAL, PUBEVAL), games=3).games
    return [play for game in games for _, play in list(game.turns)[:36] if str(play)]


def boards_of(plays):
    return np.array([play.position.state for play in plays])


def hints(plays, states, ply, folder):
    rules, switch = states[0], {False: "off", True: "on"}
    script = ["set player 0 human", "set automatic roll off", f"set beavers {3 * rules.beavers}"]
    for kind in "chequerplay", "cubedecision":
        script.append(f"set evaluation {kind} evaluation plies {ply - 1}")
        script.append(f"set evaluation {kind} evaluation cubeful {switch[rules.max_cube > 1]}")
    for play, state in zip(plays, states, strict=True):
        script += [f"set gnubgid {play.position.id}:{state.id}", "hint 1"]
    return gnubg([f"set jacoby {switch[rules.jacoby]}", *script], folder)


def children():
    """The ids of this thread's living gnubg processes."""
    ids = Path("/proc/thread-self/children").read_text().split()
    return [int(pid) for pid in ids if is_gnubg(pid)]


def is_gnubg(pid):
    try:
        return re.search(r"\(gnubg\) [^Z]", Path(f"/proc/{pid}/stat").read_text()) is not None
    except OSError:
        return False


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it looks at /proc")


@needs_gnubg
@pytest.mark.parametrize(
    ("ply", "first", "second"),
    [
        ((1, 1), "cubeless", "money"),
        ((1, 1), "jacoby", "owned"),
        ((1, 1), "leading", "trailing"),
        ((1, 1), "crawford", "post-crawford"),
        ((2, 3), "money", "money"),
    ],
)
def test_it_plays_as_its_hint_does_where_two_settings_disagree(ply, first, second, tmp_path):
    plays, asked, chosen = turns()[: 100 if max(ply) == 1 else 25], [], []
    for depth, name in zip(ply, (first, second), strict=True):
        asked.append([replace(STATES[name], dice=play.dice) for play in plays])
        with GnubgPlayer(depth) as player:
            chosen.append(player.match_plays(boards_of(plays), asked[-1], None))
    telling = np.flatnonzero((chosen[0] != chosen[1]).any(axis=1))[:4]
    assert len(telling)
    for depth, states, results in zip(ply, asked, chosen, strict=True):
        text = hints([plays[i] for i in telling], [states[i] for i in telling], depth, tmp_path)
        best = re.findall(r" 1\. Cube\w+ \d-ply +(.*?) +Eq", text)
        for i, hint in zip(telling, best, strict=True):
            expected = read_play_reply(plays[i].position.state, plays[i].dice, hint)
            np.testing.assert_array_equal(results[i], expected)


@needs_gnubg
@pytest.mark.parametrize(
    ("name", "ply"), [("money", 1), ("jacoby", 1), ("owned", 2), ("leading", 1), ("trailing", 3)]
)
def test_it_uses_the_cube_as_its_hint_does(name, ply, tmp_path):
    plays, state = turns()[:: 2 * ply - 1], STATES[name]
    actions = re.findall(
        "Proper cube action: (.*)", hints(plays, [state] * len(plays), ply, tmp_path)
    )
    with GnubgPlayer(ply) as player:
        doubles, answers = (
            player.cube_choices(boards_of(plays), [replace(state, offered=offered)] * len(plays))
            for offered in (0, 1)
        )
    assert doubles == ["double" if re.match("(Red|D)ouble", a) else "roll" for a in actions]
    assert answers == [re.search("take|pass|beaver", action)[0] for action in actions]
    assert {"roll", "double", "take", "pass"} <= {*doubles, *answers}
    assert ("beaver" in answers) == state.beavers


@needs_gnubg
def test_it_answers_beavers_and_raccoons_by_the_equity_after_a_take(tmp_path):
    plays, state = turns()[::2], MatchState(beavers=True)
    text = hints(plays, [replace(state, beavers=False)] * len(plays), 1, tmp_path)
    equities = [float(equity) for equity in re.findall(r"Double, take +(\S+)", text)]
    with GnubgPlayer() as player:
        to_beavers, to_raccoons = (
            player.cube_choices(boards_of(plays), [replace(state, offered=offered)] * len(plays))
            for offered in (2, 3)
        )
    assert to_beavers == ["beaver" if e > 0 else "take" if e > -1 else "pass" for e in equities]
    assert to_raccoons == ["take" if e < 1 else "pass" for e in equities]
    assert len({*to_beavers}) == 3


@needs_gnubg
def test_threads_and_copies_get_the_same_plays():
    boards, rolls = boards_of(turns()), np.array([roll_of(play.dice) for play in turns()])
    with GnubgPlayer() as player, ThreadPoolExecutor(3) as pool:
        alone = player.play(boards, rolls)
        together = pool.map(lambda k: player.play(boards[k:], rolls[k:]), range(9))
        assert all(np.array_equal(plays, alone[k:]) for k, plays in enumerate(together))
        with pickle.loads(pickle.dumps(player)) as twin:
            np.testing.assert_array_equal(twin.play(boards, rolls), alone)


@needs_gnubg
@on_linux
@pytest.mark.parametrize("rules", [{}, {"beavers": True, "jacoby": True}, {"length": 5}])
def test_a_match_against_it_leaves_no_process_and_no_file(rules, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    seen = []
    result = tdagents.match(
        "backgammon", "gnubg@1", "random", 20, callback=lambda _: seen.extend(children()), **rules
    )
    assert result.win_rate > 0.9
    assert (len(set(seen)), children(), list(tmp_path.iterdir())) == (1, [], [])


@needs_gnubg
@on_linux
def test_it_does_not_outlive_a_program_that_is_killed():
    program = (
        "from tdagents.games.backgammon.gnubg import *\n"
        "(player := GnubgPlayer()).play(player.game.start[None], [1])\n"
        "print(open('/proc/thread-self/children').read(), flush=True)\n"
        "input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as parent:
        pid = int(parent.stdout.readline())
        assert is_gnubg(pid)
        parent.kill()
    for _ in range(600):
        time.sleep(0.05 * is_gnubg(pid))
    assert not is_gnubg(pid)


@needs_gnubg
@on_linux
def test_its_death_is_reported_and_the_next_question_starts_another():
    with GnubgPlayer() as player:
        before = player.play(START, [3])
        os.kill(*children(), signal.SIGKILL)
        with pytest.raises(EngineError, match=r"gnubg stopped.*killed by signal 9"):
            player.play(START, [3])
        np.testing.assert_array_equal(player.play(START, [3]), before)


@needs_gnubg
@on_linux
@pytest.mark.parametrize("rules", [[], ["--cube"]])
def test_a_match_in_which_it_dies_gives_the_result_so_far(rules, monkeypatch, capsys):
    def kill(*_):
        os.kill(*children(), signal.SIGKILL)

    monkeypatch.setattr("tdlab.terminal.progress_bar", lambda: nullcontext(kill))
    assert run(["match", "backgammon", "pubeval", "gnubg", "--threads", "1", "--json", *rules]) == 1
    printed = capsys.readouterr()
    assert "killed by signal 9. This is the result so far." in printed.err
    assert json.loads(printed.out).items() >= {"games": 2, "interrupted": True}.items()


def test_a_program_that_does_not_start_is_reported(tmp_path, monkeypatch):
    (tmp_path / "gnubg").write_text("#!/bin/sh\necho no weights >&2\nexit 3\n")
    (tmp_path / "gnubg").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(EngineError, match="did not start: its status was 3, after 'no weights'"):
        tdagents.match("backgammon", "gnubg", "random", 2)


@needs_gnubg
def test_a_temporary_folder_too_deep_for_a_socket_is_named(tmp_path, monkeypatch):
    (folder := tmp_path / ("x" * 100)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    with pytest.raises(InputError, match="set a shorter TMPDIR"):
        GnubgPlayer().play(START, [3])


def test_a_missing_program_a_wrong_depth_and_another_game_are_refused(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    for game, name, cause in [
        ("backgammon", "gnubg@3", "GNU Backgammon is not installed"),
        ("backgammon", "gnubg@0", "from 1 to 5"),
        ("tictactoe", "gnubg", "no player or file"),
    ]:
        with pytest.raises(InputError, match=cause):
            tdagents.match(game, name, "random", 2)

"""hint, rollout and match."""

import json
import subprocess
import sys

import numpy as np
import pytest

import tdagents
from tdlab.cli import run

START = "4HPwATDgc/ABMA"
XGID = "-b----E-C---eE---c-e----B-:0:0:1:31:0:0:0:0:10"


def answer(capsys, *arguments, status=0):
    assert run([*arguments, "--json"]) == status
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    "words",
    [
        [START, "31"],
        [START, "1,3"],
        [START, "3", "1"],
        ["Position", "ID:", START, "3-1"],
        [f" Position ID: {START} ", "31"],
        [f"XGID={XGID}"],
        [XGID],
        [f"XGID={XGID}\n\nX:Ann   O:Bob\nX to play 31\n\neXtreme Gammon Version: 2.19"],
        [f"Position ID: {START}\nMatch ID   : cAkLAAAAAAAE\n +13-14-15-+   O: Ann, 0 pts", "31"],
        [f"{START}:cAkLAAAAAAAE", "31"],
    ],
)
def test_hint_makes_the_five_point(words, capsys):
    best = answer(capsys, "hint", *words)["plays"][0]
    has_cube = any(part in "".join(words) for part in (XGID, "cAkL"))
    assert (best["play"], best["ply"]) == ("8/5 6/5", 3 if has_cube else 2)
    assert 0.5 < best["probabilities"]["win"] < 0.6


def test_hint_shows_the_board_and_says_when_it_ignores_a_cube(capsys):
    for xgid, has_cube in (XGID, False), (XGID.replace(":0:0:1:", ":1:1:1:"), True):
        run(["hint", f"XGID={xgid}", "--cubeless"])
        out = capsys.readouterr().out
        assert "167 pips" in out
        assert " 1. 8/5 6/5" in out
        assert ("cubeless money game" in out) == has_cube


LAST_ROLL = "XGID=--A--A------------------a-:{}:10"  # 19 rolls of the 36 win


@pytest.mark.parametrize("command", ["hint", "rollout"])
def test_with_no_dice_the_answer_is_the_cube_decision(command, capsys):
    decision = answer(capsys, command, f"Blue to play {LAST_ROLL.format('0:0:1:00:0:0:0:0')}")
    equities = [decision[name] for name in ("no_double", "double_take", "double_pass")]
    assert equities == pytest.approx([2 / 36, 4 / 36, 1], abs=1e-5)
    assert (decision["should_double"], decision["should_take"]) == (True, True)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ("1:1:1:D:0:0:0:0", "Cube action: redouble, take.\nO should take."),
        ("1:-1:1:00:0:0:0:0", "No double is allowed: the opponent owns the cube"),
        ("0:0:1:00:2:4:1:5", "No double is allowed: this is the Crawford game"),
    ],
)
def test_hint_says_what_the_cube_allows(fields, said, capsys):
    assert run(["hint", LAST_ROLL.format(fields)]) == 0
    assert said in capsys.readouterr().out


def test_a_stuck_turn_is_an_answer(capsys):
    assert run(["hint", "2+4OAADg/wcAQA", "61"]) == 0
    assert "no legal play" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["hint", START], "no dice"),
        (["hint", START, "71"], "dice are"),
        (["hint", XGID, "and", "I", "lead", "4-2"], "is 4-2 the dice"),
        (["hint", LAST_ROLL.format("0:0:1:00:7:0:0:5")], "impossible score"),
        (["hint", LAST_ROLL.format("0:0:1:00:0:0:0:99")], "ends at 25"),
        (["hint", LAST_ROLL.format("0:0:1:D:0:0:0:0"), "21"], "awaits its answer"),
        (["hint", START[1:], "31"], "neither"),
        (["hint", "AAAAAgAAAAAAAA", "31"], "over"),
        (["rollout", "AAAAAgAAAAAAAA"], "over"),
        (["hint", START, "31", "--ply", "9"], "ply"),
        (["hint", START, "31", "--plies", "2"], "no option --plies"),
        (["rollout", START, "--games", "0"], "games"),
        (["hint", START, "31", "--player", "OTHER"], "plays tictactoe"),
    ],
)
def test_mistakes(words, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tdagents.SelfPlayTD("tictactoe").save("OTHER")
    assert run(words) == 2
    assert cause in capsys.readouterr().err


def test_rollout_of_a_position_and_of_its_plays(capsys):
    position = answer(capsys, "rollout", START, "--games", "36")
    assert abs(position["equity"]) < 0.3
    plays = answer(capsys, "rollout", START, "31", "--games", "36", "--top", "2")["plays"]
    assert [play["play"] for play in plays][:1] == ["8/5 6/5"]
    assert all(0 < play["standard_error"] < 0.1 for play in plays)


def test_match_reports_the_librarys_result(capsys):
    result = answer(
        capsys, "match", "backgammon", "td-gammon-1.0", "pubeval", "--games", "500", "--seed", "3"
    )
    expected = tdagents.match("backgammon", "td-gammon-1.0", "pubeval", 500, seed=3)
    assert vars(expected).items() <= result.items()


@pytest.mark.parametrize(
    ("module", "words"),
    [
        ("arena.matches", ["match", "backgammon", "random", "pubeval"]),
        ("search.rollouts", ["rollout", START]),
    ],
)
def test_ctrl_c_prints_the_result_so_far(module, words, capsys, monkeypatch):
    def one_block_then_ctrl_c(play, total, threads):
        yield play(np.arange(4))
        raise KeyboardInterrupt

    monkeypatch.setattr(f"tdagents.games.{module}.in_blocks", one_block_then_ctrl_c)
    result = answer(capsys, *words, status=130)
    assert result["interrupted"]
    assert result["games"] in (4, 8)


def test_help_imports_nothing_heavy():
    code = "import sys, tdlab.cli; tdlab.cli.run(['--help']); print(*sys.modules)"
    words = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "train" in words
    assert not words & {"numba", "numpy", "gymnasium", "matplotlib"}

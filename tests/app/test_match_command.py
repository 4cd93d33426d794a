"""`tdlab match` with a human, and with a user's compiled game."""

import io
import json
from pathlib import Path

import pytest

from tdlab.cli import run

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


@pytest.fixture
def play(monkeypatch, capsys):
    def play(typed, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed) + "\n"))
        assert run(["match", *arguments, "--seed", "0", "--json"]) == 0
        printed = capsys.readouterr()
        return json.loads(printed.out), printed.err

    return play


def test_two_humans_play_and_an_illegal_move_is_asked_again(play):
    typed = ["a1", "a1", "\x1b[2J", "a2", "B1", "b2", "c1"]
    result, shown = play(typed * 2, "tictactoe", "human", "human")
    assert (result["games"], result["wins"], result["losses"]) == (2, 1, 1)
    assert "'a1' is not a legal move: choose from b1, c1, a2," in shown
    assert "1 X X X\n2 O O ." in shown
    assert "\x1b" not in shown


def test_a_careless_human_loses_to_perfect_play(play):
    squares = [column + row for row in "123" for column in "abc"]
    result, shown = play(squares * 5, "tictactoe", "perfect", "human", "--games", "1")
    assert (result["games"], result["points"]) == (1, 1)
    assert "perfect plays " in shown


def test_backgammon_takes_the_usual_notation(play):
    _, shown = play(["?"], "backgammon", "human", "pubeval")
    plays = shown.split("Your move: ")[1].splitlines()[0].split(", ")
    backwards = " ".join(next(p for p in plays if " " in p).split()[::-1])
    result, shown = play(["24/1", "3/9", backwards, "quit"], "backgammon", "human", "pubeval")
    assert "'24/1' is not a legal play" in shown
    assert "moves backwards" in shown
    assert shown.count("pubeval rolls") == 1
    assert result["games"] == 0


def test_a_python_game_is_played_to_its_end(play):
    game = str(EXPERIMENTS / "game_2048.py")
    result, shown = play(["left", "down", "right", "up"] * 1000, game, "human", "random")
    assert result["games"] == 1
    assert f"score {result['points']:.0f}\nhuman wins" in shown


def test_a_human_is_not_shown_the_other_hand(play):
    pytest.importorskip("pyspiel")
    _, shown = play(["bet"] * 9, "openspiel:kuhn_poker", "human", "random", "--games", "1")
    assert "random plays a move" in shown
    assert len(shown.splitlines()[2]) == 1  # one card


def test_the_commands_take_a_compiled_game_from_a_file(play, tmp_path, monkeypatch, capsys):
    """The experiment's game, so that its kernels are compiled only once."""
    monkeypatch.chdir(tmp_path)
    game = str(EXPERIMENTS / "connect_four.py")
    train = ["train", game, "--out", "net", "--threads", "1", "--seed", "0", "--games"]
    assert run([*train, "5000"]) == run([*train, "20000", "--resume"]) == 0
    capsys.readouterr()
    assert play([], game, "net", "random", "--games", "400")[0]["win_rate"] > 0.9
    result, shown = play(["8", *"1212121"], game, "human", "human", "--games", "1")
    assert result["wins"] == 1
    assert "'8' is not a legal move: choose from 1, 2, 3, 4, 5, 6, 7" in shown


def test_one_pair_of_games_has_no_standard_error_and_says_so(capsys):
    assert run(["match", "backgammon", "pubeval", "random", "--games", "2"]) == 0
    printed = capsys.readouterr().out
    assert "There is no standard error" in printed
    assert "±" not in printed

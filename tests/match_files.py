"""Match files for tests, and a way to run GNU Backgammon."""

import shutil
import subprocess

import numpy as np
import pytest

from tdenvs.backgammon import Match, MatchReferee, Position, RecordedGame, Turn, Turns
from tdenvs.games.players import BenchmarkPlayer, RandomPlayer

GNUBG = shutil.which("gnubg") or shutil.which("gnubg", path="/usr/games")
needs_gnubg = pytest.mark.skipif(GNUBG is None, reason="GNU Backgammon is not installed")
PUBEVAL, RANDOM = BenchmarkPlayer(Position.game), RandomPlayer(Position.game)


def gnubg(commands, folder):
    """What GNU Backgammon prints for these commands."""
    return subprocess.run(
        [GNUBG, "--tty", "--quiet", "--no-rc"],
        input="\n".join(commands) + "\n",
        capture_output=True,
        text=True,
        cwd=folder,
        env={"HOME": str(folder), "LANG": "C.UTF-8"},
        check=True,
        timeout=120,
    ).stdout


def played_match(players=(PUBEVAL, RANDOM), names=("Ann", "Bob"), games=2, seed=0):
    """A money session between two players."""
    rng, recorded, score = np.random.default_rng(seed), [], [0, 0]
    for number in range(1, games + 1):
        position, side, turns = Position.start(), number % 2, []
        while not position.is_over:
            rolls = rng.choice(position.game.rolls if turns else position.game.opening_rolls, 1)
            result = players[side].play(position.state[None], rolls, rng.random(1))[0]
            turns.append(Turn(side, position.play_to(result, rolls[0])))
            position, side = turns[-1].play.result, 1 - side
        winner, points = 1 - side, -position.outcome
        recorded.append(
            RecordedGame(number, names, tuple(score), Turns.of(turns), (), winner, points)
        )
        score[winner] += points
    return Match(recorded)


def refereed_match(state, seed=0, games=4, **rules):
    """pubeval's plays, with cube actions and resignations at random. Also each decision made."""
    rng, referee, made = np.random.default_rng(seed), MatchReferee(state, **rules), []
    while referee.phase != "match over":
        position, now = referee.position, referee.state
        if referee.phase in ("opening", "game over"):
            if not state.length and referee.result and referee.game_number == games:
                break
            referee.start_game(rng.integers(2), rng.permutation(6)[:2] + 1)
        elif referee.phase == "play":
            rolls = np.array([position.check_turn(now.dice)])
            play = position.play_to(
                PUBEVAL.play(position.state[None], rolls, rng.random(1))[0], *rolls
            )
            made.append((position, now, play))
            referee.play(play)
        elif referee.phase == "roll" and rng.random() < 0.01:
            referee.resign(rng.integers(2), rng.integers(1, 3))
        else:
            choices = referee.choices
            choice = choices[rng.integers(len(choices))]
            if referee.phase == "roll" and (rng.random() > 0.1 or now.cube > 8):
                choice = "roll"
            if len(choices) > 1:
                made.append((position, now, choice))
            referee.roll(rng.integers(1, 7, 2)) if choice == "roll" else referee.use_cube(choice)
    return referee.record(("Ann", "Bob")), made

"""Match files for tests, and a way to run GNU Backgammon."""

import shutil
import subprocess

import numpy as np
import pytest

from tdenvs.backgammon import Match, Position, RecordedGame, Turn, Turns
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

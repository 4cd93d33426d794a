"""Recorded choices: what a teacher played, for `Imitation` to learn from."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tdagents.games.acting import game_of
from tdagents.games.lineup import find_player
from tdenvs.arrays import Array, Ints
from tdenvs.backgammon import Match, Play, Position, Turns
from tdenvs.compiled import kernel
from tdenvs.compiled.cells import CELLS
from tdenvs.errors import InputError, one_of, real_number, whole_number
from tdenvs.games.game import UNFINISHED, Game
from tdenvs.games.players import RandomPlayer
from tdenvs.games.states import find_state, new_states, outcomes

MAX_CHOICES = 20_000_000


class Choices:
    """Turns and the result that was chosen in each. Index it like an array to split it."""

    def __init__(self, game: Any, states: Array, rolls: Ints, results: Array) -> None:
        """Every play is checked against the rules."""
        self.game = game = game_of(game)[0]
        n = np.size(rolls)
        self.states = _numbers("states", states, (n, CELLS), 15, np.uint8)
        self.rolls = _numbers("rolls", rolls, (n,), len(game.roll_chances) - 1, np.int64)
        self.results = _numbers("results", results, (n, CELLS), 15, np.uint8)
        self.n_plays = np.zeros(n, np.int64)
        """How many plays there were to choose from. A forced play has 1."""
        room = new_states(game.max_results)
        _count_plays(game, self.states, self.rolls, self.results, room, self.n_plays)
        if not self.n_plays.all():
            raise InputError(f"choice {self.n_plays.argmin()} is not a legal play of {game.name}")

    @classmethod
    def from_plays(cls, plays: Iterable[Play]) -> "Choices":
        """From backgammon plays, such as those of a match file."""
        plays = list(plays)
        if not all(isinstance(play, Play) for play in plays):
            raise InputError("each play must be a Play, as from position.plays(dice)")
        states = np.reshape([play.position.state for play in plays], (-1, CELLS))
        results = np.reshape([play.result.state for play in plays], (-1, CELLS))
        rolls = np.array([Position.game.roll_of(play.dice) for play in plays])
        return cls(Position.game, states, rolls, results)

    @classmethod
    def from_matches(cls, matches: Iterable[Match], name: str | None = None) -> "Choices":
        """The turns of backgammon matches, as from `read_match`: everyone's, or one player's."""
        games = [game for match in matches for game in match.games]
        turns = Turns.joined(game.turns for game in games)
        choices = cls(Position.game, turns.states, turns.rolls, turns.results)
        if name is None:
            return choices
        one_of("name", name, sorted({player for game in games for player in game.players}))
        is_theirs = [(np.array(game.players) == name)[game.turns.sides] for game in games]
        return choices[np.concatenate(is_theirs)]

    @classmethod
    def record(
        cls, game: Any, teacher: Any, n: int, *, exploration: float = 0.0, seed: int = 0
    ) -> "Choices":
        """The first n unforced choices in games that a teacher plays against itself.

        The teacher is anything that `match` takes. With the chance `exploration`, a game goes on
        by a random play instead of the recorded one, so the teacher is asked about other lines.
        """
        game = game_of(game)[0]
        teacher, n = find_player(game, teacher), whole_number("n", n, 1, MAX_CHOICES)
        exploration = real_number("exploration", exploration, 0, 1)
        rng, parts, found = np.random.default_rng(whole_number("seed", seed)), [], 0
        while found < n:
            at_once = min((n - found) // min(game.max_turns, 50) + 1, 1000)
            games = cls(game, *_play_games(game, teacher, at_once, exploration, rng))
            unforced = games.n_plays > 1
            parts.append((games.states[unforced], games.rolls[unforced], games.results[unforced]))
            found += int(unforced.sum())
        return cls(game, *(np.concatenate(column)[:n] for column in zip(*parts, strict=True)))

    def __len__(self) -> int:
        return len(self.rolls)

    def __getitem__(self, which: Any) -> "Choices":
        rows = np.atleast_1d(np.arange(len(self))[which])
        return Choices(self.game, self.states[rows], self.rolls[rows], self.results[rows])

    def __repr__(self) -> str:
        return f"<{len(self):,} choices in {self.game.name}>"


def _play_games(
    game: Game, teacher: Any, n: int, exploration: float, rng: np.random.Generator
) -> list[Array]:
    """The states, rolls and results of n whole games, one game after another."""
    states, numbers, turns = np.tile(game.start, (n, 1)), np.arange(n), []
    for turn in range(game.max_turns):
        rolls = rng.choice(game.rolls if turn else game.opening_rolls, len(states))
        luck, whim = rng.random((2, len(states)))
        results = teacher.play(states, rolls, luck)
        turns.append((numbers, states, rolls, results.copy()))
        varied = whim < exploration
        results[varied] = RandomPlayer(game).play(states[varied], rolls[varied], luck[varied])
        goes_on = outcomes(game, results) == UNFINISHED
        states, numbers = results[goes_on], numbers[goes_on]
        if not len(states):
            break
    numbers, *columns = map(np.concatenate, zip(*turns, strict=True))
    return [column[np.argsort(numbers, kind="stable")] for column in columns]


def _numbers(name: str, given: Any, shape: tuple[int, ...], high: int, dtype: Any) -> Array:
    array = np.asarray(given)
    is_whole = array.dtype.kind in "iu" or array.size == 0
    if array.shape != shape or not is_whole or not ((array >= 0) & (array <= high)).all():
        raise InputError(f"{name} must be integers from 0 to {high}, with shape {shape}")
    return np.array(array, dtype, order="C")


@kernel
def _count_plays(
    game: Game, states: Array, rolls: Ints, results: Array, room: Array, n_plays: Ints
) -> None:
    """The count stays 0 where the state is impossible or the result is not among the plays."""
    for i in range(len(states)):
        if game.is_possible(states[i]) and game.outcome(states[i]) == UNFINISHED:
            n = game.results(states[i], rolls[i], room)
            n_plays[i] = n if find_state(room, n, results[i]) >= 0 else 0

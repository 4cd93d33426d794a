"""Recorded choices: what a teacher played, for `Imitation` to learn from."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tdagents.games.acting import game_of
from tdagents.games.arena.players import find_player
from tdagents.games.search.playout import draw_rolls, play_out, some_at_random
from tdagents.games.settings import EXPLORATION_WITHOUT_DICE
from tdenvs.arrays import Array, Ints
from tdenvs.backgammon.formats.reading import read_match
from tdenvs.backgammon.position import Play, Position
from tdenvs.backgammon.records import Match, RecordedGame, Turns
from tdenvs.compiled.cells import CELLS
from tdenvs.errors import InputError, one_of, real_number, whole_number
from tdenvs.games.checks import checked_turns, count_plays
from tdenvs.games.game import MAX_CELL, Game, whole_numbers
from tdenvs.games.players import TurnTaker, turn_taker

MAX_CHOICES = 20_000_000


class Choices:
    """Turns and the afterstate that was chosen in each. Index it like an array to split it."""

    def __init__(self, game: Any, states: Array, rolls: Ints, results: Array) -> None:
        """Every play is checked against the rules."""
        self.game = game = game_of(game)[0]
        states, rolls = checked_turns(game, states, rolls)
        results = whole_numbers("results", results, states.shape, MAX_CELL, np.uint8)
        n_plays = count_plays(game, states, rolls, results)
        if not n_plays.all():
            raise InputError(f"choice {n_plays.argmin()} is not a legal play of {game.name}")
        self._columns = states.copy(), rolls.copy(), results.copy(), n_plays
        for column in self._columns:
            column.flags.writeable = False  # so that they stay as they were checked

    states = property(lambda self: self._columns[0])
    rolls = property(lambda self: self._columns[1])
    results = property(lambda self: self._columns[2])
    n_plays = property(
        lambda self: self._columns[3], doc="The plays that there were to choose from."
    )

    @classmethod
    def from_plays(cls, plays: Iterable[Play]) -> "Choices":
        """From backgammon plays, such as those of a match file."""
        plays = list(plays) if isinstance(plays, Iterable) else [plays]
        if not all(isinstance(play, Play) for play in plays):
            raise InputError("each play must be a Play, as from position.plays(dice)")
        states = np.reshape([play.position.state for play in plays], (-1, CELLS))
        results = np.reshape([play.result.state for play in plays], (-1, CELLS))
        rolls = np.array([Position.game.roll_of(play.dice) for play in plays])
        return cls(Position.game, states, rolls, results)

    @classmethod
    def from_matches(cls, matches: Any, name: str | None = None) -> "Choices":
        """The turns of a backgammon match or several, or of their files: all, or one player's."""
        is_several = isinstance(matches, Iterable) and not isinstance(matches, str)
        games = [game for each in (matches if is_several else [matches]) for game in _games(each)]
        turns = Turns.joined(game.turns for game in games)
        choices = cls(Position.game, turns.states, turns.rolls, turns.results)
        if name is None:
            return choices
        one_of("name", name, sorted({player for game in games for player in game.players}))
        is_theirs = [(np.array(game.players) == name)[game.turns.sides] for game in games]
        return choices[np.concatenate(is_theirs)]

    @classmethod
    def record(
        cls, game: Any, teacher: Any, n: int, *, exploration: float | None = None, seed: int = 0
    ) -> "Choices":
        """The first n unforced choices in games that a teacher plays against itself.

        The teacher is anything that `match` takes. With probability `exploration`, a game goes on
        by a random play instead of the recorded one, so the teacher is asked about other lines.
        By default that happens only in a game with no dice.
        """
        game = game_of(game)[0]
        teacher = turn_taker(game, find_player(game, teacher))
        n = whole_number("n", n, 1, MAX_CHOICES)
        if exploration is None:
            exploration = 0 if game.has_dice else EXPLORATION_WITHOUT_DICE
        exploration = real_number("exploration", exploration, 0, 1)
        rng, found = np.random.default_rng(whole_number("seed", seed)), 0
        parts: list[tuple[Array, Ints, Array]] = []
        while found < n:
            at_once = min((n - found) // min(game.max_turns, 50) + 1, 1000)
            games = cls(game, *_play_games(game, teacher, at_once, exploration, rng))
            unforced = games.n_plays > 1
            if not (found or unforced.any()) and len(parts) >= 10:
                raise InputError(f"no turn of {game.name} seems to offer a choice")
            parts.append((games.states[unforced], games.rolls[unforced], games.results[unforced]))
            found += int(unforced.sum())
        return cls(game, *(np.concatenate(column)[:n] for column in zip(*parts, strict=True)))

    def __len__(self) -> int:
        return len(self.rolls)

    def __getitem__(self, which: Any) -> "Choices":
        rows = np.arange(len(self))[which].ravel()
        return Choices(self.game, self.states[rows], self.rolls[rows], self.results[rows])

    def __repr__(self) -> str:
        return f"<{len(self):,} choices in {self.game.name}>"


def _games(match: Any) -> Sequence[RecordedGame]:
    if isinstance(match, str | os.PathLike):
        return read_match(match).games
    if not isinstance(match, Match):
        raise InputError(f"expected a match, as from read_match, or its path, not {match!r:.60}")
    return match.games


def _play_games(
    game: Game, teacher: TurnTaker, n: int, exploration: float, rng: np.random.Generator
) -> list[Array]:
    """The states, rolls and results of n whole games, one game after another."""
    key, turns = int(rng.integers(2**63)), []

    def take_turn(turn: int, going: Ints, states: Array) -> Array:
        rolls, draws, coins = draw_rolls(game, key, going, turn)
        results = teacher(states, rolls, draws)
        turns.append((going, states, rolls, results.copy()))
        return some_at_random(game, states, rolls, draws, coins < exploration, results)

    play_out(game, np.tile(game.start, (n, 1)), take_turn)
    numbers, *columns = map(np.concatenate, zip(*turns, strict=True))
    return [column[np.argsort(numbers, kind="stable")] for column in columns]

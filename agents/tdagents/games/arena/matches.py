"""Matches between two players."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tdagents.errors import EngineError
from tdagents.games.arena.cube_matches import MOST_SAVED, RefereedTable, refereed_match
from tdagents.games.arena.openings import opening_turns
from tdagents.games.arena.players import find_network, find_player
from tdagents.games.arena.python_matches import table_match
from tdagents.games.arena.tally import MatchResult, Tally
from tdagents.games.backgammon.gnubg import GnubgPlayer
from tdagents.games.backgammon.match_equity import check_length
from tdagents.games.search.playout import draw_rolls, in_blocks, play_out, some_at_random
from tdagents.runtime.parallel import check_threads
from tdenvs.arrays import Array, Ints
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.match_players import as_match_player
from tdenvs.backgammon.match_state import MatchState
from tdenvs.compiled.cells import CELLS
from tdenvs.errors import InputError, whole_number
from tdenvs.files import PathLike, user_path
from tdenvs.games.checks import random_game, tried
from tdenvs.games.game import Game, find_game
from tdenvs.games.players import BenchmarkPlayer, Player, RandomPlayer, TurnTaker, turn_taker
from tdenvs.games.python import PythonGame
from tdenvs.python_games import find_python_game, is_python_game

MAX_GAMES = 10**9
_HASH = np.random.default_rng(0).integers(2**63, size=1 + CELLS) | 1


def match(
    game: Game | PythonGame | str,
    first: Any,
    second: Any,
    games: int = 10_000,
    *,
    seed: int = 0,
    threads: int | None = 1,
    callback: Callable[[MatchResult], object] | None = None,
    cube: bool = False,
    length: int | None = None,
    jacoby: bool = False,
    beavers: bool = False,
    luck: bool = False,
    save: PathLike | None = None,
) -> MatchResult:
    """Play two players against each other, and return the first one's result.

    Each run of dice is played from both seats, so an odd number of games is rounded up.

    With no dice, players that would repeat their games start each run from a random opening.

    A player is an object, "random", the game's benchmark opponent, "gnubg", a shipped name or a
    file; "NAME@2" searches 2-ply. The result depends on the seed and not on the threads. The
    callback gets the result so far a few times a second.

    The other options are for backgammon. `cube` plays money games with the cube, and
    `length` whole matches to so many points. `luck` adds a luck-adjusted score, and `save`
    names a .mat file.
    """
    games, seed = whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed)
    threads = check_threads(threads)
    key = int(np.random.default_rng(seed).integers(2**63))
    if cube or length is not None or jacoby or beavers or luck or save is not None:
        if game not in ("backgammon", BACKGAMMON):
            raise InputError("only backgammon has the cube, match play, luck and match files")
        rules, path = (
            _rules(cube, length, jacoby, beavers),
            None if save is None else user_path(save),
        )
        if path and games > MOST_SAVED:
            raise InputError(f"at most {MOST_SAVED:,} games can be saved, not {games:,}")
        with _Sitting(BACKGAMMON, first, second, callback) as sitting:
            a, b = map(as_match_player, sitting.players)
            judge = find_network(BACKGAMMON, "best").cubeful_search() if luck else None
            names = _names(first, second) if path else None
            refereed = RefereedTable(rules, (a, b), key, judge, names)
            return refereed_match(refereed, -(-games // 2), threads, path, sitting.note)
    if isinstance(game, PythonGame) or is_python_game(game):
        return table_match(find_python_game(game), first, second, games, seed, callback)
    game = tried(find_game(game))
    with _Sitting(game, first, second, callback) as sitting:
        return _plain_match(game, sitting, key, -(-games // 2), threads)


class _Sitting(AbstractContextManager["_Sitting"]):
    """Finds the players, and at the end stops any program that was started for a name."""

    def __init__(
        self, game: Game, first: Any, second: Any, callback: Callable[[MatchResult], object] | None
    ) -> None:
        self.players = find_player(game, first), find_player(game, second)
        self._given, self._callback = (first, second), callback
        self._latest: MatchResult | None = None

    def note(self, result: MatchResult) -> None:
        self._latest = result
        if self._callback:
            self._callback(result)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, EngineError):
            error.result = self._latest
        for player, given in zip(self.players, self._given, strict=True):
            if isinstance(player, GnubgPlayer) and player is not given:
                player.close()


def _plain_match(game: Game, sitting: _Sitting, key: int, runs: int, threads: int) -> MatchResult:
    players = sitting.players
    may_repeat = not (game.has_dice or game.match_randomness or any(map(_varies, players)))
    opening = game.opening_turns or 0
    if may_repeat:
        opening = opening_turns(game.opening_turns, partial(random_game, game))
    table = _Table(game, key, opening, may_repeat)
    play = partial(table.both_seats, turn_taker(game, players[0]), turn_taker(game, players[1]))
    tally = Tally()
    for block in in_blocks(play, runs, threads):
        points, lines = np.moveaxis(block, -1, 0)
        tally.add(points, map(tuple, lines.tolist()) if may_repeat else ())
        sitting.note(tally.result())
    return tally.result()


def _rules(cube: bool, length: int | None, jacoby: bool, beavers: bool) -> MatchState:
    if length is not None:
        length = check_length(whole_number("the match length", length, 1))
        return MatchState(length, jacoby=jacoby, beavers=beavers)
    if cube or jacoby or beavers:
        return MatchState(jacoby=jacoby, beavers=beavers)
    return MatchState(max_cube=1)


def _names(*players: Any) -> tuple[str, str]:
    a, b = (Path(p).name if isinstance(p, str | Path) else type(p).__name__ for p in players)
    return (a, b) if a != b else (f"{a} A", f"{b} B")


def _varies(player: Player) -> bool:
    """Whether it is random, or a benchmark with ties enough to vary its games against itself."""
    if type(player) is not BenchmarkPlayer:
        return type(player) is RandomPlayer
    play = turn_taker(player.game, player)
    _, lines = _Table(player.game, 0, 0, True).play((play, play), np.arange(64))
    return len(set(lines.tolist())) >= 16


class _Table(NamedTuple):
    game: Game
    key: int
    opening_turns: int
    tells_games_apart: bool

    def both_seats(self, a: TurnTaker, b: TurnTaker, runs: Ints) -> Ints:
        """[run, a's seat, its points or the game's hash]"""
        first, (points, lines) = self.play((a, b), runs), self.play((b, a), runs)
        return np.array([first, (-points, lines)]).transpose(2, 0, 1)

    def play(self, seats: tuple[TurnTaker, TurnTaker], runs: Ints) -> tuple[Ints, Ints]:
        """The points of the side that starts each game, and a hash of the game's states."""
        game, lines = self.game, np.zeros(len(runs), np.int64)
        at_random = turn_taker(game, RandomPlayer(game))

        def take_turn(turn: int, going: Ints, states: Array) -> Array:
            rolls, draws, coins = draw_rolls(game, self.key, runs[going], turn)
            take = at_random if turn < self.opening_turns else seats[turn % 2]
            results, is_random = take(states, rolls, draws), coins < game.match_randomness
            results = some_at_random(game, states, rolls, draws, is_random, results)
            if self.tells_games_apart:
                lines[going] = lines[going] * _HASH[0] + results @ _HASH[1:]
            return results

        return play_out(game, np.tile(game.start, (len(runs), 1)), take_turn), lines

"""Finding a player by name, for either kind of rules."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, TypeAlias

from tdagents.core.file_format import read_record
from tdagents.core.loading import load, shipped_names
from tdagents.games.backgammon.gnubg import GnubgPlayer
from tdagents.games.player import NetworkPlayer
from tdagents.games.td_gammon.python_rules import PythonRules, SearchingMover
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.match_opponents import MatchModelPlayer, sees_the_cube
from tdenvs.errors import InputError
from tdenvs.files import user_path
from tdenvs.games.game import Game
from tdenvs.games.opponents import as_player
from tdenvs.games.players import BenchmarkPlayer, RandomPlayer
from tdenvs.games.python import PythonGame

Mover: TypeAlias = Callable[[Any, Sequence[Any], Random], Any]
"""A player of a `PythonGame`. (state, legal moves, generator): one of the moves."""


def find_player(game: Game | PythonGame, player: Any) -> Any:
    """A `Player` or a `Mover`, from itself, its name or a model. "NAME@2" searches 2-ply."""
    if isinstance(player, str | os.PathLike):
        name, ply = split_ply(os.fspath(player))
        built_in: dict[str, Any] = {"random": random_move}
        if isinstance(game, Game):
            built_in = {game.benchmark: BenchmarkPlayer(game), "random": RandomPlayer(game)}
        engines = {"gnubg": GnubgPlayer} if game is BACKGAMMON else {}
        if name in engines:
            return engines[name](1 if ply is None else ply)
        if name not in built_in:
            network = find_network(game, name, [*built_in, *engines])
            player = network.at_ply(1 if ply is None else ply)
        elif ply in (None, 1):
            return built_in[name]
        else:
            raise InputError(f"{name} cannot search in {game.name}: leave out @{ply}")
    if game is BACKGAMMON and sees_the_cube(player):
        return MatchModelPlayer(player)
    return as_player(game, player) if isinstance(game, Game) else _as_mover(game, player)


def find_network(game: Game | PythonGame, name: str, others: Iterable[str] = ()) -> NetworkPlayer:
    """A shipped or saved player of this game. An error lists the other names too."""
    shipped, rules = (shipped_names(), {}) if isinstance(game, Game) else ([], {"env": game})
    if name not in shipped and not user_path(name).exists():
        names = ", ".join([*others, *shipped])
        raise InputError(
            f"there is no player or file {name!r}: give a saved file or one of {names}"
        )
    if rules and "squash" not in read_record(name).settings:  # only Python self-play has it
        raise InputError(f"{name} does not hold a player of {game.name}")
    player = load(Path(name) if rules else name, **rules)
    if not isinstance(player, NetworkPlayer):
        raise InputError(f"{name} holds a {type(player).__name__}, not a {game.name} player")
    if player.game is not game:
        raise InputError(f"{name} plays {player.game.name}, not {game.name}")
    return player


def split_ply(name: str) -> tuple[str, int | None]:
    found = re.fullmatch(r"(.+)@(\d{1,9})", name)
    return (found[1], int(found[2])) if found and not user_path(name).exists() else (name, None)


def random_move(state: Any, moves: Sequence[Any], dice: Random) -> Any:
    return dice.choice(moves)


def _as_mover(game: PythonGame, player: Any) -> Mover:
    if (its_game := getattr(getattr(player, "game", None), "name", game.name)) != game.name:
        raise InputError(f"this player plays {its_game}, not {game.name}")
    if isinstance(player, SearchingMover):
        return partial(player.rules.best_move, ply=player.ply)
    if isinstance(rules := getattr(player, "rules", None), PythonRules):
        if (method := player.own_way_to_play()) is None:
            return rules.best_move
        if method == "play":
            raise InputError(f"in {game.name}, override choose or predict, and not play")
        player = player.choose if method == "choose" else partial(_predicted, player)
    if not callable(player):
        raise InputError(f"a {type(player).__name__} cannot play {game.name}")

    def ask(state: Any, moves: Sequence[Any], dice: Random) -> Any:
        if (move := player(state)) not in moves:
            raise InputError(f"the player chose {move!r}, which is not legal in {state!r:.60}")
        return move

    return ask


def _predicted(player: NetworkPlayer, state: Any) -> Any:
    return player.predict(state, deterministic=True)[0]

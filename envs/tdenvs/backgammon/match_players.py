"""What it takes to play with the cube and the score."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from tdenvs.arrays import Array, Floats, Ints
from tdenvs.backgammon.dice import ROLL_OF
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.referee import CubeChoice
from tdenvs.errors import InputError
from tdenvs.games.checks import count_plays
from tdenvs.games.game import MAX_CELL, whole_numbers
from tdenvs.games.players import Player, turn_taker


@runtime_checkable
class MatchPlayer(Protocol):
    """Decides in many games at once. Each board is 64 cells, seen from its state's side on roll."""

    def cube_choices(self, boards: Array, states: Sequence[MatchState]) -> list[CubeChoice]:
        """ "roll" or "double"; or, where the cube is offered, "take", "pass" or "beaver"."""
        ...

    def match_plays(self, boards: Array, states: Sequence[MatchState], draws: Floats) -> Array:
        """The afterstate of each play of the state's dice. `draws` are as for a `Player`."""
        ...


class CubelessPlayer:
    """Plays as for money, never doubles and always takes."""

    def __init__(self, player: Player) -> None:
        self._play = turn_taker(BACKGAMMON, player)

    def cube_choices(self, boards: Array, states: Sequence[MatchState]) -> list[CubeChoice]:
        return ["take" if state.offered else "roll" for state in states]

    def match_plays(self, boards: Array, states: Sequence[MatchState], draws: Floats) -> Array:
        return self._play(boards, rolls_of(states), draws)


def as_match_player(player: Player | MatchPlayer) -> MatchPlayer:
    """A learner says itself what plays for it, as it does in a cubeless game."""
    player = player.as_player() if hasattr(player, "as_player") else player
    return player if isinstance(player, MatchPlayer) else CubelessPlayer(player)


def checked_plays(
    player: MatchPlayer, boards: Array, states: Sequence[MatchState], draws: Floats
) -> Array:
    """The player's afterstates, if they are legal."""
    who, plays = type(player).__name__, player.match_plays(boards.copy(), states, draws)
    results = whole_numbers(f"the plays of {who}", plays, boards.shape, MAX_CELL, np.uint8)
    if not count_plays(BACKGAMMON, boards, rolls_of(states), results).all():
        raise InputError(f"{who} made an illegal play")
    return results


def rolls_of(states: Sequence[MatchState]) -> Ints:
    return np.array([ROLL_OF[state.dice] for state in states], np.int64)  # type: ignore[index]

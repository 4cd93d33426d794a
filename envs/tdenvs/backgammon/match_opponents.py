"""Whatever a user names or brings as an opponent, as a `MatchPlayer`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tdenvs.arrays import Array, Floats, Ints
from tdenvs.backgammon.dice import DICE
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.match_observations import (
    BOARD_SIZE,
    CUBE_CHOICES,
    N_ACTIONS,
    N_STEPS,
    SIZE,
    check_away,
    context,
    cube_mask,
    turned_round,
)
from tdenvs.backgammon.match_players import MatchPlayer, as_match_player, rolls_of
from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.referee import CubeChoice
from tdenvs.games.opponents import ModelPlayer, as_player, observed_shape, show_turns
from tdenvs.games.players import Player


def as_match_opponent(opponent: Any) -> MatchPlayer:
    """A model is shown the cube and the score, unless its space is that of the cubeless game."""
    if isinstance(opponent, str | Player) or observed_shape(opponent) == (BOARD_SIZE,):
        return as_match_player(as_player(BACKGAMMON, opponent))
    return opponent if isinstance(opponent, MatchPlayer) else MatchModelPlayer(opponent)


def sees_the_cube(model: Any) -> bool:
    return not isinstance(model, Player) and observed_shape(model) == (SIZE,)


class MatchModelPlayer(ModelPlayer):
    """A model of the environments with the cube. In a cubeless game it sees a limit of 1."""

    def __init__(self, model: Any, deterministic: bool = True) -> None:
        super().__init__(BACKGAMMON, model, deterministic)

    def cube_choices(self, boards: Array, states: Sequence[MatchState]) -> list[CubeChoice]:
        cases = list(zip(boards, map(check_away, states), strict=True))
        seen = np.array([turned_round(b) if s.decider != s.turn else b for b, s in cases])
        no_dice = np.zeros(len(cases), np.int64)
        observations, _ = show_turns(BACKGAMMON, seen, no_dice, np.arange(len(cases)))
        contexts = [context(s, s.decider, "answer" if s.offered else "roll") for s in states]
        masks = np.array([cube_mask(state) for state in states])
        actions = self._legal_actions(np.hstack([observations, contexts]), masks)
        return [CUBE_CHOICES[action - N_STEPS] for action in actions]

    def match_plays(self, boards: Array, states: Sequence[MatchState], draws: Floats) -> Array:
        contexts = np.array([context(check_away(state), state.turn, "play") for state in states])

        def choose(playing: Ints, observations: Floats, masks: Array) -> Ints:
            masks = np.pad(masks, [(0, 0), (0, N_ACTIONS - N_STEPS)])
            return self._legal_actions(np.hstack([observations, contexts[playing]]), masks)

        return self._take_turns(boards, rolls_of(states), choose)

    def _play(self, states: Array, rolls: Ints, draws: Floats) -> Array:
        cubeless = [MatchState(dice=DICE[roll], max_cube=1) for roll in rolls]
        return self.match_plays(states, cubeless, draws)

    def _shown(self) -> tuple[str, tuple[int, ...]]:
        return "backgammon with the cube", (SIZE,)

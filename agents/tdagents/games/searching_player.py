"""A search of fixed depth, as a player in matches and environments."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tdagents.games.acting import best_actions, cubeful_actions, shows_the_cube
from tdagents.games.backgammon.cubeful_search import CubefulSearch
from tdagents.games.backgammon.strategy import CubefulStrategy
from tdagents.games.search.evaluator import NetworkEvaluator
from tdagents.games.search.expectimax import Search, check_ply
from tdenvs.arrays import Array, Floats, Ints
from tdenvs.backgammon.match_players import rolls_of
from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.referee import CubeChoice
from tdenvs.games.players import TrustedPlayer


class SearchingPlayer(TrustedPlayer):
    def __init__(self, search: Search, ply: int) -> None:
        self.game, self.search, self.ply = search.game, search, check_ply(ply)

    def _play(self, states: Array, rolls: Ints, draws: Floats) -> Array:
        return self.search.unchecked.best(states, rolls, self.ply, value_all=False).results

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        return best_actions(self.search.unchecked, self.ply, observation, action_masks), None


class BackgammonPlayer(SearchingPlayer):
    """It is a `MatchPlayer` too."""

    def __init__(self, search: Search, ply: int, evaluator: NetworkEvaluator) -> None:
        super().__init__(search, ply)
        self.evaluator = evaluator

    @cached_property
    def strategy(self) -> CubefulStrategy:
        return CubefulStrategy(CubefulSearch(self.evaluator), self.ply)

    def cube_choices(self, boards: Array, states: Sequence[MatchState]) -> list[CubeChoice]:
        return self.strategy.cube_choices(boards, states)

    def match_plays(self, boards: Array, states: Sequence[MatchState], draws: Floats) -> Array:
        if all(state.is_cubeless_money for state in states):
            return self._play(boards, rolls_of(states), draws)
        return self.strategy.match_plays(boards, states, draws)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        if shows_the_cube(self.game, observation):
            return cubeful_actions(self.strategy, observation, action_masks), None
        return super().predict(observation, action_masks=action_masks)

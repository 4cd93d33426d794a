"""Hints, and what a decision loses. Both come from one list, so their figures agree."""

from typing import NamedTuple

import numpy as np

from tdagents.games.backgammon.cubeful_search import EQUITY
from tdagents.games.backgammon.match_equity import normalised, worth_of_result
from tdagents.games.player import NetworkPlayer
from tdagents.games.plays import PlayFilter
from tdagents.games.probabilities import Probabilities, for_the_other_side
from tdenvs.backgammon import MatchReferee, Play
from tdenvs.backgammon.match_players import rolls_of
from tdlab.board.live_match import Choice

COACH_PLY = 3
_HINTS = 5
_ALL_HINTS = PlayFilter(2 * _HINTS, 1000.0)  # half of them reach the last ply, however bad
_NEGLIGIBLE = 0.005  # no opponent plays on for less


class Hint(NamedTuple):
    choice: Choice
    equity: float
    """Normalised, for the side that decides."""
    probabilities: Probabilities
    """For the side that decides."""


class Coach:
    def __init__(self, player: NetworkPlayer) -> None:
        self.player, self.search = player, player.cubeful_search()

    def hints(self, referee: MatchReferee) -> list[Hint]:
        """The choices of the side that must decide, best first, all searched to the same depth."""
        hints = self._plays(referee) if referee.phase == "play" else self._cube_choices(referee)
        return sorted(hints, key=lambda hint: -hint.equity)

    def loss(self, referee: MatchReferee, hints: list[Hint], choice: Choice) -> float:
        equity = next((hint.equity for hint in hints if hint.choice == choice), None)
        if equity is None:
            assert isinstance(choice, Play)  # every cube choice is listed
            result = choice.result.state[None]
            equity = float(self.search.value_afterstates(result, [referee.state], COACH_PLY)[0])
        return max(hints[0].equity - equity, 0.0)

    def accepts_resignation(self, referee: MatchReferee, kind: int) -> bool:
        """Whether the side on roll offers as much as it could expect to lose by playing on."""
        state = referee.state
        offer = normalised(state, worth_of_result(state, -state.points_for(kind)))
        return offer <= self.hints(referee)[0].equity + _NEGLIGIBLE

    def _plays(self, referee: MatchReferee) -> list[Hint]:
        position, state = referee.position, referee.state
        plays, _ = self.search.ranked(position.state, state, COACH_PLY, _ALL_HINTS, _HINTS)
        (roll,) = rolls_of([state])
        return [
            Hint(position.play_to(result, roll), float(row[EQUITY]), Probabilities.of(row[:EQUITY]))
            for result, row in zip(plays.results[:_HINTS], plays.probabilities, strict=False)
        ]

    def _cube_choices(self, referee: MatchReferee) -> list[Hint]:
        state = referee.state
        (cube,) = self.search.cube_decisions(referee.position.state[None], [state], COACH_PLY)
        probabilities, equities = cube.probabilities, cube.equities(state)
        if state.decider != state.turn:
            probabilities = Probabilities.of(for_the_other_side(np.array([probabilities]))[0])
        return [Hint(choice, equities[choice], probabilities) for choice in referee.choices]

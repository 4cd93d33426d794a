"""A cubeful search as a player of matches."""

from collections.abc import Sequence
from typing import NamedTuple

from tdagents.games.backgammon.cubeful_search import CubefulSearch
from tdenvs.arrays import Array, Floats
from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.referee import CubeChoice

_FAR_FROM_A_DOUBLE = 0.5  # what a double loses at 1-ply, beyond which no search would make it


class CubefulStrategy(NamedTuple):
    """A `MatchPlayer`."""

    search: CubefulSearch
    ply: int

    def cube_choices(self, boards: Array, states: Sequence[MatchState]) -> list[CubeChoice]:
        decisions = self.search.cube_decisions(boards, states, 1)
        close = [
            n
            for n, (decision, state) in enumerate(zip(decisions, states, strict=True))
            if state.offered or decision.no_double - decision.double_take < _FAR_FROM_A_DOUBLE
        ]
        if self.ply > 1 and close:
            deeper = self.search.cube_decisions(boards[close], [states[n] for n in close], self.ply)
            for n, decision in zip(close, deeper, strict=True):
                decisions[n] = decision
        return [decision.choice(state) for decision, state in zip(decisions, states, strict=True)]

    def match_plays(self, boards: Array, states: Sequence[MatchState], draws: Floats) -> Array:
        return self.search.best(boards, states, self.ply)

"""Backgammon with the cube and the score, for PettingZoo and for Gymnasium.

An episode is a whole match, worth ±1. With a length of 0 it is one money game, worth its points.
The options of a reset are "position", which may be an XGID, "state" and "dice".
"""

from typing import Any

from tdenvs.backgammon.formats.ids import USUAL_MAX_CUBE
from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.match_table import MatchTable
from tdenvs.errors import InputError, flag
from tdenvs.games.aec import GameAECEnv, turns_in
from tdenvs.games.one_seat import GameEnv

USUAL_LENGTH = 5


class _OneMatch:
    _referee: Any

    @property
    def match_state(self) -> MatchState:
        """The cube, and the score before the game in hand. `position` is seen from its `turn`."""
        self._referee.check_started("asking for the state")
        state: MatchState = self._referee.referee.state
        return state


class MatchAECEnv(_OneMatch, GameAECEnv):
    """`td/backgammon_match-v0`: both seats, with the cube and the score.

    `player_0` is side 0, and starts the first game.
    """

    def __init__(
        self,
        *,
        length: int = USUAL_LENGTH,
        jacoby: bool = False,
        beavers: bool = False,
        max_cube: int = USUAL_MAX_CUBE,
        on_illegal: str = "forfeit",
        max_cycles: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        rules, turns = _rules(length, jacoby, beavers, max_cube), turns_in(max_cycles)
        self._use(
            MatchTable(rules, on_illegal=on_illegal, max_turns=turns, render_mode=render_mode)
        )


class MatchEnv(_OneMatch, GameEnv):
    """`TDBackgammonMatch-v0`: one seat, with the cube and the score.

    The opponent acts within each step, up to the learner's next decision.
    """

    def __init__(
        self,
        *,
        length: int = USUAL_LENGTH,
        jacoby: bool = False,
        beavers: bool = False,
        max_cube: int = USUAL_MAX_CUBE,
        opponent: Any = "benchmark",
        seat: int | None = None,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
    ) -> None:
        table = MatchTable(
            _rules(length, jacoby, beavers, max_cube),
            opponent="benchmark" if opponent is None else opponent,
            seat=seat,
            on_illegal=on_illegal,
            render_mode=render_mode,
        )
        self._use(table)


def _rules(length: int, jacoby: bool, beavers: bool, max_cube: int) -> MatchState:
    for name, value in ("jacoby", jacoby), ("beavers", beavers):
        if flag(name, value) and length:
            raise InputError(f"{name} is a rule of money games: give length=0 too")
    return MatchState(length, jacoby=jacoby, beavers=beavers, max_cube=max_cube)

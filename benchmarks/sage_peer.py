"""Open Sage, from the bgsage package, as a player in our matches."""

from typing import Any

import bgsage
import numpy as np

from tdenvs.arrays import Array, Floats, Ints
from tdenvs.backgammon import MatchState
from tdenvs.backgammon.dice import DICE
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.rules import BAR, CHECKERS, HALF, OFF


def sage_board(state: Array) -> list[int]:
    """The opponent's bar, the points with the mover's checkers positive, and the mover's bar."""
    mine, theirs = state.reshape(2, HALF).astype(int)
    return [int(theirs[BAR]), *(mine[1:BAR] - theirs[BAR - 1 : 0 : -1]).tolist(), int(mine[BAR])]


def sage_rules(state: MatchState) -> dict[str, Any]:
    owner = {None: "centered", state.turn: "player", 1 - state.turn: "opponent"}[state.owner]
    away = state.away if state.length else (0, 0)
    return {
        "cube_value": state.cube,
        "cube_owner": owner,
        "away1": away[0],
        "away2": away[1],
        "is_crawford": state.crawford,
        "jacoby": state.jacoby,
        "beaver": state.beavers,
    }


def sage_analyzer(ply: int, cubeful: bool) -> Any:
    return bgsage.BgBotAnalyzer(eval_level=f"{ply}ply", cubeful=cubeful, parallel_threads=1)


class SagePlayer:
    """Cubeless. Its depth is counted as ours is."""

    game = BACKGAMMON

    def __init__(self, ply: int = 1) -> None:
        self._analyzer = sage_analyzer(ply, cubeful=False)

    def play(self, states: Array, rolls: Ints, draws: Floats) -> Array:
        boards = np.array(list(map(self._best_board, map(sage_board, states), rolls)))
        sides = np.zeros((len(states), 2, HALF), np.uint8)  # the mover is second in a result
        sides[:, 0, 1:BAR], sides[:, 0, BAR] = (-boards[:, BAR - 1 : 0 : -1]).clip(0), boards[:, 0]
        sides[:, 1, 1 : BAR + 1] = boards[:, 1:].clip(0)
        sides[:, :, OFF] = CHECKERS - sides.sum(axis=2)
        return sides.reshape(states.shape)

    def _best_board(self, board: list[int], roll: int) -> list[int]:
        moves = self._analyzer.checker_play(board, *DICE[roll], jacoby=False, beaver=False).moves
        return list(moves[0].board) if moves else board

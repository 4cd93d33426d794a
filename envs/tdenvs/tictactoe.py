"""Tic-tac-toe. An action is the number of a square, in reading order."""

from functools import cache

import numpy as np

from tdenvs.arrays import Array
from tdenvs.compiled import cells, inline
from tdenvs.compiled.bits import members
from tdenvs.compiled.cells import CELLS
from tdenvs.games.drawing import Disc, Polygon, Shape
from tdenvs.games.game import UNFINISHED, Game
from tdenvs.games.grids import (
    MINE,
    THEIRS,
    GridDisplay,
    holds_only_stones,
    pass_turn,
    stone_inputs,
    stones,
    with_stones,
)

SQUARES = 0o777  # in a set of squares, each octal digit is a row
LINES = 0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124
_HAS_LINE = np.array([any(held & line == line for line in LINES) for held in range(SQUARES + 1)])
_PAPER = "#f8f6f0"


@inline
def results(state: Array, roll: int, out: Array) -> int:
    mine, theirs = stones(state)
    n = 0
    for square in members(SQUARES & ~(mine | theirs)):
        cells.write(out[n], with_stones(theirs, mine | 1 << square))
        n += 1
    return n


@inline
def outcome(state: Array) -> int:
    mine, theirs = stones(state)
    return _outcome(mine & SQUARES, theirs & SQUARES)


@inline
def _outcome(mine: int, theirs: int) -> int:
    if _HAS_LINE[theirs]:
        return -1
    return 1 if _HAS_LINE[mine] else 0 if mine | theirs == SQUARES else UNFINISHED


@inline
def legal_actions(state: Array, left: int, mask: Array) -> None:
    for square in range(9):
        mask[square] = state[square] == 0


@inline
def act(state: Array, left: int, action: int) -> int:
    state[action] = MINE
    pass_turn(state, state)
    return 0


def _solve() -> Array:
    """By minimax, the value for the side to move of each position [mine, theirs]."""
    values = np.zeros((SQUARES + 1, SQUARES + 1), np.int8)

    @cache
    def value(mine: int, theirs: int) -> int:
        points = _outcome(mine, theirs)
        if points == UNFINISHED:
            empty = (1 << square for square in range(9) if not (mine | theirs) >> square & 1)
            points = max(-value(theirs, mine | square) for square in empty)
        values[mine, theirs] = points
        return points

    value(0, 0)
    return values


_VALUES = _solve()


@inline
def perfect_score(state: Array, result: Array) -> float:
    mine, theirs = stones(result)
    return -float(_VALUES[mine & SQUARES, theirs & SQUARES])


def _mark(side: int, x: float, y: float, width: float) -> list[Shape]:
    if side == 1:
        return [Disc(x, y, 0.33 * width, "#de6048"), Disc(x, y, 0.23 * width, _PAPER)]
    stroke = width * np.array([(-0.32, -0.25), (-0.25, -0.32), (0.32, 0.25), (0.25, 0.32)])
    return [
        Polygon(tuple((x + lean * dx, y + dy) for dx, dy in stroke), "#2f74b5") for lean in (1, -1)
    ]


def _flaw(grid: Array, mover: int) -> str | None:
    if np.sum(grid == THEIRS) - np.sum(grid == MINE) != mover:
        return "X starts and the sides take turns, which these marks do not fit"
    return None


TICTACTOE = Game(
    name="tictactoe",
    start=np.zeros(CELLS, np.uint8),
    results=results,
    max_results=9,
    pass_turn=pass_turn,
    outcome=outcome,
    max_turns=9,
    n_inputs=18,
    cell_inputs=stone_inputs(3),
    benchmark="perfect",
    benchmark_score=perfect_score,
    training={
        "activation": "relu",
        "learning_rate": 0.3,
        "halving_games": 300_000,
        "exploration": 0.7,
    },
    training_games=1_000_000,
    n_actions=9,
    legal_actions=legal_actions,
    act=act,
    completions=results,
    is_possible=holds_only_stones,
    display=GridDisplay(3, _PAPER, "#464a52", _mark, _flaw),
)

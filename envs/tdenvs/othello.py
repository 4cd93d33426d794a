"""Othello. An action is the number of a square, from a1 to h8 in reading order, or PASS."""

import numpy as np

from tdenvs.arrays import Array
from tdenvs.compiled import bits, cells, inline, subroutine
from tdenvs.compiled.bits import members
from tdenvs.compiled.cells import CELLS, Board
from tdenvs.games.drawing import Disc, Shape
from tdenvs.games.game import UNFINISHED, Game
from tdenvs.games.grids import (
    MINE,
    THEIRS,
    GridDisplay,
    pass_turn,
    stone_inputs,
    stones,
    with_stones,
)

PASS = 64
"""The only legal action when no disc can be placed."""

# Each direction's step, and the squares on which a disc can be outflanked along it. Leaving out
# the edges also keeps a shifted set from wrapping round the board.
_INNER_COLUMNS, _INNER_ROWS = 0x7E7E7E7E7E7E7E7E, 0x00FFFFFFFFFFFF00
_INNER = _INNER_COLUMNS & _INNER_ROWS
_DIRECTIONS = (1, _INNER_COLUMNS), (7, _INNER), (8, _INNER_ROWS), (9, _INNER)

_START = np.zeros(CELLS, np.uint8)
_START[[27, 28, 35, 36]] = THEIRS, MINE, MINE, THEIRS

# The standard weights of a corner quadrant, in hundredths so that ties are exact.
_QUADRANT = [[100, -25, 10, 5], [-25, -25, 1, 1], [10, 1, 5, 2], [5, 1, 2, 1]]
_WEIGHTS = np.pad(_QUADRANT, (0, 4), "symmetric").ravel()


@inline
def _runs(origins: int, discs: int, step: int) -> tuple[int, int]:
    """The discs in unbroken lines from the origins, forwards and backwards."""
    forwards, backwards = origins << step & discs, origins >> step & discs
    for _ in range(5):
        forwards |= forwards << step & discs
        backwards |= backwards >> step & discs
    return forwards, backwards


@inline
def moves(mine: int, theirs: int) -> int:
    """The empty squares at the end of a line of their discs that starts from one of mine."""
    ends = 0
    for step, inner in _DIRECTIONS:
        forwards, backwards = _runs(mine, theirs & inner, step)
        ends |= forwards << step | backwards >> step
    return ends & ~(mine | theirs)


@inline
def _after(mine: int, theirs: int, square: int) -> Board:
    """Place a disc and turn over those that it outflanks. The other side is then to move."""
    gained = 1 << square
    for step, inner in _DIRECTIONS:
        forwards, backwards = _runs(1 << square, theirs & inner, step)
        gained |= forwards if forwards << step & mine else 0
        gained |= backwards if backwards >> step & mine else 0
    return with_stones(theirs & ~gained, mine | gained)


@subroutine
def results(state: Array, roll: int, out: Array) -> int:
    mine, theirs = stones(state)
    n = 0
    for square in members(moves(mine, theirs)):
        cells.write(out[n], _after(mine, theirs, square))
        n += 1
    if n == 0:
        pass_turn(state, out[0])
    return max(n, 1)


@subroutine
def outcome(state: Array) -> int:
    """When neither side can move, the one with more discs has won."""
    mine, theirs = stones(state)
    if moves(mine, theirs) or moves(theirs, mine):
        return UNFINISHED
    lead = bits.count(mine) - bits.count(theirs)
    return 1 if lead > 0 else -1 if lead < 0 else 0


@subroutine
def legal_actions(state: Array, left: int, mask: Array) -> None:
    squares = moves(*stones(state))
    for square in members(squares):
        mask[square] = 1
    mask[PASS] = squares == 0


@subroutine
def act(state: Array, left: int, action: int) -> int:
    mine, theirs = stones(state)
    cells.write(
        state, with_stones(theirs, mine) if action == PASS else _after(mine, theirs, action)
    )
    return 0


@inline
def weighted_squares(state: Array, result: Array) -> float:
    """The weights of the squares that the mover holds, less those of the other side's."""
    score = 0
    for square in range(CELLS):
        score += _WEIGHTS[square] * ((result[square] == THEIRS) - (result[square] == MINE))
    return float(score)


def _disc(side: int, x: float, y: float, width: float) -> list[Shape]:
    shadow = Disc(x + 1, y + 2, 0.41 * width, "#1b4a35")
    return [shadow, Disc(x, y, 0.41 * width, ("#1c1d22", "#fbf6e9")[side])]


def _flaw(grid: Array, mover: int) -> str | None:
    from scipy.ndimage import label

    if not grid[3:5, 3:5].all():
        return "the four squares of the centre are never empty"
    if label(grid, np.ones((3, 3), int))[1] > 1:
        return "every disc touches the others"
    return None


OTHELLO = Game(
    name="othello",
    start=_START,
    results=results,
    max_results=CELLS,
    pass_turn=pass_turn,
    outcome=outcome,
    max_turns=120,  # 60 discs, with at most one pass before each
    n_inputs=128,
    cell_inputs=stone_inputs(8),
    benchmark="weighted-squares",
    benchmark_score=weighted_squares,
    match_randomness=0.1,
    training={"exploration": 0.1},
    training_games=200_000,
    n_actions=PASS + 1,
    legal_actions=legal_actions,
    act=act,
    completions=results,
    display=GridDisplay(8, "#2f7d57", "#17402d", _disc, _flaw),
)

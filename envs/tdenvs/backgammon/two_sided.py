"""The two-sided bear-off table: exact money equities, with the cube, to six checkers each."""

import math
from functools import cache

import numpy as np

from tdenvs.arrays import Array, Floats, Ints
from tdenvs.backgammon import rules
from tdenvs.backgammon.bearoff import HOME, board_number, next_board
from tdenvs.backgammon.features import is_home
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.rules import CHECKERS, HALF, OFF
from tdenvs.compiled import cells, inline, kernel

MOST_CHECKERS = 6
BOARDS = math.comb(MOST_CHECKERS + HOME, HOME)
CENTRED, MINE, THEIRS, CUBELESS = range(4)
_FEWEST_OFF, _MOST_PLAYS = CHECKERS - MOST_CHECKERS, 128
_CHANCES = BACKGAMMON.roll_chances
_UNUSED = np.zeros((1, 1, 4), np.float32)


@inline
def covers(state: Array) -> bool:
    board, has_few = cells.read(state), min(state[OFF], state[HALF + OFF]) >= _FEWEST_OFF
    return bool(has_few and is_home(board) and is_home(cells.halves_swapped(board)))


def table_for(states: Array) -> Floats:
    """[board on roll, opponent's, owner]: the equity before the roll, with no double this turn.

    It takes a tenth of a second to work out, so states that it cannot cover get an empty one.
    """
    return _table() if (states[:, OFF::HALF].min(axis=1) >= _FEWEST_OFF).any() else _UNUSED


@cache
def _table() -> Floats:
    table, after_play = np.zeros((2, BOARDS, BOARDS, 4), np.float32)
    plays = np.zeros((BOARDS, len(_CHANCES), _MOST_PLAYS), np.int16)
    _fill(table, after_play, plays, np.zeros((_MOST_PLAYS + 1, 2 * HALF), np.uint8))
    return table


@kernel
def _fill(table: Floats, after_play: Floats, plays: Ints, states: Array) -> None:
    """Dynamic programming. after_play[theirs, mine] is the equity of the side that left `mine`."""
    for board in range(1, BOARDS):
        next_board(states[-1])
        for roll in range(len(_CHANCES)):
            plays[board, roll, 0] = n = rules.results(states[-1], roll, states)
            for k in range(n):
                plays[board, roll, 1 + k] = board_number(states[k, HALF:])
    for board in range(BOARDS):
        for owner in range(4):
            table[board, 0, owner], after_play[board, 0, owner] = -1, 1
    for higher in range(1, BOARDS):
        for lower in range(1, higher + 1):
            _solve(table, after_play, plays, higher, lower)
            _solve(table, after_play, plays, lower, higher)


@inline
def _solve(table: Floats, after_play: Floats, plays: Ints, mine: int, theirs: int) -> None:
    centred = own = their = cubeless = 0.0
    for roll in range(len(_CHANCES)):
        a = b = c = d = np.float32(-1)
        for k in range(plays[mine, roll, 0]):
            e = after_play[theirs, np.uint16(plays[mine, roll, 1 + k])]
            a, b, c, d = max(a, e[0]), max(b, e[1]), max(c, e[2]), max(d, e[3])
        chance = _CHANCES[roll]
        centred, own = centred + chance * a, own + chance * b
        their, cubeless = their + chance * c, cubeless + chance * d
    row, turned, doubled = table[mine, theirs], after_play[mine, theirs], min(2 * their, 1.0)
    row[CENTRED], row[MINE], row[THEIRS], row[CUBELESS] = centred, own, their, cubeless
    turned[CENTRED], turned[THEIRS] = -max(centred, doubled), -max(own, doubled)
    turned[MINE], turned[CUBELESS] = -their, -cubeless

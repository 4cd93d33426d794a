"""The one-sided bear-off table: how many turns each of the 54,264 home boards needs.

Each side is taken to play for the fewest turns on average, whatever the other does. That is
nearly always its best play too.
"""

import math
from functools import cache

import numpy as np

from tdenvs.arrays import Array, Floats, Ints
from tdenvs.backgammon.rules import CHECKERS, HALF, sources, step
from tdenvs.compiled import cells, inline, kernel
from tdenvs.compiled.bits import members
from tdenvs.compiled.simd import LANES, aligned_zeros, load, store, total

HOME = 6
BOARDS = math.comb(CHECKERS + HOME, HOME)
TURNS = 2 * LANES
"""A row of the table holds, for k = 0 to 31, the chance of needing more than k turns."""

_CHOOSE = np.array([[math.comb(n + k, k + 1) for n in range(CHECKERS + 1)] for k in range(HOME)])


@inline
def board_number(side: Array) -> int:
    """A home board's rank among them all. Every step leads to a lower one, and 0 is empty."""
    number = behind = 0
    for k in range(HOME):
        behind += side[HOME - k]
        number += _CHOOSE[k, behind]
    return number


@inline
def mean_turns(table: Floats, board: int) -> float:
    return float(total(load(table, board * TURNS) + load(table, board * TURNS + LANES)))


@inline
def chance_to_win(table: Floats, on_roll: int, opponent: int) -> float:
    """Σₖ P(the side on roll needs exactly k + 1 turns)·P(the opponent needs more than k)."""
    chance = 0.0
    for k in range(0, TURNS, LANES):
        mine = on_roll * TURNS + k
        # The last lane reads the next row, but no board needs that many turns.
        chance += total(
            (load(table, mine) - load(table, mine + 1)) * load(table, opponent * TURNS + k)
        )
    return chance


@cache
def bearoff_table() -> Floats:
    """It takes a few hundredths of a second to work out, so it is not stored."""
    table = aligned_zeros((BOARDS + 1) * TURNS)
    steps, best = np.zeros((BOARDS, 7, HOME), np.int32), np.zeros((BOARDS, 7, 5), np.int32)
    _fill(table, np.zeros(BOARDS), steps, best, np.zeros((2, 2 * HALF), np.uint8))
    return table


@kernel
def _fill(table: Floats, means: Floats, steps: Ints, best: Ints, states: Array) -> None:
    """Dynamic programming. best[board, die, n] is the best board after playing one die n times."""
    state, after = states[0], states[1]
    for board in range(1, BOARDS):
        next_board(state[HALF:])
        for die in range(1, 7):
            n = 0
            for source in members(sources(cells.read(state), die)):
                cells.write(after, step(cells.read(state), source, die))
                steps[board, die, n] = board_number(after[HALF:])
                n += 1
            for spare in range(n, HOME):
                steps[board, die, spare] = steps[board, die, 0]
            best[board, die, 0] = board
            for times in range(1, 5):
                best[board, die, times] = _best_then(means, steps[board, die], best, die, times - 1)
        row = board * TURNS
        for high in range(1, 7):
            for low in range(1, high + 1):
                result, chance = best[board, high, 4], 1 / 36
                if high != low:
                    a = _best_then(means, steps[board, high], best, low, 1)
                    b = _best_then(means, steps[board, low], best, high, 1)
                    result, chance = a if means[a] <= means[b] else b, 2 / 36
                for k in range(0, TURNS, LANES):
                    at = row + k + 1
                    store(table, at, load(table, at) + chance * load(table, result * TURNS + k))
        table[row] = 1.0
        means[board] = mean_turns(table, board)


@inline
def _best_then(means: Floats, firsts: Ints, best: Ints, die: int, times: int) -> int:
    """The best board from any of these first steps, followed by a die played so many times."""
    choice = best[firsts[0], die, times]
    for k in range(1, HOME):
        other = best[firsts[k], die, times]
        choice = other if means[other] < means[choice] else choice
    return int(choice)


@inline
def next_board(side: Array) -> None:
    """Count on in the order of `board_number`."""
    point = HOME
    while point > 1 and side[point - 1] == 0:
        point -= 1
    # One checker moves up to this point from below, or joins; the rest above fall back to it.
    gathered = 1
    for above in range(point, HOME + 1):
        gathered += side[above]
        side[above] = 0
    side[point] = gathered
    side[point - 1] = max(side[point - 1], 1) - 1

"""Inputs that a player would count at the board: shots, primes, anchors and the race.

A network could learn them from the checkers alone, but slowly. Each is roughly from 0 to 1.
"""

import math

import numpy as np

from tdenvs.arrays import Array, Floats
from tdenvs.backgammon.dice import DICE
from tdenvs.backgammon.rules import BAR, CHECKERS, HALF, IN_PLAY, OFF, POINTS, facing, has_contact
from tdenvs.compiled import bits, cells, inline, subroutine
from tdenvs.compiled.cells import Board
from tdenvs.compiled.simd import (
    LANES,
    bit_counts,
    leading_zeros,
    load,
    splat,
    total,
    where_positive,
)

_PER_SIDE = 15
N_CONCEPTS = 2 * _PER_SIDE + 2

_THEIR_HOME = 0b111111 << 19
# The 21 rolls, padded with some that never come so that they fill whole vectors.
_HIGH, _LOW = np.array([*DICE, *[(1, 1)] * 11], np.int32).T.copy()
_WAYS = np.array([1 if high == low else 2 for high, low in DICE] + [0] * 11, np.float32)
_IF_DOUBLE = -(_HIGH == _LOW).astype(np.int32)
# For each point, how far each of the first side's cells is behind it.
_PIPS_BEHIND = np.zeros((BAR + 1, 2 * HALF), np.uint8)
_PIPS_BEHIND[:, :HALF] = np.maximum(np.arange(HALF) - np.arange(BAR + 1)[:, None], 0)


def _count_escapes() -> Array:
    """For each pattern of blocks on the next 12 points, the rolls that one checker can play."""
    patterns = np.arange(1 << 12)[:, None]
    high, low, both = (patterns >> (12 - pips) & 1 == 0 for pips in (_HIGH, _LOW, _HIGH + _LOW))
    escapes: Array = (((high | low) & both) @ _WAYS).astype(np.uint8)
    return escapes


_ESCAPES = _count_escapes()


@inline
def _escapes(blocked: int, point: int) -> int:
    return int(_ESCAPES[blocked << 12 >> point & 0xFFF])


@inline
def _shots(occupied: int, on_bar: int, blocked: int, blots: int) -> tuple[float, float, float]:
    """Of 36 rolls: how many hit, how many can reach two blots, and the pips that they cost.

    Each lane follows one roll. A checker on the bar takes one die, and frees the other.
    """
    free = POINTS & ~blocked
    first = 1 << BAR if on_bar else occupied
    others = occupied & POINTS if on_bar else 0
    may_go_on = -1 if on_bar < 2 else 0
    hits = double_hits = pips = splat(_WAYS, 0.0)
    for at in range(0, len(_WAYS), LANES):
        high, low, if_double = load(_HIGH, at), load(_LOW, at), load(_IF_DOUBLE, at)
        by_high, by_low = first >> high & free, first >> low & free
        after_high = by_high | where_positive(by_high, splat(_HIGH, others))
        after_low = by_low | where_positive(by_low, splat(_HIGH, others))
        second = (after_high >> low | after_low >> high) & free & (may_go_on | if_double)
        third = second >> high & free & if_double
        hit = (by_high | by_low | second | third | third >> high) & blots
        ways, blots_hit = load(_WAYS, at), bit_counts(hit)
        hits += where_positive(blots_hit, ways)
        double_hits += where_positive(blots_hit - 1, ways)
        pips += ways * (31 - leading_zeros(hit | 1))
    return total(hits), total(double_hits), total(pips)


@inline
def _pips_to_pass(board: Board, point: int) -> int:
    """The pips that the first side needs to bring every checker to this point or below."""
    return int(cells.dot(board, cells.read(_PIPS_BEHIND[point])))


@inline
def _longest_run(points: int) -> int:
    length = 0
    for _ in range(6):
        length += points != 0
        points &= points >> 1
    return length


@inline
def _describe_contact(board: Board, on_bar: int, out: Floats) -> None:
    """The first side's prospects. Each set of points is in its owner's numbering."""
    ones, twos = cells.at_least(board, 1), cells.at_least(board, 2)
    any_, their_any = ones & IN_PLAY, ones >> HALF & IN_PLAY
    made, their_made = twos & POINTS, twos >> HALF & POINTS
    blocked, rearmost = facing(their_made), bits.highest(any_)
    their_rearmost = BAR - bits.highest(their_any)
    hits, double_hits, pips = _shots(
        any_, on_bar, blocked, facing(their_any & ~their_made & POINTS)
    )
    stay_out = bits.count(blocked & _THEIR_HOME) ** 2 * (1 / 36)
    fewest_escapes = 36
    for point in range(18, BAR + 1):
        fewest_escapes = min(fewest_escapes, _escapes(blocked, point))
    out[0] = hits * (1 / 24)
    out[1] = double_hits * (1 / 12)
    out[2] = pips * (1 / 360)
    out[3] = _pips_to_pass(board, their_rearmost) * (1 / 150)
    out[4] = rearmost * (1 / 24)
    out[5] = bits.highest(made | 1) * (1 / 24)
    out[6] = (BAR - bits.lowest(made & -(1 << 18) | 1 << BAR)) * (1 / 6)  # the most advanced anchor
    out[7] = 1 - _escapes(blocked, rearmost) * (1 / 36)
    out[8] = 1 - fewest_escapes * (1 / 36)
    out[9] = stay_out
    out[10] = stay_out if on_bar else 0.0
    out[11] = _longest_run(made & -(2 << their_rearmost)) * (1 / 6)
    out[12] = bits.count(any_ & ~made & -(2 << their_rearmost)) * (1 / 4)


@subroutine
def concepts(state: Array, out: Floats) -> None:
    board, contact = cells.read(state), has_contact(state)
    pips = _pips_to_pass(board, OFF), _pips_to_pass(cells.halves_swapped(board), OFF)
    for side in range(2):
        part = out[side * _PER_SIDE :]
        if contact:
            _describe_contact(board, state[side * HALF + BAR], part)
        else:
            for k in range(_PER_SIDE - 2):
                part[k] = 0.0
        part[_PER_SIDE - 2] = pips[side] * (1 / 150)
        part[_PER_SIDE - 1] = (
            (CHECKERS + 1 - state[side * HALF + OFF]) // 2 / 8
        )  # turns to bear off
        board = cells.halves_swapped(board)
    # A lead counts for less the longer the race, and the roll is worth four pips.
    lead = (pips[1] - pips[0] + 4) / math.sqrt(pips[0] + pips[1] + 1)
    out[N_CONCEPTS - 2] = lead / (2 + abs(lead))
    out[N_CONCEPTS - 1] = not contact


@inline
def rule_out_gammons(state: Array, chances: Floats) -> None:
    """A side with a checker off cannot be gammoned, nor backgammoned once it is clear."""
    if len(chances) == 1:
        return
    occupied, contact = cells.at_least(cells.read(state), 1), has_contact(state)
    for loser, gammon in ((HALF, 1), (0, 3)):
        if state[loser + OFF] > 0:
            chances[gammon] = chances[gammon + 1] = 0.0
        elif not contact and not (occupied >> loser & IN_PLAY) >> 19:
            chances[gammon + 1] = 0.0

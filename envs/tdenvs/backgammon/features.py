"""Inputs that a player would count at the board: shots, primes, anchors and the race.

A network could learn them from the checkers alone, but slowly. Each is roughly from 0 to 1.
Shipped networks depend on their exact values.
"""

import math

import numpy as np

from tdenvs.arrays import Array, Floats
from tdenvs.backgammon import bearoff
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

_OF_CONTACT, _PER_SIDE = 15, 18
N_FEATURES = 2 * _PER_SIDE + 2

_HOME, _THEIR_HOME = 0b111111 << 1, 0b111111 << 19
_WORTH_MAKING = (1 << 12) - (1 << 3)  # points 3 to 11
# The 21 rolls, padded with some that never come so that they fill whole vectors.
_HIGH, _LOW = np.array([*DICE, *[(1, 1)] * 11], np.int32).T.copy()
_WAYS = np.array([1 if high == low else 2 for high, low in DICE] + [0] * 11, np.float32)
_IF_DOUBLE = -np.equal(_HIGH, _LOW).astype(np.int32)
_UNLESS_DOUBLE = ~_IF_DOUBLE
# For each point, how far each of the first side's cells is behind it.
_PIPS_BEHIND = np.zeros((BAR + 1, 2 * HALF), np.uint8)
_PIPS_BEHIND[:, :HALF] = np.maximum(np.arange(HALF) - np.arange(BAR + 1)[:, None], 0)


def _count_escapes() -> Array:
    """For each pattern of blocks on the next 12 points, the rolls that one checker can play."""
    patterns = np.arange(1 << 12)[:, None]
    high, low, both = (patterns >> (12 - pips) & 1 == 0 for pips in (_HIGH, _LOW, _HIGH + _LOW))
    escapes: Array = (((high | low) & both) * _WAYS).sum(axis=1).astype(np.uint8)
    return escapes


_ESCAPES = _count_escapes()


@inline
def _escapes(blocked: int, point: int) -> int:
    return int(_ESCAPES[blocked << 12 >> point & 0xFFF])


@inline
def _describe_rolls(
    occupied: int, made: int, spare: int, on_bar: int, blocked: int, blots: int, out: Floats
) -> None:
    """What the 36 rolls could do. Each lane follows one roll.

    A checker on the bar takes one die, and frees the other. No home point is broken to hit.
    """
    free, movers = POINTS & ~blocked, occupied & ~_HOME | spare
    first, builders = (1 << BAR, 0) if on_bar else (movers, spare)
    others = splat(_HIGH, movers & POINTS if on_bar else 0)
    may_go_on = -1 if on_bar < 2 else 0
    wanted = _WORTH_MAKING & free & ~made
    hits = double_hits = outside_hits = pips = new_points = splat(_WAYS, 0.0)
    for at in range(0, len(_WAYS), LANES):
        high, low, if_double = load(_HIGH, at), load(_LOW, at), load(_IF_DOUBLE, at)
        by_high, by_low = first >> high & free, first >> low & free
        after_high = by_high | where_positive(by_high, others)
        after_low = by_low | where_positive(by_low, others)
        second = (after_high >> low | after_low >> high) & free & (may_go_on | if_double)
        third = second >> high & free & if_double
        reached = by_high | by_low | second | third | third >> high
        paired = (
            builders >> high & builders >> low & load(_UNLESS_DOUBLE, at) | made >> high & if_double
        )
        ways, hit = load(_WAYS, at), reached & blots
        hits += where_positive(bit_counts(hit), ways)
        double_hits += where_positive(bit_counts(hit) - 1, ways)
        outside_hits += where_positive(bit_counts(hit & ~_HOME), ways)
        pips += ways * (31 - leading_zeros(hit | 1))
        new_points += where_positive(bit_counts((paired | reached & occupied) & wanted), ways)
    out[0] = total(hits) * (1 / 24)
    out[1] = total(double_hits) * (1 / 12)
    out[2] = total(outside_hits) * (1 / 24)
    out[3] = total(pips) * (1 / 360)
    out[4] = total(new_points) * (1 / 24)


@inline
def pips_to_pass(board: Board, point: int) -> int:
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
    occupied, theirs = ones & IN_PLAY, ones >> HALF & IN_PLAY
    made, their_made = twos & POINTS, twos >> HALF & POINTS
    spare = (occupied & ~made | cells.at_least(board, 3)) & POINTS
    blocked, blots = facing(their_made), facing(theirs & ~their_made & POINTS)
    rearmost, their_rearmost = bits.highest(occupied), BAR - bits.highest(theirs)
    in_their_way = -(2 << their_rearmost)
    closed = bits.count(blocked & _THEIR_HOME)
    stay_out = closed * closed * (1 / 36)
    fewest_escapes = 36
    for point in range(18, BAR + 1):
        fewest_escapes = min(fewest_escapes, _escapes(blocked, point))
    _describe_rolls(occupied, made, spare, on_bar, blocked, blots, out)
    out[5] = pips_to_pass(board, their_rearmost) * (1 / 150)
    out[6] = rearmost * (1 / 24)
    out[7] = bits.highest(made | 1) * (1 / 24)
    out[8] = (BAR - bits.lowest(made & -(1 << 18) | 1 << BAR)) * (1 / 6)  # the most advanced anchor
    out[9] = 1 - _escapes(blocked, rearmost) * (1 / 36)
    out[10] = 1 - fewest_escapes * (1 / 36)
    out[11] = stay_out
    out[12] = stay_out if on_bar else 0.0
    out[13] = _longest_run(made & in_their_way) * (1 / 6)
    out[14] = bits.count(occupied & ~made & in_their_way) * (1 / 4)


@inline
def is_home(board: Board) -> bool:
    return bool(cells.at_least(board, 1) & IN_PLAY & ~_HOME == 0)


@subroutine
def computed_inputs(state: Array, table: Floats, out: Floats) -> None:
    board, contact = cells.read(state), has_contact(state)
    pips = pips_to_pass(board, OFF), pips_to_pass(cells.halves_swapped(board), OFF)
    for side in range(2):
        checkers, part = state[side * HALF :], out[side * _PER_SIDE :]
        if contact:
            _describe_contact(board, checkers[BAR], part)
        else:
            for k in range(_OF_CONTACT):
                part[k] = 0.0
        turns = bearoff.mean_turns(table, bearoff.board_number(checkers)) if is_home(board) else 0.0
        part[_OF_CONTACT] = turns * (1 / 8)
        part[_OF_CONTACT + 1] = (CHECKERS + 1 - checkers[OFF]) // 2 * (1 / 8)
        part[_OF_CONTACT + 2] = pips[side] * (1 / 150)
        board = cells.halves_swapped(board)
    # A lead counts for less the longer the race, and the roll is worth four pips.
    lead = (pips[1] - pips[0] + 4) / math.sqrt(pips[0] + pips[1] + 1)
    out[N_FEATURES - 2] = lead / (2 + abs(lead))
    out[N_FEATURES - 1] = not contact


@inline
def known_chances(state: Array, table: Floats, probabilities: Floats) -> None:
    """A bear-off is looked up. A side with a checker off, or clear, cannot lose so much."""
    board, most_gammons = cells.read(state), (1.0, 1.0)
    if is_home(board) and is_home(cells.halves_swapped(board)):
        mine, theirs = bearoff.board_number(state), bearoff.board_number(state[HALF:])
        probabilities[0] = min(bearoff.chance_to_win(table, mine, theirs), 1.0)
        # Once home, a side takes a checker off within three turns.
        most_gammons = (
            1.0 - table[mine * bearoff.TURNS + 3],
            1.0 - table[theirs * bearoff.TURNS + 3],
        )
    if len(probabilities) == 1:
        return
    occupied, contact = cells.at_least(board, 1), has_contact(state)
    for winner in range(2):
        loser, gammon = HALF - winner * HALF, 1 + 2 * winner
        probabilities[gammon] = (
            0.0
            if state[loser + OFF]
            else min(probabilities[gammon], max(most_gammons[winner], 0.0))
        )
        is_clear = not contact and not (occupied >> loser & IN_PLAY) >> 19
        probabilities[gammon + 1] = (
            0.0 if is_clear or state[loser + OFF] else probabilities[gammon + 1]
        )

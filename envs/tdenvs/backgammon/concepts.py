"""Inputs that a player would count at the board: shots, primes, anchors and the race.

A network could learn them from the checkers alone, but slowly. Each is roughly from 0 to 1.
"""

import math

import numpy as np

from tdenvs.arrays import Array, Floats
from tdenvs.backgammon.dice import DICE
from tdenvs.backgammon.rules import BAR, CHECKERS, HALF, IN_PLAY, OFF, POINTS, facing, has_contact
from tdenvs.compiled import bits, cells, inline, subroutine

_PER_SIDE = 15
N_CONCEPTS = 2 * _PER_SIDE + 2

_THEIR_HOME = 0b111111 << 19
# The 21 rolls, padded with three that never come so that they fill whole vectors.
_HIGH, _LOW = np.array([*DICE, *[(1, 1)] * 3]).T.copy()
_WAYS = np.array([1 if high == low else 2 for high, low in DICE] + [0] * 3)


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
def _shots(occupied: int, on_bar: int, blocked: int, blots: int) -> tuple[int, int, int]:
    """Of 36 rolls: how many hit, how many can reach two blots, and the pips that they cost."""
    free = POINTS & ~blocked
    first = 1 << BAR if on_bar else occupied
    others = occupied & POINTS if on_bar == 1 else 0
    may_go_on = -1 if on_bar < 2 else 0
    hits = double_hits = pips = 0
    for roll in range(len(_WAYS)):  # no branches, so all rolls are worked out at once
        high, low = _HIGH[roll] & 7, _LOW[roll] & 7
        if_double = -1 if high == low else 0
        by_high, by_low = first >> high & free, first >> low & free
        after_high, after_low = (
            by_high | (others if by_high else 0),
            by_low | (others if by_low else 0),
        )
        second = (after_high >> low | after_low >> high) & free & (may_go_on | if_double)
        third = second >> high & free & if_double
        hit = (by_high | by_low | second | third | third >> high) & blots
        hits += _WAYS[roll] if hit else 0
        double_hits += _WAYS[roll] if hit & (hit - 1) else 0
        pips += bits.highest(hit | 1) << (_WAYS[roll] >> 1) if _WAYS[roll] else 0
    return hits, double_hits, pips


@inline
def _pips_to_pass(checkers: Array, point: int) -> int:
    """The pips needed to bring every checker to this point or below."""
    pips = 0
    for p in range(HALF):
        pips += checkers[p] * max(p - point, 0)
    return pips


@inline
def _longest_run(points: int) -> int:
    length = 0
    for _ in range(6):
        length += points != 0
        points &= points >> 1
    return length


@inline
def _describe_contact(
    checkers: Array, any_: int, made: int, their_any: int, their_made: int, out: Floats
) -> None:
    """One side's prospects. Each set of points is in its owner's numbering."""
    blocked, rearmost = facing(their_made), bits.highest(any_)
    their_rearmost = BAR - bits.highest(their_any)
    hits, double_hits, pips = _shots(
        any_, checkers[BAR], blocked, facing(their_any & ~their_made & POINTS)
    )
    stay_out = bits.count(blocked & _THEIR_HOME) ** 2 * (1 / 36)
    fewest_escapes = 36
    for point in range(18, BAR + 1):
        fewest_escapes = min(fewest_escapes, _escapes(blocked, point))
    out[0] = hits * (1 / 24)
    out[1] = double_hits * (1 / 12)
    out[2] = pips * (1 / 360)
    out[3] = _pips_to_pass(checkers, their_rearmost) * (1 / 150)
    out[4] = rearmost * (1 / 24)
    out[5] = bits.highest(made | 1) * (1 / 24)
    out[6] = (BAR - bits.lowest(made & -(1 << 18) | 1 << BAR)) * (1 / 6)  # the most advanced anchor
    out[7] = 1 - _escapes(blocked, rearmost) * (1 / 36)
    out[8] = 1 - fewest_escapes * (1 / 36)
    out[9] = stay_out
    out[10] = stay_out if checkers[BAR] else 0.0
    out[11] = _longest_run(made & -(2 << their_rearmost)) * (1 / 6)
    out[12] = bits.count(any_ & ~made & -(2 << their_rearmost)) * (1 / 4)


@subroutine
def concepts(state: Array, out: Floats) -> None:
    board, contact = cells.read(state), has_contact(state)
    any_, made = cells.at_least(board, 1), cells.at_least(board, 2)
    pips = _pips_to_pass(state, OFF), _pips_to_pass(state[HALF:], OFF)
    for side in range(2):
        mine, theirs, part = side * HALF, HALF - side * HALF, out[side * _PER_SIDE :]
        if contact:
            _describe_contact(
                state[mine:],
                any_ >> mine & IN_PLAY,
                made >> mine & POINTS,
                any_ >> theirs & IN_PLAY,
                made >> theirs & POINTS,
                part,
            )
        else:
            for k in range(_PER_SIDE - 2):
                part[k] = 0.0
        part[_PER_SIDE - 2] = pips[side] * (1 / 150)
        part[_PER_SIDE - 1] = (CHECKERS + 1 - state[mine + OFF]) // 2 * (1 / 8)  # turns to bear off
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

"""The rules of cubeless backgammon.

Each side has half of the 64 cells, and counts its checkers from its own point of view: borne off
in cell 0, on its points 1 to 24, and on the bar in cell 25. The side on roll has the first half.
Steps are taken with the halves swapped, so that a finished play has the opponent on roll.
"""

from collections.abc import Sequence

import numpy as np

from tdenvs.arrays import Array
from tdenvs.backgammon.dice import DICE
from tdenvs.compiled import bits, cells, inline, subroutine
from tdenvs.compiled.bits import members
from tdenvs.compiled.cells import Board
from tdenvs.games.game import UNFINISHED

CHECKERS = 15
OFF, BAR = 0, 25
HALF = 32
MAX_RESULTS = 3060  # four steps shared among 15 checkers: 18 choose 4

POINTS = (1 << BAR) - 2
IN_PLAY = POINTS | 1 << BAR
_UNUSED = (1 << HALF) - (2 << BAR)
_DICE = np.array(DICE)


@inline
def facing(points: int) -> int:
    """One side's set of points as the other side numbers them: p becomes 25 − p."""
    return int(bits.reverse(points) >> (63 - BAR))


@inline
def sources(board: Board, die: int) -> int:
    """The set of points from which the mover, in the second half, may play this die."""
    occupied: int = cells.at_least(board, 1) >> HALF & IN_PLAY
    blocked = facing(cells.at_least(board, 2) & POINTS)
    free_to_move = 1 << BAR if occupied >> BAR else occupied
    legal = free_to_move & ~(blocked << die) & -(2 << die)
    if 0 < occupied < 1 << 7:
        # All home: bear off from the die's point, or with a larger die from the highest.
        legal |= occupied & 1 << min(die, bits.highest(occupied))
    return legal


@inline
def step(board: Board, source: int, die: int) -> Board:
    """The board after one checker moves by one die. A step from OFF changes nothing."""
    target = max(source - die, OFF)
    hit = cells.at_least(board, 1) & POINTS & 1 << (BAR - target)
    arrivals = 1 << (HALF + target) | (hit != 0) << BAR
    return cells.adjusted(board, arrivals, 1 << (HALF + source) | hit)


@subroutine
def results(state: Array, roll: int, out: Array) -> int:
    board = cells.halves_swapped(cells.read(state))
    high, low = _DICE[roll, 0], _DICE[roll, 1]
    if high == low:
        return play_repeatedly(board, high, 4, out)
    n = _play_both(board, high, low, out)
    if n == 0:
        # Only one die can be played, and it must be the larger if that is possible.
        die = high if sources(board, high) else low
        for source in members(sources(board, die) or 1 << OFF):
            cells.write(out[n], step(board, source, die))
            n += 1
    return n


@inline
def _play_both(board: Board, high: int, low: int, out: Array) -> int:
    occupied = cells.at_least(board, 1) >> HALF & IN_PLAY
    if occupied >> BAR == 0 and bits.count(occupied >> 7) >= 2:
        return _play_both_freely(board, high, low, out)
    n, already_tried = 0, 0
    for first_die, second_die in ((high, low), (low, high)):
        starts = sources(board, first_die)
        for first in members(starts):
            halfway = step(board, first, first_die)
            for second in members(sources(halfway, second_die) & ~already_tried):
                cells.write(out[n], step(halfway, second, second_die))
                # Two plays can meet only if a step starts where the other ends, or bears off.
                first_end, second_end = first - first_die, second - second_die
                may_repeat = (first_end == second) | (second_end == first)
                may_repeat |= min(first_end, second_end) <= OFF
                n += not (may_repeat and _repeats_a_result(out, n))
        already_tried = starts
    return n


@inline
def _play_both_freely(board: Board, high: int, low: int, out: Array) -> int:
    """The same list, where no step can enter or bear off, so that the repeats are foreseen.

    Only a checker that goes all the way can repeat a play, and only if it hits nothing halfway.
    """
    ones, twos = cells.at_least(board, 1), cells.at_least(board, 2)
    occupied, lone = ones >> HALF & POINTS, (ones & ~twos) >> HALF & POINTS
    blocked, blots = facing(twos & POINTS), facing(ones & ~twos & POINTS)
    takes_high, takes_low = ~(blocked << high) & -(2 << high), ~(blocked << low) & -(2 << low)
    with_high, n = occupied & takes_high, 0
    repeats = with_high << low & ~(blots << high)  # one checker replaces another, listed before
    for first in members(with_high):
        halfway, start = step(board, first, high), 1 << first
        seconds = (occupied & ~(lone & start) | start >> high) & ~((repeats & start) >> high)
        for second in members(seconds & takes_low):
            cells.write(out[n], step(halfway, second, low))
            n += 1
    listed = with_high & ~(blots << high | blots << low) | with_high << low
    for first in members(occupied & takes_low & takes_high << low & ~listed):
        cells.write(out[n], step(step(board, first, low), first - low, high))
        n += 1
    return n


@inline
def _repeats_a_result(out: Array, n: int) -> bool:
    found = False
    for earlier in range(n):
        found |= cells.differing(cells.read(out[earlier]), cells.read(out[n])) == 0
    return found


@inline
def play_repeatedly(board: Board, die: int, times: int, out: Array) -> int:
    """Steps go from the back to the front, which reaches each result exactly once."""
    steps, n = playable_steps(board, die, times), 0
    for a in members(_sources_up_to(board, die, BAR, steps >= 1)):
        after_one = step(board, a, die)
        for b in members(_sources_up_to(after_one, die, a, steps >= 2)):
            after_two = step(after_one, b, die)
            for c in members(_sources_up_to(after_two, die, b, steps >= 3)):
                after_three = step(after_two, c, die)
                for d in members(_sources_up_to(after_three, die, c, steps >= 4)):
                    cells.write(out[n], step(after_three, d, die))
                    n += 1
    return n


@inline
def _sources_up_to(board: Board, die: int, highest: int, playable: bool) -> int:
    return sources(board, die) & (2 << highest) - 1 if playable else 1 << OFF


@inline
def playable_steps(board: Board, die: int, limit: int) -> int:
    """How often one die can be played. The order of the steps makes no difference."""
    for steps in range(limit):
        legal = sources(board, die)
        if legal == 0:
            return steps
        board = step(board, bits.highest(legal), die)
    return limit


@inline
def pass_turn(state: Array, out: Array) -> None:
    cells.write(out, cells.halves_swapped(cells.read(state)))


@inline
def outcome(state: Array) -> int:
    """Only the side that has just played can have won."""
    if state[HALF + OFF] < CHECKERS:
        return UNFINISHED
    if state[OFF] > 0:
        return -1
    in_winners_home_or_on_bar = (cells.at_least(cells.read(state), 1) & IN_PLAY) >> 19
    return -3 if in_winners_home_or_on_bar else -2


@inline
def is_possible(state: Array) -> bool:
    """Each side has its 15 checkers, no point holds both colours, and the mover has not won."""
    mine, theirs = 0, 0
    for cell in range(HALF):
        mine, theirs = mine + state[cell], theirs + state[HALF + cell]
    occupied = cells.at_least(cells.read(state), 1)
    misplaced = occupied & (facing(occupied >> HALF & POINTS) | _UNUSED | _UNUSED << HALF)
    return bool(mine == theirs == CHECKERS and misplaced == 0 and state[OFF] < CHECKERS)


@inline
def has_contact(state: Array) -> bool:
    """Whether some checker has yet to pass an opposing one."""
    occupied = cells.at_least(cells.read(state), 1)
    return bool(bits.highest(occupied & IN_PLAY) + bits.highest(occupied >> HALF & IN_PLAY) > BAR)


def sides(state: Array, mover: int = 0) -> tuple[list[int], list[int]]:
    """The counts of side 0 and of side 1, from off to the bar, when this side is on roll."""
    halves = state.reshape(2, HALF)[:, : BAR + 1].tolist()
    return halves[mover], halves[1 - mover]


def pip_count(side: Sequence[int]) -> int:
    return sum(point * n for point, n in enumerate(side))

"""A turn taken one checker and one die at a time.

Part-way through a turn, the state is still seen from the mover. The dice left to play are the
octal digits of one number, largest first: 0o63, 0o3 or 0o444.

Action 6·(source − 1) + (die − 1) moves a checker from the mover's point, or from the bar at 25.
"""

from collections.abc import Sequence

import numpy as np

from tdenvs.arrays import Array
from tdenvs.backgammon import rules
from tdenvs.backgammon.dice import DICE, ROLL_OF, Dice
from tdenvs.backgammon.notation import Step
from tdenvs.backgammon.rules import BAR, CHECKERS, HALF, OFF, POINTS
from tdenvs.compiled import bits, cells, inline, kernel, subroutine
from tdenvs.compiled.bits import members
from tdenvs.compiled.cells import Board
from tdenvs.errors import InputError

PASS = 6 * BAR
"""The only legal action when nothing can move."""


def dice_to_play(dice: Dice) -> tuple[int, ...]:
    """A double is played four times."""
    return dice * 2 if dice[0] == dice[1] else dice


def legal_steps(state: Array, dice: Sequence[int]) -> list[Step]:
    """Exactly the steps that can be completed to a legal play with the dice that are left.

    The state is that of a Position, or what `after_step` made of it. The turn is over when there
    are no steps.
    """
    if not dice:
        return []
    mask = np.zeros(PASS + 1, np.int8)
    _mark_legal_actions(state, _packed(dice), mask)
    steps = []
    for action in np.flatnonzero(mask[:PASS]).tolist():
        source, die = source_and_die(action)
        target = max(source - die, OFF)
        steps.append(Step(source, target, die, target != OFF and bool(state[HALF + BAR - target])))
    return steps


def after_step(state: Array, step: Step) -> Array:
    """The state after one of the `legal_steps`, still seen from the mover."""
    after = state.copy()
    _take_step(after, step.source, step.die)
    return after


def _packed(dice: Sequence[int]) -> int:
    if len(dice) > (4 if len(set(dice)) == 1 else 2) or not set(dice) <= set(range(1, 7)):
        raise InputError(f"no roll leaves the dice {dice!r} to play")
    return sum(int(die) << 3 * place for place, die in enumerate(sorted(dice)))


DICE_LEFT = np.array([_packed(dice_to_play(dice)) for dice in DICE])
"""At the start of a turn, for each roll."""
_ROLLS = np.array([[ROLL_OF.get((high, low), -1) for low in range(7)] for high in range(7)])


@inline
def source_and_die(action: int) -> tuple[int, int]:
    return action // 6 + 1, action % 6 + 1


@subroutine
def legal_actions(state: Array, left: int, mask: Array) -> None:
    board = cells.halves_swapped(cells.read(state))
    low, high = left & 7, left >> 3 & 7
    if high == 0 or high == low:
        # With one number to play, no step can spoil another.
        with_high, with_low = 0, rules.sources(board, low)
    else:
        with_high, with_low = _leaving_a_step(board, high, low), _leaving_a_step(board, low, high)
        if with_high | with_low == 0:
            # Only one die can be played, and it must be the larger if that is possible.
            with_high = rules.sources(board, high)
            with_low = 0 if with_high else rules.sources(board, low)
        if state[OFF] == CHECKERS - 1:
            with_high |= _finishing_at_once(board, high, low)
            with_low |= _finishing_at_once(board, low, high)
    for die, sources in ((high, with_high), (low, with_low)):
        for source in members(sources):
            mask[6 * (source - 1) + die - 1] = 1
    mask[PASS] = with_high | with_low == 0


@inline
def _leaving_a_step(board: Board, die: int, other: int) -> int:
    """The sources from which this die can be played so that the other can be played next."""
    found = 0
    for source in members(rules.sources(board, die)):
        found |= (rules.sources(rules.step(board, source, die), other) != 0) << source
    return found


@inline
def _finishing_at_once(board: Board, die: int, other: int) -> int:
    """The last checker may come off with one die, unless playing both would hit on the way."""
    blots = rules.facing(cells.at_least(board, 1) & ~cells.at_least(board, 2) & POINTS)
    return rules.sources(board, die) & (2 << die) - 1 & ~(blots << other)


@subroutine
def act(state: Array, left: int, action: int) -> int:
    board = cells.halves_swapped(cells.read(state))
    if action != PASS:
        source, die = source_and_die(action)
        board = rules.step(board, source, die)
        left = left >> 3 if die == left & 7 else left & 7
        if left and rules.sources(board, left & 7):
            cells.write(state, cells.halves_swapped(board))
            return left
    cells.write(state, board)
    return 0


@subroutine
def completions(state: Array, left: int, out: Array) -> int:
    low, high = left & 7, left >> 3 & 7
    if high > low:
        return rules.results(state, _ROLLS[high, low], out)
    times = bits.highest(left) // 3 + 1
    return rules.play_repeatedly(cells.halves_swapped(cells.read(state)), low, times, out)


@kernel
def _mark_legal_actions(state: Array, left: int, mask: Array) -> None:
    legal_actions(state, left, mask)


@kernel
def _take_step(state: Array, source: int, die: int) -> None:
    board = rules.step(cells.halves_swapped(cells.read(state)), source, die)
    cells.write(state, cells.halves_swapped(board))

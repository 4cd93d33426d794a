"""From the position that a play leaves back to its steps, and to standard notation."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tdenvs.arrays import Array, Ints
from tdenvs.backgammon import rules
from tdenvs.backgammon.dice import Dice
from tdenvs.backgammon.rules import BAR, HALF, IN_PLAY, OFF
from tdenvs.compiled import bits, cells, kernel


class Step(NamedTuple):
    """One checker moved by one die. The bar is 25 and off is 0."""

    source: int
    target: int
    die: int
    hits: bool


def steps_between(state: Array, result: Array, dice: Dice) -> tuple[Step, ...]:
    """A legal order of steps that turns the state into one of its legal results."""
    high, low = dice
    orders = [[high] * 4] if high == low else [[high, low], [low, high]]
    # When the last checker can come off with one die or both, the rules ask for both.
    n, order, sources = 0, orders[0], np.zeros(4, np.int64)
    for candidate in orders:
        found = np.zeros(4, np.int64)
        if (length := _trace(state, result, np.array(candidate), found)) > n:
            n, order, sources = length, candidate, found
    steps: list[Step] = []
    for source, die in zip(sources[:n].tolist(), order, strict=False):
        target = max(source - die, OFF)
        is_first_there = all(earlier.target != target for earlier in steps)
        hits = target != OFF and state[HALF + BAR - target] == 1 and is_first_there
        steps.append(Step(source, target, die, bool(hits)))
    return tuple(steps)


@kernel
def _trace(state: Array, result: Array, dice: Ints, sources: Ints) -> int:
    """Play the dice in order, each from the rearmost point that still differs from the result.

    Returns the number of steps, or −1 if this order does not lead there.
    """
    board, goal = cells.halves_swapped(cells.read(state)), cells.read(result)
    for n in range(len(dice)):
        if cells.differing(board, goal) == 0:
            return n
        sources[n] = max(bits.highest(cells.differing(board, goal) >> HALF & IN_PLAY), OFF)
        if not rules.sources(board, dice[n]) >> sources[n] & 1:
            return -1
        board = rules.step(board, sources[n], dice[n])
    return len(dice) if cells.differing(board, goal) == 0 else -1


def notation(steps: Sequence[Step]) -> str:
    """As in "bar/22 13/7*/4" or "21/17(2) 8/4*(2)": one checker's steps are joined."""
    hit_points = {step.target for step in steps if step.hits}
    paths: list[list[int]] = []
    for step in sorted(steps, reverse=True):
        path = next((path for path in paths if path[-1] == step.source), None)
        if path is None:
            paths.append([step.source, step.target])
        else:
            path.append(step.target)
    # A stop on the way is written only for a hit that no checker's end point shows.
    unshown = hit_points - {path[-1] for path in paths}
    routes: Counter[tuple[int, ...]] = Counter()
    for first, *stops, last in paths:
        routes[(first, *(stop for stop in stops if stop in unshown), last)] += 1
        unshown -= set(stops)
    words = []
    for route, times in sorted(routes.items(), reverse=True):
        word = _name(route[0])
        for point in route[1:]:
            word += f"/{_name(point)}{'*' * (point in hit_points)}"
            hit_points.discard(point)
        words.append(word if times == 1 else f"{word}({times})")
    return " ".join(words)


def _name(point: int) -> str:
    return {BAR: "bar", OFF: "off"}.get(point, str(point))

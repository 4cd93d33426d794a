"""Made-up positions, of the kinds that games from the start seldom reach.

Each side is built as a list of its checkers' points, and a checker that finds its point taken by
the other side looks for another.
"""

from collections.abc import Callable
from random import Random
from typing import TypeAlias

import numpy as np

from tdenvs.arrays import Array
from tdenvs.backgammon.rules import BAR, CHECKERS, HALF, OFF

Sides: TypeAlias = tuple[list[int], list[int]]


def _stacks(rng: Random, n: int, low: int, high: int) -> list[int]:
    """n checkers on some of these points: a few tall stacks, or many short ones."""
    points = rng.sample(range(low, high + 1), rng.randint(1, high - low + 1))
    return rng.choices(points, k=max(n, 0))


def _prime(rng: Random, front: int, length: int) -> list[int]:
    back = front + length - 1
    spares = rng.choice([(front, back), (front, min(back + 6, 24)), (1, 24)])
    return [*range(front, back + 1)] * 2 + _stacks(rng, CHECKERS - 2 * length, *spares)


def _bearing_off(rng: Random, stragglers: list[int], most_off: int = CHECKERS) -> list[int]:
    room = CHECKERS - len(stragglers)
    off = rng.choice([0, rng.randint(0, min(room, most_off))])
    return stragglers + _stacks(rng, room - off, 1, rng.choice([2, 3, 4, 6, 6, 6]))


def prime_outside(rng: Random) -> Sides:
    length = rng.choice([4, 5, 6, 6, 6])
    front = rng.randint(3, 23 - length)
    trapped = [rng.randint(max(BAR + 1 - front, 8), BAR) for _ in range(rng.choice([1, 1, 2, 3]))]
    return _prime(rng, front, length), _bearing_off(rng, trapped)


def back_game(rng: Random) -> Sides:
    anchors = rng.sample(range(20, BAR), rng.choice([1, 2, 2, 2, 3, 3, 4]))
    back = anchors * 2 + [rng.randint(19, BAR) for _ in range(rng.randint(0, 3))]
    front = _stacks(rng, CHECKERS - len(back), rng.randint(1, 5), rng.choice([6, 8, 13, 20]))
    rear = rng.choice([6, 8, 9, 11, 13, 18])
    coming = CHECKERS - rng.randint(0, 6) * (rear == 6)
    return back + front, rng.choices(range(rng.randint(1, 5), rear + 1), k=coming)


def containment(rng: Random) -> Sides:
    """A checker has been hit late, and must get past a board or an outfield."""
    length = rng.randint(2, 6)
    board = _prime(rng, rng.randint(1, 9 - length), length)
    hit = [rng.choice([BAR, rng.randint(19, 24)]) for _ in range(rng.choice([1, 1, 2, 3]))]
    return board, _bearing_off(rng, hit)


def straggler(rng: Random) -> Sides:
    mine, theirs = ([rng.randint(7, BAR) for _ in range(n)] for n in (rng.choice([1, 1, 2]), 1))
    return _bearing_off(rng, mine), _bearing_off(rng, theirs[: rng.random() < 0.4]) or theirs


def scattered(rng: Random) -> Sides:
    first, second = (_stacks(rng, CHECKERS, 1, rng.choice([12, 18, BAR, BAR])) for _ in range(2))
    return first, second


KINDS: dict[str, Callable[[Random], Sides]] = {
    "prime outside": prime_outside,
    "back game": back_game,
    "containment": containment,
    "straggler": straggler,
    "scattered": scattered,
}
_SHARES = 3, 3, 2, 2, 1


def made_up_state(rng: Random, kind: str | None = None) -> Array:
    """A possible position in which the game goes on, with either side on roll."""
    first, second = KINDS[kind or rng.choices(list(KINDS), _SHARES)[0]](rng)
    taken = {BAR - point for point in first}
    free = [point for point in range(1, BAR) if point not in taken]
    second = [
        min(free, key=lambda p: abs(p - point)) if point in taken else point for point in second
    ]
    sides = np.array([np.bincount(side, minlength=HALF) for side in (first, second)], np.uint8)
    sides[:, OFF] = CHECKERS - sides.sum(axis=1)
    if all(side[BAR] and side[1:7].min() >= 2 for side in sides):  # nobody could ever move
        return made_up_state(rng, kind)
    return sides[:: rng.choice([1, -1])].ravel()

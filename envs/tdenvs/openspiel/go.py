"""Features for Go, on a board of any size: stones and groups by their liberties, eyes and area."""

from math import isqrt
from typing import Any

import numpy as np

from tdenvs.arrays import Floats, Ints
from tdenvs.compiled import inline, kernel

TRAINING = {"hidden": 32}
TRAINING_GAMES = 1_000

_EMPTY = 2
_STONES, _GROUPS, _EYES, _TERRITORY, _EACH_SIDE = 0, 3, 6, 7, 8


def suits(parameters: dict[str, Any]) -> bool:
    return True


def describe(tensors: Floats, player: int, states: list[Any]) -> Floats:
    points = tensors.shape[1] // 4
    rows = np.zeros((len(tensors), 2 * _EACH_SIDE + 2))
    rows[:, -2:] = player, states[0].move_number() / points
    _describe(
        tensors.reshape(-1, 4, points), isqrt(points), player, rows, *np.empty((2, points), int)
    )
    return rows


@kernel
def _describe(
    boards: Floats, size: int, player: int, rows: Floats, marks: Ints, queue: Ints
) -> None:
    for i in range(len(rows)):
        planes = boards[i]
        for point in range(len(marks)):
            marks[point] = 0
        for point in range(len(marks)):
            if marks[point] < 0:
                continue
            colour = _colour(planes, point)
            n, liberties, borders = _flood(planes, size, point, marks, queue)
            if colour != _EMPTY:
                x = rows[i, (colour ^ player) * _EACH_SIDE :]
                x[_STONES + min(liberties, 3) - 1] += n / size
                x[_GROUPS + min(liberties, 3) - 1] += 2 / size
            elif borders in (1, 2):  # of one colour only
                x = rows[i, ((borders - 1) ^ player) * _EACH_SIDE :]
                x[_EYES] += 3 / size
                x[_TERRITORY] += min(n, size) / size


@inline
def _colour(planes: Floats, point: int) -> int:
    return 0 if planes[0, point] else 1 if planes[1, point] else _EMPTY


@inline
def _flood(planes: Floats, size: int, first: int, marks: Ints, queue: Ints) -> tuple[int, int, int]:
    """The size of the group or empty region, its liberties, and a bit for each colour beside it.

    Its points are marked −1, and a liberty is marked with the group's number so as to count once.
    """
    colour, done, n, liberties, borders = _colour(planes, first), 0, 1, 0, 0
    queue[0], marks[first] = first, -1
    while done < n:
        row, column = divmod(queue[done], size)
        done += 1
        for r, c in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if not (0 <= r < size and 0 <= c < size):
                continue
            point = r * size + c
            beside = _colour(planes, point)
            if beside == colour:
                if marks[point] >= 0:
                    queue[n], marks[point], n = point, -1, n + 1
            elif beside != _EMPTY:
                borders |= 1 << beside
            elif marks[point] not in (first + 1, -first - 2):
                liberties += 1
                marks[point] = first + 1 if marks[point] >= 0 else -first - 2
    return n, liberties, borders

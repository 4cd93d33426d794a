"""Features for checkers: the squares, and as in Samuel (1959), the pieces and the threats."""

from typing import Any

import numpy as np

from tdenvs.arrays import Floats
from tdenvs.compiled import inline, kernel

TRAINING = {"hidden": 32}
TRAINING_GAMES = 3_000

_EMPTY = 4  # after my men, my kings, their men and their kings
_COUNTS, _MY_TURN, _THREATS, _WIDTH = 128, 132, 133, 137


def suits(parameters: dict[str, Any]) -> bool:
    return parameters["rows"] == parameters["columns"] == 8 and not parameters.get("egocentric")


def describe(tensors: Floats, player: int, states: list[Any]) -> Floats:
    rows = np.zeros((len(tensors), _WIDTH))
    rows[:, _MY_TURN] = [state.current_player() == player for state in states]  # to jump again
    _describe(tensors.reshape(-1, 5, 64), player, rows)
    return rows


@inline
def _piece(planes: Floats, player: int, row: int, column: int) -> int:
    """What is on a square, or −1 off the board. The player's own men move towards row 0."""
    if not (0 <= row < 8 and 0 <= column < 8):
        return -1
    square = 63 - row * 8 - column if player else row * 8 + column
    for plane in range(4):
        if planes[plane, square]:
            return plane ^ 2 * player
    return _EMPTY


@kernel
def _describe(boards: Floats, player: int, rows: Floats) -> None:
    for i in range(len(rows)):
        planes, x = boards[i], rows[i]
        for square in range(32):
            row, column = square // 4, square % 4 * 2 + (square // 4 + 1) % 2
            piece = _piece(planes, player, row, column)
            if piece == _EMPTY:
                continue
            x[piece * 32 + square] = 0.5
            x[_COUNTS + piece] += 0.5
            side = piece // 2
            for down in (-1, 1):
                may_go = piece % 2 == 1 or down == 2 * side - 1
                for right in (-1, 1):
                    over = _piece(planes, player, row + down, column + right)
                    beyond = _piece(planes, player, row + 2 * down, column + 2 * right)
                    if may_go and over // 2 == 1 - side and beyond == _EMPTY:
                        x[_THREATS + 2 * side] = 1
                        x[_THREATS + 2 * side + 1] += 0.5

"""Features for chess, few enough for a linear model whose weights can be read."""

from typing import Any

import numpy as np

from tdenvs.arrays import Floats, Ints
from tdenvs.compiled import inline, kernel, subroutine

# Whichever piece pawns are promoted to gets the credit for mating. So without noise to try the
# others, a player that once prefers rooks never finds out about queens.
TRAINING = {
    "hidden": (),
    "squash": True,
    "gamma": 0.97,
    "lam": 0.8,
    "exploration": 0.05,
    "noise": 0.05,
    "learning_rate": 0.003,
    "halving_games": 100,
}
TRAINING_GAMES = 1_500

PIECES = ("queen", "rook", "bishop", "knight", "pawn")
"""The first five features are how many more of each the player has than the opponent."""

_KING, _QUEEN, _ROOK, _BISHOP, _KNIGHT, _PAWN, _EMPTY = range(7)
_LOOSE, _ATTACKED, _ADVANCE, _CENTRE, _ROOM, _WIDTH = 5, 10, 15, 16, 17, 18
_LINES = np.array([(0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])
_LEAPS = np.array([(1, 2), (2, 1), (-1, 2), (-2, 1), (1, -2), (2, -1), (-1, -2), (-2, -1)])


def suits(parameters: dict[str, Any]) -> bool:
    return True


def describe(tensors: Floats, player: int, states: list[Any]) -> Floats:
    rows = np.zeros((len(tensors), _WIDTH))
    # White is player 1 in OpenSpiel, but has the first plane of each pair.
    _describe(tensors.reshape(len(tensors), -1, 8, 8), 1 - player, rows, np.empty((8, 8), int))
    return rows


@kernel
def _describe(boards: Floats, me: int, rows: Floats, board: Ints) -> None:
    for i in range(len(rows)):
        x = rows[i]
        for plane in range(13):
            for rank in range(8):
                for file in range(8):
                    board[rank, file] = plane if boards[i, plane, rank, file] else board[rank, file]
        for rank in range(8):
            for file in range(8):
                kind, colour = divmod(board[rank, file], 2)
                if kind == _EMPTY:
                    continue
                sign = 1 if colour == me else -1
                if kind == _KING:
                    x[_CENTRE] += sign * (min(rank, 7 - rank) + min(file, 7 - file)) / 6
                    x[_ROOM] -= sign * _squares_denied(board, rank, file, 1 - colour) / 4
                    continue
                x[kind - 1] += sign
                if kind == _PAWN:
                    x[_ADVANCE] += sign * ((6 - rank if colour else rank - 1) / 5) ** 2
                if colour == me and _is_attacked(board, rank, file, 1 - me):
                    is_guarded = _is_attacked(board, rank, file, me)
                    x[(_ATTACKED if is_guarded else _LOOSE) + kind - 1] += 1


@inline
def _squares_denied(board: Ints, rank: int, file: int, by: int) -> int:
    """How many of the squares round a king are attacked."""
    count = 0
    for k in range(8):
        r, f = rank + _LINES[k, 0], file + _LINES[k, 1]
        count += 0 <= r < 8 and 0 <= f < 8 and _is_attacked(board, r, f, by)
    return count


@subroutine
def _is_attacked(board: Ints, rank: int, file: int, by: int) -> bool:
    for k in range(8):
        r, f = rank + _LEAPS[k, 0], file + _LEAPS[k, 1]
        if 0 <= r < 8 and 0 <= f < 8 and board[r, f] == 2 * _KNIGHT + by:
            return True
        for distance in range(1, 8):
            r, f = rank + distance * _LINES[k, 0], file + distance * _LINES[k, 1]
            if not (0 <= r < 8 and 0 <= f < 8):
                break
            kind, colour = divmod(board[r, f], 2)
            if kind == _EMPTY:
                continue
            slides = kind in (_QUEEN, _ROOK if k < 4 else _BISHOP)
            steps = kind == _KING or (kind == _PAWN and k >= 4 and _LINES[k, 0] == 2 * by - 1)
            if colour == by and (slides or (steps and distance == 1)):
                return True
            break
    return False

"""What the results of a game are worth: points for money, and winning chances in a match.

A *worth* is in points, or is the match winning chance less a half, so one side's is minus the
other's. *Normalised equity* rescales it, so that a single game at the present cube is worth ±1.
"""

import json
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import numpy as np

from tdenvs.arrays import Array, Floats, Ints
from tdenvs.backgammon.match_state import MatchState
from tdenvs.errors import InputError

LONGEST_MATCH = 25
LEVELS = 7
"""The cube as it is, doubled, redoubled and so on: five that a search reaches, and two more."""
CENTRED, MINE, THEIRS = range(3)
WON, LOST = range(2)

STAKES = np.dtype(
    [
        ("worths", np.float64, (LEVELS, 2, 3)),  # [level, won or lost, single to backgammon]
        ("away", np.int64, 2),  # zeros for money
        ("cube", np.int64),
        ("owner", np.int64),
        ("prices", np.float32, 4),  # of gammons and backgammons, won and lost; all 1 for money
        ("may_double", np.uint8, LEVELS),  # at each level, given the cube
        ("is_dead", np.uint8, LEVELS),
        ("jacoby", np.bool_),
        ("beavers", np.bool_),
    ],
    align=True,
)
"""A `MatchState` in numbers, for one side."""


@cache
def _table() -> dict[str, Any]:
    """Kazaross-XG2, by Neil Kazaross. The file holds its notice."""
    table: dict[str, Any] = json.loads(
        files(__package__).joinpath("kazaross-xg2.json").read_bytes()
    )
    return table


def winning_chance(away: int, their_away: int, post_crawford: bool = False) -> float:
    """Before a game, for the side that needs `away` points."""
    if min(away, their_away) <= 0:
        return float(away <= 0)
    check_length(max(away, their_away))
    if post_crawford and their_away == 1:
        return float(_table()["post_crawford"][away - 1])
    if post_crawford and away == 1:
        return 1 - float(_table()["post_crawford"][their_away - 1])
    return float(_table()["pre_crawford"][away - 1][their_away - 1])


def check_length(points: int) -> int:
    if points > LONGEST_MATCH:
        raise InputError(
            f"the match equity table ends at {LONGEST_MATCH} points, and a side needs {points}"
        )
    return points


def worth_of_result(state: MatchState, points: int) -> float:
    """For the side on roll, if it wins so many points in this game, or loses them if negative."""
    if not state.length:
        return points
    away, their_away = state.away
    after = away - max(points, 0), their_away + min(points, 0)
    return winning_chance(*after, post_crawford=min(away, their_away) == 1) - 0.5


def normalised(state: MatchState, worth: float) -> float:
    middle, unit = _scale(state)
    return (worth - middle) / unit


def worth_of_equity(state: MatchState, equity: float) -> float:
    """The inverse of `normalised`."""
    middle, unit = _scale(state)
    return middle + equity * unit


def _scale(state: MatchState) -> tuple[float, float]:
    won, lost = worth_of_result(state, state.cube), worth_of_result(state, -state.cube)
    return (won + lost) / 2, (won - lost) / 2


def normalised_all(stakes: Array, cases: Ints, worths: Floats) -> Floats:
    """`normalised` for an array of worths, each with its own row of the stakes."""
    won, lost = stakes["worths"][:, 0, :, 0][cases].T
    equities: Floats = (2 * worths - won - lost) / (won - lost)
    return equities


def tabulate(states: Sequence[MatchState]) -> tuple[Array, Ints]:
    """The distinct stakes, and the row of each state's side on roll. Row ^ 1 is its opponent's."""
    keys = [
        (s.length and s.away, s.cube, s.owner is not None and 1 + (s.owner != s.turn), s.max_cube,
         s.crawford, s.jacoby, s.beavers)
        for s in states
    ]  # fmt: skip
    rows = {key: 2 * n for n, key in enumerate(dict.fromkeys(keys))}
    stakes = np.frombuffer(bytearray(b"".join(map(_both_sides, rows))), STAKES)
    return stakes, np.array([rows[key] for key in keys], np.int64)


@lru_cache(maxsize=4096)
def _both_sides(key: tuple[Any, ...]) -> bytes:
    away, cube, owner, max_cube, crawford, jacoby, beavers = key
    length, score = (max(away), (max(away) - away[0], max(away) - away[1])) if away else (0, (0, 0))
    check_length(length)
    mine = MatchState(length, score).unchecked(cube=cube, max_cube=max_cube, crawford=crawford)
    stakes = np.zeros(2, STAKES)
    stakes["cube"], stakes["jacoby"], stakes["beavers"] = cube, jacoby, beavers
    stakes["owner"] = owner, -owner % 3
    cubes = [cube << level for level in range(LEVELS)]
    for row, state in zip(stakes, (mine, mine.turned()), strict=True):
        row["away"] = state.away if away else 0
        row["worths"] = [
            [[worth_of_result(state, sign * kind * c) for kind in (1, 2, 3)] for sign in (1, -1)]
            for c in cubes
        ]
        row["may_double"] = [not state.unchecked(cube=c).why_no_double for c in cubes]
        won, lost = row["worths"][0]
        row["prices"] = np.append(np.diff(won), -np.diff(lost)) * 2 / (won[0] - lost[0])
    # At 2-away 2-away the cube is turned at once, so nothing is gained by holding it.
    stakes["is_dead"] = ~stakes["may_double"].any(axis=0) | (away == (2, 2))
    return stakes.tobytes()

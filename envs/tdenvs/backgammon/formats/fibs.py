"""The FIBS board line and its replies, as GNU Backgammon uses them with an external player.

Side 0 is its player 1, whose checkers are the positive ones and move from point 24 to point 1.
"""

import re

import numpy as np

from tdenvs.arrays import Array
from tdenvs.backgammon.dice import roll_of
from tdenvs.backgammon.formats.ids import USUAL_MAX_CUBE
from tdenvs.backgammon.formats.written_plays import LEGAL, read_hops, replay
from tdenvs.backgammon.match_state import BEAVER, DOUBLE, RACCOON, MatchState
from tdenvs.backgammon.position import Play, Position
from tdenvs.backgammon.referee import CubeChoice
from tdenvs.backgammon.rules import BAR, MAX_RESULTS, OFF, sides
from tdenvs.errors import InputError
from tdenvs.games.states import new_states

CUBE_REPLIES: dict[CubeChoice, str] = {
    "roll": "roll",
    "double": "double",
    "take": "take",
    "pass": "drop",
    "beaver": "beaver",
}
_FRAME = [1, -1, 0, BAR]  # the positive side's colour, direction, home and bar
_N_NUMBERS = 50
_LINE = re.compile(rf"board:.*:.*?((?::-?[0-9]{{1,9}}){{{_N_NUMBERS}}})")


def board_line(board: Array, state: MatchState) -> str:
    """For 64 cells, seen from the state's side on roll. It has no place for the rules of money."""
    positive, negative = sides(board, state.turn)
    owner = 1 - state.turn if state.offered > DOUBLE else state.owner
    order = 1 if state.decider != state.turn else -1
    dice = state.dice or (0, 0)
    fields = (
        *("player1", "player0")[::order],
        state.length,
        *state.score[::order],
        -negative[BAR],
        *(positive[point] - negative[BAR - point] for point in range(1, BAR)),
        positive[BAR],
        1 - 2 * state.turn,
        *dice,
        *dice,
        state.cube << max(state.offered - 1, 0),
        int(owner != 1),
        int(owner != 0),
        int(state.offered > 0),
        *_FRAME,
        *(side[place] for place in (OFF, BAR) for side in (positive, negative)),
        0,  # how many checkers can move, and whether the play is forced: neither is ever set
        0,
        int(state.length > 0 and min(state.away) == 1 and not state.crawford),
        int(not state.crawford),
    )
    return f"board:{':'.join(map(str, fields))}"


def read_board_line(
    line: str, *, jacoby: bool = False, beavers: bool = False, after_beaver: bool = False
) -> tuple[Position, MatchState]:
    """The position, seen from the side on roll, and its state. The rules count only for money.

    A raccoon looks like a beaver, so `after_beaver` says that this line answers one.
    """
    found = _LINE.fullmatch(line.strip(" \t\r\n\0"))
    if not found:
        raise InputError(
            f'a board line is "board", two names and {_N_NUMBERS} whole numbers, with colons '
            f"between them, not {line[:40]!r}"
        )
    numbers = list(map(int, found[1][1:].split(":")))
    (length, *score), points, (colour, *dice) = numbers[:3], numbers[3:29], numbers[29:32]
    (cube, *may_double, is_offered), frame = numbers[34:38], numbers[38:42]
    if frame != _FRAME or points[0] > 0 or points[BAR] < 0:
        raise InputError("the positive checkers must move from 24 to 1, and have their bar last")
    if abs(colour) != 1 or not {*may_double, is_offered} <= {0, 1}:
        raise InputError("the turn must be 1 or -1, and the cube's three flags 0 or 1")
    turn = int(colour < 0)
    positive = {point: n for point, n in enumerate(points) if n > 0}
    negative = {BAR - point: -n for point, n in enumerate(points) if n < 0}
    position = Position(*(positive, negative)[::colour])
    position.check_goes_on()

    owner = None if may_double[0] == may_double[1] else may_double.index(1)
    offered = is_offered
    if is_offered and owner == 1 - turn and not length:
        offered = RACCOON if after_beaver else BEAVER
        cube >>= offered - 1
        owner = turn if cube > 1 else None
    state = MatchState(
        length,
        (score[0], score[1]) if offered % 2 else (score[1], score[0]),
        cube=cube,
        owner=owner,
        turn=turn,
        dice=(dice[0], dice[1]) if any(dice) else None,
        offered=offered,
        crawford=length > 0 and max(score) == length - 1 and not any(numbers[-2:]),
        jacoby=jacoby and not length,
        beavers=(beavers or offered > DOUBLE) and not length,
        max_cube=max(USUAL_MAX_CUBE, min(cube << offered, 1 << 15)),
    )
    return position, state


def play_reply(play: Play) -> str:
    """One hop for each die, as in "bar/22 6/off". It is empty when nothing can move."""
    names = {BAR: "bar", OFF: "off"}
    return " ".join(f"{names.get(a, a)}/{names.get(b, b)}" for a, b, _, _ in play.steps)


def read_play_reply(board: Array, dice: tuple[int, int], reply: str) -> Array:
    """The afterstate of a play in standard notation, if it is legal."""
    hops = np.frombuffer(bytearray(read_hops(reply)), np.uint8)[None]
    side, roll, results = np.zeros(1, np.int64), np.array([roll_of(dice)]), new_states(1)
    _, verdict = replay(board, side, roll, hops, new_states(1), results, new_states(MAX_RESULTS))
    if verdict != LEGAL:
        raise InputError(f"{reply[:40]!r} is not a legal play of {dice[0]}-{dice[1]}")
    result: Array = results[0]
    return result

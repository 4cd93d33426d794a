"""GNU Backgammon's Position and Match IDs, and eXtreme Gammon's XGID.

Side 0 is XG's upper-case player and GNU Backgammon's player 1, who both sit at the bottom.
"""

import base64
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tdenvs.backgammon.dice import parse_dice
from tdenvs.errors import InputError

if TYPE_CHECKING:
    from tdenvs.backgammon.match_state import MatchState

USUAL_MAX_CUBE = 1024
_LONGEST = 100_000
_INVISIBLE = re.compile(r"[\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
_XGID = re.compile(
    r"(?:XGID ?[=:]? ?|(?<![-\w]))([-a-oA-O]{26}) ?: ?(\d{1,4}) ?: ?(-?[01]) ?: ?(-?1) ?: ?"
    r"(\d\d|[DBR])((?: ?: ?\d{1,9})*)(?!\d)",
    re.IGNORECASE,
)
_GNUBG = re.compile(
    r"(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{14})(?![A-Za-z0-9+/])(?:==)?"
    r"(?:(?P<joint> ?: ?|[^A-Za-z0-9+/]{0,9}Match[- ]?ID[ :=*]*|,? )(?P<match>[A-Za-z0-9+/]+))?",
    re.IGNORECASE,
)
_OFFERS = "DBR"
_MATCH_BITS = {
    "doublings": 4,
    "owner": 2,
    "turn": 1,
    "crawford": 1,
    "game": 3,
    "decider": 1,
    "doubled": 1,
    "resigned": 2,
    "first_die": 3,
    "second_die": 3,
    "length": 15,
    "their_score": 15,
    "score": 15,
    "no_jacoby": 1,
}
_CENTRED, _PLAYING = 3, 1


class Reading(NamedTuple):
    """What an ID says. Each side is 25 counts: its own points 1 to 24, then its bar."""

    on_roll: list[int]
    opponent: list[int]
    state: dict[str, Any]
    """The arguments of its `MatchState`, unchecked."""
    text: str
    """The ID, without what stood around it."""


def read_id(text: str) -> Reading:
    """Find the Position ID, "PositionID:MatchID" or XGID in a text."""
    if not isinstance(text, str) or len(text) > _LONGEST:
        raise InputError(f"a position is a Position ID or an XGID, not {text!r:.60}")
    words = _INVISIBLE.sub("", text).split()
    plain = " ".join(words)
    # A line break may fall anywhere in an ID that stands alone.
    whole = _XGID.fullmatch("".join(words)) if len(words) > 1 else None
    matches = [whole] if whole and not _XGID.search(plain) else list(_XGID.finditer(plain))
    xgids = list(map(_read_xgid, matches))
    others = list(_gnubg_ids(_XGID.sub(" ", plain), is_needed=not xgids))
    if found := xgids + others:
        first = max(xgids or others, key=lambda each: len(each.state))
        for other in found:
            is_comparable = len(other.state) == len(first.state)
            if other[:2] != first[:2] or (is_comparable and other.state != first.state):
                raise InputError(f"the text has two IDs, {first.text} and {other.text}: give one")
        return first
    shown = plain[:120]
    if re.search("[–—]", plain) and re.search(r":\d+:-?[01]:", plain):
        raise InputError(  # a dash may stand for one hyphen, two or three
            f"{shown!r} has dashes in place of hyphens, as editors and blogs make them: "
            "copy the ID from the program that made it"
        )
    raise InputError(
        f"{shown!r} is neither a Position ID (14 characters, as in 4HPwATDgc/ABMA) nor an "
        "XGID (as in XGID=-b----E-C---eE---c-e----B-:0:0:1:41:0:0:0:0:10)"
    )


def position_id(on_roll: Sequence[int], opponent: Sequence[int]) -> str:
    bits = "".join("1" * count + "0" for count in (*opponent, *on_roll))
    return _encoded(int(bits[::-1], 2), 10)


def match_id(state: "MatchState") -> str:
    """It has no place for the cube's limit or for whether beavers are allowed."""
    owner = 1 - state.turn if state.offered > 1 else state.owner
    first_die, second_die = state.dice or (0, 0)
    fields = {
        "doublings": state.cube.bit_length() - 1 + max(state.offered - 1, 0),
        "owner": _CENTRED if owner is None else 1 - owner,
        "turn": 1 - state.turn,
        "crawford": state.crawford,
        "game": _PLAYING,
        "decider": 1 - (state.decider ^ bool(state.resigned)),
        "doubled": state.offered > 0,
        "resigned": state.resigned,
        "first_die": first_die,
        "second_die": second_die,
        "length": state.length,
        "their_score": state.score[1],
        "score": state.score[0],
        "no_jacoby": not state.jacoby,
    }
    number = 0
    for name, width in reversed(_MATCH_BITS.items()):
        number = number << width | min(fields[name], (1 << width) - 1)
    return _encoded(number, 9)


def xgid(on_roll: Sequence[int], opponent: Sequence[int], state: "MatchState") -> str:
    bottom, top = (opponent, on_roll) if state.turn else (on_roll, opponent)
    upper = ["-ABCDEFGHIJKLMNO"[count] for count in (0, *bottom)]
    lower = ["-abcdefghijklmno"[count] for count in (*reversed(top), 0)]
    fields = (
        "".join(map(max, upper, lower)),  # a letter sorts after the dash
        state.cube.bit_length() - 1,
        0 if state.owner is None else 1 - 2 * state.owner,
        1 - 2 * state.turn,
        _OFFERS[state.offered - 1] if state.offered else "{}{}".format(*state.dice or (0, 0)),
        *state.score,
        int(state.crawford) if state.length else state.jacoby + 2 * state.beavers,
        state.length,
        state.max_cube.bit_length() - 1,
    )
    return f"XGID={':'.join(map(str, fields))}"


def _encoded(number: int, size: int) -> str:
    return base64.b64encode(number.to_bytes(size, "little")).decode().rstrip("=")


def _decoded(encoded: str) -> int:
    return int.from_bytes(base64.b64decode(encoded + "=="), "little")


def _gnubg_ids(text: str, is_needed: bool) -> Iterator[Reading]:
    """A long word looks like a Position ID too, but describes no board."""
    found = list(_GNUBG.finditer(text))
    readings = list(filter(None, map(_read_gnubg, found)))
    suspects = [each[1] for each in found if not each[1][1:].islower() or not each[1].isalpha()]
    if is_needed and suspects and not readings:
        raise InputError(
            f"the Position ID {suspects[0]} does not describe a board: is it mistyped?"
        )
    yield from readings


def _read_gnubg(found: re.Match[str]) -> Reading | None:
    position, joint, match = found.groups()
    counts = [len(run) for run in f"{_decoded(position):080b}"[::-1].split("0")]
    opponent, on_roll = counts[:25], counts[25:50]
    if len(counts) <= 50 or position_id(on_roll, opponent) != position:
        return None
    is_announced = match and joint not in (" ", ", ") and (joint.strip() != ":" or len(match) > 8)
    if is_announced and len(match) != 12:
        raise InputError(f"the Match ID {match[:40]} must have 12 characters: is it mistyped?")
    if not is_announced and (not match or len(match) != 12 or match[1:].islower()):
        return Reading(on_roll, opponent, {"max_cube": 1}, position)
    return Reading(on_roll, opponent, _read_match_id(match), f"{position}:{match}")


def _read_match_id(text: str) -> dict[str, Any]:
    number, bits = _decoded(text), dict[str, int]()
    for name, width in _MATCH_BITS.items():
        number, bits[name] = divmod(number, 1 << width)
    turn, cube, dice = (
        1 - bits["turn"],
        1 << bits["doublings"],
        (bits["first_die"], bits["second_die"]),
    )
    owner = None if bits["owner"] == _CENTRED else 1 - bits["owner"]
    is_beaver = bool(bits["doubled"]) and bits["decider"] == bits["turn"] and cube > 1
    if is_beaver:
        cube, owner = cube // 2, turn if cube > 2 else None
    return {
        "length": bits["length"],
        "score": (bits["score"], bits["their_score"]),
        "cube": cube,
        "owner": owner,
        "turn": turn,
        "dice": parse_dice(dice) if any(dice) else None,
        "offered": bits["doubled"] + is_beaver,
        "resigned": bits["resigned"],
        "crawford": bool(bits["crawford"]),
        "jacoby": not (bits["no_jacoby"] or bits["length"]),
        "beavers": is_beaver,
        "max_cube": max(USUAL_MAX_CUBE, cube),
    }


def _read_xgid(found: re.Match[str]) -> Reading:
    board, doublings, owner, turn, dice, rest = found.groups()
    if board[0].isupper() or board[25].islower():
        raise InputError(f"the XGID's board {board} has a checker on the other side's bar")
    upper = [ord(letter) - 64 if letter.isupper() else 0 for letter in board[1:]]
    lower = [ord(letter) - 96 if letter.islower() else 0 for letter in board[24::-1]]
    numbers = [int(field) for field in rest.split(":")[1:]] or [0] * 4
    if len(numbers) < 4:
        raise InputError(f"{found[0]} is cut short: the score and the match length must follow")
    mine, theirs, rules, length, *limit = numbers
    state = {
        "length": length,
        "score": (mine, theirs),
        "cube": 1 << min(int(doublings), 62),
        "owner": {1: 0, -1: 1}.get(int(owner)),
        "turn": int(turn != "1"),
        "dice": parse_dice(dice) if dice.isdigit() and dice != "00" else None,
        "offered": _OFFERS.find(dice.upper()) + 1,
        "crawford": bool(length and rules),
        "jacoby": bool(not length and rules & 1),
        "beavers": bool(not length and rules & 2),
        "max_cube": 1 << min(limit[0], 15) if limit else USUAL_MAX_CUBE,
    }
    return Reading(*((lower, upper) if state["turn"] else (upper, lower)), state, found[0])

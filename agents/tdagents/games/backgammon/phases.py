"""The phases of a game, by which a review splits a player's errors."""

from tdenvs.backgammon.position import Position
from tdenvs.backgammon.rules import BAR

PHASES = "opening", "middle game", "end game", "race", "bear-off"
OPENING_TURNS = 10
_HOME = 6


def phase_of(position: Position, turns_played: int) -> str:
    """The end game has contact, and a side that is bearing off. The last two have no contact."""
    mine, theirs = (len(bytes(s).rstrip(b"\0")) - 1 for s in (position.on_roll, position.opponent))
    if mine + theirs < BAR:  # the rearmost checkers have passed each other
        return "race" if mine > _HOME else "bear-off"
    if min(mine, theirs) <= _HOME:
        return "end game"
    return "opening" if turns_played < OPENING_TURNS else "middle game"

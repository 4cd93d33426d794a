"""Positions and plays as Python objects. Nothing impossible gets past here to the rules."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from tdenvs.arrays import Array
from tdenvs.backgammon.dice import DICE, Dice, roll_of
from tdenvs.backgammon.formats import ids
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.notation import Step, notation, steps_between
from tdenvs.backgammon.render.picture import picture
from tdenvs.backgammon.render.text_board import text_board
from tdenvs.backgammon.rules import BAR, CHECKERS, HALF, OFF, pip_count
from tdenvs.errors import InputError, whole_number
from tdenvs.games.checks import checked_states
from tdenvs.games.states import legal_results, outcomes


class Position:
    """An immutable backgammon board, seen from the player on roll.

    Each side is given as {point: checkers}, in its own numbering. 25 is the bar, and the rest of
    its 15 checkers are off.
    """

    __slots__ = ("_cells",)
    game = BACKGAMMON

    def __init__(self, on_roll: Mapping[int, int], opponent: Mapping[int, int]) -> None:
        """Each side is {point: checkers} in its own numbering, with 25 for the bar.

        The rest of its 15 checkers are borne off.
        """
        mine, theirs = _side("the player on roll", on_roll), _side("the opponent", opponent)
        for point in range(1, BAR):
            if mine[point] and theirs[BAR - point]:
                raise InputError(f"impossible position: both sides are on the {point}-point")
        if mine[OFF] == CHECKERS:
            raise InputError(
                "the game is over: the player on roll has no checkers left"
                if theirs[OFF] < CHECKERS
                else "impossible position: the board is empty"
            )
        if all(side[BAR] and min(side[1:7]) >= 2 for side in (mine, theirs)):
            raise InputError("impossible position: both sides are on the bar against closed boards")
        self._cells = bytes(mine + theirs)

    @classmethod
    def start(cls) -> Self:
        """The opening position."""
        return cls.unchecked(BACKGAMMON.start)

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a Position ID, "PositionID:MatchID" or an XGID, wherever it stands in the text."""
        reading = ids.read_id(text)
        return cls(dict(enumerate(reading.on_roll, 1)), dict(enumerate(reading.opponent, 1)))

    @classmethod
    def from_state(cls, state: Array) -> Self:
        """From the 64 cells that the compiled rules work on."""
        return cls.unchecked(checked_states(BACKGAMMON, [state])[0])

    @classmethod
    def unchecked(cls, state: Array) -> Self:
        """From a state that the rules produced."""
        position = cls.__new__(cls)
        position._cells = state.tobytes()
        return position

    @property
    def state(self) -> Array:
        """A copy of the 64 cells that the compiled rules work on."""
        return np.frombuffer(bytearray(self._cells), np.uint8)

    @property
    def on_roll(self) -> tuple[int, ...]:
        """The checkers of the player on roll: off, on points 1 to 24, and on the bar."""
        return tuple(self._cells[: BAR + 1])

    @property
    def opponent(self) -> tuple[int, ...]:
        """Like `on_roll`, in the opponent's own numbering."""
        return tuple(self._cells[HALF : HALF + BAR + 1])

    @property
    def id(self) -> str:
        """GNU Backgammon's Position ID."""
        return ids.position_id(self.on_roll[1:], self.opponent[1:])

    @property
    def xgid(self) -> str:
        """As in a money game. `MatchState.xgid` gives it with any cube and score."""
        return MatchState().xgid(self)

    @property
    def pips(self) -> tuple[int, int]:
        """The pip counts of the player on roll and of the opponent."""
        return pip_count(self.on_roll), pip_count(self.opponent)

    @property
    def is_over(self) -> bool:
        return self._cells[HALF + OFF] == CHECKERS

    @property
    def outcome(self) -> int | None:
        """None until the game ends; then −1, −2 or −3, since the loser is left on roll."""
        return int(outcomes(BACKGAMMON, self.state[None])[0]) if self.is_over else None

    def turned(self) -> Self:
        """The same board, with the other player on roll."""
        return self.unchecked(np.roll(self.state, HALF))

    def plays(self, dice: Iterable[int] | str) -> list["Play"]:
        """The legal plays, one for each distinct result. A stuck player has one empty play."""
        roll = self.check_turn(dice)
        return [self.play_to(row, roll) for row in legal_results(BACKGAMMON, self.state, roll)]

    def check_turn(self, dice: Iterable[int] | str) -> int:
        """The number of the roll, if these are dice and there is a turn to play."""
        self.check_goes_on()
        return roll_of(dice)

    def check_goes_on(self) -> None:
        if self.is_over:
            raise InputError(f"the game is over in {self.id}: one side has borne off every checker")

    def play_to(self, result: Array, roll: int) -> "Play":
        """The play that leaves a state which the rules gave for this roll."""
        return Play(self, DICE[roll], Position.unchecked(result))

    def __bytes__(self) -> bytes:
        return self._cells

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Position) and self._cells == other._cells

    def __hash__(self) -> int:
        return hash(self._cells)

    def __repr__(self) -> str:
        return f"Position.parse({self.id!r})"

    def __str__(self) -> str:
        return text_board(self.on_roll, self.opponent)

    def _repr_svg_(self) -> str:
        return picture(self.on_roll, self.opponent).svg()


class Play(NamedTuple):
    """A whole turn. `str` gives its standard notation, which is empty when nothing can move."""

    position: Position
    dice: Dice
    result: Position
    """The position that it leaves, with the opponent on roll."""

    @property
    def steps(self) -> tuple[Step, ...]:
        """One step for each die played, in a legal order."""
        return steps_between(self.position.state, self.result.state, self.dice)

    def __str__(self) -> str:
        return notation(self.steps)

    def __repr__(self) -> str:
        return f"<Play {self.dice[0]}-{self.dice[1]}: {str(self) or 'cannot move'}>"


def _side(who: str, checkers: Mapping[int, int]) -> list[int]:
    if not isinstance(checkers, Mapping):
        raise InputError("each side is {point: checkers}; for an ID, use Position.parse")
    counts = [0] * HALF
    for point, n in checkers.items():
        if type(n) is not int or type(point) is not int or n < 0 or not OFF < point <= BAR:
            point, n = whole_number("a point", point, 1, BAR), whole_number("a count", n)
        counts[point] = n
    if sum(counts) > CHECKERS:
        raise InputError(f"impossible position: {who} has {sum(counts)} checkers, not 15 at most")
    counts[OFF] = CHECKERS - sum(counts)
    return counts

"""The cube and the score."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

from tdenvs.backgammon.dice import Dice, parse_dice
from tdenvs.backgammon.formats import ids
from tdenvs.errors import InputError, whole_number

if TYPE_CHECKING:
    from tdenvs.backgammon.position import Position

DOUBLE, BEAVER, RACCOON = 1, 2, 3
_LARGEST = 1 << 15  # all that a Match ID can hold


@dataclass(frozen=True)
class MatchState:
    """The cube, the score, the dice and the rules. By default, the start of a money game.

    The sides are 0 and 1, and a `Position` that goes with it is seen from side `turn`.
    """

    length: int = 0
    """The points that win the match, or 0 for money."""
    score: tuple[int, int] = (0, 0)
    _: KW_ONLY
    cube: int = 1
    """Its value before any offer that awaits an answer."""
    owner: int | None = None
    """The side that owns the cube, or None while it is centred."""
    turn: int = 0
    """The side on roll."""
    dice: Dice | None = None
    offered: int = 0
    """1 while the side on roll's double awaits an answer, 2 a beaver and 3 a raccoon."""
    resigned: int = 0
    """1 to 3 while a resignation of a single game, a gammon or a backgammon awaits an answer."""
    crawford: bool = False
    """Whether this is the Crawford game, in which nobody may double."""
    jacoby: bool = False
    """For money: gammons count only once the cube has been turned."""
    beavers: bool = False
    """For money: the taker may redouble at once, and keep the cube."""
    max_cube: int = ids.USUAL_MAX_CUBE
    """1 makes the game cubeless."""

    def __post_init__(self) -> None:
        if not isinstance(self.score, tuple | list) or len(self.score) != 2:
            raise InputError(f"the score is a pair of points, such as (2, 4), not {self.score!r}")
        vars(self).update(
            length=whole_number("the match length", self.length, 0, _LARGEST - 1),
            score=tuple(whole_number("a score", points) for points in self.score),
            cube=_power_of_two("the cube", self.cube),
            max_cube=_power_of_two("the cube's limit", self.max_cube),
            owner=None if self.owner is None else whole_number("owner", self.owner, 0, 1),
            turn=whole_number("turn", self.turn, 0, 1),
            dice=None if self.dice is None else parse_dice(self.dice),
            offered=whole_number("offered", self.offered, 0, RACCOON),
            resigned=whole_number("resigned", self.resigned, 0, 3),
            **{rule: bool(getattr(self, rule)) for rule in ("crawford", "jacoby", "beavers")},
        )
        if fault := self._fault_of_score() or self._fault_of_cube():
            raise InputError(fault)

    @classmethod
    def parse(cls, text: str) -> Self:
        """From an XGID or "PositionID:MatchID". A bare Position ID is a cubeless money game."""
        return cls(**ids.read_id(text).state)

    def xgid(self, position: "Position") -> str:
        """eXtreme Gammon's ID of this position, with this cube and score."""
        return ids.xgid(position.on_roll[1:], position.opponent[1:], self)

    @property
    def id(self) -> str:
        """GNU Backgammon's Match ID."""
        return ids.match_id(self)

    @property
    def away(self) -> tuple[int, int]:
        """The points that the side on roll and its opponent still need, in a match."""
        return self.length - self.score[self.turn], self.length - self.score[1 - self.turn]

    @property
    def decider(self) -> int:
        """The side that must act: the one on roll, unless its offer awaits an answer."""
        return self.turn ^ self.offered % 2

    @property
    def is_cubeless_money(self) -> bool:
        return not self.length and self.max_cube == 1 and not self.jacoby

    @property
    def why_no_double(self) -> str | None:
        """Why the side on roll has no cube decision on this turn, or None if it has one."""
        if self.owner == 1 - self.turn:
            return "the opponent owns the cube"
        if self.crawford:
            return "this is the Crawford game"
        if self.cube >= self.max_cube:
            return "the game has no cube" if self.max_cube == 1 else "the cube is at its limit"
        if self.length and self.away[0] <= self.cube:
            return "the cube is dead, since a win takes the match already"
        return None

    @property
    def may_beaver(self) -> bool:
        """Whether the decider may answer by turning the cube again."""
        has_room = self.cube << self.offered < self.max_cube
        return self.beavers and DOUBLE <= self.offered < RACCOON and has_room

    def points_for(self, kind: int) -> int:
        """What a single game (1), a gammon (2) or a backgammon (3) is worth."""
        return self.cube * (1 if self.jacoby and self.owner is None else kind)

    def taken(self) -> Self:
        """After the offer is taken, or a double if none has been made yet."""
        cube = self.cube << max(self.offered, DOUBLE)
        return self.unchecked(cube=cube, owner=1 - self.turn, offered=0, dice=None)

    def turned(self) -> Self:
        """With the other side about to roll."""
        return self.unchecked(turn=1 - self.turn, dice=None)

    def unchecked(self, **changes: Any) -> Self:
        """`dataclasses.replace`, ten times as fast, for a change that the rules made."""
        state = object.__new__(type(self))
        vars(state).update(vars(self), **changes)
        return state

    def __str__(self) -> str:
        return self.describe(("X", "O") if self.turn == 0 else ("O", "X"))

    def describe(self, names: tuple[str, str]) -> str:
        """In words, with these names for sides 0 and 1."""
        if self.length:
            sides = self.turn, 1 - self.turn
            score = ", ".join(f"{names[side]} {self.score[side]}" for side in sides)
            parts = [f"{self.length}-point match, {score}"]
            if self.length > 1 and min(self.away) == 1:
                parts.append("the Crawford game" if self.crawford else "after the Crawford game")
        else:
            parts = ["Money game", *["Jacoby rule"] * self.jacoby, *["beavers"] * self.beavers]
        if self.max_cube == 1:
            parts.append("no cube")
        elif self.owner is not None:
            parts.append(f"cube on {self.cube}, owned by {names[self.owner]}")
        elif not self.crawford:
            parts.append("cube centred" + f" on {self.cube}" * (self.cube > 1))
        return "; ".join(parts)

    def _fault_of_score(self) -> str | None:
        score = "{}-{}".format(*self.score)
        if self.length and max(self.score) >= self.length:
            return f"impossible score: at {score}, a {self.length}-point match is over"
        if self.crawford and (not self.length or min(self.away) != 1):
            return "impossible score: in the Crawford game a side is 1 point from winning"
        if self.length and (self.jacoby or self.beavers):
            return "the Jacoby rule and beavers are for money games, and not for a match"
        return None

    def _fault_of_cube(self) -> str | None:
        if self.cube << self.offered > self.max_cube:
            return f"impossible cube: it would pass its limit of {self.max_cube}"
        if self.crawford and (self.cube > 1 or self.owner is not None or self.offered):
            return "impossible cube: nobody may double in the Crawford game"
        if self.length and (self.cube > 1) != (self.owner is not None):
            return "impossible cube: in a match it is centred on 1, and has an owner once turned"
        if self.offered and (self.dice or self.owner == 1 - self.turn):
            return "impossible cube: a double comes before the roll, from a side that has the cube"
        if self.offered > DOUBLE and not self.beavers:
            return "impossible cube: this game has no beavers"
        return None


def check_state(state: object) -> MatchState:
    if not isinstance(state, MatchState):
        raise InputError(f"expected a MatchState, as from MatchState.parse(...), not {state!r:.60}")
    return state


def _power_of_two(name: str, value: object) -> int:
    if (number := whole_number(name, value, 1, _LARGEST)).bit_count() != 1:
        raise InputError(f"{name} must be 1, 2, 4, 8 or a higher power of two, not {number}")
    return number

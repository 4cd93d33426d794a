"""What a match file records."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self, overload

import numpy as np

from tdenvs.arrays import Array, Ints
from tdenvs.backgammon.dice import Dice, roll_of
from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.position import Play, Position
from tdenvs.compiled.cells import CELLS


class Turn(NamedTuple):
    """One side's roll and play."""

    side: int
    """Who played: 0 is the left column and 1 the right."""
    play: Play

    @property
    def position(self) -> Position:
        return self.play.position

    @property
    def dice(self) -> Dice:
        return self.play.dice


@dataclass(frozen=True, eq=False, repr=False)
class Turns(Sequence[Turn]):
    """A game's turns, kept as arrays so that players and learners can take them all at once."""

    sides: Ints
    states: Array
    rolls: Ints
    results: Array
    lines: Sequence[int] = ()
    """Where each turn stands in its file, if it came from one."""

    @classmethod
    def of(cls, turns: Iterable[Turn]) -> Self:
        listed = list(turns)
        return cls(
            np.array([turn.side for turn in listed], np.int64),
            np.array([turn.position.state for turn in listed], np.uint8).reshape(-1, CELLS),
            np.array([roll_of(turn.dice) for turn in listed], np.int64),
            np.array([turn.play.result.state for turn in listed], np.uint8).reshape(-1, CELLS),
        )

    @classmethod
    def joined(cls, parts: Iterable["Turns"]) -> Self:
        """The turns of several games, one after another."""
        columns = [(p.sides, p.states, p.rolls, p.results) for p in [*parts] or [cls.of([])]]
        sides, states, rolls, results = map(np.concatenate, zip(*columns, strict=True))
        return cls(sides, states, rolls, results)

    def __len__(self) -> int:
        return len(self.sides)

    @overload
    def __getitem__(self, index: int) -> Turn: ...
    @overload
    def __getitem__(self, index: slice) -> list[Turn]: ...
    def __getitem__(self, index: int | slice) -> Turn | list[Turn]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        position = Position.unchecked(self.states[index])
        play = position.play_to(self.results[index], self.rolls[index])
        return Turn(int(self.sides[index]), play)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{len(self)} turns>"


CubeVerb = Literal["double", "take", "drop", "beaver", "raccoon"]


class CubeAction(NamedTuple):
    """A double or an answer to one, and where it falls among the turns."""

    side: int
    action: CubeVerb
    value: int
    """The stake that is offered or answered."""
    after_turns: int
    """How many turns had been played."""


@dataclass(frozen=True)
class RecordedGame:
    """One game of a match: its turns, its cube actions and its result."""

    number: int
    players: tuple[str, str]
    score: tuple[int, int]
    """Before this game."""
    turns: Turns
    cube_actions: tuple[CubeAction, ...] = ()
    winner: int | None = None
    """A side, or None if the game is unfinished."""
    points: int = 0
    start: MatchState | None = field(default=None, compare=False)
    """The cube and the rules with which it began, if the match's header does not give them."""


@dataclass(frozen=True)
class Match:
    """A recorded match or money session, as `read_match` gives it."""

    games: Sequence[RecordedGame]
    length: int = 0
    """The points that win the match, or 0 for a money session."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """The header's entries, such as Site and EventDate."""
    faults: tuple[str, ...] = ()
    """What was odd in its file, such as an illegal play, each with its game and line."""
    is_whole: bool = True
    """False if a fault cost a game, or a part of one."""

    @property
    def players(self) -> tuple[str, str]:
        return self.games[0].players


def first_states(match: Match) -> Iterator[MatchState]:
    """The cube, the score and the rules with which each game began.

    What the games show wins over the tags. The states are as the file has them, and unchecked.
    """
    rules, last = _rules(match), None
    has_crawford_rule = _is_on(match, "crawford") is not False
    for game in match.games:
        is_sequel = last is not None and last.number < game.number
        was_at_match_point = last is not None and is_sequel and max(last.score) == match.length - 1
        is_crawford = min(game.score) < max(game.score) == match.length - 1
        is_crawford &= has_crawford_rule and not (was_at_match_point or game.cube_actions)
        # For money, automatic doubles show only in the stake of the first double.
        cube = max(game.cube_actions[0].value // 2, 1) if game.cube_actions else 1
        cube = 1 if match.length else cube
        state = game.start or rules.unchecked(crawford=is_crawford, cube=cube)
        yield state.unchecked(score=game.score)
        last = game


def _rules(match: Match) -> MatchState:
    actions = [action for game in match.games for action in game.cube_actions]
    rules, limit = MatchState(), _tag(match, "cubelimit")
    if match.tags == {"Site": "tdlab"} and not match.length:
        limit = "1"  # the board of release 0.1.0 had no cube, and did not say so
    most = int(limit) if limit.isdecimal() and len(limit) < 6 and int(limit) else rules.max_cube
    most = max([most, *(action.value for action in actions)])
    rules = rules.unchecked(length=match.length, max_cube=1 << min(most.bit_length() - 1, 15))
    if match.length:
        return rules
    jacoby = _is_on(match, "jacoby")
    if jacoby is None:  # GNU Backgammon's .mat files do not say
        jacoby = any(map(_is_gammon_worth_one, match.games))
    beavers = _is_on(match, "beaver") or any(action.action == "beaver" for action in actions)
    return rules.unchecked(jacoby=jacoby and most > 1, beavers=beavers)


def _is_gammon_worth_one(game: RecordedGame) -> bool:
    outcome = game.turns and Position.unchecked(game.turns.results[-1]).outcome
    return game.points == 1 and outcome in (-2, -3)


def _tag(match: Match, name: str) -> str:
    """Sites differ in case and spacing, and in words such as "Rule" after the name."""
    found = (v for tag, v in match.tags.items() if tag.lower().replace(" ", "").startswith(name))
    return next(found, "").strip().lower()


def _is_on(match: Match, name: str) -> bool | None:
    value = _tag(match, name)
    return value not in ("off", "no", "false", "0") if value else None

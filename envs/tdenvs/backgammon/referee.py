"""The flow of a game and of a match. The caller throws the dice, and makes the decisions."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

from tdenvs.backgammon.dice import parse_dice
from tdenvs.backgammon.match_state import DOUBLE, MatchState, check_state
from tdenvs.backgammon.position import Play, Position
from tdenvs.backgammon.records import CubeAction, CubeVerb, Match, RecordedGame, Turn, Turns
from tdenvs.errors import InputError, whole_number

Phase: TypeAlias = Literal["opening", "roll", "answer", "play", "game over", "match over"]
CubeChoice: TypeAlias = Literal["roll", "double", "take", "pass", "beaver"]

_AWAITED: dict[Phase, str] = {
    "opening": "the game has not started",
    "roll": "the side on roll must roll or double",
    "answer": "a double awaits its answer",
    "play": "the dice must be played",
    "game over": "the game is over",
    "match over": "the match is over",
}


class GameResult(NamedTuple):
    winner: int
    points: int
    """With the cube. They may be more than the match needs."""
    kind: int
    """1 for a single game, 2 for a gammon and 3 for a backgammon."""
    ending: Literal["borne off", "passed", "resigned"]


class MatchReferee:
    """Keeps the position, the cube, the score and the record. A refused action changes nothing.

    `state` gives the rules and the first score. A money session has no end.
    """

    def __init__(self, state: MatchState, *, crawford_rule: bool = True) -> None:
        self.state, self.position = check_state(state), Position.start()
        self.crawford_rule, self._first = crawford_rule, state
        self.phase: Phase = "opening"
        self.result: GameResult | None = None
        """Of the game in hand, once it is over."""
        self.turns: list[Turn] = []
        self.cube_actions: list[CubeAction] = []
        self._earlier: list[tuple[MatchState, list[Turn], list[CubeAction], GameResult | None]] = []

    @property
    def score(self) -> tuple[int, int]:
        """With the game in hand, once it is over. `state.score` is the score before it."""
        first, second = self.state.score
        if self.result is None:
            return first, second
        winner, points, _, _ = self.result
        return first + points * (1 - winner), second + points * winner

    @property
    def game_number(self) -> int:
        return len(self._earlier) + 1

    @property
    def choices(self) -> tuple[CubeChoice, ...]:
        """What `state.decider` may do, before a roll or in answer to a double."""
        if self.phase == "roll":
            return ("roll",) if self.state.why_no_double else ("roll", "double")
        if self.phase == "answer":
            return ("take", "pass", "beaver") if self.state.may_beaver else ("take", "pass")
        return ()

    def next_state(self) -> MatchState:
        """The cube and the score with which `start_game` would begin."""
        state = self.state.unchecked(cube=1, owner=None, offered=0, resigned=0, dice=None)
        if self.result is None:
            return state
        at_match_point = state.length - 1
        is_crawford = max(self.score) == at_match_point > max(state.score) and self.crawford_rule
        return state.unchecked(score=self.score, crawford=is_crawford)

    def start_game(self, side: int, dice: Iterable[int] | str) -> None:
        """This side has won the opening roll. A game that is in progress is left unfinished."""
        side, dice = whole_number("side", side, 0, 1), parse_dice(dice)
        if dice[0] == dice[1]:
            raise InputError("the opening roll is never a double")
        self._begin(Position.start(), self.next_state().unchecked(turn=side, dice=dice))

    def set_up(self, position: Position, state: MatchState) -> None:
        """Begin a game from any position, with any dice or offer that the state holds."""
        self._begin(position, check_state(state).unchecked(resigned=0))
        self._end_if_borne_off()

    def roll(self, dice: Iterable[int] | str) -> None:
        self._expect("roll", "roll")
        self.state, self.phase = self.state.unchecked(dice=parse_dice(dice)), "play"

    def play(self, play: Play) -> None:
        """One of `position.plays(state.dice)`."""
        self._expect("play", "play")
        if not isinstance(play, Play) or play[:2] != (self.position, self.state.dice):
            raise InputError(f"{play!r:.60} is not a play of this position and these dice")
        self.turns.append(Turn(self.state.turn, play))
        self.position, self.state, self.phase = play.result, self.state.turned(), "roll"
        self._end_if_borne_off()

    def double(self) -> None:
        self._expect("double", "roll")
        if reason := self.state.why_no_double:
            raise InputError(f"no double is allowed: {reason}")
        self._offer("double")

    def beaver(self) -> None:
        """Take, and turn the cube again. In answer to a beaver, this is a raccoon."""
        self._expect("beaver", "answer")
        if not self.state.may_beaver:
            raise InputError("no beaver is allowed here")
        self._offer("beaver" if self.state.offered == DOUBLE else "raccoon")

    def take(self) -> None:
        self._expect("take", "answer")
        self._note("take", self.state.cube << self.state.offered)
        self.state, self.phase = self.state.taken(), "roll"

    def drop(self) -> None:
        """Pass the double."""
        self._expect("pass", "answer")
        stake = self.state.cube << self.state.offered
        self._note("drop", stake)
        self._end(GameResult(1 - self.state.decider, stake // 2, 1, "passed"))

    def use_cube(self, choice: CubeChoice) -> None:
        """Any of the `choices` but "roll", which needs dice."""
        if choice not in self.choices or choice == "roll":
            raise InputError(f"{choice!r:.40} is not allowed here: {_AWAITED[self.phase]}")
        getattr(self, "drop" if choice == "pass" else choice)()

    def resign(self, side: int, kind: int = 1) -> None:
        """A resignation that the other side has accepted, of a game, a gammon or a backgammon."""
        self._expect("resign", "roll", "play")
        side, kind = whole_number("side", side, 0, 1), whole_number("kind", kind, 1, 3)
        self._end(GameResult(1 - side, self.state.points_for(kind), kind, "resigned"))

    def record(self, players: tuple[str, str]) -> Match:
        """Every game so far, with the rules in its tags."""
        games = [*self._earlier, (self._first, self.turns, self.cube_actions, self.result)]
        recorded = []
        for n, (first, turns, cubes, end) in enumerate(games, 1):
            if turns or end:
                game = RecordedGame(
                    n, players, first.score, Turns.of(turns), tuple(cubes), start=first
                )
                recorded.append(
                    replace(game, winner=end.winner, points=end.points) if end else game
                )
        rules = {"Jacoby": self.state.jacoby, "Beaver": self.state.beavers}
        rules = {"Crawford": self.crawford_rule} if self.state.length else rules
        tags = {name: "On" if is_on else "Off" for name, is_on in rules.items()}
        return Match(recorded, self.state.length, tags | {"CubeLimit": str(self.state.max_cube)})

    def _begin(self, position: Position, state: MatchState) -> None:
        if self.phase == "match over":
            raise InputError("cannot start a game: the match is over")
        if self.turns or self.result:
            self._earlier.append((self._first, self.turns, self.cube_actions, self.result))
        self.position, self.state, self.result = position, state, None
        self._first, self.turns, self.cube_actions = state, [], []
        self.phase = "answer" if state.offered else "play" if state.dice else "roll"

    def _offer(self, verb: CubeVerb) -> None:
        self._note(verb, self.state.cube << self.state.offered + 1)
        self.state, self.phase = self.state.unchecked(offered=self.state.offered + 1), "answer"

    def _note(self, verb: CubeVerb, stake: int) -> None:
        self.cube_actions.append(CubeAction(self.state.decider, verb, stake, len(self.turns)))

    def _end_if_borne_off(self) -> None:
        if outcome := self.position.outcome:
            points = self.state.points_for(-outcome)
            self._end(GameResult(1 - self.state.turn, points, -outcome, "borne off"))

    def _end(self, result: GameResult) -> None:
        self.result = result
        self.phase = "match over" if 0 < self.state.length <= max(self.score) else "game over"

    def _expect(self, action: str, *phases: Phase) -> None:
        if self.phase not in phases:
            raise InputError(f"cannot {action} now: {_AWAITED[self.phase]}")

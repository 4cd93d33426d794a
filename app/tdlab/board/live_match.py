"""A match in progress: its referee, and the events that bring a new referee to the same point."""

import datetime
from dataclasses import asdict, replace
from typing import Any, NamedTuple, Self, TypeAlias, cast

from tdagents.games.backgammon.match_equity import check_length
from tdenvs.backgammon import Match, MatchReferee, MatchState, Play, Position
from tdenvs.backgammon.formats import ids
from tdenvs.backgammon.notation import Step
from tdenvs.backgammon.referee import CubeChoice
from tdlab.board.turn import OpenTurn

Json: TypeAlias = dict[str, Any]
Choice: TypeAlias = Play | CubeChoice
USER_NAME = "You"


class Event(NamedTuple):
    """One thing that a side did, in values that JSON can hold."""

    side: int
    verb: str
    """A cube choice, "open", "play" or "resign"."""
    detail: str = ""
    """The dice that were thrown, the Position ID that a play left, or the kind of resignation."""
    opponent: str = ""
    """The computer player that decided."""
    loss: float = 0.0
    better: str = ""
    """After a blunder, the cube choice or the Position ID that would have been best."""


class Entry(NamedTuple):
    """An event, with the position and the state before it."""

    event: Event
    position: Position
    state: MatchState

    @property
    def choice(self) -> Choice:
        return self._read(self.event.detail if self.event.verb == "play" else self.event.verb)

    @property
    def better(self) -> Choice:
        return self._read(self.event.better)

    @property
    def is_decision(self) -> bool:
        return self.event.verb != "roll" or not self.state.why_no_double

    def _read(self, text: str) -> Choice:
        if self.event.verb == "play" and self.state.dice:
            return Play(self.position, self.state.dice, Position.parse(text))
        return cast(CubeChoice, text)


def written(choice: Choice) -> str:
    """As an event holds it."""
    return choice.result.id if isinstance(choice, Play) else choice


class LiveMatch:
    """A match, a money session, or one game from a position. The caller throws and decides."""

    def __init__(self, rules: MatchState) -> None:
        check_length(max(rules.away))
        self.rules, self.referee = rules, MatchReferee(rules)
        self.user = rules.decider
        """The user's side."""
        self.set_up_id: str | None = None
        self.date = f"{datetime.date.today():%Y.%m.%d}"
        self.events: list[Event] = []
        self.log: list[Entry] = []
        """The game in hand."""
        self.turn: OpenTurn | None = None
        """While the user has dice to play."""
        self._opponents: list[list[str]] = []

    @classmethod
    def set_up(cls, text: str) -> Self:
        """From an ID. The user takes the side that must decide."""
        position, match = Position.parse(text), cls(MatchState.parse(text))
        position.check_goes_on()
        match.referee.set_up(position, match.rules)
        match.set_up_id, match._opponents = ids.read_id(text).text, [[]]
        match._open_turn()
        return match

    @property
    def goes_on(self) -> bool:
        return self.referee.phase in ("roll", "answer", "play")

    @property
    def has_record(self) -> bool:
        """Whether the user has played or resigned."""
        return any(e.side == self.user and e.verb in ("play", "resign") for e in self.events)

    def apply(self, event: Event) -> None:
        referee = self.referee
        entry = Entry(event, referee.position, referee.state)
        match event.verb:
            case "open":
                referee.start_game(event.side, event.detail)
                self._opponents.append([])
            case "roll":
                referee.roll(event.detail)
            case "play":
                referee.play(cast(Play, entry.choice))
            case "resign":
                referee.resign(event.side, int(event.detail))
            case choice:
                referee.use_cube(cast(CubeChoice, choice))
        self.events.append(event)
        self.log = [] if event.verb == "open" else [*self.log, entry]
        if event.opponent and event.opponent not in self._opponents[-1]:
            self._opponents[-1].append(event.opponent)
        self._open_turn()

    def record(self) -> Match:
        """Every game so far. Each is credited to the computer players that took part in it."""
        match = self.referee.record((USER_NAME, ""))
        games = [
            replace(game, players=(USER_NAME, "+".join(opponents)))
            for game, opponents in zip(match.games, self._opponents, strict=False)
        ]
        tags = {"Site": "tdlab", "EventDate": self.date, **match.tags}
        return replace(match, games=games, tags=tags)

    def saved(self) -> Json:
        return {
            "rules": asdict(self.rules),
            "set_up_id": self.set_up_id,
            "date": self.date,
            "events": self.events,
            "moves": self.turn.moves if self.turn else (),
        }

    @classmethod
    def restored(cls, saved: Json) -> Self:
        text = saved["set_up_id"]
        match = cls.set_up(text) if text else cls(MatchState(**saved["rules"]))
        match.date = saved["date"]
        for event in saved["events"]:
            match.apply(Event(*event))
        if match.turn:
            moves = tuple(tuple(map(Step._make, move)) for move in saved["moves"])
            match.turn = replace(match.turn, moves=moves)
        return match

    def _open_turn(self) -> None:
        position, state = self.referee.position, self.referee.state
        is_due = self.referee.phase == "play" and state.turn == self.user
        self.turn = OpenTurn(position, state.dice) if is_due and state.dice else None
